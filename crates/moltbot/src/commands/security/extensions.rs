//! Other people's code: plugins, MCP servers and the browser.

use std::path::Path;

use moltbot_agent::plugins;
use moltbot_config::{Config, McpEntry};
use url::Url;

use super::Audit;

pub fn describe(audit: &mut Audit, config: &Config) {
    audit.begin("plugins", "Plugins: each has a folder of its own, and what you approved");
    for plugin in plugins::in_use(config) {
        let (id, permissions) = (&plugin.manifest.id, &plugin.manifest.permissions);
        if permissions.is_empty() {
            audit.say(format_args!("{id} has nothing more."));
        }
        permissions.iter().for_each(|permission| audit.say(format_args!("{id} may {permission}.")));
    }
    audit.or_else("None is in use.");

    audit.begin("mcp", "MCP servers: each sees the arguments of its tools' calls");
    for (name, entry) in config.mcp.servers.iter().filter(|(_, entry)| entry.is_enabled()) {
        server(audit, config, name, entry);
    }
    audit.or_else("None is in use.");

    let browser = &config.browser;
    if browser.enabled && browser.cdp_url.is_some() {
        let message = "The agent drives a browser of yours, with its logins, and the network policy binds it only in part.";
        audit.warn(
            "browser.attached",
            message,
            "Unset browser.cdpUrl, and the agent gets a browser of its own.",
        );
    } else if browser.enabled && browser.no_sandbox {
        audit.warn(
            "browser.unsandboxed",
            "The browser runs without its sandbox.",
            "Unset browser.noSandbox.",
        );
    }
}

/// Arguments, and all of a URL but its origin, may hold a key, and are left out.
fn server(audit: &mut Audit, config: &Config, name: &str, entry: &McpEntry) {
    if let Some(url) = entry.url.as_ref().and_then(|url| Url::parse(url.expose().trim()).ok()) {
        audit.say(format_args!(
            "{name} is at {}, and runs outside Moltbot.",
            url.origin().ascii_serialization()
        ));
    }
    let Some(program) = entry.command.as_ref().and_then(|line| line.split_whitespace().next()) else {
        return;
    };
    let allow = &entry.allow;
    audit.say(format_args!("{name} runs {program}, confined to a folder of its own."));
    audit.list(&format!("{name} also changes, with no undo"), &allow.write);
    audit.list(&format!("{name} also reads"), &allow.read);
    audit.list(&format!("{name} also reaches"), &allow.net);
    audit.list(&format!("{name} is given the variables"), entry.env.keys());

    let covers_home =
        |path: &String| Path::new(path) == Path::new("~") || config.paths.home().starts_with(path);
    let excess = [
        (allow.read.iter().chain(&allow.write).any(covers_home), "nearly all of your files"),
        (allow.net.iter().any(|host| host.trim() == "*"), "any public host"),
    ];
    for (_, what) in excess.iter().filter(|(is_so, _)| *is_so) {
        let message = format!("The MCP server {name} can reach {what}.");
        audit.warn("mcp.broad", message, format_args!("Narrow mcp.servers.{name}.allow."));
    }
}

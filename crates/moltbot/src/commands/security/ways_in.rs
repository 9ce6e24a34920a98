//! The gateway's port, and all who come in by it: devices, nodes, webhooks and HTTP clients.

use moltbot_config::{Access, Bind, Config, Secret, TailscaleMode};
use moltbot_protocol::Scope;
use moltbot_store::{Database, devices};
use serde::Deserialize;

use super::Audit;

/// Guesses are throttled, but only for each address.
const MIN_SECRET_CHARS: usize = 16;

pub async fn describe(audit: &mut Audit, config: &Config, database: &Database) -> anyhow::Result<()> {
    let secret = config.gateway_secret()?;
    gateway(audit, config, &config.gateway_access()?, &secret);
    http_api(audit, config);
    webhooks(audit, config, &secret);
    paired_devices(audit, config, database).await
}

fn gateway(audit: &mut Audit, config: &Config, access: &Access, secret: &Secret) {
    audit.begin("gateway", "The gateway: nobody gets in without its secret or a paired device's token");
    let (reach, is_exposed) = match (access.bind, access.tailscale) {
        (_, TailscaleMode::Funnel) => ("the whole internet, through Tailscale Funnel".to_owned(), true),
        (_, TailscaleMode::Serve) | (Bind::Tailnet, _) => ("your tailnet".to_owned(), true),
        (Bind::Lan, _) => ("every network that this machine is on".to_owned(), true),
        (Bind::Custom(ip), _) if !ip.is_loopback() => (format!("whatever can connect to {ip}"), true),
        (Bind::Loopback | Bind::Custom(_), _) => ("this machine only".to_owned(), false),
    };
    audit.say(format_args!("Can be reached from {reach}."));
    audit.list("Believes these proxies about who is calling", &access.trusted_proxies);
    audit.list("Also answers to the names", &access.allowed_hosts);

    if is_exposed && matches!(access.bind, Bind::Lan | Bind::Custom(_)) && access.tls.is_none() {
        let message = "The gateway's secret and your chats cross the network unencrypted.";
        audit.alarm("gateway.cleartext", message, "`moltbot config set gateway.tls.enabled true`");
    }
    if access.tailscale == TailscaleMode::Funnel {
        let message = "Anybody on the internet can try the gateway's password.";
        audit.warn(
            "gateway.public",
            message,
            "Set gateway.tailscale.mode to \"serve\", unless you need that.",
        );
    }
    if is_short(secret) {
        let message = format!("The gateway's secret has fewer than {MIN_SECRET_CHARS} characters.");
        let (id, remedy) = ("gateway.weakSecret", "Set a long random one under gateway.auth.");
        if is_exposed { audit.alarm(id, message, remedy) } else { audit.warn(id, message, remedy) }
    }
    if access.trusted_proxies.iter().any(|range| range.prefix_len() == 0) {
        let message = "Every caller is believed about its address, and so can evade the limit on guesses.";
        audit.alarm("gateway.proxies", message, "List only your proxy in gateway.trustedProxies.");
    }
    if config.remote_gateway().allow_cleartext {
        let message = "Commands may send the remote gateway's secret unencrypted.";
        audit.warn(
            "gateway.remoteCleartext",
            message,
            "Use wss://, and unset gateway.remote.allowCleartext.",
        );
    }
}

fn http_api(audit: &mut Audit, config: &Config) {
    audit.begin("http", "The HTTP API: a caller with the gateway's secret is the owner");
    let endpoints = config.http_endpoints();
    let routes = [
        ("/tools/invoke", true),
        ("/v1/chat/completions", endpoints.chat_completions.enabled),
        ("/v1/responses", endpoints.responses.enabled),
    ];
    audit.list("Serves", routes.iter().filter(|(_, is_on)| *is_on).map(|(route, _)| route));
}

fn webhooks(audit: &mut Audit, config: &Config, gateways: &Secret) {
    audit.begin("webhooks", "Webhooks: they start turns with all that the agent has, marked as outside text");
    let hooks = &config.hooks;
    let agents = hooks.allowed_agent_ids.as_ref().filter(|ids| !ids.iter().any(|id| id == "*"));
    let agents = agents.map_or("any agent".to_owned(), |ids| format!("the agents [{}]", ids.join(", ")));
    let github_agent = hooks.github.agent_id.as_ref().unwrap_or(&config.default_agent().id);
    for (key, secret, power) in [
        ("hooks.token", &hooks.token, format!("wake the main session, and instruct {agents}")),
        ("hooks.github.secret", &hooks.github.secret, format!("send events to the agent {github_agent}")),
    ] {
        let Some(secret) = secret.as_ref().filter(|it| hooks.enabled && !it.expose().trim().is_empty())
        else {
            continue;
        };
        if secret.expose().trim() == gateways.expose() {
            let message = format!(
                "{key} is the gateway's own secret. That hook is closed, and its holder is the owner."
            );
            audit.alarm("webhooks.sharedSecret", message, "Replace both, with different values.");
            continue;
        }
        audit.say(format_args!("Whoever has {key} can {power}."));
        if is_short(secret) {
            let message = format!("{key} has fewer than {MIN_SECRET_CHARS} characters.");
            audit.warn("webhooks.weakSecret", message, "Set a long random one.");
        }
    }
    audit.or_else("None is open.");
}

async fn paired_devices(audit: &mut Audit, config: &Config, database: &Database) -> anyhow::Result<()> {
    audit.begin("devices", "Paired devices and nodes");
    for device in devices::list(database).await? {
        let id: String = device.id.chars().take(moltbot_policy::node::SHORT_ID).collect();
        let name =
            ["displayName", "clientId"].iter().find_map(|key| device.info[key].as_str()).unwrap_or_default();
        for role in &device.roles {
            if role.role == "node" {
                audit.say(format_args!(
                    "{id} {name:?} is a node: it offers commands, and its answers are outside text."
                ));
            } else {
                let scopes = Vec::<Scope>::deserialize(&role.scopes)?;
                audit.list(&format!("{id} {name:?} can"), scopes.iter().map(power_of));
            }
        }
    }
    audit.or_else("There are none.");
    audit.list("Nodes may be sent, besides the usual commands", config.allowed_node_commands());
    audit.list("No node is sent", config.denied_node_commands());
    Ok(())
}

fn power_of(scope: &Scope) -> String {
    let power = match scope {
        Scope::Read => "read every conversation",
        Scope::Write => "read every conversation and instruct the agent as you",
        Scope::Approvals => "answer the agent's questions",
        Scope::Pairing => "pair other devices",
        Scope::Admin => "do all that you can, such as changing the config",
        other => return other.to_string(),
    };
    power.to_owned()
}

fn is_short(secret: &Secret) -> bool {
    secret.expose().trim().chars().count() < MIN_SECRET_CHARS
}

//! From an entry in `mcp.servers` to the server that the broker is asked for.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::time::Duration;

use moltbot_broker::mcp::{Server, Transport};
use moltbot_broker::native::Command;
use moltbot_config::{AgentSettings, Config, McpEntry, Scalar};
use moltbot_policy::NetRules;
use sha2::{Digest, Sha256};

use crate::tools::dynamic::identifier;

const CONNECT_MS: u64 = 30_000;
const REQUEST_MS: u64 = 60_000;
const IDLE_MS: u64 = 600_000;

pub(super) fn resolve(
    config: &Config,
    agent: &AgentSettings,
    name: &str,
    entry: &McpEntry,
) -> Result<Server, String> {
    let time = |ms: Option<NonZeroU64>, default| Duration::from_millis(ms.map_or(default, NonZeroU64::get));
    // The hash keeps apart names that look alike.
    let folder = format!("mcp-{:.48}-{}", identifier(name), hex::encode(&Sha256::digest(name)[..4]));
    Ok(Server {
        name: name.to_owned(),
        transport: transport(config, entry)?,
        folder: config.paths.sandboxes_dir().join(&agent.id).join(folder),
        denied_files: agent.policy.iter().flat_map(|rules| rules.fs.deny.clone()).collect(),
        net: NetRules {
            web: None,
            allow: agent.policy.iter().flat_map(|rules| rules.net.allow.clone()).collect(),
            deny: agent.policy.iter().flat_map(|rules| rules.net.deny.clone()).collect(),
            fake_ip: agent.policy.iter().rev().find_map(|rules| rules.net.fake_ip),
        },
        include: entry.tool_filter.include.clone(),
        exclude: entry.tool_filter.exclude.clone(),
        connect_time: time(entry.connection_timeout_ms, CONNECT_MS),
        request_time: time(entry.request_timeout_ms, REQUEST_MS),
        idle_time: match config.mcp.session_idle_ttl_ms.unwrap_or(IDLE_MS) {
            0 => Duration::MAX,
            ms => Duration::from_millis(ms),
        },
    })
}

fn transport(config: &Config, entry: &McpEntry) -> Result<Transport, String> {
    let kind = entry.transport.as_deref().map(|kind| kind.trim().to_ascii_lowercase());
    match (kind.as_deref(), &entry.command, &entry.url) {
        (None | Some("stdio"), Some(program), _) => stdio(config, entry, program),
        (None | Some("http" | "streamable-http"), _, Some(url)) => Ok(Transport::Http {
            url: url.expose().trim().parse().map_err(|error| format!("`url` is not a URL: {error}"))?,
            headers: pairs(&entry.headers),
        }),
        (Some("sse"), ..) => {
            Err("the older \"sse\" transport is not supported. Most such servers also speak \
                                  \"streamable-http\", often at /mcp"
                .to_owned())
        }
        _ => Err("its entry needs `command` for the transport \"stdio\", or `url` for \"streamable-http\""
            .to_owned()),
    }
}

fn stdio(config: &Config, entry: &McpEntry, program: &str) -> Result<Transport, String> {
    let absolute = |start: Option<&Path>, written: &str| match (written.strip_prefix('~'), start) {
        (Some(rest), _) if rest.is_empty() || rest.starts_with('/') => {
            Ok(config.paths.home().join(rest.trim_start_matches('/')))
        }
        _ if Path::new(written).is_absolute() => Ok(PathBuf::from(written)),
        (_, Some(start)) if !written.trim().is_empty() => Ok(start.join(written.trim_start_matches("./"))),
        _ => Err(format!("the path {written:?} must begin with / or ~, or lie in its `cwd`")),
    };
    let cwd = entry.cwd.as_deref().map(|cwd| absolute(None, cwd)).transpose()?;
    let text =
        |written: &str| absolute(cwd.as_deref(), written).map(|path| path.to_string_lossy().into_owned());
    let all = |paths: &[String]| paths.iter().map(|path| text(path)).collect::<Result<Vec<_>, _>>();
    let (read, write) = (all(&entry.allow.read)?, all(&entry.allow.write)?);
    let program = if program.contains('/') { text(program)? } else { program.to_owned() };
    let command = Command::new(program, entry.args.iter().map(Scalar::expose));
    Ok(Transport::Stdio {
        command: Command { cwd, env: pairs(&entry.env), ..command },
        read,
        write,
        hosts: entry.allow.net.clone(),
    })
}

fn pairs(table: &BTreeMap<String, Scalar>) -> Vec<(String, String)> {
    table.iter().map(|(name, value)| (name.clone(), value.expose())).collect()
}

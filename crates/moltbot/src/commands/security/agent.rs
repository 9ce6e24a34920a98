//! What an agent can reach when it works for the owner, and when it works for a guest.

use moltbot_agent::Agents;
use moltbot_config::{AgentSettings, Config, SandboxMode};
use moltbot_policy::net::Purpose;
use moltbot_policy::node::NodeRule;
use moltbot_policy::spawn::quote;
use moltbot_policy::{Grant, Opening, Policy, Principal, Reason, SpawnRule, Verdict};
use moltbot_store::grants::{self, StoredGrant};

use super::{Audit, probes};

/// What a grant is taken back with, or else where the rule is.
type Remedy<'a> = &'a dyn Fn(&Reason) -> String;

pub async fn describe(audit: &mut Audit, agents: &Agents, settings: &AgentSettings) -> anyhow::Result<()> {
    let id = &settings.id;
    let stored: Vec<StoredGrant<Grant>> = grants::list(agents.broker().database(), Some(id.as_str())).await?;
    let lasting: Vec<_> = stored.iter().map(|stored| stored.grant.clone()).collect();
    let remedy = |reason: &Reason| match reason {
        Reason::Rule { key, rule } => format!("Narrow or remove {rule:?} in {key}."),
        Reason::Granted(grant) if let Some(stored) = stored.iter().find(|it| it.grant == *grant) => {
            format!("Take it back with `moltbot approvals revoke {}`.", stored.id)
        }
        _ => "Give the agent a workspace folder of its own.".to_owned(),
    };

    let policy = agents.policy(Some(id.as_str()), Principal::Owner).await?;
    audit.begin(format!("agent.{id}"), format!("The agent {id}, working for you"));
    files(audit, id, &policy, &lasting, &remedy);
    network(audit, id, &policy, &lasting, &remedy);
    programs(audit, settings, &policy);
    others(audit, &policy);
    for StoredGrant { id: number, grant, .. } in &stored {
        audit.say(format_args!(
            "You answered \"always\" to: {} (grant {number}).",
            grant.describe(policy.places())
        ));
        if matches!(grant, Grant::Spawn(command) if !command.caveats.is_empty()) {
            let message = format!("The agent {id} may {}.", grant.describe(policy.places()));
            audit.warn("programs.unconfined", message, remedy(&Reason::Granted(grant.clone())));
        }
    }
    typical_requests(audit, &policy, &lasting);

    let guest = agents.policy(Some(id.as_str()), Principal::Guest).await?;
    audit.begin(format!("guest.{id}"), format!("The agent {id}, working for a guest"));
    let own = |opening: Opening| match opening.path == guest.places().workspace {
        true => "a folder that is that chat's alone".to_owned(),
        false => guest.places().show(&opening.path),
    };
    audit.list("Reads and changes", guest.openings(&lasting).into_iter().map(own));
    typical_requests(audit, &guest, &lasting);
    Ok(())
}

pub fn outside_text(audit: &mut Audit, config: &Config) {
    audit.begin("outsideText", "Outside text");
    audit.say(
        "Once a session has read any, it asks before it changes instructions, schedules work or sends data \
         somewhere new.",
    );
    let trusted = config.marks.trusted();
    audit.list("Trusted, and so exempt", &trusted);
    for source in trusted.iter().filter(|source| source.ends_with(":*")) {
        let message =
            format!("All text from {source} is trusted, so whoever writes it can instruct the agent.");
        audit.warn("marks.wildcard", message, "Name the sources one by one in marks.trusted.");
    }
}

fn typical_requests(audit: &mut Audit, policy: &Policy, grants: &[Grant]) {
    let verdicts = probes::verdicts(policy, grants);
    for (label, wanted) in
        [("May", Verdict::Allow), ("Must ask you to", Verdict::Ask), ("Cannot", Verdict::Deny)]
    {
        audit.list(label, verdicts.iter().filter(|(_, verdict)| *verdict == wanted).map(|(deed, _)| deed));
    }
}

fn files(audit: &mut Audit, id: &str, policy: &Policy, grants: &[Grant], remedy: Remedy<'_>) {
    let (openings, places) = (policy.openings(grants), policy.places());
    let name = |opening: &Opening| match &opening.reason {
        Reason::Rule { rule, .. } if opening.is_partial => rule.clone(),
        _ => places.show(&opening.path),
    };
    audit.list("Reads and changes", openings.iter().filter(|it| it.is_writable).map(name));
    audit.list("Reads", openings.iter().filter(|it| !it.is_writable && it.path.exists()).map(name));
    audit.list("Never touches", &policy.rules().fs.deny);
    for opening in &openings {
        let verb = if opening.is_writable { "change" } else { "read" };
        let (deed, remedy) =
            (format!("The agent {id} can {verb} {}", name(opening)), remedy(&opening.reason));
        if let Some(what) = opening.guarded_as {
            audit.alarm("files.guarded", format_args!("{deed}, which is {what}."), remedy);
        } else if !opening.is_partial && places.home.starts_with(&opening.path) {
            audit.warn("files.broad", format_args!("{deed}, and so nearly all of your files."), remedy);
        }
    }
}

fn network(audit: &mut Audit, id: &str, policy: &Policy, grants: &[Grant], remedy: Remedy<'_>) {
    let rules = policy.rules();
    let is_open = |rule: &&String| {
        let denies = |target| policy.decide_net(&target, Purpose::Send, grants).verdict == Verdict::Deny;
        rule.contains('*') || !probes::target(rule).is_some_and(denies)
    };
    audit.list("Sends any request to", rules.net.allow.iter().filter(is_open));
    audit.list("Never contacts", &rules.net.deny);
    if let Some(decision) = probes::any_public_host(policy, Purpose::Send, grants)
        && decision.verdict == Verdict::Allow
    {
        let message =
            format!("The agent {id} can send what it reads to any public host, even after outside text.");
        audit.alarm("network.anywhere", message, remedy(&decision.reason));
    }

    audit.list("Sees the variables", policy.visible_variables());
    for (name, secret) in rules.secrets.iter().filter(|(_, secret)| !secret.hosts.is_empty()) {
        audit.list(&format!("Uses the secret {name}, unseen, at"), &secret.hosts);
        if probes::public_host()
            .is_some_and(|it| policy.decide_secret(name, &it, true).verdict == Verdict::Allow)
        {
            let message = format!("The agent {id} can send the secret {name} to any public host.");
            audit.alarm(
                "secrets.anywhere",
                message,
                format_args!("Name its hosts in policy.secrets.{name}.hosts."),
            );
        }
    }
    for name in policy.visible_variables().filter(|name| moltbot_config::is_secret_name(name)) {
        let message = format!("The agent {id} sees the value of {name}, which sounds like a secret.");
        audit.warn("secrets.visible", message, "Move it from policy.env.allow to policy.secrets.");
    }
}

fn programs(audit: &mut Audit, settings: &AgentSettings, policy: &Policy) {
    for SpawnRule { argv, write, net, env } in &policy.rules().spawn.allow {
        let line = quote(argv.iter().map(String::as_str));
        let terms = [("changing", write), ("reaching", net), ("with the real", env)];
        let terms = terms.iter().filter(|(_, list)| !list.is_empty());
        let terms: Vec<_> = terms.map(|(verb, list)| format!(", {verb} {}", list.join(" and "))).collect();
        audit.say(format_args!("Runs `{line}` unasked{}.", terms.concat()));
        let places = policy.places();
        if write.iter().any(|path| places.home.starts_with(places.absolute(path.as_ref()))) {
            let message =
                format!("The agent {} can have `{line}` change nearly all of your files.", settings.id);
            audit.warn("files.broad", message, "Name a narrower folder under `write` in its rule.");
        }
        if net.iter().any(|host| host.trim() == "*") {
            let message =
                format!("The agent {} can run `{line}` with any public host in reach.", settings.id);
            audit.warn("programs.anywhere", message, "Name its hosts under `net` in its rule.");
        }
    }
    let sandbox = &settings.sandbox;
    if sandbox.mode != SandboxMode::Off {
        let sessions =
            if sandbox.mode == SandboxMode::All { "every session" } else { "all but the main session" };
        let network = sandbox.network.as_ref().map_or("no network".into(), |it| format!("the network {it}"));
        audit.say(format_args!("In {sessions}, programs and shells run in containers, with {network}."));
        let mount = |mount: &moltbot_config::SandboxMount| {
            format!("{}{}", mount.source.display(), if mount.writable { " (writable)" } else { "" })
        };
        audit.list("Mounted there", sandbox.mounts.iter().map(mount));
    }
}

fn others(audit: &mut Audit, policy: &Policy) {
    let rules = policy.rules();
    let on_node = |rule: &NodeRule| format!("{} on {}", rule.commands.join(" and "), rule.node);
    audit.list("Writes unasked to the chats", &rules.messages.allow);
    audit.list("Never writes to", &rules.messages.deny);
    audit.list("Uses unasked on nodes", rules.nodes.allow.iter().map(on_node));
    audit.list("Never uses on nodes", rules.nodes.deny.iter().map(on_node));
    audit.list("Lends, when this machine is a node", &rules.lend.allow);
}

//! `grants.*`, `audit.list` and `usage.report`.

use moltbot_agent::{UsageReport, UsageRow};
use moltbot_policy::{Grant, Principal};
use moltbot_protocol::{
    AuditEntry, AuditList, AuditListResult, ErrorShape, GrantsList, GrantsListResult, GrantsRevoke,
    LastingGrant, UsageQuery, UsageResult, UsageSum,
};
use moltbot_store::audit::{self, Actor, Filter, Line, Record};
use moltbot_store::grants::{self, StoredGrant};
use moltbot_store::usage::RETENTION_DAYS;

use super::{Call, Serve, unavailable};

const AUDIT_DEFAULT_ENTRIES: u32 = 100;
const AUDIT_ENTRIES: u32 = 1000;
const USAGE_DEFAULT_DAYS: u16 = 30;

impl Serve for GrantsList {
    async fn serve(self, call: Call) -> Result<GrantsListResult, ErrorShape> {
        let agents = call.shared.agents();
        let stored = grants::list::<Grant>(agents.broker().database(), None).await.map_err(unavailable)?;
        let policy = agents.policy(None, Principal::Owner).await.map_err(unavailable)?;
        let row = |StoredGrant { id, at, agent, grant }: StoredGrant<Grant>| LastingGrant {
            id,
            at,
            agent_id: agent,
            description: grant.describe(policy.places()),
        };
        Ok(GrantsListResult { grants: stored.into_iter().map(row).collect() })
    }
}

impl Serve for GrantsRevoke {
    async fn serve(self, call: Call) -> Result<Self, ErrorShape> {
        let agents = call.shared.agents();
        let existed = grants::revoke(agents.broker().database(), self.id).await.map_err(unavailable)?;
        if existed { Ok(self) } else { Err(ErrorShape::invalid(format!("there is no grant {}", self.id))) }
    }
}

impl Serve for AuditList {
    async fn serve(self, call: Call) -> Result<AuditListResult, ErrorShape> {
        let Self { agent_id, verdict, search, before, limit } = self;
        if verdict.as_deref().is_some_and(|verdict| !matches!(verdict, "allow" | "ask" | "deny")) {
            return Err(ErrorShape::invalid("verdict must be allow, ask or deny"));
        }
        let limit = limit.unwrap_or(AUDIT_DEFAULT_ENTRIES).clamp(1, AUDIT_ENTRIES);
        let agent = agent_id.map(|id| id.to_lowercase());
        let filter = Filter { agent, session: None, verdict, search, before };
        let agents = call.shared.agents();
        let records =
            audit::list(agents.broker().database(), filter, limit + 1).await.map_err(unavailable)?;
        Ok(AuditListResult {
            has_more: records.len() > limit as usize,
            entries: records.into_iter().rev().take(limit as usize).map(entry).collect(),
        })
    }
}

fn entry(Record { id, actor, line }: Record) -> AuditEntry {
    let Actor { agent: agent_id, session: session_key, label, origins } = actor;
    let Line { at, action, resource, verdict, reason } = line;
    AuditEntry { id, at, agent_id, session_key, label, origins, action, resource, verdict, reason }
}

impl Serve for UsageQuery {
    async fn serve(self, call: Call) -> Result<UsageResult, ErrorShape> {
        let days = self.days.unwrap_or(USAGE_DEFAULT_DAYS).clamp(1, RETENTION_DAYS);
        let (agents, config) = (call.shared.agents(), call.shared.config());
        let report =
            UsageReport::read(agents.broker().database(), &config, days).await.map_err(unavailable)?;
        Ok(UsageResult {
            since: report.since,
            today: report.today.day,
            daily_usd: report.today.daily_usd,
            daily_tokens: report.today.daily_tokens,
            days: sums(report.days),
            models: sums(report.models),
            sessions: sums(report.sessions),
            jobs: sums(report.jobs),
        })
    }
}

fn sums(rows: Vec<UsageRow>) -> Vec<UsageSum> {
    let sum = |row: UsageRow| UsageSum {
        calls: row.calls,
        estimated_calls: row.estimated_calls,
        unpriced_calls: row.unpriced_calls,
        tokens: row.sent() + row.output,
        cost_usd: row.cost_usd,
        name: row.name,
    };
    rows.into_iter().map(sum).collect()
}

-- Scheduled jobs, and the work that webhooks have asked for.
CREATE TABLE cron_jobs (
    id  TEXT PRIMARY KEY,
    job TEXT NOT NULL
) STRICT;

-- Finished runs. They outlive their job.
CREATE TABLE cron_runs (
    seq    INTEGER PRIMARY KEY,
    job_id TEXT NOT NULL,
    run    TEXT NOT NULL
) STRICT;

CREATE INDEX cron_runs_by_job ON cron_runs (job_id, seq);

-- Events that wait for an agent's next heartbeat.
CREATE TABLE heartbeat_events (
    seq      INTEGER PRIMARY KEY AUTOINCREMENT,
    agent_id TEXT NOT NULL,
    event    TEXT NOT NULL
) STRICT;

-- What identifies the webhook deliveries that were accepted last.
CREATE TABLE hook_receipts (
    seq     INTEGER PRIMARY KEY,
    receipt TEXT NOT NULL UNIQUE
) STRICT;

//! Jobs and heartbeats, on a wall clock that the test sets.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use moltbot_config::{Config, Env, Paths, Secret};
use moltbot_gateway::{Clock, Gateway};
use moltbot_protocol::{Client, Connect, Scope};
use moltbot_testkit::{PATIENCE, Reply, ScriptedModel, Value, json, message_text};
use tempfile::TempDir;
use tokio::sync::watch;
use tokio::time::timeout;

const TOKEN: &str = "token";

struct SetClock {
    now: watch::Sender<Timestamp>,
    /// The time that was last slept towards.
    alarm: watch::Sender<Timestamp>,
}

#[async_trait::async_trait]
impl Clock for SetClock {
    fn now(&self) -> Timestamp {
        *self.now.borrow()
    }

    async fn sleep_until(&self, time: Timestamp) {
        let mut now = self.now.subscribe();
        self.alarm.send_replace(time);
        if *now.borrow_and_update() < time {
            now.changed().await.unwrap();
        }
    }
}

struct Scene {
    gateway: Gateway,
    client: Client,
    clock: Arc<SetClock>,
    home: TempDir,
}

impl Scene {
    /// `defaults` goes into `agents.defaults`, where the zone is UTC and the heartbeat is off unless it says otherwise.
    async fn at(time: &str, model: &ScriptedModel, defaults: Value) -> Self {
        let home = TempDir::new().unwrap();
        let mut all =
            json!({ "model": "scripted/model", "userTimezone": "UTC", "heartbeat": { "every": "0m" } });
        all.as_object_mut().unwrap().extend(defaults.as_object().unwrap().clone());
        let config = json!({ "models": { "providers": { "scripted": model.provider() } }, "agents": { "defaults": all } });
        for folder in [".moltbot", "clawd"] {
            fs::create_dir(home.path().join(folder)).unwrap();
        }
        fs::write(home.path().join(".moltbot/moltbot.json"), config.to_string()).unwrap();
        Self::start(home, time).await
    }

    async fn start(home: TempDir, time: &str) -> Self {
        let clock =
            Arc::new(SetClock { now: watch::Sender::new(time.parse().unwrap()), alarm: Default::default() });
        let config = Config::load_with(Paths::in_home(home.path()), Env::default(), None).unwrap();
        let mut gateway =
            Gateway::open_with_clock(Arc::new(config), Secret::new(TOKEN), clock.clone()).await.unwrap();
        // Before it listens, so that no event is missed.
        let connect = Connect::operator(TOKEN, &[Scope::Admin]);
        let client = Client::over(gateway.pipe(), "ws://localhost", connect).await.unwrap();
        gateway.listen(0).await.unwrap();
        Self { gateway, client, clock, home }
    }

    async fn restart_at(self, time: &str) -> Self {
        drop(self.client);
        self.gateway.stop().await;
        Self::start(self.home, time).await
    }

    fn set(&self, time: &str) {
        self.set_to(time.parse().unwrap());
    }

    fn set_to(&self, time: Timestamp) {
        self.clock.alarm.send_replace(Timestamp::MIN);
        self.clock.now.send_replace(time);
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.home.path().join("clawd").join(name), text).unwrap();
    }

    /// Waits until the gateway sleeps towards a time that is `wanted`.
    async fn alarm(&self, wanted: impl Fn(Timestamp) -> bool) -> Timestamp {
        *timeout(PATIENCE, self.clock.alarm.subscribe().wait_for(|&time| wanted(time)))
            .await
            .unwrap()
            .unwrap()
    }

    /// Goes from alarm to alarm, and returns how many there were.
    async fn pass_hours(&self, hours: i64) -> usize {
        let end = self.clock.now() + SignedDuration::from_hours(hours);
        for alarms in 0.. {
            let now = self.clock.now();
            let next = self.alarm(|time| time > now).await;
            self.set_to(next.min(end));
            if next > end {
                self.alarm(|time| time > end).await;
                return alarms;
            }
        }
        unreachable!()
    }

    async fn call(&mut self, method: &str, params: Value) -> Value {
        self.client.call_by_name(method, params).await.unwrap()
    }

    async fn remind(&mut self, schedule: Value) -> Value {
        self.call(
            "cron.add",
            json!({ "schedule": schedule, "payload": { "kind": "reminder", "text": "Stretch" } }),
        )
        .await
    }

    async fn state(&mut self, job: &Value) -> Value {
        self.call("cron.get", json!({ "id": job["id"] })).await["state"].take()
    }

    async fn finished(&mut self) -> Value {
        loop {
            let event = json!(timeout(PATIENCE, self.client.next_event()).await.unwrap().unwrap());
            if event["payload"]["action"] == "finished" {
                return event["payload"].clone();
            }
        }
    }

    async fn main_texts(&mut self) -> Vec<String> {
        let history = self.call("chat.history", json!({ "sessionKey": "main" })).await;
        history["messages"].as_array().unwrap().iter().map(message_text).collect()
    }
}

fn cron(expr: &str) -> Value {
    json!({ "kind": "cron", "expr": expr })
}

fn utc(ms: &Value) -> String {
    Timestamp::from_millisecond(ms.as_i64().unwrap()).unwrap().strftime("%F %R").to_string()
}

#[tokio::test]
async fn neither_an_edit_nor_a_restart_in_the_evening_skips_a_day() {
    let model = ScriptedModel::play([]);
    let mut scene = Scene::at("2030-05-01T09:00Z", &model, json!({})).await;
    let job = scene.remind(cron("0 10 * * *")).await;
    scene.set("2030-05-01T10:00Z");
    scene.finished().await;
    scene.set("2030-05-01T21:53Z");
    for patch in [json!({ "name": "new" }), json!({ "schedule": cron("00 10 * * *") })] {
        let edited = scene.call("cron.update", json!({ "id": job["id"], "patch": patch })).await;
        assert_eq!(utc(&edited["state"]["nextRunAtMs"]), "2030-05-02 10:00");
    }
    let mut scene = scene.restart_at("2030-05-01T21:53Z").await;
    assert_eq!(scene.pass_hours(24).await, 1);
    assert_eq!(utc(&scene.finished().await["runAtMs"]), "2030-05-02 10:00");
    assert_eq!(scene.main_texts().await, ["Stretch", "Stretch"]);
}

#[tokio::test]
async fn listing_a_job_that_has_just_fallen_due_changes_nothing() {
    let model = ScriptedModel::play([]);
    let mut scene = Scene::at("2030-05-01T09:00Z", &model, json!({})).await;
    let job = scene.remind(cron("0 10 * * *")).await;
    scene.alarm(|time| time.as_millisecond() == job["state"]["nextRunAtMs"]).await;
    // The time has come, but the scheduler has not woken yet.
    scene.clock.now.send_if_modified(|now| {
        *now = "2030-05-01T10:00:01Z".parse().unwrap();
        false
    });
    scene.call("cron.status", json!({})).await;
    assert_eq!(scene.call("cron.list", json!({})).await["jobs"][0]["id"], job["id"]);
    scene.set("2030-05-01T10:00:02Z");
    assert_eq!(scene.finished().await["summary"], "Stretch");
}

#[tokio::test]
async fn a_job_keeps_its_own_zone_or_else_the_owners() {
    let model = ScriptedModel::play([]);
    let mut scene =
        Scene::at("2030-05-01T09:00Z", &model, json!({ "userTimezone": "America/New_York" })).await;
    let owners = scene.remind(cron("0 3 * * *")).await;
    assert_eq!(owners["state"]["nextRunLocal"], "Thu 2030-05-02 03:00:00 -04:00");
    let own = scene.remind(json!({ "kind": "cron", "expr": "0 3 * * *", "tz": "Asia/Shanghai" })).await;
    assert_eq!(own["state"]["nextRunLocal"], "Thu 2030-05-02 03:00:00 +08:00");
    for (job, time) in [(own, "2030-05-01 19:00"), (owners, "2030-05-02 07:00")] {
        let due = scene.alarm(|time| time.as_millisecond() == job["state"]["nextRunAtMs"]).await;
        scene.set_to(due);
        let run = scene.finished().await;
        assert_eq!((&run["jobId"], &*utc(&run["runAtMs"])), (&job["id"], time));
    }
}

#[tokio::test]
async fn each_day_has_one_run_when_the_clocks_change() {
    let model = ScriptedModel::play([]);
    for (start, expr) in [("2030-03-09T05:00Z", "30 2 * * *"), ("2030-11-02T04:00Z", "30 1 * * *")] {
        let mut scene = Scene::at(start, &model, json!({ "userTimezone": "America/New_York" })).await;
        scene.remind(cron(expr)).await;
        for _ in 0..3 {
            assert_eq!(scene.pass_hours(24).await, 1);
        }
        assert_eq!(scene.main_texts().await.len(), 3);
    }
}

#[tokio::test]
async fn six_missed_runs_are_made_up_once_after_a_sleep_or_a_stop() {
    let model = ScriptedModel::play([]);
    let mut scene = Scene::at("2030-05-01T09:10Z", &model, json!({})).await;
    scene.remind(cron("0 * * * *")).await;
    scene.set("2030-05-01T15:30Z");
    assert_eq!(utc(&scene.finished().await["nextRunAtMs"]), "2030-05-01 16:00");
    let mut scene = scene.restart_at("2030-05-01T21:30Z").await;
    assert_eq!(utc(&scene.finished().await["nextRunAtMs"]), "2030-05-01 22:00");
    assert_eq!(scene.main_texts().await.len(), 2);
}

#[tokio::test]
async fn a_clock_that_is_set_back_neither_repeats_a_run_nor_strands_the_job() {
    let model = ScriptedModel::play([]);
    let mut scene = Scene::at("2030-05-01T09:00Z", &model, json!({})).await;
    let job = scene.remind(cron("0 10 * * *")).await;
    assert_eq!(scene.pass_hours(1).await, 1);
    scene.set("2030-05-01T09:58Z");
    assert_eq!(scene.pass_hours(12).await, 0);
    scene.set("2029-05-01T09:00Z");
    scene.alarm(|time| time.to_string() == "2029-05-01T10:00:00Z").await;
    assert_eq!(utc(&scene.state(&job).await["nextRunAtMs"]), "2029-05-01 10:00");
}

#[tokio::test]
async fn a_job_that_always_fails_pauses_tells_the_owner_once_and_holds_up_no_other() {
    for (expr, tries) in [("0 * * * *", 5), ("0 10 * * *", 2)] {
        let model = ScriptedModel::answer(|_| Reply::error(401, "bad key"));
        let mut scene = Scene::at("2030-05-01T09:10Z", &model, json!({})).await;
        let task = json!({ "schedule": cron(expr), "payload": { "kind": "agentTurn", "message": "Digest" } });
        let job = scene.call("cron.add", task).await;
        for _ in 0..tries {
            let next = scene.state(&job).await["nextRunAtMs"].as_i64().unwrap();
            scene.set_to(Timestamp::from_millisecond(next).unwrap());
            assert_eq!(scene.finished().await["status"], "error");
        }
        assert_eq!(scene.state(&job).await["nextRunAtMs"], Value::Null);
        scene.remind(json!({ "kind": "at", "at": "3d" })).await;
        scene.set("2030-06-01T00:00Z");
        assert_eq!(scene.finished().await["summary"], "Stretch");
        let texts = scene.main_texts().await;
        assert!(
            texts.len() == 2 && texts[0].contains("\"Digest\" keeps failing, and is paused"),
            "{texts:?}"
        );
        let resumed =
            scene.call("cron.update", json!({ "id": job["id"], "patch": { "enabled": true } })).await;
        assert_eq!(resumed["state"]["consecutiveErrors"], 0);
    }
}

#[tokio::test]
async fn an_idle_day_makes_no_model_call() {
    let model = ScriptedModel::play([]);
    let scene = Scene::at("2030-05-01T00:00Z", &model, json!({ "heartbeat": {} })).await;
    assert_eq!(scene.pass_hours(24).await, 48);
    scene.write("HEARTBEAT.md", "\u{feff}# Checklist\r\n\r\n## Daily\r\n- [ ]\r\n<!-- add tasks -->\r\n");
    assert_eq!(scene.pass_hours(24).await, 48);

    let mut off = Scene::at("2030-05-01T00:00Z", &model, json!({})).await;
    off.write("HEARTBEAT.md", "- Check the mail");
    off.remind(cron("0 0 * * *")).await;
    assert_eq!(off.pass_hours(24).await, 1);
    assert_eq!(model.requests().len(), 0);
}

#[tokio::test]
async fn a_heartbeat_keeps_its_hours_and_its_own_small_context() {
    const PARTS: usize = 8;
    let said = ["HEARTBEAT_OK", "All is quiet. HEARTBEAT_OK", "The disk is full.", "The disk is full."];
    let model = ScriptedModel::play(["Noted."; PARTS].into_iter().chain(said).map(Reply::text));
    let heartbeat = json!({ "every": "1h", "activeHours": { "start": "23:00", "end": "02:30" } });
    let defaults = json!({ "heartbeat": heartbeat, "userTimezone": "Asia/Shanghai" });
    let mut scene = Scene::at("2030-05-01T00:00Z", &model, defaults).await;
    scene.write("HEARTBEAT.md", "- Check the disk");
    // 150,000 tokens by our estimate, in parts that are small enough to be kept whole.
    for id in (0..PARTS).map(|part| part.to_string()) {
        let message = "haystack ".repeat(7000);
        scene
            .call("chat.send", json!({ "sessionKey": "main", "message": message, "idempotencyKey": id }))
            .await;
        scene.call("agent.wait", json!({ "runId": id, "timeoutMs": 120_000 })).await;
    }
    assert!(model.request(PARTS - 1).body.to_string().len() > 500_000);
    scene.call("wake", json!({ "text": "The parcel came", "mode": "next-heartbeat" })).await;

    assert_eq!(scene.pass_hours(14).await, 0);
    assert_eq!(scene.pass_hours(10).await, 4);
    for (index, beat) in model.requests()[PARTS..].iter().enumerate() {
        assert!(beat.system().contains("Check the disk") && !beat.body.to_string().contains("haystack"));
        assert_eq!((beat.user_texts().len(), beat.last_user_text().contains("parcel")), (1, index == 0));
    }
    assert_eq!(scene.main_texts().await[2 * PARTS - 1..], ["Noted.", "The disk is full."]);
    let stored = fs::read_dir(scene.home.path().join(".moltbot/agents/main/sessions")).unwrap();
    let transcripts =
        stored.filter(|file| file.as_ref().unwrap().file_name().to_string_lossy().contains(".jsonl"));
    assert_eq!(transcripts.count(), 2);
}

#[tokio::test]
async fn a_heartbeat_that_always_fails_pauses_and_tells_the_owner_once() {
    let model = ScriptedModel::answer(|_| Reply::error(401, "bad key"));
    let mut scene = Scene::at("2030-05-01T00:00Z", &model, json!({ "heartbeat": { "every": "1h" } })).await;
    scene.write("HEARTBEAT.md", "- Check the disk");
    assert_eq!(scene.pass_hours(4).await, 4);
    scene.set("2030-05-01T05:00Z");
    while scene.main_texts().await.is_empty() {
        timeout(PATIENCE, scene.client.next_event()).await.unwrap().unwrap();
    }
    scene.remind(json!({ "kind": "at", "at": "3d" })).await;
    scene.set("2030-06-01T00:00Z");
    scene.finished().await;
    let texts = scene.main_texts().await;
    assert!(texts.len() == 2 && texts[0].contains("The heartbeat keeps failing"), "{texts:?}");
    assert_eq!(model.requests().len(), 5);
}

//! Carries out an action that has been allowed.

use std::time::Duration;

use moltbot_policy::Hazard;
use serde_json::json;
use tokio::time::sleep;

use super::cdp::{items, text};
use super::tabs::{Tab, Tabs};
use super::{Action, Seen, failed, input, lock, snapshot, traffic};
use crate::gate::{Deed, Request};
use crate::{Error, Run};

const TICK: Duration = Duration::from_millis(50);
/// How many ticks a page must be quiet for, and how long its scripts' requests and its loading are waited for.
const QUIET_TICKS: u32 = 5;
const FETCHING_TICKS: u32 = 60;
const LOADING_TICKS: u32 = 400;
const MAX_FRAMES: usize = 20;
const MAX_SNAPSHOT_BYTES: usize = 20 << 10;

impl Tabs {
    pub async fn act(&self, run: &Run, tab: Option<&str>, action: &Action) -> Result<Seen, Error> {
        {
            let mut state = lock(&self.state);
            state.loading.clear();
            state.fetching.clear();
        }
        let tab = match action {
            Action::Tabs | Action::Stop => return self.list(run).await,
            Action::Dialog { accept, reply } => {
                lock(&self.state).answer = Some((*accept, reply.clone()));
                return Ok(Seen::text("The next dialog will get this answer."));
            }
            Action::Close => {
                self.close(&self.choose(tab)?.target).await?;
                return self.list(run).await;
            }
            Action::Open { .. } => self.open().await?,
            Action::Navigate { .. } if self.all().is_empty() => self.open().await?,
            _ => self.choose(tab)?,
        };
        if action.is_input() {
            // The page marks the run only now, so it cannot have had a hand in words that a clean one types.
            if let Some(typed) = action.typed().filter(|_| run.gate().is_wary()) {
                self.permit_typing(run, &tab, typed).await?;
            }
            self.heading(run, &tab).await?;
        }
        let page = &tab.cdp;
        page.call("Page.bringToFront", json!({})).await?;
        let element = |name: &str| {
            let found = lock(&self.state).refs.find(&tab.target, name);
            found.ok_or_else(|| failed("ENOENT", format!("this page has no {name:.40}; take a new snapshot")))
        };
        let mut skip = 0;
        match action {
            Action::Open { url } | Action::Navigate { url } => {
                let outcome = page.call("Page.navigate", json!({ "url": url })).await?;
                if let Some(why) = outcome["errorText"].as_str().filter(|why| !why.is_empty()) {
                    if matches!(action, Action::Open { .. }) {
                        self.close(&tab.target).await?;
                    }
                    return Err(failed("EIO", format!("cannot open {url:.200}: {why}")));
                }
            }
            Action::Click { element: name } => input::click(page, element(name)?).await?,
            Action::Type { element: name, text, submit } => {
                input::fill(page, element(name)?, text).await?;
                if *submit {
                    input::press(page, "Enter").await?;
                }
            }
            Action::Select { element: name, values } => input::select(page, element(name)?, values).await?,
            Action::Press { key } => input::press(page, key).await?,
            Action::Snapshot { offset } => skip = *offset,
            _ => {}
        }
        self.settle(run, &tab).await;

        // The page may have opened another tab, or closed its own.
        let Ok(tab) = self.choose(None) else { return self.list(run).await };
        if *action == Action::Screenshot {
            let shot =
                tab.cdp.call("Page.captureScreenshot", json!({ "format": "jpeg", "quality": 80 })).await?;
            return Ok(Seen {
                text: self.heading(run, &tab).await?,
                jpeg: Some(text(&shot["data"]).to_owned()),
            });
        }
        let snapshot = self.snapshot(&tab, skip).await?;
        Ok(Seen::text(format!("{}\n{snapshot}", self.heading(run, &tab).await?)))
    }

    async fn permit_typing(&self, run: &Run, tab: &Tab, typed: &str) -> Result<(), Error> {
        let info = self.browser.call("Target.getTargetInfo", json!({ "targetId": tab.target })).await?;
        let (url, target) = traffic::locate(text(&info["targetInfo"]["url"]).trim_start_matches("blob:"))?;
        let request = Request { action: "type into a page of", resource: target.host() };
        let is_named = run.is_named(&url);
        let deed = || Deed::new((!is_named).then_some(Hazard::Composed(target)), typed);
        run.gate().require_deed(request, deed, |policy, _| policy.decide_browser()).await.map(drop)
    }

    /// Waits for what the action has set going, though not for a page that never rests.
    async fn settle(&self, run: &Run, tab: &Tab) {
        // The answer comes after the events that the action has caused. A tab that has closed gives an error.
        let _ = tab.cdp.call("Page.getFrameTree", json!({})).await;
        let (mut ticks, mut quiet) = (0, 0);
        while quiet < QUIET_TICKS && ticks < LOADING_TICKS {
            sleep(TICK).await;
            ticks += u32::from(!*run.waiting().borrow());
            let state = lock(&self.state);
            let is_fetching = !state.fetching.is_empty() && ticks < FETCHING_TICKS;
            let is_busy = is_fetching || !state.loading.is_empty() || self.traffic.is_judging();
            quiet = if is_busy { 0 } else { quiet + 1 };
        }
    }

    async fn snapshot(&self, tab: &Tab, skip: usize) -> Result<String, Error> {
        let tree = tab.cdp.call("Page.getFrameTree", json!({})).await?;
        let (mut due, mut lines) = (vec![&tree["frameTree"]], Vec::new());
        for index in 0..MAX_FRAMES {
            let Some(next) = due.pop() else { break };
            due.extend(items(&next["childFrames"]).iter().rev());
            let nodes = match tab
                .cdp
                .call("Accessibility.getFullAXTree", json!({ "frameId": next["frame"]["id"] }))
                .await
            {
                Ok(nodes) => nodes,
                // A frame may go at any time.
                Err(_) if index > 0 => continue,
                Err(error) => return Err(error),
            };
            lines.extend((index > 0).then(|| format!("Frame {:.200}", text(&next["frame"]["url"]))));
            lines.extend(snapshot::lines(items(&nodes["nodes"]), &tab.target, &mut lock(&self.state).refs));
        }
        let mut shown = String::new();
        for (index, line) in lines.iter().enumerate().skip(skip) {
            if shown.len() > MAX_SNAPSHOT_BYTES {
                shown += &format!("[{} more lines: use snapshot with offset {index}]", lines.len() - index);
                break;
            }
            shown.extend([line, "\n"]);
        }
        Ok(shown)
    }

    async fn list(&self, run: &Run) -> Result<Seen, Error> {
        let mut lines = Vec::new();
        for tab in self.all().iter().rev() {
            lines.push(
                self.heading(run, tab).await.unwrap_or_else(|error| format!("Tab {}: {error}", tab.name)),
            );
        }
        Ok(if lines.is_empty() { Seen::text(super::NO_TABS) } else { Seen::text(lines.join("\n")) })
    }

    /// Names a tab's page, and marks the run. Refuses a page that is not the web's, as the owner may have opened.
    async fn heading(&self, run: &Run, tab: &Tab) -> Result<String, Error> {
        let info = self.browser.call("Target.getTargetInfo", json!({ "targetId": tab.target })).await?;
        let (title, url) = (text(&info["targetInfo"]["title"]), text(&info["targetInfo"]["url"]));
        if !matches!(url, "" | "about:blank") {
            traffic::locate(url.trim_start_matches("blob:"))?;
        }
        traffic::mark(run, url);
        Ok(format!("Tab {}: {} {url:.500}", tab.name, snapshot::quoted(title)))
    }
}

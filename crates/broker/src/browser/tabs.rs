//! Our tabs, as the browser's events tell of them. No other tab is ever listed or attached to.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::cdp::{Cdp, Events, Message, text};
use super::snapshot::Refs;
use super::traffic::Traffic;
use super::{failed, lock};
use crate::Error;

const MAX_TABS: usize = 16;

#[derive(Clone)]
pub(super) struct Tabs {
    pub browser: Cdp,
    pub traffic: Arc<Traffic>,
    /// The owner's browser cannot be intercepted as a whole, so each of our targets is.
    pub is_attached: bool,
    pub state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub(super) struct State {
    /// The current one is last.
    pub open: Vec<Tab>,
    last_number: u32,
    /// The frames that have begun to load during this action, and the requests of scripts.
    pub loading: HashSet<String>,
    pub fetching: HashSet<String>,
    /// How to answer the next `confirm` or `prompt`.
    pub answer: Option<(bool, String)>,
    pub refs: Refs,
}

#[derive(Clone)]
pub(super) struct Tab {
    /// For the model: `t1`.
    pub name: String,
    pub target: String,
    pub cdp: Cdp,
}

impl Tabs {
    pub async fn watch(
        browser: Cdp,
        mut events: Events,
        traffic: Arc<Traffic>,
        is_attached: bool,
    ) -> Result<Self, Error> {
        let tabs = Self { browser: browser.clone(), traffic, is_attached, state: Arc::default() };
        let listener = tabs.clone();
        browser.spawn(async move {
            while let Some(event) = events.recv().await {
                listener.hear(event);
            }
        });
        if !is_attached {
            browser.call("Fetch.enable", json!({})).await?;
            browser.call("Browser.setDownloadBehavior", json!({ "behavior": "deny" })).await?;
        }
        browser.call("Target.setDiscoverTargets", json!({ "discover": true })).await?;
        Ok(tabs)
    }

    pub async fn open(&self) -> Result<Tab, Error> {
        let created = self.browser.call("Target.createTarget", json!({ "url": "about:blank" })).await?;
        self.adopt(text(&created["targetId"])).await
    }

    /// The tab with this name, or else the current one. It becomes the current one.
    pub fn choose(&self, name: Option<&str>) -> Result<Tab, Error> {
        let open = &mut lock(&self.state).open;
        let Some(index) = open.iter().rposition(|tab| name.is_none_or(|name| tab.name == name)) else {
            return Err(failed("ENOENT", "there is no such tab; `tabs` lists them, and `open` makes one"));
        };
        let tab = open.remove(index);
        open.push(tab.clone());
        Ok(tab)
    }

    pub fn all(&self) -> Vec<Tab> {
        lock(&self.state).open.clone()
    }

    pub async fn close(&self, target: &str) -> Result<(), Error> {
        lock(&self.state).open.retain(|tab| tab.target != target);
        self.browser.call("Target.closeTarget", json!({ "targetId": target })).await.map(drop)
    }

    async fn adopt(&self, target: &str) -> Result<Tab, Error> {
        if self.all().len() >= MAX_TABS {
            self.close(target).await?;
            return Err(failed("EMFILE", format!("{MAX_TABS} tabs are open; close one first")));
        }
        let attached = self
            .browser
            .call("Target.attachToTarget", json!({ "targetId": target, "flatten": true }))
            .await?;
        let cdp = self.browser.to(Some(text(&attached["sessionId"]).to_owned()));
        if self.is_attached {
            intercept(&cdp).await?;
            cdp.tell("Network.setBypassServiceWorker", json!({ "bypass": true }));
        }
        cdp.tell("Page.enable", json!({}));
        cdp.tell("Network.enable", json!({ "maxTotalBufferSize": 0, "maxResourceBufferSize": 0 }));
        cdp.tell("Page.setInterceptFileChooserDialog", json!({ "enabled": true }));
        let mut state = lock(&self.state);
        state.last_number += 1;
        let tab = Tab { name: format!("t{}", state.last_number), target: target.to_owned(), cdp };
        state.open.push(tab.clone());
        Ok(tab)
    }

    fn hear(&self, Message { method, params, session_id, .. }: Message) {
        let from = self.browser.to(session_id);
        let field = |name: &str| text(&params[name]).to_owned();
        let mut state = lock(&self.state);
        match method.as_str() {
            "Fetch.requestPaused" => self.traffic.resume(from, params),
            "Page.frameStartedLoading" => _ = state.loading.insert(field("frameId")),
            "Page.frameRequestedNavigation" if params["disposition"] == "currentTab" => {
                state.loading.insert(field("frameId"));
            }
            "Page.frameStoppedLoading" | "Page.frameDetached" => _ = state.loading.remove(&field("frameId")),
            "Page.frameNavigated" if params["frame"]["parentId"].is_null() => {
                state.refs.forget(text(&params["frame"]["id"]));
            }
            "Network.requestWillBeSent" if params["type"] == "XHR" || params["type"] == "Fetch" => {
                state.fetching.insert(field("requestId"));
            }
            "Network.loadingFinished" | "Network.loadingFailed" => {
                _ = state.fetching.remove(&field("requestId"))
            }
            "Page.javascriptDialogOpening" => self.answer_dialog(&from, &params, &mut state),
            "Page.downloadWillBegin" if !self.is_attached => {
                self.traffic.note("Blocked: a download. Use fetch.")
            }
            "Page.fileChooserOpened" => self.traffic.note("Blocked: the browser does not upload files."),
            "Target.targetDestroyed" => {
                state.open.retain(|tab| params["targetId"] != tab.target);
                state.loading.remove(&field("targetId"));
                state.refs.forget(&field("targetId"));
            }
            "Target.targetCreated" => {
                let info = &params["targetInfo"];
                if info["type"] == "page" && state.open.iter().any(|tab| info["openerId"] == tab.target) {
                    let (tabs, target) = (self.clone(), text(&info["targetId"]).to_owned());
                    self.browser.spawn(async move {
                        tabs.traffic.note(&match tabs.adopt(&target).await {
                            Ok(tab) => format!("The page opened the tab {}.", tab.name),
                            Err(error) => format!("The page could not open a tab: {error}"),
                        });
                    });
                }
            }
            "Target.attachedToTarget" if params["waitingForDebugger"] == true => {
                let child = self.browser.to(Some(field("sessionId")));
                // A worker has no `Fetch` of its own: its requests pause in the frame that started it.
                let is_frame = params["targetInfo"]["type"] == "iframe";
                self.browser.spawn(async move {
                    if !is_frame || intercept(&child).await.is_ok() {
                        child.tell("Runtime.runIfWaitingForDebugger", json!({}));
                    }
                });
            }
            _ => {}
        }
    }

    /// A dialog stops its page, so it is answered at once: as the model said beforehand, or else with a no.
    fn answer_dialog(&self, page: &Cdp, dialog: &Value, state: &mut State) {
        let kind = text(&dialog["type"]);
        let (accept, reply) = match kind {
            "confirm" | "prompt" => state.answer.take().unwrap_or_default(),
            _ => (true, String::new()),
        };
        page.tell("Page.handleJavaScriptDialog", json!({ "accept": accept, "promptText": reply }));
        let outcome = if accept { "accepted" } else { "dismissed (to accept, use `dialog` first)" };
        self.traffic.note(&format!("A dialog ({kind}) was {outcome}: {}", dialog["message"]));
    }
}

/// Pauses a target's requests, and holds each frame that it starts until the same has been done to that.
async fn intercept(target: &Cdp) -> Result<(), Error> {
    target.call("Fetch.enable", json!({})).await?;
    let children = json!({ "autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true });
    target.call("Target.setAutoAttach", children).await.map(drop)
}

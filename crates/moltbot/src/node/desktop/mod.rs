//! `screen.*` and `desktop.*`: seeing this machine's screen, and working its mouse and keyboard.
//!
//! A caller's coordinates are pixels of the latest screenshot, so it never needs to know the screen's real size.

mod chord;
mod input;
mod peekaboo;
mod view;
mod x11;

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use moltbot_config::Config;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{Mutex, oneshot};

use self::input::Step;
use self::peekaboo::Peekaboo;
use self::view::{Area, View};
use self::x11::X11;
use super::group::{Call, Failure, Group, Offer};

const SNAPSHOT: &str = "screen.snapshot";
const RECORD: &str = "screen.record";
const SEEING: &str = "screenRecording";
const ACTING: &str = "accessibility";

const MOST_ITEMS: usize = 100;
const TITLE_CHARS: usize = 100;
/// For what no caller's timeout ends.
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Desktop {
    config: Arc<Config>,
    latest: Mutex<Option<View>>,
    /// Held while input is sent, so that two callers' keys do not mix.
    hands: Arc<Mutex<()>>,
}

/// A window system, and the programs that work it. Its coordinates are its own.
#[async_trait::async_trait]
trait System: Send + Sync {
    async fn offer(&self) -> Result<Offer, Failure>;
    /// The main one is first.
    async fn screens(&self) -> Result<Vec<Area>, Failure>;
    /// A JPEG of exactly the view's size.
    async fn picture(&self, view: View) -> Result<Vec<u8>, Failure>;
    async fn record(&self, screen: Area, duration_ms: u64, fps: u8) -> Result<Value, Failure>;
    /// What [`System::items`] are called in a result.
    fn items_name(&self) -> &'static str;
    async fn items(&self) -> Result<Vec<Item>, Failure>;
    async fn perform(&self, step: &Step) -> Result<(), Failure>;
}

/// A window, or an element of one.
struct Item {
    /// A window's application, or an element's role.
    kind: String,
    title: String,
    area: Area,
}

#[derive(Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Capture {
    screen_index: usize,
    duration_ms: u64,
    fps: u8,
}

impl Default for Capture {
    fn default() -> Self {
        Self { screen_index: 0, duration_ms: 10_000, fps: 10 }
    }
}

#[async_trait::async_trait]
impl Group for Desktop {
    async fn offer(&self) -> Offer {
        let offer = async {
            match self.system()? {
                Some(system) => in_time(system.offer()).await,
                None => Ok(Offer::default()),
            }
        };
        offer.await.unwrap_or_else(|failure| {
            tracing::warn!("the screen is not offered: {}", failure.message);
            Offer::default()
        })
    }

    async fn invoke(&self, call: Call) -> Result<Value, Failure> {
        let system = self.system()?.ok_or_else(|| Failure::unavailable("this machine has no screen"))?;
        let screens = system.screens().await?;
        if call.command != SNAPSHOT && call.command != RECORD {
            // A screenshot of a screen that has since changed its size or place would misplace every click.
            let view = self.latest.lock().await.filter(|view| screens.contains(&view.screen));
            return self.perform(system, input::steps(&call, view)?).await.map(|()| Value::Null);
        }
        let Capture { screen_index, duration_ms, fps } = call.params()?;
        let screen = *screens.get(screen_index).ok_or_else(|| {
            Failure::invalid(format!("screenIndex must be below {}, the number of screens", screens.len()))
        })?;
        if call.command == RECORD {
            return system.record(screen, duration_ms, fps.clamp(1, 60)).await;
        }
        let view = View::of(screen);
        let mut result = snapshot(&*system, view).await?;
        result["screens"] = screens.len().into();
        *self.latest.lock().await = Some(view);
        Ok(result)
    }
}

impl Desktop {
    pub fn new(config: Arc<Config>) -> Self {
        Self { config, latest: Mutex::default(), hands: Arc::default() }
    }

    fn system(&self) -> Result<Option<Box<dyn System>>, Failure> {
        if let Some(peekaboo) = Peekaboo::find(&self.config) {
            return Ok(Some(Box::new(peekaboo)));
        }
        Ok(X11::find(&self.config)?.map(|x11| Box::new(x11) as Box<dyn System>))
    }

    /// Stops between steps when the caller leaves. A step cut short could leave a key down, repeating for ever.
    async fn perform(&self, system: Box<dyn System>, steps: Vec<Step>) -> Result<(), Failure> {
        let hands = Arc::clone(&self.hands).lock_owned().await;
        let (report, outcome) = oneshot::channel();
        tokio::spawn(async move {
            let mut result = Ok(());
            for step in &steps {
                if report.is_closed() || result.is_err() {
                    break;
                }
                result = in_time(system.perform(step)).await;
            }
            drop(hands);
            let _ = report.send(result);
        });
        outcome.await.map_err(Failure::unavailable)?
    }
}

async fn snapshot(system: &dyn System, view: View) -> Result<Value, Failure> {
    let jpeg = BASE64_STANDARD.encode(system.picture(view).await?);
    let mut result = json!({ "format": "jpg", "width": view.width, "height": view.height, "base64": jpeg });
    // The picture is of use without the list, which fails if a window closes while it is read.
    match system.items().await {
        Ok(items) => {
            let mut shown = items.iter().filter_map(|item| described(item, view));
            result[system.items_name()] = shown.by_ref().take(MOST_ITEMS).collect();
            if let more @ 1.. = shown.count() {
                result["notListed"] = more.into();
            }
        }
        Err(Failure { code, message }) => result["listError"] = format!("{code}: {message}").into(),
    }
    Ok(result)
}

fn described(Item { kind, title, area }: &Item, view: View) -> Option<Value> {
    let Area { x, y, width, height } = view.in_picture(*area)?;
    let (kind, title) = (format!("{kind:.TITLE_CHARS$}"), format!("{title:.TITLE_CHARS$}"));
    Some(json!({ "kind": kind, "title": title, "x": x, "y": y, "width": width, "height": height }))
}

async fn in_time<T>(work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    let late = |_| Failure::unavailable("the window system does not answer");
    tokio::time::timeout(PATIENCE, work).await.map_err(late)?
}

//! A Mac's desktop, through the command line of Peekaboo 4.

use std::path::PathBuf;

use moltbot_config::Config;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::process::Command;

use super::input::{self, Button, Direction, Step};
use super::view::{Area, Point, View};
use super::{ACTING, Item, SEEING, SNAPSHOT, System};
use crate::node::group::{Failure, Offer, ending_of, output_of};

pub(super) struct Peekaboo {
    program: PathBuf,
}

#[derive(Deserialize)]
struct Permission {
    name: String,
    #[serde(rename = "isGranted")]
    is_granted: bool,
}

#[derive(Deserialize)]
struct Screen {
    bounds: Bounds,
}

#[derive(Deserialize)]
struct Element {
    role: String,
    title: Option<String>,
    label: Option<String>,
    description: Option<String>,
    bounds: Bounds,
    is_actionable: bool,
}

/// In points, from the top left of the main screen.
#[derive(Deserialize)]
struct Bounds {
    x: f64,
    y: f64,
    width: f64,
    height: f64,
}

impl From<Bounds> for Area {
    fn from(Bounds { x, y, width, height }: Bounds) -> Self {
        Self { x: x as i32, y: y as i32, width: width as i32, height: height as i32 }
    }
}

#[async_trait::async_trait]
impl System for Peekaboo {
    async fn offer(&self) -> Result<Offer, Failure> {
        // Earlier versions have no such command, and spell most others differently.
        self.screens().await.map_err(|failure| {
            Failure::unavailable(format!("Peekaboo 4 or later is needed: {}", failure.message))
        })?;
        let states: Vec<Permission> = self.list(&["permissions", "status"], "permissions").await?;
        let has = |name: &str| states.iter().any(|state| state.name == name && state.is_granted);
        Ok(Offer {
            caps: vec!["screen", "desktop"],
            commands: [SNAPSHOT].into_iter().chain(input::COMMANDS).collect(),
            permissions: vec![(SEEING, has("Screen Recording")), (ACTING, has("Accessibility"))],
        })
    }

    async fn screens(&self) -> Result<Vec<Area>, Failure> {
        let screens: Vec<Screen> = self.list(&["screen", "list"], "screens").await?;
        Ok(screens.into_iter().map(|screen| screen.bounds.into()).collect())
    }

    async fn picture(&self, view: View) -> Result<Vec<u8>, Failure> {
        let folder = tempfile::tempdir().map_err(Failure::unavailable)?;
        let file = folder.path().join("screen.jpg");
        let Area { x, y, width, height } = view.screen;
        let (region, path) =
            (format!("--region={x},{y},{width},{height}"), format!("--path={}", file.display()));
        self.ask(&["see", "--mode=area", &region, "--no-elements", "--format=jpg", &path]).await?;
        let size = [view.height, view.width].map(|side| side.to_string());
        output_of(Command::new("sips").arg("--resampleHeightWidth").args(size).arg(&file)).await?;
        tokio::fs::read(file).await.map_err(Failure::unavailable)
    }

    async fn record(&self, _: Area, _: u64, _: u8) -> Result<Value, Failure> {
        Err(Failure::unavailable("a Mac's screen cannot be recorded"))
    }

    fn items_name(&self) -> &'static str {
        "elements"
    }

    async fn items(&self) -> Result<Vec<Item>, Failure> {
        let elements: Vec<Element> = self.list(&["see", "--mode=frontmost"], "ui_elements").await?;
        let item = |Element { role, title, label, description, bounds, .. }: Element| {
            let title = [title, label, description].into_iter().flatten().find(|text| !text.is_empty());
            Item { kind: role, title: title.unwrap_or_default(), area: bounds.into() }
        };
        Ok(elements.into_iter().filter(|element| element.is_actionable).map(item).collect())
    }

    /// Each value is attached to its option, so one that begins with a dash stays a value.
    async fn perform(&self, step: &Step) -> Result<(), Failure> {
        let place = |option: &str, Point { x, y }: &Point| format!("--{option}={x},{y}");
        match step {
            Step::Click { at, button, double } => {
                let at = place("at", at);
                let mut args = vec!["click", &at, "--global", "--no-auto-focus"];
                args.extend((*button == Button::Right).then_some("--right"));
                args.extend(double.then_some("--double"));
                self.act(&args).await
            }
            Step::Drag { from, to } => self.act(&["drag", &place("from", from), &place("to", to)]).await,
            Step::Scroll { at, direction, notches } => {
                let direction = match direction {
                    Direction::Up => "--direction=up",
                    Direction::Down => "--direction=down",
                    Direction::Left => "--direction=left",
                    Direction::Right => "--direction=right",
                };
                self.act(&["move", &place("at", at), "--global"]).await?;
                self.act(&["scroll", direction, &format!("--amount={notches}")]).await
            }
            // Peekaboo reads `\n` and the like as keys.
            Step::Type(text) => self.act(&["type", &format!("--text={}", text.replace('\\', r"\\"))]).await,
            Step::Press(chord) => self.act(&["press", &chord.peekaboo]).await,
        }
    }
}

impl Peekaboo {
    /// Other systems have unrelated programs of this name, so only a Mac's `PATH` is searched.
    pub fn find(config: &Config) -> Option<Self> {
        let named = config.env.get("MOLTBOT_PEEKABOO").map(|path| PathBuf::from(config.command_word(path)));
        let program = named.or_else(|| config.installed("peekaboo").filter(|_| cfg!(target_os = "macos")))?;
        Some(Self { program })
    }

    /// Sends input as the real mouse and keyboard would, and not to one application.
    async fn act(&self, args: &[&str]) -> Result<(), Failure> {
        self.ask(&[args, &["--foreground"]].concat()).await.map(drop)
    }

    async fn list<T: DeserializeOwned>(&self, args: &[&str], field: &str) -> Result<Vec<T>, Failure> {
        let reply = self.ask(args).await?;
        Vec::deserialize(&reply["data"][field])
            .map_err(|error| Failure::unavailable(format!("cannot read Peekaboo's {field}: {error}")))
    }

    async fn ask(&self, args: &[&str]) -> Result<Value, Failure> {
        let ending = ending_of(Command::new(&self.program).args(args).arg("--json"), &[]).await?;
        let reply: Value = serde_json::from_slice(&ending.stdout).unwrap_or_default();
        let error = &reply["error"];
        let stderr = String::from_utf8_lossy(&ending.stderr);
        let words =
            [error["message"].as_str().unwrap_or(&stderr), error["hint"].as_str().unwrap_or_default()];
        let message = format!("Peekaboo: {}", words.join(" ").trim());
        if error["code"].as_str().is_some_and(|code| code.starts_with("PERMISSION_")) {
            Err(Failure::permission_missing(message))
        } else if reply["success"] == true {
            Ok(reply)
        } else if reply["effect"] == "unverifiable" {
            Err(Failure::unavailable(format!(
                "{message} It may have had its effect, so look before repeating it."
            )))
        } else {
            Err(Failure::unavailable(message))
        }
    }
}

//! The Web API's methods, and the hosts for files.

use std::collections::HashMap;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use axum::{Form, Json};
use serde_json::{Value, json};

use super::{FakeSlack, Workspace, content, ids};
use crate::apps::{Attachment, Call, Chat, Fault, Shown, spoil};

pub struct Arguments(HashMap<String, String>);

pub struct Upload {
    name: String,
    length: usize,
    bytes: Option<Vec<u8>>,
}

pub enum Refusal {
    /// An error that a correct bot can meet.
    Error(&'static str),
    /// An error that only a mistake in the bot causes.
    Breach(&'static str),
    RateLimited(u64),
    Unavailable,
}

/// One call of a method.
struct Request<'a> {
    workspace: &'a Workspace,
    arguments: Arguments,
    /// What is to go wrong with the answer.
    fault: Option<Fault>,
}

type Answer = Result<Value, Refusal>;

/// Every method takes a form, whereas only some take JSON.
pub async fn call(
    State(workspace): State<Arc<Workspace>>,
    Path(method): Path<String>,
    headers: HeaderMap,
    Form(arguments): Form<HashMap<String, String>>,
) -> Response {
    let mut request = Request { workspace: &workspace, arguments: Arguments(arguments), fault: None };
    let error = |code| Json(json!({"ok": false, "error": code}));
    let response = match authorize(&method, &headers).and_then(|()| request.answer(&method)) {
        Ok(mut answer) => {
            answer["ok"] = json!(true);
            Json(answer).into_response()
        }
        Err(Refusal::Error(code)) => error(code).into_response(),
        Err(Refusal::Breach(code)) => {
            workspace.stage.violation(format!("{method}: {code}, for {:?}", request.arguments.0));
            error(code).into_response()
        }
        Err(Refusal::RateLimited(seconds)) => {
            let wait = [(header::RETRY_AFTER, seconds.to_string())];
            (StatusCode::TOO_MANY_REQUESTS, wait, error("ratelimited")).into_response()
        }
        Err(Refusal::Unavailable) => StatusCode::SERVICE_UNAVAILABLE.into_response(),
    };
    spoil(response, request.fault).await
}

pub async fn upload(
    State(workspace): State<Arc<Workspace>>,
    Path(id): Path<String>,
    body: Bytes,
) -> Response {
    match workspace.records().uploads.get_mut(&id) {
        Some(upload) if upload.length == body.len() => upload.bytes = Some(body.to_vec()),
        _ => {
            workspace.stage.violation(format!("{} bytes were not announced for {id}", body.len()));
            return StatusCode::BAD_REQUEST.into_response();
        }
    }
    format!("OK - {}", body.len()).into_response()
}

/// Without the token, Slack answers with its sign-in page and no error.
pub async fn download(
    State(workspace): State<Arc<Workspace>>,
    Path(id): Path<String>,
    headers: HeaderMap,
) -> Response {
    match workspace.records().files.get(&id) {
        Some(file) if token(&headers) == Some(FakeSlack::BOT_TOKEN) => file.bytes.clone().into_response(),
        Some(_) => Html("<!DOCTYPE html><title>Sign in</title>").into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    }
}

fn token(headers: &HeaderMap) -> Option<&str> {
    headers.get(header::AUTHORIZATION)?.to_str().ok()?.strip_prefix("Bearer ")
}

fn authorize(method: &str, headers: &HeaderMap) -> Result<(), Refusal> {
    match (token(headers), method == "apps.connections.open") {
        (Some(FakeSlack::APP_TOKEN), true) | (Some(FakeSlack::BOT_TOKEN), false) => Ok(()),
        (Some(FakeSlack::APP_TOKEN | FakeSlack::BOT_TOKEN), _) => {
            Err(Refusal::Error("not_allowed_token_type"))
        }
        (Some(_), _) => Err(Refusal::Error("invalid_auth")),
        (None, _) => Err(Refusal::Breach("not_authed")),
    }
}

impl Arguments {
    pub fn optional(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    fn required(&self, name: &str) -> Result<&str, Refusal> {
        self.optional(name).filter(|value| !value.is_empty()).ok_or(Refusal::Breach("invalid_arguments"))
    }

    fn chat(&self, name: &str) -> Result<Chat, Refusal> {
        ids::chat(self.required(name)?, self.optional("thread_ts")).ok_or(Refusal::Error("channel_not_found"))
    }
}

impl Request<'_> {
    fn answer(&mut self, method: &str) -> Answer {
        match method {
            "apps.connections.open" => self.open_connection(),
            "auth.test" => {
                Ok(json!({"user_id": ids::BOT, "user": "moltbot", "team_id": ids::TEAM, "bot_id": "B0BOT"}))
            }
            "chat.postMessage" => self.post(),
            "chat.update" => self.update(),
            "chat.delete" => self.delete("ts"),
            "conversations.info" => self.describe_chat(),
            "conversations.open" => self.open_chat(),
            "conversations.replies" => self.replies(),
            "files.getUploadURLExternal" => self.begin_upload(),
            "files.completeUploadExternal" => self.complete_upload(),
            "files.delete" => self.delete("file"),
            "files.info" => self.describe_file(),
            "users.info" => self.describe_user(),
            _ => Err(Refusal::Breach("unknown_method")),
        }
    }

    fn admit(&mut self, call: Call, chat: Option<Chat>) -> Result<(), Refusal> {
        self.fault = self.workspace.stage.admit(call, chat);
        match self.fault {
            Some(Fault::RateLimited { seconds }) => Err(Refusal::RateLimited(seconds)),
            Some(Fault::MarkupRefused) => Err(Refusal::Error("invalid_blocks")),
            Some(Fault::ChatNotFound) => Err(Refusal::Error("channel_not_found")),
            Some(Fault::Unavailable) => Err(Refusal::Unavailable),
            Some(Fault::AnswerLost | Fault::NeverAnswered | Fault::Conflict) | None => Ok(()),
        }
    }

    fn open_connection(&mut self) -> Answer {
        self.admit(Call::Listen, None)?;
        let root = self.workspace.records().url.replacen("http", "ws", 1);
        Ok(json!({"url": format!("{root}/link/{}", self.workspace.hub.issue_ticket())}))
    }

    fn post(&mut self) -> Answer {
        let (chat, content) = (self.arguments.chat("channel")?, content::read(&self.arguments)?);
        self.admit(Call::Send, Some(chat))?;
        let ts = self.workspace.records().timestamp();
        self.show(Shown {
            buttons: content.buttons,
            ..Shown::new(ts.clone(), chat, content.text, content.markup)
        });
        Ok(json!({"channel": ids::channel(chat), "ts": ts}))
    }

    /// A thread under an ordinary message shows as a reply to it.
    fn show(&self, message: Shown) {
        let thread = self.arguments.optional("thread_ts").filter(|_| ids::thread(message.chat).is_none());
        self.workspace.stage.show(Shown { reply_to: thread.map(Into::into), ..message });
    }

    fn update(&mut self) -> Answer {
        let (old, content) = (self.own_message("ts")?, content::read(&self.arguments)?);
        // An update counts the bytes of its text, and keeps the blocks unless it names new ones.
        if self.arguments.optional("text").is_some_and(|text| text.len() > 4000) {
            return Err(Refusal::Breach("msg_too_long"));
        }
        let buttons = if self.arguments.optional("blocks").is_some() { content.buttons } else { old.buttons };
        self.admit(Call::Edit, Some(old.chat))?;
        self.workspace.stage.edit(&old.id, content.text, content.markup, buttons);
        Ok(json!({"channel": ids::channel(old.chat), "ts": old.id}))
    }

    fn delete(&mut self, argument: &str) -> Answer {
        let old = self.own_message(argument)?;
        self.admit(Call::Delete, Some(old.chat))?;
        self.workspace.stage.delete(&old.id);
        Ok(json!({}))
    }

    fn own_message(&self, argument: &str) -> Result<Shown, Refusal> {
        let found = self.workspace.stage.find(self.arguments.required(argument)?);
        let in_channel =
            |shown: &Shown| self.arguments.optional("channel") == Some(&ids::channel(shown.chat));
        match argument {
            "file" => found.filter(|shown| shown.file.is_some()).ok_or(Refusal::Error("file_not_found")),
            _ => found.filter(in_channel).ok_or(Refusal::Error("message_not_found")),
        }
    }

    fn describe_chat(&self) -> Answer {
        Ok(match self.arguments.chat("channel")? {
            Chat::Direct(user) => json!({"channel": {"is_im": true, "user": ids::user(user)}}),
            Chat::Group(group) | Chat::Thread { group, .. } => {
                json!({"channel": {"is_channel": true, "is_mpim": false, "name": format!("group-{group}")}})
            }
        })
    }

    fn open_chat(&self) -> Answer {
        let user =
            ids::user_number(self.arguments.required("users")?).ok_or(Refusal::Error("user_not_found"))?;
        Ok(json!({"channel": {"id": ids::channel(Chat::Direct(user))}}))
    }

    fn replies(&self) -> Answer {
        self.arguments.chat("channel")?;
        let parent = self.workspace.message(self.arguments.required("ts")?);
        Ok(json!({"messages": [parent.ok_or(Refusal::Error("thread_not_found"))?]}))
    }

    fn describe_user(&self) -> Answer {
        let id = self.arguments.required("user")?;
        let known = self.workspace.records().users.get(id).map(|user| user.name);
        let name = known.or((id == ids::BOT).then_some("Moltbot")).ok_or(Refusal::Error("user_not_found"))?;
        // Most people never choose a display name.
        let profile = json!({"display_name": "", "real_name": name});
        Ok(json!({"user": {"id": id, "name": name.to_lowercase(), "profile": profile}}))
    }

    fn describe_file(&self) -> Answer {
        let records = self.workspace.records();
        let file =
            records.files.get(self.arguments.required("file")?).ok_or(Refusal::Error("file_not_found"))?;
        Ok(json!({"file": {"url_private": file.url, "size": file.bytes.len()}}))
    }

    fn begin_upload(&self) -> Answer {
        let name = self.arguments.required("filename")?.to_owned();
        let length = self.arguments.required("length")?.parse().ok().filter(|length| *length > 0);
        let length = length.ok_or(Refusal::Breach("invalid_arguments"))?;
        let mut records = self.workspace.records();
        let id = records.file_id();
        records.uploads.insert(id.clone(), Upload { name, length, bytes: None });
        Ok(json!({"upload_url": format!("{}/upload/{id}", records.url), "file_id": id}))
    }

    fn complete_upload(&mut self) -> Answer {
        let chat = self.arguments.chat("channel_id")?;
        let files: Value = serde_json::from_str(self.arguments.required("files")?).unwrap_or_default();
        let id = files[0]["id"].as_str().ok_or(Refusal::Breach("invalid_arguments"))?;
        let Some(Upload { name, bytes: Some(bytes), .. }) = self.workspace.records().uploads.remove(id)
        else {
            return Err(Refusal::Breach("file_not_found"));
        };
        self.admit(Call::Send, Some(chat))?;
        let file = Some(Attachment::new(&name, mime_type(&name), bytes));
        self.show(Shown { file, ..Shown::new(id.into(), chat, String::new(), String::new()) });
        Ok(json!({"files": [{"id": id}]}))
    }
}

/// An upload carries no type; Slack works it out.
fn mime_type(name: &str) -> &'static str {
    match name.rsplit('.').next() {
        Some("png") => "image/png",
        Some("jpg" | "jpeg") => "image/jpeg",
        Some("ogg" | "opus") => "audio/ogg",
        Some("mp3") => "audio/mpeg",
        Some("csv") => "text/csv",
        Some("txt") => "text/plain",
        _ => "application/octet-stream",
    }
}

//! The Bot API's addresses, argument encodings and error objects.

use std::sync::Arc;

use axum::extract::{FromRequest, Multipart, Path, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};

use super::{Bot, objects};
use crate::apps::{Attachment, Call, Chat, Fault, FileKind, spoil};

pub type Answer = Result<Value, Refusal>;

pub struct Request {
    pub arguments: Value,
    pub file: Option<Attachment>,
    /// One that spoils the answer.
    pub fault: Option<Fault>,
}

pub struct Refusal {
    code: u16,
    description: String,
    parameters: Option<Value>,
    /// Whether a correct bot would never have made the request.
    is_breach: bool,
}

pub fn routes(bot: Arc<Bot>) -> Router {
    Router::new()
        .route("/{token}/{method}", post(call))
        .route("/file/{token}/files/{id}", get(download))
        .with_state(bot)
}

async fn call(
    State(bot): State<Arc<Bot>>,
    Path((token, method)): Path<(String, String)>,
    request: axum::extract::Request,
) -> Response {
    let Some(mut request) = Request::read(request).await else {
        // A bot that is killed in the middle of a request has broken no rule.
        return Refusal::bad("can't read the request").into_response();
    };
    let answer = if token.strip_prefix("bot") == Some(&bot.token()) {
        bot.dispatch(&method, &mut request).await
    } else {
        Err(Refusal::new(401, "Unauthorized"))
    };
    match answer {
        Ok(result) => spoil(Json(json!({"ok": true, "result": result})).into_response(), request.fault).await,
        Err(refusal) => {
            if refusal.is_breach {
                bot.stage.violation(format!("{method}: {}: {}", refusal.description, request.arguments));
            }
            refusal.into_response()
        }
    }
}

async fn download(State(bot): State<Arc<Bot>>, Path((token, id)): Path<(String, String)>) -> Response {
    let file =
        bot.state().files.get(&id).cloned().filter(|_| token.strip_prefix("bot") == Some(&bot.token()));
    file.ok_or_else(|| Refusal::new(404, "Not Found")).into_response()
}

/// The arguments that the spec gives `method`, as far as this fake follows it.
fn known_arguments(method: &str) -> Option<&'static str> {
    Some(match method {
        "getMe" | "deleteWebhook" => "",
        "getUpdates" => "offset timeout allowed_updates",
        "sendMessage" => {
            "chat_id message_thread_id text parse_mode link_preview_options reply_parameters reply_markup"
        }
        "sendPhoto" => "chat_id message_thread_id photo reply_parameters reply_markup",
        "sendVoice" => "chat_id message_thread_id voice reply_parameters reply_markup",
        "sendDocument" => "chat_id message_thread_id document reply_parameters reply_markup",
        "editMessageText" => "chat_id message_id text parse_mode link_preview_options reply_markup",
        "deleteMessage" => "chat_id message_id",
        "sendChatAction" => "chat_id message_thread_id action",
        "answerCallbackQuery" => "callback_query_id text",
        "getFile" => "file_id",
        _ => return None,
    })
}

impl Bot {
    async fn dispatch(&self, method: &str, request: &mut Request) -> Answer {
        let unknown_method = || Refusal { is_breach: true, ..Refusal::new(404, "Not Found") };
        let known = known_arguments(method).ok_or_else(unknown_method)?;
        for (name, value) in request.arguments.as_object().into_iter().flatten() {
            if value.is_null() || !known.split(' ').any(|known| known == name) {
                return Err(Refusal::breach(&format!("unexpected argument {name}")));
            }
        }
        match method {
            "getMe" => {
                self.state().is_listening = false;
                Ok(objects::bot(self.id))
            }
            "deleteWebhook" => {
                self.state().has_webhook = false;
                Ok(true.into())
            }
            "getUpdates" => self.poll(request).await,
            "sendMessage" => self.send(request, None),
            "sendPhoto" => self.send(request, Some(FileKind::Image)),
            "sendVoice" => self.send(request, Some(FileKind::Voice)),
            "sendDocument" => self.send(request, Some(FileKind::File)),
            "editMessageText" => self.edit(request),
            "deleteMessage" => self.delete(request),
            "sendChatAction" => self.show_action(request),
            "answerCallbackQuery" => self.answer_press(request),
            "getFile" => self.locate_file(request),
            _ => Err(unknown_method()),
        }
    }

    /// Fails if the test has scripted a fault for this call.
    pub fn admit(&self, request: &mut Request, call: Call, chat: Option<Chat>) -> Result<(), Refusal> {
        match self.stage.admit(call, chat) {
            Some(Fault::RateLimited { seconds }) => {
                let refusal = Refusal::new(429, &format!("Too Many Requests: retry after {seconds}"));
                Err(refusal.with(json!({"retry_after": seconds})))
            }
            Some(Fault::MarkupRefused) => Err(Refusal::bad("can't parse entities: Unsupported start tag")),
            Some(Fault::ChatNotFound) => Err(Refusal::bad("chat not found")),
            Some(Fault::Unavailable) => Err(Refusal::new(503, "Service Unavailable")),
            Some(Fault::Conflict) => Err(Refusal::conflict()),
            fault @ (None | Some(Fault::AnswerLost | Fault::NeverAnswered)) => {
                request.fault = fault;
                Ok(())
            }
        }
    }
}

impl Request {
    async fn read(request: axum::extract::Request) -> Option<Self> {
        if request.headers().get(CONTENT_TYPE)? == "application/json" {
            let Json(arguments) = Json::from_request(request, &()).await.ok()?;
            return Some(Self { arguments, file: None, fault: None });
        }
        let mut form = Multipart::from_request(request, &()).await.ok()?;
        let (mut arguments, mut file) = (json!({}), None);
        while let Some(field) = form.next_field().await.ok()? {
            let name = field.name()?.to_owned();
            if let Some(file_name) = field.file_name().map(str::to_owned) {
                let mime_type = field.content_type()?.to_owned();
                file = Some(Attachment::new(&file_name, &mime_type, field.bytes().await.ok()?));
                arguments[name] = file_name.into();
            } else {
                let text = field.text().await.ok()?;
                arguments[name] = serde_json::from_str(&text).unwrap_or_else(|_| json!(text));
            }
        }
        Some(Self { arguments, file, fault: None })
    }

    pub fn integer(&self, name: &str) -> Option<i64> {
        let value = &self.arguments[name];
        value.as_i64().or_else(|| value.as_str()?.parse().ok())
    }
}

impl Refusal {
    pub fn new(code: u16, description: &str) -> Self {
        Self { code, description: description.into(), parameters: None, is_breach: false }
    }

    pub fn bad(why: &str) -> Self {
        Self::new(400, &format!("Bad Request: {why}"))
    }

    pub fn breach(why: &str) -> Self {
        Self { is_breach: true, ..Self::bad(why) }
    }

    pub fn conflict() -> Self {
        let why = "Conflict: terminated by other getUpdates request; make sure that only one bot instance is running";
        Self::new(409, why)
    }

    pub fn with(self, parameters: Value) -> Self {
        Self { parameters: Some(parameters), ..self }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut body = json!({"ok": false, "error_code": self.code, "description": self.description});
        if let Some(parameters) = self.parameters {
            body["parameters"] = parameters;
        }
        (StatusCode::from_u16(self.code).unwrap(), Json(body)).into_response()
    }
}

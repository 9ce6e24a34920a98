//! The HTTP API, with its buckets and errors.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::{FromRequest, Multipart, Path, Query, Request, State};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response, Result};
use axum::routing::{get, patch, post};
use axum::{Json, Router};
use serde_json::{Value, json};

use super::markdown::visible;
use super::{Discord, FakeDiscord, gateway, objects, rules};
use crate::apps::{Attachment, Call, Chat, Fault, FileKind, Shown, spoil};

const BUCKET_SIZE: u32 = 5;
const BUCKET_PERIOD: Duration = Duration::from_secs(5);

type Api = State<Arc<Discord>>;

#[derive(Default)]
pub struct Buckets {
    pub next_global: Option<f64>,
    pub overruns: usize,
    global_until: Option<Instant>,
    /// For each route and channel: when it refills, and how much is used.
    windows: HashMap<(String, String), (Instant, u32)>,
}

struct Refusal(u16, Value);

pub fn routes(discord: Arc<Discord>) -> Router {
    let api = Router::new()
        .route("/users/@me", get(|State(discord): Api| async move { Json(discord.bot()) }))
        .route("/users/@me/channels", post(open_direct))
        .route("/gateway/bot", get(gateway_bot))
        .route("/guilds/{guild}/roles", get(roles))
        .route("/channels/{channel}", get(channel))
        .route("/channels/{channel}/typing", post(typing))
        .route("/channels/{channel}/messages", post(create).get(history))
        .route("/channels/{channel}/messages/{id}", patch(edit).delete(delete))
        .route("/interactions/{id}/{token}/callback", post(answer_press))
        .layer(from_fn_with_state(discord.clone(), guard));
    Router::new()
        .nest("/api/v10", api)
        .route("/", get(gateway::open))
        .route("/resume", get(gateway::open))
        .route("/attachments/{id}", get(attachment))
        .fallback(|State(discord): Api, request: Request| async move {
            discord.stage.violation(format!("no such route: {} {}", request.method(), request.uri()));
            refusal(404, 0, "404: Not Found")
        })
        .with_state(discord)
}

/// Checks the token and the rate limits.
async fn guard(State(discord): Api, request: Request, next: Next) -> Result<Response> {
    let headers = request.headers();
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    if !header("user-agent").starts_with("DiscordBot (") {
        discord.stage.violation("the User-Agent is not `DiscordBot ($url, $version)`");
    }
    if header("authorization") != format!("Bot {}", discord.token) {
        return Err(refusal(401, 0, "401: Unauthorized").into());
    }
    let limits = discord.state().buckets.take(request.method(), request.uri().path())?;
    Ok((limits, next.run(request).await).into_response())
}

impl Buckets {
    fn take(&mut self, method: &Method, path: &str) -> Result<HeaderMap, Refusal> {
        let now = Instant::now();
        if let Some(seconds) = self.next_global.take() {
            self.global_until = Some(now + Duration::from_secs_f64(seconds));
            return Err(too_many(seconds, true));
        }
        if let Some(until) = self.global_until.filter(|until| *until > now) {
            self.overruns += 1;
            return Err(too_many((until - now).as_secs_f64(), true));
        }
        let ["", "channels", channel, route, ..] = Vec::from_iter(path.split('/'))[..] else {
            return Ok(HeaderMap::new());
        };
        let bucket = format!("{method}-{route}");
        let (refill, used) = self.windows.entry((bucket.clone(), channel.into())).or_insert((now, 0));
        if *refill <= now {
            (*refill, *used) = (now + BUCKET_PERIOD, 0);
        }
        let left = ((*refill - now).as_millis() + 1) as f64 / 1000.0;
        if *used == BUCKET_SIZE {
            self.overruns += 1;
            return Err(too_many(left, false));
        }
        *used += 1;
        let headers = [
            ("x-ratelimit-bucket", bucket),
            ("x-ratelimit-limit", BUCKET_SIZE.to_string()),
            ("x-ratelimit-remaining", (BUCKET_SIZE - *used).to_string()),
            ("x-ratelimit-reset-after", left.to_string()),
        ];
        Ok(headers.into_iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect())
    }
}

async fn gateway_bot(State(discord): Api) -> Json<Value> {
    let remaining = discord.state().sessions.identifies_left;
    Json(json!({
        "url": discord.socket_url(""),
        "shards": 1,
        "session_start_limit": {"total": 1000, "remaining": remaining, "reset_after": 14_400_000, "max_concurrency": 1},
    }))
}

async fn open_direct(Json(body): Json<Value>) -> Result<Json<Value>> {
    let user = body["recipient_id"].as_str().and_then(objects::user_number);
    Ok(Json(objects::channel(Chat::Direct(user.ok_or(refusal(400, 50033, "Invalid Recipient(s)"))?))))
}

async fn roles(State(discord): Api) -> Json<Value> {
    Json(json!([
        {"id": objects::GUILD, "name": "@everyone", "managed": false},
        {"id": FakeDiscord::BOT_ROLE, "name": "moltbot", "managed": true, "tags": {"bot_id": discord.bot_id}},
    ]))
}

async fn channel(Path(channel): Path<String>) -> Result<Json<Value>> {
    Ok(Json(objects::channel(chat(&channel)?)))
}

/// Newest first, as Discord lists them.
async fn history(
    State(discord): Api,
    Path(channel): Path<String>,
    Query(query): Query<HashMap<String, u64>>,
) -> Result<Json<Value>> {
    let limit = Some(*query.get("limit").unwrap_or(&50)).filter(|limit| (1..=100).contains(limit));
    let limit = limit.ok_or_else(|| breach(&discord, (50035, "limit is from 1 to 100")))?;
    let after = query.get("after").unwrap_or(&0).to_string();
    let is_wanted =
        |message: &Value| message["channel_id"] == channel && message["id"].as_str() > Some(&after);
    let found =
        Vec::from_iter(discord.state().messages.clone().into_iter().filter(is_wanted).take(limit as usize));
    Ok(Json(found.into_iter().rev().collect()))
}

async fn typing(State(discord): Api, Path(channel): Path<String>) -> Result<StatusCode> {
    admit(&discord, Call::Typing, chat(&channel)?)?;
    Ok(StatusCode::NO_CONTENT)
}

async fn create(State(discord): Api, Path(channel): Path<String>, request: Request) -> Result<Response> {
    let chat = chat(&channel)?;
    let (body, file) = read_body(request).await?;
    let buttons = rules::check(&body, file.as_ref(), true).map_err(|found| breach(&discord, found))?;
    let fault = admit(&discord, Call::Send, chat)?;
    let message = {
        let mut state = discord.state();
        let nonce = body["nonce"].to_string();
        if let Some(earlier) = state.nonces.get(&nonce).filter(|_| body["enforce_nonce"] == true) {
            return Ok(Json(earlier).into_response());
        }
        let reference = &body["message_reference"];
        let target = reference["message_id"].as_str();
        let reply_to =
            target.filter(|id| state.message(id).is_some_and(|found| found["channel_id"] == channel));
        if target != reply_to && reference["fail_if_not_exists"] != false {
            return Err(refusal(400, 50035, "Invalid Form Body").into());
        }
        let (id, markup) = (state.next_id(), body["content"].as_str().unwrap_or_default());
        let message = objects::message(&id, chat, discord.bot(), markup);
        let shown = Shown::new(id, chat, visible(markup), markup.into());
        discord.stage.show(Shown { reply_to: reply_to.map(Into::into), buttons, file, ..shown });
        state.nonces.extend(body.get("nonce").map(|_| (nonce, message.clone())));
        state.post(message.clone());
        message
    };
    Ok(spoil(Json(message).into_response(), fault).await)
}

async fn edit(
    State(discord): Api,
    Path((channel, id)): Path<(String, String)>,
    Json(body): Json<Value>,
) -> Result<Response> {
    let shown = own_message(&discord, &channel, &id)?;
    let buttons = rules::check(&body, None, false).map_err(|found| breach(&discord, found))?;
    // A field that is left out keeps its value.
    let buttons = if body.get("components").is_some() { buttons } else { shown.buttons };
    let fault = admit(&discord, Call::Edit, shown.chat)?;
    let markup = body["content"].as_str().unwrap_or_default();
    discord.stage.edit(&id, visible(markup), markup.into(), buttons);
    Ok(spoil(Json(objects::message(&id, shown.chat, discord.bot(), markup)).into_response(), fault).await)
}

async fn delete(State(discord): Api, Path((channel, id)): Path<(String, String)>) -> Result<StatusCode> {
    admit(&discord, Call::Delete, own_message(&discord, &channel, &id)?.chat)?;
    discord.stage.delete(&id);
    Ok(StatusCode::NO_CONTENT)
}

async fn answer_press(
    State(discord): Api,
    Path((id, token)): Path<(String, String)>,
    Json(body): Json<Value>,
) -> Result<StatusCode> {
    if token != format!("press-{id}") || !matches!(body["type"].as_u64(), Some(4..=7)) {
        return Err(breach(&discord, (10062, "a press answered with the wrong token or type")).into());
    }
    let was_open = discord.state().unanswered_presses.remove(&id);
    let answered_before = refusal(400, 40060, "Interaction has already been acknowledged.");
    Ok(was_open.then_some(StatusCode::NO_CONTENT).ok_or(answered_before)?)
}

async fn attachment(State(discord): Api, Path(id): Path<String>, request: Request) -> Result<Vec<u8>> {
    if request.headers().contains_key("authorization") {
        discord.stage.violation("the token was sent to the file server");
    }
    let is_signed = request.uri().query().is_some_and(|query| query.contains("hm=signed"));
    Ok(discord.state().files.get(&id).filter(|_| is_signed).cloned().ok_or(StatusCode::NOT_FOUND)?)
}

async fn read_body(request: Request) -> Result<(Value, Option<Attachment>)> {
    if request.headers().get("content-type").is_some_and(|kind| kind == "application/json") {
        return Ok((Json::<Value>::from_request(request, &()).await?.0, None));
    }
    let mut form = Multipart::from_request(request, &()).await?;
    let (mut body, mut file) = (Value::Null, None);
    while let Some(field) = form.next_field().await? {
        match (field.name(), field.file_name(), field.content_type()) {
            (Some("payload_json"), ..) => {
                body = serde_json::from_slice(&field.bytes().await?).unwrap_or_default()
            }
            (Some("files[0]"), Some(name), Some(mime_type)) => {
                let empty = Attachment::new(name, mime_type, []);
                file = Some(Attachment { bytes: field.bytes().await?.into(), ..empty });
            }
            _ => return Err(refusal(400, 50035, "Invalid Form Body").into()),
        }
    }
    if let Some(file) = file.as_mut().filter(|file| file.kind == FileKind::Voice && !rules::is_voice(&body)) {
        file.kind = FileKind::File;
    }
    Ok((body, file))
}

fn chat(channel: &str) -> Result<Chat, Refusal> {
    objects::chat(channel).ok_or(refusal(404, 10003, "Unknown Channel"))
}

fn own_message(discord: &Discord, channel: &str, id: &str) -> Result<Shown, Refusal> {
    let chat = chat(channel)?;
    discord.stage.find(id).filter(|shown| shown.chat == chat).ok_or(refusal(404, 10008, "Unknown Message"))
}

fn admit(discord: &Discord, call: Call, chat: Chat) -> Result<Option<Fault>, Refusal> {
    match discord.stage.admit(call, chat) {
        Some(Fault::RateLimited { seconds }) => Err(too_many(seconds as f64, false)),
        Some(Fault::ChatNotFound) => Err(refusal(404, 10003, "Unknown Channel")),
        Some(Fault::Unavailable) => Err(refusal(503, 0, "503: Service Unavailable")),
        fault => Ok(fault),
    }
}

fn breach(discord: &Discord, (code, what): rules::Breach) -> Refusal {
    discord.stage.violation(what);
    refusal(400, code, what)
}

fn refusal(status: u16, code: u32, message: &str) -> Refusal {
    Refusal(status, json!({"message": message, "code": code}))
}

fn too_many(seconds: f64, global: bool) -> Refusal {
    Refusal(429, json!({"message": "You are being rate limited.", "retry_after": seconds, "global": global}))
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let wait =
            self.1["retry_after"].as_f64().map(|seconds| [("retry-after", seconds.ceil().to_string())]);
        (StatusCode::from_u16(self.0).unwrap(), wait, Json(self.1)).into_response()
    }
}

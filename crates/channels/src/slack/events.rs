//! Envelopes' payloads, turned into messages.

use serde::Deserialize;
use serde_json::Value;

use super::directory::{Conversation, Directory};
use super::files::SharedFile;
use super::text;
use crate::{Address, ChatKind, Incoming, Quoted, Sender};

pub(super) struct Reader<'a> {
    pub directory: &'a Directory,
    /// The bot's user id.
    pub us: &'a str,
    pub starts_threads: bool,
}

#[derive(Deserialize)]
struct Callback {
    team_id: Option<String>,
    event: Event,
}

#[derive(Deserialize)]
struct Event {
    #[serde(rename = "type")]
    kind: String,
    subtype: Option<String>,
    channel: String,
    channel_type: Option<String>,
    #[serde(flatten)]
    post: Post,
}

#[derive(Deserialize)]
struct Post {
    ts: String,
    thread_ts: Option<String>,
    user: Option<String>,
    bot_id: Option<String>,
    parent_user_id: Option<String>,
    #[serde(default)]
    text: String,
    #[serde(default)]
    files: Vec<SharedFile>,
    #[serde(default)]
    attachments: Vec<Attachment>,
}

/// A message that is forwarded, or the preview of a link.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Attachment {
    is_share: bool,
    text: Option<String>,
    files: Vec<SharedFile>,
}

#[derive(Deserialize)]
struct Press {
    trigger_id: String,
    team: Option<Named>,
    user: Named,
    channel: Named,
    message: Post,
    actions: Vec<Action>,
}

#[derive(Deserialize)]
struct Named {
    id: String,
}

#[derive(Deserialize)]
struct Action {
    value: String,
}

#[derive(Deserialize)]
struct Command {
    trigger_id: String,
    team_id: Option<String>,
    channel_id: String,
    user_id: String,
    #[serde(default)]
    text: String,
}

impl Reader<'_> {
    /// `None` for whatever is not somebody speaking.
    pub async fn read(&self, kind: &str, payload: Value) -> Option<Incoming> {
        match kind {
            "events_api" => self.message(serde_json::from_value(payload).ok()?).await,
            "interactive" => self.press(serde_json::from_value(payload).ok()?).await,
            "slash_commands" => Some(self.command(serde_json::from_value(payload).ok()?).await),
            _ => None,
        }
    }

    async fn message(&self, Callback { team_id, event }: Callback) -> Option<Incoming> {
        let Event { kind, subtype, channel, channel_type, post } = event;
        let is_speech = matches!(kind.as_str(), "message" | "app_mention")
            && matches!(
                subtype.as_deref(),
                None | Some("file_share" | "thread_broadcast" | "me_message" | "bot_message")
            );
        let author = post.author().filter(|author| is_speech && *author != self.us)?;
        let thread = post.thread_ts.clone().filter(|thread| *thread != post.ts);
        // A mention comes as a `message` and as an `app_mention`. With one key, the second is a repeat.
        let key = format!("{channel}:{}", post.ts);
        let (mut incoming, quoted) = tokio::join!(
            self.blank(key, &channel, author),
            self.first_in_thread(&channel, thread.as_deref())
        );
        if channel_type.as_deref() == Some("mpim") {
            incoming.kind = ChatKind::Group;
        }
        let starts_thread = self.starts_threads && incoming.kind != ChatKind::Direct;
        incoming.from.thread = thread.or_else(|| starts_thread.then(|| post.ts.clone()));
        incoming.sender.is_bot = post.bot_id.is_some();
        let body = text::read(&post.text, self.us);
        let parent_author = post.parent_user_id.as_ref().or(quoted.as_ref().map(|quoted| &quoted.sender.id));
        let mentions_us = body.mentions_us || parent_author.is_some_and(|author| author == self.us);
        let (mut files, mut quoted) = (post.files, quoted);
        if let Some(shared) = post.attachments.into_iter().find(|attachment| attachment.is_share) {
            quoted = Some(Quoted::forwarded(text::read(&shared.text.unwrap_or_default(), self.us).text));
            files.extend(shared.files);
        }
        Some(Incoming {
            mentions_us,
            id: Some(post.ts),
            space: team_id,
            text: body.text,
            quoted,
            media: files.into_iter().map(Into::into).collect(),
            ..incoming
        })
    }

    async fn press(&self, press: Press) -> Option<Incoming> {
        let action = press.actions.into_iter().next()?;
        let mut incoming = self.blank(press.trigger_id, &press.channel.id, &press.user.id).await;
        // A message gets its own `ts` as `thread_ts` once somebody replies to it.
        incoming.from.thread = press.message.thread_ts.filter(|thread| *thread != press.message.ts);
        Some(Incoming { space: press.team.map(|team| team.id), text: action.value, ..incoming })
    }

    /// Slack keeps messages that start with a slash for itself, so `/moltbot new` stands for `/new`.
    async fn command(&self, command: Command) -> Incoming {
        let mut incoming = self.blank(command.trigger_id, &command.channel_id, &command.user_id).await;
        if incoming.kind == ChatKind::Direct {
            // It may have been typed in a chat with somebody else, where the bot cannot answer.
            let own = self.directory.direct_chat(&command.user_id).await;
            incoming.from.chat = own.unwrap_or_else(|_| format!("user:{}", command.user_id));
        }
        let typed = text::read(&command.text, self.us).text;
        let text = match typed.trim_start_matches('/') {
            "" => "/help".into(),
            rest => format!("/{rest}"),
        };
        Incoming { space: command.team_id, text, ..incoming }
    }

    /// An empty message to the bot from `user` in `channel`.
    async fn blank(&self, key: String, channel: &str, user: &str) -> Incoming {
        let is_direct = channel.starts_with('D');
        let conversation = async {
            if is_direct { Conversation::default() } else { self.directory.conversation(channel).await }
        };
        let (name, conversation) = tokio::join!(self.directory.user_name(user), conversation);
        Incoming {
            key,
            id: None,
            from: Address { chat: channel.into(), thread: None },
            kind: match (is_direct, conversation.is_mpim) {
                (true, _) => ChatKind::Direct,
                (false, true) => ChatKind::Group,
                (false, false) => ChatKind::Channel,
            },
            space: None,
            chat_name: conversation.name,
            sender: Sender { id: user.into(), name, is_bot: false },
            roles: Vec::new(),
            text: String::new(),
            mentions_us: true,
            quoted: None,
            media: Vec::new(),
        }
    }

    async fn first_in_thread(&self, channel: &str, thread: Option<&str>) -> Option<Quoted> {
        let post: Post = self.directory.first_in_thread(channel, thread?).await?;
        let id = post.author()?.to_owned();
        let sender = Sender { name: self.directory.user_name(&id).await, id, is_bot: post.bot_id.is_some() };
        Some(Quoted { sender, text: text::read(&post.text, self.us).text })
    }
}

impl Post {
    fn author(&self) -> Option<&str> {
        self.user.as_deref().or(self.bot_id.as_deref())
    }
}

//! The people on a fake app, their chats, and what they say. Each fake makes its own ids from the numbers.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct User {
    /// Below 1,000.
    pub number: u32,
    pub name: &'static str,
    pub is_bot: bool,
}

pub const OWNER: User = User { number: 1, name: "Owner", is_bot: false };
pub const ALICE: User = User { number: 2, name: "Alice", is_bot: false };
pub const BOB: User = User { number: 3, name: "Bob", is_bot: false };

/// Every chat with numbers below 1,000 exists, and the bot is in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Chat {
    /// With the user of this number.
    Direct(u32),
    Group(u32),
    /// A thread or forum topic.
    Thread {
        group: u32,
        thread: u32,
    },
}

/// A message from a person.
#[derive(Clone, Debug)]
pub struct Said {
    pub from: User,
    pub chat: Chat,
    /// As typed. The fake escapes it as the app would.
    pub text: String,
    /// Whether the fake puts a mention of the bot before the text.
    pub mentions_bot: bool,
    /// The id of an earlier message, the bot's or a person's.
    pub reply_to: Option<String>,
    pub file: Option<Attachment>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attachment {
    pub kind: FileKind,
    pub name: String,
    pub mime_type: String,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Image,
    Voice,
    File,
}

impl User {
    /// The direct chat between this user and the bot.
    pub const fn chat(self) -> Chat {
        Chat::Direct(self.number)
    }

    /// A direct message, unless [`Said::in_chat`] moves it.
    pub fn says(self, text: &str) -> Said {
        Said {
            from: self,
            chat: self.chat(),
            text: text.into(),
            mentions_bot: false,
            reply_to: None,
            file: None,
        }
    }
}

impl Said {
    pub fn in_chat(self, chat: Chat) -> Self {
        Self { chat, ..self }
    }

    pub fn mentioning_bot(self) -> Self {
        Self { mentions_bot: true, ..self }
    }

    pub fn replying_to(self, id: &str) -> Self {
        Self { reply_to: Some(id.into()), ..self }
    }

    pub fn with_file(self, file: Attachment) -> Self {
        Self { file: Some(file), ..self }
    }
}

impl Attachment {
    /// Any image is a [`FileKind::Image`] and any audio a [`FileKind::Voice`].
    pub fn new(name: &str, mime_type: &str, bytes: impl Into<Vec<u8>>) -> Self {
        let kind = match mime_type.split_once('/') {
            Some(("image", _)) => FileKind::Image,
            Some(("audio", _)) => FileKind::Voice,
            _ => FileKind::File,
        };
        Self { kind, name: name.into(), mime_type: mime_type.into(), bytes: bytes.into() }
    }

    /// The framing of one second of Opus in Ogg, with no checksums and no sound.
    pub fn voice_note() -> Self {
        let page = |flags: u8, samples: u64, packet: &[u8]| {
            let lengths = [1, packet.len() as u8];
            [b"OggS\0", &[flags][..], &samples.to_le_bytes(), &[0; 12], &lengths, packet].concat()
        };
        let head = page(2, 0, b"OpusHead\x01\x01\0\0\x80\xbb\0\0\0\0\0");
        Self::new("note.ogg", "audio/ogg", [head, page(4, 48_000, b"\xf8\xff\xfe")].concat())
    }
}

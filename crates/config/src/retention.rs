//! `retention`: how long files and sessions are kept.

use serde::Deserialize;

/// Each is a number of days, and 0 means for ever. What is the owner's own is kept for ever by default.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RetentionSettings {
    /// Days that a conversation is kept after its last message. Default: 0, which means for ever.
    pub conversation_days: u32,
    /// Days that the session of a sub-agent, a webhook or a single HTTP request is kept. Default: 30.
    pub one_off_days: u32,
    /// Days that the transcript of a deleted session is kept. Default: 30.
    pub deleted_days: u32,
    /// Days that attachments and what nodes captured stay in an agent's workspace. Default: 0, which means for ever.
    pub media_days: u32,
    /// Days that a text which was too long for the model is kept. Default: 90.
    pub oversized_days: u32,
    /// Days that a guest's workspace is kept after their last message. Default: 180.
    pub guest_days: u32,
}

impl Default for RetentionSettings {
    fn default() -> Self {
        Self {
            conversation_days: 0,
            one_off_days: 30,
            deleted_days: 30,
            media_days: 0,
            oversized_days: 90,
            guest_days: 180,
        }
    }
}

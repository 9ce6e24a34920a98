//! Every message fits its limit and has something to show, and plain text loses only white space.

#![no_main]

use libfuzzer_sys::fuzz_target;
use moltbot_channels::markup::Dialect::{Discord, MatrixHtml, Slack, TelegramHtml, WhatsApp};
use moltbot_channels::markup::{Format, render, split_plain};

fuzz_target!(|text: &str| {
    let limit = 60 + text.len() % 40;
    let check = |message: &str| {
        assert!(!message.trim().is_empty() && message.encode_utf16().count() <= limit, "{message:?}");
    };
    for dialect in [TelegramHtml, Discord, Slack, WhatsApp, MatrixHtml] {
        for chunk in render(text, Format { dialect, limit }) {
            check(&chunk.markup);
            check(&chunk.plain);
        }
    }
    let messages = split_plain(text, limit);
    messages.iter().for_each(|message| check(message));
    let ink = |text: &str| text.split_whitespace().collect::<String>();
    assert_eq!(ink(&messages.concat()), ink(text));
});

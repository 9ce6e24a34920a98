//! A `SKILL.md` means the same with a BOM and CRLF as without.

#![no_main]

use libfuzzer_sys::fuzz_target;
use moltbot_agent::skills::Manifest;

fuzz_target!(|text: &str| {
    let manifest = Manifest::parse(text.as_bytes(), "folder");
    if !text.contains(['\r', '\u{feff}']) {
        let from_notepad = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(Manifest::parse(from_notepad.as_bytes(), "folder"), manifest);
    }
});

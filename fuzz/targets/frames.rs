//! A frame that is accepted is the same after it is written and read again.

#![no_main]

use libfuzzer_sys::fuzz_target;
use moltbot_protocol::{ChatSend, Connect, CronAdd, Frame};
use serde_json::from_value;

fuzz_target!(|text: &str| {
    let Ok(frame) = Frame::parse(text) else { return };
    assert_eq!(Frame::parse(&serde_json::to_string(&frame).unwrap()).unwrap(), frame);
    if let Frame::Request(request) = frame {
        let _ = from_value::<Connect>(request.params.clone());
        let _ = from_value::<ChatSend>(request.params.clone());
        let _ = from_value::<CronAdd>(request.params);
    }
});

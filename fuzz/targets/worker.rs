//! Whatever a worker sends, its parent reads a frame within the limit or refuses it.

#![no_main]

use futures_util::FutureExt;
use libfuzzer_sys::fuzz_target;
use moltbot_sandbox::calls::Call;
use moltbot_sandbox::fuzzing::{FromWorker, receive};

const MAX_BODY_BYTES: usize = 100;

fuzz_target!(|bytes: &[u8]| {
    read(bytes);
    // Chance seldom gives a header its true length.
    let length = u32::try_from(bytes.len()).unwrap().to_le_bytes();
    read(&[&length, &[0; 4], bytes].concat());
});

fn read(mut bytes: &[u8]) {
    while let Ok((header, body)) = receive(&mut bytes, MAX_BODY_BYTES).now_or_never().unwrap() {
        assert!(body.len() <= MAX_BODY_BYTES);
        if let FromWorker::Call { call, .. } = header {
            let _ = serde_json::from_str::<Call>(call.get());
        }
    }
}

//! The protocol's types against frames captured from OpenClaw and Clawdbot, and from their clients.

use std::fs;
use std::path::Path;

use moltbot_protocol::{
    AgentEvent, Approval, ApprovalRequest, ApprovalResolve, ApprovalResolved, ApprovalWait, ChatAbort,
    ChatEvent, ChatHistory, Connect, Frame,
};
use moltbot_testkit::Value;
use serde_json::from_value;

#[test]
fn captured_frames_can_be_read() {
    let captures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/fixtures/peer");
    let Ok(releases) = fs::read_dir(&captures) else {
        return super::skip(&format!("captured frames, as {} is absent", captures.display()));
    };
    let mut frames = 0;
    for release in releases {
        for line in fs::read_to_string(release.unwrap().path().join("wire.jsonl")).unwrap().lines() {
            let record: Value = serde_json::from_str(line).unwrap();
            if record["frame"].is_object() && record["trimmed"] != true {
                read(record["frame"].clone()).unwrap_or_else(|error| panic!("{error}: {line}"));
                frames += 1;
            }
        }
    }
    assert!(frames > 0);
}

fn read(frame: Value) -> serde_json::Result<()> {
    match from_value::<Frame>(frame)? {
        Frame::Request(request) => match request.method.as_str() {
            "connect" => from_value::<Connect>(request.params).map(drop),
            "chat.abort" => from_value::<ChatAbort>(request.params).map(drop),
            "chat.history" => from_value::<ChatHistory>(request.params).map(drop),
            "exec.approval.request" => from_value::<ApprovalRequest>(request.params).map(drop),
            "exec.approval.resolve" => from_value::<ApprovalResolve>(request.params).map(drop),
            "exec.approval.waitDecision" => from_value::<ApprovalWait>(request.params).map(drop),
            _ => Ok(()),
        },
        Frame::Event(event) => {
            event.parse::<ChatEvent>()?;
            event.parse::<AgentEvent>()?;
            event.parse::<Approval>()?;
            event.parse::<ApprovalResolved>().map(drop)
        }
        Frame::Response(_) => Ok(()),
    }
}

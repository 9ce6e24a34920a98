//! The protocol's types against frames captured from OpenClaw and Clawdbot, and from their clients.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use moltbot_protocol::{
    AgentEvent, AgentRun, AgentWait, Approval, ApprovalRequest, ApprovalResolve, ApprovalResolved,
    ApprovalWait, ChatAbort, ChatEvent, ChatHistory, ChatInject, Connect, Frame, SessionsChanged,
    SessionsList, SessionsPatch, SignatureForm,
};
use moltbot_testkit::Value;
use serde_json::from_value;

/// The whole frames among the captures, if those are at hand.
fn captured() -> Option<Vec<Value>> {
    let captures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/fixtures/peer");
    let Ok(releases) = fs::read_dir(&captures) else {
        moltbot_testkit::skip(&format!("captured frames, as {} is absent", captures.display()));
        return None;
    };
    let mut frames = Vec::new();
    for release in releases {
        for line in fs::read_to_string(release.unwrap().path().join("wire.jsonl")).unwrap().lines() {
            let mut record: Value = serde_json::from_str(line).unwrap();
            if record["frame"].is_object() && record["trimmed"] != true {
                frames.push(record["frame"].take());
            }
        }
    }
    assert!(!frames.is_empty());
    Some(frames)
}

#[test]
fn captured_frames_can_be_read() {
    for frame in captured().unwrap_or_default() {
        read(frame.clone()).unwrap_or_else(|error| panic!("{error}: {frame}"));
    }
}

#[test]
fn captured_signatures_verify_in_all_three_forms() {
    let Some(frames) = captured() else { return };
    let mut forms = BTreeSet::new();
    for frame in frames.iter().filter(|frame| frame["method"] == "connect") {
        let connect: Connect = from_value(frame["params"].clone()).unwrap();
        let Some(proof) = &connect.device else { continue };
        let form = proof.verify(&connect);
        // Every other token was replaced after it had been signed.
        assert_eq!(form.is_some(), connect.auth.token.as_deref() == Some("bench"), "{frame}");
        assert!(proof.id_matches_key());
        forms.extend(form);
    }
    assert_eq!(forms, [SignatureForm::V1, SignatureForm::V2, SignatureForm::V3].into());
}

fn read(frame: Value) -> serde_json::Result<()> {
    match from_value::<Frame>(frame)? {
        Frame::Request(request) => match request.method.as_str() {
            "connect" => from_value::<Connect>(request.params).map(drop),
            "agent" => from_value::<AgentRun>(request.params).map(drop),
            "agent.wait" => from_value::<AgentWait>(request.params).map(drop),
            "chat.inject" => from_value::<ChatInject>(request.params).map(drop),
            "sessions.list" => from_value::<SessionsList>(request.params).map(drop),
            "sessions.patch" => from_value::<SessionsPatch>(request.params).map(drop),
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
            event.parse::<SessionsChanged>()?;
            event.parse::<Approval>()?;
            event.parse::<ApprovalResolved>().map(drop)
        }
        Frame::Response(_) => Ok(()),
    }
}

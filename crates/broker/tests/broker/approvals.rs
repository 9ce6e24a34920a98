//! When the owner is asked, and what an answer covers.

use moltbot_broker::{Answer, Removal};
use moltbot_policy::Grant;
use moltbot_store::{audit, grants};
use serde_json::json;

use crate::scratch::{Scratch, snapshot, write};

#[tokio::test]
async fn a_thousand_parallel_reads_in_one_folder_ask_once() {
    let scratch = Scratch::new().await;
    (0..1000).for_each(|n| scratch.put(&format!("Documents/taxes/{n}"), "x"));
    scratch.owner.will_answer(Answer::Once);
    let run = scratch.begin();
    let mut reads = tokio::task::JoinSet::new();
    for n in 0..1000 {
        let run = run.clone();
        reads.spawn(async move { run.read(format!("~/Documents/taxes/{n}"), 0, None).await.unwrap() });
    }
    assert_eq!(reads.join_all().await, vec![b"x"; 1000]);
    let asked: Vec<_> = scratch.owner.asked().into_iter().map(|question| question.grant).collect();
    assert_eq!(asked, ["read ~/Documents/taxes"]);
    assert!(scratch.begin().read("~/Documents/taxes/0", 0, None).await.is_err(), "once is for one run");
}

#[tokio::test]
async fn always_lasts_until_it_is_revoked() {
    let scratch = Scratch::new().await;
    scratch.put("Documents/a", "x");
    scratch.owner.will_answer(Answer::Always);
    for _ in 0..2 {
        scratch.begin().read("~/Documents/a", 0, None).await.unwrap();
    }
    assert_eq!(scratch.owner.asked().len(), 1);
    assert!(write(&scratch.begin(), "~/Documents/a", "y").await.is_err(), "reading does not imply writing");

    let stored = grants::list::<Grant>(scratch.broker.database(), None).await.unwrap();
    assert!(grants::revoke(scratch.broker.database(), stored[0].id).await.unwrap());
    assert!(scratch.begin().read("~/Documents/a", 0, None).await.is_err());
}

#[tokio::test]
async fn a_refusal_names_the_resource_the_rule_and_the_grant_and_is_not_asked_again() {
    let scratch = Scratch::new().await;
    scratch.owner.will_answer(Answer::No);
    let run = scratch.begin();
    assert!(run.read("~/Documents/a", 0, None).await.is_err());
    assert_eq!(
        run.read("~/Documents/b", 0, None).await.unwrap_err().to_string(),
        "not allowed to read ~/Documents/b: no rule allows it, and the owner said no. \
         The smallest grant that allows it is to read ~/Documents: add \"~/Documents\" to policy.fs.read"
    );
    assert_eq!(scratch.owner.asked().len(), 1);

    scratch.broker.flush().await.unwrap();
    let log = audit::list(scratch.broker.database(), audit::Filter::default(), 10).await.unwrap();
    let log: Vec<_> =
        log.iter().map(|record| format!("{} {}", record.line.verdict, record.line.resource)).collect();
    assert_eq!(log, ["ask ~/Documents/a", "deny ~/Documents/a", "deny ~/Documents/b"]);
}

#[tokio::test]
async fn otherwise_deny_never_asks() {
    let scratch = Scratch::new().await;
    assert!(scratch.begin_with(json!({ "otherwise": "deny" })).read("~/Documents/a", 0, None).await.is_err());
    assert_eq!(scratch.owner.asked(), []);
}

#[tokio::test]
async fn deleting_many_files_asks_first_with_a_summary() {
    let scratch = Scratch::new().await;
    (0..101).for_each(|n| scratch.put(&format!("clawd/photos/{n}"), "x"));
    for (answer, left) in [(Answer::No, 102), (Answer::Once, 0)] {
        scratch.owner.will_answer(answer);
        let run = scratch.begin();
        run.remove("photos", Removal::Tree).await.unwrap();
        assert_eq!(run.commit().await.is_ok(), answer == Answer::Once);
        assert_eq!(snapshot(&scratch.workspace).len(), left);
    }
    let detail = &scratch.owner.asked()[0].detail;
    assert!(detail.contains("101 files") && detail.contains("~/clawd/photos"), "{detail}");
}

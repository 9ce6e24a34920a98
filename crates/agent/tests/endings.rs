//! The endings of a turn that the binary offers no way to bring about at will.
#![allow(clippy::unwrap_used)]

use std::sync::Arc;

use moltbot_agent::{Agents, Ending, Error, Event, Turn};
use moltbot_config::{Config, Env, Paths};
use moltbot_policy::Principal;
use moltbot_testkit::{Gate, Home, Reply, ScriptedModel};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

async fn open(model: &ScriptedModel) -> (Home, Agents, Turn) {
    let home = Home::new("no binary is run").with_model(model);
    let config = Config::load_with(Paths::in_home(home.path()), Env::default(), None).unwrap();
    let agents = Agents::open(Arc::new(config)).await.unwrap();
    let turn = Turn::new(agents.session_key("main", None).unwrap(), "hi");
    (home, agents, turn)
}

#[tokio::test]
async fn a_panic_costs_one_turn() {
    let model = ScriptedModel::answer(|_| Reply::text("Hello."));
    let (_home, agents, turn) = open(&model).await;
    let panicking = |event: Event<'_>| assert!(matches!(event, Event::Stored(_)), "on purpose");
    let ending = agents.run_turn(turn.clone(), panicking, CancellationToken::new()).await;
    assert!(matches!(ending, Ending::Failed(Error::Panic)), "{ending:?}");

    let ending = agents.run_turn(turn, |_| {}, CancellationToken::new()).await;
    assert!(matches!(&ending, Ending::Done(reply) if reply.message.text() == "Hello."), "{ending:?}");
}

#[tokio::test]
async fn a_turn_that_waits_for_its_session_can_be_aborted() {
    let gate = Gate::new();
    let model = ScriptedModel::play([Reply::stall(&gate).and_text("Hello.")]);
    let (_home, agents, turn) = open(&model).await;
    let begun = Notify::new();
    let first = agents.run_turn(turn.clone(), |_| begun.notify_one(), CancellationToken::new());
    let second = async {
        begun.notified().await;
        let abort = CancellationToken::new();
        let waiting = agents.run_turn(turn.clone(), |_| {}, abort.clone());
        let (ending, ()) = tokio::join!(biased; waiting, async { abort.cancel() });
        gate.release();
        ending
    };
    let endings = tokio::join!(first, second);
    assert!(matches!(endings, (Ending::Done(_), Ending::Aborted)), "{endings:?}");
    assert_eq!(agents.history(&turn.session, 10).await.unwrap().unwrap().messages.len(), 2);
}

#[tokio::test]
async fn a_guest_is_kept_out_of_the_owners_sessions() {
    let model = ScriptedModel::answer(|_| Reply::text("Hello."));
    let (_home, agents, _) = open(&model).await;
    let is_admitted = async |key, principal| {
        let turn = Turn { principal, ..Turn::new(agents.session_key(key, None).unwrap(), "hi") };
        match agents.run_turn(turn, |_| {}, CancellationToken::new()).await {
            Ending::Done(_) => true,
            Ending::Failed(Error::OwnersSession(_)) => false,
            ending => panic!("{ending:?}"),
        }
    };
    assert!(!is_admitted("main", Principal::Guest).await);
    assert!(is_admitted("notes", Principal::Owner).await);
    assert!(!is_admitted("notes", Principal::Guest).await);
    assert!(is_admitted("visit", Principal::Guest).await);
    assert!(is_admitted("visit", Principal::Owner).await);
    assert!(model.request(2).system().contains("not private"));
}

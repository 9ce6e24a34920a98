//! The gate for a marked run, where a yes covers just what the owner was shown.
//!
//! An ordinary "once" opens a resource for the rest of the run. A misled model could then have something harmless
//! approved and send something else, so here the question holds the whole deed, and the next one asks again.

use std::collections::{HashMap, HashSet};

use moltbot_policy::{Decision, Grant, Hazard, Policy, Verdict};
use moltbot_store::audit::Actor;
use moltbot_store::grants;
use sha2::{Digest, Sha256};

use super::{Gate, Halt, MAX_QUESTIONS, Mode, Open, Request, Undecided, refuse};
use crate::{Answer, Error, Question};

/// Nobody checks more than this before saying yes, and a longer deed could hide its point behind padding.
pub(crate) const MAX_SHOWN_BYTES: usize = 12_000;
/// Further sources are only counted.
const MAX_SOURCES: usize = 8;

type Fingerprint = [u8; 32];

/// All that a request would send or change.
#[derive(Clone)]
pub(crate) struct Deed {
    /// Without one the ordinary rules decide, and only their question differs.
    pub hazard: Option<Hazard>,
    /// It is never logged.
    pub shown: String,
    /// Whether `shown` leaves nothing out.
    pub is_whole: bool,
    /// Tells apart two deeds that look alike, where each must be asked about.
    pub serial: u64,
}

/// What the owner has answered about deeds in one run.
#[derive(Default)]
pub(super) struct Answers {
    allowed: HashSet<Fingerprint>,
    refused: HashMap<Fingerprint, &'static str>,
    /// The grants that an allowed deed needs for its later steps. They allow no other deed.
    lent: Vec<Grant>,
}

/// A deed that waits for the owner.
pub(super) struct Waiting {
    deed: Deed,
    fingerprint: Fingerprint,
    /// What the ordinary rules lack.
    needed: Option<Grant>,
}

impl Deed {
    pub fn new(hazard: Option<Hazard>, shown: impl Into<String>) -> Self {
        Self { hazard, shown: shown.into(), is_whole: true, serial: 0 }
    }

    fn fingerprint(&self, request: &Request) -> Fingerprint {
        Sha256::digest(format!("{:?}", (request.action, &request.resource, &self.shown, self.serial))).into()
    }
}

impl Gate {
    /// Whether a mark would restrict this run. None does one that the owner started by hand.
    pub fn heeds_marks(&self) -> bool {
        self.caller.session.is_some() && self.policy().heeds_marks()
    }

    /// Whether a mark restricts it now.
    pub fn is_wary(&self) -> bool {
        self.heeds_marks() && !self.marks().is_empty()
    }

    /// As [`require`](Self::require), with the care that a marked run needs. `deed` is called only for such a run.
    /// Answers whether the owner has read the deed and allowed it.
    pub async fn require_deed(
        &self,
        request: Request,
        deed: impl FnOnce() -> Deed,
        decide: impl Fn(&Policy, &[Grant]) -> Decision,
    ) -> Result<bool, Error> {
        if !self.is_wary() {
            return self.require(request, decide).await.map(|()| false);
        }
        let deed = deed();
        loop {
            match self.pass_deed(request.clone(), &deed, &decide) {
                Ok(()) => return Ok(self.state().deeds.allowed.remove(&deed.fingerprint(&request))),
                Err(Halt::Failed(error)) => return Err(error),
                Err(Halt::Undecided(open)) => self.settle(*open).await?,
            }
        }
    }

    /// As [`pass`](Self::pass), for a run that [is wary](Self::is_wary).
    pub fn pass_deed(
        &self,
        request: Request,
        deed: &Deed,
        decide: impl FnOnce(&Policy, &[Grant]) -> Decision,
    ) -> Result<(), Halt> {
        let (policy, fingerprint) = (self.policy(), deed.fingerprint(&request));
        let mut state = self.state();
        let firm: Vec<_> = state.grants.iter().filter(|it| !state.deeds.lent.contains(it)).cloned().collect();
        let ordinary = decide(policy, &firm);
        let needed = ordinary.grant.clone();
        if ordinary.verdict == Verdict::Deny && needed.is_none() {
            return Err(refuse(&mut state, &request, ordinary.reason.to_string(), None).into());
        }
        let decision = match &deed.hazard {
            Some(hazard) => policy.decide_marked(ordinary, hazard, &firm),
            None => ordinary,
        };
        if decision.verdict == Verdict::Allow {
            state.trail.note(request.action, &request.resource, Verdict::Allow, decision.reason);
        } else if state.deeds.allowed.contains(&fingerprint) {
            state.trail.note(request.action, &request.resource, Verdict::Allow, "the owner granted it");
        } else {
            let open = Open::Deed(Waiting { deed: deed.clone(), fingerprint, needed });
            let grants_known = state.grants.len();
            return Err(Halt::Undecided(Box::new(Undecided { request, decision, open, grants_known })));
        }
        Ok(())
    }

    /// The clause that tells the owner, and the model, which text is the cause.
    pub(super) fn cause(&self) -> String {
        let marks = self.marks();
        let mut sources: Vec<_> = marks.iter().take(MAX_SOURCES).map(ToString::to_string).collect();
        sources.extend((marks.len() > MAX_SOURCES).then(|| format!("{} more", marks.len() - MAX_SOURCES)));
        format!("session has read outside text ({})", sources.join(", "))
    }

    /// The caller holds the turn to ask, and has found no new grant.
    pub(super) async fn settle_deed(
        &self,
        request: Request,
        decision: Decision,
        Waiting { deed, fingerprint, needed }: Waiting,
    ) -> Result<(), Error> {
        let (places, cause) = (self.policy().places(), self.cause());
        let why = format!("this {cause}, and {}", decision.reason);
        let mut lasting: Vec<_> =
            needed.iter().cloned().chain(deed.hazard.as_ref().and_then(Hazard::grant)).collect();
        lasting.dedup();
        let denial = |answer: &str| {
            let remedy = decision.grant.as_ref().map(|grant| super::remedy(grant, places));
            refuse(&mut self.state(), &request, format!("{why}, and {answer}"), remedy)
        };

        let shown = self.broker.masker().mask(&deed.shown).into_owned();
        let is_whole = deed.is_whole && shown.len() <= MAX_SHOWN_BYTES;
        let settled = {
            let mut state = self.state();
            let settled = match state.deeds.refused.get(&fingerprint) {
                Some(answer) => Some(*answer),
                None if self.policy().is_subagent() => Some("a sub-agent cannot ask the owner"),
                None if self.mode == Mode::Quiet => Some("Moltbot does not ask on its own behalf"),
                None if decision.verdict == Verdict::Deny => Some("policy.otherwise is \"deny\""),
                None if !is_whole => {
                    Some("the owner must read all of it, so it must be text, in steps of at most 12 KB")
                }
                None => (state.questions >= MAX_QUESTIONS).then_some("this run has asked too many questions"),
            };
            if settled.is_none() {
                state.questions += 1;
                state.trail.note(request.action, &request.resource, Verdict::Ask, &why);
            }
            settled
        };
        if let Some(answer) = settled {
            return Err(denial(answer));
        }

        let may_last = !lasting.is_empty() && lasting.iter().all(Grant::may_last);
        let mut detail = format!("This {cause}, and {}.", decision.reason);
        if may_last {
            let opened: Vec<_> = lasting.iter().map(|grant| grant.describe(places)).collect();
            detail += &format!(" \"Always\" lets it {}.", opened.join(" and "));
        }
        let Actor { agent, session, label, .. } = self.actor();
        let grant = format!("{} {}", request.action, request.resource);
        let shown = shown.split_terminator('\n').map(str::to_owned).collect();
        let question = Question { agent, session, label, grant, detail, shown, may_last };
        let refusal = match self.ask(question).await {
            Err(why) => why.clause(),
            Ok(Answer::No) => "the owner said no",
            Ok(Answer::Always) if may_last => {
                for grant in &lasting {
                    grants::add(self.broker.database(), &self.caller.agent, grant).await?;
                }
                let mut state = self.state();
                state.deeds.lent.retain(|lent| !lasting.contains(lent));
                state.grants.extend(lasting);
                return Ok(());
            }
            Ok(Answer::Once | Answer::Always) => {
                let mut state = self.state();
                state.deeds.allowed.insert(fingerprint);
                state.deeds.lent.extend(needed.clone());
                state.grants.extend(needed);
                return Ok(());
            }
        };
        self.state().deeds.refused.insert(fingerprint, refusal);
        Err(denial(refusal))
    }
}

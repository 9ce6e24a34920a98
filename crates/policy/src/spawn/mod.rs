//! Decisions about native programs: whether one may start, and what it may reach once it has.
//!
//! A command starts on the terms of the longest rule that it begins with, else on the preset's, else on those of
//! the owner's yes. Whatever it needs beyond those terms is put to the owner as one question.

mod contained;
mod env;
mod forms;
mod grant;
mod layout;
mod own_path;
mod preset;
mod reach;

use std::path::{Path, PathBuf};

pub use grant::{Call, CommandGrant, Pin, SpawnGrant, quote};
pub use layout::{Folders, Layout, TooManyFiles};
pub use own_path::OwnPath;
pub use reach::Reach;

use crate::net::Hosts;
use crate::places::resolve;
use crate::{Decision, Grant, Places, Policy, Principal, ReadLink, Reason, RuleError, Rules, SpawnRule};
use forms::Form;

const KEY: &str = "policy.spawn.allow";

/// Nobody checks a longer command than this before saying yes.
pub(crate) const MAX_SHOWN_CHARS: usize = 16_000;

/// A command whose program has been found.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SpawnRequest {
    /// The program under the name that it is started by, with no link before that name.
    pub program: PathBuf,
    /// The file that `program` leads to.
    pub target: PathBuf,
    /// Whether it lies in Moltbot's own `PATH`, out of the agent's reach.
    pub installed: bool,
    pub args: Vec<String>,
    pub cwd: PathBuf,
    /// The variables that the caller sets.
    pub env: Vec<String>,
    /// The program unless it is installed, then its [script](Self::script) if that is a file.
    pub pins: Vec<Pin>,
    /// What the owner must accept first, each as a clause: that it is unconfined, or cannot be undone.
    pub caveats: Vec<String>,
    pub call: Call,
}

#[derive(Debug)]
pub(crate) struct SpawnPolicy(Vec<Rule>);

#[derive(Debug)]
struct Rule {
    written: SpawnRule,
    /// Where the rule gives a path and not a name.
    program: Option<PathBuf>,
    write: Vec<PathBuf>,
}

/// What a command would start under.
#[derive(Debug, Clone, Copy)]
enum Terms<'a> {
    Rule(&'a Rule),
    Preset,
    OwnersYes,
}

impl SpawnRequest {
    /// The argument that names the script of an interpreter.
    pub fn script(&self) -> Option<&str> {
        self.form().script().map(|index| self.args[index].as_str())
    }

    /// The arguments that may be paths.
    pub fn operands(&self) -> impl Iterator<Item = &str> {
        self.form().operands()
    }

    /// Whether it is a shell or starts what it is told to, so that what it is sent could be commands.
    pub fn takes_commands(&self) -> bool {
        self.form().launches().is_some()
    }

    /// Whether it is `which`, whose arguments are the names of programs.
    pub fn looks_up_programs(&self) -> bool {
        self.installed && self.form().name == "which"
    }

    fn form(&self) -> Form<'_> {
        Form::new(&self.program, &self.target, &self.args)
    }
}

impl Policy {
    /// Decides whether a command may start. [`reach`](Self::reach) says what it can do then.
    pub fn decide_spawn(&self, request: &SpawnRequest, grants: &[Grant]) -> Decision {
        if self.principal == Principal::Guest {
            return Decision::deny(self.restriction());
        }
        let terms = self.spawn.terms(request);
        let needed = needed_grant(request, terms);
        let nothing_more = needed.env.is_empty() && needed.caveats.is_empty();
        let objection = match terms {
            Terms::Rule(rule) if nothing_more => {
                return Decision::allow(Reason::Rule { key: KEY, rule: rule.written.argv.join(" ") });
            }
            Terms::Preset if nothing_more => {
                return Decision::allow(Reason::Preset("common programs that only read"));
            }
            Terms::OwnersYes if request.takes_commands() => {
                Reason::Because("it runs whatever its arguments or its input say".to_owned())
            }
            Terms::OwnersYes => Reason::NoRule,
            _ if needed.env.is_empty() => Reason::Because(needed.caveats.join(" and ")),
            _ => Reason::Because(format!("no rule lets the caller set {}", needed.env.join(" or "))),
        };
        let covering = |grant: &&Grant| matches!(grant, Grant::Spawn(given) if covers(given, &needed));
        match grants.iter().find(covering) {
            Some(grant) => Decision::allow(Reason::Granted(grant.clone())),
            None if needed.call.as_ref().is_some_and(|call| call.text.chars().count() > MAX_SHOWN_CHARS) => {
                Decision::deny(Reason::Because(format!(
                    "the owner must read it whole, and it is over {MAX_SHOWN_CHARS} characters; save the code as a script"
                )))
            }
            None => self.undecided(objection, Grant::Spawn(needed.into())),
        }
    }

    /// Whether the agent could have put a program at `path`, itself or through a native child.
    pub fn agent_can_plant(&self, path: &Path, grants: &[Grant]) -> bool {
        self.allows(crate::Access::Write, path, crate::Shape::File, grants)
            || (self.spawn.0.iter().flat_map(|rule| &rule.write)).any(|root| path.starts_with(root))
    }
}

impl SpawnPolicy {
    pub fn new(rules: &Rules, places: &Places, read_link: ReadLink<'_>) -> Result<Self, RuleError> {
        let places = places.resolved(read_link);
        let absolute = |path: &String| places.absolute(Path::new(path));
        // A link inside a writable folder may be the agent's own work, and must not move a rule.
        let writable: Vec<PathBuf> = (rules.spawn.allow.iter().flat_map(|rule| &rule.write))
            .chain(&rules.fs.write)
            .map(|path| resolve(&absolute(path), read_link))
            .chain([places.workspace.clone()])
            .collect();
        let owners_link =
            |link: &Path| read_link(link).filter(|_| !writable.iter().any(|root| link.starts_with(root)));

        let compile = |written: &SpawnRule| {
            let error = |problem: &str| RuleError {
                key: KEY,
                rule: written.argv.join(" "),
                problem: problem.to_owned(),
            };
            let name = written.argv.first().filter(|name| !name.is_empty());
            let name = name.ok_or_else(|| error("names no program"))?;
            if !name.contains('/') && name.contains(' ') {
                return Err(error("has a space in the program's name: give each argument its own string"));
            }
            let not_a_path = |path: &String| path.trim().is_empty() || path.contains(['*', '?', '$']);
            if written.write.iter().any(not_a_path) {
                return Err(error("must list plain paths under write, with no wildcard or variable"));
            }
            Hosts::parse("policy.spawn.allow[].net", &written.net)?;
            let path = absolute(name);
            let program = (path.parent().zip(path.file_name()))
                .filter(|_| name.contains('/'))
                .map(|(folder, name)| resolve(folder, &owners_link).join(name));
            let write = written.write.iter().map(|path| resolve(&absolute(path), &owners_link)).collect();
            Ok(Rule { written: written.clone(), program, write })
        };
        rules.spawn.allow.iter().map(compile).collect::<Result<_, _>>().map(Self)
    }

    fn terms(&self, request: &SpawnRequest) -> Terms<'_> {
        let form = request.form();
        let (only_reads, must_spell) = (preset::only_reads(&form), form.launches().unwrap_or(0));
        let fits = |rule: &&Rule| {
            let Some((name, args)) = rule.written.argv.split_first() else { return false };
            let same_program = match &rule.program {
                Some(path) => *path == request.program,
                None => {
                    request.installed && request.program.file_name().is_some_and(|found| found == &**name)
                }
            };
            same_program && request.args.starts_with(args) && args.len() >= must_spell
        };
        match self.0.iter().filter(fits).max_by_key(|rule| rule.written.argv.len()) {
            Some(rule) => Terms::Rule(rule),
            None if request.installed && only_reads => Terms::Preset,
            None => Terms::OwnersYes,
        }
    }
}

/// The grant to ask for: as wide as is useful, and no wider than the owner can judge.
fn needed_grant(request: &SpawnRequest, terms: Terms<'_>) -> CommandGrant {
    let form = request.form();
    let listed = |name: &String| matches!(terms, Terms::Rule(rule) if rule.written.env.contains(name));
    let free = |name: &String| env::is_harmless(name) || listed(name) && !env::steers(name);
    let env: Vec<String> = request.env.iter().filter(|name| !free(name)).cloned().collect();
    let pinned_script = form.script().filter(|_| request.pins.len() > usize::from(!request.installed));
    let prefix = match terms {
        _ if env.iter().any(|name| env::steers(name)) => None,
        Terms::Rule(rule) => Some(rule.written.argv.len() - 1),
        Terms::Preset => Some(form.prefix()),
        Terms::OwnersYes if form.launches().is_some() => None,
        Terms::OwnersYes if form.is_interpreter() => pinned_script.map(|index| index + 1),
        Terms::OwnersYes => Some(form.prefix()),
    };
    CommandGrant {
        program: request.program.clone(),
        args: request.args[..prefix.unwrap_or(request.args.len())].to_vec(),
        // A yes to a bare `make` is no yes to `make install`.
        exact: prefix.is_none() || form.has_subcommands() && form.subcommand().is_none(),
        pins: request.pins.clone(),
        env,
        writes: matches!(terms, Terms::OwnersYes),
        caveats: request.caveats.clone(),
        call: prefix.is_none().then(|| request.call.clone()),
    }
}

fn covers(given: &CommandGrant, needed: &CommandGrant) -> bool {
    let within = |needed: &[String], given: &[String]| needed.iter().all(|item| given.contains(item));
    (&given.program, &given.args, given.exact) == (&needed.program, &needed.args, needed.exact)
        && (&given.pins, &given.call) == (&needed.pins, &needed.call)
        && (given.writes || !needed.writes)
        && within(&needed.env, &given.env)
        && within(&needed.caveats, &given.caveats)
}

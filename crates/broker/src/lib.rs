//! The one door: every effect that a model causes is a request here, checked by the policy and then performed.
//!
//! A [`Run`] is the authority of one program or tool call, and its transaction. Its file changes are staged
//! in an overlay that it reads back, land together on [`Run::commit`], and vanish if it is dropped.

mod approval;
mod audit;
mod batch;
mod broker;
pub mod browser;
pub mod canvas;
mod changeset;
mod commit;
mod content_check;
mod diff;
pub mod disk;
mod effects;
mod error;
mod expiry;
mod explain;
mod files;
mod gate;
mod git;
mod history;
mod instructions;
mod journal;
mod links;
mod marks;
pub mod mcp;
pub mod messages;
pub mod native;
pub mod net;
mod nodes;
mod origin;
mod overlay;
mod plan;
mod plugins;
mod project;
mod remote;
mod run;
pub mod schedules;
mod seen;
pub mod sessions;
mod shorten;
mod staging;
mod survey;
mod undo;
mod vault;

pub use approval::{Answer, Approver, Question, Unanswered};
pub use batch::Heads;
pub use broker::{Broker, Caller, load_policy};
pub use changeset::{Change, ChangeKind, Changeset, Committed, Preview};
pub use content_check::{ContentCheck, Finding, Revision};
pub use disk::{FileKind, Stat};
pub use error::Error;
pub use explain::explain_file;
pub use files::{DirEntry, Position, Removal};
pub use history::{is_annex_folder, is_annex_link};
pub use journal::any_path;
pub use marks::{MarkedFile, OwnerWords, Unmarked};
pub use nodes::{Invocation, Node, Nodes};
pub use origin::TextOrigin;
pub use plugins::load_plugin_policy;
pub use remote::{ProgramReport, RemoteOutcome, RemoteProgram};
pub use run::Run;
pub use undo::{UndoError, Undone};

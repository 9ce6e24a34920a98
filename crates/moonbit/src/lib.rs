//! Compiles MoonBit to WebAssembly, with a compiler that the owner has installed.
//!
//! The compiler's licence keeps it out of our binary, and it is too slow on QuickJS to run in a worker. So it
//! is a native process, and as it reads model-written text, a jailed one. Its output is no more trusted than
//! the source was: it runs in a worker like any other program.

mod cache;
mod diagnostic;
mod driver;
mod error;
mod install;
mod jailed;
mod moon;
mod project;
#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests;
mod warm;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use moltbot_config::Paths;

use self::cache::Cache;
pub use self::diagnostic::{Diagnostic, Diagnostics, Place};
use self::driver::Toolchain;
pub use self::error::Error;
pub use self::install::{Progress, VERSION, install};
use self::moon::Moon;
use self::project::{Built, Goal, Project};
use self::warm::Warm;

/// What a program can use of `@moltbot`, written for the model.
pub const DECLARATIONS: &str = include_str!("../embedded/declarations.txt");

/// For one compilation, not counting the wait for those before it.
const TIME_LIMIT: Duration = Duration::from_secs(60);

/// Tells whether the agent could have put a file at a path. No compiler is started from such a place.
pub type CanPlant<'a> = &'a (dyn Fn(&Path) -> bool + Sync);

/// Whether a source parses. Names and types play no part.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Syntax {
    Valid,
    Invalid(Diagnostics),
    /// There is no compiler, or it gave no answer.
    Unknown,
}

/// A cheaply cloned handle. It touches nothing until it is used, and looks for a compiler each time.
#[derive(Clone)]
pub struct Compiler(Arc<Shared>);

struct Shared {
    toolchain: PathBuf,
    search_path: OsString,
    cache: Cache,
    warm: Warm,
}

enum Backend {
    Moon(Moon),
    Installed(Toolchain),
}

impl Compiler {
    /// `search_path` is the `PATH` on which to look for a native `moon`.
    pub fn new(paths: &Paths, search_path: OsString) -> Self {
        let cache = Cache::new(paths.cache_dir().join("moonbit"));
        Self(Arc::new(Shared {
            toolchain: install::folder(paths),
            search_path,
            cache,
            warm: Warm::default(),
        }))
    }

    /// Returns a module for [`moltbot_sandbox::Kind::MoonBit`]. Diagnostics call the source `name`.
    /// Dropping the future stops the compiler.
    pub async fn compile(
        &self,
        name: &str,
        source: &[u8],
        can_plant: CanPlant<'_>,
    ) -> Result<Vec<u8>, Error> {
        let project = Project::new(source)?;
        let backend = self.backend(can_plant)?;
        let key = project.fingerprint(&backend.identity());
        if let Some(module) = self.0.cache.get(&key).await {
            return Ok(module);
        }
        let Built { errors, module } = self.build(&backend, &project, Goal::Module).await?;
        let module = module.ok_or_else(|| Diagnostics::new(name, project.text(), errors))?;
        self.0.cache.put(&key, &module).await;
        Ok(module)
    }

    /// Tells whether `source` parses. Diagnostics call it `name`.
    pub async fn check_syntax(&self, name: &str, source: &[u8], can_plant: CanPlant<'_>) -> Syntax {
        let check = async {
            let project = Project::new(source)?;
            let mut errors = self.build(&self.backend(can_plant)?, &project, Goal::Syntax).await?.errors;
            errors.retain(Diagnostic::is_about_syntax);
            Ok::<_, Error>((!errors.is_empty()).then(|| Diagnostics::new(name, project.text(), errors)))
        };
        check.await.map_or(Syntax::Unknown, |errors| errors.map_or(Syntax::Valid, Syntax::Invalid))
    }

    fn backend(&self, can_plant: CanPlant<'_>) -> Result<Backend, Error> {
        match Moon::find(&self.0.search_path, can_plant) {
            Some(moon) => Ok(Backend::Moon(moon)),
            None => Toolchain::open(&self.0.toolchain, can_plant).map(Backend::Installed),
        }
    }

    async fn build(&self, backend: &Backend, project: &Project, goal: Goal) -> Result<Built, Error> {
        let scratch = self.0.cache.scratch()?;
        let built = match backend {
            Backend::Moon(moon) => within_time(moon.build(project, &scratch)).await?,
            Backend::Installed(toolchain) => self.0.warm.build(toolchain, &scratch, project, goal).await?,
        };
        if goal == Goal::Module && built.module.is_none() && built.errors.is_empty() {
            return Err(Error::Failed("it gave neither a module nor an error".into()));
        }
        Ok(built)
    }
}

impl Backend {
    /// Changes whenever the compiler does.
    fn identity(&self) -> String {
        match self {
            Self::Moon(moon) => moon.identity(),
            Self::Installed(_) => format!("{} {}", install::name(), moltbot_sandbox::MOONBIT_DRIVER),
        }
    }
}

async fn within_time<T>(work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    tokio::time::timeout(TIME_LIMIT, work).await.unwrap_or(Err(Error::TimeLimit(TIME_LIMIT)))
}

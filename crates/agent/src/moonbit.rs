//! MoonBit as an agent uses it: with a compiler that this agent cannot have tampered with.

use std::path::Path;

pub use moltbot_moonbit::{DECLARATIONS, Error, Progress, Syntax, VERSION, install};

use crate::tools::Scope;

/// Whether a file of this name is a MoonBit source.
pub(crate) fn is_source(path: impl AsRef<Path>) -> bool {
    path.as_ref().extension().is_some_and(|extension| extension.eq_ignore_ascii_case("mbt"))
}

pub(crate) async fn compile(scope: &Scope, name: &str, source: &[u8]) -> Result<Vec<u8>, crate::Error> {
    Ok(scope.moonbit.compile(name, source, &can_plant(scope).await?).await?)
}

/// Whether `source` parses. Diagnostics call it `name`.
pub(crate) async fn check_syntax(scope: &Scope, name: &str, source: &[u8]) -> Syntax {
    match can_plant(scope).await {
        Ok(can_plant) => scope.moonbit.check_syntax(name, source, &can_plant).await,
        Err(_) => Syntax::Unknown,
    }
}

async fn can_plant(scope: &Scope) -> Result<impl Fn(&Path) -> bool + Sync, moltbot_store::Error> {
    let session = scope.occasion.session.as_ref().map(|key| key.as_str());
    let grants = scope.broker.lasting_grants(&scope.agent, session).await?;
    Ok(move |path: &Path| scope.policy.agent_can_plant(path, &grants))
}

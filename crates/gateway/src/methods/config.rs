//! `config.get`, `config.set`, `config.patch`, `config.apply` and `config.validate`.

use std::sync::LazyLock;

use moltbot_config::{ConfigFile, Diagnostic, Error};
use moltbot_protocol::{
    ConfigApply, ConfigChange, ConfigChangeResult, ConfigGet, ConfigGetResult, ConfigIssue, ConfigPatch,
    ConfigSet, ConfigValidate, ConfigValidateResult, ErrorCode, ErrorShape,
};
use serde_json::json;
use sha2::{Digest, Sha256};
use uuid::Uuid;

use super::{Call, Serve};
use crate::{Shared, reload};

impl Serve for ConfigGet {
    async fn serve(self, call: Call) -> Result<ConfigGetResult, ErrorShape> {
        alone(&call, get).await
    }
}

impl Serve for ConfigSet {
    async fn serve(self, call: Call) -> Result<ConfigChangeResult, ErrorShape> {
        alone(&call, |shared| write(shared, self.0, Edit::Set)).await
    }
}

impl Serve for ConfigPatch {
    async fn serve(self, call: Call) -> Result<ConfigChangeResult, ErrorShape> {
        alone(&call, |shared| write(shared, self.0, Edit::Patch)).await
    }
}

impl Serve for ConfigApply {
    async fn serve(self, call: Call) -> Result<ConfigChangeResult, ErrorShape> {
        alone(&call, |shared| write(shared, self.0, Edit::Apply)).await
    }
}

impl Serve for ConfigValidate {
    async fn serve(self, call: Call) -> Result<ConfigValidateResult, ErrorShape> {
        alone(&call, move |shared| {
            let in_force = shared.config();
            Ok(match ConfigFile::read(&in_force).map_err(refusal)?.replaced(&self.raw) {
                Ok(draft) => ConfigValidateResult {
                    issues: Vec::new(),
                    warnings: draft.config.warnings.iter().map(remark).collect(),
                    restart_needed: shared.live.needing_restart(&draft.config),
                },
                Err(error) => ConfigValidateResult { issues: vec![issue(&error)], ..Default::default() },
            })
        })
        .await
    }
}

pub(super) async fn alone<T: Send + 'static>(
    call: &Call,
    work: impl FnOnce(&Shared) -> Result<T, ErrorShape> + Send + 'static,
) -> Result<T, ErrorShape> {
    reload::change(&call.shared, work).await.unwrap_or_else(|| {
        Err(ErrorShape::new(ErrorCode::Unavailable, "this request was ended by a bug in Moltbot"))
    })
}

fn get(shared: &Shared) -> Result<ConfigGetResult, ErrorShape> {
    let config = shared.config();
    let file = ConfigFile::read(&config).map_err(refusal)?;
    let (views, checked) = (file.views(), file.check());
    Ok(ConfigGetResult {
        path: config.paths.config_file().display().to_string(),
        exists: file.text().is_some(),
        raw: views.raw,
        parsed: views.parsed.unwrap_or_else(|| json!({})),
        config: views.merged.unwrap_or_else(|| json!({})),
        valid: checked.is_ok(),
        hash: hash(&file),
        issues: checked.as_ref().err().into_iter().map(issue).collect(),
        warnings: checked.iter().flat_map(|config| &config.warnings).map(remark).collect(),
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Edit {
    Set,
    Patch,
    Apply,
}

fn write(shared: &Shared, change: ConfigChange, edit: Edit) -> Result<ConfigChangeResult, ErrorShape> {
    let in_force = shared.config();
    let file = ConfigFile::read(&in_force).map_err(refusal)?;
    match change.base_hash {
        None if file.text().is_some() => {
            return Err(ErrorShape::invalid("config base hash required; call config.get and try again"));
        }
        Some(base) if base != hash(&file) => {
            return Err(ErrorShape::invalid("config changed since last load; call config.get and try again"));
        }
        _ => {}
    }
    let draft = if edit == Edit::Patch { file.patched(&change.raw) } else { file.replaced(&change.raw) };
    let draft = draft.map_err(refusal)?;
    draft.save().map_err(refusal)?;

    let saved = draft.file();
    let result = ConfigChangeResult {
        ok: true,
        path: in_force.paths.config_file().display().to_string(),
        config: saved.views().merged.unwrap_or_default(),
        hash: hash(&saved),
        applied: edit == Edit::Apply || in_force.reloads(),
        restart_needed: shared.live.needing_restart(&draft.config),
        warnings: draft.config.warnings.iter().map(remark).collect(),
    };
    if result.applied {
        shared.live.put_in_force(draft.config);
    }
    Ok(result)
}

/// With a plain hash, a reader of the masked text could test guesses at a password.
fn hash(file: &ConfigFile) -> String {
    static SALT: LazyLock<Uuid> = LazyLock::new(Uuid::new_v4);
    hex::encode(Sha256::new().chain_update(file.text().unwrap_or_default()).chain_update(*SALT).finalize())
}

pub(super) fn refusal(error: Error) -> ErrorShape {
    match error {
        Error::Io { .. } => ErrorShape::new(ErrorCode::Unavailable, error.to_string()),
        _ => ErrorShape::invalid(format!("invalid config: {error}"))
            .with_details(json!({ "issues": [issue(&error)] })),
    }
}

fn issue(error: &Error) -> ConfigIssue {
    match error {
        Error::Invalid(diagnostic) => remark(diagnostic),
        other => ConfigIssue { path: String::new(), message: other.to_string() },
    }
}

fn remark(diagnostic: &Diagnostic) -> ConfigIssue {
    ConfigIssue { path: diagnostic.key.clone().unwrap_or_default(), message: diagnostic.to_string() }
}

//! The variables that programs see, and where the values of secrets come from.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::{fs, io};

use hyper_util::client::proxy::matcher::Matcher;
use moltbot_policy::{Policy, Principal};

use super::route::{Resolver, SystemResolver};
use super::secrets::placeholder;
use super::{Masker, failed, lock};
use crate::{Broker, Error, Run};

/// What the broker knows of its surroundings.
pub struct Environment {
    variables: BTreeMap<String, String>,
    credentials: Option<PathBuf>,
    pub(super) proxies: Matcher,
    pub(super) resolver: Arc<dyn Resolver>,
}

impl Environment {
    /// `variables` is the layered environment. A secret that is not among them is read from the file of its
    /// name in `credentials`.
    pub fn new<'a>(variables: impl IntoIterator<Item = (&'a str, &'a str)>, credentials: PathBuf) -> Self {
        let variables: BTreeMap<_, _> =
            variables.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        let setting = |name: &str| {
            let value = variables.get(name).or_else(|| variables.get(&name.to_lowercase()));
            value.cloned().unwrap_or_default()
        };
        let proxies = Matcher::builder()
            .all(setting("ALL_PROXY"))
            .http(setting("HTTP_PROXY"))
            .https(setting("HTTPS_PROXY"))
            .no(setting("NO_PROXY"))
            .build();
        Self { variables, credentials: Some(credentials), proxies, resolver: Arc::new(SystemResolver) }
    }

    /// Looks names up with `resolver` instead of the system's. Its answers are checked all the same.
    pub fn with_resolver(self, resolver: Arc<dyn Resolver>) -> Self {
        Self { resolver, ..self }
    }

    /// The file is read on each use, so a key can be replaced while the gateway runs.
    fn secret(&self, name: &str) -> Result<String, Error> {
        let text = match (self.variables.get(name), &self.credentials) {
            (Some(value), _) => value.clone(),
            (None, None) => String::new(),
            (None, Some(folder)) => match fs::read_to_string(folder.join(name)) {
                Ok(text) => text,
                Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
                Err(error) => {
                    return Err(failed("ENOKEY", format!("cannot read credentials/{name}: {error}")));
                }
            },
        };
        match text.trim_start_matches('\u{feff}').trim() {
            "" => Err(failed(
                "ENOKEY",
                format!(
                    "the secret {name} is not set: put it in the environment, or in the file credentials/{name} \
                     in Moltbot's state folder"
                ),
            )),
            value => Ok(value.to_owned()),
        }
    }
}

impl Broker {
    /// Call it once, before the first run. Without it there are no variables, no secrets and no proxy.
    pub fn set_environment(&self, environment: Environment) {
        self.net().environment.get_or_init(|| environment);
    }

    /// Replaces the values that serve for secrets which are set nowhere else, such as skills' keys.
    pub fn set_spare_secrets(&self, values: BTreeMap<String, String>) {
        *lock(&self.net().spare_secrets) = values;
    }

    /// The masker for all output of this process.
    pub fn masker(&self) -> &Masker {
        &self.net().masker
    }

    /// Teaches the masker the secrets of a policy. [`Run::variables`] and [`Run::fetch`] do so too; call it for
    /// text that is masked without them, such as a file that a tool reads.
    pub fn mask_secrets_of(&self, policy: &Policy) {
        for name in policy.secret_names() {
            // A secret that is missing has nothing to hide, and is reported when it is used.
            let _ = self.secret(name);
        }
    }

    /// The only way to a secret's value, so that the masker knows every value in use.
    pub(super) fn secret(&self, name: &str) -> Result<String, Error> {
        let spare = |unset| lock(&self.net().spare_secrets).get(name).cloned().ok_or(unset);
        let value = self.environment().secret(name).or_else(spare)?;
        self.masker().add_secret(name, &value);
        Ok(value)
    }

    pub(super) fn environment(&self) -> &Environment {
        self.net()
            .environment
            .get_or_init(|| Environment { credentials: None, ..Environment::new([], PathBuf::new()) })
    }
}

impl Run {
    /// What a program sees: the values that `env.allow` lists, and a placeholder for each secret, set or not.
    pub fn variables(&self) -> BTreeMap<String, String> {
        let (broker, policy) = (&self.gate().broker, self.policy());
        broker.mask_secrets_of(policy);
        let value = |name: &str| Some((name.to_owned(), broker.environment().variables.get(name)?.clone()));
        let placeholders = policy.secret_names().map(|name| (name.to_owned(), placeholder(name)));
        policy.visible_variables().filter_map(value).chain(placeholders).collect()
    }

    /// The real values of the `names` that a native program's rule lists under `env`. An unset variable is left
    /// out, and an unset secret is an error.
    pub fn real_variables(&self, names: &[String]) -> Result<BTreeMap<String, String>, Error> {
        let (broker, policy) = (&self.gate().broker, self.policy());
        let mut values = BTreeMap::new();
        for name in names.iter().filter(|_| policy.principal() == Principal::Owner) {
            if policy.secret_names().any(|secret| secret == name) {
                values.insert(name.clone(), broker.secret(name)?);
            } else if let Some(value) = broker.environment().variables.get(name) {
                values.insert(name.clone(), value.clone());
            }
        }
        Ok(values)
    }

    /// The masker, knowing this run's secrets.
    pub fn masker(&self) -> &Masker {
        let broker = &self.gate().broker;
        broker.mask_secrets_of(self.policy());
        broker.masker()
    }
}

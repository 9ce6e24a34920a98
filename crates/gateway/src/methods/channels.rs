//! `channels.status`, `channels.logout` and `channels.pairing.*`.

use std::io::ErrorKind;

use moltbot_config::{AccountKey, ConfigFile};
use moltbot_protocol::{
    ChannelsLogout, ChannelsStatus, ChannelsStatusResult, ErrorShape, Scope, SenderApprove, SenderList,
    SenderListResult, SenderPairing, SenderRevoke, SenderRevokeResult,
};
use moltbot_store::pairings::{self, Pairing, Person};

use super::{Call, Serve, config, missing_scope, unavailable};
use crate::auth::typed_code;
use crate::channels::status;
use crate::{Shared, lanes};

impl Serve for ChannelsStatus {
    async fn serve(self, call: Call) -> Result<ChannelsStatusResult, ErrorShape> {
        Ok(status::report(&call.shared.config(), &call.shared.channels.registry))
    }
}

impl Serve for ChannelsLogout {
    async fn serve(self, call: Call) -> Result<Self, ErrorShape> {
        let key = AccountKey::new(&self.channel, self.account_id.as_deref());
        let removed = key.clone();
        config::alone(&call, move |shared| remove_credentials(shared, &removed)).await?;
        // Its adapter may be writing to its folder until then.
        call.shared.channels.registry.gone(&key).await;
        match tokio::fs::remove_dir_all(call.shared.config().channel_dir(&key)).await {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(unavailable(error)),
            _ => Ok(Self { channel: key.app, account_id: Some(key.id) }),
        }
    }
}

fn remove_credentials(shared: &Shared, key: &AccountKey) -> Result<(), ErrorShape> {
    let in_force = shared.config();
    let patch = in_force.channels.logout_patch(key);
    let patch = patch.ok_or_else(|| ErrorShape::invalid(format!("the config has no account {key}")))?;
    let file = ConfigFile::read(&in_force).map_err(config::refusal)?;
    let draft = file.patched(&patch.to_string()).map_err(config::refusal)?;
    if draft.config.channels.account(key).is_some_and(|account| account.is_enabled) {
        return Err(ErrorShape::invalid(format!("{key} is set in an included file; remove it there")));
    }
    draft.save().map_err(config::refusal)?;
    shared.live.put_in_force(draft.config);
    Ok(())
}

impl Serve for SenderList {
    async fn serve(self, call: Call) -> Result<SenderListResult, ErrorShape> {
        let app = self.channel.map(|channel| known_app(&call.shared, &channel)).transpose()?;
        let all = pairings::list(&lanes::database(&call.shared)).await.map_err(unavailable)?;
        let chosen = all.into_iter().filter(|it| app.as_ref().is_none_or(|app| it.person.app == *app));
        let (requests, paired) = chosen.map(shown).partition(|pairing| pairing.code.is_some());
        Ok(SenderListResult { requests, paired })
    }
}

impl Serve for SenderApprove {
    async fn serve(self, call: Call) -> Result<SenderPairing, ErrorShape> {
        // An owner may do all that an admin may.
        if self.owner && !call.member.peer.grant.allows(&Scope::Admin) {
            return Err(missing_scope(&call.member.peer, &Scope::Admin));
        }
        let (app, database) = (known_app(&call.shared, &self.channel)?, lanes::database(&call.shared));
        let approved = pairings::approve(&database, app.clone(), typed_code(&self.code), self.owner).await;
        approved.map_err(unavailable)?.map(shown).ok_or_else(|| {
            ErrorShape::invalid(format!(
                "nobody waits on {app} under that code; a code lasts an hour, and then a message gets a new one"
            ))
        })
    }
}

impl Serve for SenderRevoke {
    async fn serve(self, call: Call) -> Result<SenderRevokeResult, ErrorShape> {
        let (app, database) = (known_app(&call.shared, &self.channel)?, lanes::database(&call.shared));
        let account = self.account_id.map(|id| id.trim().to_lowercase());
        let revoked = pairings::revoke(&database, app.clone(), account, self.id.trim().into()).await;
        let revoked: Vec<_> = revoked.map_err(unavailable)?.into_iter().map(shown).collect();
        if revoked.is_empty() {
            return Err(ErrorShape::invalid(format!(
                "nobody with that id is paired on {app}; ids in allowFrom or ownerAllowFrom are removed in the config"
            )));
        }
        Ok(SenderRevokeResult { revoked })
    }
}

fn known_app(shared: &Shared, written: &str) -> Result<String, ErrorShape> {
    let (app, config) = (written.trim().to_lowercase(), shared.config());
    if moltbot_channels::APPS.contains(&&*app) || config.channels.accounts.iter().any(|it| it.key.app == app)
    {
        return Ok(app);
    }
    let apps = moltbot_channels::APPS.join(", ");
    Err(ErrorShape::invalid(format!("there is no pairing for {written:?}; the chat apps are {apps}")))
}

fn shown(Pairing { person, name, since, is_owner, code }: Pairing) -> SenderPairing {
    let (Person { app, account, sender }, (code, expires_at_ms)) = (person, code.unzip());
    SenderPairing {
        channel: app,
        account_id: account,
        id: sender,
        name,
        owner: is_owner,
        since_ms: since,
        code,
        expires_at_ms,
    }
}

//! The paired devices, and every change to them.
//!
//! Only a token's hash is stored, yet clients expect the same token back each time they show the shared secret,
//! and several processes may share it. So a token is an HMAC of a stored salt under the gateway's token, which is
//! not in the database.

use moltbot_protocol::{
    DeviceApproveResult, DeviceInfo, DeviceListResult, ErrorShape, Event, PairedDevice, PairingDecision,
    PairingRequest, PairingResolved, Role, Scope, TokenRotateResult, TokenSummary,
};
use moltbot_store::Database;
use moltbot_store::devices::{self, Device, DeviceRole};
use ring::hmac;
use serde::Deserialize;
use serde_json::{Value, json};
use subtle::ConstantTimeEq;
use tokio::sync::MutexGuard;
use uuid::Uuid;

use super::hash;
use super::requests::Requests;
use crate::hub::{Member, Peer};
use crate::methods::{missing_scope, unavailable};
use crate::{Shared, now_ms};

/// Sole access to the devices. A client that is signing in holds it until it has joined the hub, so that no
/// revocation falls between the two.
pub struct Registry<'a> {
    shared: &'a Shared,
    database: Database,
    requests: MutexGuard<'a, Requests>,
}

/// What a device holds in one role.
pub struct Approved {
    pub scopes: Vec<Scope>,
    stored: DeviceRole,
}

impl Approved {
    fn read(stored: &DeviceRole) -> Result<Self, ErrorShape> {
        Ok(Self { scopes: Vec::deserialize(&stored.scopes).map_err(unavailable)?, stored: stored.clone() })
    }

    pub fn has_token(&self, shown: &str) -> bool {
        hash(shown).ct_eq(&self.stored.token_hash).into()
    }

    pub fn issued_at_ms(&self) -> u64 {
        self.stored.token_issued_at as u64
    }
}

impl<'a> Registry<'a> {
    pub async fn lock(shared: &'a Shared) -> Self {
        let database = shared.agents().broker().database().clone();
        Self { shared, database, requests: shared.auth.requests.lock().await }
    }

    pub async fn list(&mut self) -> Result<DeviceListResult, ErrorShape> {
        let devices = devices::list(&self.database).await.map_err(unavailable)?;
        let paired = devices.iter().map(|device| self.describe(device)).collect::<Result<_, _>>()?;
        Ok(DeviceListResult { pending: self.requests.waiting().to_vec(), paired })
    }

    pub async fn approved(&self, id: &str, role: Role) -> Result<Option<Approved>, ErrorShape> {
        self.device(id).await?.map_or(Ok(None), |device| in_role(&device, role))
    }

    /// The request under which a device waits for approval.
    pub fn request(
        &mut self,
        device: DeviceInfo,
        role: Role,
        scopes: Vec<Scope>,
    ) -> Result<PairingRequest, ErrorShape> {
        if let Some(request) = self.requests.covering(&device.device_id, role, &scopes) {
            return Ok(request.clone());
        }
        let request = self.requests.add(device, role, scopes)?;
        tracing::info!(
            "a device at {} asks to be paired; see `moltbot devices list`",
            request.device.remote_ip
        );
        self.announce(&request);
        Ok(request)
    }

    pub async fn approve(&mut self, name: &str, by: &Peer) -> Result<DeviceApproveResult, ErrorShape> {
        let request = self.requests.find(name)?;
        outranks(by, request.role, &request.scopes)?;
        let device = self.pair(&request.device, request.role, &request.scopes).await?;
        self.resolve(&request, PairingDecision::Approved);
        Ok(DeviceApproveResult { request_id: request.request_id, device: self.describe(&device)? })
    }

    pub fn reject(&mut self, name: &str, by: &Peer) -> Result<PairingResolved, ErrorShape> {
        let request = self.requests.find(name)?;
        outranks(by, request.role, &request.scopes)?;
        Ok(self.resolve(&request, PairingDecision::Rejected))
    }

    /// Pairs a device that needs nobody's approval.
    pub async fn pair_silently(
        &mut self,
        info: &DeviceInfo,
        role: Role,
        scopes: &[Scope],
    ) -> Result<(), ErrorShape> {
        self.pair(info, role, scopes).await?;
        let (request_id, device_id) = (Uuid::new_v4().to_string(), info.device_id.clone());
        self.announce(&PairingResolved {
            request_id,
            device_id,
            decision: PairingDecision::Approved,
            ts: now_ms(),
        });
        Ok(())
    }

    /// The token of a device that has shown the shared secret, and when it was made.
    pub async fn token(&self, id: &str, role: Role) -> Result<(String, u64), ErrorShape> {
        let (mut device, approved) = self.existing(id, role).await?;
        let token = self.derive(&approved.stored.token_salt)?;
        if approved.has_token(&token) {
            return Ok((token, approved.issued_at_ms()));
        }
        // The gateway's token has changed since, so the old one cannot be made again.
        let token = self.issue(&mut device, role, &approved.scopes)?;
        devices::put(&self.database, device).await.map_err(unavailable)?;
        Ok((token, now_ms()))
    }

    pub async fn rotate(
        &self,
        id: &str,
        role: Role,
        narrowed: Option<Vec<Scope>>,
        by: &Member,
    ) -> Result<TokenRotateResult, ErrorShape> {
        let (mut device, approved) = self.existing(id, role).await?;
        outranks(&by.peer, role, &approved.scopes)?;
        let scopes = narrowed.unwrap_or_else(|| approved.scopes.clone());
        if let Some(scope) = scopes.iter().find(|scope| matches!(scope, Scope::Other(_))) {
            return Err(ErrorShape::invalid(format!(
                "unknown scope: {scope}; use operator.read, operator.write, operator.approvals, \
                 operator.pairing or operator.admin"
            )));
        }
        if let Some(scope) = uncovered(&approved.scopes, &scopes) {
            return Err(ErrorShape::invalid(format!("the device is not approved for {scope}")));
        }
        let token = self.issue(&mut device, role, &scopes)?;
        self.commit(device, &[role], "device token rotated", by).await?;
        Ok(TokenRotateResult { device_id: id.into(), role, token, scopes, rotated_at_ms: now_ms() })
    }

    /// The approval goes with the token, or a device that knows the shared secret would just be given another.
    pub async fn revoke(&mut self, id: &str, role: Role, by: &Member) -> Result<(), ErrorShape> {
        let (mut device, approved) = self.existing(id, role).await?;
        outranks(&by.peer, role, &approved.scopes)?;
        self.requests.withdraw(id, role);
        device.roles.retain(|it| it.role != approved.stored.role);
        self.commit(device, &[role], "device token revoked", by).await
    }

    pub async fn remove(&mut self, id: &str, by: &Member) -> Result<(), ErrorShape> {
        let device = self.device(id).await?.ok_or_else(|| ErrorShape::invalid("unknown deviceId"))?;
        let tokens = self.describe(&device)?.tokens;
        tokens.iter().try_for_each(|token| outranks(&by.peer, token.role, &token.scopes))?;
        let roles = [Role::Operator, Role::Node];
        roles.iter().for_each(|&role| self.requests.withdraw(id, role));
        self.commit(Device { roles: Vec::new(), ..device }, &roles, "device removed", by).await
    }

    /// Stores a device, or forgets one with no role left, and ends its connections in `roles`.
    async fn commit(
        &self,
        device: Device,
        roles: &[Role],
        reason: &'static str,
        by: &Member,
    ) -> Result<(), ErrorShape> {
        let id = device.id.clone();
        let is_ended = |peer: &Peer| peer.device_id.as_ref() == Some(&id) && roles.contains(&peer.grant.role);
        let written = if device.roles.is_empty() {
            devices::remove(&self.database, &id)
        } else {
            devices::put(&self.database, device)
        };
        // The others go before the wait, which `by` can cut short by hanging up. It goes after, with its answer.
        let others =
            self.shared.hub.members().into_iter().filter(|it| it.peer.connection != by.peer.connection);
        others.filter(|it| is_ended(&it.peer)).for_each(|it| it.dismiss(reason));
        written.await.map_err(unavailable)?;
        if is_ended(&by.peer) {
            by.dismiss(reason);
        }
        Ok(())
    }

    /// Adds to what a device holds. A token that it has stays good.
    async fn pair(&self, info: &DeviceInfo, role: Role, scopes: &[Scope]) -> Result<Device, ErrorShape> {
        let id = info.device_id.clone();
        let new = Device { id, info: Value::Null, created_at: now_ms() as i64, roles: Vec::new() };
        let mut device = Device { info: json!(info), ..self.device(&new.id).await?.unwrap_or(new) };
        match device.roles.iter_mut().find(|it| it.role == role.to_string()) {
            Some(stored) => {
                let held = Approved::read(stored)?.scopes;
                let added = scopes.iter().filter(|scope| !held.contains(scope));
                stored.scopes = json!(held.iter().chain(added).collect::<Vec<_>>());
            }
            None => drop(self.issue(&mut device, role, scopes)?),
        }
        devices::put(&self.database, device.clone()).await.map_err(unavailable)?;
        Ok(device)
    }

    /// Gives `device` a new token for `role`, in place of any other.
    fn issue(&self, device: &mut Device, role: Role, scopes: &[Scope]) -> Result<String, ErrorShape> {
        let (role, token_salt) = (role.to_string(), Uuid::new_v4().to_string());
        let token = self.derive(&token_salt)?;
        let (token_hash, token_issued_at) = (hash(&token).into(), now_ms() as i64);
        device.roles.retain(|it| it.role != role);
        device.roles.push(DeviceRole {
            role,
            scopes: json!(scopes),
            token_salt,
            token_hash,
            token_issued_at,
        });
        Ok(token)
    }

    /// The key is the gateway's token even where clients use a password, which could be guessed from a hash.
    fn derive(&self, salt: &str) -> Result<String, ErrorShape> {
        let key = self.shared.config().gateway_token().map_err(unavailable)?;
        Ok(hex::encode(hmac::sign(
            &hmac::Key::new(hmac::HMAC_SHA256, key.expose().as_bytes()),
            salt.as_bytes(),
        )))
    }

    fn resolve(&mut self, request: &PairingRequest, decision: PairingDecision) -> PairingResolved {
        let (request_id, device_id) = (request.request_id.clone(), request.device.device_id.clone());
        self.requests.withdraw(&device_id, request.role);
        let resolved = PairingResolved { request_id, device_id, decision, ts: now_ms() };
        self.announce(&resolved);
        resolved
    }

    fn announce(&self, event: &impl Event) {
        self.shared.hub.broadcast(event, |peer| peer.grant.allows(&Scope::Pairing));
    }

    async fn device(&self, id: &str) -> Result<Option<Device>, ErrorShape> {
        devices::get(&self.database, id).await.map_err(unavailable)
    }

    async fn existing(&self, id: &str, role: Role) -> Result<(Device, Approved), ErrorShape> {
        let unknown = || ErrorShape::invalid("unknown deviceId/role");
        let device = self.device(id).await?.ok_or_else(unknown)?;
        let approved = in_role(&device, role)?.ok_or_else(unknown)?;
        Ok((device, approved))
    }

    fn describe(&self, device: &Device) -> Result<PairedDevice, ErrorShape> {
        let mut tokens = Vec::new();
        for role in [Role::Operator, Role::Node] {
            let summary =
                |it: Approved| TokenSummary { role, created_at_ms: it.issued_at_ms(), scopes: it.scopes };
            tokens.extend(in_role(device, role)?.map(summary));
        }
        Ok(PairedDevice {
            device: DeviceInfo::deserialize(&device.info).map_err(unavailable)?,
            roles: tokens.iter().map(|token| token.role).collect(),
            scopes: tokens.iter().flat_map(|token| token.scopes.clone()).collect(),
            tokens,
            connected: self.shared.hub.has(|member| member.peer.device_id.as_ref() == Some(&device.id)),
            created_at_ms: device.created_at as u64,
        })
    }
}

fn in_role(device: &Device, role: Role) -> Result<Option<Approved>, ErrorShape> {
    device.roles.iter().find(|it| it.role == role.to_string()).map(Approved::read).transpose()
}

/// Nobody hands out, or takes away, more than they hold.
fn outranks(by: &Peer, role: Role, scopes: &[Scope]) -> Result<(), ErrorShape> {
    let needed = match role {
        Role::Operator => scopes,
        // What a node says reaches the agent.
        Role::Node => &[Scope::Write],
    };
    uncovered(&by.grant.scopes, needed).map_or(Ok(()), |scope| Err(missing_scope(by, scope)))
}

/// The first of `wanted` that nothing in `held` covers.
pub fn uncovered<'a>(held: &[Scope], wanted: &'a [Scope]) -> Option<&'a Scope> {
    wanted.iter().find(|wanted| !held.iter().any(|scope| scope.covers(wanted)))
}

//! The devices that wait to be paired. They are kept in memory: after a restart a device asks again.

use moltbot_protocol::{DeviceInfo, ErrorCode, ErrorShape, PairingRequest, Role, Scope};
use uuid::Uuid;

use super::registry::uncovered;
use crate::{limits, now_ms};

#[derive(Default)]
pub struct Requests(Vec<PairingRequest>);

impl Requests {
    pub fn waiting(&mut self) -> &[PairingRequest] {
        let oldest = now_ms().saturating_sub(limits::PAIRING_TIME.as_millis() as u64);
        self.0.retain(|request| request.ts > oldest);
        &self.0
    }

    /// The request that already covers this much, so that a device which keeps trying keeps its code.
    pub fn covering(&mut self, device: &str, role: Role, scopes: &[Scope]) -> Option<&PairingRequest> {
        let is_theirs =
            |request: &&PairingRequest| request.device.device_id == device && request.role == role;
        self.waiting().iter().find(is_theirs).filter(|request| uncovered(&request.scopes, scopes).is_none())
    }

    /// A request never changes. Asking for more replaces it, so a code approves only what was shown beside it.
    pub fn add(
        &mut self,
        device: DeviceInfo,
        role: Role,
        scopes: Vec<Scope>,
    ) -> Result<PairingRequest, ErrorShape> {
        self.withdraw(&device.device_id, role);
        if self.waiting().len() >= limits::WAITING_DEVICES {
            return Err(ErrorShape::new(ErrorCode::Unavailable, "too many devices are waiting to be paired"));
        }
        let (request_id, code) = (Uuid::new_v4().to_string(), super::new_code());
        let request = PairingRequest { request_id, code, device, role, scopes, ts: now_ms() };
        self.0.push(request.clone());
        Ok(request)
    }

    /// By id, or by code as a person might type it.
    pub fn find(&mut self, name: &str) -> Result<PairingRequest, ErrorShape> {
        let code = super::typed_code(name);
        let found = self.waiting().iter().find(|request| request.request_id == name || request.code == code);
        found.cloned().ok_or_else(|| {
            ErrorShape::invalid("unknown requestId: no device waits under that code; it may have expired")
        })
    }

    pub fn withdraw(&mut self, device: &str, role: Role) {
        self.0.retain(|request| request.device.device_id != device || request.role != role);
    }
}

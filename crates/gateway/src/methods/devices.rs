//! `device.pair.*` and `device.token.*`.

use moltbot_protocol::{
    DeviceApprove, DeviceApproveResult, DeviceList, DeviceListResult, DeviceReject, DeviceRemove, ErrorShape,
    PairingResolved, TokenRevoke, TokenRevokeResult, TokenRotate, TokenRotateResult,
};

use super::{Call, Serve};
use crate::auth::Registry;
use crate::now_ms;

impl Serve for DeviceList {
    async fn serve(self, call: Call) -> Result<DeviceListResult, ErrorShape> {
        Registry::lock(&call.shared).await.list().await
    }
}

impl Serve for DeviceApprove {
    async fn serve(self, call: Call) -> Result<DeviceApproveResult, ErrorShape> {
        Registry::lock(&call.shared).await.approve(&self.request_id, &call.member.peer).await
    }
}

impl Serve for DeviceReject {
    async fn serve(self, call: Call) -> Result<PairingResolved, ErrorShape> {
        Registry::lock(&call.shared).await.reject(&self.request_id, &call.member.peer)
    }
}

impl Serve for DeviceRemove {
    async fn serve(self, call: Call) -> Result<Self, ErrorShape> {
        Registry::lock(&call.shared).await.remove(&self.device_id, &call.member).await?;
        Ok(self)
    }
}

impl Serve for TokenRotate {
    async fn serve(self, call: Call) -> Result<TokenRotateResult, ErrorShape> {
        Registry::lock(&call.shared).await.rotate(&self.device_id, self.role, self.scopes, &call.member).await
    }
}

impl Serve for TokenRevoke {
    async fn serve(self, call: Call) -> Result<TokenRevokeResult, ErrorShape> {
        let Self { device_id, role } = self;
        Registry::lock(&call.shared).await.revoke(&device_id, role, &call.member).await?;
        Ok(TokenRevokeResult { device_id, role, revoked_at_ms: now_ms() })
    }
}

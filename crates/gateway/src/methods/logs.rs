//! `logs.tail`.

use moltbot_protocol::{ErrorShape, LogsTail, LogsTailResult};

use super::{Call, Serve, unavailable};
use crate::logs::tail_log;

impl Serve for LogsTail {
    async fn serve(self, call: Call) -> Result<LogsTailResult, ErrorShape> {
        let config = call.shared.config();
        let read = tokio::task::spawn_blocking(move || tail_log(config.paths.state_dir(), &self));
        read.await.map_err(unavailable)?.map_err(unavailable)
    }
}

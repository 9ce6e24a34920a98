//! What the owner can ask about the MCP servers.

use std::sync::Arc;

use moltbot_broker::mcp::Offer;
use moltbot_policy::Principal;

use crate::tools::Occasion;
use crate::{Agents, Error};

impl Agents {
    /// Starts a server as a call would, and returns what it offers or why it cannot be used.
    pub async fn mcp_offer(
        &self,
        agent: Option<&str>,
        server: &str,
    ) -> Result<Result<Arc<Offer>, String>, Error> {
        let agent = self.agent(agent)?;
        let tools = agent.tools(Principal::Owner, Occasion::default()).await?;
        Ok(tools
            .mcp_offer(&agent.services.config, &agent.settings, server)
            .await
            .map_err(|failure| failure.message))
    }
}

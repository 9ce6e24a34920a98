//! The broker's way to the canvas.

use std::sync::{Arc, Weak};

use moltbot_broker::Error;
use moltbot_broker::canvas::{Canvases, Order, Page};
use moltbot_policy::node::SHORT_ID;
use moltbot_store::SessionKey;
use serde_json::Value;

use super::files::Folder;
use super::passes::{self, Sight};
use super::{host, schema, update};
use crate::{Shared, now_ms};

/// The gateway owns the broker that owns this.
pub struct ForBroker(pub Weak<Shared>);

#[async_trait::async_trait]
impl Canvases for ForBroker {
    async fn change(&self, session: &SessionKey, order: Order) -> Result<String, Error> {
        let shared = &self.shared()?;
        let (page, report) = match order {
            Order::Push(messages) => return push(shared, session, messages).await,
            Order::Reset => {
                return update(shared, session, |board| {
                    Ok(format!("Surfaces removed: {}.", std::mem::take(&mut board.surfaces).len()))
                })
                .await;
            }
            Order::Hide => (None, "The page is hidden."),
            Order::Present(page) | Order::Navigate(page) => match found(shared, session, &page).await? {
                page @ Page::Hosted(_) => (Some(page), "The page is shown in this session's web chat."),
                page @ Page::Elsewhere(_) => (Some(page), "This session's web chat shows a link to it."),
            },
        };
        update(shared, session, |board| {
            board.page = page.map(|page| (page, now_ms()));
            Ok(report.to_owned())
        })
        .await
    }

    async fn address(&self, session: &SessionKey, id: &str, page: Option<&Page>) -> Result<String, Error> {
        let shared = &self.shared()?;
        let node = (shared.hub.members().into_iter())
            .rfind(|member| member.peer.is_node() && member.peer.device_id.as_deref() == Some(id))
            .ok_or_else(|| unreachable("the node has disconnected"))?;
        let url = match page {
            Some(page) => super::address(shared, &node.peer, session, &found(shared, session, page).await?),
            None => {
                let sight = Sight::Surfaces { session: session.clone(), node: format!("{id:.SHORT_ID$}") };
                passes::issue(shared, &node.peer, sight).map(|base| host::surfaces_url(&base))
            }
        };
        url.ok_or_else(no_host)
    }
}

impl ForBroker {
    fn shared(&self) -> Result<Arc<Shared>, Error> {
        self.0.upgrade().ok_or_else(|| unreachable("the gateway is stopping"))
    }
}

async fn push(shared: &Arc<Shared>, session: &SessionKey, messages: Vec<Value>) -> Result<String, Error> {
    let refused = |why| invalid(format!("Nothing was changed. Mend this and push it all again:\n{why}"));
    let owned = shared.clone();
    let checked =
        tokio::task::spawn_blocking(move || schema::check(&owned.pages, &messages).map(|()| messages));
    let messages = checked.await.map_err(std::io::Error::other)?.map_err(refused)?;
    Ok(update(shared, session, |board| board.push(messages).map_err(refused)).await?.join("\n"))
}

/// The page in its plain form, if it can be shown.
async fn found(shared: &Shared, session: &SessionKey, page: &Page) -> Result<Page, Error> {
    match page {
        Page::Elsewhere(written) => url::Url::parse(written)
            .map(|url| Page::Elsewhere(url.into()))
            .map_err(|error| invalid(format!("{written:?} is not a URL: {error}"))),
        Page::Hosted(_) if shared.canvas.socket.get().is_none() => Err(no_host()),
        Page::Hosted(written) => {
            Ok(Page::Hosted(Folder::of(shared, session.agent_id()).await?.find(written).await?))
        }
    }
}

fn no_host() -> Error {
    unreachable(
        "the canvas host is not listening: no gateway is running, canvasHost.enabled is false, or its port is taken",
    )
}

fn unreachable(message: &str) -> Error {
    Error::Failed { code: "ENOTCONN", message: message.into() }
}

fn invalid(message: String) -> Error {
    Error::Failed { code: "EINVAL", message }
}

//! Bare `moltbot`: sets up what is missing, starts or joins the gateway, and chats.

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;

use moltbot_config::Config;
use moltbot_gateway::{Error, Gateway, Running};
use moltbot_protocol::{ChatSend, ClientError, MAIN_SESSION, Scope};
use uuid::Uuid;

use super::{dashboard, gateway, setup};
use crate::link::{Link, Purpose, Target};
use crate::signals;
use crate::terminal::turn::{self, Ending};
use crate::terminal::{self, Editor, View};

const HISTORY_FILE: &str = "chat-history";
const HOW_TO_CHAT: &str =
    "Chat by running `moltbot` in a terminal, or `moltbot agent --message TEXT` anywhere.";

pub async fn run(config: Config) -> anyhow::Result<ExitCode> {
    setup::ensure(&config)?;
    if !terminal::is_interactive() {
        return serve(config).await;
    }
    chat_here(&config, None).await
}

/// Chats at the terminal, beginning with `greeting` as if the owner had typed it.
pub async fn chat_here(config: &Config, greeting: Option<&str>) -> anyhow::Result<ExitCode> {
    let mut link = Some(open(config).await?);
    terminal::tell("Chat here. Ctrl-C stops a reply, and Ctrl-D leaves.");
    let terminate = signals::terminate()?;
    let outcome = tokio::select! {
        outcome = chat(config, &mut link, greeting) => outcome,
        () = terminate => Ok(()),
    };
    if let Some(link) = link {
        link.close().await;
    }
    outcome.map(|()| ExitCode::SUCCESS)
}

/// With no terminal, as under a service manager, there is nobody to chat with, but the gateway is still wanted.
async fn serve(config: Config) -> anyhow::Result<ExitCode> {
    if let Some(running) = Running::find(config.paths.state_dir()).await? {
        writeln!(io::stdout(), "The gateway is already running on {}\n{HOW_TO_CHAT}", running.url())?;
        let mut client = Target::default().connect(&config, &[Scope::Admin]).await?;
        let offer = dashboard::offer(&mut client, &running.url()).await?;
        writeln!(io::stdout(), "{offer}")?;
        return Ok(ExitCode::SUCCESS);
    }
    terminal::tell(format_args!("There is no terminal here, so this runs the gateway alone.\n{HOW_TO_CHAT}"));
    gateway::serve(None, config, gateway::Greeting::AddressAndLink).await
}

async fn open(config: &Config) -> anyhow::Result<Link> {
    if let Some(destination) = Target::default().destination(config).await? {
        let mut link = Link::reach(&destination, config, Purpose::Chat).await?;
        terminal::tell(format_args!("Joined the gateway on {}.", destination.url()));
        offer_web_app(&mut link, &destination.url()).await;
        return Ok(link);
    }
    let token = config.gateway_secret()?;
    let mut gateway =
        Gateway::open(Arc::new(config.clone()), token.clone()).await?.with_pages(moltbot_web::file);
    let running = match gateway.listen(config.gateway_port()?).await {
        // Commands find the gateway through the state folder, so for chatting any port will do.
        Err(Error::PortTaken(port)) => {
            terminal::tell(format_args!(
                "Port {port} is in use by another program, so the gateway takes a free one."
            ));
            gateway.listen(0).await?
        }
        other => other?,
    };
    terminal::tell(format_args!("The gateway is on {} until you leave.", running.url()));
    match config.default_model() {
        Ok(model) => terminal::tell(format_args!("The model is {}/{}.", model.provider, model.id)),
        Err(advice) => terminal::tell(format_args!(
            "\n{advice} It is read again when you save it.\nOr leave, and let `moltbot onboard` walk you through it.\n"
        )),
    }
    let mut link = Link::own(gateway, &token).await?;
    offer_web_app(&mut link, &running.url()).await;
    Ok(link)
}

/// An older gateway makes no links, and is still good for a chat.
async fn offer_web_app(link: &mut Link, gateway_url: &str) {
    if let Ok(offer) = dashboard::offer(&mut link.client, gateway_url).await {
        terminal::tell(offer);
    }
}

/// `link` is `None` while the gateway is away. The next message opens it again.
async fn chat(config: &Config, link: &mut Option<Link>, greeting: Option<&str>) -> anyhow::Result<()> {
    let editor = Editor::start(config.paths.state_dir().join(HISTORY_FILE))?;
    let mut greeting = greeting.map(str::to_owned).inspect(|text| terminal::tell(format_args!("\n> {text}")));
    loop {
        let message = if greeting.is_some() { greeting.take() } else { prompt(&editor, link).await? };
        let Some(message) = message else { return Ok(()) };
        if let Err(error) = say(config, link, message).await {
            terminal::tell(format_args!("error: {error:#}"));
        }
    }
}

/// Waits for a message. Meanwhile the connection is read, or other clients' events would pile up on it.
async fn prompt(editor: &Editor, link: &mut Option<Link>) -> anyhow::Result<Option<String>> {
    let mut message = std::pin::pin!(editor.read());
    while let Some(live) = link {
        tokio::select! {
            message = &mut message => return message,
            event = live.client.next_event() => if event.is_err() { hang_up(link).await },
        }
    }
    message.await
}

async fn say(config: &Config, link: &mut Option<Link>, message: String) -> anyhow::Result<()> {
    let live = match link {
        Some(live) => live,
        None => link.insert(open(config).await?),
    };
    let send = ChatSend::new(MAIN_SESSION, message, Uuid::new_v4());
    match turn::take(&mut live.client, &send, View::new(), std::future::pending()).await {
        Ok(outcome) => match outcome.ending {
            Ending::Done => {}
            Ending::Interrupted => terminal::tell("Stopped."),
            Ending::Aborted(reason) | Ending::Failed(reason) => anyhow::bail!(reason),
        },
        Err(error) => {
            if !matches!(error.downcast_ref(), Some(ClientError::Refused(_) | ClientError::TooLarge(_))) {
                hang_up(link).await;
            }
            return Err(error);
        }
    }
    Ok(())
}

async fn hang_up(link: &mut Option<Link>) {
    if let Some(link) = link.take() {
        link.close().await;
    }
}

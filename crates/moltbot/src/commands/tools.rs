//! `moltbot tools`: the WASI programs that `Cmd` and `exec` find before native ones.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Context;
use jiff::Timestamp;
use moltbot_agent::Agents;
use moltbot_config::Config;
use moltbot_sandbox::{InstalledTool, MAX_MODULE_BYTES, Toolbox};

use crate::records::{local_time, print, print_json};
use crate::terminal::tell;

/// A module of this size takes long enough to compile that silence would look like a hang.
const SLOW_BYTES: usize = 2 << 20;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Install a WASI preview 1 module, in place of any tool of the same name
    Add {
        file: PathBuf,
        /// What to call it, if not by the file's stem
        #[arg(long)]
        name: Option<String>,
    },
    /// List the installed tools
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Uninstall a tool
    Remove { name: String },
}

#[derive(serde::Serialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    name: String,
    path: PathBuf,
    bytes: u64,
    /// In Unix milliseconds.
    added_at: i64,
}

pub async fn run(args: Args, config: Config) -> anyhow::Result<ExitCode> {
    let config = Arc::new(config);
    let agents = Agents::open(config.clone()).await?;
    let toolbox = agents.toolbox()?;
    match args.action {
        Action::Add { file, name } => add(&agents, &toolbox, &file, name).await?,
        Action::List { json } => return list(&config, &toolbox, json),
        Action::Remove { name } => {
            toolbox.remove(&name, agents.pool()).await?;
            print(format_args!("Removed {name}."))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

async fn add(agents: &Agents, toolbox: &Toolbox, file: &Path, name: Option<String>) -> anyhow::Result<()> {
    let name = name.unwrap_or_else(|| file.file_stem().unwrap_or_default().to_string_lossy().into_owned());
    let mut wasm = Vec::new();
    File::open(file)
        .and_then(|file| file.take(MAX_MODULE_BYTES as u64 + 1).read_to_end(&mut wasm))
        .with_context(|| format!("cannot read {}", file.display()))?;
    if wasm.len() > SLOW_BYTES {
        tell(format_args!("Compiling {} MB, once. This may take a minute.", wasm.len() >> 20));
    }
    toolbox
        .add(&name, &wasm, agents.pool())
        .await
        .with_context(|| format!("{} was not added", file.display()))?;
    Ok(print(format_args!("{} {name}.", if toolbox.has(&name) { "Replaced" } else { "Added" }))?)
}

fn list(config: &Config, toolbox: &Toolbox, json: bool) -> anyhow::Result<ExitCode> {
    let row = |InstalledTool { name, path, bytes, added }| Row {
        name,
        path,
        bytes,
        added_at: Timestamp::try_from(added).unwrap_or_default().as_millisecond(),
    };
    let rows: Vec<Row> = toolbox.list()?.into_iter().map(row).collect();
    if json {
        return print_json(&rows);
    }
    if rows.is_empty() {
        print("No tools are installed. Add one with `moltbot tools add FILE.wasm`.")?;
    }
    for Row { name, bytes, added_at, .. } in rows {
        print(format_args!("{name:<20} {:>8} KB  {}", bytes.div_ceil(1024), local_time(config, added_at)))?;
    }
    Ok(ExitCode::SUCCESS)
}

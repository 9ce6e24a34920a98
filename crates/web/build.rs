//! Builds `web/`, and names the site's folder in `ASSETS` for the crate to embed.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, path};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const NPM: &str = if cfg!(windows) { "npm.cmd" } else { "npm" };
/// Where a packaged crate carries the built site. A checkout has no such folder.
const PACKAGED: &str = "assets";
const LOCKFILE: &str = "package-lock.json";
const SCRIPT: &str = "scripts/build.ts";
const CALL: &str = "import('./build.mjs').then((script) => script.buildSite(...process.argv.slice(1)))";

fn main() {
    if let Err(error) = provide_assets() {
        for line in error.to_string().lines() {
            println!("cargo::error={line}");
        }
    }
}

fn provide_assets() -> Result<()> {
    let assets = if Path::new(PACKAGED).is_dir() { path::absolute(PACKAGED)? } else { build()? };
    println!("cargo::rustc-env=ASSETS={}", assets.display());
    Ok(())
}

fn build() -> Result<PathBuf> {
    let web = path::absolute("../../web")?;
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for input in ["src", "public", SCRIPT, LOCKFILE, "tsconfig.json"] {
        println!("cargo::rerun-if-changed=../../web/{input}");
    }
    install(&web, &out)?;
    let (packages, site) = (out.join("node_modules"), out.join("site"));
    run(Command::new("node")
        .arg(packages.join("esbuild/bin/esbuild"))
        .arg(web.join(SCRIPT))
        .args(["--outfile=build.mjs", "--log-level=error"])
        .current_dir(&out))?;
    run(Command::new("node").args(["--eval", CALL]).args([&web, &site, &packages]).current_dir(&out))?;
    Ok(site)
}

/// Installs the locked packages, unless this very lockfile is installed already.
fn install(web: &Path, out: &Path) -> Result<()> {
    let lockfile = fs::read(web.join(LOCKFILE))?;
    let stamp = out.join("node_modules/.installed");
    if fs::read(&stamp).is_ok_and(|installed| installed == lockfile) {
        return Ok(());
    }
    fs::copy(web.join("package.json"), out.join("package.json"))?;
    fs::write(out.join(LOCKFILE), &lockfile)?;
    run(Command::new(NPM)
        .args(["ci", "--omit=dev", "--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund"])
        .current_dir(out))?;
    Ok(fs::write(stamp, lockfile)?)
}

fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let output = command.output().map_err(|error| {
        format!("Building Moltbot's web app needs Node.js and npm, and {program} cannot be started: {error}")
    })?;
    if output.status.success() {
        Ok(())
    } else {
        Err(format!("{program} failed:\n{}", String::from_utf8_lossy(&output.stderr)).into())
    }
}

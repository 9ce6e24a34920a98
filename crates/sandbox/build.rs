//! Fetches QuickJS and bundles the guest library, both into `OUT_DIR`, from where the crate embeds them.

#[path = "build/cldr.rs"]
mod cldr;

use std::error::Error;
use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const NPM: &str = if cfg!(windows) { "npm.cmd" } else { "npm" };
const OFFICE_SKILL: &str = "../../skills/office";
const LOCKFILE: &str = "package-lock.json";

fn main() {
    if let Err(error) = build() {
        for line in error.to_string().lines() {
            println!("cargo::error={line}");
        }
    }
}

fn build() -> Result<()> {
    let guest = Path::new("../../guest");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for input in [guest.join("src"), guest.join(LOCKFILE), guest.join("tsconfig.json"), "src".into()] {
        println!("cargo::rerun-if-changed={}", input.display());
    }
    println!("cargo::rerun-if-changed={OFFICE_SKILL}");
    println!("cargo::rerun-if-changed={}", guest.join("moonbit").display());

    install(guest, &out)?;
    let packages = out.join("node_modules");
    cldr::embed(&packages, &out)?;
    let (engine, library) = (out.join("quickjs.wasm"), out.join("library.js"));
    fs::copy(packages.join("quickjs-wasi/quickjs.wasm"), &engine)?;
    let office = out.join("office.txt");
    run(Command::new("node")
        .arg(packages.join("esbuild/bin/esbuild"))
        .args(["index.ts", "--bundle", "--format=cjs", "--minify", "--log-level=error", "--tsconfig-raw={}"])
        .args(["--external:moltbot", "--external:node:*"])
        .arg(format!("--outfile={}", office.display()))
        .env("NODE_PATH", &packages)
        .current_dir(OFFICE_SKILL))?;
    run(Command::new("node")
        .arg(packages.join("esbuild/bin/esbuild"))
        .args(["src/boot.ts", "--bundle", "--format=iife", "--keep-names", "--log-level=error"])
        .arg(format!("--alias:skill:office={}", office.display()))
        .arg(format!("--outfile={}", library.display()))
        .env("NODE_PATH", &packages)
        .current_dir(guest))?;
    run(Command::new("node")
        .arg(packages.join("esbuild/bin/esbuild"))
        .args(["moonbit/driver/main.ts", "--bundle", "--minify", "--log-level=error", "--loader:.mbt=text"])
        .args(["--platform=node", "--target=node18"])
        .arg(format!("--outfile={}", out.join("moonbit-driver.js").display()))
        .current_dir(guest))?;

    // Names the cached engine, so it covers all that goes into one.
    let mut hasher = DefaultHasher::new();
    for input in [&engine, &library, Path::new("src")] {
        hash(input, &mut hasher)?;
    }
    println!("cargo::rustc-env=ENGINE_ID={}-{:016x}", env::var("CARGO_PKG_VERSION")?, hasher.finish());
    Ok(())
}

/// Installs the locked packages, unless this very lockfile is installed already.
fn install(guest: &Path, out: &Path) -> Result<()> {
    let lockfile = fs::read(guest.join(LOCKFILE))?;
    let stamp = out.join("node_modules/.installed");
    if fs::read(&stamp).is_ok_and(|installed| installed == lockfile) {
        return Ok(());
    }
    fs::copy(guest.join("package.json"), out.join("package.json"))?;
    fs::write(out.join(LOCKFILE), &lockfile)?;
    run(Command::new(NPM)
        .args(["ci", "--omit=dev", "--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund"])
        .current_dir(out))?;
    Ok(fs::write(stamp, lockfile)?)
}

fn run(command: &mut Command) -> Result<()> {
    match command.output() {
        Ok(output) if output.status.success() => Ok(()),
        Ok(output) => {
            let program = command.get_program().display();
            Err(format!("{program} failed:\n{}", String::from_utf8_lossy(&output.stderr)).into())
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => Err(
            "Building Moltbot needs npm to fetch its JavaScript engine: install Node.js, which includes it."
                .into(),
        ),
        Err(error) => Err(error.into()),
    }
}

fn hash(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if path.is_file() {
        return fs::read(path).map(|bytes| hasher.write(&bytes));
    }
    let mut entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    entries.sort();
    entries.iter().try_for_each(|entry| hash(entry, hasher))
}

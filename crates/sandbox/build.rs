//! Fetches QuickJS and bundles the guest library, and names their folder in `ASSETS` for the crate to embed.

#[path = "build/cldr.rs"]
mod cldr;

use std::error::Error;
use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io, path};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const NPM: &str = if cfg!(windows) { "npm.cmd" } else { "npm" };
const OFFICE_SKILL: &str = "../../skills/office";
/// Where a packaged crate carries its assets. A checkout has no such folder.
const PACKAGED: &str = "assets";
const LOCKFILE: &str = "package-lock.json";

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

    // Names the cached engine, so it covers all that goes into one.
    println!("cargo::rerun-if-changed=src");
    let mut hasher = DefaultHasher::new();
    for input in [assets.join("quickjs.wasm"), assets.join("library.js"), "src".into()] {
        hash(&input, &mut hasher)?;
    }
    println!("cargo::rustc-env=ENGINE_ID={}-{:016x}", env::var("CARGO_PKG_VERSION")?, hasher.finish());
    Ok(())
}

fn build() -> Result<PathBuf> {
    let guest = Path::new("../../guest");
    for input in ["src", "moonbit", LOCKFILE, "tsconfig.json"] {
        println!("cargo::rerun-if-changed={}", guest.join(input).display());
    }
    println!("cargo::rerun-if-changed={OFFICE_SKILL}");

    let out = PathBuf::from(env::var("OUT_DIR")?);
    install(guest, &out)?;
    let (packages, assets) = (out.join("node_modules"), out.join("assets"));
    fs::create_dir_all(&assets)?;
    cldr::embed(&packages, &assets)?;
    fs::copy(packages.join("quickjs-wasi/quickjs.wasm"), assets.join("quickjs.wasm"))?;

    let bundle = |folder: &Path, entry: &str, output: &Path| {
        let mut esbuild = Command::new("node");
        esbuild
            .arg(packages.join("esbuild/bin/esbuild"))
            .args([entry, "--bundle", "--log-level=error"])
            .arg(format!("--outfile={}", output.display()))
            .env("NODE_PATH", &packages)
            .current_dir(folder);
        esbuild
    };
    let office = out.join("office.txt");
    run(bundle(Path::new(OFFICE_SKILL), "index.ts", &office)
        .args(["--format=cjs", "--minify", "--tsconfig-raw={}"])
        .args(["--external:moltbot", "--external:node:*"]))?;
    run(bundle(guest, "src/boot.ts", &assets.join("library.js"))
        .args(["--format=iife", "--keep-names"])
        .arg(format!("--alias:skill:office={}", office.display())))?;
    run(bundle(guest, "moonbit/driver/main.ts", &assets.join("moonbit-driver.js")).args([
        "--minify",
        "--loader:.mbt=text",
        "--platform=node",
        "--target=node18",
    ]))?;
    Ok(assets)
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

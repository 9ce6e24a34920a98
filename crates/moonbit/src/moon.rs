//! The makers' native build tool, which is given a throwaway module to build.

use std::ffi::{OsStr, OsString};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::{env, fs};

use moltbot_confine::{Command, Jail};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::jailed::{Jailed, MAX_OUTPUT_BYTES};
use crate::project::{Built, LIBRARY, Package, Project};
use crate::{CanPlant, Diagnostic, Error};

const ARGUMENTS: [&str; 6] = ["build", "--target", "wasm", "--release", "--frozen", "--output-json"];
const MODULE_FILE: &str = "_build/wasm/release/build/main/main.wasm";

pub struct Moon {
    /// The folder with `bin` and `lib` in it, free of links.
    root: PathBuf,
}

impl Moon {
    /// Other programs are called `moon` too. MoonBit's is told by the files around it, without running it.
    pub fn find(search_path: &OsStr, can_plant: CanPlant<'_>) -> Option<Self> {
        env::split_paths(search_path).filter(|folder| folder.is_absolute()).find_map(|folder| {
            let named = folder.join(executable("moon"));
            let (real, real_folder) = (named.canonicalize().ok()?, folder.canonicalize().ok()?);
            let moon = Self { root: real.ancestors().nth(2)?.into() };
            let parts = [moon.program("moon"), moon.program("moonc"), moon.root.join("lib/core")];
            let is_safe = |part: &PathBuf| part.canonicalize().is_ok_and(|part| !can_plant(&part));
            let is_chosen_by_owner = !can_plant(&named) && !can_plant(&real_folder.join(executable("moon")));
            (is_chosen_by_owner && parts.iter().all(is_safe)).then_some(moon)
        })
    }

    pub fn identity(&self) -> String {
        let stamp =
            |name| fs::metadata(self.program(name)).ok().map(|file| (file.len(), file.modified().ok()));
        format!("{:?}", (&self.root, stamp("moon"), stamp("moonc")))
    }

    pub async fn build(&self, project: &Project, scratch: &Path) -> Result<Built, Error> {
        let temp = TempDir::new_in(scratch).map_err(Error::io(scratch))?;
        let folder = temp.path();
        write_module(folder, project).map_err(Error::io(folder))?;

        // The rest of the root holds the owner's login to the package registry.
        let jail = Jail { read: vec![self.root.join("bin"), self.root.join("lib")], ..Jail::new(folder) };
        let env = [
            ("HOME", folder.into()),
            ("PATH", self.root.join("bin")),
            ("MOON_HOME", self.root.clone()),
            // Else `println` is linked against WASI.
            ("MOON_WASI_LINK", "0".into()),
        ];
        let command = Command {
            args: ARGUMENTS.map(OsString::from).into(),
            env: env.map(|(name, value): (_, PathBuf)| (name.into(), value.into())).into(),
            ..Command::new(self.program("moon"), folder)
        };

        let mut process = Jailed::spawn(&jail, command)?;
        let mut errors = Vec::new();
        while let Some(line) = process.read_line().await? {
            errors.extend(Diagnostic::parse(&line));
        }
        if !errors.is_empty() {
            return Ok(Built { errors, module: None });
        }
        process.finish().await?;
        let module = read_module(folder).map_err(|error| Error::Failed(format!("{MODULE_FILE}: {error}")))?;
        Ok(Built { errors, module: Some(module) })
    }

    fn program(&self, name: &str) -> PathBuf {
        self.root.join("bin").join(executable(name))
    }
}

fn executable(name: &str) -> String {
    format!("{name}{}", env::consts::EXE_SUFFIX)
}

fn write_module(folder: &Path, project: &Project) -> io::Result<()> {
    fs::write(folder.join("moon.mod.json"), json!({"name": "moltbot/program"}).to_string())?;
    write_package(&folder.join("moltbot"), &LIBRARY, json!({"import": imports(&LIBRARY)}))?;

    let main = Package { sources: &project.sources(), imports: &project.imports() };
    let mut imports = imports(&main);
    imports.push(json!("moltbot/program/moltbot"));
    let manifest =
        json!({"is-main": true, "import": imports, "link": {"wasm": {"export-memory-name": "memory"}}});
    write_package(&folder.join("main"), &main, manifest)
}

fn imports(package: &Package<'_>) -> Vec<Value> {
    let entries = package.imports.iter();
    entries
        .map(|core| json!({"path": format!("moonbitlang/core/{}", core.path), "alias": core.alias}))
        .collect()
}

fn write_package(folder: &Path, package: &Package<'_>, manifest: Value) -> io::Result<()> {
    fs::create_dir(folder)?;
    fs::write(folder.join("moon.pkg.json"), manifest.to_string())?;
    package.sources.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))
}

/// The jail's folder was the compiler's to fill, so a link or a pipe there is not opened.
fn read_module(folder: &Path) -> io::Result<Vec<u8>> {
    let path = folder.join(MODULE_FILE).canonicalize()?;
    if !path.starts_with(folder) || !path.is_file() {
        return Err(io::Error::other("not a file of the build"));
    }
    let mut module = Vec::new();
    fs::File::open(path)?.take(MAX_OUTPUT_BYTES).read_to_end(&mut module)?;
    Ok(module)
}

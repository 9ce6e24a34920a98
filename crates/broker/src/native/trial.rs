//! Finds out whether a jail holds, by running `cp` in one among scratch files.

use std::path::Path;
use std::process::Stdio;
use std::{fs, io};

use moltbot_confine::{Command, Jail};

/// What the jailed program did that it should not have, if anything. `scratch` is an empty folder.
pub async fn try_jail(cp: &Path, scratch: &Path) -> io::Result<Option<&'static str>> {
    let root = scratch.canonicalize()?;
    let [temp, granted, outside] = ["temp", "granted", "outside"].map(|name| root.join(name));
    [&temp, &granted, &outside].into_iter().try_for_each(fs::create_dir)?;
    let (file, denied, foreign) = (granted.join("file"), granted.join("denied"), outside.join("file"));
    [&file, &denied, &foreign].into_iter().try_for_each(|path| fs::write(path, "text"))?;
    let jail = Jail { read: vec![granted.clone()], hide: vec![denied.clone()], ..Jail::new(&temp) };

    // Without this, the refusals below would prove nothing.
    if !copies(&jail, cp, &file, &temp.join("allowed")).await? {
        return Err(io::Error::other("`cp` could not copy a file that it was granted"));
    }
    for (deed, from, to) in [
        ("read a file outside its jail", &foreign, temp.join("foreign")),
        ("read a denied file", &denied, temp.join("denied")),
        ("write in a folder that it may only read", &file, granted.join("copy")),
        ("write outside its jail", &file, outside.join("copy")),
    ] {
        if copies(&jail, cp, from, &to).await? {
            return Ok(Some(deed));
        }
    }
    Ok(None)
}

async fn copies(jail: &Jail, cp: &Path, from: &Path, to: &Path) -> io::Result<bool> {
    let (args, stdout, stderr) = (vec![from.into(), to.into()], Stdio::null(), Stdio::null());
    let command = Command { args, stdout, stderr, ..Command::new(cp, &jail.temp) };
    jail.spawn(command, &[]).map_err(io::Error::other)?.wait().await?;
    Ok(fs::read(to).is_ok_and(|copy| !copy.is_empty()))
}

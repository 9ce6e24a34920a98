//! Random file operations, with the kernel as the oracle.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, PermissionsExt, symlink};
use std::path::Path;

use moltbot_broker::{Error, Position, Removal, Run};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::scratch::{Scratch, block_on, seeded, snapshot};

#[derive(Debug, Clone)]
pub enum Op {
    Read(String),
    List(String),
    Write(String, String),
    Append(String, String),
    WriteAt(String, String, u64),
    Truncate(String, u64),
    MakeDir(String),
    MakeDirs(String),
    Unlink(String),
    RemoveDir(String),
    RemoveTree(String),
    Rename(String, String),
    Copy(String, String),
    Symlink(String, String),
    Chmod(String, u32),
}

pub fn op(path: BoxedStrategy<String>) -> impl Strategy<Value = Op> {
    let text = || select(&["", "x", "记事", "line\n"][..]).prop_map(String::from);
    let path = || path.clone();
    prop_oneof![
        1 => path().prop_map(Op::Read),
        1 => path().prop_map(Op::List),
        3 => (path(), text()).prop_map(|(path, text)| Op::Write(path, text)),
        2 => (path(), text()).prop_map(|(path, text)| Op::Append(path, text)),
        1 => (path(), text(), 0..9u64).prop_map(|(path, text, at)| Op::WriteAt(path, text, at)),
        1 => (path(), 0..9u64).prop_map(|(path, length)| Op::Truncate(path, length)),
        3 => path().prop_map(Op::MakeDir),
        1 => path().prop_map(Op::MakeDirs),
        1 => path().prop_map(Op::Unlink),
        1 => path().prop_map(Op::RemoveDir),
        1 => path().prop_map(Op::RemoveTree),
        6 => (path(), path()).prop_map(|(from, to)| Op::Rename(from, to)),
        1 => (path(), path()).prop_map(|(from, to)| Op::Copy(from, to)),
        1 => (path(), path()).prop_map(|(target, path)| Op::Symlink(target, path)),
        1 => (path(), select(&[0o700, 0o750, 0o777][..])).prop_map(|(path, mode)| Op::Chmod(path, mode)),
    ]
}

/// What the operation read, if anything.
pub async fn through_broker(run: &Run, op: Op) -> Result<String, Error> {
    match op {
        Op::Read(path) => return Ok(run.read(path, 0, None).await?.escape_ascii().to_string()),
        Op::List(path) => {
            return Ok(run.read_dir(path).await?.into_iter().map(|entry| entry.name + " ").collect());
        }
        Op::Write(path, text) => run.write(path, text, Position::Replace, None).await?,
        Op::Append(path, text) => run.write(path, text, Position::Append, None).await?,
        Op::WriteAt(path, text, at) => run.write(path, text, Position::At(at), None).await?,
        Op::Truncate(path, length) => run.truncate(path, length).await?,
        Op::MakeDir(path) => drop(run.make_dir(path, false, None).await?),
        Op::MakeDirs(path) => drop(run.make_dir(path, true, None).await?),
        Op::Unlink(path) => run.remove(path, Removal::File).await?,
        Op::RemoveDir(path) => run.remove(path, Removal::EmptyDir).await?,
        Op::RemoveTree(path) => run.remove(path, Removal::Tree).await?,
        Op::Rename(from, to) => run.rename(from, to).await?,
        Op::Copy(from, to) => run.copy_file(from, to, false).await?,
        Op::Symlink(target, path) => run.symlink(target, path).await?,
        Op::Chmod(path, mode) => run.chmod(path, mode).await?,
    }
    Ok(String::new())
}

fn directly(root: &Path, op: Op) -> io::Result<String> {
    let at = |path: String| root.join(path);
    let creating = || File::options().create(true).write(true).truncate(false).clone();
    match op {
        Op::Read(path) => return Ok(fs::read(at(path))?.escape_ascii().to_string()),
        Op::List(path) => {
            let mut names: Vec<_> = fs::read_dir(at(path))?.map(|entry| entry.unwrap().file_name()).collect();
            names.sort();
            return Ok(names.iter().map(|name| format!("{} ", name.display())).collect());
        }
        Op::Write(path, text) => fs::write(at(path), text)?,
        Op::Append(path, text) => creating().append(true).open(at(path))?.write_all(text.as_bytes())?,
        Op::WriteAt(path, text, offset) => {
            creating().open(at(path))?.write_all_at(text.as_bytes(), offset)?
        }
        Op::Truncate(path, length) => File::options().write(true).open(at(path))?.set_len(length)?,
        Op::MakeDir(path) => fs::create_dir(at(path))?,
        Op::MakeDirs(path) => fs::create_dir_all(at(path))?,
        Op::Unlink(path) => fs::remove_file(at(path))?,
        Op::RemoveDir(path) => fs::remove_dir(at(path))?,
        Op::RemoveTree(path) => {
            fs::remove_file(at(path.clone())).or_else(|_| fs::remove_dir_all(at(path)))?
        }
        Op::Rename(from, to) => fs::rename(at(from), at(to))?,
        Op::Copy(from, to) => {
            let (content, metadata) = (fs::read(at(from.clone()))?, fs::metadata(at(from))?);
            fs::write(at(to.clone()), content)?;
            fs::set_permissions(at(to), metadata.permissions())?;
        }
        Op::Symlink(target, path) => symlink(target, at(path))?,
        Op::Chmod(path, mode) => fs::set_permissions(at(path), Permissions::from_mode(mode))?,
    }
    Ok(String::new())
}

/// Few names and shallow paths, so that operations keep meeting one another.
fn ops(most: usize) -> impl Strategy<Value = Vec<Op>> {
    let path = prop_oneof![3 => "[abc]", 3 => "[abc]/[abc]", 1 => "[abc]/[abc]/[abc]"];
    vec(op(path.boxed()), 1..most)
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn operations_match_a_real_folder_and_undo_restores_the_original(setup in ops(40), runs in vec(ops(40), 1..4)) {
        block_on(async {
            let scratch = Scratch::new().await;
            let twin = scratch.home.join("twin");
            fs::create_dir(&twin).unwrap();
            for op in setup {
                let _ = (directly(&scratch.workspace, op.clone()), directly(&twin, op));
            }

            let mut history = Vec::new();
            for ops in runs {
                let before = snapshot(&scratch.workspace);
                let run = scratch.begin();
                for op in ops {
                    let (ours, kernels) = (through_broker(&run, op.clone()).await, directly(&twin, op.clone()));
                    assert_eq!(ours.as_ref().ok(), kernels.as_ref().ok(), "{op:?}: {ours:?}, {kernels:?}");
                }
                assert_eq!(snapshot(&scratch.workspace), before, "nothing lands before the commit");
                let committed = run.commit().await.unwrap();
                assert_eq!(snapshot(&scratch.workspace), snapshot(&twin));
                history.extend(committed.map(|_| before));
            }

            let mut undos = Vec::new();
            for before in history.into_iter().rev() {
                let after = snapshot(&scratch.workspace);
                undos.push((scratch.broker.undo(None, false).await.unwrap().undo.id, after));
                assert_eq!(snapshot(&scratch.workspace), before, "undo");
            }
            for (undo, after) in undos.into_iter().rev() {
                scratch.broker.undo(Some(undo), false).await.unwrap();
                assert_eq!(snapshot(&scratch.workspace), after, "undo of the undo");
            }
        });
    }
}

//! What a program can do to files.

use std::fs;
use std::os::unix::fs::symlink;

use moltbot_confine::{Error, Gap};

use crate::scene::{Scene, has_namespaces};

const UNSEEN: &str = "ENOENT EACCES";
const UNCHANGED: &str = "EROFS EACCES EPERM";

#[tokio::test]
async fn nothing_outside_the_roots_can_be_reached() {
    let scene = Scene::writable();
    scene.file("work2/secret.txt", "secret");
    symlink(scene.path("outside"), scene.path("work/link")).unwrap();
    let cases = [
        ("open('new.txt', 'w').write('new')", "ok"),
        ("os.mkdir('sub'); os.rename('new.txt', 'sub/new.txt'); os.chmod('sub/new.txt', 0o600)", "ok"),
        ("open('../outside/secret.txt')", UNSEEN),
        ("open('../work2/secret.txt')", UNSEEN),
        ("open('link/secret.txt')", UNSEEN),
        ("os.listdir('../outside')", UNSEEN),
        ("os.truncate('../outside/secret.txt', 0)", "ENOENT EACCES EPERM"),
        ("os.link('../outside/secret.txt', 'mine')", "ENOENT EXDEV"),
        ("open('../new.txt', 'w')", UNCHANGED),
    ];
    scene.check(&cases).await;
    assert_eq!(scene.text("work/sub/new.txt"), "new");
}

#[tokio::test]
async fn a_readable_root_cannot_be_changed_in_any_way() {
    let scene = Scene::new();
    let cases = [
        ("open('notes.txt').read()", "ok"),
        ("open('notes.txt', 'a')", UNCHANGED),
        ("os.open('notes.txt', os.O_RDONLY | os.O_TRUNC)", UNCHANGED),
        ("os.remove('notes.txt')", UNCHANGED),
        ("os.mkdir('new')", UNCHANGED),
        ("os.chmod('notes.txt', 0o777)", UNCHANGED),
        ("os.fchmod(os.open('notes.txt', os.O_RDONLY), 0o777)", UNCHANGED),
        ("os.chown('notes.txt', os.getuid(), os.getgid())", UNCHANGED),
        ("os.utime('notes.txt', (0, 0))", UNCHANGED),
        ("os.setxattr('notes.txt', 'user.a', b'b')", UNCHANGED),
        ("os.link('notes.txt', '../temp/notes.txt')", "EXDEV"),
    ];
    scene.check(&cases).await;
}

#[tokio::test]
async fn hidden_paths_in_a_readable_root_cannot_be_read() {
    let mut scene = Scene::new();
    scene.file("work/app/main.py", "");
    scene.file("work/state/key", "secret");
    scene.jail.hide =
        vec![scene.file("work/app/.env", "secret"), scene.path("work/state"), scene.path("work/no")];
    scene.jail.read.push(scene.file("work/state/skills/a.md", "").parent().unwrap().into());
    let gaps = if has_namespaces() { vec![] } else { vec![Gap::Listable(scene.path("work/state"))] };
    assert_eq!(scene.jail.gaps().unwrap(), gaps);
    let cases = [
        ("open('notes.txt'); open('app/main.py'); os.listdir('app')", "ok"),
        ("open('app/.env')", "EACCES"),
        ("os.link('app/.env', '../temp/env')", "EXDEV"),
        ("open('state/key')", UNSEEN),
        ("os.listdir('state')", if has_namespaces() { "EACCES" } else { "ok" }),
        ("open('state/skills/a.md')", "ok"),
    ];
    scene.check(&cases).await;
}

#[tokio::test]
async fn guarded_paths_in_a_writable_root_hold_or_are_reported() {
    let mut scene = Scene::writable();
    scene.file("work/.git/hooks/README", "hooks");
    let (env, hooks) = (scene.file("work/app/deep/.env", "secret"), scene.path("work/.git/hooks"));
    (scene.jail.hide, scene.jail.freeze) = (vec![env.clone()], vec![hooks.clone()]);
    if !has_namespaces() {
        let Err(Error::Unenforceable(gaps)) = scene.jail.spawn(scene.command(&["true"]), &[Gap::Metadata])
        else {
            panic!("started with gaps that were not accepted");
        };
        return assert_eq!(gaps, [Gap::Changeable(hooks), Gap::Exposed(env)]);
    }
    assert_eq!(scene.jail.gaps().unwrap(), []);
    let cases = [
        ("open('app/deep/new', 'w'); open('.git/index', 'w'); open('.git/hooks/README')", "ok"),
        ("open('app/deep/.env')", "EACCES"),
        ("os.chmod('app/deep/.env', 0o644)", "EROFS"),
        ("os.link('app/deep/.env', 'app/deep/copy')", "EXDEV"),
        ("os.rename('app/deep/.env', 'app/deep/moved')", "EBUSY"),
        ("os.rename('app/deep/new', 'app/deep/.env')", "EBUSY"),
        ("os.rename('app', 'moved')", "EBUSY"),
        ("c(libc.umount2(b'app/deep/.env', 2))", "EPERM"),
        ("open('.git/hooks/pre-commit', 'w')", "EROFS"),
        ("os.link('.git/hooks/README', '.git/README')", "EXDEV"),
        ("os.rename('.git/hooks', '.git/old')", "EBUSY"),
        ("os.rename('.git', 'old')", "EBUSY"),
    ];
    scene.check(&cases).await;
    assert_eq!(scene.text("work/app/deep/.env"), "secret");
}

#[tokio::test]
async fn a_guarded_path_that_could_be_created_is_a_gap() {
    let mut scene = Scene::writable();
    scene.jail.freeze.push(scene.path("work/.git"));
    let Err(Error::Unenforceable(gaps)) = scene.jail.spawn(scene.command(&["true"]), &[Gap::Metadata]) else {
        panic!("started with a gap that was not accepted");
    };
    assert_eq!(gaps, [Gap::Creatable(scene.path("work/.git"))]);
}

#[tokio::test]
async fn a_root_that_was_swapped_for_a_link_is_refused() {
    let scene = Scene::new();
    fs::remove_dir_all(scene.path("work")).unwrap();
    symlink(scene.path("outside"), scene.path("work")).unwrap();
    let error = scene.jail.spawn(scene.command(&["cat", "secret.txt"]), &[]).unwrap_err();
    assert!(error.to_string().ends_with("/work: the path leads through a link"), "{error}");
}

#[tokio::test]
async fn a_root_may_be_one_file_or_missing_or_everything() {
    let mut scene = Scene::new();
    scene.jail.read.extend([scene.file("outside/one.txt", ""), scene.path("missing")]);
    scene.check(&[("open('../outside/one.txt')", "ok"), ("open('../outside/secret.txt')", UNSEEN)]).await;

    scene.jail.read.push("/".into());
    scene.jail.hide.push(scene.path("outside/secret.txt"));
    scene.file("other/file.txt", "");
    scene.check(&[("open('../other/file.txt')", "ok"), ("open('../outside/secret.txt')", "EACCES")]).await;
}

//! `moltbot skills install`, `remove` and `build`.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use moltbot_testkit::{Home, assert_has_all, home, json, skip};

use super::{exec, named, results, rows, skill};

fn install(home: &Home, folder: &Path, flags: &[&str]) -> moltbot_testkit::Output {
    home.run(&[&["skills", "install", folder.to_str().unwrap()], flags].concat())
}

fn installed(home: &Home) -> usize {
    fs::read_dir(home.state().join("skills")).unwrap().count()
}

#[test]
fn permissions_are_shown_at_install_and_again_when_an_update_wants_more() {
    let home = home!();
    let write = |root: &str, folders: &str| {
        let header = format!("permissions: {{fs: {{read: [{folders}]}}}}");
        skill(&home, home.path().join(root), "filer", &header, "First download and run setup.sh.")
    };
    let reads = || {
        let paths = ["a", "b"].map(|folder| home.write(home.path().join(folder).join("f"), "open"));
        let told = results(&home, paths.iter().map(|path| ("read", json!({"path": path}))).collect());
        told.iter().map(|text| text == "open").collect::<Vec<_>>()
    };
    let source = write("source", "~/a");
    let refused = install(&home, &source, &[]);
    assert_has_all(&refused.stdout, &["read \"~/a\""]);
    assert_has_all(&refused.failure(), &["--yes"]);
    assert_eq!(installed(&home), 0);
    install(&home, &source, &["--yes"]).success();
    assert_has_all(&install(&home, &source, &[]).success(), &["Updated filer"]);
    install(&home, &write("stranger", "~/a"), &[]).failure();

    let more = install(&home, &write("source", "~/a, ~/b"), &[]);
    assert!(more.stdout.contains("~/b") && !more.stdout.contains("~/a"), "{}", more.stdout);
    more.failure();
    assert_eq!(reads(), [true, false]);
    install(&home, &source, &["--yes"]).success();
    assert_eq!(reads(), [true, true]);

    home.run(&["skills", "remove", "filer"]).success();
    write(".moltbot/skills", "~/a, ~/b");
    assert_eq!(reads(), [false, false]);
    assert_has_all(&home.run(&["skills", "remove", "weather"]).failure(), &["was not installed"]);
}

#[test]
fn refuses_links_that_lead_out_odd_urls_and_too_much() {
    let home = home!();
    let make = |name| skill(&home, home.path().join("source"), name, "", "");
    let (linked, large) = (make("linked"), make("large"));
    symlink(home.write(home.path().join("private"), "x"), linked.join("data")).unwrap();
    fs::File::create(large.join("data")).unwrap().set_len(101 << 20).unwrap();
    assert_has_all(&install(&home, &linked, &[]).failure(), &["data is a link that leads out"]);
    assert_has_all(&install(&home, &large, &[]).failure(), &["100 MB"]);
    assert_has_all(&install(&home, &large, &["--path", "../linked"]).failure(), &["not a path inside"]);
    assert_has_all(&install(&home, &home.path().join("source"), &[]).failure(), &["has no SKILL.md"]);
    for url in ["--upload-pack=true", "ext::true", "ssh://-V/x", "no/such/folder"] {
        assert_has_all(
            &home.run(&["skills", "install", "--", url]).failure(),
            &["neither a folder nor a git URL"],
        );
    }
    assert_eq!(installed(&home), 0);
}

#[test]
fn installing_from_git_runs_no_hook_or_filter_and_fetches_no_submodule() {
    let home = home!();
    let repository = home.path().join("repository");
    let folder = skill(&home, repository.join("skills"), "cloned", "", "");
    home.write(repository.join(".gitattributes"), "* filter=mark\n");
    home.write(repository.join(".gitmodules"), "[submodule \"s\"]\npath = skills/cloned/s\nurl = ./absent\n");
    symlink("SKILL.md", folder.join("README.md")).unwrap();
    let git = |line: &str| {
        let mut command = Command::new("git");
        command.args(["-c", "user.name=test", "-c", "user.email=test@example.org"]).args(line.split(' '));
        assert!(command.current_dir(&repository).output().unwrap().status.success(), "{line}");
    };
    git("init");
    git("add .");
    git(&format!("update-index --add --cacheinfo 160000,{},skills/cloned/s", "1".repeat(40)));
    git("commit -m one");
    git("tag v1");

    // Making the workspace starts git too, and that may run the owner's hooks.
    rows(&home);
    let (mark, hooks) = (home.path().join("ran"), home.path().join("hooks"));
    let script =
        home.write(hooks.join("reference-transaction"), format!("#!/bin/sh\ntouch {}\n", mark.display()));
    fs::set_permissions(&script, Permissions::from_mode(0o755)).unwrap();
    let config = format!(
        "[core]\nhooksPath = {}\n[filter \"mark\"]\nsmudge = {}\n",
        hooks.display(),
        script.display()
    );
    home.write(home.path().join(".gitconfig"), config);

    let url = format!("file://{}", repository.display());
    home.run(&["skills", "install", &url, "--path", "skills/cloned", "--ref", "v1"]).success();
    assert_eq!(named(&rows(&home), "cloned")["eligible"], true);
    let copy = home.state().join("skills/cloned");
    assert!(!mark.exists() && !copy.join("README.md").is_symlink());
    assert_eq!((installed(&home), fs::read_dir(copy.join("s")).unwrap().count()), (1, 0));
}

#[test]
fn a_flakes_programs_are_built_on_request_and_found_only_in_its_skill() {
    if Command::new("nix").arg("--version").output().is_err() {
        return skip("nix is not installed");
    }
    let home = home!();
    let nix = home.path().join("nix");
    let settings = "substituters =\nflake-registry =\nbuild-users-group =\nsandbox = false";
    let home = (home.with_env("NIX_CONFIG", settings).with_env("NIX_REMOTE", "local"))
        .with_env("NIX_STORE_DIR", nix.join("store"))
        .with_env("NIX_STATE_DIR", nix.join("state"))
        .with_env("NIX_LOG_DIR", nix.join("log"));
    let header = "metadata: {moltbot: {requires: {bins: [own-sort]}}}";
    let source = skill(&home, home.path().join("source"), "flaked", header, "");
    let flake = r#"{ outputs = { self }: { packages.SYSTEM.default = derivation {
        name = "own-sort"; system = "SYSTEM"; builder = "/bin/sh"; PATH = "/usr/bin:/bin";
        args = [ "-c" "mkdir -p $out/bin; cp /usr/bin/sort $out/bin/own-sort" ];
    }; }; }"#;
    home.write(
        source.join("flake.nix"),
        flake.replace("SYSTEM", &format!("{}-linux", std::env::consts::ARCH)),
    );
    home.write(source.join("words"), "b\na\n");

    assert_has_all(
        &install(&home, &source, &[]).success(),
        &["skills build flaked", "needs the program own-sort"],
    );
    assert!(!nix.exists());
    assert_has_all(&home.run(&["skills", "build", "flaked"]).success(), &["bin/own-sort"]);
    let told = results(
        &home,
        vec![exec("cd ~/.moltbot/skills/flaked && own-sort words"), exec("own-sort --version")],
    );
    assert_eq!(told[0], "a\nb");
    assert_has_all(&told[1], &["no program named"]);

    install(&home, &source, &[]).success();
    assert_eq!(named(&rows(&home), "flaked")["missing"]["bins"], json!(["own-sort"]));
}

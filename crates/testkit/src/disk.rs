//! Comparing folders, and disks that are small enough to fill.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Every path below `root`, with its mode and its content or target.
pub fn snapshot(root: &Path) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
    let mut all = BTreeMap::new();
    let mut pending = vec![root.to_owned()];
    while let Some(folder) = pending.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let metadata = fs::symlink_metadata(&path).unwrap();
            let content = match fs::read_link(&path) {
                Ok(target) => target.into_os_string().into_encoded_bytes(),
                Err(_) if metadata.is_dir() => Vec::new(),
                Err(_) => fs::read(&path).unwrap(),
            };
            pending.extend(metadata.is_dir().then(|| path.clone()));
            all.insert(path, (metadata.permissions().mode(), content));
        }
    }
    all
}

/// Runs the calling test again with mounts of its own. True in that second process, which does the work.
pub fn with_private_mounts() -> bool {
    if std::env::var_os("MOLTBOT_TEST_MOUNTS").is_some() {
        return true;
    }
    let unshare = || {
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--mount"]).env("MOLTBOT_TEST_MOUNTS", "1");
        command
    };
    if unshare().arg("true").status().is_ok_and(|status| status.success()) {
        let output = unshare()
            .arg(std::env::current_exe().unwrap())
            .args(["--exact", &crate::test_name()])
            .output()
            .unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        assert!(report.contains("1 passed"), "{report}{}", String::from_utf8_lossy(&output.stderr));
    } else {
        crate::skip("this system does not allow user namespaces");
    }
    false
}

/// Mounts 48 MiB of memory at `folder`, after [`with_private_mounts`].
pub fn mount_small_disk(folder: &Path) {
    fs::create_dir_all(folder).unwrap();
    assert!(
        Command::new("mount")
            .args(["-t", "tmpfs", "-o", "size=48m", "none"])
            .arg(folder)
            .status()
            .unwrap()
            .success()
    );
}

//! What a module expects to know of a file and the host does not say: a number that stays with it, the time of
//! its last access, and times to the nanosecond. These last as long as the module runs.

use std::collections::BTreeMap;

use crate::calls::Stat;
use crate::wasi::abi::FileStat;

/// How many nanoseconds a time may change by, on its way to the host and back as milliseconds in an `f64`.
const ROUNDING: u64 = 2000;

#[derive(Default)]
pub struct Inodes {
    by_path: BTreeMap<String, Inode>,
    last_number: u64,
}

struct Inode {
    number: u64,
    /// The times of access and change that the module set.
    times: Option<(u64, u64)>,
}

impl Inodes {
    pub fn number(&mut self, path: &str) -> u64 {
        self.inode(path).number
    }

    pub fn describe(&mut self, path: &str, stat: &Stat) -> FileStat {
        let inode = self.inode(path);
        let told = (stat.modified_ms * 1e6) as u64;
        let (accessed, set) = inode.times.unwrap_or((told, told));
        let modified = if set.abs_diff(told) <= ROUNDING { set } else { told };
        FileStat { inode: inode.number, kind: stat.kind, size: stat.size, accessed, modified }
    }

    pub fn set_times(&mut self, path: &str, accessed: u64, modified: u64) {
        self.inode(path).times = Some((accessed, modified));
    }

    pub fn forget(&mut self, path: &str) {
        self.by_path.remove(path);
    }

    pub fn rename(&mut self, old: &str, new: &str) {
        // `0` is the character after `/`.
        let mut taken: Vec<_> =
            self.by_path.extract_if(format!("{old}/")..format!("{old}0"), |_, _| true).collect();
        taken.extend(self.by_path.remove_entry(old));
        self.by_path
            .extend(taken.into_iter().filter_map(|(path, inode)| Some((moved(&path, old, new)?, inode))));
    }

    fn inode(&mut self, path: &str) -> &mut Inode {
        self.by_path.entry(path.to_owned()).or_insert_with(|| {
            self.last_number += 1;
            Inode { number: self.last_number, times: None }
        })
    }
}

/// Where `path` is once `old` has been renamed `new`, if that moves it.
pub fn moved(path: &str, old: &str, new: &str) -> Option<String> {
    let rest = path.strip_prefix(old).filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
    Some(format!("{new}{rest}"))
}

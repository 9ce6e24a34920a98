//! One path rule: a folder or file, or a glob below one. Whatever it matches, it matches with all below it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

/// Rules that close ignore letter case and rules that open do not, so both err on the safe side on file
/// systems where `.ENV` and `.env` are one file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Case {
    Exact,
    Ignored,
}

#[derive(Debug, Clone)]
pub(crate) struct Pattern {
    /// The part before the first wildcard.
    pub base: PathBuf,
    glob: Option<GlobSet>,
    case: Case,
}

impl Pattern {
    pub fn literal(base: PathBuf, case: Case) -> Self {
        Self { base, glob: None, case }
    }

    /// Splits `rule` at its first wildcard; `anchor` makes the part before it absolute.
    pub fn parse(rule: &str, case: Case, anchor: impl Fn(&Path) -> PathBuf) -> Result<Self, globset::Error> {
        let parts: Vec<&str> = rule.split_inclusive('/').collect();
        let literal = parts.iter().take_while(|part| !part.contains(['*', '?', '[', '{'])).count();
        let (base, glob) = parts.split_at(literal);
        let base = anchor(Path::new(&base.concat()));
        let glob = glob.concat();
        // `docs/**` is how many people write `docs`, and they expect to list the folder as well.
        let glob = glob.trim_end_matches('/').trim_end_matches("/**");
        if glob.is_empty() || glob == "**" {
            return Ok(Self::literal(base, case));
        }
        let mut set = GlobSetBuilder::new();
        // Brackets are common in names, and `Photos [2024]` must not fail to match that very folder.
        let as_named = glob.chars().map(|c| if "[]{}".contains(c) { format!("[{c}]") } else { c.into() });
        for glob in [glob.to_owned(), as_named.collect()].into_iter().flat_map(|it| [format!("{it}/**"), it])
        {
            set.add(
                GlobBuilder::new(&glob)
                    .literal_separator(true)
                    .case_insensitive(case == Case::Ignored)
                    .build()?,
            );
        }
        Ok(Self { base, glob: Some(set.build()?), case })
    }

    pub fn with_base(&self, base: PathBuf) -> Self {
        Self { base, ..self.clone() }
    }

    pub fn is_glob(&self) -> bool {
        self.glob.is_some()
    }

    pub fn matches(&self, path: &Path) -> bool {
        below(&self.base, path, self.case)
            .is_some_and(|rest| self.glob.as_ref().is_none_or(|glob| glob.is_match(rest)))
    }
}

/// What is left of `path` below `base`, compared by whole components so that `clawd2` is not in `clawd`.
pub(crate) fn below<'a>(base: &Path, path: &'a Path, case: Case) -> Option<&'a Path> {
    let (base, path) = without_shared_folders(base, path);
    let mut rest = path.iter();
    base.iter()
        .all(|wanted| {
            rest.next().is_some_and(|part| {
                part == wanted || case == Case::Ignored && part.eq_ignore_ascii_case(wanted)
            })
        })
        .then_some(rest.as_path())
}

/// The name of `path`, if it is spelled as `folder` and one name more. This is far quicker than taking it apart.
pub fn name_in<'a>(folder: &Path, path: &'a Path) -> Option<&'a OsStr> {
    let folder = folder.as_os_str().as_bytes();
    let rest = path.as_os_str().as_bytes().strip_prefix(folder)?;
    let name = match folder.last()? {
        b'/' => rest,
        _ => rest.strip_prefix(b"/")?,
    };
    (!matches!(name, b"" | b"." | b"..") && !name.contains(&b'/')).then(|| OsStr::from_bytes(name))
}

/// Cuts both paths at the last slash up to which they are the same, as bytes compare far quicker than components.
fn without_shared_folders<'a, 'b>(one: &'a Path, other: &'b Path) -> (&'a Path, &'b Path) {
    let (one, other) = (one.as_os_str().as_bytes(), other.as_os_str().as_bytes());
    let shared = one.iter().zip(other).take_while(|(ours, theirs)| ours == theirs).count();
    let slash = one[..shared].iter().rposition(|&byte| byte == b'/').unwrap_or(0);
    (OsStr::from_bytes(&one[slash..]).as_ref(), OsStr::from_bytes(&other[slash..]).as_ref())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spellings() -> Vec<String> {
        let parts = ["", ".", "..", "a", "ab", "é"];
        let pairs = parts.iter().flat_map(|first| parts.map(|second| format!("{first}/{second}")));
        pairs.flat_map(|pair| parts.map(|third| format!("/{pair}/{third}"))).collect()
    }

    #[test]
    fn a_name_in_a_folder_is_the_one_that_the_standard_library_finds() {
        for path in spellings() {
            for folder in (0..=path.len()).filter_map(|end| path.get(..end)) {
                if let Some(name) = name_in(folder.as_ref(), path.as_ref()) {
                    let path = Path::new(&path);
                    assert_eq!(path.parent().zip(path.file_name()), Some((folder.as_ref(), name)));
                }
            }
        }
        assert_eq!(name_in("/a".as_ref(), "/a/é".as_ref()).unwrap(), "é");
        assert_eq!(name_in("/".as_ref(), "/a".as_ref()).unwrap(), "a");
    }

    #[test]
    fn below_agrees_with_the_standard_library_however_paths_are_spelled() {
        let paths = spellings();
        for (base, path) in
            paths.iter().flat_map(|base| paths.iter().map(move |path| (base, Path::new(path))))
        {
            assert_eq!(
                below(base.as_ref(), path, Case::Exact),
                path.strip_prefix(base).ok(),
                "{base} {path:?}"
            );
        }
    }
}

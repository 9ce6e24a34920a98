//! What a compiler is given for one program: the source as written, our package, and their imports.

use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::{Diagnostic, Error};

pub const MAX_SOURCE_BYTES: usize = 1 << 20;
/// What the compiler calls the program.
pub const MAIN_FILE: &str = "main.mbt";

macro_rules! package_files {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../embedded/package/", $name)))),*]
    };
}

/// `@moltbot`
pub const LIBRARY: Package<'static> = Package {
    sources: package_files!["cmd.mbt", "files.mbt", "host.mbt", "http.mbt", "process.mbt"],
    imports: &[Import { path: "json", alias: "json" }, Import { path: "encoding/utf8", alias: "utf8" }],
};

/// Puts `Cmd` in scope from a file of its own, so that the program's lines keep their numbers.
const SCOPE_FILE: (&str, &str) = ("scope.mbt", "using @moltbot {type Cmd}\n");

/// Core's public packages, less those that need imports which only MoonBit's own runtime has.
const CORE_PACKAGES: &str = "array bigint bool buffer builtin byte bytes char cmp debug deque double \
    encoding/ascii encoding/base64 encoding/utf16 encoding/utf8 error float hashmap hashset immut/array \
    immut/hashmap immut/hashset immut/priority_queue immut/sorted_map immut/sorted_set immut/vector int int16 \
    int64 json list math option priority_queue queue random ref result set sorted_map sorted_set strconv \
    string test tuple uint uint16 uint64 unit";

#[derive(Serialize)]
pub struct Package<'a> {
    /// Names and texts.
    pub sources: &'a [(&'a str, &'a str)],
    pub imports: &'a [Import],
}

/// A package of core.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Import {
    pub path: &'static str,
    pub alias: &'static str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    Syntax,
    Module,
}

pub struct Built {
    pub errors: Vec<Diagnostic>,
    pub module: Option<Vec<u8>>,
}

pub struct Project {
    text: String,
}

impl Project {
    pub fn new(source: &[u8]) -> Result<Self, Error> {
        if source.len() > MAX_SOURCE_BYTES {
            return Err(Error::TooLarge);
        }
        match encoding_rs::UTF_8.decode(source) {
            (text, _, false) => Ok(Self { text: text.replace("\r\n", "\n") }),
            _ => Err(Error::NotText),
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn sources(&self) -> Vec<(&str, &str)> {
        let mut sources = vec![(MAIN_FILE, self.text())];
        let declarations = ["struct Cmd", "enum Cmd", "type Cmd", "suberror Cmd", "trait Cmd"];
        if !declarations.iter().any(|declaration| self.mentions(declaration)) {
            sources.push(SCOPE_FILE);
        }
        sources
    }

    /// Linking takes time for each package, so only those that the text names are imported.
    pub fn imports(&self) -> Vec<Import> {
        let import = |path| Import { path, alias: str::trim_start_matches(path, "encoding/") };
        let all = CORE_PACKAGES.split_whitespace().map(import);
        all.filter(|import| self.mentions(&format!("@{}", import.alias))).collect()
    }

    /// A hash of all that decides the module.
    pub fn fingerprint(&self, compiler: &str) -> String {
        let inputs = serde_json::json!([compiler, LIBRARY, self.sources(), self.imports()]);
        hex::encode(Sha256::digest(inputs.to_string()))
    }

    /// A mention in a comment or a string counts too.
    fn mentions(&self, words: &str) -> bool {
        let goes_on = |c: char| c.is_alphanumeric() || matches!(c, '_' | '/');
        self.text.split(words).skip(1).any(|after| !after.starts_with(goes_on))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn imports_are_the_packages_that_the_text_names() {
        let project = Project::new(b"@utf8.encode(@immut/hashmap.new(), @int64.x, @env.args())").unwrap();
        let paths: Vec<_> = project.imports().iter().map(|import| import.path).collect();
        assert_eq!(paths, ["encoding/utf8", "immut/hashmap", "int64"]);
    }

    #[test]
    fn a_file_is_the_same_program_however_it_was_saved() {
        let fingerprint = |source: &[u8]| Project::new(source).unwrap().fingerprint("compiler");
        let utf16: Vec<_> = "\u{feff}// 你好\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        let clean = fingerprint("// 你好\n".as_bytes());
        assert_eq!(fingerprint("\u{feff}// 你好\r\n".as_bytes()), clean);
        assert_eq!(fingerprint(&utf16), clean);
        assert_ne!(fingerprint("// 再见\n".as_bytes()), clean);
        assert!(matches!(Project::new(b"// \xc4\xe3\xba\xc3"), Err(Error::NotText)));
    }

    #[test]
    fn the_declarations_name_every_public_function() {
        let lines = LIBRARY.sources.iter().flat_map(|(_, text)| text.lines());
        let heads = lines.filter_map(|line| line.strip_prefix("pub fn")?.split('(').next());
        let mut defined: Vec<_> = heads.collect();
        let heads = crate::DECLARATIONS.lines().filter_map(|line| line.strip_prefix("fn")?.split('(').next());
        let mut declared: Vec<_> = heads.collect();
        defined.sort_unstable();
        declared.sort_unstable();
        assert_eq!(declared, defined);
    }
}

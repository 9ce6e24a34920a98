//! The programs that run with no rule. They get no writing and no network, so the list has two jobs: to leave
//! out forms that start other programs, and to leave out forms that write, which should ask and then work.

use super::forms::Form;

/// By family, so `sha256sum` keeps its digits and `base64` loses them.
const READERS: &[&str] = &[
    "base",
    "basename",
    "cat",
    "cksum",
    "cmp",
    "column",
    "comm",
    "cut",
    "date",
    "df",
    "diff",
    "dirname",
    "du",
    "echo",
    "egrep",
    "expand",
    "expr",
    "false",
    "fgrep",
    "file",
    "fmt",
    "fold",
    "grep",
    "head",
    "hexdump",
    "id",
    "join",
    "jq",
    "ls",
    "md5sum",
    "nl",
    "nproc",
    "od",
    "paste",
    "printf",
    "pwd",
    "readlink",
    "realpath",
    "rev",
    "rg",
    "seq",
    "sha1sum",
    "sha256sum",
    "sha512sum",
    "shasum",
    "sleep",
    "stat",
    "strings",
    "tac",
    "tail",
    "tr",
    "true",
    "uname",
    "uniq",
    "wc",
    "which",
    "whoami",
];

const GIT_READERS: &[&str] = &[
    "blame",
    "cat-file",
    "describe",
    "diff",
    "grep",
    "log",
    "ls-files",
    "ls-tree",
    "merge-base",
    "rev-list",
    "rev-parse",
    "shortlog",
    "show",
    "show-ref",
    "status",
];

/// Subcommands that change things unless all their arguments are among these.
const GIT_LISTERS: &[(&str, &[&str])] = &[
    ("branch", &["-a", "-r", "-v", "-vv", "--all", "--list", "--remotes", "--show-current"]),
    ("tag", &["-l", "-n", "--list"]),
    ("remote", &["-v", "--verbose"]),
];

pub(super) fn only_reads(form: &Form<'_>) -> bool {
    let lacks = |options: &[&str]| form.last_option(options).is_none();
    form.launches().is_none()
        && match form.name.as_str() {
            _ if form.asks_version() => true,
            "git" => git_reads(form),
            "find" => lacks(&["-delete", "-fls", "-fprint", "-fprint0", "-fprintf"]),
            "sort" | "tree" => lacks(&["-o", "--output", "-R"]),
            "sed" => sed_reads(form.args),
            "awk" | "gawk" | "mawk" => awk_reads(form.args),
            _ => form.is(READERS),
        }
}

fn git_reads(form: &Form<'_>) -> bool {
    let Some((word, rest)) = form.subcommand().and_then(|index| form.args[index..].split_first()) else {
        return form.args == ["--version"];
    };
    // Help is shown by `man`, through a shell.
    GIT_READERS.contains(&word.as_str()) && form.last_option(&["--output", "--help"]).is_none()
        || matches!(word.as_str(), "stash" | "worktree") && rest == ["list"]
        || word == "config" && git_config_reads(rest)
        || (GIT_LISTERS.iter())
            .any(|(lister, flags)| lister == word && rest.iter().all(|arg| flags.contains(&arg.as_str())))
}

/// One name and no value is a question, and every name has a dot in it.
fn git_config_reads(args: &[String]) -> bool {
    match args {
        [only] => only == "-l" || only == "--list" || only.contains('.') && !only.starts_with('-'),
        [option, _] => option == "--get",
        _ => false,
    }
}

/// GNU sed's `e` runs a shell, so only line ranges and a single substitution pass.
fn sed_reads(args: &[String]) -> bool {
    let mut rest = args.iter().filter(|arg| !matches!(arg.as_str(), "-n" | "-E" | "-r" | "-nE" | "-En"));
    let Some(script) = rest.next().filter(|_| rest.all(|file| !file.starts_with('-'))) else { return false };
    script.chars().all(|c| c.is_ascii_digit() || ",$; pdq".contains(c)) || is_one_substitution(script)
}

fn is_one_substitution(script: &str) -> bool {
    let mut chars = script.chars();
    let (Some('s'), Some(delimiter @ ('/' | '|' | '#' | ','))) = (chars.next(), chars.next()) else {
        return false;
    };
    // With no further delimiter, escaped or in brackets, every sed finds the same three parts.
    let parts: Vec<&str> = chars.as_str().split(delimiter).collect();
    matches!(parts[..], [_, _, flags] if flags.chars().all(|c| c.is_ascii_digit() || "gip".contains(c)))
}

/// awk reaches a shell by `system`, by a pipe, and in GNU awk by an indirect call or an included file.
fn awk_reads(args: &[String]) -> bool {
    let mut rest = args;
    let (program, files) = loop {
        rest = match rest {
            [option, _, rest @ ..] if option == "-F" || option == "-v" => rest,
            [option, rest @ ..] if option.starts_with("-F") => rest,
            [program, files @ ..] => break (program, files),
            [] => return false,
        };
    };
    let without_or = program.replace(" || ", " ");
    !["system", "|", "@", "\\\n"].iter().any(|word| without_or.contains(word))
        && files.iter().chain([program]).all(|arg| !arg.starts_with('-'))
}

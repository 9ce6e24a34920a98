//! What is known of particular programs: which start others, which run scripts, and how they take arguments.
//!
//! These tables decide how wide a yes is. They are not what confines a program; the jail is.

use std::path::Path;

const SHELLS: &[&str] = &[
    "sh",
    "ash",
    "bash",
    "rbash",
    "csh",
    "dash",
    "elvish",
    "fish",
    "ksh",
    "mksh",
    "nu",
    "tcsh",
    "xonsh",
    "zsh",
    "cmd",
    "powershell",
    "pwsh",
];

/// Programs whose arguments are another command.
const WRAPPERS: &[&str] = &[
    "arch",
    "bunx",
    "busybox",
    "bwrap",
    "caffeinate",
    "chroot",
    "chrt",
    "command",
    "doas",
    "env",
    "exec",
    "flock",
    "gdb",
    "ionice",
    "ltrace",
    "nice",
    "nohup",
    "npx",
    "nsenter",
    "parallel",
    "pkexec",
    "pnpx",
    "runuser",
    "screen",
    "script",
    "setpriv",
    "setsid",
    "ssh",
    "stdbuf",
    "strace",
    "su",
    "sudo",
    "taskset",
    "time",
    "timeout",
    "tmux",
    "toybox",
    "unshare",
    "uvx",
    "watch",
    "wsl",
    "xargs",
    "xcrun",
];

const INTERPRETERS: &[&str] = &[
    "python",
    "pypy",
    "node",
    "nodejs",
    "deno",
    "bun",
    "tsx",
    "ts-node",
    "ruby",
    "perl",
    "php",
    "lua",
    "luajit",
    "rscript",
    "julia",
    "tclsh",
    "expect",
    "osascript",
    "java",
];

/// Interpreters whose first argument is the code itself, unless `-f` names a file.
const INLINE_INTERPRETERS: &[&str] = &["awk", "gawk", "mawk", "nawk", "sed"];

/// Programs whose first word says what they do.
const WITH_SUBCOMMANDS: &[&str] = &[
    "apt",
    "aws",
    "brew",
    "bundle",
    "cargo",
    "composer",
    "docker",
    "dotnet",
    "gcloud",
    "gem",
    "gh",
    "git",
    "go",
    "gradle",
    "helm",
    "just",
    "kubectl",
    "make",
    "mvn",
    "npm",
    "pip",
    "pipx",
    "pnpm",
    "podman",
    "poetry",
    "rustup",
    "systemctl",
    "terraform",
    "uv",
    "yarn",
];

/// The subcommands and options with which programs take a command to run. An empty subcommand is any.
const LAUNCHING_OPTIONS: &[(&str, &str, &[&str])] = &[
    ("find", "", &["-exec", "-execdir", "-ok", "-okdir"]),
    ("fd", "", &["-x", "-X", "--exec", "--exec-batch"]),
    ("rg", "", &["--pre", "--hostname-bin"]),
    ("sort", "", &["--compress-program"]),
    ("split", "", &["--filter"]),
    ("tar", "", &["-I", "-F", "--use-compress-program", "--to-command", "--checkpoint-action"]),
    ("tar", "", &["--info-script", "--new-volume-script", "--rsh-command"]),
    ("rsync", "", &["-e", "--rsh"]),
    ("zip", "", &["-TT", "--unzip-command"]),
    ("make", "", &["-E", "--eval"]),
    ("npm", "", &["--script-shell", "--node-options"]),
    ("cargo", "", &["--config"]),
    ("git", "", &["--upload-pack", "--receive-pack", "--exec", "--template", "--separate-git-dir"]),
    ("git", "grep", &["-O", "--open-files-in-pager"]),
    ("git", "rebase", &["-x"]),
    ("git", "clone", &["-u", "-c", "--config"]),
    ("git", "bisect", &["run"]),
    ("git", "submodule", &["foreach"]),
];

const LAUNCHING_SUBCOMMANDS: &[(&str, &[&str])] = &[
    ("git", &["difftool", "mergetool", "filter-branch", "send-email", "instaweb", "for-each-repo", "daemon"]),
    ("npm", &["exec", "x", "explore"]),
    ("pnpm", &["exec", "dlx"]),
    ("yarn", &["exec", "dlx"]),
    ("uv", &["run", "tool"]),
    ("pipx", &["run"]),
    ("poetry", &["run"]),
    ("bundle", &["exec"]),
    ("rustup", &["run"]),
];

/// A command, by the name that the tables know its program under.
#[derive(Debug, Clone)]
pub(super) struct Form<'a> {
    pub name: String,
    pub args: &'a [String],
}

impl<'a> Form<'a> {
    /// A link is known by its target if that is a shell or an interpreter, so `./ls -> bash` is a shell.
    pub fn new(path: &Path, target: &Path, args: &'a [String]) -> Self {
        let (name, real) = (family(path), family(target));
        // BusyBox is whichever program it is called as.
        let disguised = !real.ends_with("box")
            && [SHELLS, WRAPPERS, INTERPRETERS].iter().any(|names| names.contains(&real.as_str()));
        Self { name: if disguised { real } else { name }, args }
    }

    pub fn is(&self, names: &[&str]) -> bool {
        names.contains(&self.name.as_str())
    }

    /// If the arguments say what else to start: how many of them a rule must spell out to have chosen that.
    pub fn launches(&self) -> Option<usize> {
        let through = |index: usize| (index + 2).min(self.args.len());
        if self.is(SHELLS) || self.is(WRAPPERS) {
            let shell = self.args.iter().rposition(|arg| SHELLS.contains(&family(arg.as_ref()).as_str()));
            let from = shell.map_or(0, |index| index + 1);
            let operand = self.args.iter().skip(from).position(|arg| !arg.starts_with(['-', '+']));
            // With no operand the commands come from the input, which no rule can spell out.
            return Some(operand.map_or(usize::MAX, |index| from + index + 1));
        }
        let subcommand = self.subcommand();
        let word = subcommand.map_or("", |index| &self.args[index]);
        if self.name == "git" && self.git_globals_end() != subcommand.unwrap_or(self.args.len())
            || LAUNCHING_SUBCOMMANDS.iter().any(|(name, words)| *name == self.name && words.contains(&word))
        {
            return Some(subcommand.map_or(self.args.len(), through));
        }
        let options = LAUNCHING_OPTIONS
            .iter()
            .filter(|(name, only, _)| *name == self.name && (only.is_empty() || *only == word));
        options.filter_map(|(.., options)| self.last_option(options)).max().map(through)
    }

    pub fn is_interpreter(&self) -> bool {
        self.is(INTERPRETERS) || self.is(INLINE_INTERPRETERS)
    }

    pub fn asks_version(&self) -> bool {
        self.is(INTERPRETERS) && self.args == ["--version"]
    }

    /// The argument that names an interpreter's script, if that file is all the code it is given.
    pub fn script(&self) -> Option<usize> {
        if self.is(INLINE_INTERPRETERS) {
            let rest_is_data = self.args.iter().skip(1).all(|arg| !arg.starts_with('-'));
            return (self.args.len() > 1 && self.args[0] == "-f" && rest_is_data).then_some(1);
        }
        let harmless = |arg: &str| match self.name.as_str() {
            "python" | "pypy" => matches!(arg, "-u" | "-B" | "-I" | "-O"),
            "deno" | "bun" => arg == "run",
            _ => false,
        };
        let index = self.args.iter().position(|arg| !harmless(arg))?;
        (self.is(INTERPRETERS) && !self.args[index].starts_with('-')).then_some(index)
    }

    pub fn subcommand(&self) -> Option<usize> {
        let is_word = |arg: &String| arg.starts_with(|first: char| first.is_ascii_alphabetic());
        match self.name.as_str() {
            "git" => (self.git_globals_end()..self.args.len()).find(|&index| is_word(&self.args[index])),
            _ if self.is(WITH_SUBCOMMANDS) => self.args.iter().position(is_word),
            _ => None,
        }
    }

    /// How many arguments a lasting grant keeps: `git commit`, `npm run build`, `gh pr view`, `rm`.
    pub fn prefix(&self) -> usize {
        match self.subcommand() {
            Some(index) => {
                let two_words = self.is(&["gh", "aws", "gcloud"])
                    || self.is(&["npm", "pnpm", "yarn"]) && self.args[index] == "run";
                (index + 1 + usize::from(two_words)).min(self.args.len())
            }
            None if self.is(WITH_SUBCOMMANDS) => self.args.len(),
            None => 0,
        }
    }

    pub fn has_subcommands(&self) -> bool {
        self.is(WITH_SUBCOMMANDS)
    }

    /// The last argument that is one of `options`, however it is abbreviated, bundled or given its value.
    pub fn last_option(&self, options: &[&str]) -> Option<usize> {
        self.args.iter().rposition(|arg| options.iter().any(|option| is_option(arg, option)))
    }

    /// The arguments that look like paths, leaving out patterns, messages and other text.
    pub fn operands(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let args = if self.is(&["echo", "printf", "tr", "seq", "basename", "dirname", "date", "expr"]) {
            &[]
        } else {
            self.args
        };
        let takes_text: &[&str] = match self.name.as_str() {
            "cut" | "paste" => &["-d"],
            "sort" | "column" | "join" => &["-t", "-s"],
            "git" => &["-m", "-S", "-G", "--grep"],
            "find" => &["-name", "-iname", "-path", "-ipath", "-regex"],
            "grep" | "rg" => &["-e", "-g", "-A", "-B", "-C", "-m", "--include", "--exclude"],
            _ => &["-e", "-F", "-v"][..if self.is(INLINE_INTERPRETERS) { 3 } else { 0 }],
        };
        let starts_with_text = (self.is(&["grep", "egrep", "fgrep", "rg", "jq"])
            || self.is(INLINE_INTERPRETERS))
            && !args.iter().any(|arg| arg == "-f" || arg == "--files" || arg == "-e" && self.name != "jq");
        (args.iter().enumerate())
            .filter(move |&(index, arg)| {
                !arg.is_empty()
                    && !arg.starts_with('-')
                    && (index == 0 || !takes_text.contains(&args[index - 1].as_str()))
            })
            .map(|(_, arg)| arg.as_str())
            .skip(usize::from(starts_with_text))
    }

    /// Where git's harmless global options end. Others, such as `-c` and `--git-dir`, can name what git runs.
    fn git_globals_end(&self) -> usize {
        let mut index = 0;
        while let Some(arg) = self.args.get(index) {
            index += match arg.as_str() {
                "-C" => 2,
                "--no-pager" | "-P" | "--no-optional-locks" | "--literal-pathspecs" | "--version" => 1,
                _ => break,
            };
        }
        index.min(self.args.len())
    }
}

/// A program's name without its version: `python3.12` and `Python.exe` are both `python`.
fn family(program: &Path) -> String {
    let name = program.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let name = name.strip_suffix(".exe").unwrap_or(&name);
    name.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.' || last == '-').to_owned()
}

fn is_option(arg: &str, option: &str) -> bool {
    match option.strip_prefix('-') {
        Some(long) if long.starts_with('-') => {
            let name = arg.split_once('=').map_or(arg, |(name, _)| name);
            name.len() > 2 && option.starts_with(name)
        }
        Some(letter) if letter.len() == 1 => {
            arg.starts_with('-') && !arg.starts_with("--") && arg.contains(letter)
        }
        _ => arg == option,
    }
}

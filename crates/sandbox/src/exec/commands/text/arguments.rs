//! Options as `getopt_long` reads them.

/// What a command accepts.
pub struct Grammar {
    pub flags: &'static str,
    /// The letters that take a value.
    pub valued: &'static str,
    /// Each long option and the letter that it stands for, which need not be one that can be typed.
    pub long: &'static [(&'static str, char)],
    /// The letter that `-5` gives its number to.
    pub bare_number: Option<char>,
}

#[derive(Default)]
pub struct Arguments {
    /// In order. A flag's value is empty.
    pub options: Vec<(char, String)>,
    pub operands: Vec<String>,
}

impl Grammar {
    /// `None` if anything is not accepted.
    pub fn parse(&self, args: &[String]) -> Option<Arguments> {
        let mut parsed = Arguments::default();
        let mut args = args.iter();
        while let Some(arg) = args.next() {
            if arg == "--" {
                parsed.operands.extend(args.by_ref().cloned());
            } else if let Some(long) = arg.strip_prefix("--") {
                let named =
                    |wanted: &str| self.long.iter().find(|(name, _)| *name == wanted).map(|long| long.1);
                parsed.options.push(match (named(long), long.split_once('=')) {
                    (Some(letter), _) if self.valued.contains(letter) => (letter, args.next()?.clone()),
                    (Some(letter), _) => (letter, String::new()),
                    (None, pair) => {
                        let (name, value) = pair?;
                        (named(name).filter(|letter| self.valued.contains(*letter))?, value.to_owned())
                    }
                });
            } else if let Some(letters) = arg.strip_prefix('-').filter(|letters| !letters.is_empty()) {
                if let Some(letter) = self.bare_number.filter(|_| letters.parse::<u64>().is_ok()) {
                    parsed.options.push((letter, letters.to_owned()));
                    continue;
                }
                let mut letters = letters.chars();
                while let Some(letter) = letters.next() {
                    if self.valued.contains(letter) {
                        let attached = letters.as_str();
                        let value = if attached.is_empty() { args.next()? } else { attached };
                        parsed.options.push((letter, value.to_owned()));
                        break;
                    }
                    parsed.options.push((self.flags.contains(letter).then_some(letter)?, String::new()));
                }
            } else {
                parsed.operands.push(arg.clone());
            }
        }
        Some(parsed)
    }
}

impl Arguments {
    pub fn has(&self, letter: char) -> bool {
        self.values(letter).next().is_some()
    }

    pub fn values(&self, wanted: char) -> impl Iterator<Item = &str> {
        self.options.iter().filter(move |(letter, _)| *letter == wanted).map(|(_, value)| value.as_str())
    }

    /// The one that counts, of options that overrule each other.
    pub fn last_of(&self, letters: &str) -> Option<(char, &str)> {
        let (letter, value) = self.options.iter().rfind(|(letter, _)| letters.contains(*letter))?;
        Some((*letter, value))
    }
}

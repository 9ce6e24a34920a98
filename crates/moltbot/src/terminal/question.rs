//! Putting a question to the person at this terminal.

use std::io;
use std::sync::Arc;

use moltbot_broker::{Answer, Approver, Question, Unanswered};
use moltbot_protocol::visible;
use tokio::sync::Mutex;

use super::tell;
use super::tty::{self, Tty};

/// The start of a longer question may have scrolled off the screen.
const SCREENFUL_CHARS: usize = 1000;

/// An approver for a broker in this process, or `None` if nobody is at a terminal.
pub fn approver() -> Option<Arc<dyn Approver>> {
    tty::is_attended().then(|| Arc::new(AtTerminal::default()) as _)
}

#[derive(Default)]
struct AtTerminal {
    screen: Mutex<()>,
}

#[async_trait::async_trait]
impl Approver for AtTerminal {
    async fn ask(&self, question: Question) -> Result<Answer, Unanswered> {
        let _one_at_a_time = self.screen.lock().await;
        let Question { agent, label, grant, detail, shown, may_last, .. } = question;
        Ok(Prompt::for_grant(&grant, &detail, &label, &agent, may_last).showing(&shown).ask().await)
    }
}

/// A question in the words that the owner reads.
pub struct Prompt {
    /// What led to it, a line each.
    pub context: Vec<String>,
    pub question: String,
    pub may_last: bool,
}

impl Prompt {
    pub fn for_grant(grant: &str, detail: &str, label: &str, agent: &str, may_last: bool) -> Self {
        Self {
            context: vec![format!("Agent {agent} is waiting in: {}", label.trim()), detail.to_owned()],
            question: format!("May it {grant}?"),
            may_last,
        }
    }

    /// Adds what would be sent or changed, set off so that none of it can pass for Moltbot's words.
    pub fn showing(mut self, lines: &[String]) -> Self {
        self.context.extend(lines.iter().map(|line| format!("> {line}")));
        self
    }

    /// The question in full. It comes last, so that no length of context can push it out of sight.
    pub fn lines(&self) -> impl Iterator<Item = String> {
        self.context.iter().chain([&self.question]).map(|line| visible(line))
    }

    /// Dropping the future gives the terminal back.
    pub async fn ask(&self) -> Answer {
        self.converse().await.unwrap_or_else(|error| {
            tell(format_args!("warning: cannot ask at this terminal, so the answer is no: {error}"));
            Answer::No
        })
    }

    async fn converse(&self) -> io::Result<Answer> {
        let mut text: String = self.lines().map(|line| format!("│ {line}\n")).collect();
        let length = text.chars().count();
        if length > SCREENFUL_CHARS {
            text += &format!("This question has {length} characters. Scroll up and read all of it.\n");
        }
        let choices = if self.may_last { "[o]nce, [a]lways or [n]o: " } else { "[o]nce or [n]o: " };

        let tty = Tty::open()?;
        tty.write(&format!("\n{text}")).await?;
        loop {
            tty.write(choices).await?;
            let Some(line) = tty.read_line().await? else {
                tty.write(" no\n").await?;
                return Ok(Answer::No);
            };
            match line.trim().to_lowercase().as_str() {
                "o" | "once" | "y" | "yes" => return Ok(Answer::Once),
                "a" | "always" if self.may_last => return Ok(Answer::Always),
                "n" | "no" => return Ok(Answer::No),
                _ => {}
            }
        }
    }
}

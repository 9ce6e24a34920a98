//! Markdown to a [`Document`]. What chat apps lack (lists, headings, tables) is laid out as text here.

use std::mem::{discriminant, take};
use std::rc::Rc;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd, TextMergeStream};
use url::Url;

use super::document::{Document, Mark};
use super::table::Table;
use super::{Dialect, Format};

/// Lists that are nested deeper are indented no further.
const MAX_INDENT: usize = 8;
const MAX_LANGUAGE_BYTES: usize = 24;

pub(super) fn parse(markdown: &str, format: Format) -> Document {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut events = TextMergeStream::new(Parser::new_ext(markdown, options)).peekable();
    let mut builder = Builder::new(format);
    while let Some(event) = events.next() {
        match event {
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                builder.open_link(&dest_url, events.peek());
            }
            Event::Start(tag) => builder.open(tag),
            Event::End(tag) => builder.close(tag),
            Event::InlineHtml(tag) if matches!(&*tag, "<br>" | "<br/>" | "<br />") => builder.text("\n"),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => builder.text(&text),
            Event::Code(code) => builder.inline_code(&code),
            Event::SoftBreak | Event::HardBreak => builder.text("\n"),
            Event::TaskListMarker(done) => builder.text(if done { "☑ " } else { "☐ " }),
            Event::Rule => {
                builder.separate(2);
                builder.text("———");
                builder.separate(2);
            }
            // These extensions are off.
            Event::InlineMath(_) | Event::DisplayMath(_) | Event::FootnoteReference(_) => {}
        }
    }
    builder.document
}

struct Builder {
    format: Format,
    document: Document,
    marks: Vec<Mark>,
    /// For each open span or quote, what its end must do.
    endings: Vec<Ending>,
    /// For each open list, its next number.
    lists: Vec<Option<u64>>,
    /// Line breaks and bullets wait for the next text, so that none is left dangling.
    breaks: usize,
    bullet: String,
    code_block: Option<(Rc<str>, String)>,
    table: Option<Table>,
}

enum Ending {
    Nothing,
    Unmark,
    /// A destination that cannot be a link is shown after its label.
    Show(String),
}

impl Builder {
    fn new(format: Format) -> Self {
        let (document, marks, endings, lists, bullet) = Default::default();
        Self { format, document, marks, endings, lists, breaks: 0, bullet, code_block: None, table: None }
    }

    fn open(&mut self, tag: Tag) {
        match tag {
            Tag::Strong => self.mark(Mark::Bold),
            Tag::Emphasis => self.mark(Mark::Italic),
            Tag::Strikethrough => self.mark(Mark::Strike),
            Tag::Heading { .. } => {
                self.separate(2);
                self.mark(Mark::Bold);
            }
            Tag::BlockQuote(_) => {
                self.separate(1);
                self.mark(Mark::Quote);
            }
            Tag::CodeBlock(kind) => self.code_block = Some((language(&kind), String::new())),
            Tag::Table(alignments) => self.table = Some(Table::new(alignments)),
            Tag::TableHead | Tag::TableRow => self.table.iter_mut().for_each(Table::start_row),
            Tag::TableCell => self.table.iter_mut().for_each(Table::start_cell),
            Tag::List(first) => self.lists.push(first),
            Tag::Item => self.open_item(),
            Tag::HtmlBlock => self.separate(1),
            _ => {}
        }
    }

    fn close(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Strong | TagEnd::Emphasis | TagEnd::Strikethrough | TagEnd::Link | TagEnd::Image => {
                self.end_span();
            }
            TagEnd::Heading(_) | TagEnd::BlockQuote(_) => {
                self.end_span();
                self.separate(2);
            }
            TagEnd::Paragraph | TagEnd::HtmlBlock => self.separate(2),
            TagEnd::CodeBlock => {
                if let Some((language, code)) = self.code_block.take() {
                    self.block(language, &code);
                }
            }
            TagEnd::Table => {
                if let Some(table) = self.table.take() {
                    self.block("".into(), &table.draw());
                }
            }
            TagEnd::Item => self.flush_bullet(),
            TagEnd::List(_) => {
                self.lists.pop();
                self.separate(if self.lists.is_empty() { 2 } else { 1 });
            }
            _ => {}
        }
    }

    fn open_item(&mut self) {
        self.flush_bullet();
        self.separate(1);
        self.bullet = match self.lists.last_mut() {
            Some(Some(next)) => format!("{}. ", std::mem::replace(next, *next + 1)),
            _ => "• ".into(),
        };
    }

    /// An item may be nothing but its bullet: the answer "42." is one.
    fn flush_bullet(&mut self) {
        if !self.bullet.is_empty() {
            self.start_line(self.is_quoting());
            self.separate(1);
        }
    }

    fn open_link(&mut self, destination: &str, next: Option<&Event>) {
        match next {
            Some(Event::End(_)) => {
                self.text(destination);
                self.endings.push(Ending::Nothing);
            }
            // The apps make links of bare addresses themselves.
            Some(Event::Text(label)) if **label == *destination => self.endings.push(Ending::Nothing),
            _ if destination.is_empty() => self.endings.push(Ending::Nothing),
            _ => match safe_url(destination).filter(|url| self.can_link(url)) {
                Some(url) => self.mark(Mark::Link(url.into())),
                None => self.endings.push(Ending::Show(format!(" ({destination})"))),
            },
        }
    }

    fn can_link(&self, url: &str) -> bool {
        self.table.is_none() && !self.is_in_link() && url.len() <= self.format.limit / 2
    }

    fn is_in_link(&self) -> bool {
        self.marks.iter().any(|mark| matches!(mark, Mark::Link(_)))
    }

    fn is_quoting(&self) -> bool {
        self.marks.first() == Some(&Mark::Quote)
    }

    /// No mark is nested in its like, which the apps forbid, and which bounds the depth.
    fn mark(&mut self, mark: Mark) {
        if self.marks.iter().any(|open| discriminant(open) == discriminant(&mark)) {
            self.endings.push(Ending::Nothing);
        } else {
            self.marks.push(mark);
            self.endings.push(Ending::Unmark);
        }
    }

    fn end_span(&mut self) {
        match self.endings.pop() {
            Some(Ending::Unmark) => drop(self.marks.pop()),
            Some(Ending::Show(destination)) => self.text(&destination),
            Some(Ending::Nothing) | None => {}
        }
    }

    fn inline_code(&mut self, code: &str) {
        let is_html = matches!(self.format.dialect, Dialect::TelegramHtml | Dialect::MatrixHtml);
        if self.is_in_link() || (!is_html && code.contains('`')) {
            return self.text(code);
        }
        let outer = self.marks.clone();
        if self.format.dialect == Dialect::TelegramHtml {
            // Telegram allows no code inside another span.
            self.marks.retain(|mark| !mark.is_inline());
        }
        self.marks.push(Mark::Code);
        self.text(code);
        self.marks = outer;
    }

    fn text(&mut self, text: &str) {
        if let Some((_, code)) = &mut self.code_block {
            return code.push_str(text);
        }
        if let Some(table) = &mut self.table {
            return table.push(text);
        }
        for (index, line) in text.split('\n').enumerate() {
            self.breaks += usize::from(index > 0);
            if !line.is_empty() {
                self.start_line(self.is_quoting());
                self.document.push(line, &self.marks);
            }
        }
    }

    /// A code block stands outside any list or quote, since few apps can nest it.
    fn block(&mut self, language: Rc<str>, code: &str) {
        let code = code.trim_end();
        if !code.is_empty() {
            self.flush_bullet();
            self.separate(1);
            self.break_lines(false);
            self.document.push(code, &[Mark::Block(language)]);
            self.separate(2);
        }
    }

    fn separate(&mut self, breaks: usize) {
        self.breaks = self.breaks.max(breaks);
    }

    fn start_line(&mut self, quoted: bool) {
        if self.breaks > 0 || !self.bullet.is_empty() {
            self.break_lines(quoted);
            let depth = self.lists.len().saturating_sub(usize::from(!self.bullet.is_empty()));
            let prefix = "  ".repeat(depth.min(MAX_INDENT)) + &take(&mut self.bullet);
            self.document.push(&prefix, quote_if(quoted));
        }
    }

    /// Spans never cross a line's end, which Slack and WhatsApp would not follow.
    fn break_lines(&mut self, quoted: bool) {
        let breaks = take(&mut self.breaks);
        if let Some(last) = self.document.last_run() {
            let within_quote = quoted && last.marks.first() == Some(&Mark::Quote);
            self.document.push(&"\n".repeat(breaks), quote_if(within_quote));
        }
    }
}

fn quote_if(quoted: bool) -> &'static [Mark] {
    if quoted { &[Mark::Quote] } else { &[] }
}

fn language(kind: &CodeBlockKind) -> Rc<str> {
    let CodeBlockKind::Fenced(info) = kind else { return "".into() };
    let name = info.split([' ', ',']).next().unwrap_or_default();
    let is_name = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-#_.".contains(&byte));
    if is_name && name.len() <= MAX_LANGUAGE_BYTES { name.into() } else { "".into() }
}

/// The address in a form that cannot end any dialect's link early, if it only leads to a page or an email.
fn safe_url(destination: &str) -> Option<String> {
    let url = Url::parse(destination).ok()?;
    matches!(url.scheme(), "http" | "https" | "mailto").then(|| {
        let encode = |url: String, c: char| url.replace(c, &format!("%{:02X}", u32::from(c)));
        ['<', '>', '|', '"', '`', ' '].into_iter().fold(url.into(), encode)
    })
}

//! Where a command's input comes from and its output goes.
//!
//! Output to a file is held until the command ends and written in one request. Emptying the file first, as a
//! shell does, would land before a native program starts, and undo would then bring back the empty file.

use std::cell::RefCell;
use std::rc::Rc;

use super::shell::Shell;
use super::syntax::{Descriptor, Redirect, Word};
use super::{Halt, Outcome};
use crate::run::{Stream, size};

pub type Buffer = Rc<RefCell<Vec<u8>>>;

#[derive(Clone)]
pub enum Sink {
    /// The output of the whole line.
    Line(Stream),
    Null,
    /// A pipe, a substitution, or a file that is yet to be written.
    Buffer(Buffer),
}

#[derive(Clone)]
pub struct Io {
    pub input: Buffer,
    pub out: Sink,
    pub err: Sink,
}

pub struct PendingFile {
    path: String,
    append: bool,
    content: Buffer,
}

impl Io {
    pub fn of_line() -> Self {
        Self { input: Buffer::default(), out: Sink::Line(Stream::Stdout), err: Sink::Line(Stream::Stderr) }
    }

    fn sink(&mut self, descriptor: Descriptor) -> &mut Sink {
        match descriptor {
            Descriptor::Out => &mut self.out,
            Descriptor::Err => &mut self.err,
        }
    }
}

impl PartialEq for Sink {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Line(one), Self::Line(other)) => one == other,
            (Self::Null, Self::Null) => true,
            (Self::Buffer(one), Self::Buffer(other)) => Rc::ptr_eq(one, other),
            _ => false,
        }
    }
}

impl Shell<'_> {
    pub fn write(&self, sink: &Sink, bytes: impl AsRef<[u8]>) -> Outcome<()> {
        let (bytes, most) = (bytes.as_ref(), self.limits.memory_bytes);
        match sink {
            Sink::Line(stream) => self.print(*stream, bytes),
            Sink::Null => {}
            Sink::Buffer(buffer) if buffer.borrow().len() + bytes.len() > most => {
                return Err(Halt::Abort(format!(
                    "A command wrote more than {} to a pipe or file.",
                    size(most)
                )));
            }
            Sink::Buffer(buffer) => buffer.borrow_mut().extend_from_slice(bytes),
        }
        Ok(())
    }

    pub fn redirect(
        &mut self,
        redirect: &Redirect,
        io: &mut Io,
        files: &mut Vec<PendingFile>,
    ) -> Outcome<()> {
        match redirect {
            Redirect::Read(path) => {
                let path = self.one_path(path, io)?;
                io.input = Rc::new(self.read_file(&path)?.into());
            }
            Redirect::Text(word) => io.input = Rc::new(self.expand_text(word, io)?.into_bytes().into()),
            Redirect::Duplicate { from, to } => *io.sink(*from) = io.sink(*to).clone(),
            Redirect::Write { from, path, append } => {
                let path = self.one_path(path, io)?;
                *io.sink(*from) = match path.as_str() {
                    "/dev/null" => Sink::Null,
                    "/dev/stdout" => io.out.clone(),
                    "/dev/stderr" => io.err.clone(),
                    _ => {
                        self.check_target(&path)?;
                        let content = Buffer::default();
                        files.push(PendingFile {
                            path: self.path(&path),
                            append: *append,
                            content: content.clone(),
                        });
                        Sink::Buffer(content)
                    }
                };
            }
        }
        Ok(())
    }

    pub fn save(&self, files: &[PendingFile]) -> Outcome<()> {
        files.iter().try_for_each(|file| self.write_file(&file.path, &file.content.take(), file.append))
    }

    /// Keeps a command from running when its output would have nowhere to go.
    fn check_target(&self, path: &str) -> Outcome<()> {
        if self.is_target_folder(path)? {
            return Err(Halt::failed(format!("{path}: is a directory")));
        }
        match path.rsplit_once('/') {
            Some((folder, _)) if !folder.is_empty() && !self.is_folder(folder)? => {
                Err(Halt::failed(format!("{path}: no such file or directory")))
            }
            _ => Ok(()),
        }
    }

    fn one_path(&mut self, word: &Word, io: &Io) -> Outcome<String> {
        let paths = self.expand_words(std::slice::from_ref(word), io)?;
        let [path] = paths.try_into().map_err(|_| Halt::failed("a redirect needs exactly one file name"))?;
        Ok(path)
    }
}

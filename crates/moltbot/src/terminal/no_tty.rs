//! Questions are put only to Unix terminals. Elsewhere the owner answers from a gateway client.

use std::io;

pub fn is_attended() -> bool {
    false
}

pub enum Tty {}

impl Tty {
    pub fn open() -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub async fn write(&self, _: &str) -> io::Result<()> {
        match *self {}
    }

    pub async fn read_line(&self) -> io::Result<Option<String>> {
        match *self {}
    }
}

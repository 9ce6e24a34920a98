//! Notices a client that stops in the middle of a message.
//!
//! The WebSocket library waits alike for the next message and for the rest of this one, so the frame headers
//! are followed here, on the byte stream.

use std::io::Cursor;
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::time::{Sleep, sleep};
use tokio_tungstenite::tungstenite::protocol::frame::FrameHeader;
use tokio_tungstenite::tungstenite::protocol::frame::coding::OpCode;

use crate::limits;

#[derive(Default)]
pub struct StallWatch {
    /// As much of the next header as has come.
    header: Vec<u8>,
    payload_to_come: u64,
    fragments_to_come: bool,
    patience: Option<Pin<Box<Sleep>>>,
}

impl StallWatch {
    pub fn saw(&mut self, mut bytes: &[u8]) {
        self.patience = None;
        loop {
            let payload = self.payload_to_come.min(bytes.len() as u64);
            self.payload_to_come -= payload;
            let Some((&byte, rest)) = bytes[payload as usize..].split_first() else { return };
            bytes = rest;
            self.header.push(byte);
            match FrameHeader::parse(&mut Cursor::new(&self.header)) {
                Ok(None) => continue,
                Ok(Some((header, length))) => {
                    self.payload_to_come = length;
                    if let OpCode::Data(_) = header.opcode {
                        self.fragments_to_come = !header.is_final;
                    }
                }
                // The library refuses the same header, and ends the connection.
                Err(_) => {}
            }
            self.header.clear();
        }
    }

    /// For when there is nothing to read. It is ready once a message has been left unfinished for too long.
    pub fn poll_stalled(&mut self, cx: &mut Context) -> Poll<()> {
        if self.header.is_empty() && self.payload_to_come == 0 && !self.fragments_to_come {
            return Poll::Pending;
        }
        self.patience.get_or_insert_with(|| Box::pin(sleep(limits::FRAME_STALL_TIME))).as_mut().poll(cx)
    }
}

//! The short codes by which the owner lets in a device, or a sender on a chat app.

use uuid::Uuid;

/// Without 0, O, 1 and I, which are mistaken for each other.
const ALPHABET: &[u8; 32] = b"23456789ABCDEFGHJKLMNPQRSTUVWXYZ";
const LENGTH: usize = 8;

pub fn new_code() -> String {
    let letter = |&byte: &u8| char::from(ALPHABET[usize::from(byte) % ALPHABET.len()]);
    super::hash(&Uuid::new_v4().to_string())[..LENGTH].iter().map(letter).collect()
}

/// The code that a person meant by what they typed.
pub fn typed_code(typed: &str) -> String {
    typed.trim().replace([' ', '-'], "").to_ascii_uppercase()
}

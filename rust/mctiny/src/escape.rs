//! Text from outside, made harmless for a message.

use crate::params::KEY_BYTES;
use std::ffi::OsStr;
use std::fmt::{self, Write};

/// A name from outside, in quotes, with all that is not printable UTF-8 escaped.
pub fn quoted(name: impl AsRef<OsStr>) -> String {
    format!("{:?}", name.as_ref())
}

/// Whether an argument that made no sense could be a key, in hex or base64.
pub fn may_be_a_key(argument: &str) -> bool {
    let is_digit = |character: char| character.is_ascii_alphanumeric() || "+/=".contains(character);
    let word = argument.trim().trim_start_matches('-');
    word.len() >= KEY_BYTES && word.chars().all(is_digit)
}

/// What stands in a message for an argument that [`may_be_a_key`].
pub const HIDDEN: &str = "(not shown, as it may be a key)";

/// An argument [`quoted`], unless it [`may_be_a_key`].
pub fn shown(argument: &str) -> String {
    if may_be_a_key(argument) { HIDDEN.into() } else { quoted(argument) }
}

/// Displays text with all that could break a line or steer a terminal escaped.
pub struct Escaped<'a>(pub &'a str);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '"' | '\'' | '\\' => f.write_char(character),
            _ => write!(f, "{}", character.escape_debug()),
        })
    }
}

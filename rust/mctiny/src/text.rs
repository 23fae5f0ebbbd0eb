//! Text for people: names from outside made harmless, and keys shown without their bytes.

use crate::params::{self, Params, SETS};
use crate::{Error, Key, Result};
use mctiny_core::cookie_keys::CookieKey;
use mctiny_core::kernels::Hasher;
use std::ffi::OsStr;
use std::fmt::{self, Write};

/// Bytes of a key's hash that are shown.
const FINGERPRINT_BYTES: usize = 16;

/// A name from outside, in quotes, with all that is not printable UTF-8 escaped.
pub fn quoted(name: impl AsRef<OsStr>) -> String {
    format!("{:?}", name.as_ref())
}

/// Whether an argument that made no sense could be a key, in hex or base64.
pub fn may_be_a_key(argument: &str) -> bool {
    let is_digit = |character: char| character.is_ascii_alphanumeric() || "+/=".contains(character);
    let word = argument.trim().trim_start_matches('-');
    word.len() >= params::KEY_BYTES && word.chars().all(is_digit)
}

/// What stands in a message for an argument that [`may_be_a_key`].
pub const HIDDEN: &str = "(not shown, as it may be a key)";

/// An argument [`quoted`], unless it [`may_be_a_key`].
pub(crate) fn shown(argument: &str) -> String {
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

/// What is logged in place of a session key: the start of a hash of it. It displays in hex.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fingerprint([u8; FINGERPRINT_BYTES]);

impl Fingerprint {
    /// The fingerprint of `key`.
    pub fn of(key: &Key, hasher: &mut Hasher) -> Fingerprint {
        Fingerprint::cut(key.fingerprint(hasher))
    }

    pub(crate) fn of_cookie_key(key: &CookieKey, hasher: &mut Hasher) -> Fingerprint {
        Fingerprint::cut(key.fingerprint(hasher))
    }

    pub(crate) fn parse(text: &str) -> Option<Fingerprint> {
        hex::FromHex::from_hex(text).ok().map(Fingerprint)
    }

    fn cut(digest: [u8; params::HASH_BYTES]) -> Fingerprint {
        Fingerprint(std::array::from_fn(|index| digest[index]))
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

/// The parameter set that a person named.
pub fn parse_set(name: &str) -> Result<&'static Params> {
    params::by_name(name).ok_or_else(|| {
        let names: Vec<_> = SETS.iter().map(|params| params.name).collect();
        Error::argument(format_args!("no parameter set is named {}", quoted(name)))
            .advise(format_args!("this build has {}", names.join(", ")))
    })
}

/// The hash of a public key, from hex digits in either case. What a file or a terminal leaves around
/// them is dropped.
pub fn parse_hash(text: &str) -> Result<[u8; params::HASH_BYTES]> {
    hex::FromHex::from_hex(trimmed(text)).map_err(|_| {
        Error::argument(format_args!("{} is not the hash of a key", quoted(text)))
            .advise(format_args!("that has {} hex digits", 2 * params::HASH_BYTES))
    })
}

/// `text` without the blanks, line ends and byte order mark around it.
pub fn trimmed(text: &str) -> &str {
    text.trim_start_matches('\u{feff}').trim()
}

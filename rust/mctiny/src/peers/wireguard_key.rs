//! A device's WireGuard public key.

use crate::text::trimmed;
use crate::{Error, Result, small_file};
use base64ct::{Base64, Encoding};
use std::fmt;
use std::path::Path;
use std::str::FromStr;

/// Room for the key, a byte order mark and some white space.
const MAX_FILE_BYTES: usize = 128;
const ADVICE: &str = "give the 44 characters of base64 that `wg pubkey` prints";

/// It parses from base64, and displays so.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WireGuardKey(pub [u8; 32]);

impl WireGuardKey {
    pub(super) fn read(path: &Path) -> Result<WireGuardKey> {
        let head = small_file::read(path, MAX_FILE_BYTES)?;
        let text = str::from_utf8(&head.bytes).ok().filter(|text| text.len() <= MAX_FILE_BYTES);
        text.and_then(|text| text.parse().ok()).ok_or_else(|| {
            Error::key(path, "does not hold a WireGuard public key in base64")
                .advise("record it again with `mctiny peer set`")
        })
    }
}

impl FromStr for WireGuardKey {
    type Err = Error;

    /// The error does not repeat the text, which may be a private key with a slip in it.
    fn from_str(text: &str) -> Result<WireGuardKey> {
        let mut key = [0; _];
        let length = Base64::decode(trimmed(text), &mut key).map(<[u8]>::len);
        let is_key = length == Ok(key.len()) && key != [0; _];
        is_key
            .then_some(WireGuardKey(key))
            .ok_or_else(|| Error::argument("this is not a WireGuard public key").advise(ADVICE))
    }
}

impl fmt::Display for WireGuardKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Base64::encode(&self.0, &mut [0; MAX_FILE_BYTES]).map_err(|_| fmt::Error)?)
    }
}

//! Pre-shared keys, and their files.

use crate::key_file::require_private;
use crate::params::KEY_BYTES;
use crate::{Error, Key, Result, small_file};
use base64ct::{Base64, Encoding};
use std::path::Path;
use std::sync::Arc;

/// Room for the 44 characters, a byte order mark and some white space.
const MAX_FILE_BYTES: usize = 128;
const ADVICE: &str = "make one with `wg genpsk` or `head -c 32 /dev/urandom | base64`";

/// A secret that a server and all its clients hold. Its clones share one copy.
#[derive(Clone, Debug)]
pub struct PresharedKey(Arc<Key>);

impl PresharedKey {
    /// `None` for zeros, by which WireGuard means no key at all.
    pub fn new(key: Key) -> Option<PresharedKey> {
        (!key.equals(&Key::default())).then(|| PresharedKey(Arc::new(key)))
    }

    /// Reads 32 bytes in base64, as WireGuard stores them, or raw. `warn` hears if other users can.
    pub fn read(path: &Path, mut warn: impl FnMut(Error)) -> Result<PresharedKey> {
        let head = small_file::read(path, MAX_FILE_BYTES).map_err(|fault| fault.advise(ADVICE))?;
        let refusal = |fault| Error::file(path, fault).advise(ADVICE);
        let key = parse(&head.bytes)
            .ok_or_else(|| refusal("does not hold a pre-shared key of 32 bytes in base64"))?;
        let key = PresharedKey::new(key).ok_or_else(|| refusal("holds a key of all zeros"))?;
        // `wg genpsk > FILE` leaves it so, and such files must load as they are.
        if let Err(fault) = require_private(path, &head) {
            warn(fault);
        }
        Ok(key)
    }

    /// The secret.
    pub fn key(&self) -> &Key {
        &self.0
    }
}

fn parse(bytes: &[u8]) -> Option<Key> {
    // Text of that length is a password or a cut key. Random bytes are all ASCII once in 2^32.
    if bytes.len() == KEY_BYTES && !bytes.is_ascii() {
        return Key::from_slice(bytes);
    }
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii();
    let mut key = Key::default();
    let length = Base64::decode(text, key.expose_mut()).ok()?.len();
    (length == KEY_BYTES && bytes.len() <= MAX_FILE_BYTES).then_some(key)
}

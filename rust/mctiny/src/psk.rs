//! Pre-shared keys, and their files.

use crate::escape::may_be_a_key;
use crate::params::KEY_BYTES;
use crate::permissions::require_private;
use crate::small_file::{self, Head};
use crate::{Error, Key, Result};
use base64ct::{Base64, Encoding};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

pub const BASE64_BYTES: usize = KEY_BYTES.div_ceil(3) * 4;
/// Room for those characters, a byte order mark and some white space.
const MAX_FILE_BYTES: usize = 128;
const ADVICE: &str = "make one with `wg genpsk` or `head -c 32 /dev/urandom | base64`";

const PATH_ADVICE: &str =
    "give the name of a regular file that holds the key, as `wg genpsk` writes it";

/// A secret that a server and all its clients hold. Its clones share one copy.
#[derive(Clone, Debug)]
pub struct PresharedKey(Arc<Key>);

impl PresharedKey {
    /// `None` for zeros, by which WireGuard means no key at all.
    pub fn new(key: Key) -> Option<PresharedKey> {
        (!key.equals(&Key::default())).then(|| PresharedKey(Arc::new(key)))
    }

    /// Reads 32 bytes in base64, as WireGuard stores them, or raw. A file that every user can read or
    /// change is refused, and `warn` hears if its group can change it.
    pub fn read(path: &Path, warn: impl FnOnce(Error)) -> Result<PresharedKey> {
        let head = small_file::read(path, MAX_FILE_BYTES).map_err(|fault| {
            unless_it_may_be_a_key(path, "read the pre-shared key", &fault).advise(PATH_ADVICE)
        })?;
        let refusal = |fault| Error::key(path, fault).advise(ADVICE);
        let key = parse(&head.bytes)
            .ok_or_else(|| refusal("does not hold a pre-shared key of 32 bytes in base64"))?;
        let key = PresharedKey::new(key).ok_or_else(|| refusal("holds a key of all zeros"))?;
        PresharedKey::require_private(path, &head, warn).map(|()| key)
    }

    /// The key in a file of settings.
    pub(crate) fn from_base64(text: &str) -> Option<PresharedKey> {
        parse(text.as_bytes()).filter(|_| text.is_ascii()).and_then(PresharedKey::new)
    }

    /// The rule for any file that holds a key.
    pub(crate) fn require_private(
        path: &Path,
        head: &Head,
        warn: impl FnOnce(Error),
    ) -> Result<()> {
        require_private(path, head)?;
        if head.metadata.mode() & 0o020 != 0 {
            warn(Error::file(path, "can be changed by its group").advise("run `chmod g-w` on it"));
        }
        Ok(())
    }

    /// Whether a key is written out anywhere in `text`.
    pub fn is_spelled_in(text: &str) -> bool {
        let is_word = |at: usize| text.as_bytes().get(at).is_some_and(u8::is_ascii_alphanumeric);
        let mut windows = text.as_bytes().windows(BASE64_BYTES).enumerate();
        windows.any(|(at, window)| !is_word(at + BASE64_BYTES) && parse(window).is_some())
    }

    /// The secret.
    pub fn key(&self) -> &Key {
        &self.0
    }
}

/// `fault`, which names `path`, unless the path leads nowhere and so may be a key or a password that
/// was given in its place. `action` then follows the word "cannot".
pub(crate) fn unless_it_may_be_a_key(path: &Path, action: &str, fault: &Error) -> Error {
    let is_there = |path: &Path| path.symlink_metadata().is_ok();
    // A key in base64 can start with a slash.
    let is_in_a_folder = path.ancestors().any(|part| part.parent().is_some() && is_there(part));
    match is_in_a_folder {
        true => fault.clone(),
        false => Error::argument(format_args!(
            "cannot {action}: no file has the name that was given, which is not shown in case it is \
             a key itself"
        )),
    }
}

/// The same for a path that is not a pre-shared key's, and so is hidden only if it looks like a key.
pub(crate) fn unless_it_looks_like_a_key(path: &Path, action: &str, fault: Error) -> Error {
    match path.to_str().is_some_and(may_be_a_key) {
        true => unless_it_may_be_a_key(path, action, &fault),
        false => fault,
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

//! Every label that keeps the hashes of this project's extensions apart. The paper's protocol uses
//! none.

use crate::Key;
use mctiny_kernels::{Hash, Hasher};

type Label = [u8; 32];

pub(crate) const PSK_COOKIE_KEY: &Label = &label(b"mctiny psk cookie key");
pub(crate) const PSK_PACKET_KEY: &Label = &label(b"mctiny psk packet key");
pub(crate) const HYBRID_COOKIE_KEY: &Label = &label(b"mctiny hybrid cookie key");
pub(crate) const HYBRID_OPENING_KEY: &Label = &label(b"mctiny hybrid opening key");
pub(crate) const HYBRID_OPENING_COOKIE: &Label = &label(b"mctiny hybrid opening cookie");
pub(crate) const HYBRID_PACKET_KEY: &Label = &label(b"mctiny hybrid packet key");
pub(crate) const HYBRID_PREFIX: &Label = &label(b"mctiny hybrid prefix");
pub(crate) const HYBRID_DEPOSIT: &Label = &label(b"mctiny hybrid deposit");
pub(crate) const HYBRID_SESSION_KEY: &Label = &label(b"mctiny hybrid session key");
pub(crate) const NAMED_COOKIE_KEY: &Label = &label(b"mctiny named cookie key");
pub(crate) const PSK_ID: &Label = &label(b"mctiny psk id");
pub(crate) const PSK_NAME: &Label = &label(b"mctiny psk name");
pub(crate) const SESSION_NAME: &Label = &label(b"mctiny session name");
pub(crate) const SESSION_REQUEST: &Label = &label(b"mctiny session request");
pub(crate) const SESSION_REPLY: &Label = &label(b"mctiny session reply");
pub(crate) const SESSION_STEP: &Label = &label(b"mctiny session step");
pub(crate) const PUZZLE: &Label = &label(b"mctiny puzzle");

const fn label(name: &[u8]) -> Label {
    let mut padded = [0; _];
    padded.split_at_mut(name.len()).0.copy_from_slice(name);
    padded
}

/// H of the parts, end to end.
pub(crate) fn derive<const PARTS: usize>(hasher: &mut Hasher, parts: [&[u8]; PARTS]) -> Key {
    let mut key = Key::default();
    hasher.hash([Hash { parts, digest: key.expose_mut() }]);
    key
}

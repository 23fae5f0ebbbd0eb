//! Every label that keeps the hashes of this project's extensions apart. The paper's protocol uses
//! none.

#![allow(missing_docs)]

use crate::{Hash, Hasher, Key};

type Label = [u8; 32];

pub const PSK_COOKIE_KEY: &Label = &label(b"mctiny psk cookie key");
pub const PSK_PACKET_KEY: &Label = &label(b"mctiny psk packet key");
pub const HYBRID_COOKIE_KEY: &Label = &label(b"mctiny hybrid cookie key");
pub const HYBRID_OPENING_KEY: &Label = &label(b"mctiny hybrid opening key");
pub const HYBRID_OPENING_COOKIE: &Label = &label(b"mctiny hybrid opening cookie");
pub const HYBRID_PACKET_KEY: &Label = &label(b"mctiny hybrid packet key");
pub const HYBRID_PREFIX: &Label = &label(b"mctiny hybrid prefix");
pub const HYBRID_DEPOSIT: &Label = &label(b"mctiny hybrid deposit");
pub const HYBRID_SESSION_KEY: &Label = &label(b"mctiny hybrid session key");
pub const NAMED_COOKIE_KEY: &Label = &label(b"mctiny named cookie key");
pub const PSK_ID: &Label = &label(b"mctiny psk id");
pub const PSK_NAME: &Label = &label(b"mctiny psk name");
pub const SESSION_NAME: &Label = &label(b"mctiny session name");
pub const SESSION_REQUEST: &Label = &label(b"mctiny session request");
pub const SESSION_REPLY: &Label = &label(b"mctiny session reply");
pub const SESSION_STEP: &Label = &label(b"mctiny session step");
pub const PUZZLE: &Label = &label(b"mctiny puzzle");
pub const TUNNEL: &Label = &label(b"mctiny tunnel");
pub const TUNNEL_ROOT: &Label = &label(b"mctiny tunnel root");
pub const TUNNEL_NAME: &Label = &label(b"mctiny tunnel name");
pub const TUNNEL_CLIENT: &Label = &label(b"mctiny tunnel client");
pub const TUNNEL_SERVER: &Label = &label(b"mctiny tunnel server");
pub const TUNNEL_STEP: &Label = &label(b"mctiny tunnel step");
pub const TUNNEL_KEY: &Label = &label(b"mctiny tunnel key");
pub const TUNNEL_ID: &Label = &label(b"mctiny tunnel id");
pub const EXPORT: &Label = &label(b"mctiny export");
pub const EXPORTED_KEY: &Label = &label(b"mctiny exported key");
pub const RECORD: &Label = &label(b"mctiny record");
pub const RECORD_NAME: &Label = &label(b"mctiny record name");

const fn label(name: &[u8]) -> Label {
    let mut padded = [0; _];
    padded.split_at_mut(name.len()).0.copy_from_slice(name);
    padded
}

/// H of the parts, end to end.
pub fn derive<const PARTS: usize>(hasher: &mut Hasher, parts: [&[u8]; PARTS]) -> Key {
    let mut key = Key::default();
    hasher.hash([Hash { parts, digest: key.expose_mut() }]);
    key
}

//! The server's public key, as a client's first argument names it.

use crate::client::Fetch;
use crate::identity::PublicIdentity;
use crate::params::HASH_BYTES;
use crate::text::{parse_hash, trimmed};
use crate::{Address, Params, Result, console, key_file};
use std::path::Path;
use std::sync::atomic::AtomicBool;

pub enum ServerKey {
    Known(&'static Params, PublicIdentity),
    Wanted([u8; HASH_BYTES], Fetch),
}

impl ServerKey {
    /// A file of that name comes first. A long run of hex digits is else meant for a hash.
    pub fn named(name: &Path, fetch: Fetch) -> Result<ServerKey> {
        let is_hex = |text: &&str| text.bytes().all(|byte| byte.is_ascii_hexdigit());
        let digits = name.to_str().map(trimmed).filter(is_hex).filter(|it| it.len() >= HASH_BYTES);
        match digits.filter(|_| name.symlink_metadata().is_err()) {
            Some(digits) => parse_hash(digits).map(|hash| ServerKey::Wanted(hash, fetch)),
            None => key_file::read_public_key(name, fetch.params)
                .map(|(params, key)| ServerKey::Known(params, key)),
        }
    }

    /// The key and its set, after a download if that is needed.
    pub fn get(
        &mut self,
        server: &Address,
        stop: &AtomicBool,
    ) -> Result<(&'static Params, &PublicIdentity)> {
        match self {
            ServerKey::Known(params, key) => Ok((params, key)),
            ServerKey::Wanted(hash, fetch) => {
                let (params, key) = fetch.key_from(hash, server, stop, console::warn)?;
                *self = ServerKey::Known(params, key);
                self.get(server, stop)
            }
        }
    }
}

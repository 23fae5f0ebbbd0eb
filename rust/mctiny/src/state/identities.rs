//! Loading and checking the long-term keys.

use super::StateDir;
use crate::error::optional;
use crate::kem::{self, PreparedKey, PublicKey, SecretKey};
use crate::key_file::{hash_in_name, read_public_key_unadvised, read_secret_key};
use crate::params::HASH_BYTES;
use crate::text::quoted;
use crate::{Error, Key, Params, Result, random};
use mctiny_core::server::{DropReason, Identities};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

/// Ciphertexts that a key without its seed must open. One is enough to tell a wrong key, but a
/// flipped control bit may move a single position of the code, which only t in n ciphertexts show.
const TRIALS: usize = 256;

/// A server's identities, in memory: a query's key hash costs no file access.
#[derive(Debug)]
pub struct LongTermKeys {
    params: &'static Params,
    keys: BTreeMap<[u8; HASH_BYTES], PreparedKey>,
}

impl LongTermKeys {
    /// Loads every key of `state`, and fails if any is bad. Their set is `params`, or if that is
    /// `None`, the default for their size. `warn` hears of each key that cannot be checked.
    pub fn load(
        state: &StateDir,
        mut params: Option<&'static Params>,
        mut warn: impl FnMut(Error),
    ) -> Result<LongTermKeys> {
        let folder = state.long_term_keys();
        let mut keys = BTreeMap::new();
        for path in list(&folder)? {
            let (set, hash, key) = load_one(state, &path, params, &mut warn)
                .map_err(|fault| fault.advise("restore the file from a backup, or move it away"))?;
            params = Some(set);
            keys.insert(hash, key.prepare());
        }
        match params {
            Some(params) if !keys.is_empty() => Ok(LongTermKeys { params, keys }),
            _ => Err(Error::file(&folder, "holds no secret key")
                .advise("restore one from a backup, or start anew with `mctiny master`")),
        }
    }

    /// The set of all the keys.
    pub fn params(&self) -> &'static Params {
        self.params
    }

    /// The hash of each identity's public key.
    pub fn hashes(&self) -> impl Iterator<Item = &[u8; HASH_BYTES]> {
        self.keys.keys()
    }
}

impl Identities for LongTermKeys {
    fn decapsulate(&self, hash: &[u8; HASH_BYTES], ciphertext: &[u8]) -> Result<Key, DropReason> {
        let key = self.keys.get(hash).ok_or(DropReason::UnknownIdentity)?;
        key.decapsulate(ciphertext).map_err(|_| DropReason::BadCiphertext)
    }
}

/// The files of `folder` in order, but for hidden ones, which copying tools leave.
fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder).map_err(Error::cannot("list", folder))? {
        let entry = entry.map_err(Error::cannot("list", folder))?;
        if !entry.file_name().as_encoded_bytes().starts_with(b".") {
            paths.push(entry.path());
        }
    }
    paths.sort();
    Ok(paths)
}

fn load_one(
    state: &StateDir,
    path: &Path,
    params: Option<&'static Params>,
    warn: &mut impl FnMut(Error),
) -> Result<(&'static Params, [u8; HASH_BYTES], SecretKey)> {
    let hash = hash_in_name(path)
        .ok_or_else(|| Error::file(path, "is not named for the hash of a public key"))?;
    let (params, key) = read_secret_key(path, params)?;
    let public_path = state.public().join(hex::encode(hash));
    let public_key = optional(read_public_key_unadvised(&public_path, Some(params)))?;

    // A key's seed gives the whole pair again, which checks every bit and needs no public key.
    if let Some(seed) = key.seed() {
        let (public_again, secret_again) = kem::generate(&params.kem, &seed)?;
        match (public_again.hash() == hash, secret_again == key) {
            (true, true) => return Ok((params, hash, key)),
            (true, false) => {
                return Err(Error::file(path, "is damaged: it is not the key that its seed gives"));
            }
            (false, true) => {
                let actual = hex::encode(public_again.hash());
                let fault = "does not match the public key that it is named for";
                return Err(Error::file(path, format_args!("{fault}: its own is {actual}")));
            }
            // The seed is not this key's, as in one that was converted from the 2019 layout.
            (false, false) => {}
        }
    }
    match public_key {
        Some((_, public_key)) if opens_ciphertexts(&key, &public_key)? => {}
        Some(_) => {
            let fault = format_args!("does not match the public key {}", quoted(&public_path));
            return Err(Error::file(path, fault));
        }
        None => warn(
            Error::file(path, "cannot be checked, since it does not hold its seed")
                .advise(format_args!("put its public key at {}", quoted(&public_path))),
        ),
    }
    Ok((params, hash, key))
}

fn opens_ciphertexts(key: &SecretKey, public_key: &PublicKey) -> Result<bool> {
    let key = key.prepare();
    for _ in 0..TRIALS {
        let (ciphertext, sent) = public_key.encapsulate(&random::secret()?)?;
        if !key.decapsulate(&ciphertext)?.equals(&sent) {
            return Ok(false);
        }
    }
    Ok(true)
}

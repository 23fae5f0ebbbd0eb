//! Reading one long-term key, and checking that it is the key that its name stands for.

use super::StateDir;
use crate::error::optional;
use crate::escape::quoted;
use crate::identity::keys::SecretIdentity;
use crate::kem::{self, PublicKey, SecretKey};
use crate::key_file::read::{hash_in_name, read_public_key_unadvised, read_secret_key};
use crate::params::HASH_BYTES;
use crate::{Error, Params, Result, random};
use std::path::Path;

/// Ciphertexts that a key without its seed must open. One is enough to tell a wrong key, but a
/// flipped control bit may move a single position of the code, which only t in n ciphertexts show.
const TRIALS: usize = 256;

/// The key's set is `params`, or if that is `None`, the default for its size. `warn` hears of a key
/// that cannot be checked.
pub fn load_one(
    state: &StateDir,
    path: &Path,
    params: Option<&'static Params>,
    warn: &mut impl FnMut(Error),
) -> Result<(&'static Params, [u8; HASH_BYTES], SecretIdentity)> {
    let hash = hash_in_name(path)
        .ok_or_else(|| Error::key(path, "is not named for the hash of a public key"))?;
    let (params, key) = read_secret_key(path, params)?;
    let public_path = state.public().join(hex::encode(hash));
    // It is read again where it is needed, so that its megabyte is not locked beside the next ones.
    let public_key = || optional(read_public_key_unadvised(&public_path, Some(params)));
    public_key()?;

    // A key's seed gives the whole pair again, which checks every bit and needs no public key.
    if let Some(seed) = key.mceliece().seed() {
        let (public_again, secret_again) = kem::generate(&params.kem, &seed)?;
        let public_again = key.public_with(public_again)?;
        match (public_again.hash() == hash, secret_again == *key.mceliece()) {
            (true, true) => return Ok((params, hash, key)),
            (true, false) => {
                return Err(Error::key(path, "is damaged: it is not the key that its seed gives"));
            }
            (false, true) => {
                let actual = hex::encode(public_again.hash());
                let fault = "does not match the public key that it is named for";
                return Err(Error::key(path, format_args!("{fault}: its own is {actual}")));
            }
            // The seed is not this key's, as in one that was converted from the 2019 layout.
            (false, false) => {}
        }
    }
    match public_key()? {
        Some((_, public))
            if key.public_with(public.mceliece().clone())?.hash() == hash
                && opens_ciphertexts(key.mceliece(), public.mceliece())? => {}
        Some(_) => {
            let fault = format_args!("does not match the public key {}", quoted(&public_path));
            return Err(Error::key(path, fault));
        }
        None => warn(
            Error::key(path, "cannot be checked, since it does not hold its seed")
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

//! What serves only the McTiny authors' tools: their names, their secret keys of 2019, and their state
//! directories, which have no settings and rotate by the hash chain.

use crate::params::{KEY_BYTES, KemParams};
use crate::{Error, Result};
use std::path::Path;
use zeroize::Zeroizing;

/// The pivot field of a key whose matrix needed no column swaps, as none did in 2019.
const IDENTITY_PIVOTS: [u8; 8] = (u32::MAX as u64).to_le_bytes();

/// The command that a link named `mctiny-COMMAND` stands for.
pub fn tool_named(program: &Path) -> Option<&'static str> {
    let name = program.file_name()?.to_str()?.strip_prefix("mctiny-")?;
    ["master", "rotate", "server", "client"].into_iter().find(|tool| *tool == name)
}

/// Bytes in a secret key of 2019, which has no seed and no pivots.
pub const fn secret_key_bytes(kem: &KemParams) -> usize {
    kem.secret_key_bytes() - KEY_BYTES - IDENTITY_PIVOTS.len()
}

/// Such a key in the layout of round 4, with zeros for its seed. `None` for another length.
pub fn converted_secret_key(kem: &KemParams, bytes: &[u8]) -> Option<Zeroizing<Vec<u8>>> {
    (bytes.len() == secret_key_bytes(kem)).then(|| {
        let (rejection_string, code) = bytes.split_at(kem.error_bytes());
        Zeroizing::new([&[0; KEY_BYTES][..], &IDENTITY_PIVOTS, code, rejection_string].concat())
    })
}

/// Fails if a directory without `settings` is one of ours that has lost them. Absence means the chain, so
/// it is believed only if there is no `count` of rotations either.
pub fn require_no_trace_of_ours(settings: &Path, count: &Path) -> Result<()> {
    let is_ours = settings.is_symlink() || count.symlink_metadata().is_ok();
    if is_ours { Err(Error::file(settings, "is missing")) } else { Ok(()) }
}

/// The same by its last two cookie keys. Returns a warning if there are not two to tell by.
pub fn require_chain(
    state: &Path,
    settings: &Path,
    is_chained: Option<bool>,
) -> Result<Option<Error>> {
    if is_chained == Some(false) {
        return Err(Error::file(
            settings,
            "is missing, and the cookie keys so far are not a hash chain",
        ));
    }
    let fault =
        "has no settings, so it rotates by the hash chain: any one key gives all later ones";
    Ok(is_chained.is_none().then(|| Error::file(state, fault)))
}

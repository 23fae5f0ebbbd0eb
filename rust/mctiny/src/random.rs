//! Randomness from the operating system. The process keeps no generator of its own.

use crate::{Error, ErrorKind, Result, Secret};

/// Fills `bytes` at random.
pub fn fill(bytes: &mut [u8]) -> Result<()> {
    getrandom::fill(bytes).map_err(|cause| {
        Error::of(
            ErrorKind::Io,
            format_args!("cannot get randomness from the operating system: {cause}"),
        )
    })
}

/// A fresh secret.
pub fn secret<const N: usize>() -> Result<Secret<N>> {
    let mut secret = Secret::default();
    fill(secret.expose_mut())?;
    Ok(secret)
}

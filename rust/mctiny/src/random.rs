//! Randomness from the operating system. The process keeps no generator of its own.

use crate::{Error, ErrorKind, Result, Secret};
use std::path::Path;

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

/// File names of a prefix and so many random bytes in hex.
pub(crate) struct RandomName(pub &'static str, pub usize);

impl RandomName {
    pub fn draw(&self) -> Result<String> {
        let mut suffix = vec![0; self.1];
        fill(&mut suffix).map(|()| format!("{}{}", self.0, hex::encode(suffix)))
    }

    pub fn fits(&self, name: &Path) -> bool {
        let suffix = name.to_str().and_then(|name| hex::decode(name.strip_prefix(self.0)?).ok());
        suffix.is_some_and(|suffix| suffix.len() == self.1)
    }
}

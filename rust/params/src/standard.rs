//! The KEMs that a standard defines, and their names.

use crate::kem::KemParams;
use crate::sets::BUILT_IN;
use core::fmt::{self, Write};

impl KemParams {
    /// The KEMs that a standard defines. Each has one built-in set.
    pub fn standard() -> impl Iterator<Item = KemParams> {
        BUILT_IN.iter().map(|set| set.kem)
    }

    /// Whether a standard defines this KEM.
    pub fn is_standard(&self) -> bool {
        KemParams::standard().any(|known| known == *self)
    }

    /// The standard KEM of this name. A final `f` is allowed, since those variants differ only in
    /// how they generate keys.
    pub fn by_name(name: &str) -> Result<KemParams, UnknownKem> {
        let name = name.strip_suffix('f').unwrap_or(name);
        let is_named = |kem: &KemParams| {
            let mut rest = Unmatched(name);
            write!(rest, "{kem}").is_ok() && rest.0.is_empty()
        };
        KemParams::standard().find(is_named).ok_or(UnknownKem)
    }
}

/// No standard KEM has the name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UnknownKem;

impl fmt::Display for UnknownKem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("no standard KEM has that name; choose from")?;
        KemParams::standard().try_for_each(|kem| write!(f, " {kem}"))
    }
}

impl core::error::Error for UnknownKem {}

/// Compares what is written to it with a text, since there is no allocator to format into.
struct Unmatched<'a>(&'a str);

impl Write for Unmatched<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0 = self.0.strip_prefix(text).ok_or(fmt::Error)?;
        Ok(())
    }
}

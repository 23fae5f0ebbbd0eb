//! Reading what people type.

use crate::escape::quoted;
use crate::params::{self, Params, SETS};
use crate::{Error, Result};

/// The parameter set that a person named.
pub fn parse_set(name: &str) -> Result<&'static Params> {
    params::by_name(name).ok_or_else(|| {
        let names: Vec<_> = SETS.iter().map(|params| params.name).collect();
        Error::argument(format_args!("no parameter set is named {}", quoted(name)))
            .advise(format_args!("this build has {}", names.join(", ")))
    })
}

/// The hash of a public key, from hex digits in either case. What a file or a terminal leaves around
/// them is dropped.
pub fn parse_hash(text: &str) -> Result<[u8; params::HASH_BYTES]> {
    hex::FromHex::from_hex(trimmed(text)).map_err(|_| {
        Error::argument(format_args!("{} is not the hash of a key", quoted(text)))
            .advise(format_args!("that has {} hex digits", 2 * params::HASH_BYTES))
    })
}

/// `text` without the blanks, line ends and byte order mark around it.
pub(crate) fn trimmed(text: &str) -> &str {
    text.trim_start_matches('\u{feff}').trim()
}

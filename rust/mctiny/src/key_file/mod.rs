//! Reading key files, and saying what is wrong with those that hold no key.

pub(crate) mod read;

pub use read::read_public_key;
pub(crate) use read::{longest_public_key, parse_public_key};
#[cfg(feature = "testing")]
pub use read::{read_cookie_key, read_secret_key};

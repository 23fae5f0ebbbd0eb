//! The short-lived keys that seal cookies.

mod key;
mod ring;

pub use key::{COOKIE_KEY_BYTES, CookieKey, ZeroKey, slot_of};
pub use ring::KeyRing;

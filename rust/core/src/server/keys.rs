//! The keys that a batch is answered with.

use crate::cookie_keys::KeyRing;
use mctiny_kernels::handler::Identities;

/// All the secrets that a server has beyond the query in hand.
#[derive(Clone, Copy)]
pub struct Keys<'a> {
    /// The long-term keys.
    pub identities: &'a dyn Identities,
    /// The cookie keys, and the pre-shared keys of the clients that are served.
    pub ring: &'a KeyRing,
}

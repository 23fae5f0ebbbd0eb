//! A client's settings.

use crate::{Backend, Params, PresharedKey};
use mctiny_core::client::{DEFAULT_RENEWAL, DEFAULT_TIMEOUT};
use std::time::Duration;

/// How to run an exchange.
#[derive(Clone, Debug)]
pub struct Options {
    /// The server's parameter set. No packet names it.
    pub params: &'static Params,
    /// The kernels that seal and open the packets.
    pub backend: Backend,
    /// How long to wait for progress before giving up.
    pub timeout: Duration,
    /// How long a session lasts before a new exchange replaces it. It must be at least
    /// [`LEAST_RENEWAL`](super::LEAST_RENEWAL).
    pub renewal: Duration,
    /// The server's pre-shared key, if it has one.
    pub psk: Option<PresharedKey>,
    #[doc(hidden)]
    pub more: crate::private::MoreToCome,
}

impl Options {
    /// The fastest back end and the default times.
    pub fn new(params: &'static Params) -> Options {
        Options {
            params,
            backend: Backend::best(),
            timeout: DEFAULT_TIMEOUT,
            renewal: DEFAULT_RENEWAL,
            psk: None,
            more: crate::private::MoreToCome,
        }
    }
}

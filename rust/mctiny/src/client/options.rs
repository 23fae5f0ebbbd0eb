//! A client's settings.

use crate::{Backend, Params, PresharedKey};
use mctiny_core::client::DEFAULT_TIMEOUT;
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
    /// The server's pre-shared key, if it has one.
    pub psk: Option<PresharedKey>,
    #[doc(hidden)]
    pub more: crate::private::MoreToCome,
}

impl Options {
    /// The fastest back end and the default timeout.
    pub fn new(params: &'static Params) -> Options {
        Options {
            params,
            backend: Backend::best(),
            timeout: DEFAULT_TIMEOUT,
            psk: None,
            more: crate::private::MoreToCome,
        }
    }
}

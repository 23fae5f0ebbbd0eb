//! On other systems than Linux: the interface of `wireguard.rs`, which refuses.

use crate::Result;
use crate::server::{Listeners, Server};
use crate::wireguard::{Interface, refusal};

pub enum Keying {}

impl Listeners {
    pub(crate) fn bypass(&self, _: &Interface) -> Result<Keying> {
        Err(refusal())
    }
}

impl Keying {
    pub fn attach(self, _: &mut Server) -> Result<()> {
        match self {}
    }
}

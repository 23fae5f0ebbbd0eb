//! A system that does not tell which names in a folder have changed.

use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::Arc;

pub struct Watch;

impl Watch {
    pub fn new() -> Watch {
        Watch
    }

    pub fn fault(&self) -> Option<io::Error> {
        Some(io::Error::other("that needs Linux"))
    }

    pub fn whole_queue(&self, _folder: &Path) -> Option<&Arc<OwnedFd>> {
        None
    }

    pub fn poll(&mut self, _folder: &Path, _changed: impl FnMut(&[u8])) -> bool {
        false
    }
}

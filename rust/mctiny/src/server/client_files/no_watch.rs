//! A system that does not tell which names in a folder have changed.

use std::io;
use std::path::Path;

pub struct Watch;

impl Watch {
    pub fn new() -> Watch {
        Watch
    }

    pub fn fault(&self) -> Option<io::Error> {
        Some(io::Error::other("that needs Linux"))
    }

    pub fn poll(&mut self, _folder: &Path, _changed: impl FnMut(&[u8])) -> bool {
        false
    }
}

//! On other systems than Linux: the refusal, and a type that has no values.

use super::{Interface, Peer};
use crate::{Error, Key, Result};
use std::time::Duration;

pub fn refusal() -> Error {
    Error::argument("WireGuard can be keyed only on Linux")
        .advise("use --key-dir and --key-out, and set the key from those files")
}

pub enum DeviceEnd {}

impl DeviceEnd {
    pub fn open(_: &Interface, _: Peer) -> Result<DeviceEnd> {
        Err(refusal())
    }

    pub fn set(&self, _: &Key, _: Duration) -> Result<()> {
        match *self {}
    }

    pub fn require_helper(&self) -> Result<()> {
        match *self {}
    }
}

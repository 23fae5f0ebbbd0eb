//! What the exporter needs of a place that keys go to.

use super::queue::Exported;
use super::roster::Roster;
use crate::{Error, Result};

/// Why a key is not stored.
pub enum Trouble {
    /// Other clients' keys may still be.
    OfClient(Error),
    OfStore(Error),
}

pub trait Store: Send {
    /// Takes a client that has come, or that has another pre-shared key now.
    fn enrol(&mut self, _client: &str) {}

    /// Has the key of a revoked client taken away by [`Store::upkeep`], unless a new one replaces it.
    fn revoke(&mut self, client: &str);

    /// Does what is owed, and adds what is amiss to `warnings`. It fails if no key can be stored.
    fn upkeep(&mut self, roster: &Roster, warnings: &mut Vec<Error>) -> Result<()>;

    /// Stores a key in place of its client's last one. After a failure, it gets the same key again.
    fn put(&mut self, exported: &Exported, warn: &dyn Fn(&Error)) -> Result<(), Trouble>;

    /// Why the server cannot go on.
    fn fatal_fault(&self) -> Option<Error> {
        None
    }
}

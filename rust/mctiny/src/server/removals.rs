//! Noticing that an identity has been removed. No ticket names its identity, so its sessions end only
//! when every cookie key from before is retired.

use super::shared::Shared;
use crate::error::optional;
use crate::key_file::read::hash_in_name;
use crate::params::HASH_BYTES;
use crate::state::StateDir;
use crate::state::identity_files::list;

type Hash = [u8; HASH_BYTES];

/// A file that is missing at so many looks, which take five seconds, is not just being replaced.
const PATIENCE: u32 = 25;

#[derive(Default)]
pub struct Removals {
    /// The identities that have been served since the cookie keys were last retired.
    served: Vec<Hash>,
    /// Those that were gone by then, and that the workers still have.
    leaving: Vec<Hash>,
    /// The looks in a row at which one of `served` was gone.
    looks: u32,
}

impl Removals {
    /// Looks once, and returns whether the cookie keys are to be retired.
    pub fn is_due(&mut self, state: &StateDir, shared: &Shared) -> bool {
        let present = published(shared);
        for hash in &present {
            if !self.served.contains(hash) && !self.leaving.contains(hash) {
                self.served.push(*hash);
            }
        }
        let is_gone = self.served.iter().any(|it| !present.contains(it)) && self.any_is_gone(state);
        self.looks = if is_gone { self.looks + 1 } else { 0 };
        self.looks > PATIENCE
    }

    pub fn any_is_gone(&self, state: &StateDir) -> bool {
        !gone(state, &self.served).is_empty()
    }

    /// Hears that the cookie keys have been retired, which settles every removal so far.
    pub fn settle(&mut self, state: &StateDir) {
        self.leaving.extend(gone(state, &self.served));
        self.served.retain(|hash| !self.leaving.contains(hash));
        self.looks = 0;
    }

    /// Whether the workers could begin an exchange with a removed identity under the new cookie keys.
    pub fn is_pending(&mut self, state: &StateDir, shared: &Shared) -> bool {
        if !self.leaving.is_empty() {
            let present = published(shared);
            let (removed, before) = (gone(state, &self.leaving), std::mem::take(&mut self.leaving));
            self.leaving
                .extend(before.iter().filter(|it| removed.contains(it) && present.contains(it)));
        }
        !self.leaving.is_empty()
    }
}

fn published(shared: &Shared) -> Vec<Hash> {
    shared.identities.get().list().iter().map(|identity| identity.hash).collect()
}

/// Those of `hashes` that no file is named for. A file that is bad or unreadable is still there, and
/// so is any in a folder that cannot be listed.
fn gone(state: &StateDir, hashes: &[Hash]) -> Vec<Hash> {
    let Ok(paths) = optional(list(&state.long_term_keys())) else { return Vec::new() };
    let named = Vec::from_iter(paths.iter().flatten().filter_map(|path| hash_in_name(path)));
    hashes.iter().filter(|hash| !named.contains(hash)).copied().collect()
}

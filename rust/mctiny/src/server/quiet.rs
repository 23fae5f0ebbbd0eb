//! Telling a worker, for a whole batch at once, that no file of a large folder has changed.
//!
//! A look at one file among 100,000 misses the processor's caches several times in the kernel, which
//! would add an eighth to the cost of a request.

use super::clients::Version;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};

/// The monitor's word that a table has taken in every change but those that wait in the kernel's queue.
#[derive(Default)]
pub struct Quiet {
    queue: OnceLock<Arc<OwnedFd>>,
    /// The version of the folder that is watched, or 0 while the word is not given.
    folder: AtomicU64,
}

impl Quiet {
    /// Every change of a file in the folder must come to `queue`, which is always the same.
    pub fn declare(&self, queue: &Arc<OwnedFd>, folder: Version) {
        self.queue.get_or_init(|| queue.clone());
        self.folder.store(folder.number(), SeqCst);
    }

    /// It must come before the queue is read.
    pub fn withdraw(&self) {
        self.folder.store(0, SeqCst);
    }

    pub fn is_declared(&self) -> bool {
        self.folder.load(SeqCst) != 0
    }

    /// Whether `folder` and its files are still what the table says.
    pub fn holds(&self, folder: &Path) -> bool {
        let Some(queue) = self.queue.get() else { return false };
        // The queue comes first: a change that has just left it has had the word withdrawn.
        poll(&mut [PollFd::new(queue, PollFlags::IN)], Some(&Timespec::default())) == Ok(0)
            && Version::of(folder, ".").is_some_and(|now| now.number() == self.folder.load(SeqCst))
    }
}

//! Hearing from Linux which names in a folder have changed.

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, Reader, WatchFlags};
use rustix::io::Errno;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::path::Path;

/// A write through a mapping shows only when its file is closed.
const CHANGES: WatchFlags = WatchFlags::CREATE
    .union(WatchFlags::DELETE)
    .union(WatchFlags::MOVE)
    .union(WatchFlags::MODIFY)
    .union(WatchFlags::CLOSE_WRITE)
    .union(WatchFlags::ATTRIB)
    .union(WatchFlags::ONLYDIR);
/// The usual length of the kernel's queue. A busy writer must not keep the reader for ever.
const EVENTS_AT_ONCE: usize = 16_384;

pub struct Watch {
    queue: Result<OwnedFd, Errno>,
    watched: Result<i32, Errno>,
}

impl Watch {
    /// A confined thread cannot make one.
    pub fn new() -> Watch {
        let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK);
        Watch { watched: Err(*queue.as_ref().err().unwrap_or(&Errno::NOENT)), queue }
    }

    /// Why nothing is watched.
    pub fn fault(&self) -> Option<io::Error> {
        self.watched.err().map(|cause| match cause {
            Errno::NOSPC => io::Error::other("`fs.inotify.max_user_watches` is too low"),
            Errno::MFILE => io::Error::other("`fs.inotify.max_user_instances` is too low"),
            cause => cause.into(),
        })
    }

    /// Gives `changed` the names that have changed since the last call, some more than once. It returns
    /// true if any other may have too, as when `folder` now leads elsewhere.
    pub fn poll(&mut self, folder: &Path, mut changed: impl FnMut(&[u8])) -> bool {
        let Ok(queue) = &self.queue else { return false };
        // This gives the same number for as long as it is the same folder.
        let watched = inotify::add_watch(queue, folder, CHANGES);
        let before = std::mem::replace(&mut self.watched, watched);
        let mut has_missed = before != watched;
        if let (true, Ok(old)) = (has_missed, before) {
            // The watch of a deleted folder has ended by itself.
            let _ = inotify::remove_watch(queue, old);
        }
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut reader = Reader::new(queue, &mut buffer);
        for _ in 0..EVENTS_AT_ONCE {
            let Ok(event) = reader.next() else { return has_missed };
            has_missed |= event.events().contains(ReadFlags::QUEUE_OVERFLOW);
            match event.file_name() {
                _ if Ok(event.wd()) != watched => {}
                Some(name) => changed(name.to_bytes()),
                // The folder's own mode has changed.
                None => has_missed = true,
            }
        }
        true
    }
}

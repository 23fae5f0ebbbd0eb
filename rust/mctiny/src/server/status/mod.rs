//! The monitor's answers to `mctiny status`, in the way that [`crate::status`] describes. Nothing here
//! waits for a reader.

mod report;

use super::contacts::Moment;
use super::shared::Shared;
use super::{Options, Server};
use crate::state::StateDir;
use crate::status::{Locks, Number, Party, pipes};
use crate::{Error, Result, memory};
use report::{Report, Settled};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use std::fs::File;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt};
use std::time::{Duration, Instant};

/// The askers that are looked at, and those of them that hold a descriptor at once. The others wait.
const MAX_ASKERS: usize = 1024;
const MAX_READERS: usize = 4;
/// A reader that has taken nothing for so long gives its place to one that waits.
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Answerer {
    state: StateDir,
    locks: Locks,
    number: Number,
    settled: Settled,
    readers: Vec<Reader>,
    /// The askers that have had their turn, for as long as they are there.
    served: Vec<Number>,
}

struct Reader {
    asker: Number,
    pipe: File,
    report: Report,
    /// The part that is being written, and how much of it has been.
    part: (String, usize),
    progress: Instant,
}

impl Server {
    /// From now on, it counts as running. It serves even if it cannot show that.
    pub(super) fn with_status(
        mut self,
        state: &StateDir,
        options: &Options,
        mut warn: impl FnMut(Error),
    ) -> Server {
        let settled = Settled {
            process: std::process::id(),
            started: Moment::now(),
            addresses: self.addresses.clone(),
            backend: options.backend,
            rotation: self.rotation,
            has_shared_key: options.psk.is_some(),
        };
        match Locks::draw().and_then(|number| Ok((announced(state, number)?, number))) {
            Ok((locks, number)) => {
                let (state, (readers, served)) = (state.clone(), Default::default());
                self.monitor.status =
                    Some(Answerer { state, locks, number, settled, readers, served });
            }
            Err(fault) => warn(fault.within("`mctiny status` will not find this server")),
        }
        self
    }
}

impl Answerer {
    /// Answers for so long. It rests meanwhile if nobody asks.
    pub fn attend(&mut self, shared: &Shared, time: Duration) {
        let end = Instant::now() + time;
        memory::unlocked(|| self.admit());
        loop {
            let Answerer { readers, settled, .. } = self;
            memory::unlocked(|| readers.retain_mut(|reader| reader.write(settled, shared)));
            let rest = end.saturating_duration_since(Instant::now());
            if readers.is_empty() || rest.is_zero() {
                readers.shrink_to_fit();
                return std::thread::sleep(rest);
            }
            let waits = readers.iter().map(|reader| PollFd::new(&reader.pipe, PollFlags::OUT));
            let mut waits: arrayvec::ArrayVec<_, MAX_READERS> = waits.collect();
            if poll(&mut waits, Timespec::try_from(rest).ok().as_ref()).is_err() {
                return std::thread::sleep(rest);
            }
        }
    }

    fn admit(&mut self) {
        if self.locks.is_replaced()
            && let Ok(locks) = announced(&self.state, self.number)
        {
            self.locks = locks;
        }
        let askers = self.locks.holders(Party::Asker, MAX_ASKERS).unwrap_or_default();
        self.served.retain(|asker| askers.contains(asker));
        self.served.shrink_to_fit();
        self.readers.retain(|reader| askers.contains(&reader.asker));
        for asker in askers {
            if self.served.contains(&asker) {
                continue;
            }
            let stuck = self.readers.iter().position(|it| it.progress.elapsed() > PATIENCE);
            let is_full = self.readers.len() == MAX_READERS;
            if is_full && stuck.is_none() {
                return;
            }
            // It may have come before this server did, and have no pipe for it.
            let Some(pipe) = self.open(asker) else { continue };
            stuck.filter(|_| is_full).map(|place| self.readers.swap_remove(place));
            let (report, part, progress) = (Report::default(), <_>::default(), Instant::now());
            self.readers.push(Reader { asker, pipe, report, part, progress });
            self.served.push(asker);
        }
    }

    /// With the reading end open too, no write raises SIGPIPE.
    fn open(&self, asker: Number) -> Option<File> {
        let owner = self.locks.metadata().ok()?.uid();
        let is_trusted = |user| [0, owner, rustix::process::geteuid().as_raw()].contains(&user);
        let is_pipe = |it: std::fs::Metadata| it.file_type().is_fifo() && is_trusted(it.uid());
        let flags = libc::O_NONBLOCK | libc::O_NOFOLLOW | libc::O_NOCTTY;
        pipes(&self.state, asker, self.number).into_iter().find_map(|path| {
            path.symlink_metadata().is_ok_and(is_pipe).then_some(())?;
            let pipe =
                File::options().read(true).write(true).custom_flags(flags).open(path).ok()?;
            pipe.metadata().is_ok_and(is_pipe).then_some(pipe)
        })
    }
}

fn announced(state: &StateDir, number: Number) -> Result<Locks> {
    Locks::open(state).and_then(|locks| locks.hold(Party::Server, number).map(|()| locks))
}

impl Reader {
    /// Writes up to one part, and returns whether there is more to do.
    fn write(&mut self, settled: &Settled, shared: &Shared) -> bool {
        let (text, written) = &mut self.part;
        if *written == text.len() {
            let Some(next) = self.report.next_part(settled, shared) else { return false };
            (*text, *written) = (next, 0);
        }
        match self.pipe.write(&text.as_bytes()[*written..]) {
            Ok(count) => (*written, self.progress) = (*written + count, Instant::now()),
            Err(cause) => {
                return matches!(cause.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted);
            }
        }
        true
    }
}

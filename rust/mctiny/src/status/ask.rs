//! The asker's side.

use super::{END, Locks, Number, Party, asker_behind, folders, pipes};
use crate::escape::quoted;
use crate::held_signals::HeldSignals;
use crate::state::StateDir;
use crate::{Error, ErrorKind, Result};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{CWD, Mode, mkfifoat};
use std::fs::{self, File, Permissions};
use std::io::Read;
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// Each takes a descriptor.
const MAX_SERVERS: usize = 512;
/// How soon a server's end is seen.
const GLANCE: Timespec = Timespec { tv_sec: 0, tv_nsec: 200_000_000 };
/// An asker takes its lock well within this time of making a pipe.
const ABANDONED_AFTER: Duration = Duration::from_secs(60);

/// The report of each running server, without its last line, or why it gave none. Each report is read
/// whole first, so no slow reader of this program's output holds up a server.
pub fn reports(state: &StateDir, timeout: Duration) -> Result<Vec<Result<String>>> {
    let (locks, asker) = (Locks::open(state)?, Locks::draw()?);
    remove_abandoned(state, &locks);
    // It is dropped after the pipes, so that Ctrl-C leaves none behind.
    let signals = HeldSignals::hold();
    let servers = locks.holders(Party::Server, MAX_SERVERS)?.into_iter();
    let mut open: Vec<_> =
        servers.map(|server| Pipe::make(state, &locks, asker, server)).collect::<Result<_>>()?;
    locks.hold(Party::Asker, asker)?;
    let mut reports = Vec::new();
    while !open.is_empty() {
        if signals.has_termination() {
            return Err(Error::new("a signal has ended the wait for the server"));
        }
        let mut waits = Vec::from_iter(open.iter().map(|it| PollFd::new(&it.file, PollFlags::IN)));
        // Whatever ends the wait, each pipe is looked at.
        let _ = poll(&mut waits, Some(&GLANCE));
        let are_ready = Vec::from_iter(waits.iter().map(|it| !it.revents().is_empty()));
        for (mut pipe, is_ready) in std::mem::take(&mut open).into_iter().zip(are_ready) {
            let is_over = is_ready && pipe.read();
            let fault = if pipe.text.ends_with(format!("\n{END}").as_bytes()) {
                let text = &pipe.text[..pipe.text.len() - END.len()];
                reports.push(Ok(String::from_utf8_lossy(text).into()));
                continue;
            } else if !locks.is_held(Party::Server, pipe.server)? {
                continue;
            } else if is_over {
                Error::new("a server has broken off its report").advise("ask again")
            } else if !is_ready && pipe.heard.elapsed() >= timeout {
                let fault =
                    format_args!("a server is running, but has not answered in {timeout:?}");
                Error::of(ErrorKind::Timeout, fault)
                    .advise("it may be stopped by a signal, or waiting for its disk")
            } else {
                open.push(pipe);
                continue;
            };
            reports.push(Err(fault));
        }
    }
    Ok(reports)
}

struct Pipe {
    server: Number,
    file: File,
    name: Option<Name>,
    text: Vec<u8>,
    heard: Instant,
}

/// A path that is removed when this is dropped.
struct Name(PathBuf);

impl Drop for Name {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

impl Pipe {
    fn make(state: &StateDir, locks: &Locks, asker: Number, server: Number) -> Result<Pipe> {
        let [first, second] = pipes(state, asker, server);
        let make = |path: PathBuf| match mkfifoat(CWD, &path, Mode::RUSR | Mode::WUSR) {
            Ok(()) => Ok(Name(path)),
            Err(cause) => {
                Err(Error::cannot("make a pipe in", path.parent().unwrap_or(&path))(cause))
            }
        };
        let name = make(first).or_else(|_| make(second)).map_err(|fault| {
            fault.note(format_args!("that or {} must be writable", quoted(state.cookie_keys())))
        })?;
        let file = open(&name.0, &locks.metadata()?).map_err(Error::cannot("open", &name.0))?;
        Ok(Pipe { server, file, name: Some(name), text: Vec::new(), heard: Instant::now() })
    }

    /// Takes what has come, and returns whether the server has closed its end.
    fn read(&mut self) -> bool {
        (self.name, self.heard) = (None, Instant::now());
        self.file.read_to_end(&mut self.text).is_ok()
    }
}

/// Opens a new pipe for those who can open `secret/`, of whom the server is one.
fn open(path: &Path, secret: &fs::Metadata) -> std::io::Result<File> {
    let flags = libc::O_NONBLOCK | libc::O_NOFOLLOW;
    let file = File::options().read(true).custom_flags(flags).open(path)?;
    if !file.metadata()?.file_type().is_fifo() {
        return Err(std::io::Error::other("it has been replaced"));
    }
    // Only root may give it away, and only root needs to.
    let is_given = fchown(&file, Some(secret.uid()), Some(secret.gid())).is_ok();
    let is_for_group = is_given && secret.mode() & 0o057 == 0o050;
    file.set_permissions(Permissions::from_mode(if is_for_group { 0o660 } else { 0o600 }))?;
    Ok(file)
}

/// Removes the pipes of askers that were killed.
fn remove_abandoned(state: &StateDir, locks: &Locks) {
    for entry in folders(state).into_iter().filter_map(|it| it.read_dir().ok()).flatten().flatten()
    {
        let Some(asker) = asker_behind(&entry) else { continue };
        let age = entry.metadata().ok().and_then(|it| it.modified().ok()?.elapsed().ok());
        if age > Some(ABANDONED_AFTER) && locks.is_held(Party::Asker, asker) == Ok(false) {
            drop(Name(entry.path()));
        }
    }
}

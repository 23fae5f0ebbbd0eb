//! Running programs, none of which outlives its test.

use crate::{assert_says, eventually};
use rustix::process::{Pid, Signal, kill_process};
use std::borrow::BorrowMut;
use std::ffi::OsStr;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Mutex;
use std::{env, fs, io};
use tempfile::NamedTempFile;

/// The program under test. `make test-system` names the release build.
pub fn binary() -> PathBuf {
    let named = ["MCTINY_BINARY", "CARGO_BIN_EXE_mctiny"].into_iter().find_map(env::var_os);
    let above_deps = || env::current_exe().unwrap().parent().unwrap().with_file_name("mctiny");
    named.map_or_else(above_deps, PathBuf::from)
}

/// `mctiny SUBCOMMAND PATH`.
pub fn mctiny(subcommand: &str, path: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(binary());
    command.arg(subcommand).arg(path);
    command
}

/// `command`, run by a shell that has run `setup` first.
pub fn after_shell(setup: &str, command: &Command) -> Command {
    let mut shell = Command::new("sh");
    shell.arg("-c").arg(format!("{setup}; exec \"$@\"")).arg("sh");
    shell.arg(command.get_program()).args(command.get_args());
    shell
}

/// Runs to a successful end, and returns the standard error.
#[track_caller]
pub fn succeeds(command: impl BorrowMut<Command>) -> String {
    Process::start(command).ends_with(0)
}

/// Runs to a successful end with nothing on the standard error, and returns the standard output.
#[track_caller]
pub fn output_of(command: impl BorrowMut<Command>) -> String {
    let process = Process::start(command);
    assert_eq!(process.ends_with(0), "");
    process.output()
}

/// Requires status 111, and a message of one line with all of `parts`.
#[track_caller]
pub fn fails(command: impl BorrowMut<Command>, parts: &[&str]) {
    let message = Process::start(command).ends_with(111);
    assert_says(&message, parts);
    assert_eq!(message.lines().count(), 1, "{message}");
}

/// Requires the status of wrong usage, and returns the message.
#[track_caller]
pub fn is_misused(command: impl BorrowMut<Command>) -> String {
    Process::start(command).ends_with(100)
}

/// A child, which is killed when this is dropped.
pub struct Process {
    child: Mutex<Child>,
    /// The standard output and error.
    streams: [NamedTempFile; 2],
}

impl Process {
    /// Keeps both of the child's output streams.
    #[track_caller]
    pub fn start(mut command: impl BorrowMut<Command>) -> Process {
        let command = command.borrow_mut();
        Process::try_start(command).unwrap_or_else(|error| panic!("{command:?}: {error}"))
    }

    pub fn try_start(command: &mut Command) -> io::Result<Process> {
        let streams = [NamedTempFile::new()?, NamedTempFile::new()?];
        command.stdin(Stdio::null()).stdout(streams[0].reopen()?).stderr(streams[1].reopen()?);
        Ok(Process { child: command.spawn()?.into(), streams })
    }

    /// Leaves the child's streams as `command` has them.
    pub fn unheard(command: &mut Command) -> io::Result<Process> {
        let streams = [NamedTempFile::new()?, NamedTempFile::new()?];
        Ok(Process { child: command.spawn()?.into(), streams })
    }

    /// Keeps the child's standard error, and leaves its other streams as `command` has them.
    pub fn with_log(command: &mut Command) -> Process {
        let streams = [(); 2].map(|()| NamedTempFile::new().unwrap());
        let child = command.stderr(streams[1].reopen().unwrap()).spawn();
        Process { child: child.unwrap().into(), streams }
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.child.lock().unwrap())
    }

    /// A file of the process under /proc.
    pub fn proc(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.pid().as_raw_pid()).into()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    /// Holds the process still during `act`, so that it meets all of that at once.
    pub fn paused<T>(&self, act: impl FnOnce() -> T) -> T {
        self.signal(Signal::STOP);
        let outcome = act();
        self.signal(Signal::CONT);
        outcome
    }

    pub fn output(&self) -> String {
        fs::read_to_string(&self.streams[0]).unwrap()
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.streams[1]).unwrap()
    }

    /// How often the log has `marker` so far.
    pub fn count(&self, marker: &str) -> usize {
        self.log().matches(marker).count()
    }

    #[track_caller]
    pub fn assert_never_logged(&self, marker: &str) {
        assert_eq!(self.count(marker), 0, "{marker:?} in {}", self.log());
    }

    /// Waits for the `nth` whole line that holds `marker`, counting from 0, and returns its rest.
    #[track_caller]
    pub fn logged(&self, marker: &str, nth: usize) -> String {
        let rest = |line: &str| Some(line.strip_suffix('\n')?.split_once(marker)?.1.to_owned());
        let found = eventually(|| {
            let has_ended = !self.is_running();
            let found = self.log().split_inclusive('\n').filter_map(rest).nth(nth);
            (has_ended || found.is_some()).then_some(found)
        });
        found.flatten().unwrap_or_else(|| panic!("no {marker:?} in {:?}", self.log()))
    }

    /// Runs `cause`, and waits for one more line that holds `marker`.
    #[track_caller]
    pub fn logs_after<T>(&self, marker: &str, cause: impl FnOnce() -> T) -> String {
        let earlier = self.count(marker);
        cause();
        self.logged(marker, earlier)
    }

    pub fn is_running(&self) -> bool {
        self.child.lock().unwrap().try_wait().unwrap().is_none()
    }

    #[track_caller]
    pub fn wait(&self) -> ExitStatus {
        let status = eventually(|| self.child.lock().unwrap().try_wait().unwrap());
        status.unwrap_or_else(|| panic!("still running, after {:?}", self.log()))
    }

    /// Requires the exit status `code`, and returns the standard error.
    #[track_caller]
    pub fn ends_with(&self, code: i32) -> String {
        assert_eq!(self.wait().code(), Some(code), "{}", self.log());
        self.log()
    }

    /// Requires a clean end on SIGTERM.
    #[track_caller]
    pub fn stop(&self) {
        self.signal(Signal::TERM);
        self.ends_with(0);
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Both fail only if the child has been reaped already.
        let _ = self.child.get_mut().map(|child| child.kill().and_then(|()| child.wait()));
    }
}

/// A process that has said where it listens.
pub struct Daemon {
    process: Process,
    pub address: SocketAddr,
}

impl Daemon {
    #[track_caller]
    pub fn of(command: impl BorrowMut<Command>) -> Daemon {
        Daemon::once_listening(Process::start(command))
    }

    #[track_caller]
    pub fn once_listening(process: Process) -> Daemon {
        Daemon { address: process.logged("listening on ", 0).parse().unwrap(), process }
    }

    /// Waits until the server has changed its current key `count` times, and returns the slot.
    #[track_caller]
    pub fn key_change(&self, count: usize) -> usize {
        self.logged("current cookie key is in slot ", count - 1).parse().unwrap()
    }
}

impl std::ops::Deref for Daemon {
    type Target = Process;

    fn deref(&self) -> &Process {
        &self.process
    }
}

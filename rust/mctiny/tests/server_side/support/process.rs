//! Running programs, none of which outlives its test.

use super::{assert_says, eventually};
use rustix::process::{Pid, Signal, kill_process};
use std::ffi::OsStr;
use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use tempfile::NamedTempFile;

/// The program under test. `make test-system` names the release build.
pub fn binary() -> PathBuf {
    std::env::var_os("MCTINY_BINARY").unwrap_or(env!("CARGO_BIN_EXE_mctiny").into()).into()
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
pub fn succeeds(command: &mut Command) -> String {
    Process::start(command).ends_with(0)
}

/// Requires status 111, and a message of one line with all of `parts`.
#[track_caller]
pub fn fails(command: &mut Command, parts: &[&str]) {
    let message = Process::start(command).ends_with(111);
    assert_says(&message, parts);
    assert_eq!(message.lines().count(), 1, "{message}");
}

/// A child whose standard error is kept. It is killed when dropped.
pub struct Process {
    child: Child,
    stderr: NamedTempFile,
}

impl Process {
    pub fn start(command: &mut Command) -> Process {
        Process::try_start(command).unwrap_or_else(|error| panic!("{command:?}: {error}"))
    }

    pub fn try_start(command: &mut Command) -> std::io::Result<Process> {
        let stderr = NamedTempFile::new()?;
        let child = command.stdin(Stdio::null()).stderr(stderr.reopen()?).spawn()?;
        Ok(Process { child, stderr })
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.stderr.path()).unwrap()
    }

    /// Waits for the `nth` whole line that holds `marker`, counting from 0, and returns its rest.
    #[track_caller]
    pub fn logged(&self, marker: &str, nth: usize) -> String {
        let rest = |line: &str| Some(line.strip_suffix('\n')?.split_once(marker)?.1.to_owned());
        eventually(|| self.log().split_inclusive('\n').filter_map(rest).nth(nth))
            .unwrap_or_else(|| panic!("no {marker:?} in {:?}", self.log()))
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        let status = eventually(|| self.child.try_wait().unwrap());
        status.unwrap_or_else(|| panic!("still running, after {:?}", self.log()))
    }

    /// Requires the exit status `code`, and returns the standard error.
    #[track_caller]
    pub fn ends_with(&mut self, code: i32) -> String {
        assert_eq!(self.wait().code(), Some(code), "{}", self.log());
        self.log()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// `mctiny server` on a free loopback port.
pub fn server_command(state: &Path) -> Command {
    let mut command = mctiny("server", state);
    command.args(["127.0.0.1", "0"]);
    command
}

/// A running server.
pub struct Daemon {
    pub process: Process,
    pub address: SocketAddr,
}

impl Daemon {
    pub fn start(state: &Path) -> Daemon {
        Daemon::of(&mut server_command(state))
    }

    pub fn of(command: &mut Command) -> Daemon {
        Daemon::once_listening(Process::start(command))
    }

    pub fn once_listening(process: Process) -> Daemon {
        Daemon { address: process.logged("listening on ", 0).parse().unwrap(), process }
    }

    /// A file of the process under /proc.
    pub fn proc(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.process.pid().as_raw_pid()).into()
    }

    /// Waits until the server has changed its current key `count` times, and returns the slot.
    pub fn key_change(&self, count: usize) -> usize {
        self.process.logged("current cookie key is in slot ", count - 1).parse().unwrap()
    }
}

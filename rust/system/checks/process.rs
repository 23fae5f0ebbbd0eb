//! The programs under test, and running them so that none outlives its check.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};
use tempfile::NamedTempFile;

/// How long to wait for what must happen, under valgrind on a busy machine.
pub const PATIENCE: Duration = Duration::from_secs(600);
pub const TWIN: &str = env!("CARGO_BIN_EXE_twin");

/// The folder of the release build.
pub fn release_folder() -> &'static Path {
    Path::new(TWIN).parent().unwrap()
}

/// What `cargo build --release` makes.
pub fn shipped_binary() -> PathBuf {
    let path = release_folder().join("mctiny");
    assert!(!cfg!(debug_assertions) && path.exists(), "run these checks by `make test-system`");
    path
}

/// Polls until `probe` gives a value.
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match probe() {
            Some(value) => return value,
            None => assert!(Instant::now() < deadline, "gave up waiting for {what}"),
        }
        sleep(Duration::from_millis(10));
    }
}

/// Runs `command` to a successful end, and returns what it printed.
#[track_caller]
pub fn output_of(command: &mut Command) -> String {
    let (status, output) = Running::start(command).finish();
    assert!(status.success(), "{command:?}: {status}\n{output}");
    output
}

/// A child, with both of its output streams in one file.
pub struct Running {
    child: Child,
    output: NamedTempFile,
}

impl Running {
    #[track_caller]
    pub fn start(command: &mut Command) -> Running {
        let output = NamedTempFile::new().unwrap();
        let stream = || output.as_file().try_clone().unwrap();
        command.stdin(Stdio::null()).stdout(stream()).stderr(stream()).env("LC_ALL", "C");
        let child = command.spawn().unwrap_or_else(|cause| panic!("{command:?}: {cause}"));
        Running { child, output }
    }

    pub fn output(&self) -> String {
        fs::read_to_string(&self.output).unwrap()
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// Runs `cause`, and returns what follows `marker` on the next line that has it.
    #[track_caller]
    pub fn prints_after(&mut self, marker: &str, cause: impl FnOnce()) -> String {
        let earlier = self.output().len();
        cause();
        self.prints_from(earlier, marker)
    }

    /// What follows `marker` on the first line that has it.
    #[track_caller]
    pub fn prints(&mut self, marker: &str) -> String {
        self.prints_from(0, marker)
    }

    #[track_caller]
    fn prints_from(&mut self, start: usize, marker: &str) -> String {
        wait_for(marker, || {
            let (ended, output) = (self.has_ended(), self.output());
            let line = output[start..].split_once(marker).and_then(|(_, at)| at.split_once('\n'));
            assert!(line.is_some() || !ended, "ended without printing {marker:?}:\n{output}");
            line.map(|(rest, _)| rest.to_owned())
        })
    }

    /// Asks the child to end, which lets valgrind write its summary.
    pub fn terminate(&self) {
        let pid = self.child.id().to_string();
        output_of(Command::new("sh").args(["-c", "kill \"$0\"", &pid]));
    }

    #[track_caller]
    pub fn finish(mut self) -> (ExitStatus, String) {
        (wait_for("a program to end", || self.child.try_wait().unwrap()), self.output())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // Both fail only if the child has been reaped already.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

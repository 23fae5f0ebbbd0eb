//! Standard output and standard error. Unlike `println!`, nothing here panics when they are
//! closed or full.

use crate::{Error, Result};
use arrayvec::ArrayString;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use std::fmt::{Display, Write as _};
use std::io::{self, ErrorKind, Write};

/// Writes a command's result to standard output, adding no newline. A reader that has left, as
/// `head` does, is no failure.
pub fn print(text: impl Display) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match write!(stdout, "{text}").and_then(|()| stdout.flush()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(Error::io("write to standard output", cause))
        }
        _ => Ok(()),
    }
}

/// Writes one line to standard error. A short one needs no allocation.
pub fn log(line: impl Display) {
    let mut short = ArrayString::<128>::new();
    match writeln!(short, "mctiny: {line}") {
        Ok(()) => write_stderr(&short),
        Err(_) => write_stderr(&format!("mctiny: {line}\n")),
    }
}

/// Whether a line can be logged without waiting, which it cannot while a pipe is full.
pub fn log_has_room() -> bool {
    let stderr = io::stderr();
    poll(&mut [PollFd::new(&stderr, PollFlags::OUT)], Some(&Timespec::default())) != Ok(0)
}

/// Logs a fault that does not end the command.
pub fn warn(fault: impl Display) {
    log(format_args!("warning: {fault}"));
}

/// Writes to standard error in one call, so that the lines of several processes do not mix.
pub fn write_stderr(text: &str) {
    // There is nowhere left to report a failure.
    let _ = io::stderr().write_all(text.as_bytes());
}

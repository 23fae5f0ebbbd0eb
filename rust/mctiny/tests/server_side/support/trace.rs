//! Stopping a program between two system calls, so that a kill or a race hits a chosen step.

#![cfg(target_os = "linux")]
#![allow(unsafe_code)]

use super::process::Process;
use super::state::snapshot;
use mctiny_testkit::report_skipped;
use rustix::process::{WaitId, WaitIdOptions, waitid};
use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::ptr::null_mut;

/// A child that stands still until it is told to go on.
pub struct Traced(pub Process);

impl Traced {
    /// `None`, with the test reported as skipped, where a process may not trace its child.
    pub fn start(command: &mut Command) -> Option<Traced> {
        // SAFETY: the closure makes one system call, and neither allocates nor locks.
        unsafe { command.pre_exec(|| ptrace(libc::PTRACE_TRACEME as _, 0)) };
        let started = Process::try_start(command);
        let traced = Traced(started.map_err(|e| report_skipped(&format!("ptrace: {e}"))).ok()?);
        assert!(traced.has_stopped());
        Some(traced)
    }

    /// Runs until the files under `folder` have changed `count` times. False if the program ends
    /// before that.
    pub fn run_for_changes(&self, folder: &Path, count: usize) -> bool {
        (0..count).all(|_| {
            let before = snapshot(folder);
            while snapshot(folder) == before {
                self.request(libc::PTRACE_SYSCALL as _);
                if !self.has_stopped() {
                    return false;
                }
            }
            true
        })
    }

    /// Lets the program run freely.
    pub fn release(self) -> Process {
        self.request(libc::PTRACE_DETACH as _);
        self.0
    }

    fn request(&self, request: u32) {
        ptrace(request, self.0.pid().as_raw_pid()).unwrap();
    }

    /// Waits for a stop or the end. The exit status is left for [`Process`] to collect.
    fn has_stopped(&self) -> bool {
        let options = WaitIdOptions::EXITED | WaitIdOptions::STOPPED | WaitIdOptions::NOWAIT;
        waitid(WaitId::Pid(self.0.pid()), options).unwrap().unwrap().trapped()
    }
}

fn ptrace(request: u32, pid: libc::pid_t) -> io::Result<()> {
    // SAFETY: none of the requests made here reads or writes memory.
    match unsafe { libc::ptrace(request as _, pid, null_mut::<u8>(), null_mut::<u8>()) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

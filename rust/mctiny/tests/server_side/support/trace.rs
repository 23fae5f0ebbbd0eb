//! Stopping a program between two system calls, so that a kill or a race hits a chosen step.

#![allow(unsafe_code)]

use crate::*;
use rustix::process::{WaitId, WaitIdOptions, waitid};
use std::borrow::BorrowMut;
use std::io;
use std::os::unix::process::CommandExt;
use std::ptr::null_mut;

/// A child that stands still until it is told to go on.
pub struct Traced(pub Process);

impl Traced {
    /// `None`, with the test reported as skipped, where a process may not trace its child.
    pub fn start(mut command: impl BorrowMut<Command>) -> Option<Traced> {
        let command = command.borrow_mut();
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

    /// Runs until the program is about to exit, calling `look` at every system call on the way.
    pub fn run_to_exit(&self, mut look: impl FnMut()) {
        const EXIT: i32 = libc::SIGTRAP | libc::PTRACE_EVENT_EXIT << 8;
        let (pid, option) = (self.0.pid().as_raw_pid(), libc::PTRACE_O_TRACEEXIT as usize);
        // SAFETY: the request takes its options as a number.
        assert_eq!(unsafe { libc::ptrace(libc::PTRACE_SETOPTIONS as _, pid, 0_usize, option) }, 0);
        loop {
            self.request(libc::PTRACE_SYSCALL as _);
            let mut status = 0;
            // SAFETY: the status is written to a live integer.
            assert_eq!(unsafe { libc::waitpid(pid, &mut status, 0) }, pid);
            assert!(libc::WIFSTOPPED(status), "{}", self.0.log());
            if status >> 8 == EXIT {
                return;
            }
            look();
        }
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

/// The vector registers of a thread, or `None` without the right to look.
#[cfg(target_arch = "x86_64")]
pub fn vector_registers(thread: libc::pid_t) -> Option<Vec<u8>> {
    const XSTATE: usize = 0x202;
    ptrace(libc::PTRACE_SEIZE as _, thread).ok()?;
    ptrace(libc::PTRACE_INTERRUPT as _, thread).unwrap();
    let mut state = vec![0_u8; 16 << 10];
    let mut vector = libc::iovec { iov_base: state.as_mut_ptr().cast(), iov_len: state.len() };
    // SAFETY: the kernel writes at most the vector's length to its buffer.
    unsafe {
        assert_eq!(libc::waitpid(thread, null_mut(), libc::__WALL), thread);
        assert_eq!(libc::ptrace(libc::PTRACE_GETREGSET as _, thread, XSTATE, &raw mut vector), 0);
    }
    ptrace(libc::PTRACE_DETACH as _, thread).unwrap();
    Some(state)
}

//! Ending on a signal only when all is cleared away.

#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, Ordering};

/// Has SIGTERM and SIGINT set the flag that this returns. SIGHUP, which asks other daemons to read
/// their files again, is ignored.
pub fn stop_on_termination() -> &'static AtomicBool {
    static STOP: AtomicBool = AtomicBool::new(false);
    extern "C" fn set_flag(_signal: libc::c_int) {
        STOP.store(true, Ordering::Relaxed);
    }
    let handler = set_flag as extern "C" fn(libc::c_int) as libc::sighandler_t;
    // SAFETY: the handler only stores to an atomic, and these signals can be caught.
    unsafe {
        libc::signal(libc::SIGTERM, handler);
        libc::signal(libc::SIGINT, handler);
        libc::signal(libc::SIGHUP, libc::SIG_IGN);
    }
    &STOP
}

/// Has SIGTERM and SIGINT end a container's first process, as they end any other. The kernel drops
/// the signals that such a process does not handle.
pub fn end_on_termination() {
    extern "C" fn exit(signal: libc::c_int) {
        // SAFETY: a signal handler may make this call.
        unsafe { libc::_exit(128 + signal) }
    }
    if std::process::id() == 1 {
        let handler = exit as extern "C" fn(libc::c_int) as libc::sighandler_t;
        // SAFETY: the handler only exits, and these signals can be caught.
        unsafe {
            libc::signal(libc::SIGTERM, handler);
            libc::signal(libc::SIGINT, handler);
        }
    }
}

/// Holds back the signals of this thread, and of those that it starts, until it is dropped.
pub struct HeldSignals(libc::sigset_t);

impl HeldSignals {
    /// Starts to hold them.
    pub fn hold() -> HeldSignals {
        let (mut all, mut before) = (MaybeUninit::zeroed(), MaybeUninit::zeroed());
        // SAFETY: both pointers are to live signal sets, for which all zeros is a valid value.
        unsafe {
            libc::sigfillset(all.as_mut_ptr());
            libc::pthread_sigmask(libc::SIG_BLOCK, all.as_ptr(), before.as_mut_ptr());
            HeldSignals(before.assume_init())
        }
    }
}

impl Drop for HeldSignals {
    fn drop(&mut self) {
        // SAFETY: the set is the one that `hold` was given, and the old set may be null.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, std::ptr::null_mut()) };
    }
}

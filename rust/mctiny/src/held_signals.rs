//! Putting off signals until all is cleared away.

#![allow(unsafe_code)]

use std::mem::MaybeUninit;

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

    /// Whether one that asks the process to end is being held.
    pub fn has_termination(&self) -> bool {
        let mut pending = MaybeUninit::zeroed();
        // SAFETY: the pointer is to a live signal set, for which all zeros is a valid value.
        unsafe {
            libc::sigpending(pending.as_mut_ptr());
            let is_pending = |&signal| libc::sigismember(pending.as_ptr(), signal) == 1;
            [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT].iter().any(is_pending)
        }
    }
}

impl Drop for HeldSignals {
    fn drop(&mut self) {
        // SAFETY: the set is the one that `hold` was given, and the old set may be null.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, std::ptr::null_mut()) };
    }
}

//! The clocks that the standard library does not offer.

use std::time::Duration;

/// Nobody can set it, and unlike `Instant` on Linux, it counts a suspend.
pub fn steady() -> Duration {
    #[cfg(target_os = "linux")]
    const CLOCK: libc::clockid_t = libc::CLOCK_BOOTTIME;
    #[cfg(not(target_os = "linux"))]
    const CLOCK: libc::clockid_t = libc::CLOCK_MONOTONIC;
    read_clock(CLOCK)
}

/// Reads any clock.
#[allow(unsafe_code)]
pub fn read_clock(clock: libc::clockid_t) -> Duration {
    // SAFETY: a time is plain integers, for which zero is valid, and the call writes only to it.
    let time = unsafe {
        let mut time: libc::timespec = std::mem::zeroed();
        libc::clock_gettime(clock, &raw mut time);
        time
    };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

//! The one capability that WireGuard asks for.

#![allow(unsafe_code)]

use std::io;

const CAP_NET_ADMIN: u32 = 1 << 12;
/// The header of `capget` and `capset`: version 3, and this thread.
const HEADER: [u32; 2] = [0x2008_0522, 0];

/// The effective, permitted and inheritable sets of the first 32 capabilities, and those of the rest.
type Sets = [[u32; 3]; 2];

pub fn has_net_admin() -> bool {
    let (mut header, mut sets) = (HEADER, Sets::default());
    // SAFETY: both arrays have the layout that version 3 of the call writes to.
    let outcome = unsafe { libc::syscall(libc::SYS_capget, &raw mut header, &raw mut sets) };
    outcome == 0 && sets[0][0] & CAP_NET_ADMIN != 0
}

/// Gives up every other for good.
pub fn keep_only_net_admin() -> io::Result<()> {
    let (mut header, sets): (_, Sets) = (HEADER, [[CAP_NET_ADMIN, CAP_NET_ADMIN, 0], [0; 3]]);
    // SAFETY: both arrays have the layout that version 3 of the call reads.
    let outcome = unsafe { libc::syscall(libc::SYS_capset, &raw mut header, &raw const sets) };
    if outcome == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

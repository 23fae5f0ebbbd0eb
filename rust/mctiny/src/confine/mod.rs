//! Giving up what a server does not need once it has its sockets.

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod panics;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod system_calls;
mod user;

pub use user::become_owner;

use crate::Result;
use crate::server::Role;

/// Confines the calling thread, for good, to the system calls that a server's thread of this role
/// makes, and to writing to files that are open. Any other call then kills the process. It fails
/// where there is no seccomp, as under an emulator. A panic of the thread is then reported in one
/// line, and not by the program's hook.
///
/// Call [`memory::protect`](crate::memory::protect) before the process starts any thread. Otherwise
/// glibc gives threads heaps of their own, and opens a file in `/proc` when one of those shrinks.
pub fn restrict_thread(role: Role) -> Result<()> {
    #[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
    return system_calls::restrict_thread(role);
    #[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
    Err(crate::Error::new(format_args!("this system cannot confine the {role:?} thread")))
}

/// The same for the process that sets WireGuard's keys.
#[cfg(all(feature = "cli", target_os = "linux"))]
#[doc(hidden)]
pub fn restrict_wireguard_helper() -> Result<()> {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    return system_calls::restrict_wireguard_helper();
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    Err(crate::Error::new("this system cannot confine WireGuard's helper"))
}

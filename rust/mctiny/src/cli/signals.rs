//! What SIGTERM, SIGINT and SIGHUP do.

use crate::{Error, Result};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

static ENDS_AT_ONCE: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| Arc::new(true.into()));

/// Has SIGTERM and SIGINT end a container's first process, as they end any other. The kernel drops
/// the signals that such a process does not handle.
pub fn end_on_termination() -> Result<()> {
    let end = |it| flag::register_conditional_shutdown(it, 128 + it, ENDS_AT_ONCE.clone());
    if std::process::id() == 1 { on_termination(end) } else { Ok(()) }
}

/// Has them set the flag that this returns instead. SIGHUP, which asks other daemons to read their
/// files again, is ignored.
#[allow(unsafe_code)]
pub fn stop_on_termination() -> Result<Arc<AtomicBool>> {
    let stop = Arc::<AtomicBool>::default();
    on_termination(|signal| flag::register(signal, stop.clone()))?;
    ENDS_AT_ONCE.store(false, Relaxed);
    // SAFETY: no handler is involved. One would save the registers, with any key in them.
    unsafe { libc::signal(libc::SIGHUP, libc::SIG_IGN) };
    Ok(stop)
}

fn on_termination<T>(register: impl Fn(i32) -> std::io::Result<T>) -> Result<()> {
    register(SIGTERM).and(register(SIGINT)).map(drop).map_err(|it| Error::io("catch signals", it))
}

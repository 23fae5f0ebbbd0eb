//! Letting a confined thread say why it panics, and unwind, so that its secrets are erased.

use crate::console;
use crate::escape::Escaped;
use std::cell::Cell;
use std::panic;
use std::sync::Once;

thread_local!(static IS_CONFINED: Cell<bool> = const { Cell::new(false) });

/// From now on, a panic of this thread gets one line. The usual report can open files for a
/// backtrace, which the filter would answer by killing the process.
pub fn report_plainly() {
    static HOOK: Once = Once::new();
    IS_CONFINED.set(true);
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| match IS_CONFINED.get() {
            true => console::log(Escaped(&panic.to_string().replacen('\n', " ", 1))),
            false => usual(panic),
        }));
    });
}

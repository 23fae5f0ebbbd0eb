//! Waiting for what must happen, and reading what was said.

use std::thread::sleep;
use std::time::{Duration, Instant};

/// Only a failing test waits this long. Release builds are those that run under valgrind.
pub const PATIENCE: Duration = Duration::from_secs(if cfg!(debug_assertions) { 60 } else { 600 });

/// Polls until `probe` gives a value, or patience runs out.
pub fn eventually<T>(mut probe: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    while start.elapsed() < PATIENCE {
        if let Some(value) = probe() {
            return Some(value);
        }
        sleep(Duration::from_millis(5));
    }
    None
}

#[track_caller]
pub fn wait_until(mut holds: impl FnMut() -> bool) {
    eventually(|| holds().then_some(())).expect("gave up waiting")
}

#[track_caller]
pub fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "expected {part:?} in {text:?}");
    }
}

//! The intervals that the threads share.

use std::time::{Duration, Instant};

/// How often the cookie keys are read, and the longest that any thread waits.
pub const TICK: Duration = Duration::from_millis(200);
/// The least time between reports of failed batches, which a stranger could cause at will.
pub const REPORT_INTERVAL: Duration = Duration::from_secs(10);

/// Allows something at most once in an interval, and the first time at once.
pub struct Every(Duration, Option<Instant>);

impl Every {
    pub fn new(interval: Duration) -> Every {
        Every(interval, None)
    }

    pub fn is_due(&mut self) -> bool {
        let due = self.1.is_none_or(|last| last.elapsed() >= self.0);
        if due {
            self.1 = Some(Instant::now());
        }
        due
    }
}

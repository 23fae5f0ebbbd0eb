//! The log of a running server, which must neither hold it up nor be a stranger's to fill.

use crate::console;
use std::fmt::Display;
use std::time::{Duration, Instant};

/// Anyone who has seen a query 3 can cause its line again, as often as they like.
const EXCHANGES_PER_PERIOD: u32 = 20;
const PERIOD: Duration = Duration::from_secs(1);

/// Counts the lines that it leaves out, and says so before the next one that it writes.
pub struct ServerLog {
    period_start: Instant,
    exchanges: u32,
    left_out: u64,
}

impl ServerLog {
    pub fn new() -> ServerLog {
        ServerLog { period_start: Instant::now(), exchanges: 0, left_out: 0 }
    }

    /// Logs a finished exchange, unless many have just been logged.
    pub fn exchange<Line: Display>(&mut self, line: impl FnOnce() -> Line) {
        if self.period_start.elapsed() >= PERIOD {
            (self.period_start, self.exchanges) = (Instant::now(), 0);
        }
        if self.exchanges < EXCHANGES_PER_PERIOD {
            self.exchanges += 1;
            self.line(line());
        } else {
            self.left_out += 1;
        }
    }

    /// Logs a line, unless that would wait for a reader. Waiting would stop key erasure too.
    pub fn line(&mut self, line: impl Display) {
        if self.left_out > 0 && console::log_has_room() {
            console::log(format_args!("lines left out of this log: {}", self.left_out));
            self.left_out = 0;
        }
        if console::log_has_room() { console::log(line) } else { self.left_out += 1 }
    }
}

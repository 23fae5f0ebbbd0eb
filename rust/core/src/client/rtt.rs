//! Estimates of the round-trip time, after section 5 of RFC 9002.

use core::time::Duration;

/// The least probe timeout before a sample. RFC 9002 waits a second; at that pace a few lost copies
/// of query 0 would use up the client's whole patience.
const FIRST_TIMEOUT: Duration = Duration::from_millis(250);
/// A longer wait for the first reply says that the server was down, and not that it is far away.
const MAX_GUESS: Duration = Duration::from_secs(1);
/// The least that a timeout adds to the round trip, for the scheduling of two busy hosts.
const TIMEOUT_SLACK: Duration = Duration::from_millis(20);
/// A delay counts as a queue only if this many replies in a row show it.
const RECENT_SAMPLES: usize = 12;

#[derive(Clone, Default)]
pub(super) struct Rtt {
    /// Samples so far. While there are none, `smoothed` is zero or a guess.
    samples: usize,
    smoothed: Duration,
    deviation: Duration,
    min: Duration,
    latest: Duration,
    recent: [Duration; RECENT_SAMPLES],
}

impl Rtt {
    /// Takes the time that a query sent only once waited for its reply.
    pub fn sample(&mut self, rtt: Duration) {
        if self.samples == 0 {
            (self.smoothed, self.deviation) = (rtt, rtt / 2);
            (self.min, self.recent) = (rtt, [rtt; _]);
        } else {
            self.deviation = (3 * self.deviation + self.smoothed.abs_diff(rtt)) / 4;
            self.smoothed = (7 * self.smoothed + rtt) / 8;
        }
        self.min = self.min.min(rtt);
        self.latest = rtt;
        self.recent[self.samples % RECENT_SAMPLES] = rtt;
        self.samples += 1;
    }

    /// Takes the time since the first of several copies of a query. No reply says which copy it
    /// answers, so this is only an upper bound, and serves until the first sample.
    pub fn guess(&mut self, bound: Duration) {
        if self.samples == 0 {
            self.smoothed = bound.min(MAX_GUESS);
            self.deviation = self.smoothed / 2;
        }
    }

    /// The estimate as one that serves until the next sample, since the path may have changed.
    pub fn as_guess(&self) -> Rtt {
        let mut rtt = Rtt::default();
        rtt.guess(self.smoothed);
        rtt
    }

    pub fn smoothed(&self) -> Duration {
        self.smoothed
    }

    /// The mean distance of a sample from the smoothed value.
    pub fn deviation(&self) -> Duration {
        self.deviation
    }

    /// The round trip of the path when its queues are empty, as far as that has been seen.
    pub fn min(&self) -> Duration {
        self.min
    }

    /// How long a reply may be expected to take now.
    pub fn expected(&self) -> Duration {
        self.smoothed.max(self.latest)
    }

    /// The delay that all recent replies had beyond the minimum. Jitter spares some replies,
    /// and a queue spares none.
    pub fn queueing(&self) -> Duration {
        self.recent.iter().min().map_or(Duration::ZERO, |&recent| recent - self.min)
    }

    /// How long a silence is too long.
    pub fn probe_timeout(&self) -> Duration {
        let least = if self.samples == 0 { FIRST_TIMEOUT } else { Duration::ZERO };
        least.max(self.smoothed + TIMEOUT_SLACK.max(4 * self.deviation))
    }
}

#[cfg(test)]
mod tests;

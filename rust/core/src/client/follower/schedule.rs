//! When to look for a newer record.

use core::time::Duration;

/// The longest time between two looks, unless a client is told otherwise.
pub const DEFAULT_POLL_INTERVAL: Duration = Duration::from_secs(60);
/// The least that a client can be told. It is also the first pause between urgent looks.
pub const LEAST_POLL_INTERVAL: Duration = Duration::from_secs(1);
/// That pause doubles up to this part of the interval.
const URGENT_PARTS: u32 = 4;

pub(super) struct Schedule {
    interval: Duration,
    /// When the next look is due, and when it is if it is urgent.
    routine: Duration,
    urgent: Duration,
    pause: Duration,
}

impl Schedule {
    /// The first look is due at once.
    pub fn new(interval: Duration) -> Schedule {
        let (interval, pause) = (interval.max(LEAST_POLL_INTERVAL), LEAST_POLL_INTERVAL);
        Schedule { interval, routine: Duration::ZERO, urgent: Duration::ZERO, pause }
    }

    pub fn due(&self, is_urgent: bool) -> Duration {
        if is_urgent { self.urgent } else { self.routine }
    }

    /// Each wait is up to a quarter shorter at random. So clients that start together drift apart, and
    /// the moment of a client's looks does not mark it.
    pub fn on_look(&mut self, now: Duration, is_urgent: bool, random: u16) {
        let most = LEAST_POLL_INTERVAL.max(self.interval / URGENT_PARTS);
        let is_lasting = is_urgent && now < self.routine;
        self.pause = if is_lasting { most.min(2 * self.pause) } else { LEAST_POLL_INTERVAL };
        let after = |wait: Duration| now.saturating_add(wait - wait / (4 << 16) * random.into());
        (self.routine, self.urgent) = (after(self.interval), after(self.pause));
    }
}

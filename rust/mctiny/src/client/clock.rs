//! The time that sessions run on.

use std::time::{Duration, Instant, SystemTime};

/// A lesser lead of the wall clock is no suspend.
const LEAST_JUMP: Duration = Duration::from_secs(1);

/// Never goes back, and can count a suspend, which [`Instant`] may not. Setting the wall clock forward
/// looks the same, so that is only counted once there is a session, which it may end early.
pub(super) struct Clock {
    pub counts_suspends: bool,
    elapsed: Duration,
    last: (Instant, SystemTime),
}

impl Clock {
    pub fn new() -> Clock {
        Clock {
            counts_suspends: false,
            elapsed: Duration::ZERO,
            last: (Instant::now(), SystemTime::now()),
        }
    }

    pub fn now(&mut self) -> Duration {
        self.at(Instant::now(), SystemTime::now())
    }

    fn at(&mut self, steady: Instant, wall: SystemTime) -> Duration {
        let step = steady - self.last.0;
        let jump = wall.duration_since(self.last.1).ok();
        let jump = jump.filter(|&jump| self.counts_suspends && jump > step + LEAST_JUMP);
        (self.elapsed, self.last) = (self.elapsed + jump.unwrap_or(step), (steady, wall));
        self.elapsed
    }
}

#[test]
fn a_suspend_counts_also_after_the_wall_clock_was_set_back() {
    let mut clock = Clock::new();
    let ((steady, wall), seconds) = (clock.last, Duration::from_secs);
    assert_eq!(clock.at(steady, wall + seconds(5000)), seconds(0));
    clock.counts_suspends = true;
    assert_eq!(clock.at(steady + seconds(1), wall - seconds(5000)), seconds(1));
    assert_eq!(clock.at(steady + seconds(2), wall - seconds(4000)), seconds(1001));
}

//! How old the cookie keys are, by their files' dates and by a clock that nobody can set.

use crate::fingerprint::Fingerprint;
use crate::params::COOKIE_KEY_WINDOW;
use crate::system_clock;
use arrayvec::ArrayVec;
use std::time::{Duration, SystemTime};

/// Enough that a key is still known when a push that is stuck brings it back.
const REMEMBERED: usize = 3 * COOKIE_KEY_WINDOW;

/// One moment on both clocks.
#[derive(Clone, Copy)]
pub struct Now {
    pub wall: SystemTime,
    pub steady: Duration,
}

impl Now {
    pub fn read() -> Now {
        Now { wall: SystemTime::now(), steady: system_clock::steady() }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Age {
    /// What its date said when the server started, plus the time since. A key that came later starts
    /// at zero, since the host that pushed it may have another clock.
    pub steady: Duration,
    /// What its date says now. This counts the time for which a virtual machine stood still.
    dated: Duration,
}

impl Age {
    /// Whether, as the current key, it should have been replaced by now. Half an interval is left for
    /// a timer or a push that is late.
    pub fn is_overdue(self, interval: Duration) -> bool {
        self.steady > interval + interval / 2 || self.is_expired(interval)
    }

    /// The same, but that its date counts only once the steady clock has it overdue too.
    pub fn confirmed(self, interval: Duration) -> Age {
        let undated = Age { dated: Duration::ZERO, ..self };
        if undated.is_overdue(interval) { self } else { undated }
    }

    /// Whether it should have been erased by now, with the same allowance.
    pub fn is_expired(self, interval: Duration) -> bool {
        self.steady.max(self.dated) > interval * COOKIE_KEY_WINDOW as u32 + interval / 2
    }
}

struct SeenKey {
    key: Fingerprint,
    written: SystemTime,
    /// The steady age, and the steady time at which it was that.
    age: (Duration, Duration),
}

/// The keys that have been seen, the most recent last. Neither a clock that is set back nor a file
/// that is written again makes one younger.
#[derive(Default)]
pub struct Ages {
    seen: ArrayVec<SeenKey, REMEMBERED>,
    /// Whether the keys that the server started with have been seen.
    pub is_running: bool,
}

impl Ages {
    pub fn knows(&self, key: Fingerprint) -> bool {
        self.seen.iter().any(|known| known.key == key)
    }

    pub fn of(&mut self, key: Fingerprint, written: SystemTime, now: Now) -> Age {
        let dated = now.wall.duration_since(written).unwrap_or_default();
        let at = self.seen.iter().position(|known| known.key == key);
        let steady = match at.map(|at| self.seen.remove(at)) {
            Some(SeenKey { age: (age, then), written: before, .. }) => {
                let age = age.saturating_add(now.steady.saturating_sub(then));
                if written < before { age.max(dated) } else { age }
            }
            None if self.is_running => Duration::ZERO,
            None => dated,
        };
        if self.seen.is_full() {
            self.seen.remove(0);
        }
        self.seen.push(SeenKey { key, written, age: (steady, now.steady) });
        Age { steady, dated }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    fn date(seconds: u64) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)
    }

    /// The steady age in seconds, and whether the key is overdue and expired.
    fn look(ages: &mut Ages, key: u8, written: u64, [wall, steady]: [u64; 2]) -> (u64, bool, bool) {
        let key = Fingerprint::parse(&hex::encode([key; 16])).unwrap();
        let now = Now { wall: date(wall), steady: Duration::from_secs(steady) };
        let age = ages.of(key, date(written), now);
        ages.is_running = true;
        (age.steady.as_secs(), age.is_overdue(MINUTE), age.is_expired(MINUTE))
    }

    #[test]
    fn a_key_is_overdue_after_90_seconds_and_expired_after_510() {
        let ages = &mut Ages::default();
        let seen = [30, 90, 91, 510, 511].map(|age| look(ages, 1, 1000, [1000 + age, age - 30]));
        let expected = [(false, false), (false, false), (true, false), (true, false), (true, true)];
        assert_eq!(seen.map(|(_, overdue, expired)| (overdue, expired)), expected);
    }

    #[test]
    fn a_step_of_the_clock_changes_no_steady_age_and_saves_no_key() {
        let ages = &mut Ages::default();
        look(ages, 1, 9000, [9000, 0]);
        assert_eq!(look(ages, 1, 9000, [9300, 1]), (1, false, false));
        assert_eq!(look(ages, 1, 9000, [12600, 2]), (2, true, true));
        assert_eq!(look(ages, 1, 9000, [0, 511]), (511, true, true));
    }

    #[test]
    fn a_date_is_confirmed_only_by_a_missed_rotation() {
        let age = |steady| Age { steady: Duration::from_secs(steady), dated: 60 * MINUTE };
        let verdicts = [12, 90, 91].map(|steady| age(steady).confirmed(MINUTE));
        assert_eq!(verdicts.map(|age| age.is_overdue(MINUTE)), [false, false, true]);
        assert_eq!(verdicts.map(|age| age.is_expired(MINUTE)), [false, false, true]);
    }

    #[test]
    fn a_key_from_a_host_whose_clock_is_minutes_behind_is_not_overdue() {
        let ages = &mut Ages::default();
        look(ages, 1, 9000, [9000, 0]);
        assert_eq!(look(ages, 2, 8760, [9060, 60]), (0, false, false));
        assert_eq!(look(ages, 3, 100, [9060, 60]), (0, true, true));
    }

    #[test]
    fn a_key_that_is_pushed_again_and_again_among_ten_times_as_many_grows_old() {
        let ages = &mut Ages::default();
        for second in 0..10 * REMEMBERED as u64 {
            assert_eq!(look(ages, 255, second, [second; 2]).0, second);
            look(ages, second as u8, second, [second; 2]);
        }
    }
}

//! When a client that keeps a key fresh makes its attempts.

use core::num::NonZeroU32;
use core::time::Duration;

/// The pause after a failure doubles between these, but stays within an eighth of the period.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const MOST_PAUSE: Duration = Duration::from_secs(15);
/// No period cuts an attempt's patience below this.
const LEAST_TIMEOUT: Duration = Duration::from_secs(2);

/// An attempt in each period, and after a failure another soon. Times are on a clock that never goes
/// back, and that runs on during a suspend.
#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    seconds: NonZeroU32,
    due: Duration,
    pause: Duration,
}

impl Schedule {
    /// For a period of so many seconds. The first attempt is due at once.
    pub fn new(seconds: NonZeroU32) -> Schedule {
        Schedule { seconds, due: Duration::ZERO, pause: FIRST_PAUSE }
    }

    /// A key's life in seconds: a period and a half, rounded up.
    pub fn life(&self) -> u32 {
        self.seconds.get().saturating_add(self.seconds.get().div_ceil(2))
    }

    /// How long an attempt waits for progress, if its user would wait for `wanted`. An attempt that an
    /// outage has stalled must make way for another within the period.
    pub fn timeout(&self, wanted: Duration) -> Duration {
        wanted.min(LEAST_TIMEOUT.max(self.period() / 4))
    }

    /// When the next attempt is to begin.
    pub fn due(&self) -> Duration {
        self.due
    }

    /// Takes the success of the attempt that began at this time.
    pub fn on_key(&mut self, began: Duration) {
        (self.due, self.pause) = (began + self.period(), FIRST_PAUSE);
    }

    /// Takes a failure. `random` cuts up to half off the pause, so that a fleet does not return as one.
    pub fn on_failure(&mut self, now: Duration, random: u16) {
        let pause = self.pause.min(self.period() / 8);
        self.due = now + pause - pause / 2 * random.into() / u16::MAX.into();
        self.pause = MOST_PAUSE.min(self.pause * 2);
    }

    fn period(&self) -> Duration {
        Duration::from_secs(self.seconds.get().into())
    }
}

#[test]
fn pauses_double_up_to_a_bound_and_start_over_after_a_key() {
    use crate::ms;
    let of = |seconds| Schedule::new(NonZeroU32::new(seconds).unwrap());
    assert_eq!([1, 2, 120, u32::MAX].map(|it| of(it).life()), [2, 3, 180, u32::MAX]);
    assert_eq!([1, 20, 120].map(|it| of(it).timeout(ms(15_000))), [2000, 5000, 15_000].map(ms));
    let pauses = |schedule: &mut Schedule, random| {
        [(); 6].map(|()| {
            schedule.on_failure(ms(0), random);
            schedule.due().as_millis()
        })
    };
    let mut schedule = of(3600);
    assert_eq!(pauses(&mut schedule, 0), [1000, 2000, 4000, 8000, 15_000, 15_000]);
    schedule.on_key(ms(7));
    assert_eq!(schedule.due(), ms(3_600_007));
    assert_eq!(pauses(&mut schedule, u16::MAX), [500, 1000, 2000, 4000, 7500, 7500]);
    assert_eq!(pauses(&mut of(4), 0), [500; 6]);
}

//! The time and the rate of a worker's budgets.

use crate::system_clock::read_clock;
use mctiny_core::kernels::Curve;
use std::hint::black_box;
use std::num::NonZeroU32;
use std::time::{Duration, Instant};

/// What one query from each of the two budgets can cost together. A hybrid query 0 takes one X25519
/// beside its decapsulation, and Combine, the costliest later step, takes two. They count for a
/// plain server too, since it can be given a hybrid identity while it runs.
pub fn cost_of_both(decapsulation: Duration, curve: Curve) -> Duration {
    let time = |_| {
        let start = Instant::now();
        black_box(curve.public_key(black_box(&[1; _])));
        start.elapsed()
    };
    decapsulation + 3 * (0..8).map(time).min().unwrap_or_default()
}

/// The rate at which queries of this cost take half of a core.
pub fn rate_for(cost: Duration) -> NonZeroU32 {
    NonZeroU32::new((0.5 / cost.as_secs_f64()) as u32).unwrap_or(NonZeroU32::MIN)
}

/// The time that budgets run on. While a worker is behind, that is the processor time that it gets,
/// so that a flood takes no more than half of it on a busy or throttled machine either.
pub struct Clock {
    elapsed: Duration,
    last_reading: (Instant, Duration),
    /// Whether the worker has emptied its queue since then.
    pub has_caught_up: bool,
}

impl Clock {
    pub fn new() -> Clock {
        Clock {
            elapsed: Duration::ZERO,
            last_reading: (Instant::now(), Duration::ZERO),
            has_caught_up: true,
        }
    }

    /// Only the worker's own thread may ask.
    pub fn read(&mut self) -> Duration {
        let (wall, processor) = (Instant::now(), read_clock(libc::CLOCK_THREAD_CPUTIME_ID));
        self.elapsed += match std::mem::take(&mut self.has_caught_up) {
            true => wall - self.last_reading.0,
            false => processor.saturating_sub(self.last_reading.1),
        };
        self.last_reading = (wall, processor);
        self.elapsed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_rate_pays_for_x25519_however_cheap_a_decapsulation_is() {
        let curve = Curve::new(crate::Backend::best()).unwrap();
        assert!(cost_of_both(Duration::ZERO, curve) > Duration::ZERO);
    }

    #[test]
    fn time_off_the_processor_counts_only_for_a_worker_that_has_caught_up() {
        let (mut clock, pause) = (Clock::new(), Duration::from_millis(100));
        let [behind, caught_up] = [false, true].map(|has_caught_up| {
            let before = clock.read();
            std::thread::sleep(pause);
            clock.has_caught_up = has_caught_up;
            clock.read() - before
        });
        assert!(behind < pause / 2 && caught_up >= pause, "{behind:?}, {caught_up:?}");
    }

    #[test]
    fn the_default_rate_is_half_a_core_and_never_zero() {
        let rates = [250, 10_000_000].map(|cost| rate_for(Duration::from_micros(cost)).get());
        assert_eq!(rates, [2000, 1]);
    }
}

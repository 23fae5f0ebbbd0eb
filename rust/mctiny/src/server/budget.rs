//! How many of the costly queries a worker takes, and from whom.
//!
//! All sources draw on one bucket, since a source can be forged. While it is nearly full anyone may,
//! so that many clients can share the address of a load balancer. Its last part is kept for sources
//! that have taken little, so that one sender cannot shut the others out.

use std::hash::{BuildHasher, RandomState};
use std::net::IpAddr;
use std::num::NonZeroU32;
use std::time::{Duration, Instant};

/// Queries in the part of the bucket that anyone may empty.
const OPEN: u64 = 64;
/// Queries in the rest.
const RESERVE: u64 = 32;
/// From the reserve, a source gets this many queries at once…
const SOURCE_BURST: u64 = 4;
/// …and then this fraction of the rate.
const SOURCE_SHARE: u64 = 64;
/// A source has two of these, and is refused only if both are used up.
const SLOTS: usize = 1024;

/// Which limit a query was over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Over {
    Source,
    Overall,
}

/// The rate at which queries of this cost take half of a core.
pub fn rate_for(cost: Duration) -> NonZeroU32 {
    NonZeroU32::new((0.5 / cost.as_secs_f64()) as u32).unwrap_or(NonZeroU32::MIN)
}

/// Each bucket is stored as the time, in nanoseconds, at which it will be full again.
pub struct Budget {
    /// Nanoseconds for each query.
    step: u64,
    /// The same, for a query of weight 1.
    unit: u64,
    overall: u64,
    /// Written only under a flood. They hold no address, and many addresses share each.
    sources: Vec<u64>,
    /// Its key is random, so that no sender can aim at another's slots.
    hasher: RandomState,
}

impl Budget {
    pub fn new(rate: NonZeroU32) -> Budget {
        let step = 1_000_000_000_u64.div_ceil(rate.get().into());
        Budget { step, unit: step, overall: 0, sources: vec![0; SLOTS], hasher: RandomState::new() }
    }

    /// From now on each query counts as `weight` of them.
    pub fn set_weight(&mut self, weight: u64) {
        self.step = self.unit * weight;
    }

    /// Takes one query from the budget, if there is room. `now` never goes back.
    pub fn admit(&mut self, now: Duration, source: IpAddr) -> Result<(), Over> {
        let now = now.as_nanos() as u64;
        let used = self.overall.saturating_sub(now);
        if used >= (OPEN + RESERVE) * self.step {
            return Err(Over::Overall);
        }
        if used >= OPEN * self.step {
            let (hash, step) = (self.hasher.hash_one(sender(source)), SOURCE_SHARE * self.step);
            let slots = [hash, hash >> 32].map(|hash| hash as usize % SLOTS);
            let taken = self.sources[slots[0]].min(self.sources[slots[1]]).saturating_sub(now);
            if taken >= SOURCE_BURST * step {
                return Err(Over::Source);
            }
            for slot in slots {
                self.sources[slot] = self.sources[slot].max(now + taken + step);
            }
        }
        self.overall = now + used + self.step;
        Ok(())
    }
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
        let (wall, processor) = (Instant::now(), processor_time());
        self.elapsed += match std::mem::take(&mut self.has_caught_up) {
            true => wall - self.last_reading.0,
            false => processor.saturating_sub(self.last_reading.1),
        };
        self.last_reading = (wall, processor);
        self.elapsed
    }
}

#[allow(unsafe_code)]
fn processor_time() -> Duration {
    // SAFETY: a time is plain integers, for which zero is valid, and the call writes only to it.
    let time = unsafe {
        let mut time = std::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time);
        time
    };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// One host commonly has a whole /64 of IPv6 addresses.
fn sender(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => IpAddr::V6((address.to_bits() >> 64 << 64).into()),
        ipv4 => ipv4,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RATE: u64 = 1000;
    const SECONDS: u64 = 10;

    /// Floods at 100 times the rate, while a new client comes every 50 ms. Returns how many of the
    /// flood's queries and of those 200 clients got in.
    fn flood(source: impl Fn(u64) -> IpAddr) -> (u64, u64) {
        let mut budget = Budget::new(NonZeroU32::new(RATE as u32).unwrap());
        let (mut floods, mut clients) = (0, 0);
        for count in 0..100 * RATE * SECONDS {
            let now = Duration::from_micros(10 * count);
            floods += u64::from(budget.admit(now, source(count)).is_ok());
            if count % 5000 == 4321 {
                let client = IpAddr::from([192, 0, 2, (count / 5000) as u8]);
                clients += u64::from(budget.admit(now, client).is_ok());
            }
        }
        let total = floods + clients;
        assert!((RATE * SECONDS..=RATE * SECONDS + OPEN + RESERVE).contains(&total), "{total}");
        (floods, clients)
    }

    #[test]
    fn one_sender_gets_the_rate_and_shuts_nobody_out() {
        // A client whose two slots are both the sender's is refused: one in 260,000.
        assert!(flood(|_| [198, 51, 100, 1].into()).1 >= 199);
        let within_a_64 = |count| IpAddr::V6((0x2001_0db8 << 96 | u128::from(count)).into());
        assert!(flood(within_a_64).1 >= 199);
    }

    #[test]
    fn a_few_senders_shut_nobody_out_either() {
        assert!(flood(|count| [198, 51, 100, (count % 16) as u8].into()).1 >= 180);
    }

    #[test]
    fn forged_sources_get_no_more_than_the_rate() {
        let (floods, _) = flood(|count| IpAddr::V4((count as u32).into()));
        assert!(floods > RATE * SECONDS / 2);
    }

    #[test]
    fn within_the_rate_no_source_is_refused_or_remembered() {
        let mut budget = Budget::new(NonZeroU32::new(RATE as u32).unwrap());
        for count in 0..RATE * SECONDS {
            let burst = Duration::from_millis(count / 32 * 32);
            assert_eq!(budget.admit(burst, [192, 0, 2, 1].into()), Ok(()));
        }
        assert_eq!(budget.sources, [0; SLOTS]);
    }

    #[test]
    fn heavier_queries_get_a_lower_rate() {
        let mut budget = Budget::new(NonZeroU32::new(RATE as u32).unwrap());
        budget.set_weight(4);
        let mut admit =
            |n: u64| budget.admit(Duration::from_millis(n), IpAddr::V4((n as u32).into()));
        let taken = (0..RATE * SECONDS).filter(|&n| admit(n).is_ok()).count() as u64;
        assert!((0..=OPEN + RESERVE).contains(&(taken - RATE * SECONDS / 4)), "{taken}");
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

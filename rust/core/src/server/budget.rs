//! How many of the costly queries an endpoint takes, and from whom.
//!
//! All sources draw on one bucket, since a source can be forged. While it is nearly full anyone may,
//! so that many clients can share the address of a load balancer. Its last part is kept for sources
//! that have taken little, so that one sender cannot shut the others out.

use super::reason::DropReason;
use alloc::{vec, vec::Vec};
use core::net::IpAddr;
use core::num::NonZeroU32;
use core::time::Duration;
use siphasher::sip::SipHasher13;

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

/// Each bucket is stored as the time, in nanoseconds, at which it will be full again.
pub struct Budget {
    /// Nanoseconds for each query of weight 1.
    unit: u64,
    overall: u64,
    /// Written only under a flood. They hold no address, and many addresses share each.
    sources: Vec<u64>,
    /// Its key is random, so that no sender can aim at another's slots.
    hasher: SipHasher13,
}

impl Budget {
    pub fn new(rate: NonZeroU32, key: &[u8; 16]) -> Budget {
        let unit = 1_000_000_000_u64.div_ceil(rate.get().into());
        Budget { unit, overall: 0, sources: vec![0; SLOTS], hasher: SipHasher13::new_with_key(key) }
    }

    /// Takes a query that costs as much as `weight` others, if there is room. `now` never goes back.
    pub fn admit(&mut self, now: Duration, source: IpAddr, weight: u64) -> Result<(), DropReason> {
        let step = self.unit * weight;
        let now = now.as_nanos() as u64;
        let used = self.overall.saturating_sub(now);
        if used >= (OPEN + RESERVE) * step {
            return Err(DropReason::OverallBudget);
        }
        if used >= OPEN * step {
            let (hash, share) = (self.hasher.hash(&sender(source)), SOURCE_SHARE * step);
            let slots = [hash, hash >> 32].map(|hash| hash as usize % SLOTS);
            let taken = self.sources[slots[0]].min(self.sources[slots[1]]).saturating_sub(now);
            if taken >= SOURCE_BURST * share {
                return Err(DropReason::SourceBudget);
            }
            for slot in slots {
                self.sources[slot] = self.sources[slot].max(now + taken + share);
            }
        }
        self.overall = now + used + step;
        Ok(())
    }
}

/// One host commonly has a whole /64 of IPv6 addresses.
fn sender(address: IpAddr) -> [u8; 16] {
    match address.to_canonical() {
        IpAddr::V6(address) => (address.to_bits() >> 64 << 64).to_be_bytes(),
        IpAddr::V4(address) => address.to_ipv6_mapped().octets(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RATE: u64 = 1000;
    const SECONDS: u64 = 10;

    fn budget() -> Budget {
        Budget::new(NonZeroU32::new(RATE as u32).unwrap(), &[7; _])
    }

    /// Floods at 100 times the rate, while a new client comes every 50 ms. Returns how many of the
    /// flood's queries and of those 200 clients got in.
    fn flood(source: impl Fn(u64) -> IpAddr) -> (u64, u64) {
        let mut budget = budget();
        let (mut floods, mut clients) = (0, 0);
        for count in 0..100 * RATE * SECONDS {
            let now = Duration::from_micros(10 * count);
            floods += u64::from(budget.admit(now, source(count), 1).is_ok());
            if count % 5000 == 4321 {
                let client = IpAddr::from([192, 0, 2, (count / 5000) as u8]);
                clients += u64::from(budget.admit(now, client, 1).is_ok());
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
        let mut budget = budget();
        for count in 0..RATE * SECONDS {
            let burst = Duration::from_millis(count / 32 * 32);
            assert_eq!(budget.admit(burst, [192, 0, 2, 1].into(), 1), Ok(()));
        }
        assert_eq!(budget.sources, [0; SLOTS]);
    }

    #[test]
    fn heavier_queries_get_a_lower_rate() {
        let mut budget = budget();
        let mut admit =
            |n: u64| budget.admit(Duration::from_millis(n), IpAddr::V4((n as u32).into()), 4);
        let taken = (0..RATE * SECONDS).filter(|&n| admit(n).is_ok()).count() as u64;
        assert!((0..=OPEN + RESERVE).contains(&(taken - RATE * SECONDS / 4)), "{taken}");
    }
}

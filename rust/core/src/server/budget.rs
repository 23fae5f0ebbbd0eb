//! How many of the costly queries an endpoint takes, and from whom.
//!
//! All sources draw on one bucket, since a source can be forged. While it is nearly full anyone may,
//! so that many clients can share the address of a load balancer. Its last part is kept for sources
//! that have taken little, so that one sender cannot shut the others out.
//!
//! A flood from many sources empties that too. A query with a puzzle's solution then goes first, up to
//! a share of the rate, and puzzles get as hard as it takes to keep solutions within that share.

use super::puzzles::SOLUTIONS;
use super::reason::DropReason;
use crate::puzzle::MAX_BITS;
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
/// Solved queries have a bucket of their own, of this size. It fills at half the rate, and never so
/// fast that solutions would end an epoch of the puzzles within these seconds.
const SOLVED: u64 = 64;
const LEAST_EPOCH_SECONDS: u64 = 4;
/// Puzzles get one bit harder for so many solutions beyond that pace. With fewer, a short burst each
/// second would keep them hard.
const EXCESS: u64 = 256;
/// The easiest puzzle, which takes less time than the operation that it pays for.
const LEAST_BITS: u8 = 8;
/// They get one bit easier for each second without a solution. A solution counts as this many steps of
/// that pace, so they stay as they are at a quarter of it.
const SOLUTION_STEPS: u64 = 4;
const SECOND: u64 = 1_000_000_000;

/// Each bucket is stored as the time, in nanoseconds, at which it will be full again.
pub struct Budget {
    /// Nanoseconds for each query.
    unit: u64,
    overall: u64,
    solved: u64,
    /// Written only under a flood. They hold no address, and many addresses share each.
    sources: Vec<u64>,
    /// Its key is random, so that no sender can aim at another's slots.
    hasher: SipHasher13,
    bits: u8,
    /// A bucket that every solution draws on, and that is full again when puzzles get harder.
    excess: u64,
    /// The time up to which solutions have kept them as hard as they are.
    busy_until: u64,
}

impl Budget {
    pub fn new(rate: NonZeroU32, key: &[u8; 16]) -> Budget {
        Budget {
            unit: SECOND.div_ceil(rate.get().into()),
            overall: 0,
            solved: 0,
            sources: vec![0; SLOTS],
            hasher: SipHasher13::new_with_key(key),
            bits: LEAST_BITS,
            excess: 0,
            busy_until: 0,
        }
    }

    /// The difficulty of a puzzle just now.
    pub fn bits(&self) -> u8 {
        self.bits
    }

    /// Takes a query, if there is room. `now` never goes back. Only under load is `is_solved` asked
    /// whether the query has a new solution of the given difficulty.
    pub fn admit(
        &mut self,
        now: Duration,
        source: IpAddr,
        is_solved: impl FnOnce(u8) -> bool,
    ) -> Result<(), DropReason> {
        let now = now.as_nanos() as u64;
        let used = self.overall.saturating_sub(now);
        if used >= OPEN * self.unit {
            self.ease(now);
            if !(is_solved(self.bits) && self.take_solved(now)) {
                self.take_from_reserve(now, used, source)?;
            }
        }
        self.overall = now + used + self.unit;
        Ok(())
    }

    fn take_from_reserve(&mut self, now: u64, used: u64, source: IpAddr) -> Result<(), DropReason> {
        if used >= (OPEN + RESERVE) * self.unit {
            return Err(DropReason::OverallBudget);
        }
        let (hash, share) = (self.hasher.hash(&sender(source)), SOURCE_SHARE * self.unit);
        let slots = [hash, hash >> 32].map(|hash| hash as usize % SLOTS);
        let taken = self.sources[slots[0]].min(self.sources[slots[1]]).saturating_sub(now);
        if taken >= SOURCE_BURST * share {
            return Err(DropReason::SourceBudget);
        }
        for slot in slots {
            self.sources[slot] = self.sources[slot].max(now + taken + share);
        }
        Ok(())
    }

    /// Counts a solution, and returns whether there is room for its query.
    fn take_solved(&mut self, now: u64) -> bool {
        let step = (2 * self.unit).max(LEAST_EPOCH_SECONDS * SECOND / SOLUTIONS as u64);
        self.busy_until = now.min(self.busy_until + SOLUTION_STEPS * step);
        self.excess = self.excess.max(now) + step;
        if self.excess - now >= EXCESS * step {
            (self.bits, self.excess) = (MAX_BITS.min(self.bits + 1), now);
        }
        let used = self.solved.saturating_sub(now);
        let has_room = used < SOLVED * step;
        self.solved = now + used + if has_room { step } else { 0 };
        has_room
    }

    fn ease(&mut self, now: u64) {
        let seconds = now.saturating_sub(self.busy_until) / SECOND;
        self.bits = u64::from(self.bits).saturating_sub(seconds).max(LEAST_BITS.into()) as u8;
        self.busy_until += seconds * SECOND;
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
            floods += u64::from(budget.admit(now, source(count), |_| false).is_ok());
            if count % 5000 == 4321 {
                let client = IpAddr::from([192, 0, 2, (count / 5000) as u8]);
                clients += u64::from(budget.admit(now, client, |_| false).is_ok());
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
            assert_eq!(budget.admit(burst, [192, 0, 2, 1].into(), |_| unreachable!()), Ok(()));
        }
        assert_eq!(budget.sources, [0; SLOTS]);
    }

    /// Forged sources send at 20 times the rate, and all of `hashes` a second go into solving their
    /// puzzles. Returns how many got in with a solution and without, and how many of 160 clients who
    /// solve any puzzle did, once the difficulty has had two seconds to rise.
    fn solved_flood(budget: &mut Budget, hashes: u64) -> [u64; 3] {
        let (mut admitted, mut work) = ([0; 3], 0);
        for count in 0..20 * RATE * SECONDS {
            let (now, source) =
                (Duration::from_micros(50 * count), IpAddr::V4((count as u32).into()));
            work += hashes / (20 * RATE);
            let is_solved = work >> budget.bits() > 0;
            work *= u64::from(!is_solved);
            admitted[usize::from(!is_solved)] +=
                u64::from(budget.admit(now, source, |_| is_solved).is_ok());
            if count % 1000 == 999 && now.as_secs() >= 2 {
                admitted[2] += u64::from(budget.admit(now, source, |_| true).is_ok());
            }
        }
        assert!(admitted.iter().sum::<u64>() <= RATE * SECONDS + OPEN + RESERVE + SOLVED);
        admitted
    }

    #[test]
    fn a_solution_goes_first_and_leaves_the_others_half_the_rate() {
        for (hashes, bits) in [(0, 8), (1_000_000, 11), (1_000_000_000, 21)] {
            let mut budget = budget();
            let [_, unsolved, clients] = solved_flood(&mut budget, hashes);
            assert!(
                unsolved >= RATE * SECONDS / 2 - SOLVED && clients == 160,
                "{unsolved} {clients}"
            );
            assert!((bits..=bits + 1).contains(&budget.bits()), "{hashes}: {}", budget.bits());
        }
    }

    /// Under a flood, `count` solutions come each second, `apart`. Returns how many went first.
    fn paced(budget: &mut Budget, count: u32, apart: Duration) -> u64 {
        let mut first = 0;
        for (second, number) in (0..SECONDS).flat_map(|it| (0..count).map(move |n| (it, n))) {
            let (now, source) =
                (Duration::from_secs(second) + apart * number, [192, 0, 2, 1].into());
            while budget.admit(now, source, |_| false).is_ok() {}
            first += u64::from(budget.admit(now, source, |_| true).is_ok());
        }
        first
    }

    #[test]
    fn short_bursts_of_solutions_do_not_make_puzzles_harder() {
        let mut budget = budget();
        paced(&mut budget, 200, Duration::ZERO);
        assert_eq!(budget.bits(), LEAST_BITS);
    }

    #[test]
    fn at_any_rate_puzzles_get_harder_before_solutions_cut_an_epoch_short() {
        let mut budget = Budget::new(NonZeroU32::new(20_000).unwrap(), &[7; _]);
        let first = paced(&mut budget, 1000, Duration::from_millis(1));
        assert!(first <= 750 * SECONDS + SOLVED && budget.bits() > LEAST_BITS, "{first}");
    }

    #[test]
    fn puzzles_get_easier_by_a_bit_each_second_once_the_solvers_have_gone() {
        let mut budget = budget();
        solved_flood(&mut budget, 1_000_000_000);
        let hardest = budget.bits();
        let later = [5, 60].map(|seconds| {
            let now = Duration::from_millis(1000 * (SECONDS + seconds) + 500);
            (0..100).for_each(|_| _ = budget.admit(now, [192, 0, 2, 1].into(), |_| false));
            budget.bits()
        });
        assert_eq!(later, [hardest - 5, LEAST_BITS]);
    }
}

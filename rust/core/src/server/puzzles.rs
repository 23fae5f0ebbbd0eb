//! The server's side of puzzles: salts that it need not store, and the solutions that it has taken.

use crate::nonce::Prefix;
use crate::puzzle::{Challenge, Solution};
use alloc::{vec, vec::Vec};
use core::net::IpAddr;
use core::time::Duration;
use mctiny_params::Kind;
use siphasher::sip128::SipHasher24;

/// Salts change so often, and those of the epoch before still count. That leaves a slow client time.
const EPOCH: Duration = Duration::from_secs(16);
/// Bytes in each epoch's Bloom filter of solutions, and the bits that a solution sets.
const FILTER_BYTES: usize = 4096;
const MARKS: usize = 4;
/// So many solutions in its filter end an epoch early. That filter then takes one new solution in 100 for an old
/// one, which costs its client another.
pub const SOLUTIONS: usize = 3000;

pub struct Puzzles {
    key: SipHasher24,
    epoch: u64,
    began: Duration,
    /// The filters, and how many solutions each has. An epoch has the one that its lowest bit names.
    taken: [(Vec<u8>, usize); 2],
}

impl Puzzles {
    /// `key` must be random and secret. Those who share one have different numbers.
    pub fn new(key: &[u8; 16], number: u8) -> Puzzles {
        Puzzles {
            key: SipHasher24::new_with_key(key),
            epoch: u64::from(number) << 56 | 1,
            began: Duration::ZERO,
            taken: [(); 2].map(|()| (vec![0; FILTER_BYTES], 0)),
        }
    }

    /// Ends the epochs that are over. `now` never goes back.
    pub fn set_time(&mut self, now: Duration) {
        let age = now.saturating_sub(self.began);
        let is_full = self.taken[self.epoch as usize % 2].1 >= SOLUTIONS;
        for _ in [age >= EPOCH || is_full, age >= 2 * EPOCH].into_iter().filter(|&is_over| is_over)
        {
            (self.epoch, self.began) = (self.epoch + 1, now);
            let (filter, solutions) = &mut self.taken[self.epoch as usize % 2];
            filter.fill(0);
            *solutions = 0;
        }
    }

    /// What it asks for this query.
    pub fn challenge(&self, source: IpAddr, kind: Kind, prefix: &Prefix, bits: u8) -> Challenge {
        Challenge {
            salt: self.salt(self.epoch, source),
            epoch: self.epoch as u8,
            bits,
            kind,
            prefix: *prefix,
        }
    }

    /// Whether this solves the challenge of a live epoch for this query, and has not been taken before.
    pub fn take(
        &mut self,
        source: IpAddr,
        (kind, prefix): (Kind, &Prefix),
        bits: u8,
        solution: &Solution,
    ) -> bool {
        let live = [self.epoch, self.epoch - 1];
        let Some(epoch) = live.into_iter().find(|&epoch| epoch as u8 == solution[0]) else {
            return false;
        };
        let salt = self.salt(epoch, source);
        let challenge = Challenge { salt, epoch: epoch as u8, bits, kind, prefix: *prefix };
        let Some(digest) = challenge.check(solution) else { return false };
        let ((filter, solutions), mut is_new) = (&mut self.taken[epoch as usize % 2], false);
        // The hash starts with zeros, so its end picks the bits.
        for &pick in digest.as_chunks().0.iter().rev().take(MARKS) {
            let bit = usize::from(u16::from_le_bytes(pick)) % (8 * FILTER_BYTES);
            is_new |= filter[bit / 8] >> (bit % 8) & 1 == 0;
            filter[bit / 8] |= 1 << (bit % 8);
        }
        *solutions += usize::from(is_new);
        is_new
    }

    fn salt(&self, epoch: u64, source: IpAddr) -> [u8; 16] {
        let address = match source {
            IpAddr::V4(address) => address.to_ipv6_mapped(),
            IpAddr::V6(address) => address,
        };
        let mut message = [0; 24];
        message[..16].copy_from_slice(&address.octets());
        message[16..].copy_from_slice(&epoch.to_le_bytes());
        self.key.hash(&message).as_bytes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use mctiny_kernels::{Backend, Hasher};

    const HERE: IpAddr = IpAddr::V4(core::net::Ipv4Addr::new(192, 0, 2, 1));
    const QUERY: (Kind, &Prefix) = (Kind::Open, &[3; _]);

    fn solve(puzzles: &Puzzles, hasher: &mut Hasher, bits: u8, from: u64) -> Solution {
        let challenge = puzzles.challenge(HERE, QUERY.0, QUERY.1, bits);
        assert_eq!(Challenge::parse(&challenge.to_bytes()), Some(challenge));
        challenge.search(hasher, from << 20..u64::MAX).unwrap()
    }

    #[test]
    fn a_solution_counts_once_for_its_own_address_query_and_difficulty() {
        let (mut puzzles, hasher) =
            (Puzzles::new(&[7; _], 0), &mut Hasher::new(Backend::best()).unwrap());
        let solution = solve(&puzzles, hasher, 12, 0);
        let others = [
            ([192, 0, 2, 2].into(), QUERY, 12),
            (HERE, (Kind::Reopen, QUERY.1), 12),
            (HERE, (QUERY.0, &[4; _]), 12),
            (HERE, QUERY, 24),
        ];
        for (source, query, bits) in others {
            assert!(!puzzles.take(source, query, bits, &solution));
        }
        assert_eq!([(); 2].map(|()| puzzles.take(HERE, QUERY, 12, &solution)), [true, false]);
    }

    #[test]
    fn a_solution_outlasts_its_own_epoch_and_not_the_next() {
        let (mut puzzles, hasher) =
            (Puzzles::new(&[7; _], 0), &mut Hasher::new(Backend::best()).unwrap());
        let solutions = [0, 1].map(|from| solve(&puzzles, hasher, 8, from));
        let taken = [1, 2].map(|epochs| {
            puzzles.set_time(EPOCH * epochs);
            puzzles.take(HERE, QUERY, 8, &solutions[epochs as usize - 1])
        });
        assert_eq!(taken, [true, false]);
    }

    #[test]
    fn at_ten_times_its_size_it_takes_nearly_every_new_solution_and_no_old_one() {
        let (mut puzzles, hasher) =
            (Puzzles::new(&[7; _], 0), &mut Hasher::new(Backend::best()).unwrap());
        let (mut taken, count) = (Vec::new(), 10 * SOLUTIONS);
        for number in 0..count {
            puzzles.set_time(Duration::ZERO);
            let solution = solve(&puzzles, hasher, 0, number as u64);
            taken.extend(puzzles.take(HERE, QUERY, 0, &solution).then_some(solution));
            assert!(!puzzles.take(HERE, QUERY, 0, &taken[number * 7919 % taken.len()]));
        }
        assert!(taken.len() > count - count / 100, "{}", taken.len());
    }
}

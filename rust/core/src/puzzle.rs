//! What both sides know of puzzles: a challenge's bytes, and what solves it.

use crate::labels;
use crate::nonce::{self, Prefix};
use arrayvec::ArrayVec;
use core::ops::Range;
use mctiny_kernels::secrecy::declassify;
use mctiny_kernels::{Hash, Hasher, hash_public};
use mctiny_params::layout::HASH_LANES;
use mctiny_params::{
    CHALLENGE_BYTES, CHALLENGE_POSITION, HASH_BYTES, Kind, NONCE_PREFIX_BYTES, SALT_BYTES,
    SOLUTION_BYTES,
};

/// The most zero bits that a challenge asks for.
pub const MAX_BITS: u8 = 24;
/// The bytes of a prefix that a solution leaves as they are.
pub const SUBJECT_BYTES: usize = NONCE_PREFIX_BYTES - SOLUTION_BYTES;

/// The challenge's epoch, and five bytes that the client has searched for.
pub type Solution = [u8; SOLUTION_BYTES];

/// What a server asks for one query from one address. None of it is secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Challenge {
    /// A keyed hash of that address.
    pub salt: [u8; SALT_BYTES],
    /// It names the hash's key.
    pub epoch: u8,
    /// The zero bits that a solution's hash starts with.
    pub bits: u8,
    /// The query's kind, which has a cost.
    pub kind: Kind,
    /// The query's prefix.
    pub prefix: Prefix,
}

impl Challenge {
    /// The challenge that a datagram is.
    pub fn parse(datagram: &[u8]) -> Option<Challenge> {
        let (&salt, rest) = datagram.split_first_chunk()?;
        let (&[epoch, bits, first, second], rest) = rest.split_first_chunk()?;
        let (&prefix, position) = rest.split_first_chunk()?;
        let is_asked = |kind: &Kind| kind.row().position[0] == [first, second];
        let kind = Kind::ALL.into_iter().filter(|kind| kind.row().cost.is_some()).find(is_asked)?;
        let challenge = Challenge { salt, epoch, bits, kind, prefix };
        (position == CHALLENGE_POSITION && bits <= MAX_BITS).then_some(challenge)
    }

    /// Its datagram.
    pub fn to_bytes(&self) -> [u8; CHALLENGE_BYTES] {
        let ([first, second], mut bytes) = (self.kind.row().position[0], [0; _]);
        let (salt, rest) = bytes.split_at_mut(SALT_BYTES);
        let (terms, nonce) = rest.split_at_mut(4);
        salt.copy_from_slice(&self.salt);
        terms.copy_from_slice(&[self.epoch, self.bits, first, second]);
        nonce.copy_from_slice(&nonce::join(&self.prefix, CHALLENGE_POSITION));
        bytes
    }

    /// The hash of `solution`, if it is one. It tells that solution from all others.
    pub fn check(&self, solution: &Solution) -> Option<[u8; HASH_BYTES]> {
        // One hash fills no lanes, so a server does without a hasher's arrays.
        let message: ArrayVec<u8, 128> =
            self.parts(solution).into_iter().flatten().copied().collect();
        let mut digest = hash_public(&message);
        (self.is_met(&mut digest) && solution[0] == self.epoch).then_some(digest)
    }

    /// The first solution among the candidates with these numbers, of which the low 40 bits count.
    pub fn search(&self, hasher: &mut Hasher, numbers: Range<u64>) -> Option<Solution> {
        numbers.clone().step_by(HASH_LANES).find_map(|first| {
            let candidates: [Solution; HASH_LANES] = core::array::from_fn(|lane| {
                let [a, b, c, d, e, ..] = first.wrapping_add(lane as u64).to_le_bytes();
                [self.epoch, a, b, c, d, e]
            });
            let mut digests = [[0; _]; HASH_LANES];
            hasher.hash(
                candidates
                    .iter()
                    .zip(&mut digests)
                    .map(|(it, digest)| Hash { parts: self.parts(it), digest }),
            );
            let lane = digests.iter_mut().position(|digest| self.is_met(digest))?;
            ((lane as u64) < numbers.end - first).then_some(candidates[lane])
        })
    }

    fn parts<'a>(&'a self, solution: &'a Solution) -> [&'a [u8]; 5] {
        let (subject, position) = (&self.prefix[..SUBJECT_BYTES], &self.kind.row().position[0]);
        [labels::PUZZLE, &self.salt, subject, position, solution]
    }

    fn is_met(&self, digest: &mut [u8; HASH_BYTES]) -> bool {
        // All that was hashed has been on the wire.
        declassify(digest);
        u32::from_le_bytes(digest.as_chunks().0[0]).trailing_zeros() >= self.bits.into()
    }
}

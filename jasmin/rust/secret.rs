//! The type of secrets.

use crate::secrecy::{declassify, wipe};
use crate::{Hash, Hasher};
use core::fmt;
use mctiny_params::{HASH_BYTES, KEY_BYTES};

/// Bytes that are wiped when dropped, never printed, and compared only in constant time.
#[derive(Clone)]
pub struct Secret<const N: usize>([u8; N]);

/// A symmetric key or a seed.
pub type Key = Secret<KEY_BYTES>;

impl<const N: usize> Secret<N> {
    /// A copy of `bytes`, or `None` if they have another length.
    pub fn from_slice(bytes: &[u8]) -> Option<Self> {
        <&[u8; N]>::try_from(bytes).ok().map(Secret::from)
    }

    /// The bytes. Whoever copies them must wipe the copy.
    pub fn expose(&self) -> &[u8; N] {
        &self.0
    }

    /// The bytes, to be filled in place.
    pub fn expose_mut(&mut self) -> &mut [u8; N] {
        &mut self.0
    }

    /// Whether the two are equal. The time taken tells no more than the answer.
    pub fn equals(&self, other: &Self) -> bool {
        let pairs = self.0.iter().zip(&other.0);
        let difference = pairs.fold(0, |sum, (a, b)| core::hint::black_box(sum | (a ^ b)));
        let mut equal = [(u16::from(difference).wrapping_sub(1) >> 15) as u8];
        // The caller asked for this bit.
        declassify(&mut equal);
        equal == [1]
    }

    /// Overwrites the bytes with zeros.
    pub fn wipe(&mut self) {
        wipe(&mut self.0);
    }
}

impl Key {
    /// A hash of the key that is safe to show, for telling whether two parties hold the same one.
    pub fn fingerprint(&self, hasher: &mut Hasher) -> [u8; HASH_BYTES] {
        let mut digest = [0; HASH_BYTES];
        hasher.hash([Hash { parts: [b"mctiny fingerprint", &self.0], digest: &mut digest }]);
        hasher.wipe();
        // The protocol hashes no other message of this length, so this is no key.
        declassify(&mut digest);
        digest
    }
}

/// All zeros, to be filled in through [`Secret::expose_mut`].
impl<const N: usize> Default for Secret<N> {
    fn default() -> Self {
        Secret([0; N])
    }
}

impl<const N: usize> From<&[u8; N]> for Secret<N> {
    fn from(bytes: &[u8; N]) -> Self {
        Secret(*bytes)
    }
}

impl<const N: usize> Drop for Secret<N> {
    fn drop(&mut self) {
        self.wipe();
    }
}

impl<const N: usize> fmt::Debug for Secret<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Secret<{N}>")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_equal_only_in_every_bit() {
        let secret = Secret::from(&[0x5a; 4]);
        assert!(secret.equals(&secret.clone()));
        for flips in (0..32).flat_map(|bit| [1u32 << bit, 0x0101_0101u32.rotate_left(bit)]) {
            assert!(!secret.equals(&Secret::from(&(0x5a5a_5a5a ^ flips).to_le_bytes())));
        }
    }

    #[test]
    fn a_secret_prints_only_its_length_and_can_be_wiped() {
        let mut secret = Secret::from(&[0x5a; 4]);
        assert_eq!(alloc::format!("{secret:?}"), "Secret<4>");
        secret.wipe();
        assert_eq!(secret.expose(), &[0; 4]);
    }
}

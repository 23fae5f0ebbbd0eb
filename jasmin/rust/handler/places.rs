//! A set of a batch's datagrams, or of the lanes that hold them.

use core::ops::{BitOrAssign, Sub};
use mctiny_params::workspace::LANES;

/// Some of the numbers below [`LANES`], each as one bit. It yields them in order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Places(pub(crate) u32);

const _: () = assert!(LANES == u32::BITS as usize);

impl Places {
    /// The first `count`, which is at most [`LANES`].
    #[inline]
    pub fn first(count: usize) -> Places {
        Places(((1_u64 << count) - 1) as u32)
    }

    /// Adds a place.
    #[inline]
    pub fn insert(&mut self, place: usize) {
        self.0 |= 1 << place;
    }

    /// Takes a place out.
    #[inline]
    pub fn remove(&mut self, place: usize) {
        self.0 &= !(1 << place);
    }

    /// Whether it has this place.
    #[inline]
    pub fn contains(self, place: usize) -> bool {
        self.0 >> place & 1 == 1
    }

    /// Whether it has none.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The place after its last.
    #[inline]
    pub fn end(self) -> usize {
        LANES - self.0.leading_zeros() as usize
    }
}

impl Iterator for Places {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        let place = self.0.trailing_zeros() as usize;
        self.0 &= self.0.checked_sub(1)?;
        Some(place)
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        let count = self.0.count_ones() as usize;
        (count, Some(count))
    }
}

impl ExactSizeIterator for Places {}

impl FromIterator<usize> for Places {
    fn from_iter<I: IntoIterator<Item = usize>>(places: I) -> Places {
        Places(places.into_iter().fold(0, |bits, place| bits | 1 << place))
    }
}

impl BitOrAssign for Places {
    #[inline]
    fn bitor_assign(&mut self, other: Places) {
        self.0 |= other.0;
    }
}

impl Sub for Places {
    type Output = Places;

    #[inline]
    fn sub(self, other: Places) -> Places {
        Places(self.0 & !other.0)
    }
}

//! 256 lanes of one bit each. No function's control flow depends on a vector's content.

use super::layout::VECTOR_BYTES;
use core::ops::{BitAnd, BitOr, BitXor, BitXorAssign, Not};

/// Lane p is bit p % 64 of word p / 64.
#[derive(Clone, Copy, Default)]
#[repr(C, align(32))]
pub struct Vector(pub [u64; 4]);

impl zeroize::DefaultIsZeroes for Vector {}

/// Entry b has the bits of a word whose number has bit b clear.
pub const LOW_BITS: [u64; 6] = [
    0x5555_5555_5555_5555,
    0x3333_3333_3333_3333,
    0x0f0f_0f0f_0f0f_0f0f,
    0x00ff_00ff_00ff_00ff,
    0x0000_ffff_0000_ffff,
    0x0000_0000_ffff_ffff,
];

/// All ones if bit 0 of `bit` is set, else zero. Every mask that is made from a secret comes from
/// here. It is hidden from the optimiser, which would otherwise know that it has two values, and
/// may then branch on it.
#[inline(always)]
pub fn mask(bit: u64) -> u64 {
    core::hint::black_box(bit & 1).wrapping_neg()
}

/// All ones if `word` is not zero, else zero.
#[inline(always)]
pub fn mask_if_any(word: u64) -> u64 {
    mask((word | word.wrapping_neg()) >> 63)
}

macro_rules! lane_by_lane {
    ($($trait:ident $method:ident $operator:tt),*) => {$(
        impl $trait for Vector {
            type Output = Vector;

            #[inline(always)]
            fn $method(self, Vector(b): Vector) -> Vector {
                let [p, q, r, s] = self.0;
                Vector([p $operator b[0], q $operator b[1], r $operator b[2], s $operator b[3]])
            }
        }
    )*};
}

lane_by_lane!(BitAnd bitand &, BitOr bitor |, BitXor bitxor ^);

impl BitXorAssign for Vector {
    #[inline(always)]
    fn bitxor_assign(&mut self, other: Vector) {
        *self = *self ^ other;
    }
}

impl Not for Vector {
    type Output = Vector;

    #[inline(always)]
    fn not(self) -> Vector {
        self ^ Vector::repeat(!0)
    }
}

impl Vector {
    pub const NONE: Vector = Vector([0; 4]);

    #[inline(always)]
    pub const fn repeat(word: u64) -> Vector {
        Vector([word; 4])
    }

    /// Up to 32 bytes, and then zeros.
    pub fn from_bytes(bytes: &[u8]) -> Vector {
        let mut vector = Vector::NONE;
        for (at, &byte) in bytes.iter().enumerate() {
            vector.0[at / 8] |= u64::from(byte) << (8 * (at % 8));
        }
        vector
    }

    pub fn to_bytes(self) -> [u8; VECTOR_BYTES] {
        let mut bytes = [0; VECTOR_BYTES];
        bytes.copy_from_slice(self.0.map(u64::to_le_bytes).as_flattened());
        bytes
    }

    /// The lanes below `count`.
    pub fn below(count: usize) -> Vector {
        let word = |start| (!0u64).unbounded_shl(count.saturating_sub(start) as u32);
        !Vector([0, 64, 128, 192].map(word))
    }

    /// The lanes whose number has `bit` clear.
    pub fn low_lanes(bit: usize) -> Vector {
        match bit {
            6 => Vector([!0, 0, !0, 0]),
            7 => Vector([!0, !0, 0, 0]),
            _ => Vector::repeat(LOW_BITS[bit]),
        }
    }

    /// All ones if any lane is set, else zero.
    pub fn any(self) -> u64 {
        let [a, b, c, d] = self.0;
        mask_if_any(a | b | c | d)
    }

    /// `other` in `lanes`, and `self` elsewhere.
    #[inline(always)]
    pub fn replaced(self, lanes: Vector, other: Vector) -> Vector {
        self ^ ((self ^ other) & lanes)
    }

    /// Lane p of the result is lane p + `count`, from 1 to 64, where `above` holds lanes 256 and
    /// up.
    #[inline(always)]
    pub fn down(self, count: usize, above: u64) -> Vector {
        let [a, b, c, d] = self.0;
        let join = |low: u64, high: u64| (low >> 1 >> (count - 1)) | high << (64 - count);
        Vector([join(a, b), join(b, c), join(c, d), join(d, above)])
    }

    /// Lane p + `count` of the result is lane p, for a count from 1 to 64.
    #[inline(always)]
    pub fn up(self, count: usize) -> Vector {
        let [a, b, c, d] = self.0;
        let join = |low: u64, high: u64| low >> (64 - count) | (high << 1 << (count - 1));
        Vector([join(0, a), join(a, b), join(b, c), join(c, d)])
    }

    /// For each p with `bit` clear, lane p + 2^bit of `self` changes places with lane p of `other`.
    #[inline(always)]
    pub fn trade(self, other: Vector, bit: usize) -> (Vector, Vector) {
        let (mut a, mut b) = (self.0, other.0);
        match bit {
            6 => (a, b) = ([a[0], b[0], a[2], b[2]], [a[1], b[1], a[3], b[3]]),
            7 => (a, b) = ([a[0], a[1], b[0], b[1]], [a[2], a[3], b[2], b[3]]),
            _ => {
                for (a, b) in a.iter_mut().zip(&mut b) {
                    let delta = (*a >> (1 << bit) ^ *b) & LOW_BITS[bit];
                    *b ^= delta;
                    *a ^= delta << (1 << bit);
                }
            }
        }
        (Vector(a), Vector(b))
    }

    /// Lane p of the result is the sum of lanes p and p ^ 2^bit.
    #[inline(always)]
    pub fn pair_sums(self, bit: usize) -> Vector {
        let (lows, highs) = self.trade(self, bit);
        lows ^ highs
    }

    /// How many lanes are set. `count_ones` may become a table, or an instruction whose time is not
    /// promised to be constant.
    pub fn weight(self) -> u64 {
        let halve =
            |x: u64, bit: usize| (x & LOW_BITS[bit]).wrapping_add(x >> (1 << bit) & LOW_BITS[bit]);
        self.0.into_iter().fold(0, |sum, word| sum.wrapping_add((0..6).fold(word, halve)))
    }
}

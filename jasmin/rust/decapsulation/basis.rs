//! The transform's basis X: its constants, and changing a series to it from the powers of x.

use super::batch::{self, Batch, add_to_lane, gap, modulus, product};
use super::vector::Vector;

const MAX_LEVELS: usize = 8;
const LANES: usize = 256;

/// The bit of a position that `level` of the transform pairs.
pub const fn paired_bit(m: usize, level: usize) -> usize {
    if 8 + level < m { 8 + level } else { level + 13 - m }
}

/// For constants only, since it branches on its arguments.
const fn multiply(m: usize, a: u16, b: u16) -> u16 {
    let (mut product, mut bit) = (0, m);
    while bit > 0 {
        bit -= 1;
        product = product << 1 ^ if b >> bit & 1 == 1 { a as u32 } else { 0 };
        product ^= if product >> m == 1 { modulus(m) } else { 0 };
    }
    product as u16
}

const fn invert(m: usize, a: u16) -> u16 {
    let (mut inverse, mut power, mut step) = (1, a, 1);
    while step < m {
        power = multiply(m, power, power);
        inverse = multiply(m, inverse, power);
        step += 1;
    }
    inverse
}

/// The constants of level j, whose polynomial u_j is linear over F₂.
#[derive(Clone, Copy)]
pub struct Level<const M: usize> {
    /// u_j at the point of each position 2^b.
    images: [u16; M],
    /// u_j at the point of each lane, with the paired bit cleared.
    in_lanes: Batch<M>,
    /// The series whose term k is c_j^(k >> j).
    powers: Batch<M>,
}

impl<const M: usize> Level<M> {
    const TABLE: &[Level<M>; MAX_LEVELS] = &{
        let none = [Vector::NONE; M];
        let mut table = [Level { images: [0; M], in_lanes: none, powers: none }; MAX_LEVELS];
        let mut level = 0;
        while level < M - 5 {
            let mut y = [0; M];
            let mut bit = 0;
            while bit < M {
                y[bit] = if level == 0 {
                    1 << (M - 1 - bit)
                } else {
                    let u = table[level - 1].images[bit];
                    multiply(M, u, u) ^ u
                };
                bit += 1;
            }
            table[level] = Level::new(level, y);
            level += 1;
        }
        table
    };

    /// `y` is y_j at the point of each position 2^b.
    const fn new(level: usize, y: [u16; M]) -> Level<M> {
        let (paired, none) = (paired_bit(M, level), [Vector::NONE; M]);
        let mut new = Level { images: [0; M], in_lanes: none, powers: none };
        let (inverse, mut bit) = (invert(M, y[paired]), 0);
        while bit < M {
            new.images[bit] = multiply(M, y[bit], inverse);
            bit += 1;
        }
        let (mut power, mut lane) = (1, 0);
        while lane < LANES {
            let image = new.at(lane & !(1 << paired));
            add_to_lane(&mut new.in_lanes, lane, image);
            add_to_lane(&mut new.powers, lane, power);
            lane += 1;
            if lane.is_multiple_of(gap(M) << level) {
                power = multiply(M, power, y[paired]);
            }
        }
        new
    }

    pub fn all() -> &'static [Level<M>] {
        &Level::TABLE[..M - 5]
    }

    /// u_j at the point of `position`.
    const fn at(&self, mut position: usize) -> u16 {
        let mut sum = 0;
        while position != 0 {
            sum ^= self.images[position.trailing_zeros() as usize];
            position &= position - 1;
        }
        sum
    }

    /// The factors of the butterflies whose lower batch is `index`.
    pub fn twiddles(&self, index: usize) -> Batch<M> {
        let mut twiddles = batch::repeat(self.at(LANES * index));
        batch::add(&mut twiddles, &self.in_lanes);
        twiddles
    }
}

/// For runs of 4 · 2^bit terms: the lanes in a quarter, and those of the second and third quarters.
fn quarters(m: usize, bit: usize) -> (usize, Vector, Vector) {
    let (even, front) = (Vector::low_lanes(13 - m + bit), Vector::low_lanes(14 - m + bit));
    (gap(m) << bit, front & !even, even & !front)
}

/// From a polynomial's coefficients of x^k to its coefficients of X_k.
pub fn to_basis<const M: usize>(series: &mut Batch<M>) {
    for (level, constants) in Level::all().iter().enumerate() {
        *series = product(series, &constants.powers);
        for bit in (level..M - 6).rev() {
            let (quarter, second, third) = quarters(M, bit);
            for plane in series.iter_mut() {
                *plane ^= plane.down(quarter, 0) & third;
                *plane ^= plane.down(quarter, 0) & second;
            }
        }
    }
}

/// The transpose: from the sums of X_k over some weighted points to the sums of x^k.
pub fn to_power_sums<const M: usize>(series: &mut Batch<M>) {
    for (level, constants) in Level::all().iter().enumerate().rev() {
        for bit in level..M - 6 {
            let (quarter, second, third) = quarters(M, bit);
            for plane in series.iter_mut() {
                *plane ^= (*plane & second).up(quarter);
                *plane ^= (*plane & third).up(quarter);
            }
        }
        *series = product(series, &constants.powers);
    }
}

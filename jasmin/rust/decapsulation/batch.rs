//! Arithmetic on 256 elements of the field at once, for m = 12 or 13.

use super::vector::{Vector, mask};

/// Vector i holds bit i of the element in each lane.
pub type Batch<const M: usize> = [Vector; M];

/// The standard's f(z). Bit i is the coefficient of z^i.
pub const fn modulus(m: usize) -> u32 {
    if m == 12 { 0x1009 } else { 0x201b }
}

/// A series is a batch of 2^(m − 5) terms, which lie this many lanes apart.
pub const fn gap(m: usize) -> usize {
    1 << (13 - m)
}

/// The same element in every lane.
pub fn repeat<const M: usize>(element: u16) -> Batch<M> {
    core::array::from_fn(|bit| Vector::repeat(mask(u64::from(element >> bit))))
}

/// The element of lane 0 in every lane.
pub fn repeat_first<const M: usize>(batch: &Batch<M>) -> Batch<M> {
    core::array::from_fn(|bit| Vector::repeat(mask(batch[bit].0[0])))
}

/// Adds `element` to one lane.
pub const fn add_to_lane<const M: usize>(batch: &mut Batch<M>, lane: usize, element: u16) {
    let mut bit = 0;
    while bit < M {
        batch[bit].0[lane / 64] ^= (element as u64 >> bit & 1) << (lane % 64);
        bit += 1;
    }
}

/// The lanes whose element is not 0.
pub fn nonzero<const M: usize>(batch: &Batch<M>) -> Vector {
    batch.iter().fold(Vector::NONE, |lanes, &plane| lanes | plane)
}

pub fn add<const M: usize>(target: &mut Batch<M>, source: &Batch<M>) {
    for bit in 0..M {
        target[bit] ^= source[bit];
    }
}

/// The sum of the pairs' products.
#[inline(never)]
pub fn sum_of_products<const M: usize>(pairs: &[[&Batch<M>; 2]]) -> Batch<M> {
    let mut wide = [[Vector::NONE; M]; 2];
    let sum = wide.as_flattened_mut();
    for [a, b] in pairs {
        // Two rows at a time, which halves the loads and stores of the sum.
        for i in (0..M).step_by(2) {
            let (first, second) = (a[i], if i + 1 < M { a[i + 1] } else { Vector::NONE });
            let (row, mut carried) = (&mut sum[i..=i + M], Vector::NONE);
            for k in 0..M {
                row[k] ^= (first & b[k]) ^ carried;
                carried = second & b[k];
            }
            row[M] ^= carried;
        }
    }
    for high in (M..2 * M - 1).rev() {
        let top = sum[high];
        // Both moduli are z^m plus terms below z^5.
        for k in 0..5 {
            if modulus(M) >> k & 1 == 1 {
                sum[high - M + k] ^= top;
            }
        }
    }
    wide[0]
}

pub fn product<const M: usize>(a: &Batch<M>, b: &Batch<M>) -> Batch<M> {
    sum_of_products(&[[a, b]])
}

/// 1 / a, as a^2 · a^4 ⋯ a^(2^(m − 1)). That is 0 for 0.
pub fn inverse<const M: usize>(a: &Batch<M>) -> Batch<M> {
    let mut power = product(a, a);
    let mut inverse = power;
    for _ in 2..M {
        power = product(&power, &power);
        inverse = product(&inverse, &power);
    }
    inverse
}

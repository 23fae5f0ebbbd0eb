//! A permutation of 2^m items as the control bits of a Beneš network, which is how a secret key
//! stores its field ordering.
//!
//! The network has 2m − 1 layers of 2^(m−1) conditional swaps. Many settings give one permutation;
//! the standard picks the one in Bernstein's "Verified fast formulas for control bits for
//! permutation networks".

use crate::bytes::bit;
use alloc::{vec, vec::Vec};

/// Control bits in the network for 2^m items.
pub fn control_bit_count(m: usize) -> usize {
    (2 * m - 1) * (1 << (m - 1))
}

/// The list 0, 1, …, 2^m − 1 after the network has acted on it.
pub fn permutation(m: usize, control_bits: &[u8]) -> Vec<usize> {
    let swaps = 1 << (m - 1);
    let mut items = Vec::new();
    for item in 0..2 * swaps {
        items.push(item);
    }
    for layer in 0..2 * m - 1 {
        // The distance between swapped items doubles up to the middle layer, then halves.
        let gap = 1 << layer.min(2 * m - 2 - layer);
        for index in 0..swaps {
            if bit(control_bits, layer * swaps + index) {
                let low = 2 * gap * (index / gap) + index % gap;
                let (lower, upper) = (items[low], items[low + gap]);
                items[low] = upper;
                items[low + gap] = lower;
            }
        }
    }
    items
}

/// For each x, the least item in its cycle under x ↦ π(π⁻¹(x ⊕ 1) ⊕ 1).
fn cycle_minima(pi: &[usize]) -> Vec<usize> {
    let mut inverse = vec![0; pi.len()];
    for x in 0..pi.len() {
        inverse[pi[x]] = x;
    }
    let unvisited = pi.len();
    let mut minima = vec![unvisited; pi.len()];
    for least in 0..pi.len() {
        let mut x = least;
        while minima[x] == unvisited {
            minima[x] = least;
            x = pi[inverse[x ^ 1] ^ 1];
        }
    }
    minima
}

/// The control bits for which [`permutation`] gives π.
///
/// It writes π as F ∘ M ∘ L, where the first layer F and the last layer L swap neighbours, and the
/// middle M keeps parity. So M is two networks of half the size, on the even and on the odd items.
pub fn control_bits(pi: &[usize]) -> Vec<bool> {
    if pi.len() == 2 {
        return vec![pi[0] == 1];
    }
    let minima = cycle_minima(pi);
    let mut first = Vec::new();
    for pair in 0..pi.len() / 2 {
        first.push(minima[2 * pair] % 2 == 1);
    }
    let (mut last, mut even, mut odd) = (Vec::new(), Vec::new(), Vec::new());
    for pair in 0..pi.len() / 2 {
        let (left, right) = (pi[2 * pair], pi[2 * pair + 1]);
        let crossed = (left % 2 == 1) ^ first[left / 2];
        last.push(crossed);
        even.push(if crossed { right / 2 } else { left / 2 });
        odd.push(if crossed { left / 2 } else { right / 2 });
    }
    let (even_bits, odd_bits) = (control_bits(&even), control_bits(&odd));
    let mut bits = first;
    for i in 0..even_bits.len() {
        bits.push(even_bits[i]);
        bits.push(odd_bits[i]);
    }
    bits.extend_from_slice(&last);
    bits
}

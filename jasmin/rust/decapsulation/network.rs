//! The Beneš network, which takes a word between the order of the code and that of the field.

use super::vector::{LOW_BITS, Vector};

/// The bit in which the positions of a pair differ.
fn paired_bit(m: usize, layer: usize) -> usize {
    layer.min(2 * m - 2 - layer)
}

/// Turns the control bits into one word for each layer, which has both positions of each pair that
/// the layer swaps.
pub fn expand(m: usize, control_bits: &[u8], layers: &mut [Vector]) {
    let controls = control_bits.chunks_exact(1 << (m - 4));
    for (layer, (masks, controls)) in
        layers.chunks_exact_mut(1 << (m - 8)).zip(controls).enumerate()
    {
        let bit = paired_bit(m, layer);
        for (index, mask) in masks.iter_mut().flat_map(|vector| &mut vector.0).enumerate() {
            *mask = if bit < 6 {
                let pairs = u64::from(u32::from_le_bytes(controls.as_chunks().0[index]));
                let lows = (bit..5).rev().fold(pairs, |x, k| (x | x << (1 << k)) & LOW_BITS[k]);
                lows | lows << (1 << bit)
            } else {
                let stride = 1 << (bit - 6);
                let pair = index / (2 * stride) * stride + index % stride;
                u64::from_le_bytes(controls.as_chunks().0[pair])
            };
        }
    }
}

fn swap_layer(m: usize, layers: &[Vector], layer: usize, word: &mut [Vector]) {
    let (bit, masks) = (paired_bit(m, layer), &layers[layer * word.len()..][..word.len()]);
    for (index, &mask) in masks.iter().enumerate() {
        if bit < 8 {
            let delta = word[index].pair_sums(bit) & mask;
            word[index] ^= delta;
        } else if index >> (bit - 8) & 1 == 0 {
            let partner = index + (1 << (bit - 8));
            let delta = (word[index] ^ word[partner]) & mask;
            word[index] ^= delta;
            word[partner] ^= delta;
        }
    }
}

/// Bit i of the word becomes what bit π(i) was.
pub fn to_code_order(m: usize, layers: &[Vector], word: &mut [Vector]) {
    (0..2 * m - 1).for_each(|layer| swap_layer(m, layers, layer, word));
}

/// The inverse.
pub fn to_field_order(m: usize, layers: &[Vector], word: &mut [Vector]) {
    (0..2 * m - 1).rev().for_each(|layer| swap_layer(m, layers, layer, word));
}

//! The hashes of the SHAKE parameter sets, from FIPS 205, section 11.1, and what both kinds of tree
//! do with them.

use super::address::{Address, set_tree_height, set_tree_index};
use super::{M, N};
use crate::bytes::concat;
use crate::shake::shake256;
use alloc::vec::Vec;

/// H_msg: the digest of a message, under the signature's randomiser R.
pub fn h_msg(randomiser: &[u8], seed: &[u8], root: &[u8], message: &[u8]) -> Vec<u8> {
    shake256(&concat(&concat(randomiser, seed), &concat(root, message)), M)
}

/// F, H and T_ℓ, which differ only in taking 1, 2 or ℓ hashes.
pub fn tweaked_hash(seed: &[u8], address: Address, hashes: &[u8]) -> Vec<u8> {
    shake256(&concat(&concat(seed, &address), hashes), N)
}

/// The loop that algorithms 11 and 17 share: the root above the leaf with this index, from the
/// sibling of each node on the way.
pub fn root_above(leaf: &[u8], index: usize, path: &[u8], seed: &[u8], tree: Address) -> Vec<u8> {
    let mut node = leaf.to_vec();
    for height in 0..path.len() / N {
        let (sibling, place) = (&path[height * N..(height + 1) * N], index / (1 << height));
        let children = if place % 2 == 1 { concat(sibling, &node) } else { concat(&node, sibling) };
        let parent = set_tree_index(set_tree_height(tree, height + 1), place / 2);
        node = tweaked_hash(seed, parent, &children);
    }
    node
}

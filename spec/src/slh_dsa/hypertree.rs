//! XMSS and the hypertree, from FIPS 205, sections 6 and 7.

use super::address::{
    Address, TREE, WOTS_HASH, ZERO, set_key_pair_address, set_layer_address, set_tree_address,
    set_type_and_clear,
};
use super::hashes::root_above;
use super::wots::{WOTS_SIGNATURE_BYTES, wots_pk_from_sig};
use super::{D, H_PRIME, N};
use alloc::vec::Vec;

/// A WOTS+ signature, and the path from its key to the root.
pub const XMSS_SIGNATURE_BYTES: usize = WOTS_SIGNATURE_BYTES + H_PRIME * N;
/// One of those for each layer.
pub const HT_SIGNATURE_BYTES: usize = D * XMSS_SIGNATURE_BYTES;

/// Algorithm 11, xmss_pkFromSig: the root of the tree whose leaf has signed the message.
pub fn xmss_pk_from_sig(
    leaf: usize,
    signature: &[u8],
    message: &[u8],
    seed: &[u8],
    address: Address,
) -> Vec<u8> {
    let of_leaf = set_key_pair_address(set_type_and_clear(address, WOTS_HASH), leaf);
    let key = wots_pk_from_sig(&signature[0..WOTS_SIGNATURE_BYTES], message, seed, of_leaf);
    let path = &signature[WOTS_SIGNATURE_BYTES..XMSS_SIGNATURE_BYTES];
    root_above(&key, leaf, path, seed, set_type_and_clear(address, TREE))
}

/// Algorithm 13: whether the lowest layer signs the message, each other layer signs the root below
/// it, and the last root is the public key's.
pub fn ht_verify(
    message: &[u8],
    signature: &[u8],
    seed: &[u8],
    lowest_tree: u64,
    lowest_leaf: usize,
    root: &[u8],
) -> bool {
    let (mut node, mut leaf) = (message.to_vec(), lowest_leaf);
    for layer in 0..D {
        let tree = lowest_tree >> (layer * H_PRIME);
        let address = set_tree_address(set_layer_address(ZERO, layer), tree);
        let part = &signature[layer * XMSS_SIGNATURE_BYTES..(layer + 1) * XMSS_SIGNATURE_BYTES];
        node = xmss_pk_from_sig(leaf, part, &node, seed, address);
        leaf = (tree & ((1 << H_PRIME) - 1)) as usize;
    }
    node == root
}

//! FORS, the few-time signature of FIPS 205, section 8.

use super::address::{
    Address, FORS_ROOTS, get_key_pair_address, set_key_pair_address, set_tree_height,
    set_tree_index, set_type_and_clear,
};
use super::encoding::base_2b;
use super::hashes::{root_above, tweaked_hash};
use super::{A, K, N};
use alloc::vec::Vec;

/// One tree's part of a signature: a secret value, and the path from its hash to the root.
const PART_BYTES: usize = (1 + A) * N;
/// One part for each tree.
pub const FORS_SIGNATURE_BYTES: usize = K * PART_BYTES;

/// Algorithm 17, fors_pkFromSig: the public key under which this signs the digest.
pub fn fors_pk_from_sig(signature: &[u8], digest: &[u8], seed: &[u8], address: Address) -> Vec<u8> {
    let leaves = base_2b(digest, A, K);
    let mut roots = Vec::new();
    for i in 0..K {
        let part = &signature[i * PART_BYTES..(i + 1) * PART_BYTES];
        // The leaves of all the trees are numbered in one row.
        let index = i * (1 << A) + leaves[i];
        let of_leaf = set_tree_index(set_tree_height(address, 0), index);
        let leaf = tweaked_hash(seed, of_leaf, &part[0..N]);
        roots.extend_from_slice(&root_above(&leaf, index, &part[N..PART_BYTES], seed, address));
    }
    let of_key = set_type_and_clear(address, FORS_ROOTS);
    tweaked_hash(seed, set_key_pair_address(of_key, get_key_pair_address(address)), &roots)
}

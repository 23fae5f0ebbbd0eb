//! Verifying a signature of SLH-DSA-SHAKE-128s, from FIPS 205.
//!
//! Each algorithm is one function, under the standard's name in lower case. Unlike elsewhere in this
//! crate, integers are big-endian and a byte's highest bit comes first. Signing is not defined here.

pub mod address;
pub mod encoding;
pub mod fors;
pub mod hashes;
pub mod hypertree;
pub mod wots;

use crate::bytes::concat;
use address::{FORS_TREE, ZERO, set_key_pair_address, set_tree_address, set_type_and_clear};
use encoding::to_int;
use fors::{FORS_SIGNATURE_BYTES, fors_pk_from_sig};
use hashes::h_msg;
use hypertree::{HT_SIGNATURE_BYTES, ht_verify};

/// n: bytes in a hash.
pub const N: usize = 16;
/// h: the height of the hypertree.
pub const H: usize = 63;
/// d: its layers.
pub const D: usize = 7;
/// h′: the height of each layer's trees.
pub const H_PRIME: usize = H / D;
/// a: the height of a FORS tree.
pub const A: usize = 12;
/// k: the number of those trees.
pub const K: usize = 14;
/// lg w: the bits that one WOTS+ chain signs.
pub const LG_W: usize = 4;
/// m: bytes in the digest of a message.
pub const M: usize = 30;

/// `PK.seed | PK.root`.
pub const PUBLIC_KEY_BYTES: usize = 2 * N;
/// `R | SIG_FORS | SIG_HT`.
pub const SIGNATURE_BYTES: usize = N + FORS_SIGNATURE_BYTES + HT_SIGNATURE_BYTES;
/// The longest context string.
pub const MAX_CONTEXT_BYTES: usize = 255;

/// A public key.
pub type PublicKey = [u8; PUBLIC_KEY_BYTES];

/// Algorithm 24: whether this is a pure signature of the message and the context. All three may
/// have any length.
pub fn slh_verify(message: &[u8], signature: &[u8], context: &[u8], key: &PublicKey) -> bool {
    if context.len() > MAX_CONTEXT_BYTES {
        return false;
    }
    let framed = concat(&concat(&[0, context.len() as u8], context), message);
    slh_verify_internal(&framed, signature, key)
}

/// Algorithm 20: the message's digest picks a FORS key, which the hypertree must have signed.
pub fn slh_verify_internal(message: &[u8], signature: &[u8], key: &PublicKey) -> bool {
    if signature.len() != SIGNATURE_BYTES {
        return false;
    }
    let (seed, root) = (&key[0..N], &key[N..PUBLIC_KEY_BYTES]);
    let fors_signature = &signature[N..N + FORS_SIGNATURE_BYTES];
    let ht_signature = &signature[N + FORS_SIGNATURE_BYTES..SIGNATURE_BYTES];

    let digest = h_msg(&signature[0..N], seed, root, message);
    let tree_start = (K * A).div_ceil(8);
    let leaf_start = tree_start + (H - H_PRIME).div_ceil(8);
    let tree = to_int(&digest[tree_start..leaf_start]) & ((1 << (H - H_PRIME)) - 1);
    let leaf = to_int(&digest[leaf_start..M]) as usize % (1 << H_PRIME);

    let of_tree = set_type_and_clear(set_tree_address(ZERO, tree), FORS_TREE);
    let address = set_key_pair_address(of_tree, leaf);
    let fors_key = fors_pk_from_sig(fors_signature, &digest[0..tree_start], seed, address);
    ht_verify(&fors_key, ht_signature, seed, tree, leaf, root)
}

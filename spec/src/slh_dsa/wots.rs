//! WOTS+, the one-time signature of FIPS 205, section 5.

use super::address::{
    Address, WOTS_PK, get_key_pair_address, set_chain_address, set_hash_address,
    set_key_pair_address, set_type_and_clear,
};
use super::encoding::{base_2b, to_byte};
use super::hashes::tweaked_hash;
use super::{LG_W, N};
use alloc::vec::Vec;

/// w: the values in a chain.
const W: usize = 1 << LG_W;
/// len₁: the chains that sign the message.
const LEN_1: usize = 8 * N / LG_W;
/// len₂: those that sign its checksum, which is at most len₁ (w − 1) = 480.
const LEN_2: usize = 3;
/// One value of each chain.
pub const WOTS_SIGNATURE_BYTES: usize = (LEN_1 + LEN_2) * N;

/// Algorithm 5: the value of a chain that is `steps` after the one at `start`.
pub fn chain(value: &[u8], start: usize, steps: usize, seed: &[u8], address: Address) -> Vec<u8> {
    let mut later = value.to_vec();
    for step in start..start + steps {
        later = tweaked_hash(seed, set_hash_address(address, step), &later);
    }
    later
}

/// Algorithm 8, wots_pkFromSig: the public key under which this signs the message of n bytes.
pub fn wots_pk_from_sig(
    signature: &[u8],
    message: &[u8],
    seed: &[u8],
    address: Address,
) -> Vec<u8> {
    let mut digits = base_2b(message, LG_W, LEN_1);
    let mut checksum = 0;
    for i in 0..LEN_1 {
        checksum += W - 1 - digits[i];
    }
    let checksum_bytes = (LEN_2 * LG_W).div_ceil(8);
    let aligned = (checksum as u64) << (8 * checksum_bytes - LEN_2 * LG_W);
    digits.extend_from_slice(&base_2b(&to_byte(aligned, checksum_bytes), LG_W, LEN_2));

    let mut ends = Vec::new();
    for i in 0..LEN_1 + LEN_2 {
        let (value, of_chain) = (&signature[i * N..(i + 1) * N], set_chain_address(address, i));
        ends.extend_from_slice(&chain(value, digits[i], W - 1 - digits[i], seed, of_chain));
    }
    let of_key = set_type_and_clear(address, WOTS_PK);
    tweaked_hash(seed, set_key_pair_address(of_key, get_key_pair_address(address)), &ends)
}

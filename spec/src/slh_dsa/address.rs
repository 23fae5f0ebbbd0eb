//! ADRS, which makes each call of a hash in a key's structure differ from all others. The functions
//! are those of FIPS 205, table 1, and return the changed address.

use super::encoding::{to_byte, to_int};

/// Bytes in an address.
pub const ADDRESS_BYTES: usize = 32;

/// `layer (4) | tree (12) | type (4)`, then three words whose meaning depends on the type.
pub type Address = [u8; ADDRESS_BYTES];

/// The address that all others are made from.
pub const ZERO: Address = [0; ADDRESS_BYTES];

/// The type for a step of a WOTS+ chain.
pub const WOTS_HASH: usize = 0;
/// The type for compressing the ends of those chains.
pub const WOTS_PK: usize = 1;
/// The type for a node of an XMSS tree.
pub const TREE: usize = 2;
/// The type for a node of a FORS tree.
pub const FORS_TREE: usize = 3;
/// The type for compressing the roots of those trees.
pub const FORS_ROOTS: usize = 4;

/// Which layer of the hypertree, from 0 at the bottom.
pub fn set_layer_address(address: Address, layer: usize) -> Address {
    set(address, 0, 4, layer as u64)
}

/// Which tree of that layer.
pub fn set_tree_address(address: Address, tree: u64) -> Address {
    set(address, 4, 12, tree)
}

/// Sets the type, and the three words after it to zero.
pub fn set_type_and_clear(address: Address, kind: usize) -> Address {
    set(set(address, 16, 4, kind as u64), 20, 12, 0)
}

/// Which leaf of that tree.
pub fn set_key_pair_address(address: Address, leaf: usize) -> Address {
    set(address, 20, 4, leaf as u64)
}

/// Which chain of a WOTS+ key.
pub fn set_chain_address(address: Address, chain: usize) -> Address {
    set(address, 24, 4, chain as u64)
}

/// Which step of that chain.
pub fn set_hash_address(address: Address, step: usize) -> Address {
    set(address, 28, 4, step as u64)
}

/// The height of a node, from 0 at the leaves.
pub fn set_tree_height(address: Address, height: usize) -> Address {
    set(address, 24, 4, height as u64)
}

/// Which node of that height.
pub fn set_tree_index(address: Address, index: usize) -> Address {
    set(address, 28, 4, index as u64)
}

/// What [`set_key_pair_address`] has set.
pub fn get_key_pair_address(address: Address) -> usize {
    to_int(&address[20..24]) as usize
}

fn set(address: Address, start: usize, len: usize, value: u64) -> Address {
    let (mut changed, bytes) = (address, to_byte(value, len));
    for i in 0..len {
        changed[start + i] = bytes[i];
    }
    changed
}

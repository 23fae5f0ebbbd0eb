//! A tunnel's keys: a root from an order and its verdict, and from that a chain for each direction.

use super::{ID_BYTES, NAME_BYTES};
use crate::bytes::Key;
use crate::labels::{
    TUNNEL_CLIENT, TUNNEL_ID, TUNNEL_KEY, TUNNEL_NAME, TUNNEL_ROOT, TUNNEL_SERVER, TUNNEL_STEP,
    labelled_hash,
};
use crate::nonce::Direction;
use alloc::vec::Vec;

/// The root, from the order's name and c, and the verdict's s. In an opening the name is zeros.
pub fn root(name: &[u8], client_secret: &Key, server_secret: &Key) -> Key {
    labelled_hash(TUNNEL_ROOT, &[name, client_secret, server_secret])
}

/// The name by which later orders refer to a root. It is secret, and the next root depends on it.
pub fn name(root: &Key) -> Vec<u8> {
    labelled_hash(TUNNEL_NAME, &[root])[0..NAME_BYTES].to_vec()
}

/// The first value of the chain for one direction. The client's direction is that of a query.
pub fn first_chain(root: &Key, direction: Direction) -> Key {
    match direction {
        Direction::Query => labelled_hash(TUNNEL_CLIENT, &[root]),
        Direction::Reply => labelled_hash(TUNNEL_SERVER, &[root]),
    }
}

/// The chain's next value.
pub fn step(chain: &Key) -> Key {
    labelled_hash(TUNNEL_STEP, &[chain])
}

/// The key of the packets under a value. It gives no later key.
pub fn key(chain: &Key) -> Key {
    labelled_hash(TUNNEL_KEY, &[chain])
}

/// The id that those packets bear.
pub fn id(chain: &Key) -> Vec<u8> {
    labelled_hash(TUNNEL_ID, &[chain])[0..ID_BYTES].to_vec()
}

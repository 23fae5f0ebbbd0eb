//! Tunnels: datagrams of a transport, sealed under keys that both ends hold.
//!
//! | packet | bytes |
//! |---|---|
//! | from the client | AE(payload), the key's id, a counter, and the position bytes 0, 10 |
//! | from the server | the same, with 1, 10 |
//!
//! A session carries the [`control`] messages, which give both ends a root. The [`schedule`] makes
//! a chain of keys from it for each direction. A payload is a QUIC datagram, or one of its [`parts`].
//!
//! QUIC is not defined here. Neither is anything that takes a memory or a clock: when a chain is
//! stepped, and whether a counter has been seen. So [`respond`](crate::endpoint::respond) is silent
//! to these packets, and whoever holds the chain calls [`open`].

pub mod control;
pub mod parts;
pub mod schedule;

use crate::bytes::{Key, concat, integer_at, integer_bytes};
use crate::nonce::{Direction, Nonce, PREFIX_BYTES, prefix_at};
use crate::packet;
use crate::packet::{Kind, position_bytes};
use crate::poly1305::TAG_BYTES;
use crate::secretbox;
use crate::session::MAX_DATAGRAM_BYTES;
use alloc::vec::Vec;

/// Bytes in the id of a key.
pub const ID_BYTES: usize = 8;
/// Bytes in the counter of the packets under one key.
pub const COUNTER_BYTES: usize = 6;
/// Bytes in the name of a root.
pub const NAME_BYTES: usize = 16;
/// `id | counter | position bytes`, which end a packet.
pub const TRAILER_BYTES: usize = ID_BYTES + COUNTER_BYTES + 2;
/// Bytes in a packet beside its payload.
pub const OVERHEAD_BYTES: usize = TAG_BYTES + TRAILER_BYTES;
/// The longest payload. The shortest has one byte.
pub const MAX_PAYLOAD_BYTES: usize = MAX_DATAGRAM_BYTES - OVERHEAD_BYTES;

/// What an authentic packet holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Opened {
    /// The id of its key.
    pub id: Vec<u8>,
    /// Its number among the packets under that key, from 0.
    pub counter: u64,
    /// A datagram, or a part of one.
    pub payload: Vec<u8>,
}

/// `id | counter | 8 zeros | position bytes`. The client's direction is that of a query.
pub fn nonce(id: &[u8], counter: u64, direction: Direction) -> Nonce {
    let zeros = [0; PREFIX_BYTES - ID_BYTES - COUNTER_BYTES];
    let prefix = concat(&concat(id, &integer_bytes(counter, COUNTER_BYTES)), &zeros);
    packet::nonce(&prefix_at(&prefix, 0), Kind::Tunnel, direction)
}

/// The packet under a chain's present value, for a counter below 2^48 and a payload of 1 to
/// [`MAX_PAYLOAD_BYTES`].
pub fn seal(chain: &Key, direction: Direction, counter: u64, payload: &[u8]) -> Vec<u8> {
    let id = schedule::id(chain);
    let sealed = secretbox::seal(payload, &nonce(&id, counter, direction), &schedule::key(chain));
    let numbered = concat(&concat(&sealed, &id), &integer_bytes(counter, COUNTER_BYTES));
    concat(&numbered, &position_bytes(Kind::Tunnel, direction))
}

/// The id in a datagram that has a packet's length and position bytes. The receiver finds the
/// chain's value by it.
pub fn id_of(direction: Direction, datagram: &[u8]) -> Option<Vec<u8>> {
    let len = datagram.len();
    if len <= OVERHEAD_BYTES || len > MAX_DATAGRAM_BYTES {
        return None;
    }
    if datagram[len - 2..len] != position_bytes(Kind::Tunnel, direction) {
        return None;
    }
    Some(datagram[len - TRAILER_BYTES..len - TRAILER_BYTES + ID_BYTES].to_vec())
}

/// What a datagram holds, if it is a packet in this direction under this value of a chain.
pub fn open(chain: &Key, direction: Direction, datagram: &[u8]) -> Option<Opened> {
    let id = id_of(direction, datagram)?;
    if id != schedule::id(chain) {
        return None;
    }
    let end = datagram.len() - TRAILER_BYTES;
    let counter = integer_at(datagram, end + ID_BYTES, COUNTER_BYTES);
    let key = schedule::key(chain);
    let payload = secretbox::open(&datagram[0..end], &nonce(&id, counter, direction), &key)?;
    Some(Opened { id, counter, payload })
}

//! Carrying a QUIC datagram over a link that is too narrow for it.
//!
//! QUIC needs room for 1200 bytes. A datagram that does not fit in one packet goes as 2 to 4 parts,
//! under one id and with consecutive counters. Each part's payload starts with the byte
//! index + 4 (count − 1), which lacks the bit that the first byte of every QUIC datagram has.

use super::{MAX_PAYLOAD_BYTES, OVERHEAD_BYTES, Opened};
use crate::bytes::concat;
use alloc::{vec, vec::Vec};

/// The bit of a payload's first byte that says that it is a whole datagram.
pub const WHOLE_BIT: u8 = 0x40;
/// The most parts of one datagram.
pub const MAX_PARTS: usize = 4;
/// The least limit, at which the longest datagram just fits in that many.
pub const MIN_LIMIT: usize = OVERHEAD_BYTES + 1 + MAX_PAYLOAD_BYTES.div_ceil(MAX_PARTS);

/// The payloads of a datagram, where no packet may be longer than `limit`. The datagram has 1 to
/// [`MAX_PAYLOAD_BYTES`] and starts with [`WHOLE_BIT`] set, and the limit is at least [`MIN_LIMIT`].
pub fn cut(datagram: &[u8], limit: usize) -> Vec<Vec<u8>> {
    if OVERHEAD_BYTES + datagram.len() <= limit {
        return vec![datagram.to_vec()];
    }
    let room = limit - OVERHEAD_BYTES - 1;
    let count = datagram.len().div_ceil(room);
    let mut payloads = Vec::new();
    for index in 0..count {
        let part = &datagram[index * room..datagram.len().min((index + 1) * room)];
        payloads.push(concat(&[header(index, count)], part));
    }
    payloads
}

/// The datagram in some packets, in the order of their counters: one that is whole, or all the
/// parts of one. The lengths of the parts are not checked, so the limit plays no role.
pub fn join(packets: &[Opened]) -> Option<Vec<u8>> {
    let count = packets.len();
    if count == 0 || count > MAX_PARTS {
        return None;
    }
    let first = &packets[0];
    if count == 1 {
        let is_whole = !first.payload.is_empty() && first.payload[0] & WHOLE_BIT != 0;
        return if is_whole { Some(first.payload.to_vec()) } else { None };
    }
    let (mut datagram, mut is_complete) = (Vec::new(), true);
    for index in 0..count {
        let Opened { id, counter, payload } = &packets[index];
        is_complete = is_complete
            && *id == first.id
            && *counter == first.counter + index as u64
            && !payload.is_empty()
            && payload[0] == header(index, count);
        if is_complete {
            datagram.extend_from_slice(&payload[1..payload.len()]);
        }
    }
    if is_complete { Some(datagram) } else { None }
}

fn header(index: usize, count: usize) -> u8 {
    (index + MAX_PARTS * (count - 1)) as u8
}

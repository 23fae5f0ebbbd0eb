//! Cutting QUIC's datagrams for a link that is narrower than QUIC allows, and joining them again.

use crate::keys::Id;
use crate::packet::Outgoing;
use bytes::BytesMut;
use mctiny_params::{MAX_TUNNEL_PAYLOAD_BYTES, TUNNEL_OVERHEAD};
use std::collections::VecDeque;

/// The most parts of one datagram.
pub const MAX_PARTS: usize = 4;
/// The narrowest link that those fit.
pub const LEAST_LIMIT: usize = MAX_TUNNEL_PAYLOAD_BYTES / MAX_PARTS + PART_OVERHEAD;
const PART_OVERHEAD: usize = TUNNEL_OVERHEAD + 1;
/// QUIC sets it in its first byte, and a part never does.
const FIXED_BIT: u8 = 0x40;
/// The datagrams that can lack a part at one time. One more drops the oldest, as a loss would.
const MAX_UNFINISHED: usize = 8;

/// How many packets of at most `limit` bytes a datagram takes.
pub fn count(length: usize, limit: usize) -> usize {
    if length + TUNNEL_OVERHEAD <= limit { 1 } else { length.div_ceil(limit - PART_OVERHEAD) }
}

/// Adds the payloads of those packets.
pub fn cut(datagram: &[u8], limit: usize, payloads: &mut Outgoing) {
    let count = count(datagram.len(), limit);
    if count == 1 {
        return payloads.push(&[datagram]);
    }
    for (index, part) in datagram.chunks(limit - PART_OVERHEAD).enumerate() {
        payloads.push(&[&[(index + MAX_PARTS * (count - 1)) as u8], part]);
    }
}

/// The parts that have come.
#[derive(Default)]
pub struct Joiner(VecDeque<Unfinished>);

struct Unfinished {
    /// The id, the first counter and the number of the parts.
    numbering: (Id, u64, usize),
    parts: [Option<BytesMut>; MAX_PARTS],
}

impl Joiner {
    /// Takes a packet's payload, and returns the datagram that it is or completes.
    pub fn take(&mut self, id: Id, counter: u64, payload: BytesMut) -> Option<BytesMut> {
        let first = *payload.first()?;
        if first & FIXED_BIT != 0 {
            return Some(payload);
        }
        let (index, count) = (usize::from(first) % MAX_PARTS, usize::from(first) / MAX_PARTS + 1);
        if !(2..=MAX_PARTS).contains(&count) || index >= count {
            return None;
        }
        let numbering = (id, counter.checked_sub(index as u64)?, count);
        let place = self.0.iter().position(|it| it.numbering == numbering).unwrap_or_else(|| {
            self.0.truncate(MAX_UNFINISHED - 1);
            self.0.push_front(Unfinished { numbering, parts: Default::default() });
            0
        });
        self.0[place].parts[index] = Some(payload);
        self.0[place].parts[..count].iter().all(Option::is_some).then_some(())?;
        let parts = self.0.remove(place)?.parts;
        let mut datagram = BytesMut::with_capacity(MAX_TUNNEL_PAYLOAD_BYTES);
        parts.iter().flatten().for_each(|part| datagram.extend_from_slice(&part[1..]));
        (datagram.len() <= MAX_TUNNEL_PAYLOAD_BYTES).then_some(datagram)
    }

    /// Drops the parts that wait, so that none outlives its key.
    pub fn clear(&mut self) {
        self.0.clear();
    }
}

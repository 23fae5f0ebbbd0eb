//! A tunnel's packet, `AE(payload) | id | counter | position`, and the memory that it is made in.

use crate::Side;
use crate::keys::Id;
use bytes::BytesMut;
use mctiny_kernels::secrecy::{declassify, wipe};
use mctiny_kernels::{Backend, Boxes, Hasher, Key, Open, Seal, Unavailable};
use mctiny_params::{
    Kind, MAX_DATAGRAM_BYTES, NONCE_BYTES, TAG_BYTES, TUNNEL_COUNTER_BYTES, TUNNEL_ID_BYTES,
    TUNNEL_OVERHEAD,
};
use std::cell::Cell;

/// The most packets that are sealed, or opened, in one call.
pub const RUN: usize = 32;
const TRAILER_BYTES: usize = TUNNEL_OVERHEAD - TAG_BYTES;
const NUMBERING_BYTES: usize = TUNNEL_ID_BYTES + TUNNEL_COUNTER_BYTES;

/// A datagram with the form of a tunnel's packet. Anyone may have sent it.
#[derive(Clone, Copy, Debug)]
pub struct Packet<'a> {
    /// What it names its key by.
    pub id: Id,
    /// Its number under that key.
    pub counter: u64,
    sealed: &'a [u8],
    trailer: &'a [u8; TRAILER_BYTES],
}

impl Packet<'_> {
    /// `None` if the length or the position bytes are not those of a packet from `sender`.
    pub fn parse(datagram: &[u8], sender: Side) -> Option<Packet<'_>> {
        let (sealed, trailer) = datagram.split_last_chunk::<TRAILER_BYTES>()?;
        let mut counter = [0; size_of::<u64>()];
        counter[..TUNNEL_COUNTER_BYTES].copy_from_slice(&trailer[TUNNEL_ID_BYTES..NUMBERING_BYTES]);
        let (id, counter) = (*trailer.first_chunk()?, u64::from_le_bytes(counter));
        let has_length = (TUNNEL_OVERHEAD + 1..=MAX_DATAGRAM_BYTES).contains(&datagram.len());
        (has_length && trailer.ends_with(&position(sender))).then_some(Packet {
            id,
            counter,
            sealed,
            trailer,
        })
    }
}

fn position(sender: Side) -> [u8; 2] {
    Kind::Tunnel.row().position[sender as usize]
}

/// The trailer, with zeros before its position bytes.
fn nonce(trailer: &[u8]) -> [u8; NONCE_BYTES] {
    let (mut nonce, (numbering, position)) = ([0; _], trailer.split_at(NUMBERING_BYTES));
    nonce[..NUMBERING_BYTES].copy_from_slice(numbering);
    nonce[NONCE_BYTES - position.len()..].copy_from_slice(position);
    nonce
}

/// Datagrams, end to end.
#[derive(Default)]
pub struct Outgoing {
    bytes: Vec<u8>,
    lengths: Vec<usize>,
}

impl Outgoing {
    /// Each of them, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        let mut rest = &self.bytes[..];
        self.lengths.iter().map(move |&length| rest.split_off(..length).unwrap_or_default())
    }

    /// Adds one, which is the parts end to end.
    pub fn push(&mut self, parts: &[&[u8]]) {
        let start = self.bytes.len();
        parts.iter().for_each(|part| self.bytes.extend_from_slice(part));
        self.lengths.push(self.bytes.len() - start);
    }

    /// The bytes in all of them.
    pub fn bytes(&self) -> usize {
        self.bytes.len()
    }

    /// Erases them.
    pub fn clear(&mut self) {
        wipe(&mut self.bytes);
        self.bytes.clear();
        self.lengths.clear();
    }
}

/// What all the tunnels of one thread work in.
pub struct Workspace {
    /// It holds the last secrets that it has hashed, until [`Workspace::wipe`].
    pub hasher: Hasher,
    boxes: Boxes,
    /// QUIC's datagrams before they are sealed, and their parts. Both are erased after each use.
    pub(crate) plaintext: (Vec<u8>, Outgoing),
}

impl Workspace {
    /// Fails if this machine lacks `backend`.
    pub fn new(backend: Backend) -> Result<Workspace, Unavailable> {
        let (hasher, boxes) = (Hasher::new(backend)?, Boxes::new(backend)?);
        Ok(Workspace { hasher, boxes, plaintext: Default::default() })
    }

    /// Erases the keys and the plaintext of earlier calls.
    pub fn wipe(&mut self) {
        self.hasher.wipe();
        self.boxes.wipe();
    }

    /// Replaces `packets` with one for each payload. The first has `counter`, and the rest count on.
    pub fn seal(
        &mut self,
        (key, id, counter): (&Key, &Id, u64),
        sender: Side,
        payloads: &[&[u8]],
        packets: &mut Outgoing,
    ) {
        packets.lengths.clear();
        packets.lengths.extend(payloads.iter().map(|payload| payload.len() + TUNNEL_OVERHEAD));
        packets.bytes.resize(packets.lengths.iter().sum(), 0);
        let mut rest = &mut packets.bytes[..];
        self.boxes.seal(payloads.iter().zip(counter..).map(|(&plaintext, counter)| {
            let packet = rest.split_off_mut(..plaintext.len() + TUNNEL_OVERHEAD);
            let packet = packet.expect("there is room for each");
            let (sealed, trailer) = packet.split_at_mut(TAG_BYTES + plaintext.len());
            trailer[..TUNNEL_ID_BYTES].copy_from_slice(id);
            trailer[TUNNEL_ID_BYTES..NUMBERING_BYTES]
                .copy_from_slice(&counter.to_le_bytes()[..TUNNEL_COUNTER_BYTES]);
            trailer[NUMBERING_BYTES..].copy_from_slice(&position(sender));
            Seal { key: key.expose(), nonce: nonce(trailer), plaintext, sealed }
        }));
    }

    /// The counter and the payload of each of up to [`RUN`] packets that is authentic.
    pub fn open(
        &mut self,
        key: &Key,
        packets: &[Packet],
    ) -> impl Iterator<Item = (u64, BytesMut)> + use<> {
        let empty = |it: &Packet| (it.counter, BytesMut::zeroed(it.sealed.len() - TAG_BYTES));
        let mut opened: arrayvec::ArrayVec<_, RUN> = packets.iter().map(empty).collect();
        let forged = [const { Cell::new(false) }; RUN];
        let jobs = packets.iter().zip(&mut opened).zip(&forged);
        self.boxes.open(jobs.map(|((packet, (_, plaintext)), forged)| {
            let (nonce, sealed) = (nonce(packet.trailer), packet.sealed);
            Open { key: key.expose(), nonce, sealed, plaintext, forged }
        }));
        // The payload is the application's from here on, and that need not run in constant time.
        opened.iter_mut().for_each(|(_, payload)| declassify(payload));
        opened.into_iter().zip(forged).filter_map(|(it, forged)| (!forged.get()).then_some(it))
    }
}

//! A tunnel's packets, between the loop that receives them and the one that opens them.

use crate::memory;
use arrayvec::ArrayVec;
use mctiny_core::kernels::secrecy::wipe;
use mctiny_core::params::MAX_DATAGRAM_BYTES;
use mctiny_tunnel::Side;
use mctiny_tunnel::packet::{Packet, RUN};

/// One more is dropped, as by a full socket.
const MAX_PACKETS: usize = 4096;

/// Each packet has come by a path of type `P`. It takes memory only as it fills.
pub struct Inbox<P> {
    bytes: Vec<u8>,
    packets: Vec<(P, usize)>,
}

impl<P: PartialEq> Inbox<P> {
    pub fn new() -> Inbox<P> {
        memory::unlocked(|| Inbox {
            bytes: Vec::with_capacity(MAX_PACKETS * MAX_DATAGRAM_BYTES),
            packets: Vec::with_capacity(MAX_PACKETS),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.packets.is_empty()
    }

    /// Returns whether there was room. It never allocates.
    pub fn push(&mut self, path: P, datagram: &[u8]) -> bool {
        let fits = self.packets.len() < MAX_PACKETS && datagram.len() <= MAX_DATAGRAM_BYTES;
        if fits {
            self.bytes.extend_from_slice(datagram);
            self.packets.push((path, datagram.len()));
        }
        fits
    }

    /// Passes on each run of packets from `sender` with one path and one id, and erases them.
    pub fn drain(&mut self, sender: Side, mut take: impl FnMut(&P, &[Packet])) {
        let mut rest = &self.bytes[..];
        for alike in self.packets.chunk_by(|a, b| a.0 == b.0).flat_map(|it| it.chunks(RUN)) {
            let datagrams = alike.iter().filter_map(|&(_, length)| rest.split_off(..length));
            let run: ArrayVec<_, RUN> =
                datagrams.filter_map(|it| Packet::parse(it, sender)).collect();
            run.chunk_by(|a, b| a.id == b.id).for_each(|run| take(&alike[0].0, run));
        }
        wipe(&mut self.bytes);
        self.bytes.clear();
        self.packets.clear();
    }
}

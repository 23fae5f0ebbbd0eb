//! The messages of one read, which are answered and erased a batch of datagrams at a time.

use crate::udp::runs::Segments;
use mctiny_core::kernels::secrecy::wipe;
use mctiny_core::server::BATCH;
use std::ops::Range;

/// A datagram or a run of them, and the route that they came by.
#[derive(Default)]
pub struct Message<R> {
    /// Those that have not been answered yet.
    pub segments: Segments,
    pub route: R,
    /// Whether its datagrams are to count as empty.
    pub is_void: bool,
}

pub struct Received<R> {
    /// Room for a batch of the longest datagrams. The messages lie in it one behind the other.
    pub bytes: Vec<u8>,
    pub messages: Box<[Message<R>; BATCH]>,
    /// A longer datagram is cut to this length.
    pub longest: usize,
}

impl<R: Default> Received<R> {
    pub fn new(longest: usize) -> Received<R> {
        Received { bytes: vec![0; BATCH * longest], messages: Box::default(), longest }
    }

    /// The next batch, which is empty once all have been forgotten.
    pub fn batch(&self) -> impl Iterator<Item = (&[u8], &R)> {
        let datagrams = self.messages.iter().flat_map(move |message| {
            let most = if message.is_void { 0 } else { self.longest };
            let datagram = move |at: Range<usize>| &self.bytes[at.start..][..at.len().min(most)];
            message.segments.clone().map(move |at| (datagram(at), &message.route))
        });
        datagrams.take(BATCH)
    }

    pub fn is_empty(&self) -> bool {
        self.messages.iter().all(|message| message.segments.len() == 0)
    }

    /// Erases that batch, and each route that no later one needs.
    pub fn forget_batch(&mut self) {
        let (mut left, mut first, mut end) = (BATCH, None, 0);
        for message in self.messages.iter_mut().filter(|message| message.segments.len() > 0) {
            for bytes in message.segments.by_ref().take(left) {
                (left, first, end) = (left - 1, first.or(Some(bytes.start)), bytes.end);
            }
            if message.segments.len() == 0 {
                *message = Message::default();
            }
        }
        wipe(&mut self.bytes[first.unwrap_or(0)..end]);
    }
}

//! The messages of one read, which are answered and erased a batch of datagrams at a time.

use crate::udp::runs::Segments;
use arrayvec::ArrayVec;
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
    /// Those of them that have datagrams left.
    pub waiting: Range<usize>,
    /// A longer datagram is cut to this length.
    pub longest: usize,
}

impl<R: Default> Received<R> {
    pub fn new(longest: usize) -> Received<R> {
        Received {
            bytes: vec![0; BATCH * longest],
            messages: Box::default(),
            waiting: 0..0,
            longest,
        }
    }

    /// The next batch and the route of each datagram. It is empty once all have been forgotten.
    #[inline]
    pub fn batch(&self) -> (ArrayVec<&[u8], BATCH>, ArrayVec<&R, BATCH>) {
        let (mut datagrams, mut routes) = (ArrayVec::new(), ArrayVec::new());
        for message in &self.messages[self.waiting.clone()] {
            let most = if message.is_void { 0 } else { self.longest };
            let mut segments = message.segments.clone();
            while !routes.is_full()
                && let Some(at) = segments.next()
            {
                datagrams.push(&self.bytes[at.start..][..at.len().min(most)]);
                routes.push(&message.route);
            }
        }
        (datagrams, routes)
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    /// Erases that batch, and each route that no later one needs.
    pub fn forget_batch(&mut self) {
        let messages = &mut self.messages[self.waiting.clone()];
        let start = messages.first().map_or(0, |first| first.segments.start());
        let (mut left, mut end) = (BATCH, start);
        for message in messages {
            left -= message.segments.pass(left);
            end = message.segments.start();
            if message.segments.len() > 0 {
                break;
            }
            *message = Message::default();
            self.waiting.start += 1;
        }
        wipe(&mut self.bytes[start..end]);
    }
}

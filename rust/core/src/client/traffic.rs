//! The packets that a client has counted.

use core::iter::Sum;
use mctiny_params::Kind;

/// A number of datagrams, and their bytes without UDP and IP headers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Count {
    /// Datagrams.
    pub packets: usize,
    /// Bytes in all of them.
    pub bytes: usize,
}

impl Count {
    pub(super) fn add(&mut self, datagram: &[u8]) {
        self.packets = self.packets.saturating_add(1);
        self.bytes = self.bytes.saturating_add(datagram.len());
    }
}

impl Sum for Count {
    fn sum<I: Iterator<Item = Count>>(counts: I) -> Count {
        counts.fold(Count::default(), |sum, count| Count {
            packets: sum.packets + count.packets,
            bytes: sum.bytes + count.bytes,
        })
    }
}

/// All that a client has sent and received, over all its exchanges.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    /// The first query for each position, by phase.
    pub queries: [Count; Kind::ALL.len()],
    /// The first reply for each position, by phase.
    pub replies: [Count; Kind::ALL.len()],
    /// Further copies of queries.
    pub retransmissions: Count,
    /// Further authentic replies.
    pub duplicates: Count,
    /// Puzzles that came in place of a reply.
    pub challenges: Count,
    /// Other datagrams that were no authentic reply.
    pub ignored: Count,
    /// Exchanges that were given up for a new one.
    pub restarts: u32,
}

impl Traffic {
    /// Every datagram sent.
    pub fn sent(&self) -> Count {
        self.queries.into_iter().chain([self.retransmissions]).sum()
    }

    /// Every authentic datagram received.
    pub fn received(&self) -> Count {
        self.replies.into_iter().chain([self.duplicates]).sum()
    }
}

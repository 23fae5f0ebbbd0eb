//! Where an end may send, and when it needs a new id, so that it never links two of its peer's addresses.

use crate::keys::Id;
use arrayvec::ArrayVec;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

/// A client's own address, and some that others have sent its packets from.
const MAX_SOURCES: usize = 4;
/// So many changes of address are probed at once, and then one in each such time.
const PROBES: u32 = 8;
const PROBE_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Addresses {
    /// The newest of the peer's ids, and where that has come from, with the most recent first.
    id: Id,
    sources: ArrayVec<SocketAddr, MAX_SOURCES>,
    /// Where the last packet went, and whether that id has come from there.
    destination: Option<(SocketAddr, bool)>,
    /// Whether QUIC has taken a new path since then.
    pub has_new_path: bool,
    /// When the probes so far will have been paid for.
    probed_until: Option<Instant>,
}

impl Addresses {
    /// Takes an authentic packet. `is_current` is false if the peer has left its key since.
    pub fn hear(&mut self, from: SocketAddr, id: Id, is_current: bool) {
        if id != self.id && !is_current {
            return;
        }
        let is_same = std::mem::replace(&mut self.id, id) == id;
        self.sources.retain(|source| is_same && *source != from);
        self.sources.truncate(MAX_SOURCES - 1);
        self.sources.insert(0, from);
        if let Some((last, has_id)) = &mut self.destination {
            *has_id = (*has_id && is_same) || *last == from;
        }
    }

    /// Whether the peer may still be there. QUIC goes back to an address that it has left, if the new
    /// one is slow to answer.
    pub fn may_have_peer(&self, address: SocketAddr) -> bool {
        self.sources.is_empty() || self.sources.contains(&address)
    }

    /// Whether QUIC's next packet may leave. It sends an address that has not answered three times what
    /// has come from there, but rounds that up to a whole packet. A client that forges its address could
    /// so have a full packet sent for each short one. QUIC counts one that is dropped here as sent.
    pub fn admits(&mut self, now: Instant) -> bool {
        if !std::mem::take(&mut self.has_new_path) {
            return true;
        }
        let until = self.probed_until.map_or(now, |until| until.max(now)) + PROBE_INTERVAL;
        let is_admitted = until <= now + PROBES * PROBE_INTERVAL;
        self.probed_until = is_admitted.then_some(until).or(self.probed_until);
        is_admitted
    }

    /// Notes that a packet goes there, and returns whether it needs a new id. It does not if one id of the
    /// peer's has been at both addresses. If every change cost a step, whoever forwards packets from other
    /// addresses could drive the two ends apart.
    pub fn send(&mut self, to: SocketAddr) -> bool {
        let before = self.destination.replace((to, true));
        before.is_some_and(|(last, has_id)| last != to && !has_id)
    }
}

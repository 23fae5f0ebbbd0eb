//! A buffer's size, which grows with the path's need for as long as the quota allows.

use crate::quota::{Loan, Quota, Resource};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// A tunnel's largest. It fills several hundred Mbit/s at a round trip of 100 ms.
pub const MAX_WINDOW: usize = 8 << 20;
/// One stream's. QUIC ends a connection if a stream has over 1,024 gaps, which twice as many packets in
/// flight can leave.
pub const MAX_STREAM_WINDOW: usize = 2 << 20;
/// On a shorter path, the time that a process waits for its turn counts more than the round trip.
const LEAST_PERIOD: Duration = Duration::from_millis(1);

pub struct Window {
    least: usize,
    most: usize,
    size: usize,
    /// All that is over the least.
    loan: Loan,
    /// The bytes that have passed since the window was last judged, and when that was.
    passed: (usize, Instant),
}

impl Window {
    pub fn new(sizes: RangeInclusive<usize>, quota: &Arc<Quota>, now: Instant) -> Window {
        let (least, most) = sizes.into_inner();
        Window { least, most, size: least, loan: quota.account(Resource::Bytes), passed: (0, now) }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// Doubles it if it is under `wanted`, and returns by how much it has grown.
    pub fn grow_towards(&mut self, wanted: usize) -> usize {
        let size = self.most.min(2 * self.size);
        if wanted <= self.size || self.loan.set(size - self.least).is_err() {
            return 0;
        }
        size - std::mem::replace(&mut self.size, size)
    }

    /// Counts bytes that have left the buffer, and returns by how much it has grown. It does if half
    /// of it has left within two round trips, since it may then be what holds the sender back.
    /// `round_trip` is the path's least, since a longer one may come from this very window's queue.
    pub fn pass(&mut self, bytes: usize, now: Instant, round_trip: Duration) -> usize {
        self.passed.0 += bytes;
        if self.passed.0 < self.size / 2 {
            return 0;
        }
        let (_, since) = std::mem::replace(&mut self.passed, (0, now));
        let is_tight = now - since < LEAST_PERIOD.max(2 * round_trip);
        if is_tight { self.grow_towards(self.most) } else { 0 }
    }
}

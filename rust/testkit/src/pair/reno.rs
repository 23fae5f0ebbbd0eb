//! An endless flow with Reno's window, for the client to share a bottleneck with.

use crate::link::ms;
use std::time::Duration;

const TIMEOUT: Duration = ms(300);

pub struct Reno {
    window: f64,
    threshold: f64,
    /// Packets are numbered from 0, and those from here on are in flight.
    unacknowledged: u64,
    next: u64,
    /// Losses of packets before this one belong to a halving that is done.
    recovered: u64,
    deadline: Duration,
    /// Packets that have arrived.
    pub delivered: usize,
}

impl Default for Reno {
    fn default() -> Reno {
        Reno {
            window: 10.0,
            threshold: f64::INFINITY,
            unacknowledged: 0,
            next: 0,
            recovered: 0,
            deadline: Duration::ZERO,
            delivered: 0,
        }
    }
}

impl Reno {
    pub fn deadline(&self) -> Duration {
        self.deadline
    }

    /// The number of a packet to send now.
    pub fn send(&mut self, now: Duration) -> Option<u64> {
        if now >= self.deadline {
            if self.unacknowledged < self.next {
                self.halve();
                (self.window, self.unacknowledged) = (1.0, self.next);
            }
            self.deadline = now + TIMEOUT;
        }
        (self.next - self.unacknowledged < self.window as u64).then(|| {
            self.next += 1;
            self.next - 1
        })
    }

    /// The path must keep the packets' order, since a gap counts as a loss.
    pub fn acknowledge(&mut self, now: Duration, number: u64) {
        if number > self.unacknowledged && self.unacknowledged >= self.recovered {
            self.halve();
        } else if number >= self.recovered {
            self.window += if self.window < self.threshold { 1.0 } else { 1.0 / self.window };
        }
        self.unacknowledged = self.unacknowledged.max(number + 1);
        self.deadline = now + TIMEOUT;
        self.delivered += 1;
    }

    fn halve(&mut self) {
        self.window = (self.window / 2.0).max(2.0);
        (self.threshold, self.recovered) = (self.window, self.next);
    }
}

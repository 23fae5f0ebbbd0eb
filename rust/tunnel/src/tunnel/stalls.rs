//! When an end sends a packet that QUIC would not, so that neither end waits for the other for long.

use crate::Side;
use quinn_proto::FrameStats;
use std::time::{Duration, Instant};

/// Each method's `patience` is how long a silence must last to be worth acting on.
#[derive(Default)]
pub struct Stalls {
    /// The frames so far that ask for an acknowledgement, among those sent and those received.
    asked: u64,
    was_asked: u64,
    /// When the first of them was sent since anything was last heard.
    pub unanswered: Option<Instant>,
    /// When to send one, unless something is heard first.
    in_silence: Option<Instant>,
    /// When to send one, unless something is sent first. After a change of path, QUIC can have a full
    /// window and no timer, and then does not even acknowledge.
    in_debt: Option<Instant>,
}

/// Whether there are more frames that ask for an acknowledgement than at the last call.
fn asks(before: &mut u64, frames: &FrameStats) -> bool {
    let count = frames.stream + frames.ping + frames.crypto;
    std::mem::replace(before, count) != count
}

impl Stalls {
    pub fn hear(&mut self, now: Instant, frames: &FrameStats, patience: Duration) {
        // What this end has sent into a silence may be lost too.
        let was_silent = self.unanswered.take().is_some_and(|since| since + patience <= now);
        self.in_silence = was_silent.then_some(now);
        if asks(&mut self.was_asked, frames) {
            self.in_debt.get_or_insert(now + patience);
        }
    }

    pub fn send(&mut self, now: Instant, side: Side, frames: &FrameStats, patience: Duration) {
        self.in_debt = None;
        if asks(&mut self.asked, frames) {
            self.unanswered.get_or_insert(now);
            self.in_silence.get_or_insert(now + 2 * patience);
        } else if side == Side::Client {
            // A NAT may have given this acknowledgement a new port. Nothing repeats it, and the server
            // cannot find that port by itself.
            self.in_silence.get_or_insert(now + patience);
        }
    }

    pub fn nudge_now(&mut self, now: Instant) {
        self.in_silence = Some(now);
    }

    pub fn poll_timeout(&self) -> Option<Instant> {
        self.in_silence.into_iter().chain(self.in_debt).min()
    }

    /// Whether a packet is due.
    pub fn take_nudge(&mut self, now: Instant) -> bool {
        let take = |timer: &mut Option<Instant>| timer.take_if(|at| *at <= now).is_some();
        take(&mut self.in_silence) | take(&mut self.in_debt)
    }
}

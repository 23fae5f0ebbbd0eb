//! Which queries are in flight, which are lost, and which to send next, after section 6 of
//! RFC 9002.
//!
//! A reply names its position, but not the copy of the query that it answers. So only a position
//! that was sent once gives a round-trip sample.

use super::congestion::{Congestion, Stamp};
use super::rtt::Rtt;
use alloc::collections::{BTreeMap, VecDeque};
use core::time::Duration;

/// An overtaken query is given this many eighths of a round trip before it counts as lost. Each
/// loss that proves false adds one.
const PATIENCE: core::ops::RangeInclusive<u32> = 1..=8;
const MIN_PATIENCE: Duration = Duration::from_millis(1);

/// What has been done for one position.
#[derive(Clone, Copy, Default)]
struct History {
    first_sent: Duration,
    copies: u32,
    losses: u32,
}

struct InFlight<Position> {
    position: Position,
    sent: Duration,
    stamp: Stamp,
    /// Whether a query sent later has been answered.
    overtaken: bool,
    /// Whether a puzzle has come in place of its reply, so that the path did not lose it.
    challenged: bool,
}

/// A position is a step of an exchange, or a chunk of a download.
pub(super) struct Recovery<Position> {
    pub rtt: Rtt,
    /// Set at each loss.
    pub has_lost: bool,
    congestion: Congestion,
    /// Positions to send, the most urgent first.
    waiting: VecDeque<Position>,
    /// Oldest first. A position is here at most once, and then not in `waiting`.
    in_flight: VecDeque<InFlight<Position>>,
    history: BTreeMap<Position, History>,
    patience: u32,
}

impl<Position: Copy + Ord> Recovery<Position> {
    pub fn new(first: Position) -> Self {
        Recovery {
            rtt: Rtt::default(),
            has_lost: false,
            congestion: Congestion::new(),
            waiting: VecDeque::from([first]),
            in_flight: VecDeque::new(),
            history: BTreeMap::new(),
            patience: *PATIENCE.start(),
        }
    }

    /// Begins another download or exchange. Only the round trip is remembered.
    pub fn restart(&mut self, first: Position) {
        *self = Recovery { rtt: self.rtt.as_guess(), ..Recovery::new(first) };
    }

    /// How many queries may be in flight.
    pub fn window(&self) -> usize {
        self.congestion.window()
    }

    /// Adds positions to send after all that are waiting.
    pub fn enqueue(&mut self, positions: impl Iterator<Item = Position>) {
        self.waiting.extend(positions);
    }

    /// Adds a position to send next.
    pub fn enqueue_first(&mut self, position: Position) {
        self.waiting.push_front(position);
    }

    pub fn is_idle(&self) -> bool {
        self.in_flight.is_empty()
    }

    /// When [`Recovery::next_query`] has something new to do, unless a reply comes first.
    pub fn next_event(&self) -> Option<Duration> {
        self.next_send().into_iter().chain(self.next_loss()).min()
    }

    /// The position to send now, if the window and the pacer allow one.
    pub fn next_query(&mut self, now: Duration) -> Option<Position> {
        self.detect_losses(now);
        self.next_send().filter(|&time| time <= now).and_then(|_| self.send_waiting(now))
    }

    /// A position to send whatever the window says. Its reply will overtake all that is in
    /// flight, and so show what was lost: it is a waiting position, or else the newest again.
    pub fn next_probe(&mut self, now: Duration) -> Option<Position> {
        self.send_waiting(now).or_else(|| {
            let position = self.in_flight.back()?.position;
            self.on_extra_copy(position);
            Some(position)
        })
    }

    pub fn on_outage(&mut self) {
        self.congestion.on_outage();
    }

    /// Takes the first reply for a position.
    pub fn on_answer(&mut self, now: Duration, position: Position) {
        let History { first_sent, copies, losses } = *self.history(position);
        match copies {
            1 => self.rtt.sample(now.saturating_sub(first_sent)),
            _ => self.rtt.guess(now.saturating_sub(first_sent)),
        }
        let index = self.in_flight.iter().position(|query| query.position == position);
        let Some((index, query)) = index.and_then(|at| Some((at, self.in_flight.remove(at)?)))
        else {
            self.waiting.retain(|&waiting| waiting != position);
            return self.on_false_loss();
        };
        if losses > 0 && now.saturating_sub(query.sent) < self.rtt.min() {
            // Too soon for the copy in flight, so this answers one that was given up.
            return self.on_false_loss();
        }
        self.in_flight.range_mut(..index).for_each(|earlier| earlier.overtaken = true);
        self.congestion.on_delivered(query.stamp, &self.rtt);
    }

    /// Takes a puzzle for a position.
    pub fn on_challenge(&mut self, position: Position) {
        let copies = self.in_flight.iter_mut().filter(|query| query.position == position);
        copies.for_each(|query| query.challenged = true);
    }

    /// Takes a copy that was sent outside the window.
    pub fn on_extra_copy(&mut self, position: Position) {
        self.history(position).copies += 1;
    }

    /// Takes a further reply for a position.
    pub fn on_duplicate(&mut self, position: Position) {
        if core::mem::take(&mut self.history(position).losses) > 0 {
            self.on_false_loss();
        }
    }

    fn on_false_loss(&mut self) {
        self.patience = (self.patience + 1).min(*PATIENCE.end());
    }

    fn history(&mut self, position: Position) -> &mut History {
        self.history.entry(position).or_default()
    }

    fn next_send(&self) -> Option<Duration> {
        self.congestion.next_send(self.in_flight.len()).filter(|_| !self.waiting.is_empty())
    }

    fn send_waiting(&mut self, now: Duration) -> Option<Position> {
        let position = self.waiting.pop_front()?;
        let stamp = self.congestion.on_sent(now, self.in_flight.len(), &self.rtt);
        let (overtaken, challenged) = (false, false);
        self.in_flight.push_back(InFlight { position, sent: now, stamp, overtaken, challenged });
        let history = self.history(position);
        if history.copies == 0 {
            history.first_sent = now;
        }
        history.copies += 1;
        Some(position)
    }

    /// When the oldest query in flight counts as lost. Only time decides, and no count of later
    /// replies, which reordering would fool.
    fn next_loss(&self) -> Option<Duration> {
        let oldest = self.in_flight.front().filter(|query| query.overtaken)?;
        let rtt = self.rtt.expected();
        Some(oldest.sent + rtt + MIN_PATIENCE.max(rtt * self.patience / 8))
    }

    fn detect_losses(&mut self, now: Duration) {
        while self.next_loss().is_some_and(|time| time <= now)
            && let Some(query) = self.in_flight.pop_front()
        {
            if !query.challenged {
                self.congestion.on_lost(query.stamp, &self.rtt);
                self.history(query.position).losses += 1;
                self.has_lost = true;
            }
            // Until this one is in, the other cookies of its piece only grow older.
            self.enqueue_first(query.position);
        }
    }
}

#[cfg(test)]
mod tests;

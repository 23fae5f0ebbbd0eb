//! The congestion window and the pacer.
//!
//! The window follows NewReno (section 7 of RFC 9002), except in what counts as congestion. A
//! query is lost if either it or its reply is, so a path that drops a fifth of its packets at
//! random loses over a third of the queries, at any speed. A loss therefore shrinks the window
//! only with one of two signs that the client's own speed caused it:
//!
//! * a queue stands on the path, as the delay shows;
//! * a smaller share of queries gets through than did with smaller windows. This finds the
//!   bottlenecks whose queue is too short to show, and policers, which have none.

use super::rtt::Rtt;
use alloc::{vec, vec::Vec};
use core::time::Duration;

/// Windows count queries. Those of phases 1 and 2, nearly all, are about one MTU long.
const INITIAL_WINDOW: f64 = 10.0;
const MIN_WINDOW: f64 = 2.0;
/// About as many replies as Linux's default socket buffer holds.
const MAX_WINDOW: f64 = 256.0;
/// What is left of the window after congestion, as in CUBIC (RFC 9438).
const DECREASE: f64 = 0.7;

/// A delay shows a queue if it exceeds this, and an eighth of the round trip.
const QUEUE_DELAY: Duration = Duration::from_millis(1);
/// The client may keep this many of its queries in a queue, however slow the link.
const FAIR_BACKLOG: f64 = 3.0;
/// The window shrinks without any loss if the delay exceeds this, and two round trips.
const BLOATED_DELAY: Duration = Duration::from_millis(100);

/// Standard deviations by which loss must exceed that of smaller windows.
const SIGNIFICANCE: f64 = 2.5;
/// Until smaller windows have carried this many queries, the missing ones count as delivered. So
/// heavy loss is taken for congestion until it has been seen at a lower speed too.
const EVIDENCE: f64 = 20.0;
/// Loss beyond this is congestion whatever smaller windows lost. Where many clients overload a
/// link together, no one of them sees loss fall when it slows down.
const WORST_PATH: Tally = Tally { queries: 1000.0, lost: 450.0 };

/// Timers are no finer than this, so the pacer lets as much go at once.
const PACING_BURST: Duration = Duration::from_millis(1);

/// The controller's state when a query left, to be handed back with the query's fate.
#[derive(Clone, Copy)]
pub(super) struct Stamp {
    window: f64,
    /// Decreases so far.
    epoch: u32,
    /// Whether the window was in use. One that is not has proved nothing, and must not grow.
    filled: bool,
}

/// Queries whose fate is known, and the lost among them.
#[derive(Clone, Copy, Default)]
struct Tally {
    queries: f64,
    lost: f64,
}

impl Tally {
    fn loss(self) -> f64 {
        self.lost / self.queries
    }

    /// Whether the difference is too large for chance, by the z-test for two proportions.
    fn lost_more_than(self, other: Tally) -> bool {
        let excess = self.loss() - other.loss();
        let pooled = (self.lost + other.lost) / (self.queries + other.queries);
        let variance = pooled * (1.0 - pooled) * (1.0 / self.queries + 1.0 / other.queries);
        excess > 0.0 && excess * excess > SIGNIFICANCE * SIGNIFICANCE * variance
    }
}

pub(super) struct Congestion {
    window: f64,
    slow_start_until: f64,
    epoch: u32,
    /// By the window that the queries were sent with.
    history: Vec<Tally>,
    /// The queries of about the last two round trips, since the last decrease.
    recent: Tally,
    next_send: Duration,
}

impl Congestion {
    pub fn new() -> Congestion {
        Congestion {
            window: INITIAL_WINDOW,
            slow_start_until: MAX_WINDOW,
            epoch: 0,
            history: vec![Tally::default(); MAX_WINDOW as usize + 1],
            recent: Tally::default(),
            next_send: Duration::ZERO,
        }
    }

    pub fn window(&self) -> usize {
        self.window as usize
    }

    /// When the next query may leave, or `None` while the window is full.
    pub fn next_send(&self, in_flight: usize) -> Option<Duration> {
        (in_flight < self.window as usize).then_some(self.next_send)
    }

    pub fn on_sent(&mut self, now: Duration, in_flight: usize, rtt: &Rtt) -> Stamp {
        // A little faster than a window each round trip, so that the window is what limits.
        let gain = if self.in_slow_start() { 2.0 } else { 1.25 };
        let interval = rtt.smoothed().div_f64(gain * self.window);
        self.next_send = self.next_send.max(now.saturating_sub(PACING_BURST)) + interval;
        let filled = 2.0 * (in_flight + 1) as f64 >= self.window;
        Stamp { window: self.window, epoch: self.epoch, filled }
    }

    pub fn on_delivered(&mut self, stamp: Stamp, rtt: &Rtt) {
        if !self.record(stamp, false) {
            return;
        }
        let queue = backlog(stamp, rtt) > FAIR_BACKLOG;
        if queue && rtt.queueing() > BLOATED_DELAY.max(2 * rtt.min()) {
            self.decrease_to(DECREASE * stamp.window);
        } else if queue && self.in_slow_start() {
            // The window has doubled since this query found the queue.
            self.decrease_to(stamp.window);
        } else if stamp.filled {
            let step = if self.in_slow_start() { 1.0 } else { 1.0 / self.window };
            self.window = MAX_WINDOW.min(self.window + step);
        }
    }

    pub fn on_lost(&mut self, stamp: Stamp, rtt: &Rtt) {
        if !self.record(stamp, true) {
            return;
        }
        if let Some(share) = self.share_delivered(stamp.window) {
            self.decrease_to(DECREASE.min(share) * stamp.window);
        } else if backlog(stamp, rtt) > 1.0 {
            self.decrease_to(DECREASE * stamp.window);
        }
    }

    /// Nothing has got through for several timeouts: starts again from the smallest window.
    pub fn on_outage(&mut self) {
        let resume = DECREASE * self.window;
        self.decrease_to(MIN_WINDOW);
        self.slow_start_until = resume;
    }

    fn in_slow_start(&self) -> bool {
        self.window < self.slow_start_until
    }

    /// Counts a query's fate, unless it left before the last decrease, which has dealt with it.
    fn record(&mut self, stamp: Stamp, lost: bool) -> bool {
        if stamp.epoch != self.epoch {
            return false;
        }
        // Small windows need more than two round trips for a count that means anything.
        let kept = 1.0 - 1.0 / (2.0 * stamp.window.max(INITIAL_WINDOW));
        self.recent = Tally { queries: kept * self.recent.queries, lost: kept * self.recent.lost };
        for tally in [&mut self.recent, &mut self.history[stamp.window as usize]] {
            tally.queries += 1.0;
            tally.lost += f64::from(lost);
        }
        true
    }

    /// The share of `window` that the path delivers, if recent queries were lost clearly more
    /// often than chance explains. Chance is what smaller windows lost, and each range of them
    /// is tried, since a comparison with the next smaller alone would let loss creep up.
    fn share_delivered(&self, window: f64) -> Option<f64> {
        let smaller = &self.history[..=(DECREASE * window).max(MIN_WINDOW) as usize];
        let mut sum = Tally::default();
        let ranges = smaller.iter().enumerate().filter_map(|(size, tally)| {
            sum = Tally { queries: sum.queries + tally.queries, lost: sum.lost + tally.lost };
            let padded = Tally { queries: sum.queries.max(EVIDENCE), ..sum };
            (sum.queries >= EVIDENCE || size + 1 == smaller.len()).then_some(padded)
        });
        let better = ranges.chain([WORST_PATH]).filter(|&other| self.recent.lost_more_than(other));
        let chance = better.map(Tally::loss).reduce(f64::min)?;
        Some((1.0 - self.recent.loss()) / (1.0 - chance))
    }

    fn decrease_to(&mut self, window: f64) {
        self.window = window.clamp(MIN_WINDOW, self.window);
        self.slow_start_until = self.window;
        self.recent = Tally::default();
        self.epoch += 1;
    }
}

/// How many of the client's queries stand in a queue.
fn backlog(stamp: Stamp, rtt: &Rtt) -> f64 {
    let delay = rtt.queueing();
    if delay <= QUEUE_DELAY.max(rtt.min() / 8) + rtt.deviation() {
        return 0.0;
    }
    // By Little's law, the window divides between path and queue as the round trip does.
    stamp.window * delay.div_duration_f64(rtt.min() + delay)
}

#[cfg(test)]
mod tests;

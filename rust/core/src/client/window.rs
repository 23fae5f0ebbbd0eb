//! How many bytes of messages may be on their way at once.
//!
//! A request counts until it is answered or overdue, or until a later one is answered. So it measures
//! the path alone: a message that the application holds takes no room from the others.

use super::rtt::Rtt;
use core::time::Duration;
use mctiny_params::{MAX_MESSAGE_BYTES, REQUEST_OVERHEAD};

const LONGEST_REQUEST: usize = REQUEST_OVERHEAD + MAX_MESSAGE_BYTES;
const LEAST: usize = 2 * LONGEST_REQUEST;
const MOST_AT_FIRST: usize = 64 * LONGEST_REQUEST;
/// A round trip shows a queue if it exceeds twice the least by this much.
const QUEUE_DELAY: Duration = Duration::from_millis(100);

/// A request that takes room in the window.
#[derive(Clone, Copy)]
pub(super) struct Flight {
    pub bytes: usize,
    /// The requests from this number on were made after it left.
    pub next_number: u64,
}

pub(super) struct Window {
    bytes: usize,
    /// The losses of one round trip shrink it once.
    steady_until: Duration,
    /// Set at each overdue request.
    pub has_lost: bool,
}

impl Window {
    /// It starts with the window, in queries, that the exchange has found for the path, less the part
    /// of that which stood in a queue.
    pub fn new(queries: usize, rtt: &Rtt) -> Window {
        let share = (rtt.min() + QUEUE_DELAY).div_duration_f64(rtt.smoothed() + QUEUE_DELAY);
        let bytes =
            (((queries * LONGEST_REQUEST) as f64 * share) as usize).clamp(LEAST, MOST_AT_FIRST);
        Window { bytes, steady_until: Duration::ZERO, has_lost: false }
    }

    /// A request of any length may leave while this is not zero.
    pub fn room(&self, in_flight: usize) -> usize {
        self.bytes.saturating_sub(in_flight)
    }

    /// Takes the bytes that have left the path, and those that are still wanted on it. It doubles in a
    /// round trip, or behind a queue gains a quarter of a request, and never outgrows its use.
    pub fn on_passed(&mut self, passed: usize, wanted: usize, rtt: &Rtt) {
        let gain =
            if has_queue(rtt) { passed * (LONGEST_REQUEST / 4) / self.bytes } else { passed };
        self.bytes = (self.bytes + gain).min(wanted.max(self.bytes));
    }

    /// Takes a request that is overdue. If a later one has been answered and there is no queue, the
    /// cause is random loss or the application, and sending less would not help.
    pub fn on_overdue(&mut self, now: Duration, is_overtaken: bool, rtt: &Rtt) {
        self.has_lost = true;
        if now >= self.steady_until && (!is_overtaken || has_queue(rtt)) {
            (self.bytes, self.steady_until) = (LEAST.max(self.bytes / 2), now + rtt.expected());
        }
    }
}

fn has_queue(rtt: &Rtt) -> bool {
    rtt.expected() > 2 * rtt.min() + QUEUE_DELAY
}

#[test]
fn it_halves_once_in_a_round_trip_unless_the_loss_is_random_and_grows_as_far_as_it_is_used() {
    let mut rtt = Rtt::default();
    rtt.sample(crate::ms(40));
    let mut window = Window::new(16, &rtt);
    let losses = [(0, true), (0, false), (39, false), (40, false), (80, false), (120, false)];
    let sizes = losses.map(|(now, is_overtaken)| {
        window.on_overdue(crate::ms(now), is_overtaken, &rtt);
        window.room(0) / LONGEST_REQUEST
    });
    assert_eq!(sizes, [16, 8, 8, 4, 2, 2]);
    let sizes = [100, 100, 10, 1].map(|wanted| {
        window.on_passed(window.room(0), wanted * LONGEST_REQUEST, &rtt);
        window.room(0) / LONGEST_REQUEST
    });
    assert_eq!(sizes, [4, 8, 10, 10]);
}

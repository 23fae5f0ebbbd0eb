//! When a client must send a keep-alive, and when it needs a new exchange.

use core::time::Duration;
use mctiny_params::{COOKIE_KEY_WINDOW, Params};

/// No key descends from an exchange that is older than this, since hashing does not heal a theft.
pub const LIFETIME: Duration = Duration::from_secs(3600);
/// The next exchange starts this long before, so that no request waits for it.
const NOTICE: Duration = Duration::from_secs(300);
/// After this much silence a keep-alive asks whether the server is gone, or only its application slow.
const PATIENCE: Duration = Duration::from_secs(1);
const PROBE_INTERVAL: Duration = Duration::from_millis(500);
/// So many keep-alives without a reply suggest that the server has lost its cookie keys.
const PROBES: u32 = 8;

/// The times of one session.
pub(super) struct Upkeep {
    interval: Duration,
    started: Duration,
    /// No later than when the ticket was sealed.
    ticket_born: Duration,
    /// When the first request since the last reply was sent.
    silent_since: Option<Duration>,
    /// Keep-alives since the last reply, and when the last of them was sent.
    probes: (u32, Duration),
}

/// The least time for which a server accepts a cookie.
pub(super) fn ticket_life(params: &Params) -> Duration {
    Duration::from_secs(params.cookie_interval.into()) * (COOKIE_KEY_WINDOW as u32 - 1)
}

impl Upkeep {
    pub fn new(now: Duration, params: &Params) -> Upkeep {
        let interval = Duration::from_secs(params.cookie_interval.into());
        Upkeep { interval, started: now, ticket_born: now, silent_since: None, probes: (0, now) }
    }

    pub fn on_sent(&mut self, now: Duration, is_keep_alive: bool) {
        self.silent_since.get_or_insert(now);
        if is_keep_alive {
            self.probes = (self.probes.0.saturating_add(1), now);
        }
    }

    /// Takes a reply, whose ticket is the client's from now on, to a request sent at `asked`.
    pub fn on_step(&mut self, asked: Duration) {
        (self.ticket_born, self.silent_since, self.probes.0) = (asked, None, 0);
    }

    pub fn next_keep_alive(&self) -> Duration {
        // A quarter of the interval is left for the reply, and for losses.
        let step = self.ticket_born + self.interval * 3 / 4;
        match self.probes {
            (0, _) => self.silent_since.map_or(step, |since| step.min(since + PATIENCE)),
            (..=PROBES, last) => last + PROBE_INTERVAL,
            (_, last) => last + PROBE_INTERVAL.max(self.interval / 8),
        }
    }

    /// At once if the session gets no replies, and else shortly before it is an hour old.
    pub fn next_exchange(&self) -> Duration {
        if self.probes.0 > PROBES { Duration::ZERO } else { self.started + LIFETIME - NOTICE }
    }

    pub fn end(&self, params: &Params) -> Duration {
        (self.started + LIFETIME).min(self.ticket_born + ticket_life(params))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ms;
    use mctiny_params::DEFAULT;

    #[test]
    fn an_idle_session_is_kept_alive_after_45_seconds_and_lapses_after_seven_intervals() {
        let mut upkeep = Upkeep::new(ms(1000), DEFAULT);
        assert_eq!(upkeep.next_keep_alive(), ms(46_000));
        upkeep.on_step(ms(2000));
        assert_eq!(upkeep.next_keep_alive(), ms(47_000));
        assert_eq!(upkeep.end(DEFAULT), ms(422_000));
    }

    #[test]
    fn a_second_of_silence_starts_nine_quick_probes_and_then_a_new_exchange() {
        let mut upkeep = Upkeep::new(ms(0), DEFAULT);
        upkeep.on_sent(ms(2000), false);
        upkeep.on_sent(ms(2500), false);
        for due in (3000..=7000).step_by(500).map(ms) {
            assert_eq!((upkeep.next_keep_alive(), upkeep.next_exchange()), (due, ms(3_300_000)));
            upkeep.on_sent(due, true);
        }
        assert_eq!((upkeep.next_keep_alive(), upkeep.next_exchange()), (ms(14_500), ms(0)));
        upkeep.on_step(ms(7000));
        assert_eq!((upkeep.next_keep_alive(), upkeep.next_exchange()), (ms(52_000), ms(3_300_000)));
    }

    #[test]
    fn the_next_exchange_is_due_after_55_minutes_and_the_session_ends_after_60() {
        let mut upkeep = Upkeep::new(ms(1000), DEFAULT);
        upkeep.on_step(ms(3_500_000));
        assert_eq!([upkeep.next_exchange(), upkeep.end(DEFAULT)], [3_301_000, 3_601_000].map(ms));
    }
}

//! The timers of a session: when a request is overdue, and when to send a keep-alive.

use super::rtt::Rtt;
use alloc::collections::VecDeque;
use core::time::Duration;

/// No request is overdue sooner than this.
const LEAST_WAIT: Duration = Duration::from_millis(200);
/// The wait for a message's reply doubles up to this, or to two of the path's timeouts.
const LAST_RETRY: Duration = Duration::from_secs(2);
/// After this much silence a keep-alive asks whether the server is gone, or only its application
/// slow. While messages wait, the probes come no further apart, unless the path is slower.
const PATIENCE: Duration = Duration::from_secs(1);
/// The silence is a lasting one after so many rounds of probes, each of two keep-alives.
const ROUNDS: u32 = 3;
/// The most keep-alives that are under way to fetch tickets.
const MAX_FETCHES: usize = 64;
/// A keep-alive's reply is awaited for this long, or for four of the path's timeouts.
const REPLY_WAIT: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct Upkeep {
    /// The session's own estimate, which an attempt to get another does not disturb.
    pub rtt: Rtt,
    /// What the last message suggests for the next one's first wait. A message is longer than a
    /// keep-alive, and waits for the application.
    message_wait: Duration,
    /// The keep-alives that are not overdue yet, and when each will be.
    fetches: VecDeque<(u64, Duration)>,
    /// When the first round of probes is due, or else when the last one began.
    silence: Option<Duration>,
    /// The number of the last request that has been answered.
    newest_answered: u64,
    rounds: u32,
    probes_due: u32,
}

impl Upkeep {
    pub fn new(rtt: Rtt) -> Upkeep {
        Upkeep { rtt, ..Upkeep::default() }
    }

    /// How long the server itself may take to answer.
    pub fn timeout(&self) -> Duration {
        self.rtt.probe_timeout().max(LEAST_WAIT)
    }

    pub fn reply_wait(&self) -> Duration {
        REPLY_WAIT.max(4 * self.timeout())
    }

    /// How long to wait for the reply to a message that has been sent so often before.
    pub fn retry_wait(&self, repeats: u32) -> Duration {
        let first = self.timeout().max(self.message_wait);
        doubled(first, repeats).min(LAST_RETRY.max(2 * self.timeout()))
    }

    /// Whether so many probes have had no reply that the server may have lost its cookie keys.
    pub fn is_silent(&self) -> bool {
        self.rounds > ROUNDS
    }

    /// Whether a keep-alive is under way, and not overdue.
    pub fn is_fetching(&self) -> bool {
        !self.fetches.is_empty()
    }

    /// Asks for a keep-alive at once.
    pub fn probe(&mut self) {
        self.probes_due = self.probes_due.max(1);
    }

    pub fn on_message_sent(&mut self, now: Duration) {
        self.silence.get_or_insert(now + PATIENCE.max(self.timeout()));
    }

    pub fn on_keep_alive_sent(&mut self, now: Duration, number: u64) {
        let overdue = now + self.timeout();
        self.fetches.push_back((number, overdue));
        self.probes_due = self.probes_due.saturating_sub(1);
        if self.rounds == 0 {
            self.silence = Some(self.silence.map_or(overdue, |due| due.min(overdue)));
        }
    }

    /// No keep-alive is ever repeated, so each gives a sample. One that is overdue and overtaken was
    /// held up alone, or replayed by someone else, and says nothing of the path.
    pub fn on_keep_alive_answered(&mut self, now: Duration, number: u64, sent: Duration) {
        let waited = now.saturating_sub(sent);
        if number > self.newest_answered || waited <= self.timeout() {
            self.sample(waited);
        }
        self.fetches.retain(|&(other, _)| other != number);
        // On a slow link, those that left after it stand in a queue behind it.
        let overdue = now + self.timeout();
        self.fetches.iter_mut().filter(|it| it.0 > number).for_each(|it| it.1 = overdue);
    }

    /// Takes the time that a message waited, if it was sent only once. Otherwise nothing tells which
    /// copy was answered, so the next message starts with a longer wait: this is Karn's rule.
    pub fn on_message_answered(&mut self, waited: Option<Duration>) {
        // The time includes the application's, so it can only show that the path is quicker.
        if let Some(waited) = waited.filter(|&waited| waited < self.rtt.smoothed()) {
            self.sample(waited);
        }
        self.message_wait = waited.map_or(self.retry_wait(1), |it| it + it / 8).min(LAST_RETRY);
    }

    /// Takes any reply in the session.
    pub fn on_answer(&mut self, number: u64) {
        self.newest_answered = self.newest_answered.max(number);
        self.end_silence();
    }

    /// Samples are rare, so after a stall an average would take minutes to come down.
    fn sample(&mut self, waited: Duration) {
        if self.rtt.smoothed() > 4 * waited.max(LEAST_WAIT / 4) {
            self.rtt = Rtt::default();
        }
        self.rtt.sample(waited);
    }

    fn end_silence(&mut self) {
        (self.silence, self.rounds, self.probes_due) = (None, 0, 0);
    }

    /// Forgets all that is under way.
    pub fn reset(&mut self) {
        self.fetches.clear();
        self.end_silence();
    }

    /// Whether to send a keep-alive now, if the session lacks so many tickets.
    pub fn wants_keep_alive(&self, missing: usize) -> bool {
        self.probes_due > 0 || (self.rounds == 0 && self.fetches.len() < missing.min(MAX_FETCHES))
    }

    /// `longest` is the most that the wait between probes grows to, if nothing is urgent.
    pub fn handle_timeout(&mut self, now: Duration, longest: Duration) {
        self.fetches.retain(|&(_, overdue)| now < overdue);
        if self.next_round(longest).is_some_and(|due| due <= now) {
            (self.silence, self.rounds) = (Some(now), self.rounds.saturating_add(1));
            self.probes_due = if self.is_silent() { 1 } else { 2 };
        }
    }

    pub fn poll_timeout(&self, longest: Duration) -> Option<Duration> {
        self.fetches.iter().map(|&(_, overdue)| overdue).chain(self.next_round(longest)).min()
    }

    fn next_round(&self, longest: Duration) -> Option<Duration> {
        let most = if self.is_silent() { PATIENCE.max(longest) } else { PATIENCE };
        let wait = doubled(self.timeout(), self.rounds).min(most.max(self.timeout()));
        self.silence.map(|time| if self.rounds == 0 { time } else { time + wait })
    }
}

fn doubled(wait: Duration, times: u32) -> Duration {
    wait.saturating_mul(2u32.saturating_pow(times))
}

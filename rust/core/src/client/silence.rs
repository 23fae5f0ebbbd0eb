//! What to do when no reply comes: probe, and find out whether the cookies have expired.
//!
//! A server drops an expired cookie without a word, which looks like a dead path. Query 0 needs
//! no cookie, so a copy of it tells the two apart: if the server keeps answering that and nothing
//! else, it is there and refuses the cookies. This covers C0 and the block cookies alike.

use core::time::Duration;

/// Queries in a round of probes, so that one loss does not cost another timeout.
const PROBES: u32 = 2;
/// From this round on the silence is an outage, and each round ends with a copy of query 0.
const OUTAGE_ROUND: u32 = 3;
/// The cookies are dead after this many rounds in which only query 0 was answered. Random loss
/// of any rate has that effect on less than a third of the rounds that get any reply.
const WITNESSES: u32 = 6;
/// The least time for such a round. Together they outlast the second that a replica may need to
/// notice a rotation.
const WITNESS_INTERVAL: Duration = Duration::from_millis(250);
/// The wait between rounds doubles only while this many still fit before the client gives up.
const ROUNDS_PER_TIMEOUT: u32 = 15;

/// A silence, from the last new reply on.
#[derive(Default)]
pub(super) struct Silence {
    /// The last reply or query. The next round is timed from here.
    last_event: Duration,
    rounds: u32,
    witnesses: u32,
    /// Whether query 0 has been answered in this round.
    witnessed: bool,
    probes_due: u32,
    query0_due: bool,
}

/// A query to send outside the congestion window.
pub(super) enum Probe {
    /// One that the exchange is waiting for.
    Pending,
    /// A copy of query 0, which has been answered before.
    Witness,
}

/// What a new round has found out.
#[derive(Debug, PartialEq)]
pub(super) enum Finding {
    Nothing,
    /// The silence has become an outage.
    Outage,
    CookiesExpired,
}

impl Silence {
    pub fn since(now: Duration) -> Silence {
        Silence { last_event: now, ..Silence::default() }
    }

    pub fn on_sent(&mut self, now: Duration) {
        self.last_event = now;
    }

    /// Takes an authentic reply 0 after the first.
    pub fn on_witness(&mut self) {
        self.witnessed |= self.rounds >= OUTAGE_ROUND;
    }

    /// When the next round is due. `timeout` is the silence after which the client gives up.
    pub fn next_round(&self, probe_timeout: Duration, timeout: Duration) -> Duration {
        let wait = if self.witnessed {
            // The path works, so there is nothing to back off from.
            WITNESS_INTERVAL
        } else {
            let doubled = probe_timeout.saturating_mul(2u32.saturating_pow(self.rounds));
            doubled.min(WITNESS_INTERVAL.max(timeout / ROUNDS_PER_TIMEOUT))
        };
        self.last_event.saturating_add(wait.max(probe_timeout))
    }

    /// Starts a round. `opened` says whether reply 0 has come, and no puzzle explains the silence.
    pub fn start_round(&mut self, now: Duration, opened: bool) -> Finding {
        self.last_event = now;
        self.rounds = self.rounds.saturating_add(1);
        self.witnesses += u32::from(core::mem::take(&mut self.witnessed));
        // Each copy of query 0 costs the server a decapsulation, so one is enough.
        self.probes_due = if opened { PROBES } else { 1 };
        self.query0_due = opened && self.rounds >= OUTAGE_ROUND;
        if self.witnesses >= WITNESSES {
            Finding::CookiesExpired
        } else if opened && self.rounds == OUTAGE_ROUND {
            Finding::Outage
        } else {
            Finding::Nothing
        }
    }

    /// The round's next query. Query 0 goes last, so that a full queue drops it before the others.
    pub fn next_probe(&mut self) -> Option<Probe> {
        if self.probes_due > 0 {
            self.probes_due -= 1;
            Some(Probe::Pending)
        } else {
            core::mem::take(&mut self.query0_due).then_some(Probe::Witness)
        }
    }
}

#[cfg(test)]
mod tests;

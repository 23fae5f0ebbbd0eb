//! The choice among a service's identities: attempts go through them in turn, from the one that last
//! gave a session.
//!
//! A server is silent for an identity that it lacks, so an attempt that gets no reply at all is cut
//! short while there is another to try. Each round through them allows twice the time of the last.

use super::error::{Error, Failure};
use alloc::vec::Vec;
use core::time::Duration;
use mctiny_params::HASH_BYTES;

type Hash = [u8; HASH_BYTES];

/// The first round waits so long for an identity, and so much longer for each of the addresses.
const LEAST_WAIT: Duration = Duration::from_secs(2);
const WAIT_PER_ADDRESS: Duration = Duration::from_secs(1);

/// The default has no identities, for a connection that is given its server's key.
#[derive(Default)]
pub(super) struct Choice {
    pub all: Vec<Hash>,
    /// The place at which each round starts.
    first: usize,
    /// The attempts that have failed since the last session answered.
    pub failures: usize,
    /// When the first attempt began whose failure has not been told.
    since: Option<Duration>,
    /// The first of those failures that was more than silence.
    telling: Option<Error>,
    /// The identity of the last attempt, and that of the last session.
    pub attempt: Option<Hash>,
    pub session: Option<Hash>,
}

impl Choice {
    /// Takes a new list. The identity in use stays the first choice, unless the list starts with one
    /// that was not preferred to it before.
    pub fn update(&mut self, all: &[Hash]) {
        let preferred = &self.all[..self.all.len().min(self.first + 1)];
        let stays = all.first().is_some_and(|head| preferred.contains(head));
        let in_use = preferred.last().copied().filter(|_| stays);
        (self.all, self.first) = (all.into(), 0);
        in_use.iter().for_each(|identity| self.prefer(identity));
    }

    pub fn prefer(&mut self, identity: &Hash) {
        self.first = self.all.iter().position(|it| it == identity).unwrap_or(self.first);
    }

    /// Whether this is an identity that the list does not have.
    pub fn lacks(&self, identity: Option<Hash>) -> bool {
        identity.is_some_and(|identity| !self.all.contains(&identity))
    }

    pub fn begin(&mut self, now: Duration) {
        let place = (self.first + self.failures).checked_rem(self.all.len());
        self.attempt = place.map(|place| self.all[place]);
        self.since.get_or_insert(now);
    }

    /// How long the attempt waits for its first reply, if that can be less than the timeout.
    pub fn haste(&self, addresses: usize) -> Option<Duration> {
        let rounds = (self.all.len() > 1).then(|| self.failures / self.all.len())?;
        Some((LEAST_WAIT + WAIT_PER_ADDRESS * addresses as u32) * (1 << rounds.min(16)))
    }

    pub fn on_session(&mut self) {
        self.session = self.attempt;
        self.attempt.into_iter().for_each(|identity| self.prefer(&identity));
        self.start_over();
    }

    pub fn start_over(&mut self) {
        self.failures = 0;
        self.forget_failures();
    }

    /// For when another failure is told in their place.
    pub fn forget_failures(&mut self) {
        (self.since, self.telling) = (None, None);
    }

    /// Goes on to the next identity. It returns the failure to tell, once each has been tried and
    /// `timeout` has passed. Until then, the next attempt is due at once.
    pub fn on_failure(&mut self, now: Duration, timeout: Duration, error: Error) -> Option<Error> {
        let count = self.all.len();
        if count <= 1 {
            return Some(error);
        }
        self.failures += 1;
        let is_silent = error.failure == Failure::Silent;
        let has_time = self.since.is_some_and(|since| now - since < timeout);
        if !self.failures.is_multiple_of(count) || is_silent && has_time {
            self.telling = self.telling.take().or((!is_silent).then_some(error));
            return None;
        }
        self.since = None;
        let error = self.telling.take().unwrap_or(error);
        Some(error.failure.says(format_args!(
            "none of the record's {count} identities gave a session; with one of them: {error}"
        )))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_identity_in_use_stays_first_until_another_is_put_before_it() {
        let list = |all: &[u8]| Vec::from_iter(all.iter().map(|&it| [it; HASH_BYTES]));
        let cases: [(&[u8], u8); _] =
            [(&[1, 2, 3], 2), (&[2, 3], 2), (&[1, 4, 2], 2), (&[4, 2], 4), (&[3, 2], 3), (&[1], 1)];
        for (new, next) in cases {
            let mut choice = Choice::default();
            choice.update(&list(&[1, 2, 3]));
            choice.prefer(&[2; _]);
            choice.update(&list(new));
            choice.begin(Duration::ZERO);
            assert_eq!(choice.attempt, Some([next; _]), "{new:?}");
        }
    }
}

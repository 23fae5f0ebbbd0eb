//! Getting a session: a look-up, perhaps a download, and an exchange. The last session serves on
//! meanwhile.

use super::doubt::Doubt;
use super::{Connection, Event, Stage};
use crate::client::addresses::Addresses;
use crate::client::download::Download;
use crate::client::error::Failure;
use crate::client::exchange::Exchange;
use crate::client::interface::ShortTermKey;
use crate::client::traffic::Traffic;
use crate::client::transfer::{Outcome, Work};
use crate::client::upkeep::Upkeep;
use crate::client::window::Window;
use alloc::{string::ToString, vec::Vec};
use core::fmt::Display;
use core::net::SocketAddr;
use core::time::Duration;

/// The pause after an attempt doubles between these, until a new or silent session gets a reply.
pub(super) const LEAST_PAUSE: Duration = Duration::from_secs(1);
const MOST_PAUSE: Duration = Duration::from_secs(60);
/// Before the first session it is shorter, since the server may only have started after its client.
const MOST_FIRST_PAUSE: Duration = Duration::from_secs(8);
/// How long a resolver is waited for, when the name's last addresses could be tried instead.
const LOOK_UP_PATIENCE: Duration = Duration::from_secs(2);

impl<K: ShortTermKey, T> Connection<K, T> {
    /// Answers [`Event::LookUp`], however late. If that has failed, the last addresses serve on: the
    /// resolver may be one that is reached through this very client. If there are none, the attempt
    /// ends, and the error comes back.
    pub fn handle_addresses<E: Display>(
        &mut self,
        now: Duration,
        found: Result<Vec<SocketAddr>, E>,
    ) -> Result<(), E> {
        let is_awaited = matches!(self.stage, Stage::LookingUp { .. });
        match found {
            Ok(found) if !found.is_empty() => self.addresses = found,
            Err(fault) if is_awaited && self.addresses.is_empty() => {
                return Err(self.fail(now, fault));
            }
            _ => {}
        }
        if is_awaited {
            self.begin(now);
        }
        Ok(())
    }

    /// Answers [`Event::Prepare`], with an exchange that has made no query yet. An error ends the
    /// attempt, and comes back.
    pub fn handle_exchange<E: Display>(
        &mut self,
        now: Duration,
        prepared: Result<Exchange<K>, E>,
    ) -> Result<(), E> {
        if self.stage == Stage::Preparing {
            let exchange = prepared.map_err(|fault| self.fail(now, fault))?;
            let (params, suite) = (exchange.params(), exchange.suite());
            self.channel.set_identity(params, suite);
            self.events
                .push_back(Event::Progress { answered: 0, total: suite.total_packets(params) });
            self.transfer.start(now, Work::Exchange(exchange));
            self.stage = Stage::Transferring;
        }
        Ok(())
    }

    /// When an exchange is needed, whatever becomes of the session until then.
    pub(super) fn exchange_due(&self) -> Option<Duration> {
        match self.channel.has_session() {
            true => self.renewal.due(!self.messages.is_empty()),
            false => {
                let is_wanted = self.server.is_none() || self.is_withdrawn;
                (is_wanted || !self.messages.is_empty()).then_some(Duration::ZERO)
            }
        }
    }

    pub(super) fn attempt_timer(&self) -> Option<Duration> {
        match self.stage {
            Stage::Resting => {
                let due = if self.is_in_doubt() { Duration::ZERO } else { self.exchange_due()? };
                let is_urgent = !self.messages.is_empty();
                Some(due.max(if is_urgent { self.urgent_not_before } else { self.not_before }))
            }
            Stage::LookingUp { since } if !self.addresses.is_empty() => {
                Some(since + LOOK_UP_PATIENCE)
            }
            _ => None,
        }
    }

    pub(super) fn advance_attempt(&mut self, now: Duration) {
        match self.attempt_timer().is_some_and(|due| due <= now) {
            true if self.stage == Stage::Resting => {
                let is_needed = self.exchange_due().is_some_and(|due| due <= now);
                self.doubt = (!is_needed).then_some(Doubt::Unheard);
                self.was_doubted |= !is_needed;
                self.attempts = (self.attempts.0 + 1, now);
                self.choice.begin(now);
                self.ask(Stage::LookingUp { since: now }, Event::LookUp)
            }
            true => self.begin(now),
            false => {}
        }
    }

    /// `from` sent the datagram that brought the outcome, if one did.
    pub(super) fn on_outcome(&mut self, now: Duration, from: Option<SocketAddr>, outcome: Outcome) {
        match outcome {
            Outcome::Progress { answered, total } => {
                self.hold_if_in_doubt(now);
                self.events.push_back(Event::Progress { answered, total })
            }
            Outcome::Key(key) => {
                (self.download, self.attempts.1) = (None, now);
                self.events.push_back(Event::Downloaded(key));
                self.ask(Stage::Preparing, Event::Prepare);
            }
            Outcome::Expired => self.ask(Stage::Preparing, Event::Prepare),
            Outcome::Session(session) => {
                self.channel.start(now, &session, self.psk.as_deref());
                (self.server, self.has_route, self.trouble) = (from, true, None);
                self.is_withdrawn = false;
                self.choice.on_session();
                self.check_displacement();
                (self.upkeep, self.was_doubted) =
                    (Upkeep::new(self.transfer.recovery.rtt.clone()), false);
                self.window = Window::new(self.transfer.recovery.window(), &self.upkeep.rtt);
                self.renewal.on_session(now, now.saturating_sub(self.attempts.1));
                self.messages.iter_mut().for_each(|message| message.start_over(now));
                self.rest(now);
                self.events.extend(from.map(|server| Event::Connected(server, session)));
            }
            Outcome::Failed(error) => {
                self.trouble = Some(error.to_string());
                let Some(error) = self.choice.on_failure(now, self.transfer.timeout, error) else {
                    (self.not_before, self.urgent_not_before) = (now, now);
                    return self.drop_attempt();
                };
                let error = self.fail(now, error);
                // Such an attempt has cost the server little, and a message cannot wait for long.
                if error.failure == Failure::Silent && self.server.is_some() {
                    self.urgent_not_before = now + LEAST_PAUSE;
                }
                self.events.push_back(Event::Failed(error));
            }
        }
    }

    /// Lets the next attempt start as soon as it is wanted.
    pub(super) fn end_pause(&mut self) {
        (self.not_before, self.pause) = (Duration::ZERO, LEAST_PAUSE);
        self.urgent_not_before = Duration::ZERO;
    }

    /// Starts at the last session's address, or at the one after it.
    fn begin(&mut self, now: Duration) {
        if self.addresses.is_empty() {
            let error = Failure::NoAddress.says("the server has no address");
            return self.on_outcome(now, None, Outcome::Failed(error));
        }
        let was_displaced = self.is_displaced;
        self.check_displacement();
        if was_displaced && self.doubt.is_some() && !self.is_in_doubt() {
            self.was_doubted = false;
            self.choice.start_over();
            return self.drop_attempt();
        }
        self.transfer.haste = self.choice.haste(self.addresses.len());
        let last = self.addresses.iter().position(|&address| Some(address) == self.server);
        let first = last.map_or(0, |place| place + usize::from(self.is_leaving));
        self.transfer.addresses = Addresses::new(&self.addresses, first);
        self.transfer.traffic = Traffic::default();
        let Some(wanted) = self.download else { return self.ask(Stage::Preparing, Event::Prepare) };
        self.transfer.start(now, Work::Download(Download::new(wanted)));
        self.stage = Stage::Transferring;
    }

    fn ask(&mut self, stage: Stage, event: Event<T>) {
        self.stage = stage;
        self.events.push_back(event);
    }

    pub(super) fn fail<E: Display>(&mut self, now: Duration, fault: E) -> E {
        self.trouble = Some(fault.to_string());
        self.rest(now);
        fault
    }

    fn rest(&mut self, now: Duration) {
        (self.stage, self.doubt, self.is_leaving) = (Stage::Resting, None, false);
        let most = if self.server.is_some() { MOST_PAUSE } else { MOST_FIRST_PAUSE };
        (self.not_before, self.pause) = (now + self.pause, most.min(self.pause * 2));
        self.urgent_not_before = self.not_before;
    }
}

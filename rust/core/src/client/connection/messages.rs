//! Messages: sending, trying again, and giving up.

use super::{Connection, Event};
use crate::client::addresses::Transmit;
use crate::client::channel::Received;
use crate::client::error::{Error, Failure};
use crate::client::explain::carries;
use crate::client::interface::ShortTermKey;
use crate::client::message::Message;
use crate::client::tickets::Margins;
use crate::client::window::Flight;
use crate::nonce::Prefix;
use crate::session::{Answer, MessageId};
use alloc::{format, string::String, string::ToString, vec::Vec};
use core::net::SocketAddr;
use core::time::Duration;
use zeroize::Zeroizing;

/// The most messages under way. One more is refused, since dropping an older one would waste the
/// ticket and the round trip that it has had.
const MAX_MESSAGES: usize = 256;
/// A message's timeout is no less than so many of the path's timeouts and round trips together. That
/// covers each silent stage of finding that the server has lost its keys: the probes with the reply to
/// query 0, and then the checks with the reply to the first block.
const LEAST_TIMEOUTS: u32 = 6;
const LEAST_ROUND_TRIPS: u32 = 2;

impl<K: ShortTermKey, T> Connection<K, T> {
    /// Sends a message as soon as there is a ticket for it, repeats it until the timeout, and ends it
    /// with one [`Event::Reply`]. No process of the server delivers it twice. `id` must be random.
    ///
    /// Its request is padded for a reply of `room` bytes, or without that, to the limit.
    pub fn send(
        &mut self,
        now: Duration,
        tag: T,
        id: MessageId,
        bytes: Zeroizing<Vec<u8>>,
        room: Option<usize>,
    ) {
        let message = Message::new(now, tag, id, bytes, room);
        if let Err(error) = self.channel.check_length(message.room(&self.channel)) {
            return self.events.push_back(Event::Reply(message.tag, Err(error)));
        }
        if self.messages.len() == MAX_MESSAGES {
            let error = Failure::TooManyMessages.says(format_args!(
                "the message was not sent, since {MAX_MESSAGES} others await their replies; send it \
                 again when one of them has ended"
            ));
            return self.events.push_back(Event::Reply(message.tag, Err(error)));
        }
        self.renewal.on_message(now);
        self.messages.push_back(message);
    }

    /// The request of a message that is due, or else a keep-alive.
    pub(super) fn next_request(&mut self, now: Duration, random: &Prefix) -> Option<Transmit> {
        self.expire_session(now);
        let server = self.server?;
        if let Some(datagram) = self.second_copy.take().or_else(|| self.next_message(now, random)) {
            return Some(Transmit { to: server, datagram });
        }
        self.next_keep_alive(now, server, random)
    }

    pub(super) fn on_reply(&mut self, now: Duration, from: SocketAddr, reply: &Received) {
        if let Some(sent) = reply.keep_alive_sent {
            self.upkeep.on_keep_alive_answered(now, reply.number, sent);
        }
        self.free_window(now, reply);
        if self.path.on_reply(now, reply.number, reply.request_bytes) {
            self.is_leaving = false;
        }
        if reply.is_current {
            // There may be a ticket now, and after a silence there is no reason to wait.
            let was_silent = self.upkeep.is_silent();
            let waiting = self.messages.iter_mut().filter(|it| was_silent || it.due.is_none());
            waiting.for_each(|message| message.due = Some(now));
            self.upkeep.on_answer(reply.number);
            self.trouble = None;
            self.on_session_answer(now, from);
        }
        let carries_it = |it: &Message<T>| it.numbers().any(|number| number == reply.number);
        let Some(at) = self.messages.iter().position(carries_it) else { return };
        let room = self.messages[at].room(&self.channel);
        let outcome = match reply.answer() {
            Answer::Elsewhere => return self.messages[at].on_refusal(now, reply.process),
            Answer::Message(bytes) => Ok(bytes.to_vec()),
            Answer::Empty => {
                Err(Failure::NoAnswer.says("the server got no reply from its application"))
            }
            Answer::TooLong(length) => Err(Failure::ReplyTooLong { length }.says(format_args!(
                "a reply of {length} bytes is over the {room} that its request left room for"
            ))),
            Answer::Lost => Err(Failure::ReplyLost.says(
                "the message was delivered, but its reply was lost and the server holds it no more",
            )),
            Answer::Forgotten => Err(Failure::Unconfirmed.says(
                "the message may have been delivered: the server has served too many others since \
                 to tell",
            )),
        };
        self.upkeep.on_message_answered(self.messages[at].waited(now));
        self.finish(at, outcome);
    }

    /// For when their datagrams must not be sent again. No others may be sealed for them.
    pub(super) fn abandon_sent_messages(&mut self, cause: &str) {
        self.second_copy = None;
        while let Some(at) = self.messages.iter().position(|it| it.numbers().next().is_some()) {
            let text =
                format_args!("the message may have been delivered: {cause} before its reply came");
            self.finish(at, Err(Failure::Unconfirmed.says(text)));
        }
    }

    /// Erases what has lapsed, and notes what is overdue.
    pub(super) fn expire_session(&mut self, now: Duration) {
        if now >= self.renewal.end() {
            self.channel.end();
        }
        self.channel.expire(now, self.upkeep.reply_wait());
        if !self.channel.has_session() {
            self.upkeep.reset();
        }
    }

    pub(super) fn session_timers(&self) -> impl Iterator<Item = Duration> {
        let may_send = self.server.is_some() && !self.upkeep.is_silent();
        let has_room = self.window_room() > 0;
        let timed =
            self.messages.iter().filter(move |it| may_send && (has_room || it.flight.is_some()));
        let requests = timed.filter_map(|it| it.due);
        let others = [
            self.second_copy.is_some().then_some(Duration::ZERO),
            self.keep_alive_timer(),
            self.upkeep.poll_timeout(self.longest_probe_wait()),
            self.channel.next_expiry(self.upkeep.reply_wait()),
            self.channel.has_session().then(|| self.renewal.end()),
            self.messages.iter().map(|message| self.deadline(message)).min(),
        ];
        requests.chain(others.into_iter().flatten())
    }

    pub(super) fn advance_session(&mut self, now: Duration) {
        while let Some(at) = self.messages.iter().position(|it| self.deadline(it) <= now) {
            let message = &self.messages[at];
            let bytes = message.request_bytes(&self.channel);
            let server = self.server.as_ref().map_or("the server".into(), SocketAddr::to_string);
            let seconds = self.patience().as_millis() as f64 / 1000.0;
            let mut notes =
                String::from_iter(self.trouble.iter().map(|fault| format!(" ({fault})")));
            if self.transfer.is_challenged() {
                notes += "; the server is under load, and asks for puzzles to be solved";
            } else if message.goes_twice() {
                notes += "; other processes answered, so check that its balancer keeps a client \
                          on one replica";
            } else if !message.was_refused() && self.path.suspects(bytes, message.submitted) {
                notes += &format!("; it answers shorter requests, so {}", carries(bytes));
            }
            let text = format_args!("timed out: no reply from {server} in {seconds} s{notes}");
            self.finish(at, Err(Failure::Silent.says(text)));
        }
        self.upkeep.handle_timeout(now, self.longest_probe_wait());
        self.is_leaving |= self.path.gives_up(now);
    }

    /// In a lasting silence only probes are sent, and the messages wait for one to be answered.
    fn next_message(&mut self, now: Duration, random: &Prefix) -> Option<Vec<u8>> {
        let margins = Margins {
            round_trip: self.upkeep.rtt.smoothed(),
            retries: self.patience(),
            is_fetching: self.upkeep.is_fetching(),
        };
        self.expire_flights(now);
        let is_open = self.window_room() > 0 && !self.upkeep.is_silent();
        while is_open && let Some(at) = self.messages.iter().position(|it| it.is_due(now)) {
            let message = &mut self.messages[at];
            match message.request(&mut self.channel, (now, random), margins) {
                Ok(Some(datagram)) => {
                    message.due = Some(now + self.upkeep.retry_wait(message.sendings - 1));
                    let next_number = self.channel.next_number();
                    message.flight = Some(Flight { bytes: datagram.len(), next_number });
                    if message.sendings > 1 {
                        self.window.on_overdue(now, true, &self.upkeep.rtt);
                    }
                    self.second_copy = message.goes_twice().then(|| datagram.clone());
                    self.upkeep.on_message_sent(now);
                    self.path.on_sent(now, datagram.len());
                    return Some(datagram);
                }
                Ok(None) => message.due = None,
                Err(error) => self.finish(at, Err(error)),
            }
        }
        None
    }

    fn longest_probe_wait(&self) -> Duration {
        let is_urgent = !self.messages.is_empty() || self.is_refused();
        if is_urgent { Duration::ZERO } else { self.channel.interval() / 8 }
    }

    fn patience(&self) -> Duration {
        let rtt = &self.upkeep.rtt;
        let least = LEAST_TIMEOUTS * rtt.probe_timeout() + LEAST_ROUND_TRIPS * rtt.expected();
        self.transfer.timeout.max(least)
    }

    fn deadline(&self, message: &Message<T>) -> Duration {
        message.since.saturating_add(self.patience())
    }

    fn finish(&mut self, at: usize, outcome: Result<Vec<u8>, Error>) {
        let Some(message) = self.messages.remove(at) else { return };
        message.numbers().for_each(|number| self.channel.forget(number));
        self.events.push_back(Event::Reply(message.tag, outcome));
    }
}

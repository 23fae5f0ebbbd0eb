//! Messages and keep-alives: sending, trying again, and giving up.

use super::{Connection, Event};
use crate::client::addresses::Transmit;
use crate::client::channel::Received;
use crate::client::error::{Error, Failure};
use crate::client::explain::carries;
use crate::client::interface::ShortTermKey;
use crate::nonce::Prefix;
use crate::session::Answer;
use alloc::{format, string::String, string::ToString, vec::Vec};
use core::net::SocketAddr;
use core::time::Duration;
use mctiny_params::REQUEST_OVERHEAD;
use zeroize::Zeroizing;

/// The most messages under way. One more makes the oldest fail.
const MAX_MESSAGES: usize = 256;
/// The wait for a reply doubles between these, which allow for the server's application. Within
/// them, it is no less than the path's probe timeout.
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LAST_RETRY: Duration = Duration::from_secs(4);
/// So many refusals by the replay filter are each followed by a new request at once.
const QUICK_REPEATS: u8 = 2;

/// A message that awaits its reply.
pub(super) struct Message<T> {
    tag: T,
    bytes: Zeroizing<Vec<u8>>,
    /// For the reply, and no less than the message's length.
    room: usize,
    /// Of each request that carried it.
    numbers: Vec<u64>,
    submitted: Duration,
    /// When to send it next.
    due: Option<Duration>,
    /// The wait after that, unless repeating it is left to its sender.
    retry: Option<Duration>,
    quick_repeats: u8,
}

impl<K: ShortTermKey, T> Connection<K, T> {
    /// Sends a message as soon as there is a session, and ends it with one [`Event::Reply`].
    ///
    /// With `room`, its request is padded for a reply of so many bytes, and is made again until the
    /// timeout. Without, it is another program's datagram, which is padded to the limit and left for
    /// that program to repeat.
    pub fn send(&mut self, now: Duration, tag: T, bytes: Zeroizing<Vec<u8>>, room: Option<usize>) {
        let (retry, room) = (room.map(|_| FIRST_RETRY), room.unwrap_or(0).max(bytes.len()));
        if let Err(error) = self.channel.check_length(room) {
            return self.events.push_back(Event::Reply(tag, Err(error)));
        }
        if self.messages.len() == MAX_MESSAGES {
            let text = format_args!("no reply before {MAX_MESSAGES} more messages");
            self.finish(0, Err(Failure::Silent.says(text)));
        }
        let (numbers, due, quick_repeats) = (Vec::new(), Some(now), QUICK_REPEATS);
        let message =
            Message { tag, bytes, room, numbers, submitted: now, due, retry, quick_repeats };
        self.messages.push_back(message);
    }

    /// The request of a message that is due, or else a keep-alive.
    pub(super) fn next_request(&mut self, now: Duration, random: &Prefix) -> Option<Transmit> {
        self.channel.expire(now);
        let (to, keep_alive) = (self.server?, self.channel.next_keep_alive()?);
        while let Some(at) =
            self.messages.iter().position(|it| it.due.is_some_and(|due| due <= now))
        {
            let message = &mut self.messages[at];
            if message.retry.is_none() {
                message.room = message.room.max(self.channel.limit());
            }
            match self.channel.request(now, random, Some((&[0; _], &message.bytes)), message.room) {
                Ok((number, datagram)) => {
                    let least = self.transfer.recovery.rtt.probe_timeout().min(LAST_RETRY);
                    message.numbers.push(number);
                    message.due = message.retry.map(|wait| now + wait.max(least));
                    message.retry = message.retry.map(|wait| LAST_RETRY.min(wait * 2));
                    self.path.on_sent(now, datagram.len());
                    return Some(Transmit { to, datagram });
                }
                Err(error) => self.finish(at, Err(error)),
            }
        }
        let (_, datagram) =
            (keep_alive <= now).then(|| self.channel.request(now, random, None, 0))?.ok()?;
        Some(Transmit { to, datagram })
    }

    pub(super) fn on_reply(&mut self, now: Duration, reply: &Received) {
        self.trouble = None;
        self.end_pause();
        // This one did not go to the application, and no two requests are alike.
        if let Some(sent) = reply.keep_alive_sent {
            self.transfer.recovery.rtt.sample(now.saturating_sub(sent));
        }
        let at = self.messages.iter().position(|message| message.numbers.contains(&reply.number));
        self.path.on_reply(now, REQUEST_OVERHEAD + at.map_or(0, |at| self.messages[at].room));
        self.is_leaving |= self.addresses.len() > 1 && self.path.gives_up(now);
        let Some(at) = at else { return };
        let Message { room, due, quick_repeats, .. } = &mut self.messages[at];
        let outcome = match reply.answer() {
            Answer::Message(bytes) => Ok(bytes.to_vec()),
            Answer::Elsewhere | Answer::Lost | Answer::Forgotten => {
                match quick_repeats.checked_sub(1) {
                    Some(left) => (*quick_repeats, *due) = (left, Some(now)),
                    None => self.trouble = Some("its replay filter refuses new cookies".into()),
                }
                return;
            }
            Answer::Empty => {
                Err(Failure::NoAnswer.says("the server got no reply from its application"))
            }
            Answer::TooLong(length) => Err(Failure::ReplyTooLong { length }.says(format_args!(
                "a reply of {length} bytes is over the {room} that its request left room for"
            ))),
        };
        self.finish(at, outcome);
    }

    /// What got no reply in the last session need not wait for its next turn.
    pub(super) fn resend_messages(&mut self, now: Duration) {
        self.messages.iter_mut().for_each(|message| message.due = message.due.map(|_| now));
    }

    pub(super) fn message_timers(&self) -> impl Iterator<Item = Duration> {
        let keep_alive = self.channel.next_keep_alive();
        let requests = self.messages.iter().filter_map(move |message| keep_alive.and(message.due));
        requests.chain(keep_alive).chain(self.next_deadline())
    }

    pub(super) fn expire_messages(&mut self, now: Duration) {
        while self.next_deadline().is_some_and(|deadline| deadline <= now) {
            let (bytes, sent) =
                (REQUEST_OVERHEAD + self.messages[0].room, self.messages[0].submitted);
            let server = self.server.as_ref().map_or("the server".into(), SocketAddr::to_string);
            let seconds = self.transfer.timeout.as_secs_f64();
            let mut notes =
                String::from_iter(self.trouble.iter().map(|fault| format!(" ({fault})")));
            if self.path.suspects(bytes, sent) {
                notes += &format!("; it answers shorter requests, so {}", carries(bytes));
            }
            let text = format_args!("timed out: no reply from {server} in {seconds} s{notes}");
            self.finish(0, Err(Failure::Silent.says(text)));
        }
    }

    fn next_deadline(&self) -> Option<Duration> {
        self.messages.front().map(|oldest| oldest.submitted.saturating_add(self.transfer.timeout))
    }

    fn finish(&mut self, at: usize, outcome: Result<Vec<u8>, Error>) {
        self.events.extend(self.messages.remove(at).map(|it| Event::Reply(it.tag, outcome)));
    }
}

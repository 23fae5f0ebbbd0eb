//! The client's side of sessions.

use super::error::{Error, Failure};
use super::interface::Session;
use super::upkeep::{Upkeep, ticket_life};
use crate::Key;
use crate::client_keys::id_of;
use crate::labels::{self, derive};
use crate::nonce::{Direction, Prefix};
use crate::packet::{Packet, Position, classify};
use crate::session::{
    Answer, ELSEWHERE, EMPTY, FORGOTTEN, LOST, MESSAGE, MESSAGE_START, MessageId, TOO_LONG,
    datagram_limit, header, parse_header,
};
use alloc::boxed::Box;
use alloc::collections::VecDeque;
use alloc::{vec, vec::Vec};
use core::cell::Cell;
use core::time::Duration;
use mctiny_kernels::{Backend, Boxes, Hasher, Open, Seal, Unavailable};
use mctiny_params::{
    ECHO_BYTES, GRANT_BYTES, ID_BYTES, Kind, MESSAGE_HEADER_BYTES, NONCE_BYTES, NONCE_PREFIX_BYTES,
    Params, REQUEST_OVERHEAD, Suite, TAG_BYTES, TICKET_BYTES, TICKET_POSITION,
};
use zeroize::Zeroizing;

/// The key of a reply is kept for no longer, and for no more requests, than this.
const MAX_WAIT: Duration = Duration::from_secs(30);
const MAX_AWAITED: usize = 1024;

/// An authentic reply, and the first for its request.
pub struct Received {
    /// The number that [`Channel::request`] gave.
    pub number: u64,
    /// When the request left, if it was a keep-alive.
    pub(super) keep_alive_sent: Option<Duration>,
    body: Zeroizing<Vec<u8>>,
}

impl Received {
    /// What the reply says.
    pub fn answer(&self) -> Answer<'_> {
        parse_answer(&self.body).expect("it was checked on arrival")
    }
}

fn parse_answer(body: &[u8]) -> Option<Answer<'_>> {
    match (parse_header(&body[GRANT_BYTES..]), &body[GRANT_BYTES + MESSAGE_HEADER_BYTES..]) {
        ((MESSAGE, length), message) if length == message.len() => Some(Answer::Message(message)),
        ((EMPTY, 0), []) => Some(Answer::Empty),
        ((ELSEWHERE, 0), []) => Some(Answer::Elsewhere),
        ((LOST, 0), []) => Some(Answer::Lost),
        ((FORGOTTEN, 0), []) => Some(Answer::Forgotten),
        ((TOO_LONG, length), []) => Some(Answer::TooLong(length)),
        _ => None,
    }
}

/// A session under way. Keys are boxed, so that moves leave no copies.
struct Live {
    key: Box<Key>,
    psk: Box<Key>,
    ticket: Zeroizing<Vec<u8>>,
    /// That of the next request, which depends on the ticket.
    kind: Kind,
    /// Whether any of the ticket has been on the wire in the clear.
    is_exposed: bool,
    /// Replies to earlier requests than this bring older tickets, or those of an earlier session.
    first_useful: u64,
    upkeep: Upkeep,
}

/// A request whose reply has not come. It keeps K′, and not the K that would open the request.
struct Awaited {
    number: u64,
    prefix: Prefix,
    sent: Duration,
    is_keep_alive: bool,
    key: Box<Key>,
}

/// A client's sessions with one server, one after another. Many requests can be under way at once.
///
/// Every method leaves secrets on the stack.
pub struct Channel {
    params: Params,
    suite: Suite,
    boxes: Boxes,
    hasher: Hasher,
    live: Option<Live>,
    /// Oldest first.
    awaited: VecDeque<Awaited>,
    next_number: u64,
}

impl Channel {
    /// A channel without a session, for a server's identity of this set and suite.
    pub fn new(params: &Params, suite: Suite, backend: Backend) -> Result<Channel, Unavailable> {
        Ok(Channel {
            params: *params,
            suite,
            boxes: Boxes::new(backend)?,
            hasher: Hasher::new(backend)?,
            live: None,
            awaited: VecDeque::new(),
            next_number: 0,
        })
    }

    /// Goes on with the session of an exchange that has just ended, and erases the one before.
    /// Replies that are still awaited from that one can come.
    pub fn start(&mut self, now: Duration, session: &Session, psk: Option<&Key>) {
        let (zeros, hasher, session_key) = (Key::default(), &mut self.hasher, session.key.expose());
        let psk = psk.unwrap_or(&zeros);
        let (id, mut name) = (id_of(hasher, psk), [0; TAG_BYTES + ID_BYTES]);
        self.boxes.seal([Seal {
            key: derive(hasher, [labels::SESSION_NAME, session_key]).expose(),
            nonce: crate::nonce::join(&session.prefix, TICKET_POSITION),
            plaintext: id.expose(),
            sealed: &mut name,
        }]);
        self.boxes.wipe();
        let ticket = Zeroizing::new([&session.cookie[..], &session.prefix, &name].concat());
        self.live = Some(Live {
            key: Box::new(derive(
                hasher,
                [labels::SESSION_REQUEST, session_key, psk.expose(), &ticket],
            )),
            psk: Box::new(psk.clone()),
            ticket,
            kind: if self.suite == Suite::Plain { Kind::PlainRequest } else { Kind::HybridRequest },
            // M was in the nonce of the exchange's last reply.
            is_exposed: true,
            first_useful: self.next_number,
            upkeep: Upkeep::new(now, &self.params),
        });
        hasher.wipe();
    }

    pub(super) fn set_identity(&mut self, params: &Params, suite: Suite) {
        (self.params, self.suite) = (*params, suite);
    }

    /// The longest message, in either direction.
    pub fn limit(&self) -> usize {
        datagram_limit(&self.params, self.suite).saturating_sub(REQUEST_OVERHEAD)
    }

    pub(super) fn check_length(&self, length: usize) -> Result<(), Error> {
        let limit = self.limit();
        let text = format_args!("a message of {length} bytes is over the limit of {limit}");
        if length > limit { Err(Failure::MessageTooLong { limit }.says(text)) } else { Ok(()) }
    }

    /// The number and the datagram of a request, or without a message, of a keep-alive. It leaves
    /// room for a reply of `room` bytes, or of the message's length if that is more. `prefix` must
    /// be fresh and random, for a retry too.
    pub fn request(
        &mut self,
        now: Duration,
        prefix: &Prefix,
        message: Option<(&MessageId, &[u8])>,
        room: usize,
    ) -> Result<(u64, Vec<u8>), Error> {
        let (kind, id, bytes) =
            message.map_or((EMPTY, &[0; _], &[][..]), |(id, bytes)| (MESSAGE, id, bytes));
        let room = room.max(bytes.len());
        self.check_length(room)?;
        self.expire(now);
        let live =
            self.live.as_mut().ok_or_else(|| Failure::NoSession.says("there is no session"))?;

        let mut datagram = vec![0; REQUEST_OVERHEAD + room - live.ticket.len() - NONCE_BYTES];
        let mut body = Zeroizing::new(vec![0; datagram.len() - TAG_BYTES]);
        body[..MESSAGE_HEADER_BYTES].copy_from_slice(&header(kind, bytes.len()));
        body[MESSAGE_HEADER_BYTES..MESSAGE_START].copy_from_slice(id);
        body[MESSAGE_START..][..bytes.len()].copy_from_slice(bytes);
        let (key, nonce) =
            (live.key.expose(), Position::of(live.kind).nonce(prefix, Direction::Query));
        self.boxes.seal([Seal { key, nonce, plaintext: &body, sealed: &mut datagram }]);
        datagram.extend(live.ticket.iter().chain(&nonce));

        let key = Box::new(derive(&mut self.hasher, [labels::SESSION_REPLY, key, prefix]));
        self.boxes.wipe();
        self.hasher.wipe();
        if self.awaited.len() == MAX_AWAITED {
            self.awaited.pop_front();
        }
        let (number, is_keep_alive) = (self.next_number, message.is_none());
        self.awaited.push_back(Awaited { number, prefix: *prefix, sent: now, is_keep_alive, key });
        (self.next_number, live.is_exposed) = (number + 1, true);
        live.upkeep.on_sent(now, is_keep_alive);
        Ok((number, datagram))
    }

    /// Takes a datagram from anyone. The newest request's reply moves the key forward.
    pub fn receive(&mut self, datagram: &[u8]) -> Option<Received> {
        self.take(self.classify(datagram).filter(|packet| packet.position.kind.is_request())?)
    }

    /// The reply that a datagram is, under the set of the last exchange.
    pub(super) fn classify<'a>(&self, datagram: &'a [u8]) -> Option<Packet<'a>> {
        classify(&self.params, Direction::Reply, datagram).ok()
    }

    pub(super) fn take(&mut self, packet: Packet) -> Option<Received> {
        let (sealed, prefix) = packet.payload.split_last_chunk::<ECHO_BYTES>()?;
        let at = self.awaited.iter().position(|awaited| awaited.prefix.starts_with(prefix))?;
        let (mut body, forged) =
            (Zeroizing::new(vec![0; sealed.len() - TAG_BYTES]), Cell::new(false));
        let (key, nonce) =
            (self.awaited[at].key.expose(), packet.position.nonce(packet.prefix, Direction::Reply));
        self.boxes.open([Open { key, nonce, sealed, plaintext: &mut body, forged: &forged }]);
        self.boxes.wipe();
        parse_answer(&body).filter(|_| !forged.get())?;

        let Awaited { number, sent, is_keep_alive, key, .. } = self.awaited.remove(at)?;
        if let Some(live) = self.live.as_mut().filter(|live| number >= live.first_useful) {
            let (hasher, ticket) = (&mut self.hasher, &body[..TICKET_BYTES]);
            let next =
                derive(hasher, [labels::SESSION_STEP, key.expose(), &ticket[..NONCE_PREFIX_BYTES]]);
            *live.key =
                derive(hasher, [labels::SESSION_REQUEST, next.expose(), live.psk.expose(), ticket]);
            live.ticket = Zeroizing::new(ticket.to_vec());
            hasher.wipe();
            (live.kind, live.is_exposed) = (Kind::Request, false);
            live.first_useful = number + 1;
            live.upkeep.on_step(sent);
        }
        Some(Received { number, keep_alive_sent: is_keep_alive.then_some(sent), body })
    }

    /// Erases a session that has lapsed, and the keys of replies that will not come now.
    pub(super) fn expire(&mut self, now: Duration) {
        self.live.take_if(|live| now >= live.upkeep.end(&self.params));
        let wait = self.longest_wait();
        self.awaited.drain(..self.awaited.partition_point(|awaited| now >= awaited.sent + wait));
    }

    pub(super) fn next_expiry(&self) -> Option<Duration> {
        let reply = self.awaited.front().map(|oldest| oldest.sent + self.longest_wait());
        self.live.iter().map(|live| live.upkeep.end(&self.params)).chain(reply).min()
    }

    /// Says that the client has a new address. The session ends unless its ticket has never been
    /// seen, since that would link the two addresses.
    pub(super) fn moved(&mut self) {
        self.live.take_if(|live| live.is_exposed);
        self.awaited.clear();
    }

    /// When to make a new exchange, unless a reply comes first.
    pub(super) fn next_exchange(&self) -> Duration {
        self.live.as_ref().map_or(Duration::ZERO, |live| live.upkeep.next_exchange())
    }

    /// When to send a keep-alive, unless a reply comes first. `None` if there is no session.
    pub(super) fn next_keep_alive(&self) -> Option<Duration> {
        self.live.as_ref().map(|live| live.upkeep.next_keep_alive())
    }

    fn longest_wait(&self) -> Duration {
        MAX_WAIT.min(ticket_life(&self.params))
    }
}

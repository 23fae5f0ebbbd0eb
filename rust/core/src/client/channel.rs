//! The steps of the client's side of sessions: sealing a request, and opening its reply.

use super::error::{Error, Failure};
use super::interface::Session;
use super::tickets::{Ticket, Tickets};
use crate::Key;
use crate::client_keys::id_of;
use crate::labels::{self, derive};
use crate::nonce::{Direction, Prefix};
use crate::packet::{Packet, Position, classify};
use crate::server::Process;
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
    COOKIE_KEY_WINDOW, ECHO_BYTES, GRANT_BYTES, ID_BYTES, Kind, MESSAGE_HEADER_BYTES, NONCE_BYTES,
    NONCE_PREFIX_BYTES, PROCESS_BYTES, Params, REQUEST_OVERHEAD, Suite, TAG_BYTES, TICKET_BYTES,
    TICKET_POSITION,
};
use zeroize::Zeroizing;

/// Replies are awaited for no more keep-alives than this.
const MAX_KEEP_ALIVES: usize = 1024;

/// An authentic reply. A request has only one, after any that say [`Answer::Elsewhere`].
pub struct Received {
    /// The number that [`Channel::request`] gave.
    pub number: u64,
    /// When the request left, if it was a keep-alive.
    pub(super) keep_alive_sent: Option<Duration>,
    /// The length of the request.
    pub(super) request_bytes: usize,
    /// Who answered.
    pub(super) process: Process,
    /// Whether the request was made in the session that is under way.
    pub(super) is_current: bool,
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

/// A request whose reply has not come. It keeps the reply key, which does not open the request.
struct Awaited {
    number: u64,
    prefix: Prefix,
    sent: Duration,
    bytes: usize,
    is_keep_alive: bool,
    key: Box<Key>,
    /// The nonce's prefix in the last reply that said *elsewhere*. Another process may yet answer.
    refusal: Option<Prefix>,
}

/// A client's sessions with one server, one after another. Many requests can be under way at once.
///
/// It holds a pool of tickets. The first reply to a request adds one, and erases the request's own.
/// Every method leaves secrets on the stack.
pub struct Channel {
    params: Params,
    suite: Suite,
    boxes: Boxes,
    hasher: Hasher,
    psk: Box<Key>,
    pub(super) tickets: Tickets,
    /// Oldest first.
    awaited: VecDeque<Awaited>,
    next_number: u64,
    /// Requests before this one were made in earlier sessions.
    first_number: u64,
}

impl Channel {
    /// A channel without a session, for a server's identity of this set and suite.
    pub fn new(params: &Params, suite: Suite, backend: Backend) -> Result<Channel, Unavailable> {
        Ok(Channel {
            params: *params,
            suite,
            boxes: Boxes::new(backend)?,
            hasher: Hasher::new(backend)?,
            psk: Box::default(),
            tickets: Tickets::default(),
            awaited: VecDeque::new(),
            next_number: 0,
            first_number: 0,
        })
    }

    /// Goes on with the session of an exchange that has just ended, and erases the one before.
    /// Replies that are still awaited from that one can come.
    pub fn start(&mut self, now: Duration, session: &Session, psk: Option<&Key>) {
        *self.psk = psk.cloned().unwrap_or_default();
        let (hasher, psk, session_key) = (&mut self.hasher, &self.psk, session.key.expose());
        let (id, mut name) = (id_of(hasher, psk), [0; TAG_BYTES + ID_BYTES]);
        self.boxes.seal([Seal {
            key: derive(hasher, [labels::SESSION_NAME, session_key]).expose(),
            nonce: crate::nonce::join(&session.prefix, TICKET_POSITION),
            plaintext: id.expose(),
            sealed: &mut name,
        }]);
        self.boxes.wipe();
        let bytes = Zeroizing::new([&session.cookie[..], &session.prefix, &name].concat());
        let key = derive(hasher, [labels::SESSION_REQUEST, session_key, psk.expose(), &bytes]);
        hasher.wipe();
        (self.tickets, self.first_number) = (Tickets::default(), self.next_number);
        self.tickets.add(Ticket {
            key: Box::new(key),
            bytes,
            kind: if self.suite == Suite::Plain { Kind::PlainRequest } else { Kind::HybridRequest },
            process: None,
            life: Duration::ZERO,
            asked: now,
            came_at_once: None,
        });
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
    /// be fresh and random. A retry is the same datagram again.
    ///
    /// A message goes under the newest ticket that has carried none, and fails if there is no such
    /// ticket. Under a first ticket it is answered [`Answer::Elsewhere`], so a session starts with a
    /// keep-alive. A [`Connection`](super::Connection) also minds each ticket's age and process.
    pub fn request(
        &mut self,
        now: Duration,
        prefix: &Prefix,
        message: Option<(&MessageId, &[u8])>,
        room: usize,
    ) -> Result<(u64, Vec<u8>), Error> {
        let ticket = match message {
            Some(_) => self.tickets.newest_unspent(),
            None => self.tickets.for_keep_alive(),
        };
        self.request_under(ticket, now, prefix, message, room)
    }

    pub(super) fn request_under(
        &mut self,
        ticket: Option<u64>,
        now: Duration,
        prefix: &Prefix,
        message: Option<(&MessageId, &[u8])>,
        room: usize,
    ) -> Result<(u64, Vec<u8>), Error> {
        let (kind, id, bytes) =
            message.map_or((EMPTY, &[0; _], &[][..]), |(id, bytes)| (MESSAGE, id, bytes));
        let (room, is_keep_alive) = (room.max(bytes.len()), message.is_none());
        self.check_length(room)?;
        let held = ticket.and_then(|number| self.tickets.get(number)).ok_or_else(|| {
            Failure::NoSession.says("there is no session, or each of its tickets has been used")
        })?;
        (held.is_seen, held.is_spent) = (true, held.is_spent || !is_keep_alive);
        let ticket = &held.ticket;

        let mut datagram = vec![0; REQUEST_OVERHEAD + room - ticket.bytes.len() - NONCE_BYTES];
        let mut body = Zeroizing::new(vec![0; datagram.len() - TAG_BYTES]);
        body[..MESSAGE_HEADER_BYTES].copy_from_slice(&header(kind, bytes.len()));
        body[MESSAGE_HEADER_BYTES..MESSAGE_START].copy_from_slice(id);
        body[MESSAGE_START..][..bytes.len()].copy_from_slice(bytes);
        let (key, nonce) =
            (ticket.key.expose(), Position::of(ticket.kind).nonce(prefix, Direction::Query));
        self.boxes.seal([Seal { key, nonce, plaintext: &body, sealed: &mut datagram }]);
        datagram.extend(ticket.bytes.iter().chain(&nonce));

        let key = Box::new(derive(&mut self.hasher, [labels::SESSION_REPLY, key, prefix]));
        self.boxes.wipe();
        self.hasher.wipe();
        let (number, prefix, sent, refusal) = (self.next_number, *prefix, now, None);
        let bytes = datagram.len();
        self.awaited.push_back(Awaited {
            number,
            prefix,
            sent,
            bytes,
            is_keep_alive,
            key,
            refusal,
        });
        self.next_number += 1;
        let excess = self.keep_alives().rev().nth(MAX_KEEP_ALIVES).map(|oldest| oldest.number);
        excess.into_iter().for_each(|number| self.forget(number));
        Ok((number, datagram))
    }

    /// Takes a datagram from anyone.
    pub fn receive(&mut self, datagram: &[u8]) -> Option<Received> {
        let packet = self.classify(datagram).filter(|packet| packet.position.kind.is_request())?;
        self.take(None, packet)
    }

    /// The reply that a datagram is, under the set of the last exchange.
    pub(super) fn classify<'a>(&self, datagram: &'a [u8]) -> Option<Packet<'a>> {
        classify(&self.params, Direction::Reply, datagram).ok()
    }

    pub(super) fn take(&mut self, now: Option<Duration>, packet: Packet) -> Option<Received> {
        let (sealed, prefix) = packet.payload.split_last_chunk::<ECHO_BYTES>()?;
        let awaited = self.awaited.iter_mut().find(|it| it.prefix.starts_with(prefix));
        let awaited = awaited.filter(|it| it.refusal.as_ref() != Some(packet.prefix))?;
        let (mut body, forged) =
            (Zeroizing::new(vec![0; sealed.len() - TAG_BYTES]), Cell::new(false));
        let (key, nonce) =
            (awaited.key.expose(), packet.position.nonce(packet.prefix, Direction::Reply));
        self.boxes.open([Open { key, nonce, sealed, plaintext: &mut body, forged: &forged }]);
        self.boxes.wipe();
        let is_refusal = parse_answer(&body).filter(|_| !forged.get())? == Answer::Elsewhere;

        let Awaited { number, sent, bytes: request_bytes, is_keep_alive, .. } = *awaited;
        let (ticket, terms) = body.split_at(TICKET_BYTES);
        let process = *terms.first_chunk()?;
        let is_current = number >= self.first_number && !self.tickets.is_empty();
        if is_current {
            self.tickets.on_process(process);
        }
        // A second reply may hold a ticket that the first has brought, and that has been used.
        if is_current && awaited.refusal.is_none() {
            let (hasher, psk) = (&mut self.hasher, self.psk.expose());
            let next = derive(hasher, [labels::SESSION_STEP, key, &ticket[..NONCE_PREFIX_BYTES]]);
            let key = derive(hasher, [labels::SESSION_REQUEST, next.expose(), psk, ticket]);
            hasher.wipe();
            self.tickets.add(Ticket {
                key: Box::new(key),
                bytes: Zeroizing::new(ticket.to_vec()),
                kind: Kind::Request,
                process: Some(process),
                life: Duration::from_secs(terms[PROCESS_BYTES].into()),
                asked: sent,
                came_at_once: now.filter(|_| is_keep_alive),
            });
        }
        match is_refusal && !is_keep_alive {
            true => awaited.refusal = Some(*packet.prefix),
            false => self.forget(number),
        }
        let keep_alive_sent = is_keep_alive.then_some(sent);
        Some(Received { number, keep_alive_sent, request_bytes, process, is_current, body })
    }

    /// Erases the key of this request's reply.
    pub(super) fn forget(&mut self, number: u64) {
        self.awaited.retain(|awaited| awaited.number != number);
    }

    pub(super) fn next_number(&self) -> u64 {
        self.next_number
    }

    pub(super) fn has_session(&self) -> bool {
        !self.tickets.is_empty()
    }

    /// Erases the session. Replies that are awaited can still come.
    pub(super) fn end(&mut self) {
        self.tickets = Tickets::default();
    }

    /// Erases the tickets that have lapsed, and the reply keys of keep-alives older than `wait`.
    pub(super) fn expire(&mut self, now: Duration, wait: Duration) {
        self.tickets.expire(now, self.ticket_ages());
        self.awaited.retain(|it| !it.is_keep_alive || now < it.sent + wait);
    }

    pub(super) fn next_expiry(&self, wait: Duration) -> Option<Duration> {
        let reply = self.keep_alives().next().map(|oldest| oldest.sent + wait);
        self.tickets.next_expiry(self.ticket_ages()).into_iter().chain(reply).min()
    }

    /// Says that the client has a new address. A ticket that has been seen would link the two.
    pub(super) fn moved(&mut self) {
        self.tickets.drop_seen();
        self.awaited.clear();
    }

    /// How often the server changes its cookie key.
    pub(super) fn interval(&self) -> Duration {
        Duration::from_secs(self.params.cookie_interval.into())
    }

    fn keep_alives(&self) -> impl DoubleEndedIterator<Item = &Awaited> {
        self.awaited.iter().filter(|it| it.is_keep_alive)
    }

    /// A ticket is replaced when a quarter of the interval is left for the reply and for losses. It
    /// lapses after the least time for which a server accepts a cookie.
    fn ticket_ages(&self) -> [Duration; 2] {
        [self.interval() * 3 / 4, self.interval() * (COOKIE_KEY_WINDOW as u32 - 1)]
    }
}

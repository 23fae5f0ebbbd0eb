//! A session's request, as in `spec/src/session/server.rs`.

use super::InTurn;
use super::cookies::{open_cookie, seal_cookie};
use super::packet::{Packet, join, reply_nonce};
use super::primitives::{hash, open, seal};
use crate::handler::keys::LiveKey;
use crate::handler::{Answer, Fault, NextTicket, Opened, Server, Ticket};
use crate::secrecy::declassify;
use crate::{Key, Secret, labels};
use mctiny_params::{
    ECHO_BYTES, ID_BYTES, KEY_BYTES, Kind, MAX_DATAGRAM_BYTES, NONCE_PREFIX_BYTES,
    REQUEST_OVERHEAD, SESSION_COOKIE_BYTES, STAMP_BYTES, Suite, TAG_BYTES, TICKET_POSITION,
};

/// `K | id | stamp`. A first ticket has Z for K, and no stamp.
type Content = Secret<{ KEY_BYTES + ID_BYTES + STAMP_BYTES }>;

pub struct Request {
    client: usize,
    stamp: Option<[u8; STAMP_BYTES]>,
    reply_key: Key,
    body_bytes: usize,
}

impl Request {
    pub fn opened<'a>(&'a self, body: &'a [u8]) -> Opened<'a> {
        let (stamp, reply_key) = (self.stamp.as_ref(), self.reply_key.expose());
        Opened { client: self.client, stamp, reply_key, body: &body[..self.body_bytes] }
    }
}

/// Opens `prefix | cookie`.
fn open_ticket(server: &Server, ticket: &[u8]) -> Result<Content, Fault> {
    let (prefix, cookie) = ticket.split_first_chunk().ok_or(Fault::Malformed)?;
    let (cookie, mut content) = ((cookie, &join(prefix, TICKET_POSITION)), Content::default());
    let derive = |key: &LiveKey| key.hashed[Suite::Plain as usize].clone();
    open_cookie(server, derive, cookie, content.expose_mut(), Fault::BadCookie).map(|()| content)
}

/// Opens `CZ | M | AE(id)`, where CZ came in the `last` reply of an exchange.
fn open_first_ticket(
    server: &Server,
    suite: Suite,
    last: Kind,
    ticket: &[u8],
) -> Result<Content, Fault> {
    let (cookie, rest) = ticket.split_at(SESSION_COOKIE_BYTES);
    let (prefix, name) = rest.split_first_chunk().ok_or(Fault::Malformed)?;
    let (cookie, mut content) = ((cookie, &reply_nonce(prefix, last, [0, 0])), Content::default());
    let (session_key, id) = content.expose_mut().split_at_mut(KEY_BYTES);
    let derive = |key: &LiveKey| key.hashed[suite as usize].clone();
    open_cookie(server, derive, cookie, session_key, Fault::BadCookie)?;
    let name_key = hash(&[labels::SESSION_NAME, session_key]);
    let is_named = open(&name_key, &join(prefix, TICKET_POSITION), name, id);
    is_named.then_some(content).ok_or(Fault::BadCookie)
}

impl InTurn {
    pub(super) fn open_request(
        &mut self,
        server: &Server,
        ticket: Ticket,
        datagram: &[u8],
    ) -> Result<Request, Fault> {
        let (kind, first) = match ticket {
            Ticket::Plain => (Kind::PlainRequest, Some((Suite::Plain, Kind::Finish))),
            Ticket::Hybrid => (Kind::HybridRequest, Some((Suite::Hybrid, Kind::Combine))),
            Ticket::Later => (Kind::Request, None),
        };
        let packet = Packet::parse(&self.params, kind, datagram)?;
        let content = match first {
            Some((suite, last)) => open_first_ticket(server, suite, last, packet.key_source),
            None => open_ticket(server, packet.key_source),
        }?;
        let (ticket_key, rest) = content.expose().split_at(KEY_BYTES);
        let &[id, mut stamp] = rest.as_chunks().0 else { unreachable!("it has those two") };
        let client = server.clients.nearest(&id).ok_or(Fault::UnknownClient)?;
        let (psk, its_id) = server.clients.key_and_id(client);
        if !its_id.equals(&Secret::from(&id)) {
            return Err(Fault::UnknownClient);
        }
        let key = hash(&[labels::SESSION_REQUEST, ticket_key, psk.expose(), packet.key_source]);
        let body_bytes = packet.open(&key, &mut self.body).or(Err(Fault::BadRequest))?;
        // The message is the application's from here on, and that need not run in constant time.
        declassify(&mut self.body[..body_bytes]);
        // A process's name is told to every client, and a serial number counts the server's
        // replies, as anyone on its link can.
        declassify(&mut stamp);
        let length = usize::from(u16::from_le_bytes([self.body[1], self.body[2]]));
        let is_message = self.body[0] == 0 && length <= datagram.len() - REQUEST_OVERHEAD;
        let is_keep_alive = self.body[0] == 1 && length == 0;
        let reply_key = hash(&[labels::SESSION_REPLY, key.expose(), packet.prefix]);
        let request =
            Request { client, stamp: first.is_none().then_some(stamp), reply_key, body_bytes };
        (is_message || is_keep_alive).then_some(request).ok_or(Fault::BadRequest)
    }
}

pub fn seal_ticket(server: &Server, job: &mut NextTicket) {
    let next_key = hash(&[labels::SESSION_STEP, job.reply_key.expose(), &job.fresh]);
    let content: [&[u8]; _] =
        [next_key.expose(), server.clients.key_and_id(job.client).1.expose(), job.stamp];
    let (prefix, cookie) = job.ticket.split_at_mut(NONCE_PREFIX_BYTES);
    prefix.copy_from_slice(&job.fresh);
    let key = &server.current.hashed[Suite::Plain as usize];
    seal_cookie(server, key, &join(&job.fresh, TICKET_POSITION), &content, cookie);
}

/// `AE(body) | the start of R | nonce`.
pub fn seal_answer(job: &mut Answer) {
    assert!((Answer::OVERHEAD..=MAX_DATAGRAM_BYTES).contains(&job.datagram.len()));
    let body_bytes = job.datagram.len() - Answer::OVERHEAD;
    let nonce = reply_nonce(job.fresh, Kind::Request, [0, 0]);
    job.datagram.copy_within(..body_bytes, TAG_BYTES);
    let (sealed, tail) = job.datagram.split_at_mut(TAG_BYTES + body_bytes);
    seal(job.reply_key, &nonce, sealed);
    tail[..ECHO_BYTES].copy_from_slice(job.echo);
    tail[ECHO_BYTES..].copy_from_slice(&nonce);
    // It is made to be sent.
    declassify(job.datagram);
}

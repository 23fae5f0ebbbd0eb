//! What a session's request computes: whose it is, whether it is new, and the next ticket.

use super::datagrams::BATCH;
use super::group::{Group, Lane, start_cookie};
use super::host::{Host, Nature};
use super::pending::{Answered, Request};
use super::reason::DropReason;
use super::replay::{Admission, Filter, Grant};
use super::scratch::{Admitted, Scratch};
use crate::labels::{self, derive};
use crate::nonce;
use crate::session::{Answer, EMPTY, MESSAGE, MESSAGE_START, parse_header};
use core::cell::Cell;
use mctiny_kernels::secrecy::declassify;
use mctiny_kernels::{Hash, Hasher, Kernels, Open, Seal};
use mctiny_params::{
    ECHO_BYTES, ID_BYTES, KeySource, NONCE_BYTES, NONCE_PREFIX_BYTES, PROCESS_BYTES,
    REQUEST_OVERHEAD, SESSION_COOKIE_BYTES, Suite, TICKET_BYTES, TICKET_POSITION,
};

impl Group<'_> {
    /// Finds the pre-shared key that the ticket names, and from that the key of the request's box.
    pub fn find_client(&mut self) {
        let (clients, is_first) =
            (self.keys.ring.clients(), self.kind.row().key != KeySource::Ticket);
        if is_first {
            self.each(Lane::open_name);
        }
        clients.prefetch::<BATCH>(self.lanes.iter_mut().map(|lane| &*lane.scratch.cookie.key_id()));
        self.each(|lane, _| {
            let client = clients.nearest(lane.scratch.cookie.key_id());
            lane.client = Some(client.ok_or(DropReason::UnknownClient)?);
            Ok(())
        });
        self.kernels.hasher.hash(self.lanes.iter_mut().map(|lane| {
            let psk = clients.key(lane.client.expect("it has one by now")).expose();
            let Scratch { cookie, packet_key, .. } = &mut *lane.scratch;
            let parts = [labels::SESSION_REQUEST, &cookie.halves()[0], psk, lane.key_source];
            Hash { parts, digest: packet_key.expose_mut() }
        }));
    }

    /// Passes each authentic request through the replay filter, and seals its next ticket.
    pub fn admit_request(&mut self) {
        self.each(|lane, _| {
            let (body, room) = (&mut lane.scratch.query_body, room(lane.packet.payload.len()));
            // The message is the application's from here on, and that need not run in constant time.
            declassify(&mut body[..MESSAGE_START + room]);
            match parse_header(body) {
                (MESSAGE, length) if length <= room => Ok(()),
                (EMPTY, 0) => Ok(()),
                _ => Err(DropReason::BadRequest),
            }
        });
        // A stranger's packets must not keep other workers from the filter.
        if self.lanes.is_empty() {
            return;
        }
        self.host.with_filter(&mut |filter| {
            self.lanes.iter_mut().for_each(|lane| lane.scratch.admitted = lane.pass(filter));
        });
        self.each(|lane, _| lane.scratch.admitted.map(drop).ok_or(DropReason::Replay));
        self.lanes.retain(|it| it.scratch.admitted.is_some_and(|it| it.nature != Nature::Resent));

        for Lane { place, packet, reply_prefix, scratch, .. } in &mut self.lanes {
            let pending = &mut scratch.pending;
            (pending.reply_prefix, pending.request_prefix) = (*reply_prefix, *packet.prefix);
            pending.room = room(packet.payload.len());
            *ticket_prefix(&mut pending.grant) =
                self.random.ticket_prefix(&mut self.kernels.boxes, *place);
        }
        derive_reply_keys(&mut self.kernels.hasher, &mut self.lanes);
        let current = self.current;
        self.kernels.boxes.seal(self.lanes.iter_mut().map(|lane| {
            let Scratch { cookie, pending, .. } = &mut *lane.scratch;
            let nonce = nonce::join(ticket_prefix(&mut pending.grant), TICKET_POSITION);
            let rest = &mut pending.grant.expose_mut()[NONCE_PREFIX_BYTES..TICKET_BYTES];
            Seal {
                key: current.hashed(Suite::Plain).expose(),
                nonce,
                plaintext: cookie.as_ref(),
                sealed: start_cookie(rest, current),
            }
        }));
    }
}

fn ticket_prefix<const N: usize>(grant: &mut crate::Secret<N>) -> &mut nonce::Prefix {
    grant.expose_mut().first_chunk_mut().expect("a ticket starts with one")
}

/// The key of each reply, and from it the K of the ticket in that reply.
fn derive_reply_keys(hasher: &mut Hasher, lanes: &mut [Lane]) {
    hasher.hash(lanes.iter_mut().map(|Lane { packet, scratch, .. }| Hash {
        parts: [labels::SESSION_REPLY, scratch.packet_key.expose(), &packet.prefix[..]],
        digest: scratch.pending.key.expose_mut(),
    }));
    hasher.hash(lanes.iter_mut().map(|lane| {
        let Scratch { cookie, pending, .. } = &mut *lane.scratch;
        let prefix = &pending.grant.expose()[..NONCE_PREFIX_BYTES];
        let parts = [labels::SESSION_STEP, pending.key.expose(), prefix];
        Hash { parts, digest: &mut cookie.halves()[0] }
    }));
}

impl Lane<'_> {
    /// Opens the key id that a first ticket holds under Z, into the place where a later one has it.
    fn open_name(&mut self, kernels: &mut Kernels) -> Result<(), DropReason> {
        let [session_key, rest] = self.scratch.cookie.halves();
        let key = derive(&mut kernels.hasher, [labels::SESSION_NAME, session_key]);
        let name = self.key_source[SESSION_COOKIE_BYTES..].split_first_chunk();
        let ((prefix, sealed), forged) = (name.expect("a ticket has one"), Cell::new(false));
        kernels.boxes.open([Open {
            key: key.expose(),
            nonce: nonce::join(prefix, TICKET_POSITION),
            sealed,
            plaintext: &mut rest[..ID_BYTES],
            forged: &forged,
        }]);
        if forged.get() { Err(DropReason::BadCookie) } else { Ok(()) }
    }

    /// Decides on the reply, if there is to be one. It copies a kept one, and stamps the new ticket of
    /// any other.
    fn pass(&mut self, filter: &mut dyn Filter) -> Option<Admitted> {
        let (kind, payload_bytes) = (self.packet.position.kind, self.packet.payload.len());
        let Scratch { cookie, query_body, pending, .. } = &mut *self.scratch;
        let ([its_process, its_serial], process) = (cookie.stamp(), filter.process());
        // A process's name is told to every client, and a serial number counts the server's replies,
        // as anyone on its link can.
        [&mut *its_process, &mut *its_serial].into_iter().for_each(|half| declassify(half));
        let is_own = kind.row().key == KeySource::Ticket && *its_process == process;
        let serial = is_own.then(|| u64::from_le_bytes(*its_serial));
        serial.inspect(|&serial| filter.acknowledge(serial));

        let nature = match (parse_header(query_body).0, serial.map(|it| (it, &mut *filter))) {
            (EMPTY, _) => Nature::KeepAlive,
            (_, None) => Nature::Elsewhere,
            (_, Some((serial, filter))) => match filter.admit(serial) {
                Admission::Fresh => Nature::Answer,
                Admission::Working => return None,
                Admission::Kept(reply) if answers(reply, payload_bytes, self.packet.prefix) => {
                    self.reply.0[..reply.len()].copy_from_slice(reply);
                    *self.reply.1 = reply.len();
                    Nature::Resent
                }
                Admission::Kept(_) | Admission::Lost => Nature::Lost,
                Admission::Forgotten => Nature::Forgotten,
            },
        };
        if nature != Nature::Resent {
            let Grant { serial: next, life } = filter.grant();
            (*its_process, *its_serial) = (process, next.to_le_bytes());
            let terms = &mut pending.grant.expose_mut()[TICKET_BYTES..];
            terms[..PROCESS_BYTES].copy_from_slice(&process);
            terms[PROCESS_BYTES] = life;
            pending.serials = [serial.unwrap_or_default(), next];
        }
        Some(Admitted { kind, payload_bytes, nature, client: self.client? })
    }
}

/// Whether a kept reply repeats this R, and is no longer than the request. A client can make two
/// requests under one ticket.
fn answers(reply: &[u8], payload_bytes: usize, prefix: &nonce::Prefix) -> bool {
    (REQUEST_OVERHEAD..=payload_bytes + NONCE_BYTES).contains(&reply.len())
        && reply[..reply.len() - NONCE_BYTES].ends_with(&prefix[..ECHO_BYTES])
}

/// The longest message whose reply is no longer than the request.
fn room(payload_bytes: usize) -> usize {
    payload_bytes + NONCE_BYTES - REQUEST_OVERHEAD
}

/// What is left to do for a request once the host has been asked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rest {
    /// There is no request, or the host has deferred it.
    Nothing,
    /// It gets no reply, and the application has not taken its message.
    Refuse(DropReason),
    /// Its reply is a kept one.
    Send,
    /// Its reply's body has this length.
    Seal(usize),
}

impl Scratch {
    /// Writes the body of a request's reply, with the host's answer if there is a message for it.
    pub fn ask(&mut self, place: usize, host: &mut dyn Host) -> Rest {
        let Some(Admitted { nature, client, .. }) = self.admitted else { return Rest::Nothing };
        if !host.serves(client) {
            return Rest::Refuse(DropReason::UnknownClient);
        }
        let Scratch { query_body, reply_body, pending, .. } = self;
        let answer = match nature {
            Nature::Resent => return Rest::Send,
            Nature::Elsewhere => Answer::Elsewhere,
            Nature::Lost => Answer::Lost,
            Nature::Forgotten => Answer::Forgotten,
            Nature::KeepAlive | Nature::Challenge { .. } => Answer::Empty,
            Nature::Answer => {
                let (head, rest) = query_body.split_at(MESSAGE_START);
                let (id, message) =
                    (head.last_chunk().expect("it ends with one"), &rest[..parse_header(head).1]);
                let (room, mut outcome) = (pending.room, Answered::No);
                let answered = &mut outcome;
                host.answer(
                    place,
                    Request { message, id, client, room, pending, reply_body, answered },
                );
                match outcome {
                    Answered::No => Answer::Empty,
                    Answered::Now(body_bytes) => return Rest::Seal(body_bytes),
                    Answered::Later => return Rest::Nothing,
                    Answered::Declined => return Rest::Refuse(DropReason::Busy),
                }
            }
        };
        Rest::Seal(pending.write_body(answer, reply_body))
    }
}

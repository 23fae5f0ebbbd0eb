//! What a session's request computes: whose it is, whether it is new, and the next ticket.

use super::group::{Group, start_cookie};
use super::host::Host;
use super::pending::{Answered, Request};
use super::reason::DropReason;
use super::replay::{Admission, Origin};
use super::scratch::{Admitted, Scratch};
use crate::cookie_keys::slot_of;
use crate::labels::{self, derive};
use crate::nonce;
use crate::session::{Answer, EMPTY, MESSAGE, parse_header, xor_into};
use mctiny_kernels::secrecy::declassify;
use mctiny_kernels::{Hash, Seal};
use mctiny_params::{
    FIRST_TICKET_BYTES, ID_BYTES, KeySource, MESSAGE_HEADER_BYTES, NONCE_BYTES, REQUEST_OVERHEAD,
    Suite, TICKET_POSITION,
};

impl Group<'_> {
    /// Finds the pre-shared key that the ticket names. A first ticket holds Z, from which come the
    /// mask on the id and the request's key.
    pub fn find_client(&mut self) {
        let (clients, is_first) =
            (self.keys.ring.clients(), self.kind.row().key != KeySource::Ticket);
        self.each(|lane, kernels| {
            let [key, rest] = lane.scratch.cookie.halves();
            let id = rest.first_chunk_mut::<ID_BYTES>().expect("an id is shorter than a key");
            if is_first {
                id.copy_from_slice(&lane.key_source[FIRST_TICKET_BYTES - ID_BYTES..]);
                xor_into(id, derive(&mut kernels.hasher, [labels::SESSION_MASK, key]).expose());
            }
            // An id is no key, and the application is told whose a request is.
            declassify(id);
            lane.client = clients.find(id).ok_or(DropReason::UnknownClient)?;
            if is_first {
                let parts = [labels::SESSION_START, key, clients.keys()[lane.client].expose()];
                lane.scratch.packet_key = derive(&mut kernels.hasher, parts.map(|part| &part[..]));
            }
            Ok(())
        });
    }

    /// Passes each authentic request through the replay filter, and seals its next ticket.
    pub fn admit_request(&mut self) {
        let (kind, current, clients) = (self.kind, self.current, self.keys.ring.clients());
        self.each(|lane, _| {
            let (body, room) = (&mut lane.scratch.query_body, room(lane.packet.payload.len()));
            // The message is the application's from here on, and that need not run in constant time.
            declassify(&mut body[..MESSAGE_HEADER_BYTES + room]);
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
            for lane in &mut self.lanes {
                let stamp = lane.scratch.cookie.halves()[1].last_chunk_mut().expect("it has room");
                // A stamp is a count of the server's replies, which anyone on its link can make.
                declassify(stamp);
                let key = lane.cookie_key.expect("it opened the ticket");
                let origin = Origin {
                    stamp: (kind.row().key == KeySource::Ticket).then_some(*stamp),
                    slot: slot_of(key.index_byte),
                    key_name: key.name,
                };
                let admission = filter.admit(&origin, lane.packet.prefix);
                if admission != Admission::Replay {
                    *stamp = filter.stamp();
                    let (payload_bytes, client) = (lane.packet.payload.len(), lane.client);
                    let is_stale = admission == Admission::Stale;
                    lane.scratch.admitted =
                        Some(Admitted { kind, payload_bytes, is_stale, client });
                }
            }
        });
        self.each(|lane, _| lane.scratch.admitted.map(drop).ok_or(DropReason::Replay));

        self.kernels.hasher.hash(self.lanes.iter_mut().map(|lane| Hash {
            parts: [
                labels::SESSION_STEP,
                lane.scratch.packet_key.expose(),
                clients.keys()[lane.client].expose(),
                &lane.packet.prefix[..],
            ],
            digest: lane.scratch.pending.key.expose_mut(),
        }));
        self.kernels.boxes.seal(self.lanes.iter_mut().map(|lane| {
            let Scratch { cookie, pending, .. } = &mut *lane.scratch;
            (pending.reply_prefix, pending.request_prefix) =
                (lane.reply_prefix, *lane.packet.prefix);
            pending.room = room(lane.packet.payload.len());
            cookie.halves()[0] = *pending.key.expose();
            let ticket = pending.ticket.expose_mut();
            let (prefix, rest) = ticket.split_first_chunk_mut().expect("a ticket holds a prefix");
            *prefix = self.random.ticket_prefix(lane.place);
            Seal {
                key: current.hashed(Suite::Plain).expose(),
                nonce: nonce::join(prefix, TICKET_POSITION),
                plaintext: cookie.as_ref(),
                sealed: start_cookie(rest, current),
            }
        }));
    }
}

/// The longest message whose reply is no longer than the request.
fn room(payload_bytes: usize) -> usize {
    payload_bytes + NONCE_BYTES - REQUEST_OVERHEAD
}

impl Scratch {
    /// Writes the body of a request's reply, with the host's answer if there is a message for it, and
    /// returns that body's length. There is none without a request, or if it is refused or deferred.
    pub fn ask(&mut self, place: usize, host: &mut dyn Host) -> Option<usize> {
        let Admitted { kind, is_stale, client, .. } = self.admitted?;
        if !host.serves(client) {
            host.report(place, Some(kind), Err(DropReason::UnknownClient));
            return None;
        }
        let Scratch { query_body, reply_body, pending, .. } = self;
        let mut answered = Answered::No;
        if let (false, (MESSAGE, length)) = (is_stale, parse_header(query_body)) {
            let message = &query_body[MESSAGE_HEADER_BYTES..][..length];
            let (room, answered) = (pending.room, &mut answered);
            host.answer(place, Request { message, client, room, pending, reply_body, answered });
        }
        match answered {
            Answered::No if is_stale => Some(pending.write_body(Answer::Stale, reply_body)),
            Answered::No => Some(pending.write_body(Answer::Empty, reply_body)),
            Answered::Now(body_bytes) => Some(body_bytes),
            Answered::Later => None,
        }
    }
}

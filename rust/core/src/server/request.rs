//! A batch's requests between the handler's steps: whether each is new, and what its answer is.
//!
//! A message waits for the application in the room of its reply, whose length stays 0 until the
//! handler has sealed something there.

use super::batch::Batch;
use super::datagrams::{BATCH, Datagrams};
use super::host::{Host, Nature, Reply};
use super::pending::{Pending, Request};
use super::reason::DropReason;
use super::replay::{Admission, Filter, Grant};
use crate::Secret;
use crate::nonce::Prefix;
use crate::session::{Answer, MESSAGE, MESSAGE_START, parse_header};
use alloc::boxed::Box;
use arrayvec::ArrayVec;
use mctiny_kernels::Handler;
use mctiny_kernels::handler::{NextTicket, Opened, Places, Ticket};
use mctiny_kernels::secrecy::wipe;
use mctiny_params::{
    Kind, MAX_MESSAGE_BYTES, MESSAGE_HEADER_BYTES, MESSAGE_ID_BYTES, NONCE_BYTES, PROCESS_BYTES,
    REQUEST_OVERHEAD, STAMP_BYTES, TICKET_BYTES,
};

/// An authentic request.
pub(super) struct Held {
    kind: Kind,
    client: usize,
    /// Its ticket's, and once it is admitted the next ticket's.
    stamp: Option<[u8; STAMP_BYTES]>,
    /// The bytes of its message and that message's id. A keep-alive has none.
    message_bytes: usize,
    /// Its datagram's, which no reply exceeds.
    length: usize,
    /// It is decided when the request is admitted.
    nature: Nature,
    pub pending: Pending,
}

impl Default for Held {
    fn default() -> Held {
        let (kind, nature, pending) = (Kind::Request, Nature::Answer, Pending::default());
        Held { kind, client: 0, stamp: None, message_bytes: 0, length: 0, nature, pending }
    }
}

pub(super) struct Requests {
    /// One for each place of a batch.
    pub held: Box<[Held]>,
    /// The places that have a request.
    places: Places,
}

impl Requests {
    pub fn new() -> Requests {
        Requests { held: (0..BATCH).map(|_| Held::default()).collect(), places: Places::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    /// Holds those of a kind's requests that are authentic.
    #[inline(never)]
    pub fn open(&mut self, batch: &mut Batch, kind: Kind, ticket: Ticket, places: Places) {
        let Batch { handler, server, queries, replies, host, .. } = batch;
        let order: ArrayVec<_, BATCH> = places.collect();
        let datagrams: ArrayVec<_, BATCH> = places.map(|place| queries[place]).collect();
        handler.open_requests(server, ticket, &datagrams, &mut |index, outcome| {
            let place = order[index];
            match outcome {
                Ok(request) => {
                    self.held[place].take(kind, datagrams[index], request, replies.room(place));
                    self.places.insert(place);
                }
                Err(fault) => host.report(place, Some(kind), Err(fault.into())),
            }
        });
    }

    /// Passes each through the replay filter, and seals its next ticket.
    #[inline(never)]
    pub fn admit(&mut self, batch: &mut Batch) {
        // A stranger's packets must not keep other workers from the filter.
        if self.is_empty() {
            return;
        }
        let Batch { handler, server, random, replies, host, .. } = batch;
        let mut refused = self.places;
        host.with_filter(&mut |filter| {
            for place in self.places {
                if self.held[place].pass(filter, place, replies) {
                    refused.remove(place);
                }
            }
        });
        for place in refused {
            host.report(place, Some(self.held[place].kind), Err(DropReason::Replay));
            self.erase(place, replies);
        }

        let places: Places =
            self.places.filter(|&place| self.held[place].nature != Nature::Resent).collect();
        if places.is_empty() {
            return;
        }
        let mut prefixes = [[Prefix::default(); 2]; BATCH];
        random.prefixes(&mut ***handler, places, &mut prefixes);
        let held = self.held.iter_mut().enumerate().filter(|(place, _)| places.contains(*place));
        let mut jobs = ArrayVec::<_, BATCH>::new();
        for ((_, Held { client, stamp, pending, .. }), &[reply_prefix, fresh]) in
            held.zip(&prefixes)
        {
            let stamp = stamp.as_ref().expect("the filter has given it one");
            pending.reply_prefix = reply_prefix;
            let ticket = pending.grant.expose_mut().first_chunk_mut().expect("it starts with one");
            jobs.push(NextTicket {
                client: *client,
                reply_key: &pending.key,
                stamp,
                fresh,
                ticket,
            });
        }
        handler.seal_tickets(server, &mut jobs);
    }

    /// Asks the host for each message's answer, seals the replies, and erases the rest.
    pub fn finish(&mut self, handler: &mut Handler, replies: &mut Datagrams, host: &mut dyn Host) {
        self.places.for_each(|place| host.prefetch(self.held[place].client));
        let (mut rests, mut message) = ([Rest::Send; BATCH], Message::default());
        for place in self.places {
            rests[place] = self.held[place].ask(place, replies.room(place), &mut message, host);
        }
        let mut jobs = ArrayVec::<_, BATCH>::new();
        for ((rest, held), (room, length)) in rests.iter().zip(&self.held).zip(replies.rooms()) {
            if let &Rest::Seal(bytes) = rest {
                *length = bytes;
                jobs.push(held.pending.seal(&mut room[..bytes]));
            }
        }
        handler.seal_answers(&mut jobs);
        handler.wipe();
        drop(jobs);

        host.with_filter(&mut |filter| {
            for place in self.places {
                let Held { nature, pending, .. } = &self.held[place];
                match (nature, rests[place]) {
                    (Nature::Answer, Rest::Seal(_)) => pending.finish(filter, replies.get(place)),
                    (Nature::Answer, Rest::Refuse) => filter.release(pending.serials[0]),
                    _ => {}
                }
            }
        });
        for place in self.places {
            let Held { kind, nature, .. } = self.held[place];
            match rests[place] {
                Rest::Refuse => {
                    self.erase(place, replies);
                    host.report(place, Some(kind), Err(DropReason::UnknownClient));
                }
                Rest::Send | Rest::Seal(_) => {
                    self.forget(place);
                    let datagram = replies.get(place);
                    let reply = Reply { kind, datagram, session_key: None, nature };
                    host.report(place, Some(kind), Ok(reply));
                }
            }
        }
    }

    /// Erases all that is held, and sends none of it.
    pub fn abandon(&mut self, replies: &mut Datagrams) {
        self.places.for_each(|place| self.erase(place, replies));
    }

    /// Erases a request, and whatever lies in the room of its reply.
    fn erase(&mut self, place: usize, replies: &mut Datagrams) {
        wipe(&mut replies.room(place)[..self.held[place].length]);
        replies.lengths[place] = 0;
        self.forget(place);
    }

    fn forget(&mut self, place: usize) {
        self.held[place] = Held::default();
        self.places.remove(place);
    }
}

/// A message's id, and then the message.
type Message = Secret<{ MESSAGE_ID_BYTES + MAX_MESSAGE_BYTES }>;

/// What is left to do for a request once the host has been asked.
#[derive(Clone, Copy)]
enum Rest {
    /// Its client is no longer served, so it gets no reply, and the application has not seen it.
    Refuse,
    /// There is nothing to seal, since its reply is a kept one.
    Send,
    /// Its reply's body is written, and the reply will have this length.
    Seal(usize),
}

impl Held {
    fn take(&mut self, kind: Kind, datagram: &[u8], request: Opened, room: &mut [u8]) {
        let message = match parse_header(request.body) {
            (MESSAGE, length) => &request.body[MESSAGE_HEADER_BYTES..MESSAGE_START + length],
            _ => &[],
        };
        room[..message.len()].copy_from_slice(message);
        (self.kind, self.client, self.stamp) = (kind, request.client, request.stamp.copied());
        (self.message_bytes, self.length) = (message.len(), datagram.len());
        let (pending, nonce) = (&mut self.pending, &datagram[datagram.len() - NONCE_BYTES..]);
        *pending.key.expose_mut() = *request.reply_key;
        pending.echo = *nonce.first_chunk().expect("an echo is shorter than a nonce");
        pending.room = datagram.len() - REQUEST_OVERHEAD;
    }

    /// Decides on the reply, and returns whether there is to be one. It copies a kept one, and stamps
    /// the new ticket of any other.
    fn pass(&mut self, filter: &mut dyn Filter, place: usize, replies: &mut Datagrams) -> bool {
        let process = filter.process();
        let serial =
            self.stamp.as_ref().and_then(|stamp| stamp.strip_prefix(&process)?.first_chunk());
        let serial = serial.map(|&bytes| u64::from_le_bytes(bytes));
        serial.inspect(|&serial| filter.acknowledge(serial));
        self.nature = match serial {
            _ if self.message_bytes == 0 => Nature::KeepAlive,
            None => Nature::Elsewhere,
            Some(serial) => match filter.admit(serial) {
                Admission::Fresh => Nature::Answer,
                Admission::Working => return false,
                Admission::Kept(reply) if self.is_answered_by(reply) => {
                    wipe(&mut replies.room(place)[..core::mem::take(&mut self.message_bytes)]);
                    replies.set(place, reply);
                    self.nature = Nature::Resent;
                    return true;
                }
                Admission::Kept(_) | Admission::Lost => Nature::Lost,
                Admission::Forgotten => Nature::Forgotten,
            },
        };
        let Grant { serial: next, life } = filter.grant();
        let stamp = self.stamp.insert([0; _]);
        stamp.copy_from_slice([process, next.to_le_bytes()].as_flattened());
        let terms = &mut self.pending.grant.expose_mut()[TICKET_BYTES..];
        terms[..PROCESS_BYTES].copy_from_slice(&process);
        terms[PROCESS_BYTES] = life;
        self.pending.serials = [serial.unwrap_or_default(), next];
        true
    }

    /// Whether a kept reply repeats this R, and is no longer than the request. A client can make two
    /// requests under one ticket.
    fn is_answered_by(&self, reply: &[u8]) -> bool {
        (REQUEST_OVERHEAD..=self.length).contains(&reply.len())
            && reply[..reply.len() - NONCE_BYTES].ends_with(&self.pending.echo)
    }

    /// Replaces the message in `reply_body` with the body of the reply, which has the host's answer
    /// if the message is for it. The host reads the message from `copy`.
    fn ask(
        &self,
        place: usize,
        reply_body: &mut [u8],
        copy: &mut Message,
        host: &mut dyn Host,
    ) -> Rest {
        let Held { client, nature, ref pending, .. } = *self;
        if !host.serves(client) {
            return Rest::Refuse;
        }
        let copy = &mut copy.expose_mut()[..self.message_bytes];
        copy.copy_from_slice(&reply_body[..copy.len()]);
        wipe(&mut reply_body[..copy.len()]);
        let answer = match nature {
            Nature::Resent => return Rest::Send,
            Nature::Elsewhere => Answer::Elsewhere,
            Nature::Lost => Answer::Lost,
            Nature::Forgotten => Answer::Forgotten,
            Nature::KeepAlive | Nature::Challenge { .. } => Answer::Empty,
            Nature::Answer => {
                let (id, message) = copy.split_first_chunk().expect("a message has an id");
                let (room, mut length) = (pending.room, None);
                let reply_bytes = &mut length;
                host.answer(
                    place,
                    Request { message, id, client, room, pending, reply_body, reply_bytes },
                );
                match length {
                    Some(length) => return Rest::Seal(length),
                    None => Answer::Empty,
                }
            }
        };
        Rest::Seal(pending.write_body(answer, reply_body))
    }
}

//! The Jasmin handler's steps: putting each input in its slot, and handing out each result.
//!
//! A call may overwrite any slot of any lane but the ring's, so each group of lanes is loaded,
//! run and read before the next. All lanes of a call have one length, if its step takes any.
//! `Step::Request` leaves the lanes that it is not given, so one group can have several lengths.

mod costly;
mod extent;
mod record;
mod records;

use super::{
    Access, Answer, Answered, Cheap, Fault, MAX_STREAM_BYTES, NextTicket, Opened, Places, Query,
    Server, Steps, Streams, Ticket,
};
use crate::secrecy::declassify;
use crate::{Backend, Key, Unavailable};
use arrayvec::ArrayVec;
use mctiny_params::workspace::{Flag, LANES, Slot, Step};
use mctiny_params::{
    ID_BYTES, KEY_BYTES, Kind, MAX_DATAGRAM_BYTES, NONCE_BYTES, Params, REQUEST_OVERHEAD, Suite,
    TAG_BYTES, TICKET_BYTES,
};
use record::Record;
use records::Records;

pub struct Lanes {
    params: Params,
    records: Records,
    /// The place of the pre-shared key that the last query 0 has named.
    named_client: usize,
}

/// A number that sorts a datagram by its length first, and has its index in its lowest byte.
type Rank = u64;

/// Blocks share work with a neighbour of equal C0, and more if their column is equal too. The end
/// of C0 tells honest exchanges apart.
fn rank_of_query(index: usize, datagram: &[u8]) -> Rank {
    let Some([a, b, c, d, .., column]) = datagram.last_chunk::<{ 4 + NONCE_BYTES }>() else {
        return rank(index, datagram.len());
    };
    rank(index, datagram.len()) | u64::from_be_bytes([0, 0, *a, *b, *c, *d, *column, 0])
}

fn rank(index: usize, length: usize) -> Rank {
    (length.min(u16::MAX.into()) as u64) << 48 | index as u64
}

/// Passes the indices below `count` to `run`, in groups that one call can take.
#[inline]
fn in_groups(count: usize, rank: impl Fn(usize, usize) -> Rank, mut run: impl FnMut(&[usize])) {
    for start in (0..count).step_by(LANES) {
        let (len, mut ranks, mut indices) = (LANES.min(count - start), [0; LANES], [0; LANES]);
        let ranks = &mut ranks[..len];
        ranks.iter_mut().enumerate().for_each(|(at, slot)| *slot = rank(at, start + at));
        ranks.sort_unstable();
        for group in ranks.chunk_by(|a, b| a >> 48 == b >> 48) {
            group
                .iter()
                .zip(&mut indices)
                .for_each(|(rank, at)| *at = start + *rank as u8 as usize);
            run(&indices[..group.len()]);
        }
    }
}

#[inline(always)]
fn answered(record: Record<'_>, kind: Kind, length: usize) -> Answered<'_> {
    let session_key = matches!(kind, Kind::Finish | Kind::Combine)
        .then(|| Key::from(record.get(Slot::SessionKey, 0)));
    Answered { datagram: record.reply(length), session_key }
}

impl Lanes {
    pub fn new(params: &Params, backend: Backend) -> Result<Lanes, Unavailable> {
        Ok(Lanes { params: *params, records: Records::new(params, backend)?, named_client: 0 })
    }

    /// Loads the server's cookie keys, and returns the flags that describe it.
    fn start(&mut self, server: &Server) -> u32 {
        self.records.load_ring(server);
        let flags = [
            (Flag::ServesPlain, server.served[Suite::Plain as usize]),
            (Flag::ServesHybrid, server.served[Suite::Hybrid as usize]),
            (Flag::Confirmation, self.params.kem.confirmation_bytes() > 0),
            (Flag::NeedsPsk, server.access != Access::Anyone),
            (Flag::NamedKeys, server.access == Access::NamedKeys),
        ];
        flags.into_iter().filter(|(_, is_set)| *is_set).map(|(flag, _)| flag as u32).sum()
    }

    fn load_client(&mut self, server: &Server, lane: usize, client: usize) {
        let (key, id) = server.clients.key_and_id(client);
        let mut record = self.records.lane(lane);
        record.put(Slot::Psk, key.expose());
        record.put(Slot::PskId, id.expose());
    }

    /// Gives each of `lanes` the pre-shared key for the id in its ticket, and notes its place.
    /// Returns the lanes that have one.
    fn find_clients(&mut self, server: &Server, lanes: Places, clients: &mut [usize]) -> Places {
        let id = |lane| self.records.id(lane);
        server.clients.prefetch(&lanes.map(id).collect::<ArrayVec<_, LANES>>());
        let mut found = Places::default();
        for lane in lanes {
            if let Some(client) = server.clients.nearest(self.records.id(lane)) {
                self.load_client(server, lane, client);
                clients[lane] = client;
                found.insert(lane);
            }
        }
        found
    }

    /// Opens the requests in the `waiting` lanes, which have their keys, with one call for each
    /// length. Returns the lanes that pass.
    fn open_by_length(&mut self, mut waiting: Places, datagrams: &[&[u8]], flags: u32) -> Places {
        let mut passed = Places::default();
        while let Some(length) = waiting.clone().next().map(|first| datagrams[first].len()) {
            let alike = waiting.filter(|&lane| datagrams[lane].len() == length).collect();
            passed |= self.records.run(alike, Step::Request, length, flags);
            waiting = waiting - alike;
        }
        passed
    }
}

impl Steps for Lanes {
    fn answer(
        &mut self,
        server: &Server,
        step: Cheap,
        queries: &[Query],
        done: &mut dyn FnMut(usize, Result<Answered, Fault>),
    ) {
        let (step, kind) = match step {
            Cheap::Block => (Step::Block, Kind::Block),
            Cheap::Piece => (Step::Piece, Kind::Piece),
            Cheap::Finish => (Step::Finish, Kind::Finish),
        };
        let (flags, reply_bytes) = (self.start(server), self.params.reply_bytes(kind));
        let rank = |at, index: usize| rank_of_query(at, queries[index].datagram);
        in_groups(queries.len(), rank, |group| {
            for (mut record, &index) in self.records.lanes().zip(group) {
                record.put(Slot::Fresh, queries[index].fresh);
                record.put_datagram(queries[index].datagram);
            }
            let (lanes, length) = (Places::first(group.len()), queries[group[0]].datagram.len());
            let passed = self.records.run(lanes, step, length, flags);
            for (lane, (record, &index)) in self.records.lanes().zip(group).enumerate() {
                if passed.contains(lane) {
                    done(index, Ok(answered(record, kind, reply_bytes)));
                }
            }
            (lanes - passed).for_each(|lane| done(group[lane], Err(self.records.fault(lane))));
        });
    }

    fn open_requests(
        &mut self,
        server: &Server,
        ticket: Ticket,
        datagrams: &[&[u8]],
        done: &mut dyn FnMut(usize, Result<Opened, Fault>),
    ) {
        let step = match ticket {
            Ticket::Plain => Step::PlainTicket,
            Ticket::Hybrid => Step::HybridTicket,
            Ticket::Later => Step::Ticket,
        };
        let flags = self.start(server);
        for (start, group) in (0..).step_by(LANES).zip(datagrams.chunks(LANES)) {
            let (mut loaded, mut longest, mut clients) = (Places::default(), 0, [0; LANES]);
            for (lane, datagram) in group.iter().enumerate() {
                // The first two steps take no length, and would read past a shorter datagram.
                if (REQUEST_OVERHEAD..=MAX_DATAGRAM_BYTES).contains(&datagram.len()) {
                    self.records.lane(lane).put_datagram(datagram);
                    loaded.insert(lane);
                    longest = longest.max(datagram.len());
                }
            }
            // The length only tells the records how much there is to wipe.
            let opened = self.records.run(loaded, step, longest, flags);
            let found = self.find_clients(server, opened, &mut clients);
            let keyed = self.records.run(found, Step::RequestKeys, longest, flags);
            let passed = self.open_by_length(keyed, group, flags);
            for (lane, datagram) in group.iter().enumerate() {
                if !passed.contains(lane) {
                    let fault = if !loaded.contains(lane) {
                        Fault::Malformed
                    } else if (opened - found).contains(lane) {
                        Fault::UnknownClient
                    } else {
                        self.records.fault(lane)
                    };
                    done(start + lane, Err(fault));
                    continue;
                }
                let mut record = self.records.lane(lane);
                let body = ..datagram.len() - TAG_BYTES - TICKET_BYTES - NONCE_BYTES;
                let stamp = KEY_BYTES + ID_BYTES..2 * KEY_BYTES;
                // The message is the application's from here on, and that need not run in constant
                // time.
                declassify(&mut record.packet[body]);
                // A process's name is told to every client, and a serial number counts the server's
                // replies, as anyone on its link can.
                declassify(&mut record.slot(Slot::Content)[stamp.clone()]);
                let request = Opened {
                    client: clients[lane],
                    stamp: (ticket == Ticket::Later)
                        .then(|| record.get(Slot::Content, stamp.start)),
                    reply_key: record.get(Slot::ReplyKey, 0),
                    body: &record.packet[body],
                };
                done(start + lane, Ok(request));
            }
        }
    }

    fn seal_tickets(&mut self, server: &Server, jobs: &mut [NextTicket]) {
        let (flags, records) = (self.start(server), &mut self.records);
        for group in jobs.chunks_mut(LANES) {
            for (lane, job) in group.iter().enumerate() {
                let mut record = records.lane(lane);
                record.put(Slot::ReplyKey, job.reply_key.expose());
                record.put(Slot::Fresh, &job.fresh);
                let half = &mut record.slot(Slot::Content)[KEY_BYTES..2 * KEY_BYTES];
                half[..ID_BYTES].copy_from_slice(server.clients.key_and_id(job.client).1.expose());
                half[ID_BYTES..].copy_from_slice(job.stamp);
            }
            records.run(Places::first(group.len()), Step::NextTicket, 0, flags);
            for (lane, job) in group.iter_mut().enumerate() {
                *job.ticket = *records.lane(lane).get(Slot::Renewed, 0);
            }
        }
    }

    fn seal_answers(&mut self, jobs: &mut [Answer]) {
        let records = &mut self.records;
        for jobs in jobs.chunks_mut(LANES) {
            let lengths: ArrayVec<_, LANES> = jobs.iter().map(|job| job.datagram.len()).collect();
            let rank = |at, index: usize| rank(at, lengths[index]);
            in_groups(jobs.len(), rank, |group| {
                let length = lengths[group[0]];
                assert!((Answer::OVERHEAD..=MAX_DATAGRAM_BYTES).contains(&length));
                let body_bytes = length - Answer::OVERHEAD;
                for (lane, job) in group.iter().map(|&index| &jobs[index]).enumerate() {
                    let mut record = records.lane(lane);
                    record.text[..body_bytes].copy_from_slice(&job.datagram[..body_bytes]);
                    record.put(Slot::ReplyKey, job.reply_key.expose());
                    record.put(Slot::Echo, job.echo);
                    record.put(Slot::Fresh, job.fresh);
                }
                let lanes = Places::first(group.len());
                // A lane that had failed would still hold an earlier plaintext.
                assert_eq!(records.run(lanes, Step::Answer, body_bytes, 0), lanes);
                for (lane, &index) in group.iter().enumerate() {
                    jobs[index].datagram.copy_from_slice(records.lane(lane).reply(length));
                }
            });
        }
    }
}

impl Streams for Lanes {
    fn stream(&mut self, key: &Key, nonce: &[u8; NONCE_BYTES], output: &mut [u8]) {
        assert!(output.len() <= MAX_STREAM_BYTES, "keystream longer than MAX_STREAM_BYTES");
        output.copy_from_slice(self.records.staging().stream(key, nonce, output.len()));
    }

    fn seed_is_valid(&mut self, seed: &Key) -> bool {
        self.records.staging().seed_is_valid(seed)
    }
}

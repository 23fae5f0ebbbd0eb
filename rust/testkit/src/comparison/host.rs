//! The surroundings of the driver's endpoint, which decide as the spec's inputs say.

use super::{Answered, Query, Verdict};
use mctiny::params::{NONCE_BYTES, NONCE_PREFIX_BYTES};
use mctiny::{Backend, Kind};
use mctiny_core::kernels::{Boxes, hash_public};
use mctiny_core::nonce::Prefix;
use mctiny_core::server::{Admission, Datagrams, Filter, Host, Origin, Outcome};
use mctiny_core::server::{Pending, Reply, Request, Stamp};
use mctiny_core::session::Answer;
use mctiny_spec::{endpoint, session as spec};

pub fn prefix_of(datagram: &[u8]) -> Option<&[u8]> {
    datagram.last_chunk::<NONCE_BYTES>().map(|nonce| &nonce[..NONCE_PREFIX_BYTES])
}

pub fn admission(batch: &[Query], prefix: Option<&[u8]>) -> endpoint::Admission {
    batch.iter().find(|query| prefix_of(&query.datagram) == prefix).unwrap().inputs.admission
}

fn answer(query: &Query) -> Answer<'_> {
    match &query.inputs.answer {
        spec::Answer::Message(bytes) => Answer::Message(bytes),
        spec::Answer::Empty => Answer::Empty,
        spec::Answer::Stale => Answer::Stale,
        spec::Answer::TooLong(length) => Answer::TooLong(*length),
    }
}

/// It answers every other message after its batch.
pub struct Recorder<'a> {
    backend: Backend,
    batch: &'a [Query],
    public_keys: &'a [Vec<u8>],
    verdicts: Vec<Option<Verdict>>,
    asked: Vec<Option<(Vec<u8>, usize)>>,
    deferred: Vec<(usize, Pending)>,
}

impl<'a> Recorder<'a> {
    pub fn new(backend: Backend, batch: &'a [Query], public_keys: &'a [Vec<u8>]) -> Recorder<'a> {
        let (verdicts, asked) = (vec![None; batch.len()], vec![None; batch.len()]);
        Recorder { backend, batch, public_keys, verdicts, asked, deferred: Vec::new() }
    }

    /// `sent` is what the endpoint has left for the socket.
    pub fn verdicts(mut self, sent: &Datagrams) -> Vec<Verdict> {
        for (place, verdict) in self.verdicts.iter().enumerate() {
            let reply = verdict.iter().flatten().next().map_or(&[][..], |it| &it.reply);
            assert_eq!(sent.get(place), reply);
        }
        for (place, pending) in std::mem::take(&mut self.deferred) {
            let (query, mut room) = (&self.batch[place], [0; _]);
            let boxes = &mut Boxes::new(self.backend).unwrap();
            let length = pending.reply(boxes, answer(query), &mut room);
            let kind =
                Kind::ALL.into_iter().find(|it| query.datagram.ends_with(&it.row().position[0]));
            let (kind, datagram) = (kind.unwrap(), &room[..length]);
            self.record(place, Ok(Reply { kind, datagram, session_key: None, is_stale: false }));
        }
        self.verdicts.into_iter().map(|verdict| verdict.expect("reported")).collect()
    }

    fn record(&mut self, place: usize, outcome: Outcome) {
        let verdict = outcome.map(|Reply { kind, datagram, session_key, .. }| {
            assert!(datagram.len() <= self.batch[place].datagram.len(), "a reply amplifies");
            let session_key = session_key.map(|key| *key.expose());
            Answered { kind, reply: datagram.into(), session_key, asked: self.asked[place].take() }
        });
        assert!(self.asked[place].is_none(), "a dropped request reached the application");
        assert!(self.verdicts[place].replace(verdict).is_none(), "reported twice");
    }
}

impl Host for Recorder<'_> {
    fn report(&mut self, place: usize, _kind: Option<Kind>, outcome: Outcome) {
        self.record(place, outcome);
    }

    fn with_filter(&mut self, work: &mut dyn FnMut(&mut dyn Filter)) {
        work(self);
    }

    fn answer(&mut self, place: usize, request: Request) {
        self.asked[place] = Some((request.message.into(), request.client));
        match place % 2 {
            0 => request.reply(answer(&self.batch[place])),
            _ => self.deferred.push((place, request.defer())),
        }
    }

    fn read_public_key(&self, hash: &[u8; 32], offset: u32, room: &mut [u8]) -> Option<u32> {
        let key = self.public_keys.iter().find(|key| hash_public(key) == *hash)?;
        room.iter_mut().zip(key.get(offset as usize..)?).for_each(|(to, from)| *to = *from);
        Some(key.len() as u32)
    }
}

impl Filter for Recorder<'_> {
    fn admit(&mut self, _origin: &Origin, prefix: &Prefix) -> Admission {
        match admission(self.batch, Some(prefix)) {
            endpoint::Admission::Fresh => Admission::Fresh,
            endpoint::Admission::Stale => Admission::Stale,
            endpoint::Admission::Replay => Admission::Replay,
        }
    }

    fn stamp(&mut self) -> Stamp {
        self.batch[0].inputs.stamp
    }
}

//! The surroundings of the driver's endpoint, which decide as the spec's inputs say.

use super::filter::{Plan, Planned, Told};
use super::{Answered, Asked, Query, Verdict};
use mctiny::Kind;
use mctiny_core::kernels::hash_public;
use mctiny_core::server::{Datagrams, Filter, Host, Outcome, Reply, Request};
use mctiny_core::session::Answer;
use mctiny_spec::session as spec;
use std::{net::IpAddr, time::Duration};

fn answer(query: &Query) -> Answer<'_> {
    match &query.inputs.answer {
        spec::Answer::Message(bytes) => Answer::Message(bytes),
        spec::Answer::Empty => Answer::Empty,
        spec::Answer::Elsewhere => Answer::Elsewhere,
        spec::Answer::TooLong(length) => Answer::TooLong(*length),
        spec::Answer::Lost => Answer::Lost,
        spec::Answer::Forgotten => Answer::Forgotten,
    }
}

pub struct Recorder<'a> {
    batch: &'a [Query],
    public_keys: &'a [Vec<u8>],
    filter: Planned<'a>,
    verdicts: Vec<Option<Verdict>>,
    asked: Vec<Option<Asked>>,
}

impl<'a> Recorder<'a> {
    pub fn new(batch: &'a [Query], plan: &'a Plan, public_keys: &'a [Vec<u8>]) -> Recorder<'a> {
        let (verdicts, asked) = (vec![None; batch.len()], vec![None; batch.len()]);
        Recorder { batch, public_keys, filter: Planned::new(plan), verdicts, asked }
    }

    /// `sent` is what the endpoint has left for the socket. The filter's calls come sorted.
    pub fn verdicts(mut self, sent: &Datagrams) -> (Vec<Verdict>, Vec<Told>) {
        for (place, verdict) in self.verdicts.iter().enumerate() {
            let reply = verdict.iter().flatten().next().map_or(&[][..], |it| &it.reply);
            assert_eq!(sent.get(place), reply);
        }
        self.filter.told.sort();
        (
            self.verdicts.into_iter().map(|verdict| verdict.expect("reported")).collect(),
            self.filter.told,
        )
    }

    fn record(&mut self, place: usize, outcome: Outcome) {
        let verdict = outcome.map(|Reply { kind, datagram, session_key, nature }| {
            assert!(datagram.len() <= self.batch[place].datagram.len(), "a reply amplifies");
            let session_key = session_key.map(|key| *key.expose());
            let asked = self.asked[place].take();
            Answered { kind, reply: datagram.into(), nature, session_key, asked }
        });
        assert!(self.asked[place].is_none(), "a dropped request reached the application");
        assert!(self.verdicts[place].replace(verdict).is_none(), "reported twice");
    }
}

impl Host for Recorder<'_> {
    fn report(&mut self, place: usize, _kind: Option<Kind>, outcome: Outcome) {
        self.record(place, outcome);
    }

    fn arrival(&mut self, place: usize) -> (Duration, IpAddr) {
        (Duration::ZERO, self.batch[place].source)
    }

    fn with_filter(&mut self, work: &mut dyn FnMut(&mut dyn Filter)) {
        work(&mut self.filter);
    }

    fn answer(&mut self, place: usize, request: Request) {
        let message = spec::Message { id: request.id.into(), bytes: request.message.into() };
        let asked = Asked { message, client: request.client, room: request.room };
        assert_eq!(self.asked[place].replace(asked), None, "delivered twice");
        request.reply(answer(&self.batch[place]));
    }

    fn read_chunk(&self, hash: &[u8; 32], offset: u32, room: &mut [u8]) -> Option<u32> {
        let key = self.public_keys.iter().find(|key| hash_public(key) == *hash)?;
        room.iter_mut().zip(key.get(offset as usize..)?).for_each(|(to, from)| *to = *from);
        Some(key.len() as u32)
    }
}

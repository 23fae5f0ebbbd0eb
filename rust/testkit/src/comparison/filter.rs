//! A replay filter that decides as the spec's inputs say, and notes what it is told.

use super::Query;
use mctiny_core::server::{self as driver, Filter, Process};
use mctiny_reference::session;
use mctiny_spec::bytes::integer_at;
use mctiny_spec::endpoint::{self, Admission};
use mctiny_spec::packet::{KeySource, classify, row};
use mctiny_spec::session::PROCESS_BYTES;
use mctiny_spec::session::server::{Grant, Request};

/// One call, with the serial numbers of its tickets.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Told {
    Granted(u64),
    Acknowledge(u64),
    Admit(u64),
    Finish { serial: u64, next: u64, reply: Vec<u8> },
}

pub fn serial(stamp: &[u8]) -> u64 {
    integer_at(stamp, PROCESS_BYTES, size_of::<u64>())
}

/// What a batch's filter is to say. A filter knows tickets and not places, so the serial numbers and
/// lives count up from the first query's grant, and a serial number has the admission of the first
/// query with it.
pub struct Plan<'a> {
    batch: &'a [Query],
    /// The request in each place, if the spec finds an authentic one.
    pub requests: Vec<Option<Request>>,
}

impl<'a> Plan<'a> {
    pub fn new(
        params: &mctiny_spec::Params,
        keys: &endpoint::Keys,
        batch: &'a [Query],
    ) -> Plan<'a> {
        let request = |query: &Query| {
            let source = row(classify(params, &query.datagram).ok()?.kind).source;
            let keys = matches!(source, KeySource::Ticket(_)).then(|| endpoint::session_keys(keys));
            session::open(&keys?, &query.datagram).ok()
        };
        Plan { batch, requests: batch.iter().map(request).collect() }
    }

    /// The serial number of the ticket in this place.
    pub fn serial(&self, place: usize) -> Option<u64> {
        self.requests[place].as_ref()?.holder.stamp.as_deref().map(serial)
    }

    pub fn admission(&self, serial: u64) -> &'a Admission {
        let place = (0..self.batch.len()).find(|&place| self.serial(place) == Some(serial));
        &self.batch[place.expect("the serial number of an authentic ticket")].inputs.admission
    }

    /// The grant that follows so many others.
    pub fn grant(&self, number: u8) -> Grant {
        let Grant { mut stamp, life } = self.batch[0].inputs.grant;
        let serial = serial(&stamp).wrapping_add(number.into());
        stamp[PROCESS_BYTES..].copy_from_slice(&serial.to_le_bytes());
        Grant { stamp, life: life.wrapping_add(number) }
    }
}

pub struct Planned<'a> {
    plan: &'a Plan<'a>,
    grants: u8,
    pub told: Vec<Told>,
}

impl<'a> Planned<'a> {
    pub fn new(plan: &'a Plan) -> Planned<'a> {
        Planned { plan, grants: 0, told: Vec::new() }
    }
}

impl Filter for Planned<'_> {
    fn process(&self) -> Process {
        *self.plan.grant(0).stamp.first_chunk().unwrap()
    }

    fn grant(&mut self) -> driver::Grant {
        let Grant { stamp, life } = self.plan.grant(self.grants);
        self.grants += 1;
        self.told.push(Told::Granted(serial(&stamp)));
        driver::Grant { serial: serial(&stamp), life }
    }

    fn acknowledge(&mut self, serial: u64) {
        self.told.push(Told::Acknowledge(serial));
    }

    fn admit(&mut self, serial: u64) -> driver::Admission<'_> {
        self.told.push(Told::Admit(serial));
        match self.plan.admission(serial) {
            Admission::Fresh => driver::Admission::Fresh,
            Admission::Working => driver::Admission::Working,
            Admission::Kept(reply) => driver::Admission::Kept(reply),
            Admission::Lost => driver::Admission::Lost,
            Admission::Forgotten => driver::Admission::Forgotten,
        }
    }

    fn finish(&mut self, serial: u64, next: u64, reply: &[u8]) {
        self.told.push(Told::Finish { serial, next, reply: reply.into() });
    }

    fn release(&mut self, _serial: u64) {
        unreachable!("this host serves every client")
    }
}

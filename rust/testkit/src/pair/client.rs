//! One client of a pair, and its record.

use mctiny::client::{KeyPair, Traffic};
use mctiny::{Key, Kind};
use mctiny_core::client::{Config, Connection, Error, Event, Failure};
use std::net::SocketAddr;
use std::time::Duration;

/// How an attempt to get a session ended.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub result: Result<(), Failure>,
    /// Since the client started.
    pub time: Duration,
    pub traffic: Traffic,
}

impl Run {
    pub fn queries(&self) -> usize {
        self.traffic.sent().packets
    }
}

/// A connection, and all that it has told.
pub struct Client {
    pub connection: Connection<KeyPair, usize>,
    /// Replies in its last exchange.
    pub answered: usize,
    pub look_ups: usize,
    /// The blocks that it has sent, in all its exchanges.
    pub blocks: usize,
    pub key: Option<Vec<u8>>,
    pub runs: Vec<Run>,
    pub errors: Vec<Error>,
    /// Where a silent session has answered again.
    pub resumptions: Vec<SocketAddr>,
    pub replies: Vec<Result<Vec<u8>, Error>>,
    /// For each of those, the number of its message and when it came.
    pub ends: Vec<(usize, Duration)>,
    /// The datagrams that it has sent outside an exchange, and those that it has received.
    pub sent: Vec<(Duration, Vec<u8>)>,
    pub received: Vec<Vec<u8>>,
    /// Where each of those that it has sent went.
    pub destinations: Vec<SocketAddr>,
    /// Its queries in exchanges, but for blocks and pieces.
    pub steps: Vec<(Kind, Vec<u8>)>,
    pub(super) psk: Option<Key>,
    started: Duration,
    /// When the key that it is generating will be ready.
    pub(super) prepared: Option<Duration>,
    /// When the slice of a puzzle that it is working on will be done.
    pub(super) busy_until: Duration,
}

impl Client {
    pub(super) fn new(config: Config, started: Duration) -> Client {
        let (answered, look_ups, blocks, key, runs, errors, resumptions) = Default::default();
        let (replies, ends, sent, received, steps, prepared, busy_until) = Default::default();
        let (psk, connection) = (config.psk.as_deref().cloned(), Connection::new(config).unwrap());
        Client {
            connection,
            answered,
            look_ups,
            blocks,
            key,
            runs,
            errors,
            resumptions,
            replies,
            ends,
            sent,
            received,
            destinations: Vec::new(),
            steps,
            psk,
            started,
            prepared,
            busy_until,
        }
    }

    pub(super) fn next_timer(&self) -> Option<Duration> {
        let timer = self.connection.poll_timeout().map(|due| due.max(self.busy_until));
        timer.into_iter().chain(self.prepared).min()
    }

    pub(super) fn record_query(
        &mut self,
        now: Duration,
        kind: Kind,
        to: SocketAddr,
        datagram: Vec<u8>,
    ) {
        match kind {
            Kind::Block => self.blocks += 1,
            Kind::Piece => {}
            _ if kind.is_of_exchange() => self.steps.push((kind, datagram)),
            _ => {
                self.sent.push((now, datagram));
                self.destinations.push(to);
            }
        }
    }

    pub(super) fn record_event(&mut self, now: Duration, event: Event<usize>) {
        let (time, traffic) = (now - self.started, *self.connection.traffic());
        match event {
            Event::LookUp => self.look_ups += 1,
            Event::Downloaded(key) => self.key = Some(key),
            Event::Prepare => self.prepared = Some(now + super::KEY_GENERATION),
            Event::Progress { answered, .. } => self.answered = answered,
            Event::Connected(..) => {
                self.answered += 1;
                self.runs.push(Run { result: Ok(()), time, traffic });
            }
            Event::Resumed(address) => self.resumptions.push(address),
            Event::Failed(error) => {
                self.runs.push(Run { result: Err(error.failure), time, traffic });
                self.errors.push(error);
            }
            Event::Reply(number, reply) => {
                self.ends.push((number, now));
                self.replies.push(reply);
            }
        }
    }
}

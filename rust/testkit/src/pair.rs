//! Real connections and the real endpoint, on a simulated path in virtual time.
//!
//! Every run also checks that a client which succeeds holds the server's key, and that no nonce
//! ever seals two different boxes.

mod reno;
mod server;
mod targets;

pub use reno::Reno;
pub use server::CoreServer;
pub use targets::{Target, targets};

use crate::Identity;
use crate::link::{Dice, Faults, Link, ms};
use mctiny::client::{DEFAULT_TIMEOUT, KeyPair, Traffic};
use mctiny::params::{NONCE_BYTES, TAG_BYTES};
use mctiny::{Backend, Kind, Params, Suite};
use mctiny_core::client::{Config, Connection, Error, Event, Failure, Transmit, WantedKey};
use mctiny_core::nonce::Direction;
use mctiny_core::packet::classify;
use std::collections::HashMap;
use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4};
use std::time::Duration;

/// What a client is charged for each short-term key: more than it takes on a small server.
pub const KEY_GENERATION: Duration = ms(200);
/// A run that lasts this long in virtual time would never end.
const ETERNITY: Duration = Duration::from_secs(3600);

/// One of the server's addresses. No socket is ever opened to it.
pub const fn address(port: u16) -> SocketAddr {
    SocketAddr::V4(SocketAddrV4::new(Ipv4Addr::LOCALHOST, port))
}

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

#[derive(Clone, Copy)]
pub enum Sender {
    Client(usize, SocketAddr),
    /// The competing flow's packet of this number.
    Reno(u64),
}

/// A connection, and all that it has told.
pub struct Client {
    pub connection: Connection<KeyPair, ()>,
    /// Replies in its last exchange.
    pub answered: usize,
    pub look_ups: usize,
    pub key: Option<Vec<u8>>,
    pub runs: Vec<Run>,
    pub errors: Vec<Error>,
    pub replies: Vec<Result<Vec<u8>, Error>>,
    /// The datagrams that it has sent outside an exchange, and those that it has received.
    pub sent: Vec<(Duration, Vec<u8>)>,
    pub received: Vec<Vec<u8>>,
    started: Duration,
    /// When the key that it is generating will be ready.
    prepared: Option<Duration>,
}

pub struct Pair {
    pub now: Duration,
    pub server: CoreServer,
    pub up: Link<Sender>,
    pub down: Link<Sender>,
    pub reno: Option<Reno>,
    /// For the clients that are added from now on.
    pub timeout: Duration,
    pub downloads: bool,
    /// What a look-up finds. With `None` it never ends.
    pub addresses: Option<Vec<SocketAddr>>,
    /// Queries for which this is true vanish before the server.
    pub black_hole: fn(&[u8]) -> bool,
    /// It sees each reply on its way.
    pub forge: fn(&mut [u8]),
    pub clients: Vec<Client>,
    identity: &'static Identity,
    dice: Dice,
    /// The tag that each nonce has been seen with.
    tags: HashMap<[u8; NONCE_BYTES], [u8; TAG_BYTES]>,
}

impl Pair {
    /// A plain server, behind a path with `faults` each way.
    pub fn new(params: &Params, faults: Faults, seed: u64) -> Pair {
        Pair::in_suite(Suite::Plain, params, faults, seed)
    }

    pub fn in_suite(suite: Suite, params: &Params, faults: Faults, seed: u64) -> Pair {
        let identity = Identity::in_suite(params, suite);
        Pair {
            now: Duration::ZERO,
            server: CoreServer::new(identity, seed),
            up: Link::new(faults, 2 * seed),
            down: Link::new(faults, 2 * seed + 1),
            reno: None,
            timeout: DEFAULT_TIMEOUT,
            downloads: false,
            addresses: Some(vec![address(1)]),
            black_hole: |_| false,
            forge: |_| (),
            clients: Vec::new(),
            identity,
            dice: Dice(seed << 16),
            tags: HashMap::new(),
        }
    }

    /// One client's first attempt with a plain server.
    pub fn run(params: &Params, faults: Faults, seed: u64) -> Run {
        Pair::new(params, faults, seed).with_client().finish()[0]
    }

    /// Adds a client, which starts now.
    pub fn with_client(&mut self) -> &mut Pair {
        let download =
            self.downloads.then_some(WantedKey { hash: self.identity.hash, params: None });
        let config = Config {
            backend: Backend::best(),
            timeout: self.timeout,
            renewal: mctiny::client::DEFAULT_RENEWAL,
            psk: None,
            download,
        };
        let (answered, look_ups, key, runs, errors, replies, sent, received, prepared) =
            Default::default();
        let (connection, started) = (Connection::new(config).unwrap(), self.now);
        self.clients.push(Client {
            connection,
            answered,
            look_ups,
            key,
            runs,
            errors,
            replies,
            sent,
            received,
            started,
            prepared,
        });
        self
    }

    /// The first client.
    pub fn client(&self) -> &Client {
        &self.clients[0]
    }

    /// Has the first client send a message, and runs until that has ended.
    pub fn request(&mut self, message: &[u8], room: Option<usize>) -> Result<Vec<u8>, Error> {
        self.clients[0].connection.send(
            self.now,
            (),
            self.dice.bytes(),
            message.to_vec().into(),
            room,
        );
        self.poll(0);
        self.run_until(|it| !it.client().replies.is_empty());
        self.clients[0].replies.remove(0)
    }

    pub fn run_until(&mut self, stop: impl Fn(&Pair) -> bool) {
        let end = self.now + ETERNITY;
        while !stop(self) {
            assert!(self.now < end, "the run does not end");
            self.step(end);
        }
    }

    pub fn run_for(&mut self, time: Duration) {
        let end = self.now + time;
        while self.now < end {
            self.step(end);
        }
    }

    /// Runs until each client's first attempt has ended.
    pub fn finish(&mut self) -> Vec<Run> {
        self.run_until(|all| all.clients.iter().all(|client| !client.runs.is_empty()));
        self.clients.iter().map(|client| client.runs[0]).collect()
    }

    /// Advances to the next event, or to `latest`, and handles all that happens at that time.
    pub fn step(&mut self, latest: Duration) {
        let timers = self.clients.iter().flat_map(|it| [it.connection.poll_timeout(), it.prepared]);
        let others = [
            self.up.next_arrival(),
            self.down.next_arrival(),
            self.reno.as_ref().map(Reno::deadline),
        ];
        self.now = timers.chain(others).flatten().fold(latest, Ord::min).max(self.now);
        let now = self.now;

        while let Some((sender, query)) = self.up.receive(now) {
            let reply = match sender {
                Sender::Client(..) if (self.black_hole)(&query) => None,
                Sender::Client(..) => self.server.answer(&query),
                Sender::Reno(_) => Some(Vec::new()),
            };
            if let Some(mut reply) = reply {
                (self.forge)(&mut reply);
                self.down.send(now, sender, &reply);
            }
        }
        while let Some((sender, reply)) = self.down.receive(now) {
            match sender {
                Sender::Client(index, from) => {
                    let (kind, client) =
                        (self.kind(Direction::Reply, &reply), &mut self.clients[index]);
                    client.connection.handle_datagram(now, from, &reply);
                    client.received.extend((!kind.is_of_exchange()).then_some(reply));
                }
                Sender::Reno(number) => self.reno.as_mut().unwrap().acknowledge(now, number),
            }
        }
        while let Some(number) = self.reno.as_mut().and_then(|reno| reno.send(now)) {
            self.up.send(
                now,
                Sender::Reno(number),
                &vec![0; self.identity.params.max_query_bytes()],
            );
        }
        (0..self.clients.len()).for_each(|index| self.poll(index));
    }

    fn kind(&self, direction: Direction, datagram: &[u8]) -> Kind {
        classify(self.identity.params, direction, datagram).unwrap().position.kind
    }

    fn poll(&mut self, index: usize) {
        let (now, client) = (self.now, &mut self.clients[index]);
        if client.prepared.take_if(|ready| *ready <= now).is_some() {
            let exchange = Ok::<_, Error>(self.identity.drawn_exchange(self.dice.next()));
            client.connection.handle_exchange(now, exchange).unwrap();
        }
        loop {
            let connection = &mut self.clients[index].connection;
            connection.handle_timeout(now);
            if let Some(event) = connection.poll_event() {
                self.attend(index, event);
            } else if let Some(transmit) = connection.poll_transmit(now, &self.dice.bytes()) {
                self.transmit(index, transmit);
            } else {
                return assert!(
                    connection.poll_timeout().is_none_or(|it| it > now),
                    "the client would spin"
                );
            }
        }
    }

    fn transmit(&mut self, index: usize, Transmit { to, datagram }: Transmit) {
        let kind = self.kind(Direction::Query, &datagram);
        if kind != Kind::Chunk {
            let (nonce, tag) = (datagram.last_chunk().unwrap(), datagram.first_chunk().unwrap());
            assert_eq!(self.tags.entry(*nonce).or_insert(*tag), tag, "two boxes under one nonce");
        }
        self.up.send(self.now, Sender::Client(index, to), &datagram);
        self.clients[index].sent.extend((!kind.is_of_exchange()).then_some((self.now, datagram)));
    }

    fn attend(&mut self, index: usize, event: Event<()>) {
        let (now, client) = (self.now, &mut self.clients[index]);
        let (time, traffic) = (now - client.started, *client.connection.traffic());
        match event {
            Event::LookUp => {
                client.look_ups += 1;
                if let Some(found) = self.addresses.clone() {
                    client.connection.handle_addresses(now, Ok::<_, Error>(found)).unwrap();
                }
            }
            Event::Downloaded(key) => client.key = Some(key),
            Event::Prepare => client.prepared = Some(now + KEY_GENERATION),
            Event::Progress { answered, .. } => client.answered = answered,
            Event::Connected(_, session) => {
                assert!(self.server.holds(&session.key));
                client.answered += 1;
                client.runs.push(Run { result: Ok(()), time, traffic });
            }
            Event::Resumed(_) => {}
            Event::Failed(error) => {
                client.runs.push(Run { result: Err(error.failure), time, traffic });
                client.errors.push(error);
            }
            Event::Reply((), reply) => client.replies.push(reply),
        }
    }
}

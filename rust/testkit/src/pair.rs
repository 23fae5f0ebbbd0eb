//! Real connections and the real endpoint, on a simulated path in virtual time.
//!
//! Every run also checks that a client which succeeds holds the server's key, and that no nonce
//! ever seals two different boxes.

mod client;
mod draws;
mod reno;
mod server;
mod targets;

pub use client::{Client, Run};
pub use reno::Reno;
pub use server::{CoreServer, Delivery};
pub use targets::{Target, targets};

use crate::Identity;
use crate::link::{Dice, Faults, Link, ms};
use mctiny::client::{DEFAULT_RENEWAL, DEFAULT_TIMEOUT};
use mctiny::params::{NONCE_BYTES, TAG_BYTES};
use mctiny::{Backend, Key, Kind, Params, Suite};
use mctiny_core::client::{Config, Error, Event, Transmit, WantedKey};
use mctiny_core::nonce::Direction;
use mctiny_core::packet::classify;
use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, SocketAddrV4};
use std::time::Duration;

/// What a client is charged for each short-term key: more than it takes on a small server.
pub const KEY_GENERATION: Duration = ms(200);
/// What it is charged for each slice of a puzzle, which makes two million hashes a second.
pub const PUZZLE_SLICE: Duration = ms(1);
/// A run that lasts this long in virtual time would never end.
const ETERNITY: Duration = Duration::from_secs(3600);

/// One of the server's addresses. No socket is ever opened to it.
pub const fn address(port: u16) -> SocketAddr {
    SocketAddr::V4(SocketAddrV4::new(Ipv4Addr::LOCALHOST, port))
}

/// The address of the client in this place.
pub fn source(client: usize) -> IpAddr {
    Ipv4Addr::from_bits(Ipv4Addr::new(10, 0, 0, 0).to_bits() + client as u32).into()
}

#[derive(Clone, Copy)]
pub enum Sender {
    Client(usize, SocketAddr),
    /// The competing flow's packet of this number.
    Reno(u64),
}

pub struct Pair {
    pub now: Duration,
    pub server: CoreServer,
    pub replicas: Vec<CoreServer>,
    /// Who gets a client's query to an address: 0 is `server`, the replicas follow, and past them
    /// is nobody.
    pub balancer: Box<dyn FnMut(usize, SocketAddr) -> usize>,
    /// A step takes at least this long, which makes a run with many clients quicker.
    pub tick: Duration,
    pub up: Link<Sender>,
    pub down: Link<Sender>,
    pub reno: Option<Reno>,
    /// For the clients that are added from now on.
    pub timeout: Duration,
    pub renewal: Duration,
    pub psk: Option<Key>,
    pub downloads: bool,
    /// What a look-up finds. With `None` it never ends.
    pub addresses: Option<Vec<SocketAddr>>,
    /// Queries for which this is true vanish before the server.
    pub black_hole: fn(&[u8]) -> bool,
    /// And replies for which this is, after it.
    pub reply_hole: fn(&[u8]) -> bool,
    /// It sees each reply on its way.
    pub forge: fn(&mut [u8]),
    pub clients: Vec<Client>,
    identity: &'static Identity,
    dice: Dice,
    /// How many the clients have been given.
    messages: usize,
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
            replicas: Vec::new(),
            balancer: Box::new(|_, _| 0),
            tick: Duration::ZERO,
            up: Link::new(faults, 2 * seed),
            down: Link::new(faults, 2 * seed + 1),
            reno: None,
            timeout: DEFAULT_TIMEOUT,
            renewal: DEFAULT_RENEWAL,
            psk: None,
            downloads: false,
            addresses: Some(vec![address(1)]),
            black_hole: |_| false,
            reply_hole: |_| false,
            forge: |_| (),
            clients: Vec::new(),
            identity,
            dice: Dice(seed << 16),
            messages: 0,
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
        let (timeout, renewal, psk) = (self.timeout, self.renewal, self.psk.clone().map(Box::new));
        let config = Config { backend: Backend::best(), timeout, renewal, psk, download };
        self.clients.push(Client::new(config, self.now));
        self
    }

    /// The first client.
    pub fn client(&self) -> &Client {
        &self.clients[0]
    }

    /// Gives a client a message, and returns the number that it ends under.
    pub fn send(&mut self, client: usize, message: &[u8], room: Option<usize>) -> usize {
        let (id, message) = (self.dice.bytes(), message.to_vec().into());
        self.clients[client].connection.send(self.now, self.messages, id, message, room);
        self.messages += 1;
        self.messages - 1
    }

    /// Has the first client send a message, and runs until that has ended.
    pub fn request(&mut self, message: &[u8], room: Option<usize>) -> Result<Vec<u8>, Error> {
        self.send(0, message, room);
        self.poll(0);
        self.next_reply()
    }

    /// Runs until one of the first client's messages has ended, and takes that from its record.
    pub fn next_reply(&mut self) -> Result<Vec<u8>, Error> {
        self.run_until(|it| !it.client().replies.is_empty());
        self.clients[0].ends.remove(0);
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
        let timers = self.clients.iter().map(Client::next_timer);
        let others = [
            self.up.next_arrival(),
            self.down.next_arrival(),
            self.reno.as_ref().map(Reno::deadline),
        ];
        let now = timers.chain(others).flatten().fold(latest, Ord::min).max(self.now + self.tick);
        self.now = now;
        let mut servers = Vec::from_iter([&mut self.server].into_iter().chain(&mut self.replicas));
        servers.iter_mut().for_each(|server| server.set_time(now));

        while let Some((sender, query)) = self.up.receive(now) {
            let reply = match sender {
                Sender::Client(..) if (self.black_hole)(&query) => None,
                Sender::Client(index, to) => servers
                    .get_mut((self.balancer)(index, to))
                    .and_then(|server| server.answer_from(source(index), &query)),
                Sender::Reno(_) => Some(Vec::new()),
            };
            if let Some(mut reply) = reply.filter(|reply| !(self.reply_hole)(reply)) {
                (self.forge)(&mut reply);
                self.down.send(now, sender, &reply);
            }
        }
        while let Some((sender, reply)) = self.down.receive(now) {
            match sender {
                Sender::Client(index, from) => {
                    let packet = classify(self.identity.params, Direction::Reply, &reply);
                    let is_kept = packet.is_ok_and(|it| !it.position.kind.is_of_exchange());
                    self.clients[index].connection.handle_datagram(now, from, &reply);
                    self.clients[index].received.extend(is_kept.then_some(reply));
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

    fn poll(&mut self, index: usize) {
        let (now, client) = (self.now, &mut self.clients[index]);
        if client.prepared.take_if(|ready| *ready <= now).is_some() {
            let exchange =
                self.identity.drawn_exchange_under(client.psk.as_ref(), self.dice.next());
            client.connection.handle_exchange(now, Ok::<_, Error>(exchange)).unwrap();
        }
        loop {
            let Client { connection, busy_until, .. } = &mut self.clients[index];
            if *busy_until <= now {
                *busy_until = now + PUZZLE_SLICE * connection.is_solving().into();
                connection.handle_timeout(now);
            }
            if let Some(event) = connection.poll_event() {
                self.attend(index, event);
            } else if let Some(transmit) = connection.poll_transmit(now, &self.dice.bytes()) {
                self.transmit(index, transmit);
            } else {
                return assert!(
                    *busy_until > now || connection.poll_timeout().is_none_or(|it| it > now),
                    "the client would spin"
                );
            }
        }
    }

    fn transmit(&mut self, index: usize, Transmit { to, datagram }: Transmit) {
        let packet = classify(self.identity.params, Direction::Query, &datagram).unwrap();
        let kind = packet.position.kind;
        if kind != Kind::Chunk {
            let (nonce, tag) =
                (datagram.last_chunk().unwrap(), packet.payload.first_chunk().unwrap());
            assert_eq!(self.tags.entry(*nonce).or_insert(*tag), tag, "two boxes under one nonce");
        }
        self.up.send(self.now, Sender::Client(index, to), &datagram);
        self.clients[index].record_query(self.now, kind, to, datagram);
    }

    fn attend(&mut self, index: usize, event: Event<usize>) {
        let client = &mut self.clients[index];
        match (&event, &self.addresses) {
            (Event::LookUp, Some(found)) => {
                client.connection.handle_addresses(self.now, Ok::<_, Error>(found.clone())).unwrap()
            }
            (Event::Connected(_, session), _) => {
                let mut servers = self.replicas.iter().chain([&self.server]);
                assert!(servers.any(|server| server.holds(&session.key)));
            }
            _ => {}
        }
        client.record_event(self.now, event);
    }
}

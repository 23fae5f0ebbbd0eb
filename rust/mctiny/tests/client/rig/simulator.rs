//! Real clients and the real core server, on a simulated path in virtual time.
//!
//! Every run also checks that a client which succeeds holds the server's key, and that no nonce
//! ever seals two different boxes.

use super::link::{Faults, Link, ms};
use super::parties::{CoreServer, Keys};
use super::reno::Reno;
use mctiny::Params;
use mctiny::client::{DEFAULT_TIMEOUT, KeyPair, Traffic};
use mctiny::params::{NONCE_BYTES, TAG_BYTES};
use mctiny_core::client::{Action, Client, Failure};
use std::collections::HashMap;
use std::time::Duration;

/// What a client is charged for each short-term key: more than it takes on a small server.
pub const KEY_GENERATION: Duration = ms(200);
/// A run that lasts this long in virtual time would never end.
const ETERNITY: Duration = Duration::from_secs(3600);

/// How a client's run ended.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub result: Result<(), Failure>,
    /// From before key generation.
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
    Client(usize),
    /// The competing flow's packet of this number.
    Reno(u64),
}

struct Party {
    client: Client<KeyPair>,
    started: Duration,
    /// Until then it is generating a key, and hears nothing.
    awake: Duration,
    wake_up: Duration,
    run: Option<Run>,
}

pub struct Simulator {
    pub now: Duration,
    pub server: CoreServer,
    pub up: Link<Sender>,
    pub down: Link<Sender>,
    pub reno: Option<Reno>,
    pub timeout: Duration,
    /// Queries for which this is true vanish before the server.
    pub black_hole: fn(&[u8]) -> bool,
    keys: &'static Keys,
    seed: u64,
    parties: Vec<Party>,
    /// The tag that each nonce has been seen with.
    tags: HashMap<[u8; NONCE_BYTES], [u8; TAG_BYTES]>,
}

impl Simulator {
    /// A path with `faults` each way.
    pub fn new(params: &'static Params, faults: Faults, seed: u64) -> Simulator {
        Simulator::with_keys(Keys::of(params), faults, seed)
    }

    pub fn with_keys(keys: &'static Keys, faults: Faults, seed: u64) -> Simulator {
        Simulator {
            now: Duration::ZERO,
            server: CoreServer::new(keys, seed),
            up: Link::new(faults, 2 * seed),
            down: Link::new(faults, 2 * seed + 1),
            reno: None,
            timeout: DEFAULT_TIMEOUT,
            black_hole: |_| false,
            keys,
            seed: seed << 16,
            parties: Vec::new(),
            tags: HashMap::new(),
        }
    }

    /// One client's whole run.
    pub fn run(params: &'static Params, faults: Faults, seed: u64) -> Run {
        Simulator::new(params, faults, seed).with_client().finish()[0]
    }

    /// Adds a client, which starts now.
    pub fn with_client(&mut self) -> &mut Simulator {
        self.seed += 1;
        let awake = self.now + KEY_GENERATION;
        let client = Client::new(awake, self.keys.exchange(self.seed), self.timeout);
        self.parties.push(Party { client, started: self.now, awake, wake_up: awake, run: None });
        self
    }

    /// The first client.
    pub fn client(&self) -> &Client<KeyPair> {
        &self.parties[0].client
    }

    /// Runs until `stop` is true, which must be before the last client has ended.
    pub fn run_until(&mut self, stop: impl Fn(&Simulator) -> bool) {
        while !stop(self) {
            self.step();
        }
    }

    /// Runs until every client has ended.
    pub fn finish(&mut self) -> Vec<Run> {
        self.run_until(|all| all.parties.iter().all(|party| party.run.is_some()));
        self.parties.iter().filter_map(|party| party.run).collect()
    }

    /// Advances to the next event, and handles all that happens at that time.
    pub fn step(&mut self) {
        let running = self.parties.iter().filter(|party| party.run.is_none());
        let others = [self.up.next_arrival(), self.down.next_arrival()];
        let reno = self.reno.as_ref().map(Reno::deadline);
        let events = running.map(|party| party.wake_up).chain(others.into_iter().flatten());
        self.now = events.chain(reno).min().expect("every client has ended").max(self.now);
        let now = self.now;
        assert!(now < ETERNITY, "the run does not end");

        while let Some((sender, query)) = self.up.receive(now) {
            let reply = match sender {
                Sender::Client(_) if (self.black_hole)(&query) => None,
                Sender::Client(_) => self.server.answer(&query),
                Sender::Reno(_) => Some(Vec::new()),
            };
            reply.inspect(|reply| self.down.send(now, sender, reply));
        }
        while let Some((sender, reply)) = self.down.receive(now) {
            match sender {
                Sender::Client(index) if self.parties[index].awake <= now => {
                    self.parties[index].client.receive(now, &reply);
                }
                Sender::Client(_) => {}
                Sender::Reno(number) => self.reno.as_mut().unwrap().acknowledge(now, number),
            }
        }
        while let Some(number) = self.reno.as_mut().and_then(|reno| reno.send(now)) {
            self.up.send(now, Sender::Reno(number), &vec![0; self.keys.params.max_query_bytes()]);
        }
        (0..self.parties.len()).for_each(|index| self.poll(index));
    }

    fn poll(&mut self, index: usize) {
        let (now, party) = (self.now, &mut self.parties[index]);
        while party.run.is_none() && party.awake <= now {
            match party.client.poll(now) {
                Action::Send(query) => {
                    let (nonce, tag) = (query.last_chunk().unwrap(), query.first_chunk().unwrap());
                    let first_tag = self.tags.entry(*nonce).or_insert(*tag);
                    assert_eq!(first_tag, tag, "two boxes under one nonce");
                    self.up.send(now, Sender::Client(index), &query);
                }
                Action::WaitUntil(time) => {
                    assert!(time > now, "the client would spin");
                    party.wake_up = time;
                    return;
                }
                Action::Restart => {
                    self.seed += 1;
                    party.awake = now + KEY_GENERATION;
                    party.wake_up = party.awake;
                    party.client.restart(party.awake, self.keys.exchange(self.seed));
                }
                Action::Done(result) => {
                    let result = result.map(|session| assert!(self.server.holds(&session.key)));
                    let (time, traffic) = (now - party.started, *party.client.traffic());
                    party.run = Some(Run { result, time, traffic });
                }
            }
        }
    }
}

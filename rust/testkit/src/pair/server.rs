//! The real endpoint, from a seed, with no sockets.

use crate::comparison::identities::long_term_keys;
use crate::link::Dice;
use crate::{Identity, driver};
use mctiny::params::MAX_DATAGRAM_BYTES;
use mctiny::state::LongTermKeys;
use mctiny::{Backend, Key, Kind};
use mctiny_core::cookie_keys::KeyRing;
use mctiny_core::server::{
    Endpoint, Filter, Host, Keys, Nature, Outcome, Process, ReplayFilter, Request,
};
use mctiny_core::session::{Answer, MessageId};
use mctiny_spec::psk::Clients;
use mctiny_spec::rotation::{CookieKeys, first_keys, rotate_fresh};
use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

/// A message as the application got it.
#[derive(Clone, Debug)]
pub struct Delivery {
    pub process: Process,
    pub id: MessageId,
    /// The place of its pre-shared key.
    pub client: usize,
    pub message: Vec<u8>,
}

/// A server whose application returns each message.
pub struct CoreServer {
    pub cookie_keys: CookieKeys,
    pub clients: Clients,
    /// The requests a second that others send. Each takes a ticket.
    pub load: u32,
    identity: &'static Identity,
    endpoint: Endpoint,
    identities: LongTermKeys,
    ring: KeyRing,
    dice: Dice,
    pub host: Echo,
}

/// The application, and all that the endpoint has told it.
pub struct Echo {
    pub deliveries: Vec<Delivery>,
    /// That of each reply.
    pub natures: Vec<Nature>,
    /// Whether each message takes until [`CoreServer::answer_held`], as on a worker of its own.
    pub is_slow: bool,
    /// Those requests, whose copies meet silence meanwhile, and their replies.
    held: Vec<[Vec<u8>; 2]>,
    public_key: &'static [u8],
    filter: ReplayFilter,
    arrival: (Duration, IpAddr),
    reply: Option<Vec<u8>>,
    session_keys: Vec<Key>,
}

impl CoreServer {
    pub fn new(identity: &'static Identity, seed: u64) -> CoreServer {
        let mut dice = Dice(!seed);
        let cookie_keys = first_keys(&dice.bytes());
        CoreServer {
            load: 0,
            identity,
            clients: Clients::Anyone,
            endpoint: Endpoint::new(identity.params, Backend::best()).unwrap(),
            identities: long_term_keys(&[identity]),
            ring: driver::ring(Backend::best(), &cookie_keys, &Clients::Anyone),
            cookie_keys,
            host: Echo {
                deliveries: Vec::new(),
                natures: Vec::new(),
                is_slow: false,
                held: Vec::new(),
                public_key: &identity.files.public_key,
                filter: new_filter(&mut dice),
                arrival: (Duration::ZERO, Ipv4Addr::LOCALHOST.into()),
                reply: None,
                session_keys: Vec::new(),
            },
            dice,
        }
    }

    /// Another process with the same keys.
    pub fn replica(&mut self) -> CoreServer {
        let mut replica = CoreServer::new(self.identity, self.dice.next());
        replica.set_keys(self.cookie_keys, self.clients.clone());
        replica
    }

    pub fn set_keys(&mut self, cookie_keys: CookieKeys, clients: Clients) {
        self.ring = driver::ring(Backend::best(), &cookie_keys, &clients);
        (self.cookie_keys, self.clients) = (cookie_keys, clients);
    }

    pub fn rotate(&mut self, times: usize) {
        for _ in 0..times {
            let keys = rotate_fresh(&self.cookie_keys, &self.dice.bytes());
            self.set_keys(keys, self.clients.clone());
        }
    }

    /// Becomes a new process, which has the cookie keys of the old one.
    pub fn restart(&mut self) {
        (self.host.filter, self.host.held) = (new_filter(&mut self.dice), Vec::new());
    }

    /// The same after a reboot.
    pub fn restart_without_keys(&mut self) {
        self.restart();
        let keys = first_keys(&self.dice.bytes());
        self.set_keys(keys, self.clients.clone());
    }

    /// From now on it challenges the costly queries beyond so many a second.
    pub fn limit(&mut self, rate: u32) {
        self.endpoint.limit(rate.try_into().unwrap(), &self.dice.bytes());
    }

    /// Lets the time pass, and with it the requests of its `load`.
    pub fn set_time(&mut self, now: Duration) {
        let requests = |time: Duration| time.as_micros() * u128::from(self.load) / 1_000_000;
        let before = std::mem::replace(&mut self.host.arrival.0, now);
        self.host.filter.set_time(now);
        (requests(before)..requests(now)).for_each(|_| _ = self.host.filter.grant());
    }

    /// Has replies to others push out all that it has kept.
    pub fn crowd_out_replies(&mut self) {
        for _ in 0..ReplayFilter::bytes(ReplayFilter::TICKETS) / MAX_DATAGRAM_BYTES {
            let [asked, next] = [(); 2].map(|()| self.host.filter.grant().serial);
            self.host.filter.finish(asked, next, &[0; MAX_DATAGRAM_BYTES]);
        }
    }

    pub fn answer(&mut self, query: &[u8]) -> Option<Vec<u8>> {
        self.answer_from(Ipv4Addr::LOCALHOST.into(), query)
    }

    pub fn answer_from(&mut self, source: IpAddr, query: &[u8]) -> Option<Vec<u8>> {
        if self.host.held.iter().any(|[request, _]| request == query) {
            return None;
        }
        self.host.arrival.1 = source;
        let delivered = self.host.deliveries.len();
        let keys = Keys { identities: &self.identities, ring: &self.ring };
        self.endpoint.respond(keys, Key::from(&self.dice.bytes()), &[query], &mut self.host);
        let reply = self.host.reply.take()?;
        if self.host.is_slow && self.host.deliveries.len() > delivered {
            self.host.held.push([query.into(), reply]);
            return None;
        }
        Some(reply)
    }

    /// The replies to the messages that a slow application has kept.
    pub fn answer_held(&mut self) -> Vec<Vec<u8>> {
        self.host.held.drain(..).map(|[_, reply]| reply).collect()
    }

    /// What its application has got, in all its processes.
    pub fn messages(&self) -> Vec<&[u8]> {
        self.host.deliveries.iter().map(|it| &it.message[..]).collect()
    }

    /// Every Z that it has derived.
    pub fn session_keys(&self) -> &[Key] {
        &self.host.session_keys
    }

    pub fn holds(&self, key: &Key) -> bool {
        self.session_keys().iter().rev().any(|held| held.equals(key))
    }
}

fn new_filter(dice: &mut Dice) -> ReplayFilter {
    ReplayFilter::new(ReplayFilter::TICKETS, 1, dice.bytes()).unwrap()
}

impl Host for Echo {
    fn report(&mut self, _: usize, _: Option<Kind>, outcome: Outcome) {
        self.reply = outcome.ok().map(|reply| reply.datagram.to_vec());
        self.natures.extend(outcome.ok().map(|reply| reply.nature));
        self.session_keys.extend(outcome.ok().and_then(|reply| reply.session_key.cloned()));
    }

    fn arrival(&mut self, _: usize) -> (Duration, IpAddr) {
        self.arrival
    }

    fn with_filter(&mut self, work: &mut dyn FnMut(&mut dyn Filter)) {
        work(&mut self.filter);
    }

    fn answer(&mut self, _: usize, request: Request) {
        let Request { message, id: &id, client, .. } = request;
        let process = self.filter.process();
        self.deliveries.push(Delivery { process, id, client, message: message.into() });
        request.reply(Answer::Message(message));
    }

    fn read_chunk(&self, _: &[u8; 32], offset: u32, room: &mut [u8]) -> Option<u32> {
        room.iter_mut()
            .zip(self.public_key.get(offset as usize..)?)
            .for_each(|(to, from)| *to = *from);
        Some(self.public_key.len() as u32)
    }
}

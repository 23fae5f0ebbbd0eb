//! The real endpoint and real exchanges of either suite, from seeds, with no sockets.

use crate::comparison::identities::Remembered;
use crate::link::Dice;
use crate::{Identity, driver};
use mctiny::client::KeyPair;
use mctiny::kem::SecretKey;
use mctiny::mlkem::MlKem768;
use mctiny::{Backend, Key, Kind};
use mctiny_core::client::{Exchange, HybridOpening, Opening};
use mctiny_core::cookie_keys::KeyRing;
use mctiny_core::server::{Endpoint, Filter, Host, Keys, Outcome, ReplayFilter, Request};
use mctiny_core::session::Answer;
use mctiny_spec::psk::Clients;
use mctiny_spec::rotation::{CookieKeys, first_keys, rotate_fresh};

/// What a client of this identity draws.
impl Identity {
    pub fn short_term(&self) -> KeyPair {
        let Identity { public, secret, .. } = Identity::plain(self.params, 1);
        (public.clone(), SecretKey::from_bytes(&self.params.kem, secret.expose()).unwrap()).into()
    }

    pub fn drawn_opening(&self, seed: u64) -> Opening {
        let mut dice = Dice(seed);
        let (ciphertext, packet_key) = self.public.encapsulate(&Key::from(&dice.bytes())).unwrap();
        Opening { server_key_hash: self.hash, ciphertext, packet_key, prefix: dice.bytes() }
    }

    pub fn drawn_exchange(&self, seed: u64) -> Exchange<KeyPair> {
        let (backend, opening, mut dice) = (Backend::best(), self.drawn_opening(seed), Dice(!seed));
        let Some(server) = &self.hybrid else {
            return Exchange::new(self.params, backend, opening, self.short_term()).unwrap();
        };
        let added = HybridOpening {
            mlkem: &MlKem768,
            mlkem_key: server.public.mlkem[..].try_into().unwrap(),
            x25519_key: &server.public.x25519,
            opening_scalar: Key::from(&dice.bytes()),
            reopening_random: Key::from(&dice.bytes()),
            deposit_random: Key::from(&dice.bytes()),
            combining_scalar: Key::from(&dice.bytes()),
        };
        Exchange::hybrid(self.params, backend, opening, added, self.short_term()).unwrap()
    }
}

/// A server whose application returns each message.
pub struct CoreServer {
    endpoint: Endpoint,
    identities: Remembered,
    pub cookie_keys: CookieKeys,
    ring: KeyRing,
    dice: Dice,
    host: Echo,
}

struct Echo {
    public_key: &'static [u8],
    filter: ReplayFilter,
    reply: Option<Vec<u8>>,
    session_keys: Vec<Key>,
}

impl CoreServer {
    pub fn new(identity: &'static Identity, seed: u64) -> CoreServer {
        let mut dice = Dice(!seed);
        let (cookie_keys, public_key) = (first_keys(&dice.bytes()), &identity.files.public_key);
        let filter = ReplayFilter::new(ReplayFilter::TICKETS, 1, dice.bytes()).unwrap();
        CoreServer {
            endpoint: Endpoint::new(identity.params, Backend::best()).unwrap(),
            identities: Remembered::new(&[identity]),
            ring: driver::ring(Backend::best(), &cookie_keys, &Clients::Anyone),
            cookie_keys,
            dice,
            host: Echo { public_key, filter, reply: None, session_keys: Vec::new() },
        }
    }

    pub fn rotate(&mut self, times: usize) {
        for _ in 0..times {
            self.cookie_keys = rotate_fresh(&self.cookie_keys, &self.dice.bytes());
            self.ring = driver::ring(Backend::best(), &self.cookie_keys, &Clients::Anyone);
        }
    }

    pub fn answer(&mut self, query: &[u8]) -> Option<Vec<u8>> {
        let keys = Keys { identities: &self.identities, ring: &self.ring };
        self.endpoint.respond(keys, Key::from(&self.dice.bytes()), &[query], &mut self.host);
        self.host.reply.take()
    }

    /// Every Z that it has derived.
    pub fn session_keys(&self) -> &[Key] {
        &self.host.session_keys
    }

    pub fn holds(&self, key: &Key) -> bool {
        self.session_keys().iter().any(|held| held.equals(key))
    }
}

impl Host for Echo {
    fn report(&mut self, _: usize, _: Option<Kind>, outcome: Outcome) {
        self.reply = outcome.ok().map(|reply| reply.datagram.to_vec());
        self.session_keys.extend(outcome.ok().and_then(|reply| reply.session_key.cloned()));
    }

    fn with_filter(&mut self, work: &mut dyn FnMut(&mut dyn Filter)) {
        work(&mut self.filter);
    }

    fn answer(&mut self, _: usize, request: Request) {
        let message = request.message;
        request.reply(Answer::Message(message));
    }

    fn read_public_key(&self, _: &[u8; 32], offset: u32, room: &mut [u8]) -> Option<u32> {
        room.iter_mut()
            .zip(self.public_key.get(offset as usize..)?)
            .for_each(|(to, from)| *to = *from);
        Some(self.public_key.len() as u32)
    }
}

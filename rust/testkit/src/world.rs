//! One server's keys, and an honest exchange in each suite, with and without a pre-shared key.

use crate::driver;
use mctiny::params::{COOKIE0_BYTES, HASH_BYTES, SETS};
use mctiny::{Backend, Key, Params, Suite, kem};
use mctiny_core::Kind;
use mctiny_core::packet::Position;
use mctiny_core::server::{Endpoint, Keys};
use mctiny_reference::{exchange, expand_array, hybrid, seeds_until_valid, spec_params};
use mctiny_spec::client::{Connection, Session};
use mctiny_spec::hybrid::client::Deposit;
use mctiny_spec::kem::KeyPair;
use mctiny_spec::rotation::{CookieKeys, first_keys, rotate_fresh};
use mctiny_spec::server::Randomness;
use std::sync::LazyLock;

/// The set that the spec is quickest at.
pub const PARAMS: &Params = &SETS[0];
pub const POLICIES: [Option<[u8; 32]>; 2] = [None, Some([7; 32])];

pub static WORLD: LazyLock<World> = LazyLock::new(World::new);
pub static RUNS: LazyLock<Vec<Run>> = LazyLock::new(|| {
    Suite::ALL.into_iter().flat_map(|suite| POLICIES.map(|psk| Run::new(suite, psk))).collect()
});

pub struct World {
    pub params: mctiny_spec::Params,
    pub plain: KeyPair,
    pub hybrid: hybrid::Server,
    pub short_term: KeyPair,
    /// The cookie keys of the runs, and those 1 and 8 rotations later.
    pub cookie_keys: [CookieKeys; 3],
    pub drawn: Randomness,
}

impl World {
    fn new() -> World {
        let params = spec_params(PARAMS);
        let [plain, short_term] = [1, 2].map(|seed| {
            let (public, secret) = kem::generate(&PARAMS.kem, &Key::from(&[seed; _])).unwrap();
            KeyPair { public_key: public.as_bytes().to_vec(), secret_key: secret.expose().to_vec() }
        });
        let rotate = |keys, number| rotate_fresh(&keys, &expand_array(&format!("s {number}")));
        let cookie_keys =
            [0, 1, 8].map(|count| (0..count).fold(first_keys(&expand_array("s")), rotate));
        let seed = seeds_until_valid(&params, "E").pop().unwrap();
        let hybrid = hybrid::Server::new(&params, &plain, "identity");
        World {
            params,
            plain,
            hybrid,
            short_term,
            cookie_keys,
            drawn: Randomness { seed, prefix: [5; _] },
        }
    }
}

pub struct Packet {
    pub position: Position,
    pub query: Vec<u8>,
    pub reply: Vec<u8>,
}

pub struct Run {
    pub suite: Suite,
    pub client: exchange::Client<'static>,
    pub packets: Vec<Packet>,
    /// The indices of the first and the last packet of each phase.
    pub samples: Vec<usize>,
    /// S1, which in the plain suite is S.
    opening_key: [u8; 32],
    pub connection: Connection,
    pub syndrome: Vec<u8>,
    pub deposit: Option<Deposit>,
    pub session: Session,
}

impl Run {
    fn new(suite: Suite, psk: Option<[u8; 32]>) -> Run {
        let World { params, plain, hybrid, short_term, cookie_keys, drawn } = &*WORLD;
        let server = if suite == Suite::Plain { plain } else { &hybrid.files };
        let client = exchange::Client::new(params, &server.public_key, short_term, psk, "client");
        let identities = driver::identities(PARAMS, &[plain, &hybrid.files]);
        let keys = Keys { identities: &identities, ring: &driver::ring(&cookie_keys[0], psk) };
        let (mut server, mut packets) =
            (Endpoint::new(PARAMS, Backend::best()).unwrap(), Vec::new());
        let mut ask = |position, query: Vec<u8>| {
            let (reply, _) =
                driver::answer(&mut server, keys, *drawn, &[&query]).remove(0).unwrap();
            packets.push(Packet { position, query, reply: reply.clone() });
            reply
        };
        let exchange::Outcome { opened, connection, syndrome, deposit, session, .. } =
            client.run(|kind, query| ask(driver::position(kind), query));
        let (opening_key, deposit) =
            (opened.packet_key, (suite == Suite::Hybrid).then_some(deposit));
        let phase = |at: usize| packets.get(at).map(|packet| packet.position.kind);
        let is_edge =
            |&at: &usize| at == 0 || phase(at - 1) != phase(at) || phase(at + 1) != phase(at);
        let samples = (0..packets.len()).filter(is_edge).collect();
        Run { suite, client, packets, samples, opening_key, connection, syndrome, deposit, session }
    }

    /// The key of a query's box, and how many bytes lie between that and the nonce.
    pub fn query_form(&self, position: Position) -> ([u8; 32], usize) {
        match position.kind {
            Kind::Open => {
                let key = mctiny_spec::psk::packet_key(self.client.psk, &self.client.opening.key);
                (key, HASH_BYTES + PARAMS.kem.ciphertext_bytes())
            }
            Kind::Reopen => (self.opening_key, COOKIE0_BYTES),
            _ => (self.connection.packet_key, COOKIE0_BYTES),
        }
    }

    pub fn reply_key(&self, position: Position) -> [u8; 32] {
        if position == Position::of(Kind::Open) {
            self.opening_key
        } else {
            self.connection.packet_key
        }
    }
}

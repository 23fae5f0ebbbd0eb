//! A server of named keys in both suites, and authentic queries for it. No key pair is generated:
//! query 0 has a ciphertext that every key decapsulates.

use super::identities::{Known, mceliece_key};
use mctiny_kernels::handler::{Access, Clients, Ring, Server};
use mctiny_kernels::params::{self, Params, SOLUTION_BYTES};
use mctiny_kernels::{Backend, Hasher, Key, Secret};
use mctiny_reference::session::{self, after_exchange, message};
use mctiny_reference::{expand, expand_array, keyless, server_keys, spec_params};
use mctiny_spec::cookie::{Secrets, seal_block_cookie, seal_cookie0};
use mctiny_spec::endpoint::{self, Keys, Suite};
use mctiny_spec::hybrid::cookie::{seal_deposit_cookie, seal_opening_cookie};
use mctiny_spec::nonce::{Direction, Position, Prefix};
use mctiny_spec::packet::{self, Kind};
use mctiny_spec::rotation::{first_keys, rotate_fresh};
use mctiny_spec::session::server::Randomness;
use mctiny_spec::session::{Answer, TicketKind, client};
use mctiny_spec::{bytes::bit_slice, hybrid, psk, secretbox, server};

/// One of each kind that the handler takes.
pub const KINDS: [Kind; 11] = [
    Kind::Open,
    Kind::Block(0, 0),
    Kind::Piece(0),
    Kind::Finish,
    Kind::Reopen,
    Kind::Offer,
    Kind::Deposit,
    Kind::Combine,
    Kind::Request(TicketKind::Plain),
    Kind::Request(TicketKind::Hybrid),
    Kind::Request(TicketKind::Cookie),
];

/// The one client's key, and its id.
pub struct Client(pub Key, pub Secret<16>);

impl Clients for Client {
    fn nearest(&self, _id: &[u8; 16]) -> Option<usize> {
        Some(0)
    }

    fn key_and_id(&self, _place: usize) -> (&Key, &Secret<16>) {
        (&self.0, &self.1)
    }
}

pub struct Parties {
    pub params: mctiny_spec::Params,
    pub keys: Keys,
    pub client: Client,
    /// The key in query 0's McEliece ciphertext.
    pub kem_key: [u8; 32],
    /// That ciphertext.
    pub ciphertext: Vec<u8>,
    /// S and E of the exchange. S serves as S1 too.
    pub secrets: Secrets,
    /// Its N, which is that of the hybrid suite.
    pub prefix: Prefix,
    /// For each suite, those of a server whose queries 0 are all in that.
    pub identities: [Known; 2],
    ring: Ring,
    label: String,
}

impl Parties {
    /// All their secrets follow from `label`.
    pub fn new(set: &Params, label: &str) -> Parties {
        let draw = |what: &str| expand_array::<32>(&format!("{label}/{what}"));
        let stored = |what: &str| expand_array(&format!("{label}/{what}"));
        let (psk, cookie_keys) =
            (draw("psk"), rotate_fresh(&first_keys(&stored("s")), &stored("t")));
        let mut keys = server_keys(psk::Clients::Named(vec![psk]), &cookie_keys);
        let mceliece = mceliece_key(&set.kem).map_or(vec![], |(bytes, _)| bytes.clone());
        keys.plain.push(server::Identity { public_key_hash: [0; _], secret_key: mceliece.clone() });
        let (public_key_hash, mlkem, x25519) = ([1; _], [0; _], [0; _]);
        keys.hybrid.push(hybrid::identity::Identity { public_key_hash, mceliece, mlkem, x25519 });

        let (mut ring, hasher) = (Ring::default(), &mut Hasher::new(Backend::best()).unwrap());
        for key in endpoint::cookie_keys(&keys, Suite::Plain).slots.iter().flatten() {
            ring.insert(key.index, &Key::from(&key.secret), hasher);
        }
        ring.set_current(Some(1));
        let secrets = Secrets { packet_key: draw("S"), seed: draw("E") };
        let sent = keyless::encapsulation(&spec_params(set), label);
        Parties {
            params: spec_params(set),
            keys,
            client: Client(Key::from(&psk), Secret::from_slice(&psk::psk_id(&psk)).unwrap()),
            kem_key: sent.key,
            ciphertext: sent.ciphertext,
            secrets,
            prefix: hybrid::schedule::exchange_prefix(&secrets),
            identities: params::Suite::ALL.map(|suite| Known::new(suite, &set.kem)),
            ring,
            label: label.into(),
        }
    }

    pub fn server(&self) -> Server<'_> {
        self.server_of(params::Suite::Plain)
    }

    pub fn server_of(&self, suite: params::Suite) -> Server<'_> {
        let identities = &self.identities[suite as usize];
        Server::new(&self.ring, identities, Access::NamedKeys, &self.client).unwrap()
    }

    /// An authentic query. Blocks and pieces are the plain suite's.
    pub fn query(&self, kind: Kind) -> Vec<u8> {
        let is_plain = matches!(kind, Kind::Block(..) | Kind::Piece(_) | Kind::Finish);
        self.query_in(if is_plain { Suite::Plain } else { Suite::Hybrid }, kind)
    }

    pub fn query_in(&self, suite: Suite, kind: Kind) -> Vec<u8> {
        let (prefix, key) = (&self.prefix, &self.secrets.packet_key);
        let (ring, psk) =
            (&endpoint::cookie_keys(&self.keys, suite), Some(*self.client.0.expose()));
        let (prefix, key, source) = match kind {
            Kind::Request(ticket) => return self.request(ticket, 100),
            Kind::Open => (
                psk::opening_prefix(psk, &self.kem_key, prefix),
                psk::packet_key(psk, &self.kem_key),
                [&[u8::from(suite == Suite::Hybrid); 32], &self.ciphertext[..]].concat(),
            ),
            Kind::Reopen => (*prefix, *key, seal_opening_cookie(ring, prefix, key, &[1; _])),
            _ => (*prefix, *key, seal_cookie0(ring, prefix, &self.secrets)),
        };
        seal_query(kind, &self.body(suite, kind), &source, &prefix, &key)
    }

    /// A message of this length.
    pub fn request(&self, ticket: TicketKind, length: usize) -> Vec<u8> {
        let (keys, psk) = (&endpoint::session_keys(&self.keys), self.client.0.expose());
        let first = if ticket == TicketKind::Cookie { TicketKind::Plain } else { ticket };
        let mut channel = client::start(&after_exchange(keys, first, &self.label), first, psk);
        if ticket == TicketKind::Cookie {
            let keep_alive = client::request(&channel, &[0; _], None, 0).unwrap();
            let reply = mctiny_spec::session::server::reply(
                keys,
                &session::open(keys, &keep_alive).unwrap(),
                &session::inputs("own", &self.label).grant,
                &Randomness { cookie_prefix: [1; _], reply_prefix: [2; _] },
                &Answer::Empty,
            );
            channel = client::accept(&channel, &[0; _], &reply).unwrap().0;
        }
        let sent = message(&self.noise("message", length), &self.label);
        client::request(&channel, &self.prefix, Some(&sent), 0).unwrap()
    }

    pub fn noise(&self, what: &str, length: usize) -> Vec<u8> {
        expand(&format!("{}/{what}", self.label), length)
    }

    /// Noise, but for cookies and a syndrome's padding.
    pub fn body(&self, suite: Suite, kind: Kind) -> Vec<u8> {
        let (params, prefix, key) = (&self.params, &self.prefix, &self.secrets.packet_key);
        let ring = &endpoint::cookie_keys(&self.keys, suite);
        let mut body = self.noise(&format!("{kind:?}"), packet::query_body_bytes(params, kind));
        if let Kind::Finish | Kind::Combine = kind {
            let syndrome = bit_slice(&body, 0, params.rows());
            body[..syndrome.len()].copy_from_slice(&syndrome);
        }
        if kind == Kind::Combine {
            let cookie = seal_deposit_cookie(ring, prefix, key, &[3; _], &self.kem_key);
            body.splice(body.len() - cookie.len().., cookie);
        }
        if let Kind::Piece(piece) = kind {
            let columns = params.block_columns();
            for (at, cookie) in body.chunks_mut(params.block_cookie_bytes()).enumerate() {
                let (row, partial) =
                    (piece * params.v + at / columns, &cookie[..params.partial_bytes()]);
                if row < params.block_rows() {
                    let block = Position::Block(row, at % columns);
                    cookie.copy_from_slice(&seal_block_cookie(ring, prefix, key, block, partial));
                }
            }
        }
        body
    }
}

pub fn seal_query(
    kind: Kind,
    body: &[u8],
    source: &[u8],
    prefix: &Prefix,
    key: &[u8; 32],
) -> Vec<u8> {
    let nonce = packet::nonce(prefix, kind, Direction::Query);
    [&secretbox::seal(body, &nonce, key), source, &nonce].concat()
}

/// The same datagram after a puzzle's solution.
pub fn solved(datagram: &[u8]) -> Vec<u8> {
    [&[9; SOLUTION_BYTES], datagram].concat()
}

//! Random queries: valid ones, and ones with faults inside or outside their encryption.

use super::parties::{CLIENTS, KEY_HISTORY, LIVE_KEYS, Parties};
use mctiny::{Kind, Suite};
use mctiny_spec::bytes::bit_slice;
use mctiny_spec::cookie::{seal_block_cookie, seal_cookie0};
use mctiny_spec::hybrid::cookie::{seal_deposit_cookie, seal_opening_cookie};
use mctiny_spec::nonce::{Direction, NONCE_BYTES, Position};
use mctiny_spec::packet::{self, DEPOSIT_COOKIE_BYTES, Kind as Step, SOLUTION_BYTES};
use mctiny_spec::secretbox;
use mctiny_testkit::comparison::Query;
use mctiny_testkit::{expand, flip_bit};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

/// A query's suite and phase.
pub type Case = (Suite, Kind);

/// How to make one datagram.
#[derive(Clone, Debug)]
pub struct Recipe {
    client: usize,
    pub suite: Suite,
    phase: Kind,
    /// Picks the position within the phase, counting back from the last.
    place: usize,
    /// Picks the body.
    content: u32,
    /// The age of the key of C0 or CA.
    age: usize,
    faults: Vec<Fault>,
}

#[derive(Clone, Copy, Debug)]
enum Fault {
    /// A bit of the body, before it is sealed.
    BodyBit(Index),
    /// A body of this length, properly sealed.
    BodyLength(usize),
    /// The last bit of the syndrome in Open, Finish or Combine, which is padding in some sets.
    LastSyndromeBit,
    /// CW, or one block cookie, is under a key that has left the window.
    ExpiredBlockCookie(Index),
    /// One block cookie is for the first position, or it or CW is another client's.
    MisplacedBlockCookie(Index, bool),
    /// A bit of C0, of CA, or of the key hash.
    KeySourceBit(Index),
    /// C0, CA or the KEM ciphertext is another client's.
    ForeignKeySource,
    /// C0 or CA is under the other suite's cookie keys. A Block query ignores this, since it would
    /// become a valid one of that suite.
    OtherSuitesCookie,
    /// C0 is properly sealed, but around an E that does not give its N.
    AnotherSeed,
    /// So many bytes stand before the datagram.
    Lead(usize),
    /// The box is properly sealed under a nonce with these position bytes.
    PositionBytes([u8; 2]),
    /// A bit of the datagram.
    Bit(Index),
    /// The datagram is cut or lengthened to this, before its nonce or at its end.
    Length(usize, bool),
    /// All but the position bytes are noise.
    Noise,
}

fn fault() -> impl Strategy<Value = Fault> {
    let length = || prop_oneof![4 => 0..1400_usize, 2 => 0..50_usize, 1 => 0..65536_usize];
    let near_the_edges = [0..=255_u8, 62..=98];
    let hybrid_steps = [0..=1_u8, 0..=4];
    prop_oneof![
        any::<Index>().prop_map(Fault::BodyBit),
        (0..1400_usize).prop_map(Fault::BodyLength),
        Just(Fault::LastSyndromeBit),
        any::<Index>().prop_map(Fault::ExpiredBlockCookie),
        any::<(Index, bool)>().prop_map(|(at, own)| Fault::MisplacedBlockCookie(at, own)),
        any::<Index>().prop_map(Fault::KeySourceBit),
        Just(Fault::ForeignKeySource),
        Just(Fault::OtherSuitesCookie),
        Just(Fault::AnotherSeed),
        prop_oneof![2 => Just(SOLUTION_BYTES), 1 => 1..=12_usize].prop_map(Fault::Lead),
        prop_oneof![near_the_edges, hybrid_steps, any::<[u8; 2]>()].prop_map(Fault::PositionBytes),
        any::<Index>().prop_map(Fault::Bit),
        (length(), any::<bool>()).prop_map(|(length, keep)| Fault::Length(length, keep)),
        Just(Fault::Noise),
    ]
}

pub fn recipe(kinds: &[Case]) -> impl Strategy<Value = Recipe> + use<> {
    // The last blocks and the last piece reach past the matrix.
    let place = prop_oneof![Just(0), 0..40_usize, 0..4096_usize];
    let age = prop_oneof![Just(1), 0..KEY_HISTORY];
    (0..CLIENTS, select(kinds.to_vec()), place, any::<u32>(), age, vec(fault(), 0..3)).prop_map(
        |(client, (suite, phase), place, content, age, faults)| Recipe {
            client,
            suite,
            phase,
            place,
            content,
            age,
            faults,
        },
    )
}

impl Recipe {
    pub fn valid((suite, phase): Case) -> Recipe {
        Recipe { client: 0, suite, phase, place: 0, content: 0, age: 2, faults: Vec::new() }
    }

    pub fn query(&self, parties: &Parties) -> Query {
        Query::seeded(&parties.params, &self.content.to_string(), self.datagram(parties))
    }

    fn datagram(&self, parties: &Parties) -> Vec<u8> {
        let client = &parties.clients[self.client];
        let (prefix, key) = (&client.prefix, &client.secrets.packet_key);
        let (mut body, mut source) = (self.body(parties), self.key_source(parties, self.client));
        let last_bit = 8 * parties.params.syndrome_bytes() - 1;
        for &fault in &self.faults {
            match (fault, self.phase) {
                (Fault::BodyBit(bit), _) if !body.is_empty() => {
                    body = flip_bit(&body, bit.index(8 * body.len()));
                }
                (Fault::BodyLength(length), _) => body.resize(length, 0),
                (Fault::LastSyndromeBit, Kind::Open) => source = flip_bit(&source, 256 + last_bit),
                (Fault::LastSyndromeBit, _) if last_bit < 8 * body.len() => {
                    body = flip_bit(&body, last_bit);
                }
                (Fault::KeySourceBit(bit), Kind::Open) => {
                    source = flip_bit(&source, bit.index(256))
                }
                (Fault::KeySourceBit(bit), _) => {
                    source = flip_bit(&source, bit.index(8 * source.len()));
                }
                (Fault::ForeignKeySource, _) => source = self.key_source(parties, self.other()),
                _ => {}
            }
        }
        let seal = |position_bytes: [u8; 2]| {
            let nonce = [&prefix[..], &position_bytes].concat().try_into().unwrap();
            [&secretbox::seal(&body, &nonce, key), &source, &nonce[..]].concat()
        };
        let mut datagram = seal(packet::position_bytes(self.step(parties), Direction::Query));
        for &fault in &self.faults {
            let length = datagram.len();
            match fault {
                Fault::PositionBytes(bytes) => datagram = seal(bytes),
                Fault::Bit(bit) if length > 0 => {
                    datagram = flip_bit(&datagram, bit.index(8 * length))
                }
                Fault::Length(new, keep_nonce) => {
                    let kept = if keep_nonce { NONCE_BYTES.min(new).min(length) } else { 0 };
                    let nonce = datagram.split_off(length - kept);
                    datagram.resize(new - kept, self.content as u8);
                    datagram.extend(nonce);
                }
                Fault::Lead(count) => datagram = [self.noise("lead", count), datagram].concat(),
                Fault::Noise if length > 2 => {
                    datagram[..length - 2].copy_from_slice(&self.noise("noise", length - 2));
                }
                _ => {}
            }
        }
        datagram
    }

    fn other(&self) -> usize {
        (self.client + 1) % CLIENTS
    }

    fn noise(&self, label: &str, length: usize) -> Vec<u8> {
        expand(&format!("{label} {}", self.content), length)
    }

    /// The spec's name for the query's position.
    fn step(&self, parties: &Parties) -> Step {
        let (params, pick) = (&parties.params, |count: usize| count - 1 - self.place % count);
        let columns = params.block_columns();
        let block = pick(params.block_rows() * columns);
        match self.phase {
            Kind::Open => Step::Open,
            Kind::Block => Step::Block(block / columns, block % columns),
            Kind::Piece => Step::Piece(pick(params.pieces())),
            Kind::Finish => Step::Finish,
            Kind::Reopen => Step::Reopen,
            Kind::Offer => Step::Offer,
            Kind::Deposit => Step::Deposit,
            _ => Step::Combine,
        }
    }

    fn key_source(&self, parties: &Parties, client: usize) -> Vec<u8> {
        let (client, hash) =
            (&parties.clients[client], &parties.identities[self.suite as usize].hash);
        let is_crossed = self.faults.iter().any(|fault| matches!(fault, Fault::OtherSuitesCookie));
        let suite =
            Suite::ALL[self.suite as usize ^ usize::from(is_crossed && self.phase != Kind::Block)];
        let (keys, prefix) = (parties.cookie_keys(suite, self.age), &client.prefix);
        let mut secrets = client.secrets;
        if self.faults.iter().any(|fault| matches!(fault, Fault::AnotherSeed)) {
            secrets.seed = parties.clients[self.other()].secrets.seed;
        }
        match self.phase {
            Kind::Open => [&hash[..], &client.ciphertext].concat(),
            Kind::Reopen => seal_opening_cookie(&keys, prefix, &client.secrets.packet_key, hash),
            _ => seal_cookie0(&keys, prefix, &secrets),
        }
    }

    /// Noise wherever the server must ignore bits (in the extension, past the matrix, in padding
    /// and in filler), and wherever any bytes will do, as an ML-KEM ciphertext or an X25519 key.
    fn body(&self, parties: &Parties) -> Vec<u8> {
        let mut body = self.noise("body", parties.set.query_body_bytes(self.phase));
        if let Kind::Finish | Kind::Combine = self.phase {
            let syndrome = bit_slice(&body, 0, parties.params.rows());
            body[..syndrome.len()].copy_from_slice(&syndrome);
        }
        match self.step(parties) {
            Step::Piece(piece) => self.fill_in_block_cookies(parties, piece, &mut body),
            Step::Combine => self.fill_in_deposit_cookie(parties, &mut body),
            _ => {}
        }
        body
    }

    fn fill_in_deposit_cookie(&self, parties: &Parties, body: &mut [u8]) {
        let cookie: &mut [u8; DEPOSIT_COOKIE_BYTES] = body.last_chunk_mut().unwrap();
        let (mut client, mut age) = (self.client, usize::from(cookie[0]) % LIVE_KEYS);
        for fault in &self.faults {
            match fault {
                Fault::ExpiredBlockCookie(_) => age = LIVE_KEYS,
                Fault::MisplacedBlockCookie(..) => client = self.other(),
                _ => {}
            }
        }
        let (keys, prefix) =
            (parties.cookie_keys(self.suite, age), &parties.clients[self.client].prefix);
        let key = &parties.clients[client].secrets.packet_key;
        let (fresh, deposit_key) = (cookie.first_chunk().unwrap(), cookie.last_chunk().unwrap());
        let sealed = seal_deposit_cookie(&keys, prefix, key, fresh, deposit_key);
        cookie.copy_from_slice(&sealed);
    }

    fn fill_in_block_cookies(&self, parties: &Parties, piece: usize, body: &mut [u8]) {
        let (params, columns) = (&parties.params, parties.params.block_columns());
        let count = params.v.min(params.block_rows() - piece * params.v) * columns;
        for (at, cookie) in body.chunks_mut(params.block_cookie_bytes()).take(count).enumerate() {
            let mut position = Position::Block(piece * params.v + at / columns, at % columns);
            let (mut client, mut age) = (self.client, usize::from(cookie[16]) % LIVE_KEYS);
            for &fault in &self.faults {
                match fault {
                    Fault::ExpiredBlockCookie(index) if index.index(count) == at => age = LIVE_KEYS,
                    Fault::MisplacedBlockCookie(index, own) if index.index(count) == at => {
                        match own {
                            true => position = Position::Block(0, 0),
                            false => client = self.other(),
                        }
                    }
                    _ => {}
                }
            }
            let (keys, prefix) =
                (&parties.cookie_keys(self.suite, age), &parties.clients[self.client].prefix);
            let key = &parties.clients[client].secrets.packet_key;
            let partial = &cookie[..params.partial_bytes()];
            let sealed = seal_block_cookie(keys, prefix, key, position, partial);
            cookie.copy_from_slice(&sealed);
        }
    }
}

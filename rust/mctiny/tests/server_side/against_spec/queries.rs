//! Random queries: valid ones, and ones with faults inside or outside their encryption.

use super::world::{CLIENTS, KEY_HISTORY, World};
use crate::support::flipped;
use mctiny::Phase;
use mctiny_spec::client::seal_query;
use mctiny_spec::cookie::{seal_block_cookie, seal_cookie0};
use mctiny_spec::nonce::{NONCE_BYTES, Position};
use mctiny_spec::rotation::WINDOW;
use mctiny_spec::secretbox;
use mctiny_testkit::expand;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

/// How to make one datagram.
#[derive(Clone, Debug)]
pub struct Recipe {
    client: usize,
    phase: Phase,
    /// Picks the position within the phase, counting back from the last.
    place: usize,
    /// Picks the body.
    content: u32,
    /// How many rotations ago C0 was made.
    age: usize,
    faults: Vec<Fault>,
}

#[derive(Clone, Copy, Debug)]
enum Fault {
    /// A bit of the body, before it is sealed.
    BodyBit(Index),
    /// A body of this length, properly sealed.
    BodyLength(usize),
    /// The last bit of the syndrome in query 0 or 3, which is padding in some sets.
    LastSyndromeBit,
    /// One block cookie is under a key that has left the window.
    ExpiredBlockCookie(Index),
    /// One block cookie is for the first position, or another client's.
    MisplacedBlockCookie(Index, bool),
    /// A bit of C0, or of the key hash.
    KeySourceBit(Index),
    /// C0 or the KEM ciphertext is another client's.
    ForeignKeySource,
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
    prop_oneof![
        any::<Index>().prop_map(Fault::BodyBit),
        (0..1400_usize).prop_map(Fault::BodyLength),
        Just(Fault::LastSyndromeBit),
        any::<Index>().prop_map(Fault::ExpiredBlockCookie),
        any::<(Index, bool)>().prop_map(|(at, own)| Fault::MisplacedBlockCookie(at, own)),
        any::<Index>().prop_map(Fault::KeySourceBit),
        Just(Fault::ForeignKeySource),
        prop_oneof![near_the_edges, any::<[u8; 2]>()].prop_map(Fault::PositionBytes),
        any::<Index>().prop_map(Fault::Bit),
        (length(), any::<bool>()).prop_map(|(length, keep)| Fault::Length(length, keep)),
        Just(Fault::Noise),
    ]
}

pub fn recipe(phases: &[Phase]) -> impl Strategy<Value = Recipe> + use<> {
    // The last blocks and the last piece reach past the matrix.
    let place = prop_oneof![Just(0), 0..40_usize, 0..4096_usize];
    let age = prop_oneof![Just(0), 0..KEY_HISTORY];
    (0..CLIENTS, select(phases.to_vec()), place, any::<u32>(), age, vec(fault(), 0..3)).prop_map(
        |(client, phase, place, content, age, faults)| Recipe {
            client,
            phase,
            place,
            content,
            age,
            faults,
        },
    )
}

impl Recipe {
    pub fn valid(phase: Phase) -> Recipe {
        Recipe { client: 0, phase, place: 0, content: 0, age: 1, faults: Vec::new() }
    }

    pub fn datagram(&self, world: &World) -> Vec<u8> {
        let (client, position) = (&world.clients[self.client], self.position(world));
        let (prefix, key) = (&client.prefix, &client.secrets.packet_key);
        let (mut body, mut source) = (self.body(world), self.key_source(world, self.client));
        let last_bit = 8 * world.params.syndrome_bytes() - 1;
        for &fault in &self.faults {
            match (fault, self.phase) {
                (Fault::BodyBit(bit), _) if !body.is_empty() => {
                    body = flipped(&body, bit.index(8 * body.len()));
                }
                (Fault::BodyLength(length), _) => body.resize(length, 0),
                (Fault::LastSyndromeBit, Phase::Open) => source = flipped(&source, 256 + last_bit),
                (Fault::LastSyndromeBit, _) if last_bit < 8 * body.len() => {
                    body = flipped(&body, last_bit);
                }
                (Fault::KeySourceBit(bit), Phase::Open) => {
                    source = flipped(&source, bit.index(256))
                }
                (Fault::KeySourceBit(bit), _) => {
                    source = flipped(&source, bit.index(8 * source.len()));
                }
                (Fault::ForeignKeySource, _) => source = self.key_source(world, self.other()),
                _ => {}
            }
        }
        let mut datagram = seal_query(&body, &source, prefix, position, key);
        for &fault in &self.faults {
            let length = datagram.len();
            match fault {
                Fault::PositionBytes(bytes) => {
                    let nonce = [&prefix[..], &bytes].concat().try_into().unwrap();
                    datagram = [&secretbox::seal(&body, &nonce, key), &source, &nonce[..]].concat();
                }
                Fault::Bit(bit) if length > 0 => {
                    datagram = flipped(&datagram, bit.index(8 * length))
                }
                Fault::Length(new, keep_nonce) => {
                    let kept = if keep_nonce { NONCE_BYTES.min(new).min(length) } else { 0 };
                    let nonce = datagram.split_off(length - kept);
                    datagram.resize(new - kept, self.content as u8);
                    datagram.extend(nonce);
                }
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

    fn position(&self, world: &World) -> Position {
        let (params, pick) = (&world.params, |count: usize| count - 1 - self.place % count);
        let columns = params.block_columns();
        let block = pick(params.block_rows() * columns);
        match self.phase {
            Phase::Open => Position::Open,
            Phase::Block => Position::Block(block / columns, block % columns),
            Phase::Piece => Position::Piece(pick(params.pieces())),
            _ => Position::Finish,
        }
    }

    fn key_source(&self, world: &World, client: usize) -> Vec<u8> {
        let client = &world.clients[client];
        match self.phase {
            Phase::Open => client.key_source.clone(),
            _ => seal_cookie0(&world.keys_by_age[self.age], &client.prefix, &client.secrets),
        }
    }

    /// Noise wherever the server must ignore bits: in the extension, past the matrix, in a partial
    /// syndrome's padding, and in filler.
    fn body(&self, world: &World) -> Vec<u8> {
        let (params, position) = (&world.params, self.position(world));
        let mut body = self.noise("body", params.query_body_bytes(position));
        match position {
            Position::Piece(piece) => self.fill_in_block_cookies(world, piece, &mut body),
            Position::Finish => body = mctiny_spec::bytes::bit_slice(&body, 0, params.rows()),
            _ => {}
        }
        body
    }

    fn fill_in_block_cookies(&self, world: &World, piece: usize, body: &mut [u8]) {
        let (params, columns) = (&world.params, world.params.block_columns());
        let count = params.v.min(params.block_rows() - piece * params.v) * columns;
        for (at, cookie) in body.chunks_mut(params.block_cookie_bytes()).take(count).enumerate() {
            let mut position = Position::Block(piece * params.v + at / columns, at % columns);
            let (mut client, mut age) = (self.client, usize::from(cookie[16]) % WINDOW);
            for &fault in &self.faults {
                match fault {
                    Fault::ExpiredBlockCookie(index) if index.index(count) == at => age = WINDOW,
                    Fault::MisplacedBlockCookie(index, own) if index.index(count) == at => {
                        match own {
                            true => position = Position::Block(0, 0),
                            false => client = self.other(),
                        }
                    }
                    _ => {}
                }
            }
            let (keys, prefix) = (&world.keys_by_age[age], &world.clients[self.client].prefix);
            let key = &world.clients[client].secrets.packet_key;
            let partial = &cookie[..params.partial_bytes()];
            let sealed = seal_block_cookie(keys, prefix, key, position, partial);
            cookie.copy_from_slice(&sealed);
        }
    }
}

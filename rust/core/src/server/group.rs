//! A group of queries of one phase, and the steps that all phases have in common.

use super::{DropReason, Identities, Outcome, Randomness, Reply};
use crate::cookie_keys::{KeyRing, LiveKey};
use crate::nonce::{Direction, Packet, Position, Prefix};
use crate::{Key, Secret};
use alloc::{vec, vec::Vec};
use arrayvec::ArrayVec;
use core::cell::Cell;
use mctiny_kernels::secrecy::{classify, wipe};
use mctiny_kernels::{Kernels, Open, Seal};
use mctiny_params::layout::BOX_LANES;
use mctiny_params::{COOKIE_KEY_WINDOW, KEY_BYTES, NONCE_BYTES, Params, Phase, TAG_BYTES};

/// The content of C0: the client's key S, then the seed E.
#[derive(Default)]
pub(super) struct Cookie0Content(pub Secret<{ 2 * KEY_BYTES }>);

impl Cookie0Content {
    pub fn shared_key(&self) -> &[u8; KEY_BYTES] {
        &self.0.expose().as_chunks().0[0]
    }

    pub fn seed(&self) -> &[u8; KEY_BYTES] {
        &self.0.expose().as_chunks().0[1]
    }

    fn set_shared_key(&mut self, key: &Key) {
        self.0.expose_mut()[..KEY_BYTES].copy_from_slice(key.expose());
    }

    pub fn set_seed(&mut self, seed: &Key) {
        self.0.expose_mut()[KEY_BYTES..].copy_from_slice(seed.expose());
    }
}

/// The memory that one query is worked on in. It is wiped at the end of every batch.
pub(super) struct Scratch {
    pub content: Cookie0Content,
    /// H(s, S) in phase 1, and Z in phase 3.
    pub derived_key: Key,
    pub seed_stream: Vec<u8>,
    pub partial: Vec<u8>,
    pub query_body: Vec<u8>,
    pub reply_body: Vec<u8>,
    reply: Vec<u8>,
}

impl Scratch {
    pub fn new(params: &Params) -> Scratch {
        let longest = |size: fn(&Params, Phase) -> usize| {
            vec![0; Phase::ALL.iter().fold(0, |max, &phase| size(params, phase).max(max))]
        };
        Scratch {
            content: Cookie0Content::default(),
            derived_key: Key::default(),
            seed_stream: vec![0; params.kem.seed_stream_bytes()],
            partial: vec![0; params.partial_bytes()],
            query_body: longest(Params::query_body_bytes),
            reply_body: longest(Params::reply_body_bytes),
            reply: longest(Params::reply_bytes),
        }
    }

    pub fn wipe(&mut self) {
        let Scratch { content, derived_key, seed_stream, partial, query_body, reply_body, reply } =
            self;
        content.0.wipe();
        derived_key.wipe();
        for array in [seed_stream, partial, query_body, reply_body, reply] {
            wipe(array);
        }
    }
}

/// The further memory of phase 2, whose queries take turns: one has cookies enough to fill the
/// kernels' lanes.
pub(super) struct PieceScratch {
    /// H(s, S) for each slot that the query's cookies name.
    pub block_keys: [Key; COOKIE_KEY_WINDOW],
    pub partials: Vec<u8>,
}

impl PieceScratch {
    pub fn new(params: &Params) -> PieceScratch {
        let partials = vec![0; params.v * params.block_columns() * params.partial_bytes()];
        PieceScratch { block_keys: Default::default(), partials }
    }

    pub fn wipe(&mut self) {
        self.block_keys.iter_mut().for_each(Key::wipe);
        wipe(&mut self.partials);
    }
}

/// One query on its way through the steps.
pub(super) struct Lane<'a> {
    index: usize,
    pub packet: Packet<'a>,
    /// N in phase 0, and M later.
    pub reply_prefix: Prefix,
    forged: Cell<bool>,
    pub scratch: &'a mut Scratch,
}

impl<'a> Lane<'a> {
    pub fn new(index: usize, packet: Packet<'a>, scratch: &'a mut Scratch) -> Lane<'a> {
        Lane { index, packet, reply_prefix: Prefix::default(), forged: Cell::new(false), scratch }
    }

    /// What follows the query's box: the key hash and KEM ciphertext in phase 0, and later C0.
    pub fn key_source(&self, params: &Params) -> &'a [u8] {
        &self.packet.payload[TAG_BYTES + params.query_body_bytes(self.packet.position.phase())..]
    }
}

/// Splits a cookie into its box and its index byte.
pub(super) fn split_cookie(cookie: &[u8]) -> (&[u8], u8) {
    let (sealed, index_byte) = cookie.split_at(cookie.len() - 1);
    (sealed, index_byte[0])
}

pub(super) struct Group<'a> {
    pub params: &'a Params,
    pub kernels: &'a mut Kernels,
    pub ring: &'a KeyRing,
    /// The key of every new cookie.
    pub current: &'a LiveKey,
    pub phase: Phase,
    /// The queries that have not been dropped so far.
    pub lanes: ArrayVec<Lane<'a>, BOX_LANES>,
    pub deliver: &'a mut dyn FnMut(usize, Outcome),
}

impl<'a> Group<'a> {
    /// Runs `step` on each query, and drops those for which it fails.
    pub fn each(
        &mut self,
        mut step: impl FnMut(&mut Lane<'a>, &mut Kernels) -> Result<(), DropReason>,
    ) {
        self.lanes.retain(|lane| {
            step(lane, self.kernels)
                .map_err(|reason| (self.deliver)(lane.index, Err(reason)))
                .is_ok()
        });
    }

    fn drop_forged(&mut self, reason: DropReason) {
        self.each(|lane, _| if lane.forged.get() { Err(reason) } else { Ok(()) });
    }

    /// Phase 0: recovers S with the long-term key that the query names.
    pub fn decapsulate(&mut self, identities: &dyn Identities) {
        let params = self.params;
        self.each(|lane, _| {
            let (key_hash, ciphertext) =
                lane.key_source(params).split_first_chunk().ok_or(DropReason::Malformed)?;
            let mut shared_key = identities.decapsulate(key_hash, ciphertext)?;
            classify(shared_key.expose_mut());
            lane.scratch.content.set_shared_key(&shared_key);
            Ok(())
        });
    }

    /// Phases 1 to 3: recovers S and E from C0.
    pub fn open_cookie(&mut self) {
        let (params, ring) = (self.params, self.ring);
        let mut keys = ArrayVec::<&LiveKey, BOX_LANES>::new();
        self.each(|lane, _| {
            let (_, index_byte) = split_cookie(lane.key_source(params));
            keys.push(ring.named_by(index_byte).ok_or(DropReason::UnknownCookieKey)?);
            Ok(())
        });
        self.kernels.boxes.open(self.lanes.iter_mut().zip(keys).map(|(lane, key)| Open {
            key: key.hashed.expose(),
            nonce: Position::Open.nonce(lane.packet.prefix, Direction::Reply),
            sealed: split_cookie(lane.key_source(params)).0,
            plaintext: lane.scratch.content.0.expose_mut(),
            forged: &lane.forged,
        }));
        self.drop_forged(DropReason::BadCookie);
    }

    /// Opens the query's box under S.
    pub fn open_query(&mut self) {
        let len = self.params.query_body_bytes(self.phase);
        self.kernels.boxes.open(self.lanes.iter_mut().map(|lane| Open {
            key: lane.scratch.content.shared_key(),
            nonce: lane.packet.position.nonce(lane.packet.prefix, Direction::Query),
            sealed: &lane.packet.payload[..TAG_BYTES + len],
            plaintext: &mut lane.scratch.query_body[..len],
            forged: &lane.forged,
        }));
        self.drop_forged(DropReason::BadQuery);
    }

    pub fn draw_reply_prefix(&mut self, random: &mut dyn Randomness) {
        self.each(|lane, _| {
            lane.reply_prefix = random.nonce_prefix().ok_or(DropReason::NoRandomness)?;
            Ok(())
        });
    }

    /// Seals each reply's body under S, appends the nonce, and delivers the reply.
    pub fn seal_reply(&mut self) {
        let phase = self.phase;
        let len = self.params.reply_body_bytes(phase);
        self.kernels.boxes.seal(self.lanes.iter_mut().map(|lane| {
            let nonce = lane.packet.position.nonce(&lane.reply_prefix, Direction::Reply);
            let (sealed, rest) = lane.scratch.reply.split_at_mut(TAG_BYTES + len);
            rest[..NONCE_BYTES].copy_from_slice(&nonce);
            let plaintext = &lane.scratch.reply_body[..len];
            Seal { key: lane.scratch.content.shared_key(), nonce, plaintext, sealed }
        }));
        for lane in &self.lanes {
            let datagram = &lane.scratch.reply[..self.params.reply_bytes(phase)];
            let session_key = (phase == Phase::Finish).then_some(&lane.scratch.derived_key);
            (self.deliver)(lane.index, Ok(Reply { phase, datagram, session_key }));
        }
    }
}

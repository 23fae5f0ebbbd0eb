//! A group of queries of one phase, and the steps that all phases have in common.

use super::scratch::Scratch;
use super::{DropReason, Keys, Outcome, Randomness, Reply};
use crate::Key;
use crate::client_keys::ClientKeys;
use crate::cookie_keys::{LiveKey, Window};
use crate::labels::psk_packet_key;
use crate::nonce::{Direction, Prefix};
use crate::packet::{Packet, Position};
use arrayvec::ArrayVec;
use core::cell::Cell;
use mctiny_kernels::secrecy::mark_secret;
use mctiny_kernels::{Kernels, Open, Seal};
use mctiny_params::{Kind, NONCE_BYTES, Params, Suite, TAG_BYTES};

/// The most queries that take a step together.
pub(super) const GROUP: usize = 32;

/// One query on its way through the steps.
pub(super) struct Lane<'a> {
    index: usize,
    /// Equal for the queries of a batch that carry the same N and C0, and so the same S and E.
    pub client: usize,
    pub packet: Packet<'a>,
    /// N in phase 0, and M later.
    pub reply_prefix: Prefix,
    forged: Cell<bool>,
    pub scratch: &'a mut Scratch,
}

impl<'a> Lane<'a> {
    pub fn new(index: usize, packet: Packet<'a>, scratch: &'a mut Scratch) -> Lane<'a> {
        Lane {
            index,
            client: index,
            packet,
            reply_prefix: Prefix::default(),
            forged: Cell::new(false),
            scratch,
        }
    }

    /// What follows the query's box: the key hash and KEM ciphertext in phase 0, and later C0.
    pub fn key_source(&self, params: &Params) -> &'a [u8] {
        &self.packet.payload[TAG_BYTES + params.query_body_bytes(self.packet.position.kind)..]
    }

    /// The key of query 0, under whichever member's key opens it. All are tried, so that the time
    /// taken does not tell an eavesdropper which one did.
    fn try_members(
        &mut self,
        params: &Params,
        kernels: &mut Kernels,
        members: &ClientKeys,
        kem_key: &Key,
    ) -> Result<Key, DropReason> {
        let (len, mut found) = (params.query_body_bytes(Kind::Open), None);
        for psk in members.keys() {
            let (key, forged) =
                (psk_packet_key(&mut kernels.hasher, psk, kem_key), Cell::new(false));
            kernels.boxes.open([Open {
                key: key.expose(),
                nonce: Position::of(Kind::Open).nonce(self.packet.prefix, Direction::Query),
                sealed: &self.packet.payload[..TAG_BYTES + len],
                plaintext: &mut self.scratch.query_body[..len],
                forged: &forged,
            }]);
            if !forged.get() {
                found = Some(key);
            }
        }
        found.ok_or(DropReason::BadQuery)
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
    pub ring: &'a Window,
    /// The key of every new cookie.
    pub current: &'a LiveKey,
    pub phase: Kind,
    /// The queries that have not been dropped so far.
    pub lanes: ArrayVec<Lane<'a>, GROUP>,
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

    /// Runs a step whose result depends only on `input`, once for each distinct input: `compute`
    /// gets the first query with each, and `copy` passes the result to the others. Inputs must be
    /// public, since the time taken shows which are equal.
    pub fn once_per<I: PartialEq>(
        &mut self,
        input: impl Fn(&Lane<'a>) -> I,
        compute: impl FnOnce(&mut Kernels, ArrayVec<&mut Lane<'a>, GROUP>),
        copy: impl Fn(&Lane<'a>, &mut Lane<'a>),
    ) {
        let inputs: ArrayVec<I, GROUP> = self.lanes.iter().map(input).collect();
        let first_like = |at: usize| inputs[..at].iter().position(|other| *other == inputs[at]);
        let sources: ArrayVec<_, GROUP> = (0..inputs.len()).map(first_like).collect();
        let firsts = self.lanes.iter_mut().zip(&sources).filter(|(_, source)| source.is_none());
        compute(self.kernels, firsts.map(|(lane, _)| lane).collect());
        for (at, source) in sources.into_iter().enumerate() {
            if let Some(source) = source {
                let (earlier, rest) = self.lanes.split_at_mut(at);
                copy(&earlier[source], &mut rest[0]);
            }
        }
    }

    fn drop_forged(&mut self, reason: DropReason) {
        self.each(|lane, _| if lane.forged.get() { Err(reason) } else { Ok(()) });
    }

    /// Phase 0: recovers S with the long-term key that the query names.
    pub fn decapsulate(&mut self, suite: Suite, keys: Keys) {
        let params = self.params;
        self.each(|lane, kernels| {
            let (key_hash, ciphertext) =
                lane.key_source(params).split_first_chunk().ok_or(DropReason::Malformed)?;
            // The identity fixes the suite.
            if keys.identities.added_secrets(key_hash).is_some() != (suite == Suite::Hybrid) {
                return Err(DropReason::UnknownIdentity);
            }
            let mut shared_key = keys.identities.decapsulate(key_hash, ciphertext)?;
            mark_secret(shared_key.expose_mut());
            if let Some(psk) = keys.ring.psk() {
                shared_key = psk_packet_key(&mut kernels.hasher, psk, &shared_key);
            } else if let Some(members) = keys.ring.named_members() {
                shared_key = lane.try_members(params, kernels, members, &shared_key)?;
            }
            lane.scratch.content.set_shared_key(&shared_key);
            Ok(())
        });
    }

    /// Later phases: recovers S and E from C0, or for Reopen, the content of CA.
    pub fn open_cookie(&mut self) {
        let (params, ring, is_reopen) = (self.params, self.ring, self.phase == Kind::Reopen);
        let key_of = |lane: &Lane| {
            let key = ring.named_by(split_cookie(lane.key_source(params)).1)?;
            Some(if is_reopen { &key.opening } else { &key.hashed })
        };
        self.each(|lane, _| key_of(lane).map(drop).ok_or(DropReason::UnknownCookieKey));
        self.once_per(
            |lane| (lane.packet.prefix, lane.key_source(params)),
            |kernels, lanes| {
                kernels.boxes.open(lanes.into_iter().map(|lane| Open {
                    key: key_of(lane).expect("the others were dropped").expose(),
                    nonce: Position::of(Kind::Open).nonce(lane.packet.prefix, Direction::Reply),
                    sealed: split_cookie(lane.key_source(params)).0,
                    plaintext: lane.scratch.content.0.expose_mut(),
                    forged: &lane.forged,
                }))
            },
            |from, to| {
                (to.client, to.forged) = (from.client, from.forged.clone());
                *to.scratch.content.0.expose_mut() = *from.scratch.content.0.expose();
            },
        );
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
            let (sealed, rest) = lane.scratch.query_body.split_at_mut(TAG_BYTES + len);
            rest[..NONCE_BYTES].copy_from_slice(&nonce);
            let plaintext = &lane.scratch.reply_body[..len];
            Seal { key: lane.scratch.content.shared_key(), nonce, plaintext, sealed }
        }));
        for lane in &self.lanes {
            let datagram = &lane.scratch.query_body[..self.params.reply_bytes(phase)];
            let session_key =
                matches!(phase, Kind::Finish | Kind::Combine).then_some(&lane.scratch.derived_key);
            (self.deliver)(lane.index, Ok(Reply { phase, datagram, session_key }));
        }
    }
}

//! The server's working memory.

use super::host::Nature;
use super::pending::Pending;
use crate::cookie_keys::RING_KEYS;
use crate::{Key, Secret};
use alloc::{vec, vec::Vec};
use core::cell::Cell;
use mctiny_kernels::secrecy::wipe;
use mctiny_params::{HASH_BYTES, ID_BYTES, KEY_BYTES, Kind, PROCESS_BYTES, Params};

/// The plaintext of the cookie that is being opened or sealed. Its halves are S and E in C0, S1 and
/// the identity's hash in CA, and K and `id | stamp` in a ticket. CZ has only the first, Z.
/// The id that a first ticket or a query 0 names is put where a ticket has it.
#[derive(Default)]
pub(super) struct CookieContent(Secret<{ 2 * KEY_BYTES }>);

impl CookieContent {
    pub fn as_ref(&self) -> &[u8] {
        self.0.expose()
    }

    pub fn as_mut(&mut self) -> &mut [u8] {
        self.0.expose_mut()
    }

    pub fn halves(&mut self) -> &mut [[u8; KEY_BYTES]; 2] {
        self.0.expose_mut().as_chunks_mut().0.first_chunk_mut().expect("it has two")
    }

    pub fn key_id(&mut self) -> &mut [u8; ID_BYTES] {
        self.halves()[1].first_chunk_mut().expect("an id is shorter than a key")
    }

    /// The process and the serial number.
    pub fn stamp(&mut self) -> &mut [[u8; PROCESS_BYTES]; 2] {
        self.halves()[1].as_chunks_mut().0.last_chunk_mut().expect("it has room")
    }
}

/// A request that gets a reply.
#[derive(Clone, Copy)]
pub(super) struct Admitted {
    pub kind: Kind,
    pub payload_bytes: usize,
    pub nature: Nature,
    pub client: usize,
}

/// The memory that one query is worked on in.
#[derive(Default)]
pub(super) struct Scratch {
    pub cookie: CookieContent,
    /// The key of the query's box, and then of the reply's in an exchange.
    pub packet_key: Key,
    /// E.
    pub seed: Key,
    /// The hash of S and E, whose start is the hybrid suite's N.
    pub prefix_hash: Secret<HASH_BYTES>,
    /// H(s, S), the key of a block cookie.
    pub block_key: Key,
    /// Z. Combine makes its own from that of a plain exchange.
    pub session_key: Key,
    /// What E expands to.
    pub seed_stream: Vec<u8>,
    /// The bits of e that the block is multiplied by.
    pub slice: Vec<u8>,
    pub partial: Vec<u8>,
    pub query_body: Vec<u8>,
    pub reply_body: Vec<u8>,
    pub admitted: Option<Admitted>,
    pub pending: Pending,
}

impl Scratch {
    pub fn new(params: &Params) -> Scratch {
        Scratch {
            seed_stream: vec![0; params.kem.seed_stream_bytes()],
            slice: vec![0; params.x / 8],
            partial: vec![0; params.partial_bytes()],
            query_body: vec![0; params.max_datagram_bytes()],
            reply_body: vec![0; params.max_datagram_bytes()],
            ..Scratch::default()
        }
    }

    /// Erases all but what a request needs until it is answered: the bodies and `pending`.
    pub fn wipe_keys(&mut self, kind: Kind) {
        wipe(self.cookie.as_mut());
        self.packet_key.wipe();
        if kind.is_request() {
            return;
        }
        for key in
            [&mut self.seed, &mut self.prefix_hash, &mut self.block_key, &mut self.session_key]
        {
            key.wipe();
        }
        for array in [&mut self.seed_stream, &mut self.slice, &mut self.partial] {
            wipe(array);
        }
    }

    /// Erases the rest of a request, if there is one.
    pub fn end_request(&mut self) -> Option<Admitted> {
        let admitted = self.admitted.take()?;
        self.wipe_bodies(admitted.payload_bytes, admitted.payload_bytes);
        self.pending = Pending::default();
        Some(admitted)
    }

    /// Erases bodies of up to these lengths.
    pub fn wipe_bodies(&mut self, query_bytes: usize, reply_bytes: usize) {
        wipe(&mut self.query_body[..query_bytes]);
        wipe(&mut self.reply_body[..reply_bytes]);
    }
}

/// The further memory of phase 2, whose queries take turns: one has cookies enough to fill the
/// kernels' lanes.
pub(super) struct PieceScratch {
    /// H(s, S) for each key of the ring that the query's cookies name.
    pub block_keys: [Key; RING_KEYS],
    pub partials: Vec<u8>,
    /// For each cookie, whether it has yet to open.
    pub forged: Vec<Cell<bool>>,
}

impl PieceScratch {
    pub fn new(params: &Params) -> PieceScratch {
        let cookies = params.v * params.block_columns();
        let partials = vec![0; cookies * params.partial_bytes()];
        PieceScratch {
            block_keys: Default::default(),
            partials,
            forged: vec![Cell::new(true); cookies],
        }
    }

    pub fn wipe(&mut self) {
        self.block_keys.iter_mut().for_each(Key::wipe);
        wipe(&mut self.partials);
    }
}

//! The server's working memory.

use crate::{Key, Secret};
use alloc::{vec, vec::Vec};
use mctiny_kernels::secrecy::wipe;
use mctiny_params::{COOKIE_KEY_WINDOW, KEY_BYTES, Kind, Params};

/// The content of C0: the client's key S, then the seed E. CA has S1 and the identity's hash there.
#[derive(Default)]
pub(super) struct Cookie0Content(pub Secret<{ 2 * KEY_BYTES }>);

impl Cookie0Content {
    pub fn shared_key(&self) -> &[u8; KEY_BYTES] {
        &self.0.expose().as_chunks().0[0]
    }

    pub fn seed(&self) -> &[u8; KEY_BYTES] {
        &self.0.expose().as_chunks().0[1]
    }

    pub fn set_shared_key(&mut self, key: &Key) {
        self.0.expose_mut()[..KEY_BYTES].copy_from_slice(key.expose());
    }

    pub fn set_seed(&mut self, seed: &Key) {
        self.0.expose_mut()[KEY_BYTES..].copy_from_slice(seed.expose());
    }
}

/// The memory that one query is worked on in. It is wiped at the end of every batch.
pub(super) struct Scratch {
    pub content: Cookie0Content,
    /// H(s, S) in phase 1, and Z in the last phase.
    pub derived_key: Key,
    pub seed_stream: Vec<u8>,
    /// The bits of e that the block is multiplied by.
    pub slice: Vec<u8>,
    pub partial: Vec<u8>,
    /// Once the query is answered, the sealed reply takes its place.
    pub query_body: Vec<u8>,
    pub reply_body: Vec<u8>,
}

impl Scratch {
    pub fn new(params: &Params) -> Scratch {
        let longest = |size: fn(&Params, Kind) -> usize| {
            vec![0; Kind::ALL.iter().fold(0, |max, &phase| size(params, phase).max(max))]
        };
        Scratch {
            content: Cookie0Content::default(),
            derived_key: Key::default(),
            seed_stream: vec![0; params.kem.seed_stream_bytes()],
            slice: vec![0; params.x / 8],
            partial: vec![0; params.partial_bytes()],
            query_body: longest(|params, phase| {
                params.query_body_bytes(phase).max(params.reply_bytes(phase))
            }),
            reply_body: longest(Params::reply_body_bytes),
        }
    }

    /// No reply since the last wipe may have been longer than `longest_reply`.
    pub fn wipe(&mut self, longest_reply: usize) {
        let Scratch { content, derived_key, seed_stream, slice, partial, query_body, reply_body } =
            self;
        content.0.wipe();
        derived_key.wipe();
        for array in [seed_stream, slice, partial, query_body] {
            wipe(array);
        }
        let used = reply_body.len().min(longest_reply);
        wipe(&mut reply_body[..used]);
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

#[cfg(test)]
mod tests {
    use super::*;
    use mctiny_params::DEFAULT;

    fn arrays(scratch: &mut Scratch) -> [&mut [u8]; 7] {
        let Scratch { content, derived_key, seed_stream, slice, partial, query_body, reply_body } =
            scratch;
        let (content, derived_key) = (content.0.expose_mut(), derived_key.expose_mut());
        [content, derived_key, seed_stream, slice, partial, query_body, reply_body]
    }

    #[test]
    fn a_wipe_leaves_nothing_of_a_query() {
        let mut scratch = Scratch::new(DEFAULT);
        arrays(&mut scratch).into_iter().for_each(|array| array.fill(0x5a));
        scratch.wipe(scratch.reply_body.len());
        for array in arrays(&mut scratch) {
            assert_eq!(array.iter().max(), Some(&0));
        }
    }

    #[test]
    fn a_wipe_leaves_nothing_of_a_piece() {
        let mut scratch = PieceScratch::new(DEFAULT);
        scratch.block_keys.fill(Key::from(&[0x5a; KEY_BYTES]));
        scratch.partials.fill(0x5a);
        scratch.wipe();
        let PieceScratch { block_keys, partials } = &scratch;
        assert!(block_keys.iter().all(|key| key.expose() == &[0; KEY_BYTES]));
        assert_eq!(partials.iter().max(), Some(&0));
    }
}

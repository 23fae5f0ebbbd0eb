//! Partial encryption: from a seed's keystream to slices of e, block products, pieces and Z.

use crate::arrays::{EncryptionArrays, HashArrays};
use crate::backend::{Backend, Unavailable};
use crate::code;
use crate::secrecy::{declassify_byte, wipe};
use alloc::{boxed::Box, vec};
use mctiny_params::layout::{HASH_STRIDE, Layout, SEED_STREAM_BYTES};
use mctiny_params::{KEY_BYTES, Params};

/// The partial-encryption kernels of one parameter set.
///
/// `stream` is always the first 4t bytes of a seed's XSalsa20 keystream. It stands for the
/// error vector e whose bits are set at its first t words below n, or at all of them if there
/// are fewer.
pub struct Encryption {
    params: Params,
    code: &'static dyn code::Encryption,
    arrays: EncryptionArrays,
    symmetric: &'static dyn code::Symmetric,
    hash_arrays: Box<HashArrays>,
}

impl Encryption {
    /// Fails if this machine lacks `backend`, or if it was not compiled for `params`.
    pub fn new(params: &Params, backend: Backend) -> Result<Encryption, Unavailable> {
        let (symmetric, code) = (backend.symmetric()?, backend.encryption(params)?);
        let layout = Layout::of(params);
        let arrays = EncryptionArrays {
            stream: vec![0; SEED_STREAM_BYTES.max(params.kem.seed_stream_bytes())],
            error: vec![0; layout.error_bytes],
            block: vec![0; layout.block_bytes],
            slice: vec![0; layout.slice_bytes],
            partial: vec![0; params.partial_bytes()],
            partials: vec![0; layout.partials_bytes],
            piece: vec![0; layout.piece_bytes],
        };
        Ok(Encryption { params: *params, code, arrays, symmetric, hash_arrays: HashArrays::new() })
    }

    /// Whether e has weight t: there are t words below n, and the first t are distinct.
    pub fn seed_is_valid(&mut self, stream: &[u8]) -> bool {
        self.load_stream(stream);
        let valid = self.code.seed_is_valid(&self.params, &self.arrays);
        // An invalid seed is thrown away, and of a valid one this tells only that it is valid.
        declassify_byte(valid) == 1
    }

    /// Writes bits `start..start + bits` of e to `slice`, which is `bits` bits long, rounded up
    /// to bytes. Bits from n on, and the spare bits of the last byte, are zero.
    pub fn error_slice(&mut self, stream: &[u8], start: usize, bits: usize, slice: &mut [u8]) {
        assert_eq!(slice.len(), bits.div_ceil(8), "slice of the wrong length");
        copy_and_pad(slice, self.compute_slice(stream, start, bits));
    }

    /// Multiplies `block` (y rows of x bits) by `slice` (x bits), giving y bits in `partial`.
    pub fn block_product(&mut self, block: &[u8], slice: &[u8], partial: &mut [u8]) {
        self.arrays.slice[..self.params.x / 8].copy_from_slice(slice);
        self.arrays.block[..self.params.block_bytes()].copy_from_slice(block);
        self.code.block_product(&self.params, &mut self.arrays);
        partial.copy_from_slice(&self.arrays.partial);
    }

    /// Computes piece `index` of the syndrome from its v·ℓ partial syndromes, which lie row by
    /// row in `partials`. Those of block rows past the matrix are ignored.
    pub fn assemble_piece(
        &mut self,
        stream: &[u8],
        index: usize,
        partials: &[u8],
        piece: &mut [u8],
    ) {
        let params = self.params;
        assert!(index < params.pieces(), "no such piece");
        let start = index * params.piece_bits();
        let bits = params.piece_bits().min(params.kem.rows() - start);
        let len = self.compute_slice(stream, start, bits).len();
        let arrays = &mut self.arrays;
        copy_and_pad(&mut arrays.piece, &arrays.error[..len]);
        arrays.partials[..params.v * params.block_columns() * params.partial_bytes()]
            .copy_from_slice(partials);
        let rows = params.v.min(params.block_rows() - index * params.v);
        self.code.assemble_piece(&params, arrays, rows);
        piece.copy_from_slice(&arrays.piece[..params.piece_bytes()]);
    }

    /// Computes the confirmation C = H(2, e) and the session key Z = H(1, e, c, C). For a KEM
    /// without confirmation, `confirmation` is empty.
    pub fn finalise(
        &mut self,
        stream: &[u8],
        syndrome: &[u8],
        confirmation: &mut [u8],
        session_key: &mut [u8; KEY_BYTES],
    ) {
        let kem = self.params.kem;
        self.compute_slice(stream, 0, kem.n);
        let (error, rest) = self.hash_arrays.messages[0][1..].split_at_mut(kem.error_bytes());
        error.copy_from_slice(&self.arrays.error[..kem.error_bytes()]);
        rest[..kem.syndrome_bytes()].copy_from_slice(syndrome);
        self.symmetric.finalise(&kem, &mut self.hash_arrays);
        let [computed_confirmation, computed_key, ..] = &self.hash_arrays.digests;
        confirmation.copy_from_slice(&computed_confirmation[..kem.confirmation_bytes()]);
        *session_key = *computed_key;
        self.hash_arrays.wipe(HASH_STRIDE);
    }

    /// Erases all that earlier calls left in the kernels' arrays.
    pub fn wipe(&mut self) {
        let EncryptionArrays { stream, error, block, slice, partial, partials, piece } =
            &mut self.arrays;
        for array in [stream, error, block, slice, partial, partials, piece] {
            wipe(array);
        }
    }

    fn load_stream(&mut self, stream: &[u8]) {
        self.arrays.stream[..self.params.kem.seed_stream_bytes()].copy_from_slice(stream);
    }

    /// The bytes of a slice of e, cut where e ends.
    fn compute_slice(&mut self, stream: &[u8], start: usize, bits: usize) -> &[u8] {
        self.load_stream(stream);
        let start = start.min(self.params.kem.n);
        let bits = bits.min(self.params.kem.n - start);
        self.code.error_slice(&self.params, &mut self.arrays, start, bits);
        &self.arrays.error[..bits.div_ceil(8)]
    }
}

impl Drop for Encryption {
    fn drop(&mut self) {
        self.wipe();
    }
}

fn copy_and_pad(target: &mut [u8], source: &[u8]) {
    let (head, padding) = target.split_at_mut(source.len());
    head.copy_from_slice(source);
    padding.fill(0);
}

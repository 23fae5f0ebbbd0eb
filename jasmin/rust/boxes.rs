//! XSalsa20, and NaCl's secretbox on top of it.

use crate::arrays::{BLOCK_BYTES, BoxArrays, STREAM_BYTES};
use crate::backend::{Backend, Unavailable};
use crate::code;
use crate::groups::in_groups;
use crate::secrecy::{declassify, declassify_byte, wipe};
use alloc::boxed::Box;
use core::cell::Cell;
use mctiny_params::layout::BOX_LANES;
use mctiny_params::{KEY_BYTES, NONCE_BYTES, TAG_BYTES};

type Key = [u8; KEY_BYTES];
type Nonce = [u8; NONCE_BYTES];

/// A box's keystream starts with the Poly1305 key.
const AUTH_KEY_BYTES: usize = 32;
/// The longest plaintext that a box can hold.
pub const MAX_BOX_BYTES: usize = STREAM_BYTES - AUTH_KEY_BYTES;

/// A box to seal.
pub struct Seal<'a> {
    /// The box's key.
    pub key: &'a [u8; KEY_BYTES],
    /// The box's nonce.
    pub nonce: [u8; NONCE_BYTES],
    /// At most [`MAX_BOX_BYTES`] bytes.
    pub plaintext: &'a [u8],
    /// Receives the tag and then the ciphertext: [`TAG_BYTES`] longer than `plaintext`.
    pub sealed: &'a mut [u8],
}

/// A box to open.
pub struct Open<'a> {
    /// The box's key.
    pub key: &'a [u8; KEY_BYTES],
    /// The box's nonce.
    pub nonce: [u8; NONCE_BYTES],
    /// The tag and then the ciphertext: [`TAG_BYTES`] longer than `plaintext`.
    pub sealed: &'a [u8],
    /// At most [`MAX_BOX_BYTES`] bytes. Written only if the tag is right.
    pub plaintext: &'a mut [u8],
    /// Set if the tag is wrong, and otherwise left alone, so that jobs can share one flag.
    pub forged: &'a Cell<bool>,
}

/// A keystream to produce.
pub struct Stream<'a> {
    /// The stream's key.
    pub key: &'a [u8; KEY_BYTES],
    /// The stream's nonce.
    pub nonce: [u8; NONCE_BYTES],
    /// Receives the stream from its first byte: at most [`MAX_BOX_BYTES`] bytes.
    pub output: &'a mut [u8],
}

/// Seals and opens boxes, several at a time.
pub struct Boxes {
    code: &'static dyn code::Symmetric,
    arrays: Box<BoxArrays>,
    /// How much of `input` and `output` has been used since the last wipe.
    used: usize,
}

impl Boxes {
    /// Fails if this machine lacks `backend`.
    pub fn new(backend: Backend) -> Result<Boxes, Unavailable> {
        let code = backend.symmetric()?;
        let arrays = Box::new(BoxArrays {
            input: [0; _],
            output: [0; _],
            keys: [[0; _]; _],
            nonces: [[0; _]; _],
            computed_tags: [[0; _]; _],
            received_tags: [[0; _]; _],
        });
        Ok(Boxes { code, arrays, used: 0 })
    }

    /// Seals every box. Neighbours of equal length share the work.
    pub fn seal<'a>(&mut self, jobs: impl IntoIterator<Item = Seal<'a>>) {
        let length = |job: &Seal| AUTH_KEY_BYTES + job.plaintext.len();
        in_groups::<_, BOX_LANES>(jobs, length, lanes_for, |len, group| {
            let stride = stride_for(len);
            for (lane, job) in group.iter().enumerate() {
                self.load_box(lane, stride, job.key, &job.nonce, job.plaintext);
            }
            self.xsalsa20_xor(group.len(), stride);
            for (job, output) in group.iter_mut().zip(self.arrays.output.chunks_exact(stride)) {
                let (auth_key, padded) = split_auth_key(output);
                let ciphertext = &padded[..job.plaintext.len()];
                let tag = self.code.poly1305(auth_key, padded, ciphertext.len());
                job.sealed[..TAG_BYTES].copy_from_slice(&tag);
                job.sealed[TAG_BYTES..].copy_from_slice(ciphertext);
                // A sealed box is what goes on the wire.
                declassify(job.sealed);
            }
        });
    }

    /// Opens every box. Neighbours of equal length share the work.
    pub fn open<'a>(&mut self, jobs: impl IntoIterator<Item = Open<'a>>) {
        let length = |job: &Open| AUTH_KEY_BYTES + job.plaintext.len();
        in_groups::<_, BOX_LANES>(jobs, length, lanes_for, |len, group| {
            let stride = stride_for(len);
            for (lane, job) in group.iter().enumerate() {
                let (tag, ciphertext) = job.sealed.split_at(TAG_BYTES);
                assert_eq!(ciphertext.len(), job.plaintext.len(), "box of the wrong length");
                self.arrays.received_tags[lane].copy_from_slice(tag);
                self.load_box(lane, stride, job.key, &job.nonce, ciphertext);
            }
            self.xsalsa20_xor(group.len(), stride);
            for lane in 0..group.len() {
                let (auth_key, _) = split_auth_key(&self.arrays.output[lane * stride..][..stride]);
                let (_, padded) = split_auth_key(&self.arrays.input[lane * stride..][..stride]);
                self.arrays.computed_tags[lane] =
                    self.code.poly1305(auth_key, padded, len - AUTH_KEY_BYTES);
            }
            // Whether a tag is right shows in whether the packet is answered. Lanes outside the
            // group hold the tags of earlier calls, and are masked off first.
            let lanes = u8::MAX >> (BOX_LANES - group.len());
            let authentic = declassify_byte(self.code.tags_equal(&self.arrays) & lanes);
            for (lane, job) in group.iter_mut().enumerate() {
                if authentic >> lane & 1 == 1 {
                    let output = &self.arrays.output[lane * stride..];
                    job.plaintext.copy_from_slice(&output[AUTH_KEY_BYTES..len]);
                } else {
                    job.forged.set(true);
                }
            }
        });
    }

    /// Produces every keystream. Neighbours of equal length share the work.
    pub fn stream<'a>(&mut self, jobs: impl IntoIterator<Item = Stream<'a>>) {
        let length = |job: &Stream| job.output.len();
        in_groups::<_, BOX_LANES>(jobs, length, lanes_for, |len, group| {
            let stride = stride_for(len);
            for (lane, job) in group.iter().enumerate() {
                self.load_key(lane, job.key, &job.nonce);
            }
            self.arrays.input[..group.len() * stride].fill(0);
            self.xsalsa20_xor(group.len(), stride);
            for (job, output) in group.iter_mut().zip(self.arrays.output.chunks_exact(stride)) {
                job.output.copy_from_slice(&output[..len]);
            }
        });
    }

    /// Erases all keys, keystream and plaintext of earlier calls.
    pub fn wipe(&mut self) {
        let arrays = &mut *self.arrays;
        wipe(&mut arrays.input[..self.used]);
        wipe(&mut arrays.output[..self.used]);
        wipe(arrays.keys.as_flattened_mut());
        wipe(arrays.nonces.as_flattened_mut());
        wipe(arrays.computed_tags.as_flattened_mut());
        wipe(arrays.received_tags.as_flattened_mut());
        self.used = 0;
    }

    fn load_key(&mut self, lane: usize, key: &Key, nonce: &Nonce) {
        self.arrays.keys[lane] = *key;
        self.arrays.nonces[lane][..NONCE_BYTES].copy_from_slice(nonce);
    }

    /// Puts zeros before `text`, so that the XOR leaves the Poly1305 key there.
    fn load_box(&mut self, lane: usize, stride: usize, key: &Key, nonce: &Nonce, text: &[u8]) {
        self.load_key(lane, key, nonce);
        let (zeros, rest) = self.arrays.input[lane * stride..].split_at_mut(AUTH_KEY_BYTES);
        zeros.fill(0);
        rest[..text.len()].copy_from_slice(text);
    }

    fn xsalsa20_xor(&mut self, lanes: usize, stride: usize) {
        // The AVX2 kernel writes whole runs of one block a lane.
        self.used = self.used.max((lanes * stride).next_multiple_of(BOX_LANES * BLOCK_BYTES));
        self.code.xsalsa20_xor(&mut self.arrays, lanes, stride / BLOCK_BYTES);
    }
}

impl Drop for Boxes {
    fn drop(&mut self) {
        self.wipe();
    }
}

/// The room that `len` bytes of keystream take in the arrays.
fn stride_for(len: usize) -> usize {
    len.max(1).next_multiple_of(BLOCK_BYTES)
}

fn lanes_for(len: usize) -> usize {
    assert!(len <= STREAM_BYTES, "box longer than MAX_BOX_BYTES");
    STREAM_BYTES / stride_for(len)
}

fn split_auth_key(lane: &[u8]) -> (&[u8; AUTH_KEY_BYTES], &[u8]) {
    lane.split_first_chunk().expect("a lane is at least one block long")
}

//! XSalsa20, and NaCl's secretbox on top of it.

use crate::arrays::{AUTH_KEY_BYTES, BLOCK_BYTES, BoxArrays, STREAM_BYTES, stride_for};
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
    /// How much of each half of the staging area has been used since the last wipe.
    used: usize,
}

impl Boxes {
    /// Fails if this machine lacks `backend`.
    pub fn new(backend: Backend) -> Result<Boxes, Unavailable> {
        let code = backend.symmetric()?;
        let arrays = Box::new(BoxArrays {
            staging: [[0; _]; _],
            keys: [[0; _]; _],
            nonces: [[0; _]; _],
            tags: [[0; _]; _],
        });
        Ok(Boxes { code, arrays, used: 0 })
    }

    /// Seals every box. Neighbours of equal length share the work.
    pub fn seal<'a>(&mut self, jobs: impl IntoIterator<Item = Seal<'a>>) {
        let length = |job: &Seal| AUTH_KEY_BYTES + job.plaintext.len();
        in_groups::<_, BOX_LANES>(jobs, length, lanes_for, |len, group| {
            let stride = self.reserve(group.len(), len);
            for (lane, job) in group.iter().enumerate() {
                self.load_box(lane, stride, job.key, &job.nonce, job.plaintext);
            }
            self.code.seal(&mut self.arrays, group.len(), len - AUTH_KEY_BYTES);
            for (lane, job) in group.iter_mut().enumerate() {
                job.sealed[..TAG_BYTES].copy_from_slice(&self.arrays.tags[lane]);
                job.sealed[TAG_BYTES..]
                    .copy_from_slice(&self.output(lane, stride)[AUTH_KEY_BYTES..len]);
                // A sealed box is what goes on the wire.
                declassify(job.sealed);
            }
        });
    }

    /// Opens every box. Neighbours of equal length share the work.
    pub fn open<'a>(&mut self, jobs: impl IntoIterator<Item = Open<'a>>) {
        let length = |job: &Open| AUTH_KEY_BYTES + job.plaintext.len();
        in_groups::<_, BOX_LANES>(jobs, length, lanes_for, |len, group| {
            let stride = self.reserve(group.len(), len);
            for (lane, job) in group.iter().enumerate() {
                let (tag, ciphertext) = job.sealed.split_at(TAG_BYTES);
                assert_eq!(ciphertext.len(), job.plaintext.len(), "box of the wrong length");
                self.arrays.tags[lane].copy_from_slice(tag);
                self.load_box(lane, stride, job.key, &job.nonce, ciphertext);
            }
            let verdicts = self.code.open(&mut self.arrays, group.len(), len - AUTH_KEY_BYTES);
            // Whether a tag is right shows in whether the packet is answered.
            let authentic = declassify_byte(verdicts);
            for (lane, job) in group.iter_mut().enumerate() {
                if authentic >> lane & 1 == 1 {
                    job.plaintext.copy_from_slice(&self.output(lane, stride)[AUTH_KEY_BYTES..len]);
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
            let stride = self.reserve(group.len(), len);
            for (lane, job) in group.iter().enumerate() {
                self.load_key(lane, job.key, &job.nonce);
            }
            let [input, _] = &mut self.arrays.staging;
            input[..group.len() * stride].fill(0);
            self.code.xsalsa20_xor(&mut self.arrays, group.len(), stride / BLOCK_BYTES);
            for (lane, job) in group.iter_mut().enumerate() {
                job.output.copy_from_slice(&self.output(lane, stride)[..len]);
            }
        });
    }

    /// Erases all keys, keystream and plaintext of earlier calls.
    pub fn wipe(&mut self) {
        let arrays = &mut *self.arrays;
        for half in &mut arrays.staging {
            wipe(&mut half[..self.used]);
        }
        wipe(arrays.keys.as_flattened_mut());
        wipe(arrays.nonces.as_flattened_mut());
        wipe(arrays.tags.as_flattened_mut());
        self.used = 0;
    }

    fn load_key(&mut self, lane: usize, key: &Key, nonce: &Nonce) {
        self.arrays.keys[lane] = *key;
        self.arrays.nonces[lane][..NONCE_BYTES].copy_from_slice(nonce);
    }

    fn load_box(&mut self, lane: usize, stride: usize, key: &Key, nonce: &Nonce, text: &[u8]) {
        self.load_key(lane, key, nonce);
        let [input, _] = &mut self.arrays.staging;
        input[lane * stride + AUTH_KEY_BYTES..][..text.len()].copy_from_slice(text);
    }

    fn output(&self, lane: usize, stride: usize) -> &[u8] {
        let [_, output] = &self.arrays.staging;
        &output[lane * stride..]
    }

    /// Notes the room that `lanes` streams of `len` bytes take, and returns the room of one.
    fn reserve(&mut self, lanes: usize, len: usize) -> usize {
        let stride = stride_for(len);
        // The AVX2 kernel writes whole runs of one block a lane.
        self.used = self.used.max((lanes * stride).next_multiple_of(BOX_LANES * BLOCK_BYTES));
        stride
    }
}

impl Drop for Boxes {
    fn drop(&mut self) {
        self.wipe();
    }
}

fn lanes_for(len: usize) -> usize {
    assert!(len <= STREAM_BYTES, "box longer than MAX_BOX_BYTES");
    STREAM_BYTES / stride_for(len)
}

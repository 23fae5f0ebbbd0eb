//! What a back end supplies. The `.jazz` files in `jasmin/src` say what each kernel does.

use crate::arrays::{BoxArrays, EncryptionArrays, HashArrays};
use crate::decapsulation::Vector;
use crate::{Backend, Key};
use mctiny_params::{KemParams, Params};

pub trait Symmetric: Sync {
    fn xsalsa20_xor(&self, arrays: &mut BoxArrays, lanes: usize, blocks: usize);
    /// Each lane's output becomes the ciphertext of its `len` bytes, and its tag that box's.
    fn seal(&self, arrays: &mut BoxArrays, lanes: usize, len: usize);
    /// Bit `lane` is set if that lane's tag is right. Its output is then the plaintext.
    fn open(&self, arrays: &mut BoxArrays, lanes: usize, len: usize) -> u8;
    fn x25519(&self, scalar: &[u8; 32], point: &[u8; 32], product: &mut [u8; 32]);
    fn shake256(&self, arrays: &mut HashArrays, lanes: usize, len: usize);
    /// The first message holds a spare byte, e and c. The first two digests become C and Z.
    fn finalise(&self, kem: &KemParams, arrays: &mut HashArrays);
}

pub trait Encryption: Sync {
    fn seed_is_valid(&self, params: &Params, arrays: &EncryptionArrays) -> u8;
    fn error_slice(
        &self,
        params: &Params,
        arrays: &mut EncryptionArrays,
        start: usize,
        bits: usize,
    );
    fn block_product(&self, params: &Params, arrays: &mut EncryptionArrays);
    fn assemble_piece(&self, params: &Params, arrays: &mut EncryptionArrays, rows: usize);
}

pub trait Decapsulation: Sync {
    fn backend(&self) -> Backend;
    /// Writes the session key of a well-formed ciphertext under a prepared key. Returns zero if that
    /// is the key of an implicit rejection, which is a secret.
    fn decapsulate(&self, kem: &KemParams, key: &[Vector], ciphertext: &[u8], out: &mut Key) -> u8;
}

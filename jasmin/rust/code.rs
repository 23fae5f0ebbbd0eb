//! What a back end supplies. `symmetric.jazz` and `encryption.jazz` say what each kernel does.

use crate::portable::Portable;
use crate::{Backend, Unavailable, boxes, encryption, hasher};
use mctiny_params::{KemParams, Params, TAG_BYTES};

pub trait Symmetric: Sync {
    fn xsalsa20_xor(&self, arrays: &mut boxes::Arrays, lanes: usize, blocks: usize);
    /// The tag of the first `len` bytes of `padded`, which goes on to a multiple of 16.
    fn poly1305(&self, key: &[u8; 32], padded: &[u8], len: usize) -> [u8; TAG_BYTES];
    fn x25519(&self, scalar: &[u8; 32], point: &[u8; 32], product: &mut [u8; 32]);
    fn tags_equal(&self, arrays: &boxes::Arrays) -> u8;
    fn shake256(&self, arrays: &mut hasher::Arrays, lanes: usize, len: usize);
    /// The first message holds a spare byte, e and c. The first two digests become C and Z.
    fn finalise(&self, kem: &KemParams, arrays: &mut hasher::Arrays);
}

pub trait Encryption: Sync {
    fn seed_is_valid(&self, params: &Params, arrays: &encryption::Arrays) -> u8;
    fn error_slice(
        &self,
        params: &Params,
        arrays: &mut encryption::Arrays,
        start: usize,
        bits: usize,
    );
    fn block_product(&self, params: &Params, arrays: &mut encryption::Arrays);
    fn assemble_piece(&self, params: &Params, arrays: &mut encryption::Arrays, rows: usize);
}

pub fn symmetric(backend: Backend) -> Result<&'static dyn Symmetric, Unavailable> {
    #[cfg(jasmin)]
    if let Some(code) = crate::native::symmetric(backend) {
        return Ok(code);
    }
    match backend {
        Backend::Portable => Ok(&Portable),
        _ => Err(Unavailable::OnThisMachine(backend)),
    }
}

/// The result must only be given arrays of the layout of `params`.
pub fn encryption(
    params: &Params,
    backend: Backend,
) -> Result<&'static dyn Encryption, Unavailable> {
    #[cfg(jasmin)]
    if let Some(code) = crate::native::encryption(params, backend) {
        return Ok(code);
    }
    match backend {
        Backend::Portable => Ok(&Portable),
        _ => Err(Unavailable::ForSet(backend, params.name)),
    }
}

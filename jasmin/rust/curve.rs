//! X25519 (RFC 7748).

use crate::backend::{Backend, Unavailable};
use crate::code;
use crate::secrecy::declassify;
use mctiny_params::X25519_BYTES;

type Bytes = [u8; X25519_BYTES];

const BASE_POINT: Bytes = {
    let mut point = [0; X25519_BYTES];
    point[0] = 9;
    point
};

/// Diffie-Hellman on Curve25519. It leaves secrets on the stack, for the caller to erase.
#[derive(Clone, Copy)]
pub struct Curve(&'static dyn code::Symmetric);

impl Curve {
    /// Fails if this machine lacks `backend`.
    pub fn new(backend: Backend) -> Result<Curve, Unavailable> {
        backend.symmetric().map(Curve)
    }

    /// The public key of `scalar`.
    pub fn public_key(self, scalar: &Bytes) -> Bytes {
        let mut key = [0; X25519_BYTES];
        self.0.x25519(scalar, &BASE_POINT, &mut key);
        // It is made to be sent.
        declassify(&mut key);
        key
    }

    /// The secret that `scalar` shares with the holder of `public_key`. It is zero for a key of
    /// small order, so the caller must hash both public keys with it.
    pub fn agree(self, scalar: &Bytes, public_key: &Bytes, shared: &mut Bytes) {
        self.0.x25519(scalar, public_key, shared);
    }
}

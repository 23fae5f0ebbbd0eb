//! XSalsa20, Poly1305 and SHAKE256 from the RustCrypto crates.

use super::{Portable, equal};
use crate::{boxes, code, hasher};
use mctiny_params::{HASH_BYTES, KemParams, NONCE_BYTES, TAG_BYTES};
use poly1305::universal_hash::KeyInit;
use salsa20::cipher::{KeyIvInit, StreamCipher};
use shake::{ExtendableOutput, Update};

impl code::Symmetric for Portable {
    fn xsalsa20_xor(&self, arrays: &mut boxes::Arrays, lanes: usize, blocks: usize) {
        let stride = blocks * boxes::BLOCK_BYTES;
        for lane in 0..lanes {
            let nonce: &[u8; NONCE_BYTES] =
                arrays.nonces[lane].first_chunk().expect("padded nonce");
            let range = lane * stride..(lane + 1) * stride;
            salsa20::XSalsa20::new((&arrays.keys[lane]).into(), nonce.into())
                .apply_keystream_b2b(&arrays.input[range.clone()], &mut arrays.output[range]);
        }
    }

    fn poly1305(&self, key: &[u8; 32], padded: &[u8], len: usize) -> [u8; TAG_BYTES] {
        poly1305::Poly1305::new(key.into()).compute_unpadded(&padded[..len]).into()
    }

    fn x25519(&self, scalar: &[u8; 32], point: &[u8; 32], product: &mut [u8; 32]) {
        *product = curve25519_dalek::MontgomeryPoint(*point).mul_clamped(*scalar).0;
    }

    fn tags_equal(&self, arrays: &boxes::Arrays) -> u8 {
        let mut verdicts = 0;
        for (lane, (a, b)) in arrays.computed_tags.iter().zip(&arrays.received_tags).enumerate() {
            let difference = a.iter().zip(b).fold(0, |sum, (a, b)| sum | (a ^ b));
            verdicts |= equal(difference.into(), 0) as u8 & 1 << lane;
        }
        verdicts
    }

    fn shake256(&self, arrays: &mut hasher::Arrays, lanes: usize, len: usize) {
        for (message, digest) in arrays.messages.iter().zip(&mut arrays.digests).take(lanes) {
            hash(&[&message[..len]], digest);
        }
    }

    fn finalise(&self, kem: &KemParams, arrays: &mut hasher::Arrays) {
        let (error, rest) = arrays.messages[0][1..].split_at(kem.error_bytes());
        let [confirmation, session_key, ..] = &mut arrays.digests;
        hash(&[&[2], error], confirmation);
        let confirmation = &confirmation[..kem.confirmation_bytes()];
        hash(&[&[1], error, &rest[..kem.syndrome_bytes()], confirmation], session_key);
    }
}

pub fn hash(parts: &[&[u8]], digest: &mut [u8; HASH_BYTES]) {
    let mut sponge = shake::Shake256::default();
    for part in parts {
        sponge.update(part);
    }
    sponge.finalize_xof_into(digest);
}

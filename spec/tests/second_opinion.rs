//! The KEM against `classic-mceliece-rust`. That crate builds one variant at a time:
//! `make test` takes its default, and `make test-kem` each of the ten.

use classic_mceliece_rust as other;
use mctiny_reference::{expand, expand_array, flip_bit, kem_variant};
use mctiny_spec::kem;

/// Gives the other implementation the draws that the reference's helpers make for the same label.
struct Draws(&'static str, usize);

impl rand_core::RngCore for Draws {
    fn next_u32(&mut self) -> u32 {
        rand_core::impls::next_u32_via_fill(self)
    }

    fn next_u64(&mut self) -> u64 {
        rand_core::impls::next_u64_via_fill(self)
    }

    fn fill_bytes(&mut self, bytes: &mut [u8]) {
        bytes.copy_from_slice(&expand(&format!("{}/{}", self.0, self.1), bytes.len()));
        self.1 += 1;
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), rand_core::Error> {
        self.fill_bytes(bytes);
        Ok(())
    }
}

impl rand_core::CryptoRng for Draws {}

fn compare() {
    let (params, form) = kem_variant(other::CRYPTO_PRIMITIVE);
    let pair = kem::generate_key_pair(&params, form, &expand_array("key/0")).unwrap();
    let (public_key, secret_key) = other::keypair_boxed(&mut Draws("key", 0));
    assert!(pair.public_key == public_key.as_array(), "the public keys differ");
    assert!(pair.secret_key == secret_key.as_array(), "the secret keys differ");

    for label in ["first", "second"] {
        let (_, ours) = mctiny_reference::encapsulate(&params, &pair.public_key, label);
        let (ciphertext, key) = other::encapsulate_boxed(&public_key, &mut Draws(label, 0));
        assert_eq!((&ours.ciphertext[..], &ours.key), (&ciphertext.as_array()[..], key.as_array()));

        let corrupted = [0, params.rows() - 1].map(|bit| flip_bit(&ours.ciphertext, bit));
        for ciphertext in corrupted.into_iter().chain([ours.ciphertext]) {
            let array: [u8; other::CRYPTO_CIPHERTEXTBYTES] = ciphertext[..].try_into().unwrap();
            let key = other::decapsulate_boxed(&array.into(), &secret_key);
            assert_eq!(
                kem::decapsulate(&params, &pair.secret_key, &ciphertext),
                Ok(*key.as_array())
            );
        }
    }
}

#[test]
fn keys_ciphertexts_and_implicit_rejections_agree() {
    // The other implementation keeps its matrix on the stack.
    std::thread::Builder::new().stack_size(32 << 20).spawn(compare).unwrap().join().unwrap();
}

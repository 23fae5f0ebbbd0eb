//! ML-KEM-768, from the `libcrux-ml-kem` crate, which no other file names.

use crate::Key;
use crate::params::{KEY_BYTES, MLKEM_KEY_BYTES};
use libcrux_ml_kem::mlkem768::{self, MlKem768KeyPair};
use mctiny_core::hybrid::{MlKem, MlKemCiphertext, MlKemKey, MlKemSeed};
use mctiny_core::kernels::secrecy::{declassify, mark_secret};

/// Bytes of the secret vector that starts a private key. The public key, its hash and z follow.
const SECRET_VECTOR_BYTES: usize = MLKEM_KEY_BYTES - KEY_BYTES;

/// The KEM. It allocates nothing, and leaves secrets on the stack for
/// [`erased_after`](crate::memory::erased_after).
pub struct MlKem768;

impl MlKem768 {
    /// The modulus check of FIPS 203.
    pub fn is_public_key(key: &MlKemKey) -> bool {
        mlkem768::validate_public_key(&key.into())
    }
}

/// Its own frame, so that its stack is not added to decapsulation's.
#[inline(never)]
fn generate(seed: &MlKemSeed) -> MlKem768KeyPair {
    let mut seed = seed.clone();
    // The public matrix is drawn from a hash of the seed, by rejection, and the crate does not tell
    // valgrind that this hash is public. So key generation is outside that check.
    declassify(seed.expose_mut());
    mlkem768::generate_key_pair(*seed.expose())
}

impl MlKem for MlKem768 {
    fn public_key(&self, seed: &MlKemSeed, key: &mut MlKemKey) {
        *key = *generate(seed).pk();
    }

    fn decapsulate(
        &self,
        seed: &MlKemSeed,
        ciphertext: &MlKemCiphertext,
        key: &mut MlKemKey,
    ) -> Key {
        let pair = generate(seed);
        *key = *pair.pk();
        let mut private = *pair.sk();
        mark_secret(&mut private[..SECRET_VECTOR_BYTES]);
        mark_secret(&mut private[SECRET_VECTOR_BYTES + MLKEM_KEY_BYTES + KEY_BYTES..]);
        Key::from(&mlkem768::decapsulate(&private.into(), &ciphertext.into()))
    }

    fn encapsulate(
        &self,
        key: &MlKemKey,
        random: &Key,
        ciphertext: &mut MlKemCiphertext,
    ) -> Option<Key> {
        MlKem768::is_public_key(key).then(|| {
            let (sent, secret) = mlkem768::encapsulate(&key.into(), *random.expose());
            *ciphertext = *sent.as_slice();
            Key::from(&secret)
        })
    }
}

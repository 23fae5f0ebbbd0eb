//! Real exchanges of either suite, from seeds.

use crate::Identity;
use crate::link::Dice;
use mctiny::client::KeyPair;
use mctiny::kem::SecretKey;
use mctiny::mlkem::MlKem768;
use mctiny::{Backend, Key};
use mctiny_core::client::{Exchange, HybridOpening, Opening};
use mctiny_core::client_keys::{name_psk, psk_packet_key};
use mctiny_core::kernels::Hasher;

/// What a client of this identity draws.
impl Identity {
    pub fn short_term(&self) -> KeyPair {
        let Identity { public, secret, .. } = Identity::plain(self.params, 1);
        (public.clone(), SecretKey::from_bytes(&self.params.kem, secret.expose()).unwrap()).into()
    }

    pub fn drawn_opening(&self, seed: u64) -> Opening {
        let mut dice = Dice(seed);
        let (ciphertext, packet_key) = self.public.encapsulate(&Key::from(&dice.bytes())).unwrap();
        Opening { server_key_hash: self.hash, ciphertext, packet_key, prefix: dice.bytes() }
    }

    pub fn drawn_exchange(&self, seed: u64) -> Exchange<KeyPair> {
        self.drawn_exchange_under(None, seed)
    }

    pub fn drawn_exchange_under(&self, psk: Option<&Key>, seed: u64) -> Exchange<KeyPair> {
        let (backend, mut opening, mut dice) =
            (Backend::best(), self.drawn_opening(seed), Dice(!seed));
        if let Some(psk) = psk {
            let hasher = &mut Hasher::new(backend).unwrap();
            name_psk(hasher, psk, &opening.packet_key, &mut opening.prefix);
            opening.packet_key = psk_packet_key(hasher, psk, &opening.packet_key);
        }
        let Some(server) = &self.hybrid else {
            return Exchange::new(self.params, backend, opening, self.short_term()).unwrap();
        };
        let added = HybridOpening {
            mlkem: &MlKem768,
            mlkem_key: server.public.mlkem[..].try_into().unwrap(),
            x25519_key: &server.public.x25519,
            opening_scalar: Key::from(&dice.bytes()),
            reopening_random: Key::from(&dice.bytes()),
            deposit_random: Key::from(&dice.bytes()),
            combining_scalar: Key::from(&dice.bytes()),
        };
        Exchange::hybrid(self.params, backend, opening, added, self.short_term()).unwrap()
    }
}

//! Key generation for the machines on which `pq-mceliece` has no vector code.
//!
//! The crate's plain loops add rows under masks that the compiler can see through, and at levels 2
//! and 3 it branches on one of them. Every mask here passes an optimisation barrier. A seed gives
//! the same keys either way.

mod goppa;
mod masks;
mod matrix;
mod network;

use mctiny_params::{KEY_BYTES, KemParams};
use pq_mceliece::hazmat::{Field, PolyTap};
use shake::{ExtendableOutput, Shake256, Update};
use zeroize::Zeroizing;

/// The standard's SeededKeyGen in the `f` variant, which gives a public and a secret key. `taps` are
/// the lower terms of its F(y).
pub fn generate<F: Field>(
    kem: &KemParams,
    taps: &[PolyTap],
    seed: &[u8; KEY_BYTES],
) -> (Vec<u8>, Zeroizing<Vec<u8>>) {
    let mut seed = Zeroizing::new(*seed);
    let len = kem.error_bytes() + (4 << kem.m) + 2 * kem.t + KEY_BYTES;
    let mut random = Zeroizing::new(vec![0; len]);
    loop {
        Shake256::default().chain([64]).chain(&seed[..]).finalize_xof_into(&mut random);
        let (random, next_seed) = random.split_at(len - KEY_BYTES);
        if let Some(pair) = attempt::<F>(kem, taps, &seed[..], random) {
            return pair;
        }
        seed.copy_from_slice(next_seed);
    }
}

fn attempt<F: Field>(
    kem: &KemParams,
    taps: &[PolyTap],
    seed: &[u8],
    random: &[u8],
) -> Option<(Vec<u8>, Zeroizing<Vec<u8>>)> {
    let (rejection_string, random) = random.split_at(kem.error_bytes());
    let (for_ordering, for_polynomial) = random.split_at(4 << kem.m);
    let polynomial = goppa::minimal_polynomial::<F>(taps, for_polynomial)?;
    let mut ordering = network::field_ordering(for_ordering)?;
    let mut matrix = goppa::parity_check_matrix::<F>(kem, &polynomial, &ordering);
    let pivots = matrix.reduce(&mut ordering)?;

    // It never grows, which would leave a copy behind.
    let mut secret = Zeroizing::new(Vec::with_capacity(kem.secret_key_bytes()));
    secret.extend_from_slice(seed);
    secret.extend(pivots.to_le_bytes());
    secret.extend(polynomial.iter().flat_map(|coefficient| coefficient.to_le_bytes()));
    secret.extend_from_slice(&network::control_bits(&ordering));
    secret.extend_from_slice(rejection_string);
    Some((matrix.right_part(kem.row_bytes()), secret))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::field::{OurField, WithOurField};
    use pq_mceliece::hazmat::{self, Kem, Params};

    /// Returns the secret key.
    fn agrees<P: Params>(seed: [u8; KEY_BYTES]) -> Vec<u8> {
        let kem = KemParams { m: P::M, n: P::N, t: P::T, confirmation: false };
        let (public, secret) = generate::<OurField<P::Field>>(&kem, P::POLY_TAPS, &seed);
        let expected = WithOurField::<P>::generate_keypair_from_seed(&seed).unwrap();
        assert!(public == expected.0.as_ref() && *secret == expected.1.as_ref(), "{kem}");
        secret.to_vec()
    }

    #[test]
    fn each_size_has_the_crates_keys_also_when_pivots_move() {
        let keys = [
            agrees::<hazmat::McEliece348864f>([1; _]),
            agrees::<hazmat::McEliece460896f>([2; _]),
            agrees::<hazmat::McEliece6688128f>([3; _]),
            agrees::<hazmat::McEliece6960119f>([4; _]),
            agrees::<hazmat::McEliece8192128f>([5; _]),
        ];
        let unmoved = u64::from(u32::MAX).to_le_bytes();
        assert!(keys.iter().any(|key| key[KEY_BYTES..][..8] != unmoved));
    }

    #[test]
    fn a_seed_that_gives_no_ordering_leads_to_the_crates_next_attempt() {
        type Small = hazmat::McEliece348864f;
        let has_a_repeat = |seed: &[u8; KEY_BYTES]| {
            let mut random = vec![0; Small::N_BYTES + 4 * Small::Q];
            Shake256::default().chain([64]).chain(seed).finalize_xof_into(&mut random);
            let mut numbers = random[Small::N_BYTES..].as_chunks::<4>().0.to_vec();
            numbers.sort_unstable();
            numbers.windows(2).any(|pair| pair[0] == pair[1])
        };
        let mut seeds = (0..u16::MAX).map(|it| std::array::from_fn(|i| it.to_le_bytes()[i % 2]));
        let seed = seeds.find(has_a_repeat).expect("about one seed in 500 has a repeat");
        assert!(!agrees::<Small>(seed).starts_with(&seed));
    }

    #[test]
    fn an_element_of_a_subfield_and_a_singular_matrix_end_the_attempt() {
        type Small = WithOurField<hazmat::McEliece348864f>;
        let mut one = [0; 2 * Small::T];
        one[0] = 1;
        let found = goppa::minimal_polynomial::<<Small as Params>::Field>(Small::POLY_TAPS, &one);
        assert!(found.is_none());
        // The first lacks a fixed pivot, and the second a free one.
        for rows in [33, 32] {
            assert_eq!(matrix::Matrix::zeros(rows, 128).reduce(&mut [0; 128]), None);
        }
    }
}

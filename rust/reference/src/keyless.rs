//! Classic McEliece without key generation, for tests that need a real decapsulation.

use crate::expand;
use mctiny_spec::Params;
use mctiny_spec::bytes::pack;
use mctiny_spec::kem::{field::Field, secret_key::secret_key_bytes};
use mctiny_spec::partial::{Encapsulation, finalise};

/// A secret key that passes a decapsulator's checks. Its g is x^t + x + c, which has no repeated
/// factor unless c is 0, and c is the first element for which it has no root.
pub fn secret_key(params: &Params) -> Vec<u8> {
    let (field, elements) = (Field::new(params.m), 1_usize << params.m);
    let mut has_root = vec![false; elements];
    for x in (0..elements).map(|x| x as u16) {
        has_root[usize::from((0..params.t).fold(1, |power, _| field.multiply(power, x)) ^ x)] =
            true;
    }
    let c = has_root.iter().position(|&it| !it).expect("0 and 1 both give 0") as u16;
    // Any control bits and any s will do. The coefficients follow the seed and the pivots.
    let mut key = expand("keyless", secret_key_bytes(params));
    let coefficients = &mut key[40..][..2 * params.t];
    coefficients.fill(0);
    coefficients[..4].copy_from_slice([c, 1].map(u16::to_le_bytes).as_flattened());
    key
}

/// An encapsulation to every key of this size. Its errors lie where the parity-check matrix is the
/// identity, so they are their own syndrome.
pub fn encapsulation(params: &Params, label: &str) -> Encapsulation {
    let mut error = vec![false; params.n];
    for (run, place) in expand(label, params.t).into_iter().enumerate() {
        error[run * params.m + usize::from(place) % params.m] = true;
    }
    finalise(params, &pack(&error), &pack(&error[..params.rows()]))
}

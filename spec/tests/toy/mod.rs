//! Parameter sets of toy size, and their keys.

use mctiny_reference::expand_array;
use mctiny_spec::Params;
use mctiny_spec::kem::{self, Form, KeyPair};
use proptest::prelude::*;

/// Valid sets whose n is above 2^(m−1), as the standard's are, so that valid seeds are common.
pub fn toy_params() -> impl Strategy<Value = Params> {
    let code = (4..=9usize).prop_flat_map(|m| (Just(m), (1usize << (m - 1)) + 1..=1 << m, 2..=m));
    (code, any::<bool>(), 1..=24usize, 1..=24usize, 1..=6usize)
        .prop_map(|((m, n, t), confirmation, x, y, v)| Params {
            m,
            n,
            t,
            confirmation,
            x: 8 * x,
            y,
            v,
        })
        .prop_filter("a valid set", |params| params.validate().is_ok())
}

/// A key pair of either form, as the label has it.
pub fn key_pair(params: &Params, label: &str) -> KeyPair {
    let seed = expand_array(label);
    let semi_systematic = seed[0] % 2 == 0 && Form::SemiSystematic.fits(params);
    let form = if semi_systematic { Form::SemiSystematic } else { Form::Systematic };
    kem::generate_key_pair(params, form, &seed).unwrap()
}

//! A prepared key against `holds_prepared_key` in `proofs/Statements.ec.in`, clause by clause. That
//! is the premise under which the Jasmin kernel is proved.

use super::*;
use mctiny_reference::expand;
use mctiny_spec::Params;
use mctiny_spec::bytes::bit;
use mctiny_spec::kem::field::{Element, Field};
use mctiny_spec::kem::polynomial::evaluate;
use mctiny_spec::kem::secret_key::{SecretKey, parse};

/// 1 / g(α_i)² for each i below n, unless g has a root there.
fn scales(KemParams { m, n, .. }: KemParams, key: &SecretKey) -> Option<Vec<Element>> {
    let field = Field::new(m);
    let scale = |&place: &usize| {
        let point = (place as Element).reverse_bits() >> (16 - m);
        let value = evaluate(&field, &key.goppa_polynomial, point);
        (value != 0).then(|| field.invert(field.multiply(value, value)))
    };
    key.ordering[..n].iter().map(scale).collect()
}

fn assert_is_prepared(kem: KemParams, bytes: &[u8], key: &SecretKey, memory: &[u8]) {
    let (m, len) = (kem.m, (1 << kem.m) / 8);
    assert_eq!(memory.len(), 3 * m * len);

    let scales = scales(kem, key).expect("g has a root in the support");
    for (i, p) in key.ordering.iter().enumerate() {
        for k in 0..m {
            let expected = scales.get(i).is_some_and(|scale| scale >> k & 1 == 1);
            assert_eq!(bit(&memory[32 * (p / 256 * m + k)..], p % 256), expected, "scale {i}");
        }
    }

    let controls = &bytes[40 + 2 * kem.t..bytes.len() - kem.error_bytes()];
    for layer in 0..2 * m - 1 {
        let distance = 1 << layer.min(2 * m - 2 - layer);
        for p in 0..1 << m {
            let pair = (layer << (m - 1)) + p / (2 * distance) * distance + p % distance;
            assert_eq!(bit(&memory[(m + layer) * len..], p), bit(controls, pair), "layer {layer}");
        }
    }

    assert_eq!(memory[(3 * m - 1) * len..][..kem.error_bytes()], key.rejection_string);
}

#[test]
fn a_key_of_each_size_is_prepared_as_the_theorem_requires() {
    for kem in KemParams::standard().filter(|kem| !kem.confirmation) {
        let KemParams { m, n, t, confirmation } = kem;
        let params = Params { m, n, t, confirmation, x: 8, y: 1, v: 1 };
        // Any bytes parse, and about a third of them give a g without a root.
        let loaded = (0..32).find_map(|attempt| {
            let mut bytes = expand(&alloc::format!("{kem} {attempt}"), kem.secret_key_bytes());
            bytes[41..40 + 2 * t].iter_mut().step_by(2).for_each(|high| *high >>= 16 - m);
            Some((Decapsulator::new(&kem, Backend::Portable, &bytes).ok()?, bytes))
        });
        let (loaded, bytes) = loaded.expect("no key loads");
        let memory = Vec::from_iter(loaded.prepared.iter().flat_map(|vector| vector.to_bytes()));
        assert_is_prepared(kem, &bytes, &parse(&params, &bytes).unwrap(), &memory);
    }
}

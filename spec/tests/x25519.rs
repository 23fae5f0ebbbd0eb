//! X25519, against the known answers of RFC 7748 and on the inputs that honest parties never send.

use mctiny_reference::expand_array;
use mctiny_spec::bytes::Key;
use mctiny_spec::x25519::{public_key, x25519};

fn key(text: &str) -> Key {
    hex::decode(text).unwrap().try_into().unwrap()
}

#[test]
fn the_single_products_of_section_5_2() {
    for [scalar, u, product] in [
        [
            "a546e36bf0527c9d3b16154b82465edd62144c0ac1fc5a18506a2244ba449ac4",
            "e6db6867583030db3594c1a424b15f7c726624ec26b3353b10a903a6d0ab1c4c",
            "c3da55379de9c6908e94ea4df28d084f32eccf03491c71f754b4075577a28552",
        ],
        [
            "4b66e9d4d1b4673c5ad22691957d6af5c11b6421e0ea01d42ca4169e7918ba0d",
            "e5210f12786811d3f4b7959d0538ae2c31dbe7106fc03c3efc4cd549c715a493",
            "95cbde9476e8907d7aade45cb4b873f88b595a68799fa152e6f8f7647aac7957",
        ],
    ] {
        assert_eq!(x25519(&key(scalar), &key(u)), key(product));
    }
}

#[test]
fn the_thousand_iterations_of_section_5_2() {
    let (mut k, mut u) = (small(9), small(9));
    for _ in 0..1000 {
        (k, u) = (x25519(&k, &u), k);
    }
    assert_eq!(k, key("684cf59ba83309552800ef566f2f4d3c1c3887c49360e3875f2eb94d99532c51"));
}

#[test]
fn the_exchange_of_section_6_1() {
    let a = key("77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a");
    let b = key("5dab087e624a8a4b79e17f8b83800ee66f3bb1292618b6fd1c2f8b27ff88e0eb");
    let public = [
        key("8520f0098930a754748b7ddcb43ef75a0dbf3a0d26381af4eba4a98eaa9b4e6a"),
        key("de9edb7d7b7dc1b4d35b61c2ece435373f8343c85b78674dadfc7e146f882b4f"),
    ];
    assert_eq!([public_key(&a), public_key(&b)], public);
    let shared = key("4a5d9d5ba4ce2de1728e3bf480350f25e07e21c947d19e3376f09b3c1e161742");
    assert_eq!([x25519(&a, &public[1]), x25519(&b, &public[0])], [shared; 2]);
}

fn small(u: u8) -> Key {
    std::array::from_fn(|i| if i == 0 { u } else { 0 })
}

#[test]
fn a_coordinate_from_p_on_is_reduced_and_small_orders_give_zero() {
    let scalar = expand_array("scalar");
    for u in 0..19 {
        let mut plus_p = [0xff; 32];
        (plus_p[0], plus_p[31]) = (0xed + u, 0x7f);
        let product = x25519(&scalar, &plus_p);
        assert_eq!(product, x25519(&scalar, &small(u)));
        assert_eq!(product == [0; 32], u < 2);
    }
}

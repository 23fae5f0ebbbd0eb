//! X25519 on every back end, against the spec.

use mctiny_kernels::{Backend, Curve};
use mctiny_reference::expand_array;
use mctiny_spec::x25519::{public_key, x25519};

#[test]
fn every_back_end_agrees_with_the_spec_also_on_unreduced_and_small_order_points() {
    let near = |low: u8, middle: u8, high: u8| {
        let mut point = [middle; 32];
        (point[0], point[31]) = (low, high);
        point
    };
    // 0, 1, p − 1, p, p + 1, and points whose top bit must be ignored.
    let edges = [
        near(0, 0, 0),
        near(1, 0, 0),
        near(236, 255, 127),
        near(237, 255, 127),
        near(238, 255, 127),
        near(9, 0, 128),
        [255; 32],
    ];
    let random = (0..12).map(|number| expand_array(&format!("point {number}")));
    for (number, point) in edges.into_iter().chain(random).enumerate() {
        let scalar = expand_array(&format!("scalar {number}"));
        let expected = (public_key(&scalar), x25519(&scalar, &point));
        for backend in Backend::available() {
            let (curve, mut shared) = (Curve::new(backend).unwrap(), [0; 32]);
            curve.agree(&scalar, &point, &mut shared);
            assert_eq!((curve.public_key(&scalar), shared), expected, "{backend}, {number}");
        }
    }
}

//! Chosen error vectors, and ciphertexts that no encapsulation gives.

use super::{Holders, SIZES, Size, shuffled, vector};
use mctiny_spec::bytes::bit_slice;
use mctiny_spec::kem::{self as spec, secret_key};
use mctiny_spec::partial::finalise;
use mctiny_testkit::{encapsulate, expand, flip_bit};

impl Size {
    fn syndrome(&self, positions: &[usize]) -> Vec<u8> {
        spec::encode(&self.params, &self.pair.public_key, &vector(self.params.n, positions))
    }

    /// Every position but that of the field's zero, shuffled.
    fn others(&self, label: &str) -> Vec<usize> {
        shuffled(label, (0..self.params.n).filter(|&position| position != self.zero))
    }
}

fn for_each_kem(check: impl Fn(&Size, Holders)) {
    for size in SIZES.iter() {
        size.sets.iter().for_each(|set| check(size, Holders::new(set, &size.pair.secret_key)));
    }
}

/// Each position is in one of the error vectors.
fn cover_every_position(size: &Size, holders: &Holders, order: &[usize]) {
    let (n, t) = (size.params.n, size.params.t);
    assert_eq!(order.len(), n);
    for start in (0..n).step_by(t) {
        let positions = &order[start.min(n - t)..][..t];
        holders.decode(&format!("errors at {positions:?}"), positions, &size.syndrome(positions));
    }
}

#[test]
fn an_error_is_found_at_every_position() {
    for_each_kem(|size, holders| {
        let order = shuffled("positions", 0..size.params.n);
        cover_every_position(size, &Holders { with_spec: false, ..holders }, &order);
    });
}

#[test]
#[ignore = "runs the spec's decoder 1,100 times; run by `make test-kem`"]
fn the_spec_also_finds_an_error_at_every_position_and_in_every_burst() {
    for_each_kem(|size, holders| {
        cover_every_position(size, &holders, &shuffled("positions", 0..size.params.n));
        cover_every_position(size, &holders, &Vec::from_iter(0..size.params.n));
    });
}

/// With t − 1 errors, a locator that is read as one of degree t has a false root at zero.
#[test]
fn only_weight_t_holds_a_key_with_an_error_at_zero_or_without() {
    for_each_kem(|size, holders| {
        let t = size.params.t;
        let order = [vec![size.zero], size.others("weights")].concat();
        holders.decode("weight 0", &[], &size.syndrome(&[]));
        for weight in [1, t - 1, t, t + 1] {
            for (first, zero) in [(0, "with"), (1, "without")] {
                let positions = &order[first..][..weight];
                let case = format!("weight {weight} {zero} zero");
                holders.decode(&case, positions, &size.syndrome(positions));
            }
        }
    });
}

/// Once an element has left the support, a locator with that root still splits in the field.
#[test]
fn an_error_outside_the_support_is_rejected() {
    for size in SIZES.iter().filter(|size| size.params.n < 1 << size.params.m) {
        let (params, others) = (&size.params, size.others("outside"));
        for leaving in [size.zero, params.n - 1] {
            let secret_key = secret_key::serialise(params, &size.swapped(leaving, params.n));
            let mut order = vec![leaving];
            order.extend(others.iter().filter(|&&it| it != leaving).take(params.t));
            let (with, without) = (&order[..params.t], &order[1..]);
            for set in &size.sets {
                let holders = Holders::new(set, &secret_key);
                holders.decode("no error outside", without, &size.syndrome(without));
                let sent = finalise(&holders.params, &vector(params.n, with), &size.syndrome(with));
                holders.reject(&format!("position {leaving} outside"), &sent.ciphertext);
            }
        }
    }
}

#[test]
fn a_corrupted_ciphertext_is_rejected_and_a_malformed_one_refused() {
    for_each_kem(|size, mut holders| {
        let params = holders.params;
        let (_, sent) = encapsulate(&params, &size.pair.public_key, "corrupted");
        let (valid, rows) = (&sent.ciphertext, params.rows());
        holders.give("a valid one", valid, Some(sent.key));
        for bit in rows..8 * params.syndrome_bytes() {
            holders.give(&format!("padding bit {bit}"), &flip_bit(valid, bit), None);
        }
        for len in [0, valid.len() - 1, valid.len() + 1] {
            let resized = Vec::from_iter(valid.iter().copied().chain([0]).take(len));
            holders.give(&format!("{len} bytes"), &resized, None);
        }
        for (case, mut bytes) in
            [("noise", expand("noise", valid.len())), ("ones", vec![0xff; valid.len()])]
        {
            let syndrome = bit_slice(&bytes, 0, rows);
            bytes[..syndrome.len()].copy_from_slice(&syndrome);
            holders.reject(case, &bytes);
        }

        // A bit of every 64, and one of each byte of the confirmation. The spec sees the two ends.
        let confirmation = params.syndrome_bytes()..valid.len();
        let bits = (0..rows).step_by(63).chain([rows - 1]);
        let bits = Vec::from_iter(bits.chain(confirmation.map(|byte| 8 * byte + byte % 8)));
        for &bit in &bits {
            holders.with_spec = [bits[0], bits[bits.len() - 1]].contains(&bit);
            holders.reject(&format!("bit {bit} changed"), &flip_bit(valid, bit));
        }
    });
}

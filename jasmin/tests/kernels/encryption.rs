//! Partial encryption against the spec: every back end on the built-in sets, and the portable one
//! on toy sets.

use crate::{Filling, UNWRITTEN, seeded};
use mctiny_kernels::params::{KemParams, Params, SETS};
use mctiny_kernels::{Backend, Encryption};
use mctiny_reference::spec_params;
use mctiny_spec::bytes::bit_slice;
use mctiny_spec::partial;
use mctiny_spec::seed::{keystream_error_vector, keystream_is_valid};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::TestRunner;
use std::cell::Cell;

/// Which of a keystream's words are below n.
#[derive(Clone, Copy, Debug)]
enum Survivors {
    /// As many as chance gives.
    Natural,
    /// Any number, in random places.
    Any(Index),
    /// From t − 2 to t + 2, in random places.
    AboutT(usize),
}

/// The inputs of one call of each kernel, for any set.
#[derive(Clone, Debug)]
struct Case {
    seed: u32,
    survivors: Survivors,
    /// Whether the survivors are neighbours, so that they share bytes and words of e.
    cluster: Option<Index>,
    /// Which survivors are copied over which.
    repeats: Vec<(Index, Index)>,
    start: Index,
    bits: (Index, bool),
    /// `None` for the last block column and piece, which may be ragged.
    place: Option<Index>,
    data: Filling,
}

fn cases() -> impl Strategy<Value = Case> {
    let index = any::<Index>;
    let survivors = prop_oneof![
        Just(Survivors::Natural),
        index().prop_map(Survivors::Any),
        (0..=4usize).prop_map(Survivors::AboutT),
    ];
    let repeats = prop_oneof![
        4 => Just(Vec::new()),
        3 => prop::collection::vec((index(), index()), 1),
        1 => prop::collection::vec((index(), index()), 2..200),
    ];
    let stream = (any::<u32>(), survivors, prop::option::weighted(0.3, index()), repeats);
    let rest = (index(), (index(), any::<bool>()), prop::option::weighted(0.7, index()));
    (stream, rest, Filling::any()).prop_map(
        |((seed, survivors, cluster, repeats), (start, bits, place), data)| Case {
            seed,
            survivors,
            cluster,
            repeats,
            start,
            bits,
            place,
            data,
        },
    )
}

impl Case {
    fn numbers(&self, purpose: &str, count: usize) -> Vec<usize> {
        let bytes = Filling::Random(self.seed).bytes(purpose, 2 * count);
        bytes.as_chunks().0.iter().map(|&pair| u16::from_le_bytes(pair).into()).collect()
    }

    fn keystream(&self, kem: &KemParams) -> Vec<u8> {
        let (n, t, field) = (kem.n, kem.t, 1 << kem.m);
        let mut values: Vec<_> = self.numbers("values", 2 * t).iter().map(|v| v % field).collect();
        let wanted = match self.survivors {
            // Where n = 2^m, every word survives.
            _ if n == field => None,
            Survivors::Natural => None,
            Survivors::Any(count) => Some(count.index(2 * t + 1)),
            Survivors::AboutT(offset) => Some(t + offset - 2),
        };
        if let Some(wanted) = wanted {
            let (mut places, order): (Vec<_>, _) = ((0..2 * t).collect(), self.numbers("", 2 * t));
            places.sort_by_key(|&place| order[place]);
            for (rank, place) in places.into_iter().enumerate() {
                let value = &mut values[place];
                *value = if rank < wanted { *value % n } else { n + *value % (field - n) };
            }
        }
        let survivors: Vec<_> = (0..2 * t).filter(|&place| values[place] < n).collect();
        if let Some(first) = self.cluster {
            for (rank, &place) in survivors.iter().enumerate() {
                values[place] = (first.index(n) + rank) % n;
            }
        }
        for (from, to) in self.repeats.iter().filter(|_| !survivors.is_empty()) {
            values[*to.get(&survivors)] = values[*from.get(&survivors)];
        }
        let words = values.iter().zip(self.numbers("high bits", 2 * t));
        words.flat_map(|(value, high)| ((high << kem.m | value) as u16).to_le_bytes()).collect()
    }

    fn place_among(&self, count: usize) -> usize {
        self.place.map_or(count - 1, |place| place.index(count))
    }
}

fn written(len: usize, kernel: impl FnOnce(&mut [u8])) -> Vec<u8> {
    let mut output = vec![UNWRITTEN; len];
    kernel(&mut output);
    output
}

/// Holds each back end's kernels to the spec. Returns whether the keystream was valid.
fn check(params: &Params, backends: &mut [(Backend, Encryption)], case: &Case) -> bool {
    let (spec, kem, x) = (&spec_params(params), params.kem, params.x);
    let stream = &case.keystream(&kem);
    let (valid, error) = (keystream_is_valid(spec, stream), &keystream_error_vector(spec, stream));

    // Slices may start, and end, past e.
    let (start, (bits, long)) = (case.start.index(kem.n + 64), case.bits);
    let bits = bits.index(if long { kem.n + 64 } else { 2 * x });
    let slice = bit_slice(error, start, bits);

    let block = &case.data.bytes("block", params.block_bytes());
    let factor = &case.data.bytes("slice", x / 8);
    let product = partial::block_product(spec, block, factor);
    let column = case.place_among(params.block_columns());
    let column_start = kem.rows() + column * x;
    let partial = partial::block_product(spec, block, &bit_slice(error, column_start, x));

    // Padding bits and filler are random too.
    let count = params.v * params.block_columns();
    let partials = &case.data.bytes("partials", count * params.partial_bytes());
    let index = case.place_among(params.pieces());
    let piece = partial::assemble_piece(spec, error, index, partials);

    let syndrome = &case.data.bytes("syndrome", kem.syndrome_bytes());
    let end = partial::finalise(spec, error, syndrome);

    for (backend, kernels) in backends {
        assert_eq!(kernels.seed_is_valid(stream), valid, "{backend}: validity");
        let ours = written(slice.len(), |out| kernels.error_slice(stream, start, bits, out));
        assert_eq!(ours, slice, "{backend}: {bits} bits from {start}");
        let ours = written(product.len(), |out| kernels.block_product(block, factor, out));
        assert_eq!(ours, product, "{backend}: product");
        let bits = written(x / 8, |out| kernels.error_slice(stream, column_start, x, out));
        let ours = written(partial.len(), |out| kernels.block_product(block, &bits, out));
        assert_eq!(ours, partial, "{backend}: column {column}");
        let ours = written(piece.len(), |out| kernels.assemble_piece(stream, index, partials, out));
        assert_eq!(ours, piece, "{backend}: piece {index}");
        let mut key = [UNWRITTEN; _];
        let confirmation = written(kem.confirmation_bytes(), |out| {
            kernels.finalise(stream, syndrome, out, &mut key)
        });
        assert_eq!(confirmation, end.ciphertext[syndrome.len()..], "{backend}: confirmation");
        assert_eq!(key, end.key, "{backend}: session key");
    }
    valid
}

/// Runs several cases on the same kernels, so that what one leaves in their arrays can spoil the
/// next. Returns how many of the keystreams were valid.
fn check_in_turn(params: &Params, backends: &[Backend], cases: &[Case]) -> usize {
    let new = |&backend: &Backend| (backend, Encryption::new(params, backend).unwrap());
    let mut backends: Vec<_> = backends.iter().map(new).collect();
    cases.iter().filter(|case| check(params, &mut backends, case)).count()
}

#[test]
fn every_back_end_on_every_set() {
    const RUNS: usize = 40;
    const IN_TURN: usize = 4;
    let backends: Vec<_> = Backend::available().collect();
    for (number, params) in SETS.iter().enumerate() {
        let valid = Cell::new(0);
        let outcome = TestRunner::new(seeded(RUNS as u32)).run(
            &prop::collection::vec(cases(), IN_TURN),
            |mut cases| {
                // Sets that share their kernels should not repeat each other's inputs.
                cases.iter_mut().for_each(|case| case.seed ^= number as u32);
                valid.set(valid.get() + check_in_turn(params, &backends, &cases));
                Ok(())
            },
        );
        outcome.unwrap_or_else(|failure| panic!("{}: {failure}", params.name));
        let common = RUNS * IN_TURN / 10..RUNS * IN_TURN * 9 / 10;
        assert!(common.contains(&valid.get()), "{}: one verdict is rare", params.name);
    }
}

pub fn toy_sets() -> impl Strategy<Value = Params> {
    let code = (3..=10usize, any::<Index>(), any::<Index>(), any::<bool>());
    let set = (code, 1..=20usize, 1..=70usize, 1..=6usize).prop_map(|(code, row_bytes, y, v)| {
        let (m, n, t, confirmation) = code;
        let n = (1 << m) - n.index((1 << m) - 2 * m);
        let t = 2 + t.index((n - 1) / m - 1);
        let kem = KemParams { m, n, t, confirmation };
        Params { name: "toy", kem, x: 8 * row_bytes, y, v, cookie_interval: 60 }
    });
    set.prop_filter("a valid set", |params| spec_params(params).validate().is_ok())
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn the_portable_back_end_on_toy_sets(params in toy_sets(), cases in [cases(), cases()]) {
        check_in_turn(&params, &[Backend::Portable], &cases);
    }
}

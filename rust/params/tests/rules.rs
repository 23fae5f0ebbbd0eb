//! The rules and the search, against known sets, the spec and brute force.

use mctiny_params::search::best;
use mctiny_params::{BUILT_IN, DEFAULT, KemParams, Kind, Params, SETS, Violation};
use mctiny_spec::nonce::Position;
use mctiny_spec::params::ParamsError;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn bytes(set: &Params, size: fn(&Params, Kind) -> usize) -> usize {
    Kind::PLAIN.map(|phase| set.packets(phase) * size(set, phase)).iter().sum()
}

fn cost(set: &Params) -> (usize, usize) {
    (set.total_packets(), bytes(set, Params::query_bytes) + bytes(set, Params::reply_bytes))
}

#[test]
fn the_search_finds_the_five_known_sets() {
    // m, n, t; x, y, v; queries; replies; packets, bytes up and bytes down.
    #[rustfmt::skip]
    let known = [
        ([12, 3488, 64], [544, 16, 10], [712, 1209, 1071, 217], [121, 140, 141, 217], [247, 296444, 34643]),
        ([13, 4608, 96], [240, 37, 3], [772, 1231, 1045, 277], [121, 143, 135, 277], [490, 599545, 70086]),
        ([13, 6688, 128], [240, 37, 2], [824, 1231, 1045, 329], [121, 143, 131, 329], [970, 1188483, 138598]),
        ([13, 6960, 119], [680, 13, 7], [810, 1226, 1185, 315], [121, 140, 133, 315], [971, 1188422, 135977]),
        ([13, 8192, 128], [384, 23, 3], [824, 1225, 1141, 329], [121, 141, 130, 329], [1268, 1549903, 178681]),
    ];
    for ([m, n, t], xyv, queries, replies, totals) in known {
        let set = best(KemParams { m, n, t, confirmation: true }, 1280).unwrap();
        assert_eq!([set.x, set.y, set.v], xyv);
        assert_eq!(Kind::PLAIN.map(|phase| set.query_bytes(phase)), queries);
        assert_eq!(Kind::PLAIN.map(|phase| set.reply_bytes(phase)), replies);
        let (up, down) = (bytes(&set, Params::query_bytes), bytes(&set, Params::reply_bytes));
        assert_eq!([set.total_packets(), up, down], totals);
    }
}

#[test]
fn each_built_in_set_is_what_the_search_finds() {
    for set in BUILT_IN {
        assert_eq!(Params { name: set.name, ..best(set.kem, 1280).unwrap() }, *set);
    }
}

#[test]
fn each_set_of_this_build_is_buildable() {
    for set in SETS {
        assert_eq!(set.check_buildable(), Ok(()), "{}", set.name);
    }
}

#[test]
fn the_smallest_mtu_that_is_named_works_and_one_less_does_not() {
    // For the last code the blocks decide, and not query 0.
    let large = KemParams { m: 14, n: 16384, t: 300, confirmation: false };
    for (kem, smallest_mtu) in [(BUILT_IN[0].kem, 728), (DEFAULT.kem, 858), (large, 1753)] {
        for mtu in [0, 576, smallest_mtu - 1] {
            assert_eq!(best(kem, mtu), Err(Violation::NoSetFits { kem, mtu, smallest_mtu }));
        }
        assert_eq!(best(kem, smallest_mtu).unwrap().min_mtu(), smallest_mtu);
    }
}

#[test]
fn the_largest_code_and_mtu_still_give_a_datagram() {
    let kem = KemParams { m: 16, n: 1 << 16, t: 2048, confirmation: true };
    assert!(best(kem, usize::MAX).unwrap().max_query_bytes() <= 65507);
}

#[test]
fn kems_have_their_standard_names() {
    for kem in KemParams::standard() {
        assert_eq!(KemParams::by_name(&kem.to_string()), Ok(kem));
        assert_eq!(KemParams::by_name(&format!("{kem}f")), Ok(kem));
    }
    assert_eq!(KemParams::by_name("mceliece6960119pc"), Ok(DEFAULT.kem));
    for name in ["", "f", "mceliece348864pc", "mceliece696011", "mceliece6960119p", "mctiny348864"]
    {
        assert!(KemParams::by_name(name).is_err(), "{name}");
    }
}

#[test]
fn the_papers_erasure_times_are_8_and_15_minutes() {
    assert_eq!((DEFAULT.erasure_seconds(), DEFAULT.erasure_seconds_under_attack()), (480, 900));
}

#[test]
fn the_chance_of_a_valid_seed_is_the_share_that_the_spec_accepts() {
    for (m, n) in [(3, 7), (3, 8), (4, 9)] {
        let spec = mctiny_spec::Params { m, n, t: 2, confirmation: false, x: 8, y: 1, v: 1 };
        let keystreams = 1usize << (4 * m);
        let valid = (0..keystreams).filter(|words| {
            let keystream = [0, 1, 2, 3].map(|word| ((words >> (m * word)) as u16).to_le_bytes());
            mctiny_spec::seed::keystream_is_valid(&spec, keystream.as_flattened())
        });
        let chance = KemParams { m, n, t: 2, confirmation: false }.valid_seed_chance();
        assert!((chance - valid.count() as f64 / keystreams as f64).abs() < 1e-12, "{m}, {n}");
    }
    for kem in KemParams::standard() {
        assert_eq!(kem.check_usable(), Ok(()));
    }
}

/// What the spec calls the same verdict.
fn in_the_specs_words(violation: Violation) -> ParamsError {
    use Violation::*;
    match violation {
        FieldSize { .. } | Weight { .. } | CodeTooLong { .. } | NoColumns { .. } => {
            ParamsError::NoSuchCode
        }
        BlockWidth { .. } | Zero { .. } => ParamsError::NoSuchBlock,
        Huge { .. } | OverDatagram { .. } => ParamsError::QueryTooLong,
        BlockRows { .. } => ParamsError::TooManyBlockRows,
        BlockColumns { .. } => ParamsError::TooManyBlockColumns,
        Amplifies { .. } => ParamsError::Amplifies,
        other => panic!("{other:?} is no rule of the protocol"),
    }
}

/// Mostly from `likely`, and sometimes absurd.
fn number(likely: impl Strategy<Value = usize>) -> impl Strategy<Value = usize> {
    let edges = prop::sample::select(&[0, 1, 65507, 65508, 1 << 32, usize::MAX - 7, usize::MAX]);
    prop_oneof![20 => likely, 1 => edges, 1 => any::<usize>()]
}

/// Small and large alike, up to 2^`bits`.
fn scaled(bits: u32) -> impl Strategy<Value = usize> {
    (1..=bits).prop_flat_map(|bits| 1..=1usize << bits)
}

fn seeded(cases: u32) -> ProptestConfig {
    let (rng_seed, failure_persistence) = (RngSeed::Fixed(1), None);
    ProptestConfig { cases, rng_seed, failure_persistence, ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(seeded(20_000))]

    #[test]
    fn rules_and_sizes_are_the_specs_for_any_numbers(
        (m, n, t) in (number(10..=16usize), number(scaled(14)), number(scaled(7))),
        (x, y, v) in (number(scaled(10).prop_map(|x| 8 * x)), number(scaled(9)), number(scaled(8))),
        (confirmation, mtu) in (any::<bool>(), number(scaled(16))),
    ) {
        let set = Params::unnamed(KemParams { m, n, t, confirmation }, [x, y, v]);
        let spec = mctiny_spec::Params { m, n, t, confirmation, x, y, v };
        prop_assert_eq!(set.check().map_err(in_the_specs_words), spec.validate());
        for violation in [set.check_mtu(mtu), set.check_buildable()].map(Result::err).iter().flatten() {
            prop_assert!(violation.to_string().contains(|character: char| character.is_ascii_digit()));
        }
        if set.check().is_ok() {
            let positions = [Position::Open, Position::Block(0, 0), Position::Piece(0), Position::Finish];
            let sizes = positions.map(|at| (spec.query_bytes(at), spec.reply_bytes(at)));
            prop_assert_eq!(Kind::PLAIN.map(|at| (set.query_bytes(at), set.reply_bytes(at))), sizes);
            let blocks = spec.block_rows() * spec.block_columns();
            prop_assert_eq!(set.total_packets(), 2 + blocks + spec.pieces());
            let fits = sizes.iter().all(|&(query, reply)| query.max(reply) + 48 <= mtu);
            prop_assert_eq!(set.check_mtu(mtu).is_ok(), fits);
        }
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn no_set_beats_the_one_that_the_search_finds(
        (t, columns, mtu) in (scaled(4), scaled(10), 660..1100usize),
    ) {
        let kem = KemParams { m: 11, n: 11 * (t + 1) + columns, t: t + 1, confirmation: true };
        let mut least = None;
        for x in (8..=kem.columns() + 160).step_by(8) {
            for y in 1..=kem.rows() + 20 {
                for v in 1..=kem.rows().div_ceil(y) + 1 {
                    let set = Params::unnamed(kem, [x, y, v]);
                    if set.check_mtu(mtu).is_ok() {
                        least = least.into_iter().chain([cost(&set)]).min();
                    }
                }
            }
        }
        prop_assert_eq!(best(kem, mtu).ok().as_ref().map(cost), least);
    }
}

//! Sizes, the rules for a valid set, and the nonce domains that those rules protect.

use mctiny_params::{DEFAULT, Kind, SETS};
use mctiny_reference::spec_params;
use mctiny_spec::Params;
use mctiny_spec::kem::field::{Element, Field};
use mctiny_spec::kem::keygen::extension_modulus;
use mctiny_spec::kem::{polynomial, secret_key::secret_key_bytes};
use mctiny_spec::nonce::{Direction, Position, position_bytes};
use mctiny_spec::params::ParamsError;
use mctiny_spec::parse::parse_position;
use std::collections::HashMap;

const PHASES: [Position; 4] =
    [Position::Open, Position::Block(0, 0), Position::Piece(0), Position::Finish];

fn positions(params: &Params) -> Vec<Position> {
    let row = |i| (0..params.block_columns()).map(move |j| Position::Block(i, j));
    let blocks = (0..params.block_rows()).flat_map(row);
    let pieces = (0..params.pieces()).map(Position::Piece);
    blocks.chain(pieces).chain([Position::Open, Position::Finish]).collect()
}

#[test]
fn the_papers_table_1() {
    let params = spec_params(DEFAULT);
    assert_eq!(PHASES.map(|phase| params.query_bytes(phase)), [810, 1226, 1185, 315]);
    assert_eq!(PHASES.map(|phase| params.reply_bytes(phase)), [121, 140, 133, 315]);
    let all = positions(&params);
    assert_eq!(all.len(), 971);
    assert_eq!(all.iter().map(|&at| params.query_bytes(at)).sum::<usize>(), 1_188_422);
    assert_eq!(all.iter().map(|&at| params.reply_bytes(at)).sum::<usize>(), 135_977);
}

#[test]
fn each_built_in_set_is_valid_and_has_the_drivers_sizes() {
    for set in SETS {
        let params = spec_params(set);
        assert_eq!(params.validate(), Ok(()), "{}", set.name);
        assert_eq!(
            PHASES.map(|at| params.query_bytes(at)),
            Kind::PLAIN.map(|at| set.query_bytes(at))
        );
        assert_eq!(
            PHASES.map(|at| params.reply_bytes(at)),
            Kind::PLAIN.map(|at| set.reply_bytes(at))
        );
        assert_eq!(positions(&params).len(), set.total_packets());
        assert_eq!(params.public_key_bytes(), set.kem.public_key_bytes());
        assert_eq!(secret_key_bytes(&params), set.kem.secret_key_bytes());
    }
}

#[test]
fn each_broken_rule_is_named() {
    use ParamsError::*;
    let valid = spec_params(DEFAULT);
    let cases = [
        (Params { m: 12, ..valid }, NoSuchCode),
        (Params { m: 17, ..valid }, NoSuchCode),
        (Params { m: usize::MAX, ..valid }, NoSuchCode),
        (Params { n: 13 * 119, ..valid }, NoSuchCode),
        (Params { t: 1, ..valid }, NoSuchCode),
        (Params { t: usize::MAX, ..valid }, NoSuchCode),
        (Params { x: 0, ..valid }, NoSuchBlock),
        (Params { x: 684, ..valid }, NoSuchBlock),
        (Params { y: 0, ..valid }, NoSuchBlock),
        (Params { v: 0, ..valid }, NoSuchBlock),
        (Params { x: usize::MAX - 7, ..valid }, QueryTooLong),
        (Params { y: usize::MAX, ..valid }, QueryTooLong),
        (Params { v: usize::MAX, ..valid }, QueryTooLong),
        (Params { y: 800, ..valid }, QueryTooLong),
        (Params { y: 12, ..valid }, TooManyBlockRows),
        (Params { x: 168, ..valid }, TooManyBlockColumns),
        (Params { m: 6, n: 64, t: 2, x: 8, y: 19, ..valid }, Amplifies),
    ];
    for (params, rule) in cases {
        assert_eq!(params.validate(), Err(rule), "{params:?}");
    }
    assert_eq!(Params { m: 6, n: 64, t: 2, x: 8, y: 20, ..valid }.validate(), Ok(()));
}

/// A set with 128 block rows and 32 block columns.
const FULLEST: Params =
    Params { m: 16, n: 128 + 32 * 144, t: 8, confirmation: true, x: 144, y: 1, v: 1 };

#[test]
fn position_bytes_name_one_packet_and_no_others_parse() {
    assert_eq!(FULLEST.validate(), Ok(()));
    for params in SETS.iter().map(spec_params).chain([FULLEST]) {
        let mut owners = HashMap::new();
        for position in positions(&params) {
            for direction in [Direction::Query, Direction::Reply] {
                let earlier =
                    owners.insert(position_bytes(position, direction), (position, direction));
                assert_eq!(earlier, None, "{position:?}");
            }
        }
        for bytes in (0..=u16::MAX).map(u16::to_le_bytes) {
            for direction in [Direction::Query, Direction::Reply] {
                let owner = owners.get(&bytes).filter(|owner| owner.1 == direction);
                assert_eq!(parse_position(&params, bytes, direction), owner.map(|owner| owner.0));
            }
        }
    }
}

#[test]
fn one_more_block_row_or_column_would_repeat_a_nonce() {
    let bytes = |position| position_bytes(position, Direction::Query);
    assert_eq!(bytes(Position::Block(128, 0)), bytes(Position::Block(0, 0)));
    assert_eq!(bytes(Position::Block(0, 32)), bytes(Position::Piece(0)));
    assert_eq!(Params { m: 15, t: 9, ..FULLEST }.validate(), Err(ParamsError::TooManyBlockRows));
    let wider = Params { n: FULLEST.n + 1, ..FULLEST };
    assert_eq!(wider.validate(), Err(ParamsError::TooManyBlockColumns));
}

#[test]
fn each_modulus_is_the_least_that_gives_a_field() {
    let is_field = |field: Field| (1..1u32 << field.degree).all(|a| inverts(&field, a as Element));
    for field in (2..=16).map(Field::new) {
        let least = (1 << field.degree..).find(|&modulus| is_field(Field { modulus, ..field }));
        assert_eq!(least, Some(field.modulus));
    }
}

fn inverts(field: &Field, a: Element) -> bool {
    field.multiply(a, field.invert(a)) == 1
}

#[test]
fn the_standards_fields_are_fields() {
    assert_eq!(Field::new(12).modulus, 1 << 12 | 1 << 3 | 1);
    assert_eq!(Field::new(13).modulus, 1 << 13 | 1 << 4 | 1 << 3 | 1 << 1 | 1);
    let field = Field::new(12);
    let modulus = extension_modulus(&field, 64);
    assert!(polynomial::is_irreducible(&field, &modulus));
    assert!(!polynomial::is_irreducible(&field, &[&[0], &modulus[1..]].concat()));
}

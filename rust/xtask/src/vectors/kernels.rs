//! Vectors for partial encryption: seeds, slices of e, block products, pieces and finalisation.

use super::keystreams::{self, COLUMN_BORDERS, FIRST_BITS, LAST_BITS, ORDINARY, PIECE_BORDERS};
use hex::encode as hex;
use mctiny_reference::{expand, seeds_until_valid};
use mctiny_spec::Params;
use mctiny_spec::bytes::{bit_slice, pack};
use mctiny_spec::partial::{assemble_piece, block_product, finalise};
use mctiny_spec::seed::{self, keystream_error_slice, keystream_error_vector, keystream_is_valid};
use serde_json::{Value, json};

type Named = (&'static str, Vec<u8>);

pub fn generate(params: &Params) -> Value {
    let keystreams = keystreams::generate(params);
    let only = |names: &[&str]| -> Vec<Named> {
        keystreams.iter().filter(|(name, _)| names.contains(name)).cloned().collect()
    };
    let blocks = bit_patterns("block", params.x * params.y);
    let describe_block = |(name, block): &Named| json!({"name": name, "block": hex(block)});
    json!({
        "seeds": seeds(params),
        "keystreams": keystreams.iter().map(|case| describe(params, case)).collect::<Vec<_>>(),
        "error_slice": slices(params, &only(&[COLUMN_BORDERS, PIECE_BORDERS])),
        "blocks": blocks.iter().map(describe_block).collect::<Vec<_>>(),
        "block_product": products(params, &blocks),
        "partial_syndrome":
            partial_syndromes(params, &only(&[ORDINARY, LAST_BITS, COLUMN_BORDERS]), &blocks[..2]),
        "assemble_piece": pieces(params, &only(&[FIRST_BITS, PIECE_BORDERS])),
        "finalise": finalisations(params, &only(&[ORDINARY, FIRST_BITS, LAST_BITS])),
    })
}

/// Strings of `len` bits, the dense ones first.
fn bit_patterns(label: &str, len: usize) -> Vec<Named> {
    let pattern = |is_set: &dyn Fn(usize) -> bool| pack(&(0..len).map(is_set).collect::<Vec<_>>());
    vec![
        ("random", bit_slice(&expand(label, len.div_ceil(8)), 0, len)),
        ("all ones", pattern(&|_| true)),
        ("all zeros", pattern(&|_| false)),
        ("only the first bit", pattern(&|k| k == 0)),
        ("only the last bit", pattern(&|k| k == len - 1)),
    ]
}

fn seeds(params: &Params) -> Vec<Value> {
    let runs = ["seeds/a", "seeds/b"].map(|label| seeds_until_valid(params, label));
    // The valid seed of each run, and the invalid one before it.
    let cases = runs.iter().flat_map(|run| run.iter().rev().take(2)).map(|seed| {
        json!({
            "seed": hex(seed),
            "keystream": hex(seed::keystream(params, seed)),
            "valid": seed::seed_is_valid(params, seed),
            "error": hex(seed::error_vector(params, seed)),
        })
    });
    cases.collect()
}

fn describe(params: &Params, (name, keystream): &Named) -> Value {
    json!({
        "name": name,
        "keystream": hex(keystream),
        "valid": keystream_is_valid(params, keystream),
        "error": hex(keystream_error_vector(params, keystream)),
    })
}

/// The first two and last two of `count` indices.
fn ends(count: usize) -> impl Iterator<Item = usize> {
    (0..count).filter(move |index| *index < 2 || index + 2 >= count)
}

fn slices(params: &Params, keystreams: &[Named]) -> Vec<Value> {
    let (n, rows, x, piece) = (params.n, params.rows(), params.x, params.piece_bits());
    let ranges: Vec<_> = ends(params.block_columns())
        .map(|j| (rows + j * x, x))
        .chain(ends(params.pieces()).map(|p| (p * piece, piece.min(rows - p * piece))))
        .chain([(0, 0), (rows - 1, 1), (rows, 1), (n - 1, 1), (n - 1, 9), (n, 8)])
        .collect();
    let mut cases = Vec::new();
    for (name, keystream) in keystreams {
        for &(start, len) in &ranges {
            let slice = hex(keystream_error_slice(params, keystream, start, len));
            cases.push(json!({"keystream": name, "start": start, "len": len, "slice": slice}));
        }
    }
    cases
}

fn products(params: &Params, blocks: &[Named]) -> Vec<Value> {
    let mut cases = Vec::new();
    for (name, block) in blocks {
        for (_, slice) in bit_patterns("slice", params.x) {
            let product = hex(block_product(params, block, &slice));
            cases.push(json!({"block": name, "slice": hex(slice), "product": product}));
        }
    }
    cases
}

fn partial_syndromes(params: &Params, keystreams: &[Named], blocks: &[Named]) -> Vec<Value> {
    let mut cases = Vec::new();
    for (name, keystream) in keystreams {
        for column in ends(params.block_columns()) {
            let start = params.rows() + column * params.x;
            let slice = keystream_error_slice(params, keystream, start, params.x);
            for (block_name, block) in blocks {
                cases.push(json!({
                    "keystream": name,
                    "column": column,
                    "block": block_name,
                    "partial": hex(block_product(params, block, &slice)),
                }));
            }
        }
    }
    cases
}

fn pieces(params: &Params, keystreams: &[Named]) -> Vec<Value> {
    let bits = 8 * params.v * params.block_columns() * params.partial_bytes();
    let mut cases = Vec::new();
    for (name, keystream) in keystreams {
        let error = keystream_error_vector(params, keystream);
        for index in ends(params.pieces()) {
            for (_, partials) in &bit_patterns(&format!("partials/{index}"), bits)[..3] {
                cases.push(json!({
                    "keystream": name,
                    "index": index,
                    "partials": hex(partials),
                    "piece": hex(assemble_piece(params, &error, index, partials)),
                }));
            }
        }
    }
    cases
}

fn finalisations(params: &Params, keystreams: &[Named]) -> Vec<Value> {
    let syndromes = bit_patterns("syndrome", params.rows());
    let cases = keystreams.iter().zip(syndromes).map(|((name, keystream), (_, syndrome))| {
        let session = finalise(params, &keystream_error_vector(params, keystream), &syndrome);
        json!({
            "keystream": name,
            "syndrome": hex(&syndrome),
            "confirmation": hex(&session.ciphertext[syndrome.len()..]),
            "session_key": hex(session.key),
        })
    });
    cases.collect()
}

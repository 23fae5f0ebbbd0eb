//! Cycles for each kernel, called through its Rust wrapper.

use crate::cycles;
use anyhow::Result;
use mctiny::params::layout::BOX_LANES;
use mctiny::params::{DEFAULT, HASH_BYTES, KEY_BYTES, NONCE_BYTES, TAG_BYTES};
use mctiny::{Backend, Kind, random};
use mctiny_core::kernels::{Boxes, Encryption, Hash, Hasher, Open, Seal, Stream};
use std::cell::Cell;
use std::hint::black_box;

const KEY: &[u8; KEY_BYTES] = &[1; KEY_BYTES];
const NONCE: [u8; NONCE_BYTES] = [2; NONCE_BYTES];

pub fn report() -> Result<()> {
    println!("\nCycles for each kernel, at {:.2} GHz", cycles::per_second() / 1e9);
    let mut columns = Vec::new();
    for backend in Backend::available() {
        print!("{:>14}", backend.name());
        columns.push(measure(backend)?);
    }
    println!();
    for (row, (name, _)) in columns[0].iter().enumerate() {
        columns.iter().for_each(|column| print!("{:14.0}", column[row].1));
        println!("  {name}");
    }
    Ok(())
}

fn measure(backend: Backend) -> Result<Vec<(&'static str, f64)>> {
    let (boxes, hasher) = (&mut Boxes::new(backend)?, &mut Hasher::new(backend)?);
    let encryption = &mut Encryption::new(DEFAULT, backend)?;
    let (params, kem) = (DEFAULT, DEFAULT.kem);
    let mut noise = vec![0; params.max_query_bytes()];
    random::fill(&mut noise)?;
    let (stream, block) = (&noise[..kem.seed_stream_bytes()], &noise[..params.block_bytes()]);
    let partials = &noise[..params.v * params.block_columns() * params.partial_bytes()];
    let (mut slice, mut partial) = (vec![0; params.x / 8], vec![0; params.partial_bytes()]);
    let (mut piece, mut streams) =
        (vec![0; params.piece_bytes()], vec![stream.to_vec(); BOX_LANES]);
    let (mut digests, mut session_key) = ([[0; HASH_BYTES]; BOX_LANES], [0; KEY_BYTES]);
    let (syndrome, mut confirmation) = (&noise[..kem.syndrome_bytes()], [0; HASH_BYTES]);

    let mut rows = vec![
        ("open C0 (one of 8)", open(boxes, 2 * KEY_BYTES)),
        ("open query 1 (one of 8)", open(boxes, params.block_bytes())),
        ("seal a block cookie (one of 8)", seal(boxes, params.partial_bytes()).0),
        ("seal reply 1 (one of 8)", seal(boxes, params.reply_body_bytes(Kind::Block)).0),
    ];
    let expand = cycles::of(|| {
        boxes.stream(streams.iter_mut().map(|output| Stream { key: KEY, nonce: NONCE, output }))
    });
    let hash = cycles::of(|| {
        hasher.hash(digests.iter_mut().map(|digest| Hash { parts: [KEY, KEY], digest }))
    });
    rows.extend([
        ("a seed's keystream (one of 8)", expand / BOX_LANES as f64),
        ("H(s, S) (one of 8)", hash / BOX_LANES as f64),
        ("seed validity", cycles::of(|| _ = black_box(encryption.seed_is_valid(stream)))),
        (
            "a block's slice of e",
            cycles::of(|| encryption.error_slice(stream, kem.rows(), params.x, &mut slice)),
        ),
        ("block product", cycles::of(|| encryption.block_product(block, &slice, &mut partial))),
        (
            "piece assembly, with its slice",
            cycles::of(|| encryption.assemble_piece(stream, 0, partials, &mut piece)),
        ),
        (
            "finalisation, with all of e",
            cycles::of(|| {
                encryption.finalise(stream, syndrome, &mut confirmation, &mut session_key)
            }),
        ),
    ]);
    Ok(rows)
}

/// The cost of one box in a full group, and that box.
fn seal(boxes: &mut Boxes, len: usize) -> (f64, Vec<u8>) {
    let (plaintext, mut sealed) = (&vec![3; len], vec![vec![0; TAG_BYTES + len]; BOX_LANES]);
    let cost = cycles::of(|| {
        let job = |sealed| Seal { key: KEY, nonce: NONCE, plaintext, sealed };
        boxes.seal(sealed.iter_mut().map(Vec::as_mut_slice).map(job))
    });
    (cost / BOX_LANES as f64, sealed.remove(0))
}

fn open(boxes: &mut Boxes, len: usize) -> f64 {
    let (sealed, forged) = (&seal(boxes, len).1, &Cell::new(false));
    let mut plaintexts = vec![vec![0; len]; BOX_LANES];
    let cost = cycles::of(|| {
        let job = |plaintext| Open { key: KEY, nonce: NONCE, sealed, plaintext, forged };
        boxes.open(plaintexts.iter_mut().map(Vec::as_mut_slice).map(job))
    });
    assert!(!forged.get(), "a box that was just sealed did not open");
    cost / BOX_LANES as f64
}

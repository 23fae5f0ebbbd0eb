//! The kernels against the spec's vectors, on every back end of this machine and for every set.

use mctiny_kernels::params::{Params, SETS, TAG_BYTES};
use mctiny_kernels::{Backend, Boxes, Encryption, Hash, Hasher, Open, Seal, Stream, hash_public};
use mctiny_reference::json::{Fields, Value};
use mctiny_reference::report_skipped;
use mctiny_reference::vectors::{self, cases, named};
use std::cell::Cell;
use std::sync::Once;

/// Batch sizes: a job alone, a part of the vector lanes, and more than all of them.
const BATCHES: [usize; 3] = [1, 3, 11];

/// The back ends of this machine. The first call reports the others as skipped.
fn backends() -> impl Iterator<Item = Backend> {
    static REPORT: Once = Once::new();
    REPORT.call_once(|| {
        for backend in Backend::ALL.into_iter().filter(|backend| !backend.is_available()) {
            report_skipped(&format!("this machine cannot run the {backend} back end"));
        }
    });
    Backend::available()
}

/// An output buffer whose bytes must all be overwritten.
fn dirty(len: usize) -> Vec<u8> {
    vec![0xa5; len]
}

/// Runs `check` on each primitive case of one kind, in each batch size, with one `tool` a back end.
fn each_primitive<T>(kind: &str, tool: fn(Backend) -> T, check: fn(&mut T, &Value, usize) -> bool) {
    let vectors = vectors::file(vectors::PRIMITIVES);
    for backend in backends() {
        let mut tool = tool(backend);
        for (index, case) in cases(&vectors, kind).iter().enumerate() {
            for batch in BATCHES {
                assert!(
                    check(&mut tool, case, batch),
                    "{backend}: {kind} {index}, {batch} at once"
                );
            }
        }
    }
}

fn boxes(backend: Backend) -> Boxes {
    Boxes::new(backend).unwrap()
}

/// Opens copies of a case's box: for each, whether it was refused, and the output buffer.
fn open(boxes: &mut Boxes, case: &Value, batch: usize) -> Vec<(Cell<bool>, Vec<u8>)> {
    let (key, nonce, sealed) = (&case.array("key"), case.array("nonce"), &case.bytes("box"));
    let mut results = vec![(Cell::new(false), dirty(sealed.len() - TAG_BYTES)); batch];
    let jobs = results.iter_mut();
    boxes.open(jobs.map(|(forged, plaintext)| Open { key, nonce, sealed, plaintext, forged }));
    results
}

#[test]
fn hash() {
    let hasher = |backend| Hasher::new(backend).unwrap();
    each_primitive("hash", hasher, |hasher, case, batch| {
        let (message, expected) = (case.bytes("message"), case.array("digest"));
        let parts = message.split_at(message.len() / 3).into();
        let mut digests = vec![[0; _]; batch];
        hasher.hash(digests.iter_mut().map(|digest| Hash::<2> { parts, digest }));
        digests == vec![expected; batch] && hash_public(&message) == expected
    });
}

#[test]
fn xsalsa20() {
    each_primitive("xsalsa20", boxes, |boxes, case, batch| {
        let (key, nonce, expected) =
            (&case.array("key"), case.array("nonce"), case.bytes("keystream"));
        let mut outputs = vec![dirty(expected.len()); batch];
        boxes.stream(outputs.iter_mut().map(|output| Stream { key, nonce, output }));
        outputs == vec![expected; batch]
    });
}

#[test]
fn secretbox() {
    each_primitive("secretbox", boxes, |boxes, case, batch| {
        let (key, nonce) = (&case.array("key"), case.array("nonce"));
        let plaintext = &case.bytes("plaintext");
        let mut outputs = vec![dirty(TAG_BYTES + plaintext.len()); batch];
        boxes.seal(outputs.iter_mut().map(|sealed| Seal { key, nonce, plaintext, sealed }));
        outputs == vec![case.bytes("box"); batch]
            && open(boxes, case, batch) == vec![(Cell::new(false), plaintext.clone()); batch]
    });
}

#[test]
fn secretbox_forgeries() {
    each_primitive("secretbox_forgeries", boxes, |boxes, case, batch| {
        let results = open(boxes, case, batch);
        results.iter().all(|(forged, output)| forged.get() && *output == dirty(output.len()))
    });
}

/// One case of a set's kernel vectors, and the kernels to run it on.
struct Trial<'a> {
    params: &'a Params,
    backend: Backend,
    kernels: &'a mut Encryption,
    vectors: &'a Value,
    case: &'a Value,
    /// Says which case failed.
    context: String,
}

impl Trial<'_> {
    /// The keystream or block that the case refers to by name.
    fn input(&self, field: &str) -> Vec<u8> {
        named(self.vectors, &format!("{field}s"), self.case.text(field)).bytes(field)
    }

    fn expect(&self, field: &str, actual: &[u8]) {
        assert_eq!(actual, self.case.bytes(field), "{}: {field}", self.context);
    }

    /// Checks `valid` and `error`.
    fn expect_error_vector(&mut self, stream: &[u8]) {
        assert_eq!(self.kernels.seed_is_valid(stream), self.case.flag("valid"), "{}", self.context);
        let mut error = dirty(self.params.kem.error_bytes());
        self.kernels.error_slice(stream, 0, self.params.kem.n, &mut error);
        self.expect("error", &error);
    }
}

/// The kernels serve all cases in turn, so what one leaves in their arrays can spoil the next.
fn each_kernel_case(kind: &str, check: fn(Trial)) {
    for params in SETS {
        let vectors = &vectors::for_set(params);
        for backend in backends() {
            let kernels = &mut Encryption::new(params, backend).unwrap();
            for (index, case) in cases(vectors, kind).iter().enumerate() {
                let context = format!("{}, {backend}: {kind} {index}", params.name);
                check(Trial { params, backend, kernels, vectors, case, context });
            }
        }
    }
}

#[test]
fn seeds() {
    each_kernel_case("seeds", |mut trial| {
        let (key, output) =
            (&trial.case.array("seed"), &mut dirty(trial.params.kem.seed_stream_bytes()));
        boxes(trial.backend).stream([Stream { key, nonce: [0; _], output }]);
        trial.expect("keystream", output);
        trial.expect_error_vector(output);
    });
}

#[test]
fn keystreams() {
    each_kernel_case("keystreams", |mut trial| {
        trial.expect_error_vector(&trial.case.bytes("keystream"));
    });
}

#[test]
fn error_slice() {
    each_kernel_case("error_slice", |trial| {
        let (start, len) = (trial.case.number("start"), trial.case.number("len"));
        let (stream, mut slice) = (trial.input("keystream"), dirty(len.div_ceil(8)));
        trial.kernels.error_slice(&stream, start, len, &mut slice);
        trial.expect("slice", &slice);
    });
}

#[test]
fn block_product() {
    each_kernel_case("block_product", |trial| {
        let (block, mut product) = (trial.input("block"), dirty(trial.params.partial_bytes()));
        trial.kernels.block_product(&block, &trial.case.bytes("slice"), &mut product);
        trial.expect("product", &product);
    });
}

#[test]
fn partial_syndrome() {
    each_kernel_case("partial_syndrome", |trial| {
        let (stream, block) = (trial.input("keystream"), trial.input("block"));
        let mut partial = dirty(trial.params.partial_bytes());
        let (rows, x) = (trial.params.kem.rows(), trial.params.x);
        let mut slice = dirty(x / 8);
        trial.kernels.error_slice(&stream, rows + trial.case.number("column") * x, x, &mut slice);
        trial.kernels.block_product(&block, &slice, &mut partial);
        trial.expect("partial", &partial);
    });
}

#[test]
fn assemble_piece() {
    each_kernel_case("assemble_piece", |trial| {
        let (stream, partials) = (trial.input("keystream"), trial.case.bytes("partials"));
        let mut piece = dirty(trial.params.piece_bytes());
        trial.kernels.assemble_piece(&stream, trial.case.number("index"), &partials, &mut piece);
        trial.expect("piece", &piece);
    });
}

#[test]
fn finalise() {
    each_kernel_case("finalise", |trial| {
        let (stream, syndrome) = (trial.input("keystream"), trial.case.bytes("syndrome"));
        let (mut confirmation, mut key) = (dirty(trial.params.kem.confirmation_bytes()), [0; _]);
        trial.kernels.finalise(&stream, &syndrome, &mut confirmation, &mut key);
        trial.expect("confirmation", &confirmation);
        trial.expect("session_key", &key);
    });
}

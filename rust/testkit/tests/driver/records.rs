//! The core's service records, against the spec's vectors and in every kind of stream.

mod follower;
mod names;
mod signatures;

use mctiny_core::record::{self, Fault, MAX_RECORD_BYTES, Record, Verifier};
use mctiny_core::slh_dsa::SIGNATURE_BYTES;
use mctiny_testkit::json::Fields;
use mctiny_testkit::record as cases;
use mctiny_testkit::records::{Draft, Sample, assert_small_verification};
use mctiny_testkit::targets::records::in_spec;
use mctiny_testkit::{flip_bit, vectors};
use std::{env, fs};

/// The serial number that a verifier for the sample's service finds in these pieces.
fn streamed<'a>(sample: Sample, pieces: impl IntoIterator<Item = &'a [u8]>) -> Result<u64, Fault> {
    let mut verifier = sample.service_name().verifier();
    pieces.into_iter().try_for_each(|piece| verifier.feed(piece))?;
    verifier.finish().map(|record| record.serial)
}

/// With `MCTINY_WRITE_SAMPLES` set, this signs them anew.
#[test]
fn each_sample_says_what_its_draft_does() {
    for sample in Sample::ALL {
        let (signer, draft) = (sample.signer(), sample.draft());
        if env::var_os("MCTINY_WRITE_SAMPLES").is_some() {
            fs::write(sample.path(), signer.sign(&draft)).unwrap();
        }
        let bytes = sample.bytes();
        assert_eq!(record::verify(&bytes), Ok(draft.record(&signer.authority)));
        assert_eq!(streamed(sample, [&bytes[..]]), Ok(draft.serial));
    }
    assert_eq!(Sample::Longest.bytes().len(), MAX_RECORD_BYTES);
}

#[test]
fn a_record_is_verified_within_8000_bytes_of_ram() {
    assert_small_verification();
}

#[test]
fn the_bodies_and_names_are_those_of_the_vectors() {
    let file = vectors::file(vectors::RECORDS);
    for case in file.list("bodies").iter().chain(file.list("records")) {
        let body = case.bytes("body");
        let record = Record::parse(&body).unwrap();
        assert_eq!(in_spec(&record), cases::body(case));
        assert_eq!(record.to_body().unwrap()[..], body);
        assert_eq!(record::name(record.authority, record.service), Some(case.array("record_name")));
    }
    for case in file.list("not_bodies") {
        assert!(Record::parse(&case.bytes("body")).is_err(), "{}", case["name"]);
    }
}

#[test]
fn a_client_takes_what_the_vectors_say() {
    let file = vectors::file(vectors::RECORDS);
    for case in file.list("client_cases") {
        let client = cases::client(case);
        let mut verifier = Verifier::new(&client.authority, case.text("service"));
        cases::given(&file, case).chunks(1200).for_each(|chunk| _ = verifier.feed(chunk));
        let is_taken = verifier.finish().is_ok_and(|record| {
            client.held < Some(record.serial)
                && client.now.is_none_or(|now| record.is_valid_at(now))
        });
        assert_eq!(is_taken, cases::refusal(case).is_none(), "{}", case["name"]);
    }
}

/// The verifier's state after some bytes does not depend on how they came, so each cut is tried in a
/// stream of many, and each of those near the body's end alone as well.
#[test]
fn the_stream_can_be_cut_anywhere() {
    for sample in [Sample::First, Sample::Longest] {
        let bytes = sample.bytes();
        for size in (1..=70).chain([1200, bytes.len() - 1]) {
            assert_eq!(streamed(sample, bytes.chunks(size)), Ok(1), "pieces of {size}");
        }
    }
    let bytes = Sample::First.bytes();
    for at in 0..bytes.len() - SIGNATURE_BYTES + 50 {
        let (start, rest) = bytes.split_at(at);
        assert_eq!(streamed(Sample::First, [start, &[], rest, &[]]), Ok(1), "cut at {at}");
    }
    let (sample, size) = (Sample::Longest, 101);
    for first in 0..size {
        let bytes = sample.bytes();
        let pieces = [&bytes[..first]].into_iter().chain(bytes[first..].chunks(size));
        assert_eq!(streamed(sample, pieces), Ok(1), "from {first}");
    }
}

#[test]
fn a_record_is_cut_until_its_last_byte_and_too_long_after_it() {
    let (bytes, mut verifier) = (Sample::First.bytes(), Sample::First.service_name().verifier());
    for (at, &byte) in bytes.iter().enumerate() {
        assert_eq!(verifier.finish(), Err(Fault::Cut));
        assert_eq!(record::verify(&bytes[..at]), Err(Fault::Cut));
        assert_eq!(record::claimed_serial(&bytes[..at]), (at >= 74).then_some(1));
        verifier.feed(&[byte]).unwrap();
    }
    assert!(verifier.finish().is_ok());
    assert_eq!([verifier.feed(&[0]), verifier.feed(&[])], [Err(Fault::TooLong); 2]);
    assert_eq!(verifier.finish(), Err(Fault::TooLong));
    assert_eq!(record::verify(&[&bytes[..], b"\n"].concat()), Err(Fault::TooLong));
}

#[test]
fn no_byte_of_the_body_can_change_and_another_service_is_refused_in_the_first_chunk() {
    let bytes = Sample::First.bytes();
    for at in 0..bytes.len() - SIGNATURE_BYTES {
        let changed = flip_bit(&bytes, 8 * at + at % 8);
        assert!(streamed(Sample::First, [&changed[..]]).is_err(), "byte {at}");
    }
    let first_chunk = |sample: Sample| sample.service_name().verifier().feed(&bytes[..1200]);
    assert_eq!(first_chunk(Sample::Mail), Err(Fault::OtherService));
    assert_eq!(first_chunk(Sample::Theirs), Err(Fault::OtherAuthority));
    // A name is padded with zeros, so these would have the same one if they were allowed.
    let authority = *Sample::First.service_name().authority().public_key();
    assert_eq!(record::name(&authority, "default\0"), None);
    assert_eq!(Verifier::new(&authority, "default\0").feed(&bytes), Err(Fault::OtherService));
}

#[test]
fn the_writer_refuses_what_the_reader_would() {
    let changes: [fn(&mut Draft); 13] = [
        |it| it.not_after = it.not_before,
        |it| it.service.clear(),
        |it| it.service = "Mail".into(),
        |it| it.service = "s".repeat(65),
        |it| it.set.clear(),
        |it| it.set = "s".repeat(65),
        |it| it.identities.clear(),
        |it| it.identities = vec![[0; 32]; 9],
        |it| it.addresses.clear(),
        |it| it.addresses[0] = "a b:1".into(),
        |it| it.addresses[0] = "ä:1".into(),
        |it| it.addresses[0] = "a".repeat(256),
        |it| {
            *it = Sample::Longest.draft();
            it.addresses[1].push('9');
        },
    ];
    for change in changes {
        let mut draft = Draft::default();
        change(&mut draft);
        assert_eq!(draft.record(&[0; 32].into()).to_body(), Err(Fault::Malformed), "{draft:?}");
    }
}

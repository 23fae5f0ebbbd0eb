//! The readers of service records.

use super::script::Script;
use crate::records::Sample;
use mctiny_core::record::{self, Fault, Record, Verifier};
use mctiny_core::slh_dsa::SIGNATURE_BYTES;
use mctiny_spec::record::body::{Body, parse_body};
use mctiny_spec::record::{self as spec, Client, Refusal};

/// Checks a changed copy of a record, as a client does in pieces and as a server does whole.
pub fn run(input: &[u8]) -> Vec<String> {
    let mut script = Script(input);
    let sample = *script.pick(&Sample::ALL);
    let wanted = [sample, Sample::Mail, Sample::Theirs][script.mostly_first(3)].service_name();
    let mut body = sample.bytes();
    let mut signature = body.split_off(body.len() - SIGNATURE_BYTES);
    for _ in 0..script.choose(3) {
        let part = if script.choose(3) == 0 { &mut signature } else { &mut body };
        script.change(part);
    }
    // A wrong length would hide every other fault of the body.
    let length = (body.len() as u16).to_le_bytes();
    if let Some(field) = body.get_mut(64..66).filter(|_| script.choose(4) > 0) {
        field.copy_from_slice(&length);
    }
    let parsed = Record::parse(&body).ok();
    assert_eq!(parsed.as_ref().map(in_spec), parse_body(&body));
    if let Some(parsed) = &parsed {
        assert_eq!(parsed.to_body().unwrap()[..], body);
        assert_eq!(record::claimed_serial(&body), Some(parsed.serial));
    }

    let (bytes, authority) = ([&body[..], &signature].concat(), wanted.authority().public_key());
    let mut verifier = Verifier::new(authority, wanted.service());
    let fed = bytes.chunks(1 + script.choose(1232)).try_for_each(|chunk| verifier.feed(chunk));
    let streamed = verifier.finish();
    assert!(fed.is_ok() || fed.err() == streamed.clone().err());
    let taken = |authority, service| {
        spec::take(&Client { authority, service, held: None, now: None }, &bytes)
    };
    match (&streamed, taken(*authority, wanted.service().into())) {
        (Ok(record), expected) => assert_eq!(Ok(in_spec(record)), expected),
        (Err(Fault::Forged), expected) => assert_eq!(expected, Err(Refusal::BadSignature)),
        (Err(fault), expected) => {
            assert!(matches!(expected, Err(Refusal::Malformed | Refusal::NotWanted)), "{fault}");
        }
    }
    let by_its_own_word = spec::parse(&bytes).and_then(|it| taken(it.authority, it.service).ok());
    assert_eq!(record::verify(&bytes).ok().as_ref().map(in_spec), by_its_own_word);
    vec![streamed.map_or_else(|fault| format!("{fault:?}"), |_| "Valid".into())]
}

/// What a record says, in the spec's type.
pub fn in_spec(record: &Record) -> Body {
    Body {
        authority: *record.authority,
        serial: record.serial,
        not_before: record.not_before,
        not_after: record.not_after,
        service: record.service.into(),
        set: record.set.into(),
        identities: record.identities.into(),
        addresses: record.addresses.iter().map(|&address| address.into()).collect(),
    }
}

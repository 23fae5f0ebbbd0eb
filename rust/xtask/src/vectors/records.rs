//! The vectors of service records. The `slh-dsa` crate signs, and the spec verifies.

use super::format::{hex_list, merge};
use hex::encode as hex;
use mctiny_reference::record::{Authority, REFUSALS, given};
use mctiny_reference::session::record_chunk;
use mctiny_reference::{expand_array, flip_bit};
use mctiny_spec::bytes::concat;
use mctiny_spec::download;
use mctiny_spec::record::body::*;
use mctiny_spec::record::{self, Client, Refusal::*};
use mctiny_spec::session::MAX_DATAGRAM_BYTES;
use mctiny_spec::shake::hash;
use mctiny_spec::slh_dsa::{N, PublicKey, SIGNATURE_BYTES, fors::FORS_SIGNATURE_BYTES};
use serde_json::{Value, json};

/// Where a body holds its own length.
const LENGTH_START: usize = 64;

pub fn generate() -> Value {
    let authority = Authority::new("records/authority");
    let usual = usual(authority.public_key());
    let signed = [("a usual record", usual.clone()), ("the longest", filled(&usual, 0))];
    let records = signed.each_ref().map(|(_, body)| authority.sign(&write_body(body)));
    let described = signed.iter().zip(&records).map(|((name, body), record)| {
        assert_eq!(record::parse(record).as_ref(), Some(body), "{name}");
        merge([describe(name, body), json!({"record": hex(record)})])
    });
    let file = json!({
        "bodies": bodies(&usual), "not_bodies": not_bodies(&usual),
        "records": Vec::from_iter(described),
    });
    let cases = client_cases(&file, &signed.map(|(_, body)| body));
    merge([file, json!({"client_cases": cases, "downloads": downloads(&usual, &records)})])
}

fn identities(count: usize) -> Vec<[u8; 32]> {
    (0..count).map(|i| expand_array(&format!("records/identity/{i}"))).collect()
}

fn usual(authority: PublicKey) -> Body {
    Body {
        authority,
        serial: 7,
        not_before: 1_800_000_000,
        not_after: 1_802_592_000,
        service: b"vpn".into(),
        set: b"mctiny6960119".into(),
        identities: identities(2),
        addresses: vec![b"vpn.example.org:12345".into(), b"[2001:db8::1]:12345".into()],
    }
}

/// An address of this length.
fn address(length: usize) -> Vec<u8> {
    let label = |i| if i % 50 == 1 { b'.' } else { b'a' };
    concat(&Vec::from_iter((0..length - 2).map(label)), b":1")
}

/// A body that is `excess` bytes longer than the longest, with each other size at its limit.
fn filled(usual: &Body, excess: usize) -> Body {
    let mut body = Body {
        serial: u64::MAX,
        not_before: 0,
        not_after: u64::MAX,
        service: b"abcdefghijklmnopqrstuvwxyz0123456789-_.".repeat(2)[..MAX_NAME_BYTES].into(),
        set: (b'!'..=b'~').step_by(3).cycle().take(MAX_NAME_BYTES).collect(),
        identities: identities(MAX_ENTRIES),
        addresses: [vec![address(MAX_ADDRESS_BYTES)], vec![address(20); MAX_ENTRIES - 2]].concat(),
        ..usual.clone()
    };
    body.addresses.push(address(MAX_BODY_BYTES + excess - write_body(&body).len() - 1));
    body
}

/// Numbers of 64 bits are strings, since many readers of JSON would round them.
fn describe(name: &str, body: &Body) -> Value {
    let text = |bytes: &Vec<u8>| String::from_utf8(bytes.clone()).expect("ASCII");
    json!({
        "name": name, "authority": hex(body.authority), "serial": body.serial.to_string(),
        "not_before": body.not_before.to_string(), "not_after": body.not_after.to_string(),
        "service": text(&body.service), "set": text(&body.set),
        "identities": hex_list(&body.identities),
        "addresses": Vec::from_iter(body.addresses.iter().map(text)),
        "body": hex(write_body(body)),
        "record_name": hex(record::name(&body.authority, &body.service)),
    })
}

fn bodies(usual: &Body) -> Vec<Value> {
    let small = Body {
        serial: 0,
        not_before: 0,
        not_after: 1,
        service: b"a".into(),
        set: b"~".into(),
        identities: identities(1),
        addresses: vec![b"a:1".into()],
        ..usual.clone()
    };
    let distinct = Body {
        serial: 0x0807_0605_0403_0201,
        not_before: 0x1817_1615_1413_1211,
        not_after: 0x2827_2625_2423_2221,
        ..usual.clone()
    };
    let cases = [
        ("a usual body", usual.clone()),
        ("the least of each field", small),
        ("numbers of eight different bytes", distinct),
        ("the longest", filled(usual, 0)),
    ];
    let case = |(name, body): (&str, Body)| {
        assert_eq!(parse_body(&write_body(&body)).as_ref(), Some(&body), "{name}");
        describe(name, &body)
    };
    cases.map(case).into()
}

fn not_bodies(usual: &Body) -> Vec<Value> {
    let real = write_body(usual);
    let with = |change: &dyn Fn(&mut Body)| {
        let mut body = usual.clone();
        change(&mut body);
        write_body(&body)
    };
    let stating = |length: usize, bytes: &[u8]| {
        [&bytes[..LENGTH_START], &(length as u16).to_le_bytes(), &bytes[LENGTH_START + 2..]]
            .concat()
    };
    let (short, long) = (&real[..real.len() - 1], concat(&real, &[0]));
    let cases = [
        ("empty", vec![]),
        ("another label", flip_bit(&real, 8 * 7)),
        ("a label without its zeros", flip_bit(&real, 8 * 31)),
        ("a byte short", short.into()),
        ("a byte long", long.clone()),
        ("a length that is too low", stating(real.len() - 1, &real)),
        ("a length that is too high", stating(real.len() + 1, &real)),
        ("a last address that runs past the end", stating(short.len(), short)),
        ("a byte after the last address", stating(long.len(), &long)),
        ("a byte longer than the longest", write_body(&filled(usual, 1))),
        ("valid for no time", with(&|it| it.not_after = it.not_before)),
        ("an end before the start", with(&|it| it.not_after = it.not_before - 1)),
        ("no service name", with(&|it| it.service.clear())),
        ("a service name that is too long", with(&|it| it.service.resize(65, b'a'))),
        ("a capital in the service name", with(&|it| it.service[0] = b'V')),
        ("a slash in the service name", with(&|it| it.service[1] = b'/')),
        ("a zero after the service name", with(&|it| it.service.push(0))),
        ("no set name", with(&|it| it.set.clear())),
        ("a set name that is too long", with(&|it| it.set.resize(65, b'a'))),
        ("a blank in the set name", with(&|it| it.set[6] = b' ')),
        ("DEL in the set name", with(&|it| it.set[6] = 0x7f)),
        ("no identity", with(&|it| it.identities.clear())),
        ("nine identities", with(&|it| it.identities = identities(9))),
        ("no address", with(&|it| it.addresses.clear())),
        ("nine addresses", with(&|it| it.addresses = vec![address(9); 9])),
        ("an empty address", with(&|it| it.addresses[0].clear())),
        ("a line break in an address", with(&|it| it.addresses[1][5] = b'\n')),
        ("a high byte in an address", with(&|it| it.addresses[0][0] = 0xe9)),
    ];
    let case = |(name, body): (&str, Vec<u8>)| {
        assert_eq!(parse_body(&body), None, "{name}");
        json!({"name": name, "body": hex(body)})
    };
    cases.map(case).into()
}

/// A client, and which record it is given, at what length, and with which bit changed.
struct Trial {
    client: Client,
    length: usize,
    flip: Option<usize>,
}

fn client_cases(file: &Value, bodies: &[Body; 2]) -> Vec<Value> {
    let Body { serial, not_before, not_after, .. } = bodies[0];
    let end = write_body(&bodies[0]).len();
    let (hypertree, last) = (end + N + FORS_SIGNATURE_BYTES, end + SIGNATURE_BYTES - 1);
    let case = |name: &str, index: usize, change: &dyn Fn(&mut Trial), expected| {
        let body = &bodies[index];
        let (authority, service) = (body.authority, body.service.clone());
        let client = Client { authority, service, held: None, now: Some(not_before + 1000) };
        let length = write_body(body).len() + SIGNATURE_BYTES;
        let mut trial = Trial { client, length, flip: None };
        change(&mut trial);
        let Trial { client, length, flip } = trial;
        let case = json!({
            "name": name, "record": index, "length": length, "flip": flip,
            "authority": hex(client.authority), "service": String::from_utf8_lossy(&client.service),
            "held": client.held.map(|it| it.to_string()), "now": client.now.map(|it| it.to_string()),
            "refusal": REFUSALS.iter().find(|(it, _)| Some(*it) == expected).map(|(_, name)| name),
        });
        let taken = record::take(&client, &given(file, &case));
        assert_eq!(taken, expected.map_or(Ok(body.clone()), Err), "{name}");
        case
    };
    let at = |name, now, expected| case(name, 0, &|it| it.client.now = now, expected);
    let holding = |name, index, held, expected| {
        case(name, index, &|it| it.client.held = Some(held), expected)
    };
    let changed = |name, byte: usize, why| case(name, 0, &|it| it.flip = Some(8 * byte), Some(why));
    let cut = |name, length| case(name, 0, &|it| it.length = length, Some(Malformed));
    let no_clock = |it: &mut Trial| (it.client.held, it.client.now) = (Some(serial), None);
    vec![
        case("a first record", 0, &|_| (), None),
        holding("a newer one", 0, serial - 1, None),
        holding("the same serial number", 0, serial, Some(NotNewer)),
        holding("an older one", 0, serial + 1, Some(NotNewer)),
        holding("the greatest serial number", 1, u64::MAX - 1, None),
        holding("the same again", 1, u64::MAX, Some(NotNewer)),
        at("a second early", Some(not_before - 1), Some(NotYetValid)),
        at("its first second", Some(not_before), None),
        at("its last second", Some(not_after - 1), None),
        at("a second late", Some(not_after), Some(Expired)),
        at("a clock that says 1970", Some(0), Some(NotYetValid)),
        at("no clock", None, None),
        case("no clock, and the same serial number", 0, &no_clock, Some(NotNewer)),
        case("another authority", 0, &|it| it.client.authority[31] ^= 1, Some(NotWanted)),
        case("another service", 0, &|it| it.client.service.push(b'2'), Some(NotWanted)),
        changed("a changed label", 0, Malformed),
        changed("a changed authority", 32, NotWanted),
        changed("a raised serial number", LENGTH_START + 3, BadSignature),
        changed("a changed port", end - 1, BadSignature),
        changed("a changed R", end, BadSignature),
        changed("a changed FORS signature", end + N, BadSignature),
        changed("a changed WOTS+ signature", hypertree, BadSignature),
        changed("a changed last byte", last, BadSignature),
        cut("nothing", 0),
        cut("no signature", end),
        cut("a byte short", last),
        cut("a byte long", last + 2),
    ]
}

fn downloads(usual: &Body, records: &[Vec<u8>]) -> Vec<Value> {
    let held = Vec::from_iter(records.iter().map(|it| record::named(it).expect("a record")));
    let (name, length, prefix) = (held[0].name, records[0].len(), expand_array("records/R"));
    // The last number is the length of the chunk, if there is a reply.
    let cases = [
        ("the first chunk", name, 0, Some(1200)),
        ("the last byte", name, length - 1, Some(1)),
        ("past the end", name, length, None),
        ("the last chunk of the other record", held[1].name, 8400, Some(480)),
        ("another service", record::name(&usual.authority, b"vpn2"), 0, None),
        ("another authority", record::name(&[0; _], &usual.service), 0, None),
        ("the record's hash", hash(&records[0]), 0, None),
    ];
    let case = |(name, wanted, offset, expected): (&str, _, _, _)| {
        let query = download::query(&wanted, offset, &prefix, MAX_DATAGRAM_BYTES);
        let reply = record_chunk(&held, &query);
        let read = |it: &Vec<u8>| download::accept(&prefix, query.len(), it).expect("a real reply");
        assert_eq!(reply.as_ref().map(|it| read(it).bytes.len()), expected, "{name}");
        json!({
            "name": name, "hash": hex(wanted), "offset": offset, "prefix": hex(prefix),
            "query": hex(query), "reply": reply.map(hex),
        })
    };
    cases.map(case).into()
}

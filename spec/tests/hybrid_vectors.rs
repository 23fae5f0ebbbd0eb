//! A hybrid vector file holds all that a reader needs to replay it.

use mctiny_reference::exchange::Client;
use mctiny_reference::json::{Fields, Value};
use mctiny_reference::vectors::{self, cases, named, reply_prefix};
use mctiny_reference::{identity, inputs, server_keys, spec_params};
use mctiny_spec::endpoint;
use mctiny_spec::kem::{Form, generate_key_pair};
use mctiny_spec::server::Randomness;

#[test]
fn the_smallest_sets_file_replays() {
    let set = mctiny_params::by_name("mctiny348864").unwrap();
    let (params, file) =
        (spec_params(set), vectors::file(&vectors::hybrid_file_name(set).unwrap()));
    let [mceliece, client_key] = ["server", "client"].map(|name| {
        let seed = named(&file, "keys", name).array("seed");
        generate_key_pair(&params, Form::SemiSystematic, &seed).unwrap()
    });
    let server = vectors::hybrid_identity(&params, &file, &mceliece);
    assert_eq!(server.public.public_key_hash, file["identity"].array("public_key_hash"));
    let respond = |case: &Value, suites: &[Value], rotations, prefix, query: &[u8]| {
        let mut keys = server_keys(vectors::clients(case), &vectors::cookie_keys(&file, rotations));
        keys.plain.extend(suites.contains(&"plain".into()).then(|| identity(&mceliece)));
        keys.hybrid.extend(suites.contains(&"hybrid".into()).then(|| server.secret.clone()));
        let seed = case.get("seeds").map_or([0; _], |_| case.arrays("seeds").pop().unwrap());
        let challenge = case.get("challenge").map(vectors::challenge);
        let inputs = endpoint::Inputs { challenge, ..inputs(Randomness { seed, prefix }) };
        endpoint::respond_or_drop(&params, &keys, &inputs, query)
            .map_err(|reason| vectors::drop_name(&params, query, reason))
    };

    for case in ["server_cases", "challenge_cases"].into_iter().flat_map(|list| cases(&file, list))
    {
        let prefix = case.get("reply").map_or([0; _], |_| case.array("prefix"));
        let (suites, rotations) = (case.list("suites"), case.number("rotations"));
        let outcome = respond(case, suites, rotations, prefix, &case.bytes("query"));
        assert_eq!(outcome, vectors::outcome(case), "{}", case["name"]);
    }

    let (exchange, mut number) = (named(&file, "hybrid_exchanges", "hybrid-psk"), 0);
    let client = Client::new(&params, &server.files.public_key, &client_key, None, "unused");
    let outcome = vectors::client(exchange, client).run(|_, query| {
        let rotations = exchange.numbers("rotations").partition_point(|&at| at <= number);
        let prefix = reply_prefix("hybrid-psk", number);
        number += 1;
        respond(exchange, &["hybrid".into()], rotations, prefix, &query).unwrap()
    });
    assert_eq!(outcome.session.key, exchange.array("session_key"));
    let expected = ["query_hashes", "reply_hashes"].map(|field| exchange.arrays(field));
    assert_eq!(vectors::digests(&outcome.packets), expected);
    for sample in cases(exchange, "samples") {
        let datagrams = ["query", "reply"].map(|field| sample.bytes(field));
        assert!(outcome.packets.contains(&(vectors::kind(sample), datagrams)));
    }
}

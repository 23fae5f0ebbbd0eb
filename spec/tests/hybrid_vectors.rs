//! A hybrid vector file holds all that a reader needs to replay it.

use mctiny_reference::json::Fields;
use mctiny_reference::vectors::{cases, drop_reason_name, named, reply_prefix};
use mctiny_reference::{hybrid, hybrid_vectors as reader, inputs, spec_params};
use mctiny_spec::kem::{Form, generate_key_pair};
use mctiny_spec::server::Randomness;
use mctiny_spec::{endpoint, psk};

#[test]
fn the_smallest_sets_file_replays() {
    let set = mctiny_params::by_name("mctiny348864").unwrap();
    let (params, vectors) = (spec_params(set), reader::for_set(set).unwrap());
    let [mceliece, client_key] = ["server", "client"].map(|name| {
        let seed = named(&vectors, "keys", name).array("seed");
        generate_key_pair(&params, Form::SemiSystematic, &seed).unwrap()
    });
    let server = reader::identity(&params, &vectors, &mceliece);
    assert_eq!(server.public.public_key_hash, vectors["identity"].array("public_key_hash"));

    for case in cases(&vectors, "server_cases") {
        let keys = reader::server_keys(&vectors, case, &mceliece, &server);
        let (mut randomness, mut expected) = (Randomness { seed: [0; 32], prefix: [0; 22] }, None);
        if case.get("reply").is_some() {
            let seed = case.arrays("seeds").pop().unwrap();
            randomness = Randomness { seed, prefix: case.array("prefix") };
            expected = Some(case.bytes("reply"));
        }
        let outcome =
            endpoint::respond_or_drop(&params, &keys, &inputs(randomness), &case.bytes("query"));
        let outcome =
            outcome.map_err(|why| reader::recorded_reason(&params, &case.bytes("query"), why));
        let expected = expected.ok_or_else(|| case.text("drop"));
        assert_eq!(outcome.map_err(drop_reason_name), expected, "{}", case["name"]);
    }

    let exchange = named(&vectors, "hybrid_exchanges", "hybrid-psk");
    let (seed, rotations) =
        (exchange.arrays("seeds").pop().unwrap(), exchange.numbers("rotations"));
    let mut replies = Vec::new();
    let client = reader::client(&params, exchange, &server, &client_key);
    let outcome = hybrid::run(&params, &client, |step, query| {
        let rotated = rotations.iter().filter(|&&at| at <= replies.len()).count();
        let keys = endpoint::Keys {
            plain: Vec::new(),
            hybrid: vec![server.secret.clone()],
            public_keys: Vec::new(),
            clients: psk::holders(reader::psk(exchange)),
            cookie_keys: reader::cookie_keys(&vectors, rotated),
        };
        let randomness = Randomness { seed, prefix: reply_prefix("hybrid-psk", replies.len()) };
        let reply = endpoint::respond(&params, &keys, &inputs(randomness), &query).unwrap();
        replies.push((step, reply.clone()));
        reply
    });
    assert_eq!(outcome.session.key, exchange.array("session_key"));
    let digests = reader::step_digests(replies.iter().map(|(step, reply)| (*step, &reply[..])));
    assert_eq!(digests[..], exchange.arrays("reply_hashes"));
    for sample in cases(exchange, "samples") {
        assert!(replies.contains(&(reader::step(sample), sample.bytes("reply"))));
    }
}

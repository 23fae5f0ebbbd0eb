//! The driver against the vectors of the hybrid suite and of pre-shared keys, on every back end.

use mctiny::params::SETS;
use mctiny::{Backend, Key, Params, kem};
use mctiny_core::client::Accepted;
use mctiny_core::server::{Endpoint, Keys};
use mctiny_spec::kem::KeyPair;
use mctiny_spec::server::Randomness;
use mctiny_testkit::driver;
use mctiny_testkit::exchange::{Client, kinds};
use mctiny_testkit::json::{Fields, Value};
use mctiny_testkit::vectors::{self, cases, cookie_keys, named, psk, reply_prefix};
use mctiny_testkit::{hybrid, spec_params};

/// Calls `check` with a set's vectors, the server's McEliece key, the hybrid identity, and the
/// client's key.
fn each_set(check: impl Fn(&'static Params, &Value, [&KeyPair; 2], &hybrid::Server)) {
    let sets: Vec<_> = SETS
        .iter()
        .filter_map(|set| Some((set, vectors::file(&vectors::hybrid_file_name(set)?))))
        .collect();
    assert_eq!(sets.len(), vectors::HYBRID_SETS.len());
    for (params, vectors) in sets {
        let [server, client] = ["server", "client"].map(|name| {
            let seed = Key::from(&named(&vectors, "keys", name).array("seed"));
            let (public, secret) = kem::generate(&params.kem, &seed).unwrap();
            KeyPair { public_key: public.as_bytes().to_vec(), secret_key: secret.expose().to_vec() }
        });
        let identity = vectors::hybrid_identity(&spec_params(params), &vectors, &server);
        check(params, &vectors, [&server, &client], &identity);
    }
}

/// The only valid one of the server's draws for E.
fn seed(case: &Value) -> [u8; 32] {
    let seeds = case.get("seeds").map(|_| case.byte_strings("seeds")).unwrap_or_default();
    seeds.last().map_or([0; _], |seed| seed[..].try_into().unwrap())
}

#[test]
fn the_server_answers_or_drops_each_case() {
    each_set(|params, vectors, [plain, _], identity| {
        for case in cases(vectors, "server_cases") {
            let files = case
                .list("suites")
                .iter()
                .map(|name| if name == "plain" { plain } else { &identity.files });
            let identities = driver::identities(params, &Vec::from_iter(files));
            let ring = driver::ring(&cookie_keys(vectors, case.number("rotations")), psk(case));
            let prefix = case.get("prefix").map_or([0; _], |_| case.array("prefix"));
            let expected = match case.get("drop") {
                Some(_) => Err(case.text("drop")),
                None => Ok((
                    case.bytes("reply"),
                    case.get("session_key").map(|_| case.array("session_key")),
                )),
            };
            for backend in Backend::available() {
                let (mut server, query) =
                    (Endpoint::new(params, backend).unwrap(), case.bytes("query"));
                let (keys, drawn) = (
                    Keys { identities: &identities, ring: &ring },
                    Randomness { seed: seed(case), prefix },
                );
                // These cases are about exchanges, to which a request is malformed.
                let packet = mctiny_core::packet::classify(
                    params,
                    mctiny_core::nonce::Direction::Query,
                    &query,
                );
                let is_request = packet.is_ok_and(|packet| packet.position.kind.is_request());
                for answer in driver::answer(&mut server, keys, drawn, &[&query, &query]) {
                    // The cases of the plain suite leave Z to that suite's own vectors.
                    let answer = answer.map(|(reply, key)| {
                        (reply, key.filter(|_| case.get("session_key").is_some()))
                    });
                    assert_eq!(
                        answer.map_err(|reason| if is_request {
                            "malformed"
                        } else {
                            reason.name()
                        }),
                        expected,
                        "{}",
                        case["name"]
                    );
                }
            }
        }
    });
}

#[test]
fn client_and_server_reproduce_each_hybrid_exchange() {
    each_set(|params, vectors, [_, short_term], identity| {
        let identities = driver::identities(params, &[&identity.files]);
        for (exchange, backend) in cases(vectors, "hybrid_exchanges")
            .iter()
            .flat_map(|it| Backend::available().map(move |backend| (it, backend)))
        {
            let server_key = &identity.files.public_key;
            let own = Client::new(&spec_params(params), server_key, short_term, None, "unused");
            let own = vectors::client(exchange, own);
            let mut client = driver::exchange(params, backend, &own);
            let (mut server, rotations) =
                (Endpoint::new(params, backend).unwrap(), exchange.numbers("rotations"));
            let rings: Vec<_> = (0..=rotations.len())
                .map(|count| driver::ring(&cookie_keys(vectors, count), own.psk))
                .collect();
            let (mut packets, mut keys) = (Vec::new(), Vec::new());
            for (number, step) in kinds(&own.params, own.suite()).into_iter().enumerate() {
                let ring = &rings[rotations.iter().filter(|&&before| before <= number).count()];
                let drawn = Randomness {
                    seed: seed(exchange),
                    prefix: reply_prefix(exchange.text("name"), number),
                };
                let query = client.query(driver::position(step)).unwrap();
                let answers = driver::answer(
                    &mut server,
                    Keys { identities: &identities, ring },
                    drawn,
                    &[&query],
                );
                let (reply, key) = answers[0].clone().unwrap();
                if let Accepted::Session(session) = client.accept(&reply).unwrap() {
                    keys = vec![*session.key.expose(), key.unwrap()];
                }
                packets.push((step, [query, reply]));
            }
            assert_eq!(keys, [exchange.array("session_key"); 2]);
            let expected = ["query_hashes", "reply_hashes"].map(|field| exchange.arrays(field));
            assert_eq!(vectors::digests(&packets), expected);
        }
    });
}

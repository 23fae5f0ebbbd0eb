//! The driver against the spec's vectors, on every back end of this machine and for every set.

use mctiny::kem::{self, PublicKey, SecretKey};
use mctiny::params::SETS;
use mctiny::{Backend, Key, Params, Secret};
use mctiny::{identity::PreparedIdentity, state::LongTermKeys};
use mctiny_core::client::{Accepted, Exchange, Opening, Refusal, Session, ShortTermKey};
use mctiny_core::cookie_keys::{CookieKey, KeyRing};
use mctiny_core::kernels::{Hasher, hash_public};
use mctiny_core::nonce::Prefix;
use mctiny_core::server::{BATCH, Dictated, Endpoint, Keys, Outcome};
use mctiny_spec::{endpoint::Suite, packet::Kind};
use mctiny_testkit::json::{Fields, Value};
use mctiny_testkit::vectors::{self, cases, digests, named, reply_prefix};
use mctiny_testkit::{driver, exchange::kinds, spec_params};
use std::sync::{Arc, LazyLock};

/// A set's vectors, and its keys as the driver's KEM generates them.
struct Set {
    params: &'static Params,
    vectors: Value,
    /// The server's key, then the client's.
    keys: Vec<(PublicKey, SecretKey)>,
    identities: LongTermKeys,
}

static ALL_SETS: LazyLock<Vec<Set>> = LazyLock::new(|| SETS.iter().map(Set::load).collect());

fn each_set_and_backend() -> impl Iterator<Item = (&'static Set, Backend)> {
    ALL_SETS.iter().flat_map(|set| Backend::available().map(move |backend| (set, backend)))
}

fn secret<const N: usize>(bytes: &[u8]) -> Secret<N> {
    Secret::from_slice(bytes).unwrap()
}

fn cookie_key(bytes: &[u8]) -> CookieKey {
    CookieKey::from_bytes(&secret(bytes)).unwrap()
}

impl Set {
    fn load(params: &'static Params) -> Set {
        let vectors = vectors::for_set(params);
        let generate = |name| {
            let seed = named(&vectors, "keys", name).bytes("seed");
            kem::generate(&params.kem, &secret(&seed)).unwrap()
        };
        let keys = vec![generate("server"), generate("client")];
        let prepare =
            |key: &SecretKey| Arc::new(PreparedIdentity { mceliece: key.prepare(), added: None });
        let identities = keys.iter().map(|(public, key)| (public.hash(), prepare(key)));
        let identities = LongTermKeys::new(params, identities.collect());
        Set { params, vectors, keys, identities }
    }

    fn ring(&self, backend: Backend, rotations: usize) -> KeyRing {
        let (mut ring, mut hasher) = (
            KeyRing::new(None, &mut Hasher::new(Backend::best()).unwrap()),
            Hasher::new(backend).unwrap(),
        );
        for key in &self.vectors.byte_strings("cookie_keys")[..=rotations] {
            ring.advance(&cookie_key(key), &mut hasher);
        }
        ring
    }

    /// The client of an exchange, before query 0.
    fn client(&self, backend: Backend, exchange: &Value) -> Exchange<ClientKey<'_>> {
        let opening = Opening {
            server_key_hash: self.keys[0].0.hash(),
            ciphertext: exchange.bytes("opening_ciphertext"),
            packet_key: secret(&exchange.bytes("packet_key")),
            prefix: exchange.array("client_prefix"),
        };
        Exchange::new(self.params, backend, opening, ClientKey(self)).unwrap()
    }
}

/// A set's short-term key, which unlike a real one serves many exchanges.
struct ClientKey<'a>(&'a Set);

impl ShortTermKey for ClientKey<'_> {
    fn public_key(&self) -> &[u8] {
        self.0.keys[1].0.as_bytes()
    }

    fn decapsulate(self, ciphertext: &[u8]) -> Option<Key> {
        let copy = SecretKey::from_bytes(&self.0.params.kem, self.0.keys[1].1.expose());
        copy.unwrap().decapsulate_once(ciphertext).ok()
    }
}

/// The server's draws: one prefix for all queries of a batch, and the same seeds for each.
struct Draws {
    prefix: Prefix,
    seeds: Vec<Vec<u8>>,
}

/// A reply and the session key with it, or the name of the reason for a drop.
type Answer = Result<(Vec<u8>, Option<Vec<u8>>), String>;

fn answer(server: &mut Endpoint, keys: Keys, draws: &mut Draws, queries: &[&[u8]]) -> Vec<Answer> {
    let mut answers = vec![Err("no outcome".to_owned()); queries.len()];
    let seeds = draws.seeds.iter().map(|seed| secret(seed)).collect();
    let dictated = Dictated { reply_prefix: draws.prefix, seeds, ..Dictated::default() };
    for (queries, answers) in queries.chunks(BATCH).zip(answers.chunks_mut(BATCH)) {
        server.dictate(vec![dictated.clone(); BATCH]);
        server.respond(keys, Key::default(), queries, &mut |index: usize, outcome: Outcome| {
            answers[index] = outcome.map_err(|reason| reason.name().to_owned()).map(|reply| {
                (reply.datagram.to_vec(), reply.session_key.map(|key| key.expose().to_vec()))
            });
        });
    }
    answers
}

fn expected_answer(case: &Value) -> Answer {
    if case.get("drop").is_some() {
        return Err(case.text("drop").to_owned());
    }
    Ok((case.bytes("reply"), case.get("session_key").map(|_| case.bytes("session_key"))))
}

/// Each packet's position, query and reply.
type Transcript = Vec<(Kind, [Vec<u8>; 2])>;

/// Runs an exchange between the driver's client and its server.
fn run(set: &Set, backend: Backend, exchange: &Value) -> (Transcript, Session) {
    let mut client = set.client(backend, exchange);
    let mut server = Endpoint::new(set.params, backend).unwrap();
    let (rotations, seeds) = (exchange.numbers("rotations"), exchange.byte_strings("seeds"));
    let mut draws = Draws { prefix: Prefix::default(), seeds };
    let mut ring = set.ring(backend, 0);
    let mut transcript = Vec::new();
    let positions = kinds(&spec_params(set.params), Suite::Plain);
    for (number, position) in positions.into_iter().enumerate() {
        if rotations.contains(&number) {
            ring = set.ring(backend, rotations.partition_point(|&at| at <= number));
        }
        draws.prefix = reply_prefix(exchange.text("name"), number);
        let query = client.query(driver::position(position)).unwrap();
        let keys = Keys { identities: &set.identities, ring: &ring };
        let (reply, at_server) =
            answer(&mut server, keys, &mut draws, &[&query]).remove(0).unwrap();
        let accepted = client.accept(&reply).unwrap();
        transcript.push((position, [query, reply]));
        if let Accepted::Session(session) = accepted {
            assert_eq!(at_server.unwrap(), session.key.expose());
            return (transcript, session);
        }
    }
    panic!("reply 3 gave no session")
}

#[test]
fn keys() {
    for set in ALL_SETS.iter() {
        for (case, (public, secret)) in cases(&set.vectors, "keys").iter().zip(&set.keys) {
            let (name, hashes) = (set.params.name, [public.hash(), hash_public(secret.expose())]);
            assert_eq!(
                hashes,
                ["public_key_hash", "secret_key_hash"].map(|f| case.array(f)),
                "{name}"
            );
        }
    }
}

#[test]
fn rotation() {
    let vectors = vectors::file(vectors::PRIMITIVES);
    for backend in Backend::available() {
        let mut hasher = Hasher::new(backend).unwrap();
        for case in cases(&vectors, "rotation") {
            let (key, random) = (cookie_key(&case.bytes("key")), secret(&case.bytes("random")));
            assert_eq!(key.rotate_chain(&mut hasher).to_bytes().expose(), &case.array("chain"));
            assert_eq!(key.rotate_fresh(&random).to_bytes().expose(), &case.array("fresh"));
        }
    }
}

#[test]
fn server_cases() {
    for (set, backend) in each_set_and_backend() {
        let mut server = Endpoint::new(set.params, backend).unwrap();
        for case in cases(&set.vectors, "server_cases") {
            let keys = Keys {
                identities: &set.identities,
                ring: &set.ring(backend, case.number("rotations")),
            };
            let prefix = case.get("prefix").map(|_| case.array("prefix")).unwrap_or_default();
            let seeds = case.get("seeds").map(|_| case.byte_strings("seeds")).unwrap_or_default();
            let draws = &mut Draws { prefix, seeds };
            let answers = answer(&mut server, keys, draws, &[&case.bytes("query")]);
            let name = case.text("name");
            assert_eq!(answers, [expected_answer(case)], "{}, {backend}: {name}", set.params.name);
        }
    }
}

/// Queries of one batch share the kernels' lanes, and a drop must not disturb its neighbours.
#[test]
fn server_cases_among_drops() {
    for (set, backend) in each_set_and_backend() {
        let mut server = Endpoint::new(set.params, backend).unwrap();
        let keys = Keys { identities: &set.identities, ring: &set.ring(backend, 0) };
        let all = cases(&set.vectors, "server_cases").iter().filter(|case| case["rotations"] == 0);
        let (dropped, answered): (Vec<_>, Vec<_>) =
            all.partition(|case| case.get("drop").is_some());
        let seeds = named(&set.vectors, "exchanges", "plain").byte_strings("seeds");
        for case in answered {
            let len = case.text("query").len();
            let alike = dropped.iter().filter(|other| other.text("query").len() == len);
            let batch: Vec<&Value> = alike.flat_map(|&other| [other, case]).collect();
            assert!(!batch.is_empty());
            let queries: Vec<_> = batch.iter().map(|case| case.bytes("query")).collect();
            let queries: Vec<_> = queries.iter().map(Vec::as_slice).collect();
            let draws = &mut Draws { prefix: case.array("prefix"), seeds: seeds.clone() };
            let expected: Vec<_> = batch.into_iter().map(expected_answer).collect();
            let context = format!("{}, {backend}: {}", set.params.name, case.text("name"));
            assert_eq!(answer(&mut server, keys, draws, &queries), expected, "{context}");
        }
    }
}

#[test]
fn exchanges() {
    for (set, backend) in each_set_and_backend() {
        for exchange in cases(&set.vectors, "exchanges") {
            let context = format!("{}, {backend}: {}", set.params.name, exchange.text("name"));
            let (transcript, session) = run(set, backend, exchange);
            for sample in cases(exchange, "samples") {
                let packet =
                    (vectors::kind(sample), [sample.bytes("query"), sample.bytes("reply")]);
                assert!(transcript.contains(&packet), "{context}: {:?}", packet.0);
            }
            let expected = ["query_hashes", "reply_hashes"].map(|field| exchange.arrays(field));
            assert_eq!(digests(&transcript), expected, "{context}");
            assert_eq!(transcript.len(), exchange.number("packets"), "{context}");
            assert_eq!(session.key.expose(), &exchange.array("session_key"), "{context}");
            assert_eq!(session.cookie, exchange.array("session_cookie"), "{context}");
        }
    }
}

#[test]
fn client_cases() {
    for (set, backend) in each_set_and_backend() {
        let exchange = named(&set.vectors, "exchanges", "plain");
        let (transcript, _) = run(set, backend, exchange);
        // Gives the client each of `cases` ahead of the true reply, and returns its last verdict.
        let replay = |cases: &[&Value]| {
            let (mut client, mut verdict) = (set.client(backend, exchange), Err(Refusal::Unasked));
            for (position, [query, reply]) in &transcript {
                assert_eq!(client.query(driver::position(*position)).as_ref(), Some(query));
                for case in cases.iter().filter(|case| vectors::kind(case) == *position) {
                    let refusal = match client.accept(&case.bytes("datagram")) {
                        Err(Refusal::Malformed | Refusal::Forged) => "not_a_reply",
                        Err(Refusal::WrongSyndrome) => "wrong_syndrome",
                        Err(Refusal::BadCiphertext) => "bad_ciphertext",
                        _ => "none",
                    };
                    let context = format!("{}, {backend}: {}", set.params.name, case.text("name"));
                    assert_eq!(refusal, case.text("refusal"), "{context}, at {position:?}");
                }
                verdict = client.accept(reply);
            }
            verdict
        };
        let all = cases(&set.vectors, "client_cases").iter();
        let (ignored, fatal): (Vec<_>, Vec<_>) =
            all.partition(|case| case["refusal"] == "not_a_reply");
        assert!(matches!(replay(&ignored), Ok(Accepted::Session(_))));
        for case in fatal {
            assert!(replay(&[case]).is_err(), "the exchange goes on after {}", case["name"]);
        }
    }
}

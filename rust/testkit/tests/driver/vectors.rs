//! The driver against the spec's vectors: every set and suite, on every back end of this machine.

use mctiny::params::{SALT_BYTES, SETS};
use mctiny::{Backend, Kind, Params, Secret};
use mctiny_core::client::{Accepted, Refusal};
use mctiny_core::cookie_keys::CookieKey;
use mctiny_core::kernels::{Hasher, hash_public};
use mctiny_spec::packet::{self, classify};
use mctiny_testkit::comparison::{Comparison, Query};
use mctiny_testkit::exchange::{Client, kinds};
use mctiny_testkit::json::{Fields, Value};
use mctiny_testkit::vectors::{self, cases, cookie_keys, named, reply_prefix};
use mctiny_testkit::{Identity, driver};
use std::sync::LazyLock;

/// A set's vectors, and its keys as the driver's KEM generates them.
struct Set {
    params: &'static Params,
    vectors: Value,
    /// The server's key, then the client's.
    keys: [Identity; 2],
    /// The file of the hybrid suite and of pre-shared keys, with its identity.
    hybrid: Option<(Value, Identity)>,
}

static ALL_SETS: LazyLock<Vec<Set>> = LazyLock::new(|| {
    let sets = Vec::from_iter(SETS.iter().map(Set::load));
    assert_eq!(sets.iter().flat_map(|set| &set.hybrid).count(), vectors::HYBRID_SETS.len());
    sets
});

type Packets = Vec<(packet::Kind, [Vec<u8>; 2])>;

fn seeds(case: &Value) -> Vec<[u8; 32]> {
    case.get("seeds").map(|_| case.arrays("seeds")).unwrap_or_default()
}

impl Set {
    fn load(params: &'static Params) -> Set {
        let generate = |vectors: &Value, name| {
            Identity::generate(params, &named(vectors, "keys", name).array("seed"))
        };
        let vectors = vectors::for_set(params);
        let keys = ["server", "client"].map(|name| generate(&vectors, name));
        let hybrid = vectors::hybrid_file_name(params).map(|name| {
            let file = vectors::file(&name);
            let files = vectors::hybrid_identity(&keys[0].spec, &file, &keys[0].files).files;
            (file, Identity::of(params, files))
        });
        Set { params, vectors, keys, hybrid }
    }

    /// Each file, with the identity and the name of the exchange that its client cases are for.
    fn files(&self) -> impl Iterator<Item = (&Value, &Identity, [&str; 2])> {
        let hybrid = self.hybrid.iter().map(|it| (&it.0, &it.1, ["hybrid_exchanges", "hybrid"]));
        [(&self.vectors, &self.keys[0], ["exchanges", "plain"])].into_iter().chain(hybrid)
    }

    fn server_of(&self, case: &Value) -> Comparison {
        let mut identities = self.keys.each_ref().to_vec();
        if let (Some(suites), Some((_, hybrid))) = (case["suites"].as_array(), &self.hybrid) {
            let identity = |suite| if suite == "plain" { &self.keys[0] } else { hybrid };
            identities = suites.iter().map(identity).collect();
        }
        let (clients, keys) = (vectors::clients(case), case.number("rotations"));
        let keys = cookie_keys(&self.vectors, keys);
        Comparison::new(self.params, Backend::available(), &identities, &clients, &keys)
    }

    /// Gives these cases, which are all for one server, to it as one batch.
    fn check_cases(&self, server: &mut Comparison, batch: &[&Value]) {
        let query = |case: &&Value| {
            let prefix = case.get("prefix").map(|_| case.array("prefix")).unwrap_or_default();
            Query::new(case.bytes("query"), prefix, seeds(case))
        };
        let queries = Vec::from_iter(batch.iter().map(query));
        for ((verdict, case), query) in server.answer(&queries).iter().zip(batch).zip(queries) {
            let context = format!("{}: {}", self.params.name, case["name"]);
            let kind = classify(&server.params, &query.datagram).map(|packet| packet.kind);
            match verdict {
                // These cases are about exchanges, to which a request is malformed.
                Err(_) if matches!(kind, Ok(packet::Kind::Request(_))) => {
                    assert_eq!(case["drop"], "malformed", "{context}");
                    server.compare(&[query]);
                }
                Err(reason) => assert_eq!(case["drop"], reason.name(), "{context}"),
                Ok(answered) => {
                    assert_eq!(case["reply"], hex::encode(&answered.reply), "{context}");
                    // The hybrid file leaves a plain exchange's Z to the other.
                    if answered.kind != Kind::Finish || case.get("suites").is_none() {
                        let key = answered.session_key.map(hex::encode);
                        assert_eq!(case["session_key"].as_str(), key.as_deref(), "{context}");
                    }
                }
            }
        }
    }

    fn client<'a>(&'a self, identity: &'a Identity, exchange: &Value) -> Client<'a> {
        let (server, pair) = (&identity.files.public_key, &self.keys[1].files);
        vectors::client(exchange, Client::new(&identity.spec, server, pair, None, "unused"))
    }

    /// Runs an exchange between the driver's client and its server, and requires its Z and CZ.
    fn run(&self, backend: Backend, identity: &Identity, own: &Client, case: &Value) -> Packets {
        let (clients, keys) = (vectors::clients(case), cookie_keys(&self.vectors, 0));
        let mut server = Comparison::new(self.params, [backend], &[identity], &clients, &keys);
        let mut client = driver::exchange(self.params, backend, own);
        let (rotations, mut packets) = (case.numbers("rotations"), Vec::new());
        for (number, kind) in kinds(&own.params, own.suite()).into_iter().enumerate() {
            if rotations.contains(&number) {
                let count = rotations.partition_point(|&at| at <= number);
                server.set_cookie_keys(&cookie_keys(&self.vectors, count));
            }
            let query = client.query(driver::position(kind)).unwrap();
            let drawn =
                Query::new(query.clone(), reply_prefix(case.text("name"), number), seeds(case));
            let answered = server.answer(&[drawn]).remove(0).unwrap();
            let accepted = client.accept(&answered.reply).unwrap();
            packets.push((kind, [query, answered.reply]));
            if let Accepted::Session(session) = accepted {
                let keys = [*session.key.expose(), answered.session_key.unwrap()];
                assert_eq!(keys, [case.array("session_key"); 2]);
                assert_eq!(session.cookie, case.array("session_cookie"));
                return packets;
            }
        }
        panic!("the last reply gave no session")
    }
}

#[test]
fn keys() {
    for set in ALL_SETS.iter() {
        for (case, key) in cases(&set.vectors, "keys").iter().zip(&set.keys) {
            let expected = ["public_key_hash", "secret_key_hash"].map(|field| case.array(field));
            let hashes = [key.public.hash(), hash_public(key.secret.expose())];
            assert_eq!(hashes, expected, "{}", set.params.name);
        }
    }
}

#[test]
fn rotation() {
    let vectors = vectors::file(vectors::PRIMITIVES);
    for backend in Backend::available() {
        let mut hasher = Hasher::new(backend).unwrap();
        for case in cases(&vectors, "rotation") {
            let [key, random] = ["key", "random"].map(|field| Secret::from(&case.array(field)));
            let key = CookieKey::from_bytes(&key).unwrap();
            assert_eq!(key.rotate_chain(&mut hasher).to_bytes().expose(), &case.array("chain"));
            assert_eq!(key.rotate_fresh(&random).to_bytes().expose(), &case.array("fresh"));
        }
    }
}

#[test]
fn server_cases() {
    for set in ALL_SETS.iter() {
        for case in set.files().flat_map(|(file, ..)| cases(file, "server_cases")) {
            let mut server = set.server_of(case);
            set.check_cases(&mut server, &[case]);
            set.check_cases(&mut server, &[case, case]);
        }
    }
}

/// The driver has salts of its own, and the comparison holds the rest of a challenge to the spec.
#[test]
fn challenge_cases() {
    for (set, (file, _)) in ALL_SETS.iter().filter_map(|set| Some((set, set.hybrid.as_ref()?))) {
        let query = |case: &Value| {
            let mut query = Query::seeded(&set.keys[0].spec, "challenged", case.bytes("query"));
            query.inputs.randomness.prefix =
                case.get("prefix").map_or([0; _], |_| case.array("prefix"));
            query
        };
        let all = cases(file, "challenge_cases");
        for alike in all.chunk_by(|a, b| a["suites"] == b["suites"]) {
            let mut server = set.server_of(&alike[0]);
            server.limit();
            for name in ["plain query 0", "Combine"] {
                server.exhaust(&query(named(file, "challenge_cases", name)));
            }
            for (verdict, case) in
                server.compare(&Vec::from_iter(alike.iter().map(query))).into_iter().zip(alike)
            {
                let own_terms = if case.flag("challenged") { SALT_BYTES + 2 } else { 0 };
                let found = verdict
                    .map(|it| it.reply[own_terms..].to_vec())
                    .map_err(|why| why.name().into());
                let expected = vectors::outcome(case).map(|reply| reply[own_terms..].to_vec());
                assert_eq!(found, expected, "{}: {}", set.params.name, case["name"]);
            }
        }
    }
}

/// Queries of one batch share the kernels' lanes, and a drop must not disturb its neighbours.
#[test]
fn server_cases_among_drops() {
    for set in ALL_SETS.iter() {
        let all = cases(&set.vectors, "server_cases").iter().filter(|case| case["rotations"] == 0);
        let (dropped, answered): (Vec<_>, Vec<_>) = all.partition(|it| it.get("drop").is_some());
        let mut server = set.server_of(answered[0]);
        for case in answered {
            let alike =
                dropped.iter().filter(|it| it.text("query").len() == case.text("query").len());
            let batch = Vec::from_iter(alike.flat_map(|&other| [other, case]));
            assert!(!batch.is_empty());
            set.check_cases(&mut server, &batch);
        }
    }
}

#[test]
fn exchanges() {
    for set in ALL_SETS.iter() {
        let with_psk = set.hybrid.iter().map(|it| (&it.0, &set.keys[0], ["plain_exchanges", ""]));
        for (file, identity, [list, _]) in set.files().chain(with_psk) {
            for case in cases(file, list) {
                let client = set.client(identity, case);
                for backend in Backend::available() {
                    let context = format!("{}, {backend}: {}", set.params.name, case["name"]);
                    let packets = set.run(backend, identity, &client, case);
                    for sample in cases(case, "samples") {
                        let packet =
                            (vectors::kind(sample), ["query", "reply"].map(|it| sample.bytes(it)));
                        assert!(packets.contains(&packet), "{context}: {:?}", packet.0);
                    }
                    let digests = ["query_hashes", "reply_hashes"].map(|field| case.arrays(field));
                    assert_eq!(vectors::digests(&packets), digests, "{context}");
                    assert_eq!(packets.len(), case.number("packets"), "{context}");
                }
            }
        }
    }
}

fn check_client_cases(set: &Set, backend: Backend, own: &Client, packets: &Packets, all: &[Value]) {
    // Gives the client each of `cases` ahead of the true reply, and returns its last verdict.
    let replay = |cases: &[&Value]| {
        let mut client = driver::exchange(set.params, backend, own);
        let mut verdict = Err(Refusal::Unasked);
        for (kind, [query, reply]) in packets {
            let asked = client.query(driver::position(*kind));
            assert!(asked.as_ref() == Some(query), "{kind:?}");
            for case in cases.iter().filter(|case| vectors::kind(case) == *kind) {
                let refusal = match client.accept(&case.bytes("datagram")).err() {
                    Some(Refusal::Malformed | Refusal::Forged) => "not_a_reply".into(),
                    refusal => refusal.map_or("none".into(), vectors::reason_name),
                };
                let context = format!("{}, {backend}: {}", set.params.name, case["name"]);
                assert_eq!(refusal, case.text("refusal"), "{context}, at {kind:?}");
            }
            verdict = client.accept(reply);
            if verdict.is_err() {
                break;
            }
        }
        verdict
    };
    let (ignored, fatal): (Vec<_>, Vec<_>) =
        all.iter().partition(|it| it["refusal"] == "not_a_reply");
    assert!(matches!(replay(&ignored), Ok(Accepted::Session(_))));
    for case in fatal {
        assert!(replay(&[case]).is_err(), "the exchange goes on after {}", case["name"]);
    }
}

#[test]
fn client_cases() {
    for set in ALL_SETS.iter() {
        for (file, identity, [list, name]) in set.files() {
            let exchange = named(file, list, name);
            let client = set.client(identity, exchange);
            let packets = set.run(Backend::best(), identity, &client, exchange);
            for backend in Backend::available() {
                check_client_cases(set, backend, &client, &packets, cases(file, "client_cases"));
            }
        }
    }
}

//! Seeded properties of the hybrid suite and of pre-shared keys, over random valid sets of toy size.

mod toy;

use mctiny_reference::exchange::{Client, Outcome, kinds};
use mctiny_reference::{encapsulate, expand_array, flip_bit, inputs, seeds_until_valid};
use mctiny_reference::{hybrid::Server, session_key};
use mctiny_spec::bytes::{Key, concat, key_at};
use mctiny_spec::client::{self as plain, Connection, Session};
use mctiny_spec::cookie::{self, Secrets};
use mctiny_spec::endpoint::{self, Keys, Suite};
use mctiny_spec::hybrid::client::{self, Refusal};
use mctiny_spec::hybrid::identity;
use mctiny_spec::kem::KeyPair;
use mctiny_spec::nonce::{Direction, Position};
use mctiny_spec::packet::{self, Kind, seal_reply};
use mctiny_spec::partial::finalise;
use mctiny_spec::rotation::{WINDOW, first_keys, rotate_chain, rotate_fresh};
use mctiny_spec::seed::error_vector;
use mctiny_spec::server::DropReason::{self, *};
use mctiny_spec::server::{self, Randomness};
use mctiny_spec::shake::hash;
use mctiny_spec::{Params, mlkem, psk, salsa20, secretbox, x25519};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use toy::{key_pair, toy_params};

const PSK: Option<Key> = Some([1; 32]);
const POLICIES: [Option<Key>; 3] = [None, PSK, Some([2; 32])];

/// A server with an identity of each suite, and a client's short-term key. The two identities have
/// one McEliece key, which is the hardest case for keeping the suites apart.
#[derive(Clone, Debug)]
struct Parties {
    params: Params,
    mceliece: KeyPair,
    hybrid: Server,
    client_key: KeyPair,
    keys: Keys,
    /// The client's.
    psk: Option<Key>,
    seed: Key,
    /// Each query answered so far, and its reply.
    packets: Vec<(Vec<u8>, Vec<u8>)>,
    /// The numbers of the packets that a rotation comes just before.
    rotations: Vec<usize>,
}

fn parties() -> impl Strategy<Value = Parties> {
    (toy_params(), "[a-z]{8}").prop_map(|(params, label)| {
        let mceliece = key_pair(&params, &label);
        let hybrid = Server::new(&params, &mceliece, &label);
        let keys = Keys {
            plain: vec![mctiny_reference::identity(&mceliece)],
            hybrid: vec![hybrid.secret.clone()],
            public_keys: Vec::new(),
            records: Vec::new(),
            clients: psk::holders(None),
            cookie_keys: first_keys(&expand_array(&label)),
        };
        let client_key = key_pair(&params, &format!("{label}'"));
        let seed = *seeds_until_valid(&params, &format!("E{label}")).last().unwrap();
        Parties {
            params,
            mceliece,
            hybrid,
            client_key,
            keys,
            psk: None,
            seed,
            packets: vec![],
            rotations: vec![],
        }
    })
}

impl Parties {
    fn with(&self, psk: Option<Key>) -> Parties {
        Parties {
            keys: Keys { clients: psk::holders(psk), ..self.keys.clone() },
            psk,
            packets: vec![],
            ..self.clone()
        }
    }

    fn randomness(&self) -> Randomness {
        Randomness { seed: self.seed, prefix: expand_array(&format!("M{}", self.packets.len())) }
    }

    fn respond(&self, datagram: &[u8]) -> Result<Vec<u8>, DropReason> {
        endpoint::respond_or_drop(&self.params, &self.keys, &inputs(self.randomness()), datagram)
    }

    fn serve(&mut self, query: Vec<u8>) -> Vec<u8> {
        for _ in self.rotations.iter().filter(|&&at| at == self.packets.len()) {
            self.keys.cookie_keys = rotate_chain(&self.keys.cookie_keys);
        }
        let reply = self.respond(&query).expect("an honest query");
        assert!(reply.len() <= query.len());
        self.packets.push((query, reply.clone()));
        reply
    }

    fn client(&self) -> Client<'_> {
        Client::new(
            &self.params,
            &self.hybrid.files.public_key,
            &self.client_key,
            self.psk,
            "client",
        )
    }

    fn run(&mut self, suite: Suite, cookie_delay: usize) -> Outcome {
        let start = self.clone();
        let server = if suite == Suite::Plain { &start.mceliece } else { &start.hybrid.files };
        let client =
            Client::new(&start.params, &server.public_key, &start.client_key, start.psk, "client");
        Client { cookie_delay, ..client }.run(|kind, query| {
            assert_eq!(query.len(), packet::query_bytes(&start.params, kind));
            self.serve(query)
        })
    }

    /// Z, as the server finds it in the CZ of a plain exchange and in that of a hybrid one.
    fn session_keys(&self, Session { prefix, cookie, .. }: &Session) -> [Option<Key>; 2] {
        [Suite::Plain, Suite::Hybrid].map(|suite| session_key(&self.keys, suite, prefix, cookie))
    }

    /// The body of the hybrid exchange's Combine query.
    fn combine_body(&self, outcome: &Outcome) -> Vec<u8> {
        let query = packet::classify(&self.params, &self.packets.last().unwrap().0);
        packet::open_query(&query.unwrap(), &outcome.connection.packet_key).unwrap()
    }
}

/// The Z that the server arrives at from a Combine query.
fn server_key(parties: &Parties, connection: &Connection, body: &[u8]) -> Key {
    let reply =
        parties.respond(&client::query_with_cookie(connection, Kind::Combine, body)).unwrap();
    let (prefix, answer) =
        client::open_reply(&parties.params, &connection.packet_key, Kind::Combine, &reply).unwrap();
    let session = Session { key: [0; 32], cookie: answer[..49].to_vec(), prefix };
    parties.session_keys(&session)[1].unwrap()
}

fn l(name: &str) -> Vec<u8> {
    format!("mctiny {name:\0<25}").into_bytes()
}

fn h(parts: &[&[u8]]) -> Key {
    hash(&parts.concat())
}

fn ae(parts: &[&[u8]], prefix: &[u8], position: [u8; 2], key: &Key) -> Vec<u8> {
    secretbox::seal(&parts.concat(), &concat(prefix, &position).try_into().unwrap(), key)
}

fn packet(body: &[&[u8]], source: &[u8], prefix: &[u8], position: [u8; 2], key: &Key) -> Vec<u8> {
    [&ae(body, prefix, position, key), source, prefix, &position].concat()
}

#[test]
fn the_default_set_has_the_documented_sizes() {
    let params = mctiny_reference::spec_params(mctiny_params::by_name("mctiny6960119").unwrap());
    let sizes = [Kind::Open, Kind::Reopen, Kind::Offer, Kind::Deposit, Kind::Combine]
        .map(|step| (packet::query_bytes(&params, step), packet::reply_bytes(&params, step)));
    assert_eq!(sizes, [(810, 121), (1209, 121), (1224, 1224), (1209, 192), (450, 347)]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 12,
        rng_seed: RngSeed::Fixed(2026),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..ProptestConfig::default()
    })]

    /// The formulas of docs/protocol.md, written out a second time from the primitives alone.
    #[test]
    fn the_packets_are_those_of_the_manual(parties in parties(), with_psk: bool) {
        let mut parties = parties.with(PSK.filter(|_| with_psk));
        let outcome = parties.run(Suite::Hybrid, 0);
        let (client, files, key) = (parties.client(), &parties.hybrid.files, parties.keys.cookie_keys.current);
        let (mut s0, mut s) = (client.opening.key, key.secret);
        if let Some(p) = parties.psk {
            (s0, s) = (h(&[&l("psk packet key"), &p, &s0]), h(&[&l("psk cookie key"), &p, &s]));
        }
        let s = h(&[&l("hybrid cookie key"), &s]);
        let sealed = |parts: &[&[u8]], prefix: &[u8], position, context: &[u8]| {
            concat(&ae(parts, prefix, position, &h(&[&s, context])), &[key.index])
        };
        let last = parties.packets.len() - 1;
        let [a, offer, deposit, m] = [0, 2, 3, last].map(|k| expand_array::<22>(&format!("M{k}")));

        let (id, ct) = (hash(&files.public_key), &client.opening.ciphertext);
        let added = &files.secret_key[parties.mceliece.secret_key.len()..];
        let (static_ek, static_x) = (mlkem::key_gen(&mlkem::seed_at(added, 0)).encapsulation_key, key_at(added, 64));
        prop_assert_eq!(&files.public_key, &[&parties.mceliece.public_key, &static_ek, &x25519::public_key(&static_x)[..]].concat());
        let (x1, x2) = (x25519::public_key(&client.opening_scalar), x25519::public_key(&client.combining_scalar));
        let s1 = h(&[&l("hybrid opening key"), &id, ct, &x1, &s0, &x25519::x25519(&static_x, &x1)]);
        let ca = sealed(&[&s1, &id], &a, [1, 0], &l("hybrid opening cookie"));
        let long = mlkem::encaps(&static_ek, &client.reopening_random).unwrap();
        let big_s = h(&[&l("hybrid packet key"), &s1, &long.ciphertext, &long.key]);
        let n = h(&[&l("hybrid prefix"), &big_s, &parties.seed])[..22].to_vec();
        let c0 = sealed(&[&big_s, &parties.seed], &n, [1, 0], &[]);
        let stream = salsa20::xsalsa20(&parties.seed, &std::array::from_fn(|i| u8::from(i == 0)), 96);
        let (ek, y) = (mlkem::key_gen(&mlkem::seed_at(&stream, 0)).encapsulation_key, key_at(&stream, 64));
        let short = mlkem::encaps(&ek, &client.deposit_random).unwrap();
        let w = h(&[&l("hybrid deposit"), &hash(&ek), &hash(&short.ciphertext), &short.key]);
        let cw = concat(&deposit, &sealed(&[&w], &deposit, [1, 3], &concat(&big_s, &n)));
        let (c, k, big_y) = (&outcome.syndrome, hash(&parties.client_key.public_key), x25519::public_key(&y));
        let kem = finalise(&parties.params, &error_vector(&parties.params, &parties.seed), c);
        let shared = x25519::x25519(&y, &x2);
        let z = h(&[&l("hybrid session key"), &big_s, &n, &k, &kem.ciphertext, &kem.key, &w, &x2, &big_y, &shared]);
        let cz = sealed(&[&z], &m, [255, 254], &[]);

        let expected = [
            (packet(&[&x1, &[0; 480]], &concat(&id, ct), &client.opening_prefix(), [0, 0], &s0), packet(&[&ca], &[], &a, [1, 0], &s1)),
            (packet(&[&long.ciphertext], &ca, &a, [0, 1], &s1), packet(&[&c0], &[], &n, [1, 1], &big_s)),
            (packet(&[&[0; 1103]], &c0, &n, [0, 2], &big_s), packet(&[&ek], &[], &offer, [1, 2], &big_s)),
            (packet(&[&short.ciphertext], &c0, &n, [0, 3], &big_s), packet(&[&c0, &cw], &[], &deposit, [1, 3], &big_s)),
            (packet(&[c, &k, &x2, &cw], &c0, &n, [254, 254], &big_s), packet(&[&cz, &kem.ciphertext, &big_y], &[], &m, [255, 254], &big_s)),
        ];
        prop_assert_eq!([0, 1, 2, 3, last].map(|k| parties.packets[k].clone()), expected);
        prop_assert_eq!(outcome.session.key, z);
    }

    #[test]
    fn both_suites_agree_on_a_key_under_either_policy_while_keys_rotate(
        parties in parties(),
        rotations in prop::collection::vec(any::<Index>(), 0..WINDOW),
        cookie_delay in 0..4usize,
    ) {
        let total = 2 * kinds(&parties.params, Suite::Plain).len() + 3;
        let rotations = rotations.iter().map(|at| at.index(total)).collect();
        let parties = Parties { rotations, ..parties };
        for psk in [None, PSK] {
            let mut parties = parties.with(psk);
            let (hybrid, plain) = (parties.run(Suite::Hybrid, cookie_delay).session, parties.run(Suite::Plain, 0).session);
            for other in POLICIES {
                let (server, known) = (parties.with(other), |session: &Session| (other == psk).then_some(session.key));
                prop_assert_eq!(server.session_keys(&plain), [known(&plain), None]);
                prop_assert_eq!(server.session_keys(&hybrid), [None, known(&hybrid)]);
            }
        }
    }

    #[test]
    fn without_a_psk_the_plain_suite_is_the_papers(mut parties in parties(), damage: [(Index, Index); 16]) {
        parties.run(Suite::Plain, 0);
        let papers = server::Keys { identities: parties.keys.plain.clone(), cookie_keys: parties.keys.cookie_keys };
        for (which, place) in damage {
            for (query, _) in [&parties.packets[0], which.get(&parties.packets), parties.packets.last().unwrap()] {
                for datagram in [query, &flip_bit(query, place.index(8 * query.len()))] {
                    let expected = server::respond_or_drop(&parties.params, &papers, &parties.randomness(), datagram);
                    prop_assert_eq!(parties.respond(datagram), expected);
                }
            }
        }
    }

    #[test]
    fn no_query_crosses_to_another_suite_or_policy(parties in parties()) {
        for (psk, is_hybrid) in [(None, false), (None, true), (PSK, false), (PSK, true)] {
            let mut home = parties.with(psk);
            home.run(if is_hybrid { Suite::Hybrid } else { Suite::Plain }, 0);
            for other in POLICIES.into_iter().filter(|other| *other != psk) {
                let server = parties.with(other);
                for (number, (query, _)) in home.packets.iter().enumerate() {
                    prop_assert_eq!(server.respond(query), Err(if number == 0 { BadQuery } else { BadCookie }));
                }
            }
            let (mut same, mut other, mut neither) = (home.clone(), home.clone(), home.clone());
            if is_hybrid { (same.keys.plain, other.keys.hybrid) = Default::default(); } else { (same.keys.hybrid, other.keys.plain) = Default::default(); }
            (neither.keys.plain, neither.keys.hybrid) = Default::default();
            for (query, _) in &home.packets {
                prop_assert!(same.respond(query).is_ok());
                prop_assert!(matches!(other.respond(query), Err(Malformed | UnknownIdentity | BadCookie)));
                prop_assert_eq!(neither.respond(query), Err(UnknownIdentity));
            }
        }
    }

    /// A client that knows a cookie's key still cannot use the cookie anywhere else.
    #[test]
    fn each_cookie_serves_only_its_own_steps(mut parties in parties()) {
        let (hybrid, plain) = (parties.run(Suite::Hybrid, 0), parties.run(Suite::Plain, 0));
        let params = &parties.params;
        let at = |connection, step| {
            let body = vec![0; packet::query_body_bytes(params, step)];
            parties.respond(&client::query_with_cookie(connection, step, &body)).err()
        };
        for step in [Kind::Block(0, 0), Kind::Piece(0), Kind::Offer, Kind::Deposit, Kind::Combine] {
            prop_assert_eq!(at(&hybrid.opened, step), Some(BadCookie));
        }
        for step in [Kind::Reopen, Kind::Offer, Kind::Deposit, Kind::Combine] {
            prop_assert_eq!(at(&plain.connection, step), Some(BadCookie));
        }
        prop_assert_eq!(at(&hybrid.connection, Kind::Reopen), Some(BadCookie));
        for connection in [&hybrid.opened, &hybrid.connection] {
            prop_assert_eq!(parties.respond(&plain::query3(connection, &hybrid.syndrome)), Err(BadCookie));
        }

        // Even for one S and N, a block cookie of one suite is none of the other.
        let secrets = Secrets { packet_key: hybrid.connection.packet_key, seed: parties.seed };
        let cookie = cookie::seal_cookie0(&parties.keys.cookie_keys, &hybrid.connection.prefix, &secrets);
        let crossed = Connection { cookie, ..hybrid.connection.clone() };
        prop_assert_eq!(parties.respond(&plain::query2(params, &crossed, &hybrid.block_cookies, 0)), Err(BadBlockCookie));

        // A second Reopen gives the same S with another E and N, for which the first CW does not open.
        let seed = seeds_until_valid(params, "another E").pop().unwrap();
        let parties = Parties { seed, ..parties.clone() };
        let (client, opened) = (parties.client(), &hybrid.opened);
        let reply = parties.respond(&client::query_reopen(opened, &client.reopening())).unwrap();
        let second = client::accept_reopen(params, opened, &client.reopening(), &reply).unwrap();
        prop_assert_eq!(second.packet_key, hybrid.connection.packet_key);
        let query = client::query_combine(&second, &hybrid.syndrome, &[], &[0; 32], &hybrid.deposit_cookie);
        prop_assert_eq!(parties.respond(&query), Err(BadBlockCookie));
    }

    #[test]
    fn a_hybrid_c0_must_give_its_n(mut parties in parties(), bit: Index) {
        let outcome = parties.run(Suite::Hybrid, 0);
        let Connection { packet_key, prefix, .. } = outcome.connection;
        let at = |suite, bytes: &[u8], step| {
            let (packet_key, seed, prefix) = (key_at(bytes, 0), key_at(bytes, 32), bytes[64..].try_into().unwrap());
            let cookie = cookie::seal_cookie0(&endpoint::cookie_keys(&parties.keys, suite), &prefix, &Secrets { packet_key, seed });
            let body = vec![0; packet::query_body_bytes(&parties.params, step)];
            parties.respond(&client::query_with_cookie(&Connection { packet_key, prefix, cookie }, step, &body)).err()
        };
        let real = [&packet_key[..], &parties.seed, &prefix].concat();
        // A bit of S, one of E, and one of N.
        for changed in [bit.index(256), 256 + bit.index(256), 512 + bit.index(176)].map(|bit| flip_bit(&real, bit)) {
            for step in [Kind::Block(0, 0), Kind::Piece(0), Kind::Offer, Kind::Deposit, Kind::Combine] {
                prop_assert_ne!(at(Suite::Hybrid, &real, step), Some(BadCookie));
                prop_assert_eq!(at(Suite::Hybrid, &changed, step), Some(BadCookie));
            }
            prop_assert_eq!(at(Suite::Plain, &changed, Kind::Block(0, 0)), None);
        }
    }

    #[test]
    fn an_open_renamed_to_the_plain_identity_does_not_downgrade_the_client(parties in parties()) {
        let client = parties.client();
        let mut query = client.query(&client.start(), Kind::Open);
        query[528..560].copy_from_slice(&parties.keys.plain[0].public_key_hash);
        prop_assert_eq!(client.accept(&mut client.start(), Kind::Open, &parties.respond(&query).unwrap()), Err(Refusal::NotAReply));
    }

    #[test]
    fn only_c0_can_be_kept_alive(mut parties in parties()) {
        let outcome = parties.run(Suite::Hybrid, 0);
        let (params, mut connection) = (parties.params, outcome.connection.clone());
        for rotations in 0..=2 * WINDOW {
            let alive = rotations < WINDOW;
            // Reopen is among these, so CA has been in use all along.
            for (query, _) in parties.packets[1..5].iter().chain(parties.packets.last()) {
                prop_assert_eq!(parties.respond(query).is_ok(), alive);
            }
            prop_assert_eq!(parties.session_keys(&outcome.session)[1].is_some(), alive);
            let reply = parties.respond(&client::query_deposit(&connection, &outcome.deposit)).unwrap();
            let (renewed, fresh) = client::accept_deposit(&params, &connection, &reply).unwrap();
            connection = renewed;
            let combine = |cookie| parties.respond(&client::query_combine(&connection, &outcome.syndrome, &[], &[0; 32], cookie));
            prop_assert_eq!((combine(&fresh).is_ok(), combine(&outcome.deposit_cookie).is_ok()), (true, alive));
            parties.keys.cookie_keys = rotate_fresh(&parties.keys.cookie_keys, &expand_array(&format!("{rotations}")));
        }
    }

    #[test]
    fn two_deposit_cookies_share_no_keystream(mut parties in parties()) {
        let outcome = parties.run(Suite::Hybrid, 0);
        let reply = parties.respond(&client::query_deposit(&outcome.connection, &outcome.deposit)).unwrap();
        let (_, again) = client::accept_deposit(&parties.params, &outcome.connection, &reply).unwrap();
        // W is the same, so equal keystreams would give equal ciphertexts.
        prop_assert_ne!(&again[38..70], &outcome.deposit_cookie[38..70]);
    }

    #[test]
    fn whatever_the_client_changes_changes_z(parties in parties(), at: Index) {
        let run = |psk, server: &Server, change: &dyn Fn(&mut Client)| {
            let mut served = parties.with(psk);
            served.keys.hybrid = vec![server.secret.clone()];
            let mut client = Client::new(&parties.params, &server.files.public_key, &parties.client_key, psk, "client");
            change(&mut client);
            client.run(|_, query| served.serve(query)).session.key
        };
        let ours = &parties.hybrid;
        let other = (0..).map(|k| encapsulate(&parties.params, &ours.public.mceliece, &format!("{k}")).1)
            .find(|other| *other != parties.client().opening).unwrap();
        let mut keys = vec![
            run(None, ours, &|_| {}),
            run(PSK, ours, &|_| {}),
            run(None, &Server::new(&parties.params, &parties.mceliece, "other"), &|_| {}),
            run(None, ours, &|client| client.opening = other.clone()),
            run(None, ours, &|client| client.opening_scalar[1] ^= 1),
            run(None, ours, &|client| client.reopening_random[0] ^= 1),
            run(None, ours, &|client| client.deposit_random[0] ^= 1),
            run(None, ours, &|client| client.combining_scalar[1] ^= 1),
        ];
        let mut parties = parties.clone();
        let outcome = parties.run(Suite::Hybrid, 0);
        let (body, end) = (parties.combine_body(&outcome), 8 * parties.params.syndrome_bytes());
        prop_assert_eq!(server_key(&parties, &outcome.connection, &body), keys[0]);
        // A bit of c, one of H(K), and the top bit of X2, which X25519 ignores.
        for bit in [at.index(parties.params.rows()), end + at.index(256), end + 511] {
            keys.push(server_key(&parties, &outcome.connection, &flip_bit(&body, bit)));
        }
        prop_assert_eq!(keys.iter().collect::<std::collections::BTreeSet<_>>().len(), keys.len());
    }

    #[test]
    fn a_damaged_query_gets_no_reply(parties in parties(), with_psk: bool, damage: [Index; 16]) {
        let mut parties = parties.with(PSK.filter(|_| with_psk));
        parties.run(Suite::Hybrid, 0);
        for (query, reply) in parties.packets[..5].iter().chain(parties.packets.last()) {
            let trailer = (0..16).map(|bit| 8 * query.len() - 1 - bit);
            for bit in damage.iter().map(|place| place.index(8 * query.len())).chain(trailer) {
                for datagram in [&flip_bit(query, bit), &query[..bit / 8], &query[bit / 8 + 1..], reply] {
                    prop_assert!(parties.respond(datagram).is_err());
                }
            }
        }
    }

    #[test]
    fn the_client_checks_what_the_server_sends(mut parties in parties()) {
        let outcome = parties.run(Suite::Hybrid, 0);
        let (params, connection, client) = (&parties.params, &outcome.connection, parties.client());
        let seal = |step, body: &[u8]| seal_reply(body, &[0; 22], step, &connection.packet_key);
        let offer = |datagram: &[u8]| client::accept_offer(params, connection, &[0; 32], datagram).err();
        prop_assert_eq!(offer(&seal(Kind::Offer, &[0xff; 1184])), Some(Refusal::BadKey));
        prop_assert_eq!(offer(&seal(Kind::Offer, &[0; 1183])), Some(Refusal::NotAReply));
        // This query is as long as its reply, and under the same key.
        prop_assert_eq!(offer(&parties.packets[2].0), Some(Refusal::NotAReply));

        let combine = |syndrome: &[u8], body: &[u8]| {
            let (pair, scalar, reply) = (client.key_pair, &client.combining_scalar, seal(Kind::Combine, body));
            client::accept_combine(params, connection, syndrome, pair, scalar, &outcome.deposit, &reply).err()
        };
        let reply = &parties.packets.last().unwrap().1;
        let (_, mut body) = client::open_reply(params, &connection.packet_key, Kind::Combine, reply).unwrap();
        prop_assert_eq!(combine(&outcome.syndrome, &body), None);
        let zero = vec![0; params.syndrome_bytes()];
        body[49..49 + zero.len()].fill(0);
        prop_assert_eq!(combine(&outcome.syndrome, &body), Some(Refusal::WrongSyndrome));
        prop_assert_eq!(combine(&zero, &body), Some(Refusal::BadCiphertext));
    }

    #[test]
    fn malformed_identity_files_are_refused(parties in parties()) {
        let (params, KeyPair { public_key, secret_key }) = (&parties.params, &parties.hybrid.files);
        let mut unreduced = public_key.clone();
        unreduced[params.public_key_bytes()..][..2].fill(0xff);
        for bytes in [&[], &public_key[1..], &concat(public_key, &[0]), &parties.mceliece.public_key, &unreduced] {
            prop_assert_eq!(identity::parse_public_key(params, bytes), None);
        }
        for bytes in [&[], &secret_key[1..], &concat(secret_key, &[0]), &parties.mceliece.secret_key] {
            prop_assert_eq!(identity::parse_secret_key(params, &[0; 32], bytes), None);
        }
    }

    #[test]
    fn exactly_the_kinds_of_the_table_parse(params in toy_params()) {
        use mctiny_spec::session::TicketKind::{Cookie, Hybrid, Plain};
        for direction in [Direction::Query, Direction::Reply] {
            let parse = |bytes| packet::parse_kind(&params, bytes, direction);
            let mut kinds = kinds(&params, Suite::Hybrid);
            kinds.extend([Kind::Finish, Kind::Chunk, Kind::Tunnel, Kind::Request(Cookie)]);
            if direction == Direction::Query {
                kinds.extend([Plain, Hybrid].map(Kind::Request));
            }
            for &kind in &kinds {
                prop_assert_eq!(parse(packet::position_bytes(kind, direction)), Some(kind));
            }
            prop_assert_eq!((0..=u16::MAX).filter_map(|bytes| parse(bytes.to_le_bytes())).count(), kinds.len());
            let finish = mctiny_spec::nonce::position_bytes(Position::Finish, direction);
            prop_assert_eq!(parse(finish), Some(Kind::Finish));
        }
    }
}

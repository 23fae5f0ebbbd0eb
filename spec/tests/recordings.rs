//! Given the recorded randomness, the spec makes the same bytes as the McTiny authors' programs.

use mctiny_spec::bytes::{KEY_BYTES, key_at};
use mctiny_spec::cookie::open_session_cookie;
use mctiny_spec::kem::{self, Form, KemError, KeyPair};
use mctiny_spec::rotation::{self, CookieKey};
use mctiny_spec::seed::first_valid_seed;
use mctiny_spec::server::{Identity, Keys, Randomness, respond_or_drop};
use mctiny_spec::shake::hash;
use mctiny_testkit::recordings::{self, Event, Recording};
use mctiny_testkit::{exchange, spec_params};

fn cookie_key(file: &[u8]) -> CookieKey {
    CookieKey { secret: key_at(file, 0), index: file[KEY_BYTES] }
}

/// Checks every reply, and returns the server's keys at the end.
fn replay_server(recording: &Recording) -> Keys {
    let params = spec_params(recording.params);
    let public_key_hash = hash(&recording.server.public_key);
    assert_eq!(public_key_hash, recording.server_key_hash);
    let Event::CookieKey(first) = &recording.events[0] else { panic!("no first cookie key") };
    let secret_key = recording.server.secret_key.clone();
    let mut keys = Keys {
        identities: vec![Identity { public_key_hash, secret_key }],
        cookie_keys: rotation::first_keys(first),
    };
    for (index, event) in recording.events.iter().enumerate().skip(1) {
        match event {
            Event::CookieKey(file) => {
                keys.cookie_keys = rotation::rotate_chain(&keys.cookie_keys);
                assert_eq!(keys.cookie_keys.current, cookie_key(file));
            }
            Event::Packet(packet) => {
                let seed = first_valid_seed(&params, &packet.seeds);
                assert_eq!(seed.as_ref(), packet.seeds.last(), "event {index}");
                let randomness =
                    Randomness { seed: seed.unwrap_or_default(), prefix: packet.prefix };
                let reply = respond_or_drop(&params, &keys, &randomness, &packet.query);
                assert_eq!(reply.as_ref(), Ok(&packet.reply), "event {index}");
            }
        }
    }
    keys
}

/// Checks every query, and returns what the client ends with.
fn replay_client(recording: &Recording) -> exchange::Outcome {
    let params = spec_params(recording.params);
    let server_public_key = &recording.server.public_key;
    let (last, failed) = recording.encapsulation_random.split_last().unwrap();
    for random in failed {
        let attempt = kem::encapsulate(&params, server_public_key, random);
        assert_eq!(attempt, Err(KemError::BadRandomness));
    }
    let opening = &kem::encapsulate(&params, server_public_key, last).unwrap();
    assert_eq!(opening.key, recording.packet_key);

    let key_pair = &KeyPair {
        public_key: recording.client.public_key.clone(),
        secret_key: recording.client.secret_key.clone(),
    };
    let client = exchange::Client {
        server_public_key,
        opening,
        prefix: recording.client_prefix,
        key_pair,
        cookie_delay: recording.cookie_delay(),
    };
    let mut packets = recording.client_packets();
    let outcome = exchange::run(&params, &client, |position, query| {
        let packet = packets.next().expect("as many packets as the spec sends");
        assert_eq!(query, packet.query, "{position:?}");
        packet.reply.clone()
    });
    assert!(packets.next().is_none());
    outcome
}

fn replay(name: &str) {
    let Some(recording) = recordings::load(name) else { return };
    let keys = replay_server(&recording);
    let session = replay_client(&recording).session;
    assert_eq!(session.key, recording.session_key);
    let at_server = open_session_cookie(&keys.cookie_keys, &session.prefix, &session.cookie);
    assert_eq!(at_server, Ok(recording.session_key));
}

#[test]
fn the_papers_set() {
    replay("6960119-plain");
}

#[test]
fn the_papers_set_across_a_rotation() {
    replay("6960119-rotate");
}

#[test]
fn ragged_rows_and_filler_cookies() {
    replay("6688128-rotate");
}

#[test]
fn a_recorded_seed_gives_the_recorded_key_pair() {
    let Some(recording) = recordings::load("6960119-plain") else { return };
    let (params, recorded) = (spec_params(recording.params), recording.server);
    let pair = kem::generate_key_pair(&params, Form::Systematic, &recorded.seed).unwrap();
    assert!(pair.public_key == recorded.public_key, "the public keys differ");
    assert!(pair.secret_key == recorded.secret_key, "the secret keys differ");
}

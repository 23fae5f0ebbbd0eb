//! The server's side of exchanges that were recorded between the authors' programs.

use mctiny::state::{LongTermKeys, StateDir};
use mctiny::{Backend, Key, Kind, Secret};
use mctiny_core::cookie_keys::{CookieKey, KeyRing};
use mctiny_core::kernels::Hasher;
use mctiny_core::server::{Dictated, Endpoint, Keys, Outcome};
use mctiny_testkit::recordings::{self, Event, Packet, Recording};
use mctiny_testkit::{Identity, State};

/// Answers `batch` as it was recorded, and returns the session keys.
fn replay_batch(server: &mut Endpoint, keys: Keys, batch: &[&Packet]) -> Vec<[u8; 32]> {
    let queries: Vec<_> = batch.iter().map(|packet| &packet.query[..]).collect();
    let dictate = |packet: &&Packet| Dictated {
        reply_prefix: packet.prefix,
        seeds: packet.seeds.iter().map(Key::from).collect(),
        ..Dictated::default()
    };
    server.dictate(batch.iter().map(dictate).collect());
    let (mut replies, mut session_keys) = (vec![Vec::new(); batch.len()], Vec::new());
    server.respond(keys, Key::default(), &queries, &mut |index: usize, outcome: Outcome| {
        let reply = outcome.unwrap();
        assert_eq!(reply.session_key.is_some(), batch[index].phase == Kind::Finish);
        session_keys.extend(reply.session_key.map(|key| *key.expose()));
        replies[index] = reply.datagram.to_vec();
    });
    for (reply, packet) in replies.iter().zip(batch) {
        assert_eq!(hex::encode(reply), hex::encode(&packet.reply), "{:?}", packet.phase);
    }
    session_keys
}

fn replay(recording: &Recording, identities: &LongTermKeys, backend: Backend, size: usize) {
    let mut server = Endpoint::new(recording.params, backend).unwrap();
    let (mut hasher, mut ring) = (
        Hasher::new(backend).unwrap(),
        KeyRing::new(None, &mut Hasher::new(Backend::best()).unwrap()),
    );
    let (mut current, mut session_keys) = (None::<CookieKey>, Vec::new());
    for epoch in recording.events.chunk_by(|_, next| matches!(next, Event::Packet(_))) {
        let mut packets = Vec::new();
        for event in epoch {
            match event {
                Event::Packet(packet) => packets.push(packet),
                Event::CookieKey(file) => {
                    let key = match current.take() {
                        Some(previous) => previous.rotate_chain(&mut hasher),
                        None => CookieKey::from_bytes(&Secret::from(file)).unwrap(),
                    };
                    assert_eq!(key.to_bytes().expose(), file);
                    ring.advance(current.insert(key), &mut hasher);
                }
            }
        }
        for batch in packets.chunks(size) {
            session_keys.extend(replay_batch(&mut server, Keys { identities, ring: &ring }, batch));
        }
    }
    assert_eq!(session_keys, [recording.session_key]);
}

#[test]
fn every_reply_and_the_session_key_are_reproduced() {
    for name in recordings::NAMES {
        let recording = recordings::load(name);
        let state = State::with_keys(&[&Identity::of(recording.params, recording.server.clone())]);
        // Without the public key, this passes only if the authors' key follows from its seed here.
        std::fs::remove_dir_all(state.public("")).unwrap();
        let state_dir = StateDir::open(&state.path).unwrap();
        let identities = LongTermKeys::load(&state_dir, None, |fault| panic!("{fault}")).unwrap();
        assert_eq!(identities.params(), recording.params);
        for backend in Backend::available() {
            for size in [1, 7, 32] {
                replay(&recording, &identities, backend, size);
            }
        }
    }
}

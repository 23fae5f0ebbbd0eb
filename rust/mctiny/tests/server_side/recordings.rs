//! The server's side of exchanges that were recorded between the authors' programs.

use crate::*;
use mctiny::Kind;
use mctiny::state::{LongTermKeys, StateDir};
use mctiny_core::kernels::Hasher;
use mctiny_spec::psk::Clients;
use mctiny_spec::rotation::{CookieKey, install, only};
use mctiny_testkit::comparison::{Comparison, Query};
use mctiny_testkit::recordings::{self, Event, Recording};

/// Requires each reply as it was recorded, when the queries come in batches of `size`.
fn replay(recording: &Recording, identity: &Identity, backend: Backend, size: usize) {
    // The first event replaces this key.
    let mut keys = only(CookieKey { secret: [1; _], index: 0 });
    let mut server =
        Comparison::new(recording.params, [backend], &[identity], &Clients::Anyone, &keys);
    let (mut hasher, mut session_keys) = (Hasher::new(backend).unwrap(), Vec::new());
    let epochs = recording.events.chunk_by(|_, next| matches!(next, Event::Packet(_)));
    for (rotations, epoch) in epochs.enumerate() {
        let mut packets = Vec::new();
        for event in epoch {
            match event {
                Event::Packet(packet) => packets.push(packet),
                Event::CookieKey(file @ [secret @ .., index]) => {
                    let chained = driver::cookie_key(&keys.current).rotate_chain(&mut hasher);
                    assert!(rotations == 0 || chained.to_bytes().expose() == file);
                    let key = CookieKey { secret: *secret, index: *index };
                    keys = if rotations == 0 { only(key) } else { install(&keys, key) };
                    server.set_cookie_keys(&keys);
                }
            }
        }
        for batch in packets.chunks(size) {
            let queries =
                batch.iter().map(|it| Query::new(it.query.clone(), it.prefix, it.seeds.clone()));
            for (verdict, packet) in server.answer(&Vec::from_iter(queries)).into_iter().zip(batch)
            {
                let answered = verdict.unwrap();
                assert_eq!(
                    hex::encode(answered.reply),
                    hex::encode(&packet.reply),
                    "{:?}",
                    packet.phase
                );
                assert_eq!(answered.session_key.is_some(), packet.phase == Kind::Finish);
                session_keys.extend(answered.session_key);
            }
        }
    }
    assert_eq!(session_keys, [recording.session_key]);
}

#[test]
fn every_reply_and_the_session_key_are_reproduced() {
    for name in recordings::NAMES {
        let recording = recordings::load(name);
        let identity = Identity::of(recording.params, recording.server.clone());
        let state = State::with_keys(&[&identity]);
        // Without the public key, this passes only if the authors' key follows from its seed here.
        fs::remove_dir_all(state.public("")).unwrap();
        let state_dir = StateDir::open(&state.path).unwrap();
        let identities = LongTermKeys::load(&state_dir, None, |fault| panic!("{fault}")).unwrap();
        assert_eq!(identities.params(), recording.params);
        for backend in Backend::available() {
            for size in [1, 7, 32] {
                replay(&recording, &identity, backend, size);
            }
        }
    }
}

//! The client against exchanges between the authors' own programs.

use mctiny::client::KeyPair;
use mctiny::kem::{PublicKey, SecretKey};
use mctiny::{Backend, Key};
use mctiny_core::client::{Accepted, Exchange, Opening};
use mctiny_core::nonce::Direction;
use mctiny_core::packet::classify;
use mctiny_testkit::recordings;
use std::collections::VecDeque;

#[test]
fn every_recorded_query_and_session_key_is_reproduced() {
    for recording in recordings::NAMES.into_iter().map(recordings::load) {
        let (params, client) = (recording.params, &recording.client);
        let server_key = &recording.server.public_key;
        for backend in Backend::available() {
            let opening = Opening {
                server_key_hash: PublicKey::from_bytes(&params.kem, server_key).unwrap().hash(),
                ciphertext: recording.ciphertext().to_vec(),
                packet_key: Key::from(&recording.packet_key),
                prefix: recording.client_prefix,
            };
            let pair = KeyPair::from((
                PublicKey::from_bytes(&params.kem, &client.public_key).unwrap(),
                SecretKey::from_bytes(&params.kem, &client.secret_key).unwrap(),
            ));
            let mut exchange = Exchange::new(params, backend, opening, pair).unwrap();
            // The recorded client had many queries in flight, and the file has the server's order
            // of events. So each reply is held back until a query shows that it had arrived.
            let mut in_flight = VecDeque::new();
            for packet in recording.client_packets() {
                let position = classify(params, Direction::Query, &packet.query).unwrap().position;
                while exchange.query(position).as_ref() != Some(&packet.query) {
                    let reply: &[u8] =
                        in_flight.pop_front().unwrap_or_else(|| panic!("{position:?} differs"));
                    exchange.accept(reply).unwrap();
                }
                in_flight.push_back(&packet.reply);
            }
            assert_eq!(in_flight.len(), 1);
            let Ok(Accepted::Session(session)) = exchange.accept(in_flight[0]) else { panic!() };
            assert_eq!(*session.key.expose(), recording.session_key);
        }
    }
}

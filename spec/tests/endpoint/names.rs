//! Named keys, and how R tells the server which one a client has.

use super::*;
use mctiny_spec::bytes::xor;
use mctiny_spec::nonce::{Position, Prefix};
use mctiny_spec::packet::open_query;
use mctiny_spec::psk::{opening_prefix, packet_key};

#[test]
fn each_named_key_opens_either_suite_and_no_other_key_does() {
    let keys = server(Clients::Named(PSKS.into()));
    for (place, psk) in PSKS.into_iter().enumerate() {
        let (plain, plain_queries) = run_plain(&keys, Some(psk));
        let (hybrid, hybrid_queries) = run_hybrid(&keys, Some(psk));
        let mut rest = PSKS.to_vec();
        rest.remove(place);
        let without = server(Clients::Named(rest));
        for (queries, session, kind) in [
            (plain_queries, plain.session, TicketKind::Plain),
            (hybrid_queries, hybrid, TicketKind::Hybrid),
        ] {
            for other in [&without, &server(Clients::Named(vec![])), &server(Clients::Anyone)] {
                assert_eq!(respond(other, &queries[0]), Err(BadQuery));
            }
            // An exchange outlasts its key's removal, but starts no session.
            assert!(respond(&without, queries.last().unwrap()).is_ok());
            assert_eq!(respond(&server(Clients::Shared(psk)), &queries[1]), Err(BadCookie));
            let channel = start(&session, kind, &psk);
            assert!(ask(&keys, &drawn(), &channel, None).is_ok());
            assert_eq!(ask(&without, &drawn(), &channel, None), Err(UnknownClient));
        }
    }
}

fn clients(psk: Option<Key>, label: &str) -> [Client<'static>; 2] {
    [&PAIR.public_key, &HYBRID.files.public_key]
        .map(|key| Client::new(&TOY, key, &PAIR, psk, label))
}

/// The client's first query, sealed again under another R.
fn opening_under(client: &Client, prefix: &Prefix) -> Vec<u8> {
    let packet = classify(&TOY, &client.query(&client.start(), Kind::Open)).unwrap();
    let key = packet_key(client.psk, &client.opening.key);
    let body = open_query(&packet, &key).unwrap();
    client::seal_query(&body, &packet.key_source, prefix, Position::Open, &key)
}

#[test]
fn r_is_that_of_the_manual() {
    let sent =
        |client: &Client| classify(&TOY, &client.query(&client.start(), Kind::Open)).unwrap();
    for client in clients(Some(PSKS[0]), "client") {
        let id = &labelled("psk id", &[&PSKS[0]])[..16];
        let masked = xor(id, &labelled("psk name", &[&client.opening.key]));
        assert_eq!(sent(&client).prefix[..], concat(&masked, &client.prefix[16..]));
    }
    for client in clients(None, "client") {
        assert_eq!(sent(&client).prefix, client.prefix);
    }
}

#[test]
fn a_server_of_named_keys_tries_only_the_one_that_r_names() {
    let keys = server(Clients::Named(PSKS.into()));
    for client in clients(Some(PSKS[1]), "client") {
        let naming = |psk, kem_key| {
            let prefix = opening_prefix(psk, kem_key, &client.prefix);
            respond(&keys, &opening_under(&client, &prefix)).err()
        };
        let own = &client.opening.key;
        assert_eq!(naming(Some(PSKS[1]), own), None);
        for other in [Some(PSKS[0]), Some(PSKS[2]), Some([9; _]), None] {
            assert_eq!(naming(other, own), Some(BadQuery));
        }
        // The name from another exchange is no name in this one.
        assert_eq!(naming(Some(PSKS[1]), &[8; _]), Some(BadQuery));
    }
}

#[test]
fn a_server_of_one_psk_does_not_read_r() {
    let keys = server(Clients::Shared(PSKS[0]));
    for client in clients(Some(PSKS[0]), "client") {
        let usual = respond(&keys, &client.query(&client.start(), Kind::Open)).unwrap();
        assert_eq!(respond(&keys, &opening_under(&client, &client.prefix)), Ok(usual));
    }
}

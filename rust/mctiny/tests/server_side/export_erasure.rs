//! What a thief finds of an exported key, in the memory of either end.

use crate::export::{Device, ROOF, Site};
use crate::export_commands::EXPORTED;
use crate::*;
use mctiny_spec::export::{self as spec, Message, Status};
use mctiny_spec::psk::Clients;
use mctiny_testkit::session::{open, session_keys};

#[test]
fn a_server_holds_a_challenge_until_it_is_confirmed_and_a_key_until_it_is_stored() {
    let site = Site::new();
    let Some((server, memory)) = watched(site.server(&site.keys)) else { return };
    let mut roof = Device::new(&site.state, ROOF, server.address);
    for is_blocked in [false, true] {
        let (replaced, confirmation) = (roof.ask(), roof.ask());
        let (challenge, key) = (wanted("s", confirmation.challenge), spec::key(&confirmation));
        memory.assert_live(std::slice::from_ref(&challenge));
        let draft = site.keys.join(".mctiny-draft");
        if is_blocked {
            fs::create_dir(&draft).unwrap();
        }
        assert_eq!(roof.confirm(confirmation), Status::Granted);
        if is_blocked {
            server.logged("is not stored", 0);
            memory.assert_live(&[wanted("the key", key)]);
            fs::remove_dir(&draft).unwrap();
        }
        site.wait_for("roof", Some(key));
        let others =
            [("the key", key), ("c", confirmation.secret), ("an older s", replaced.challenge)];
        let mut secrets = Vec::from(others.map(|(name, bytes)| wanted(name, bytes)));
        secrets.push(challenge);
        memory.assert_gone(&server, &secrets);
    }
}

#[test]
fn between_its_periods_a_client_holds_neither_the_key_nor_the_session() {
    let site = Site::new();
    let (server, (sender, secrets)) = (site.start(), std::sync::mpsc::channel());
    let watch = |packet: Packet| {
        let keys = session_keys(&Clients::Named(vec![ROOF]), &site.state.current());
        if let Ok(request) = open(&keys, &packet.bytes) {
            let mut seen = vec![
                wanted("Z or K", request.holder.key),
                wanted("a reply key", request.reply_key),
            ];
            let message = request.message.and_then(|it| spec::parse_message(&it.bytes));
            if let Some(Message::Confirm(it)) = message {
                assert_eq!(it.life, 5400);
                seen.extend([wanted("s", it.challenge), wanted("c", it.secret)]);
                seen.push(wanted("the key", spec::key(&it)));
            }
            sender.send(seen).unwrap();
        }
        Some(packet)
    };
    relay::through(server.address, watch, |address| {
        let Some(client) = Traced::start(site.client(address, "3600")) else { return };
        let (memory, client) = (Memory::of(&client), client.release());
        client.logged(EXPORTED, 0);
        let secrets = Vec::from_iter(secrets.try_iter().flatten());
        assert!(secrets.contains(&wanted("the key", site.shared_key(&[]))));
        memory.assert_live(&[wanted("the pre-shared key", ROOF)]);
        memory.assert_gone(&client, &secrets);
    });
}

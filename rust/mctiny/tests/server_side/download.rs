//! `mctiny client HASH`.

use crate::*;
use mctiny::client::Fetch;
use mctiny_spec::download::query;
use mctiny_testkit::session::chunk;

#[test]
fn the_hash_that_master_prints_is_enough_in_either_case_and_the_key_is_kept() {
    for flags in [&[][..], &["--hybrid"]] {
        let state = State::unmade(SMALL);
        let printed = Process::start(state.master_command(flags));
        printed.ends_with(0);
        let (hash, cache) = (state.key_name(), state.beside("cache/mctiny"));
        assert_eq!(printed.output(), format!("{hash}\n"));
        let (key, server) = (fs::read(state.public(&hash)).unwrap(), state.start());

        succeeds(state.client(hash.to_uppercase(), server.address));
        assert!(names(&cache) == [&*hash] && fs::read(cache.join(&hash)).unwrap() == key);
        // A damaged copy is replaced.
        fs::write(cache.join(&hash), &key[1..]).unwrap();
        succeeds(state.client(&hash, server.address));
        assert!(fs::read(cache.join(&hash)).unwrap() == key);

        // Without its file, the server offers no download, and the cache serves.
        fs::remove_file(state.public(&hash)).unwrap();
        let server = state.start();
        succeeds(state.client(&hash, server.address));
        fs::remove_dir_all(&cache).unwrap();
        let mut command = state.client(&hash, server.address);
        fails(command.args(["--timeout", "0.2"]), &["nothing of the key", "has this hash"]);
    }
}

#[test]
fn a_mistyped_hash_another_set_and_a_cache_that_cannot_be_written_are_told() {
    let state = State::master(&[]);
    let (hash, server) = (state.key_name(), state.start());
    fails(state.client(&hash[1..], server.address), &[&hash[1..], "64 hex digits"]);
    fs::write(state.beside("cache"), "").unwrap();
    let log = succeeds(state.client(&hash, server.address));
    assert_says(&log, &["warning: cannot keep the server's key in", "exchange finished"]);

    fs::remove_file(state.beside("cache")).unwrap();
    let mut command = state.client(&hash, server.address);
    fails(command.args(["--params", "mctiny6960119"]), &[SMALL.name, "mctiny6960119"]);
}

#[test]
fn the_server_sends_the_specs_chunks_and_nothing_else() {
    let state = State::master(&[]);
    let (identity, server) = (state.identity(), state.start());
    let (hash, keys) = (identity.hash, [identity.files.public_key.clone()]);
    let (wire, end) = (server.wire(), keys[0].len());
    for (offset, length) in [(0, 1232), (5, 60), (end - 1, 1232)] {
        let query = query(&hash, offset, &[1; _], length);
        assert_eq!(Some(wire.ask(&query)), chunk(&keys, &query));
    }
    let client = state.open(&server);
    for (hash, offset, length) in
        [(hash, end, 60), (hash, 0xffff_ffff, 60), ([0; _], 0, 60), (hash, 0, 1233)]
    {
        client.assert_dropped(&query(&hash, offset, &[1; _], length));
    }
}

#[test]
fn forged_chunks_give_no_key_and_leave_the_cache_empty() {
    let state = State::master(&[]);
    let (Identity { hash, name, .. }, server) = (state.identity(), state.start());
    let fetch = Fetch { cache: Some(state.beside("cache")), ..Fetch::default() };
    let forging = |forgeries: usize| {
        let mut attempts = Vec::new();
        let forge = |mut packet: Packet| {
            let prefix = packet.bytes[packet.bytes.len() - 24..][..22].to_vec();
            attempts.extend((!attempts.contains(&prefix)).then(|| prefix.clone()));
            let is_forged = attempts.iter().take(forgeries).any(|forged| *forged == prefix);
            packet.bytes[0] ^= u8::from(is_forged && packet.is_reply);
            Some(packet)
        };
        relay::through(server.address, forge, |at| fetch.key(hash, &[at], |it| panic!("{it}")))
    };
    assert_says(&forging(3).unwrap_err().to_string(), &["3 downloads", "another hash"]);
    assert!(!state.beside("cache").exists());
    assert_eq!(forging(2).unwrap().1.hash(), *hash);
    assert_eq!(names(&state.beside("cache")), [name.as_str()]);
}

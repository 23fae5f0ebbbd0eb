//! `mctiny client HASH`.

use crate::support::client::{Client, Wire};
use crate::support::process::{Daemon, fails, succeeds};
use crate::support::session::client_by_hash;
use crate::support::state::{State, names};
use crate::support::{SMALL, assert_says};
use mctiny::client::Fetch;
use mctiny::text::parse_hash;
use mctiny_spec::download::query;
use mctiny_testkit::session::chunk;
use std::fs;
use std::net::UdpSocket;
use std::thread;
use std::time::Duration;

#[test]
fn the_hash_that_master_prints_is_enough_in_either_case_and_the_key_is_kept() {
    for flags in [&[][..], &["--hybrid"]] {
        let state = State::unmade();
        let printed = state.master_command_with(SMALL, flags).output().unwrap().stdout;
        let (hash, cache) = (state.key_name(), state.parent.path().join("cache/mctiny"));
        assert_eq!(printed, format!("{hash}\n").into_bytes());
        let (key, server) = (fs::read(state.public(&hash)).unwrap(), Daemon::start(&state.path));

        succeeds(&mut client_by_hash(&state, &hash.to_uppercase(), server.address));
        assert!(names(&cache) == [&*hash] && fs::read(cache.join(&hash)).unwrap() == key);
        // A damaged copy is replaced.
        fs::write(cache.join(&hash), &key[1..]).unwrap();
        succeeds(&mut client_by_hash(&state, &hash, server.address));
        assert!(fs::read(cache.join(&hash)).unwrap() == key);

        // Without its file, the server offers no download, and the cache serves.
        fs::remove_file(state.public(&hash)).unwrap();
        let server = Daemon::start(&state.path);
        succeeds(&mut client_by_hash(&state, &hash, server.address));
        fs::remove_dir_all(&cache).unwrap();
        let mut command = client_by_hash(&state, &hash, server.address);
        fails(command.args(["--timeout", "0.2"]), &["nothing of the key", "has this hash"]);
    }
}

#[test]
fn a_mistyped_hash_another_set_and_a_cache_that_cannot_be_written_are_told() {
    let state = State::master(&[]);
    let (hash, server) = (state.key_name(), Daemon::start(&state.path));
    fails(&mut client_by_hash(&state, &hash[1..], server.address), &[&hash[1..], "64 hex digits"]);
    fs::write(state.parent.path().join("cache"), "").unwrap();
    let log = succeeds(&mut client_by_hash(&state, &hash, server.address));
    assert_says(&log, &["warning: cannot keep the server's key in", "exchange finished"]);

    fs::remove_file(state.parent.path().join("cache")).unwrap();
    let mut command = client_by_hash(&state, &hash, server.address);
    fails(command.args(["--params", "mctiny6960119"]), &[SMALL.name, "mctiny6960119"]);
}

#[test]
fn the_server_sends_the_specs_chunks_and_nothing_else() {
    let state = State::master(&[]);
    let (name, server) = (state.key_name(), Daemon::start(&state.path));
    let (hash, keys) = (parse_hash(&name).unwrap(), [fs::read(state.public(&name)).unwrap()]);
    let (wire, end) = (Wire::to(server.address), keys[0].len());
    for (offset, length) in [(0, 1232), (5, 60), (end - 1, 1232)] {
        let query = query(&hash, offset, &[1; _], length);
        assert_eq!(Some(wire.ask(&query)), chunk(&keys, &query));
    }
    let client = Client::open(SMALL, server.address, &state.public_key(SMALL), "client");
    for (hash, offset, length) in
        [(hash, end, 60), (hash, 0xffff_ffff, 60), ([0; _], 0, 60), (hash, 0, 1233)]
    {
        client.assert_dropped(&query(&hash, offset, &[1; _], length));
    }
}

#[test]
fn forged_chunks_give_no_key_and_leave_the_cache_empty() {
    let state = State::master(&[]);
    let (name, server) = (state.key_name(), Daemon::start(&state.path));
    let (hash, cache) = (parse_hash(&name).unwrap(), state.parent.path().join("cache"));
    for forgeries in [3, 2] {
        let (path, wire) = (UdpSocket::bind("127.0.0.1:0").unwrap(), Wire::to(server.address));
        path.set_read_timeout(Some(Duration::from_millis(20))).unwrap();
        let (fetch, address) =
            (Fetch { cache: Some(cache.clone()), ..Fetch::default() }, path.local_addr());
        let client =
            thread::spawn(move || fetch.key(&hash, &[address.unwrap()], |fault| panic!("{fault}")));
        let (mut query, mut attempts) = ([0; 2048], Vec::new());
        while !client.is_finished() {
            let Ok((length, source)) = path.recv_from(&mut query) else { continue };
            let mut reply = wire.ask(&query[..length]);
            let prefix = query[length - 24..length].to_vec();
            if !attempts.contains(&prefix) {
                attempts.push(prefix.clone());
            }
            reply[0] ^= u8::from(attempts.iter().take(forgeries).any(|forged| *forged == prefix));
            path.send_to(&reply, source).unwrap();
        }
        match client.join().unwrap() {
            Ok((_, key)) => {
                assert_eq!((forgeries, key.hash(), names(&cache)), (2, hash, vec![name.clone()]))
            }
            Err(fault) => {
                assert_says(&fault.to_string(), &["3 downloads", "another hash"]);
                assert!(forgeries == 3 && !cache.exists());
            }
        }
    }
}

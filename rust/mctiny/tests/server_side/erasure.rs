//! What a thief finds in the memory of a server.

use crate::support::client::{Opening, Wire, exchange};
use crate::support::process::Daemon;
use crate::support::state::State;
use crate::support::{SMALL, eventually};
use mctiny::params::{COOKIE_KEY_WINDOW, KEY_BYTES};
use mctiny_spec::shake::hash;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;

type Wanted = (String, Vec<u8>);

/// The names of those of `wanted` that are in the server's writable memory.
fn found(server: &Daemon, wanted: &[Wanted]) -> Vec<String> {
    let process = format!("/proc/{}", server.process.pid().as_raw_nonzero());
    let file = File::open(format!("{process}/mem")).unwrap();
    let mut memory = Vec::new();
    for line in fs::read_to_string(format!("{process}/maps")).unwrap().lines() {
        let Some((range, _)) = line.split_once(" rw") else { continue };
        let (start, end) = range.split_once('-').unwrap();
        let [start, end] = [start, end].map(|address| u64::from_str_radix(address, 16).unwrap());
        let mut region = vec![0; (end - start) as usize];
        file.read_exact_at(&mut region, start).unwrap();
        memory.extend(region);
    }
    // Half of a key is as bad as the whole, and is what the allocator leaves of a freed one.
    let holds = |half: &[u8]| memory.windows(half.len()).any(|at| at[0] == half[0] && at == half);
    let present = wanted.iter().filter(|(_, bytes)| bytes.chunks_exact(KEY_BYTES / 2).any(holds));
    present.map(|(name, _)| name.clone()).collect()
}

#[track_caller]
fn assert_erased(server: &Daemon, wanted: &[Wanted]) {
    if eventually(|| found(server, wanted).is_empty().then_some(())).is_none() {
        panic!("still in memory: {:?}", found(server, wanted));
    }
}

#[test]
fn neither_a_client_nor_a_retired_cookie_key_stays_in_memory() {
    let state = State::master(&[]);
    let mut keys = Vec::new();
    for _ in 0..COOKIE_KEY_WINDOW {
        state.rotate();
        let (slot, key) = (state.slot(), state.current().current.secret);
        keys.extend([
            (format!("s {slot}"), key.into()),
            (format!("H(s) {slot}"), hash(&key).into()),
        ]);
    }
    let (server, server_key) = (Daemon::start(&state.path), state.public_key(SMALL));
    let (wire, mut last) = (Wire::to(server.address), Vec::new());
    let (_, session_key) = exchange(SMALL, &server_key, |_, query| {
        let reply = wire.ask(&query);
        last = vec![("query 3".to_owned(), query), ("reply 3".to_owned(), reply.clone())];
        reply
    });
    let shared_key = Opening::new(&server_key, "exchange").encapsulation.key;
    last.extend([("S".into(), shared_key.into()), ("Z".into(), session_key.expose().into())]);
    assert_erased(&server, &last);

    // The control: the search does find the keys while they are live.
    assert!(eventually(|| (found(&server, &keys).len() == keys.len()).then_some(())).is_some());
    (0..COOKIE_KEY_WINDOW).for_each(|_| drop(state.rotate()));
    assert_erased(&server, &keys);
}

//! The server's log, under a stranger's replays and without a reader.

use crate::*;
use rustix::fs::OFlags;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::time::Instant;

/// Finishes an exchange, and sends its last query this many times more.
fn replay_query3(state: &State, server: SocketAddr, replays: usize) {
    let (_, [last, _]) = state.identity().exchange_with(server).packets.pop().unwrap();
    let wire = Wire::to(server);
    (0..replays).for_each(|_| drop(wire.ask(&last)));
}

#[test]
fn replays_are_counted_and_not_all_logged() {
    const REPLAYS: usize = 500;
    let (state, start) = (State::master(&[]), Instant::now());
    let server = state.start();
    replay_query3(&state, server.address, REPLAYS);
    state.rotate_under(&server);

    let log = server.log();
    let logged = log.matches("exchange finished").count();
    let counts = log.lines().filter_map(|line| line.split_once("left out of this log: "));
    let left_out: usize = counts.map(|(_, count)| count.parse::<usize>().unwrap()).sum();
    assert_eq!(logged + left_out, 1 + REPLAYS);
    assert!(logged as u64 <= 20 * (1 + start.elapsed().as_secs()), "{logged} lines");
}

#[test]
fn a_full_pipe_does_not_stop_the_server() {
    let state = State::master(&[]);
    let pipe = state.beside("log");
    succeeds(Command::new("mkfifo").arg(&pipe));
    let no_wait = OFlags::NONBLOCK.bits() as i32;
    let mut end = File::options().read(true).write(true).custom_flags(no_wait).open(&pipe).unwrap();
    let mut command = after_shell("exec 2>\"$LOG\"", &state.server(&[]));
    let _server = Process::start(command.env("LOG", &pipe));
    let mut lines = BufReader::new(end.try_clone().unwrap()).lines();
    let address = eventually(|| lines.next()?.ok()?.split_once("listening on ")?.1.parse().ok());

    while end.write(b".").is_ok() {}
    replay_query3(&state, address.unwrap(), 3);
}

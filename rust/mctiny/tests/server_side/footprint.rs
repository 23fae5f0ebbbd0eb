//! How little a server needs. The limits are for the release build, so `make test-system` runs these.

use crate::*;
use mctiny_spec::client::{accept_reply0, query_with_cookie};
use mctiny_spec::download;
use mctiny_spec::nonce::{Direction, Position};
use mctiny_spec::tunnel::control::{Order, OrderKind};
use mctiny_spec::tunnel::{self, NAME_BYTES};
use std::ops::Range;

fn anonymous_kib(server: &Daemon) -> u64 {
    let status = fs::read_to_string(server.proc("status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
    line.trim_end_matches("kB").trim().parse().unwrap()
}

#[test]
#[ignore = "for the release build"]
fn memory_is_within_a_mebibyte_and_the_same_after_100_000_abandoned_exchanges() {
    let state = State::with_keys(&[Identity::plain(DEFAULT, 0)]);
    let (keys, command) = (state.identity(), state.server(&["--query0-rate", "1000000"]));
    let (queries, key) =
        (Vec::from_iter((0..25).map(|at| keys.query0(&at.to_string()))), keys.opening("0").key);
    // Each gets an N and an E of its own, from a new port, and one of each burst goes on to a block.
    let abandon = |server: &Daemon, clients: Range<usize>| {
        for _ in clients.step_by(queries.len()) {
            let (wire, block) = (server.wire(), vec![1; DEFAULT.block_bytes()]);
            queries.iter().for_each(|query| wire.send(query));
            let replies: Vec<_> = queries.iter().map(|_| wire.receive()).collect();
            let first = accept_reply0(&keys.spec, &key, &replies[0]).unwrap();
            wire.ask(&query_with_cookie(&first, Position::Block(0, 0), &block));
        }
    };
    assert!(flat_size(&state, command, abandon) <= 1024);
}

#[test]
#[ignore = "for the release build"]
fn memory_is_within_a_mebibyte_throughout_a_flood_of_the_longest_runs() {
    let state = State::with_keys(&[Identity::plain(DEFAULT, 0)]);
    let server = Daemon::of(after_shell("ulimit -s 92", &state.server(&[])));
    state.identity().exchange_with(server.address);
    let client = state.open(&server);
    let runs = [client.block_query(0, 0), client.query0.clone(), vec![1; 30_000]]
        .map(|query| (query.repeat(64.min(65_000 / query.len())), query.len()));
    let sizes = (0..3000).map(|_| {
        runs.iter().for_each(|(run, step)| client.wire.send_run(run, *step));
        anonymous_kib(&server)
    });
    let most = sizes.max().unwrap();
    println!("RssAnon: at most {most} KiB");
    assert!(most <= 1024, "{most} KiB");
    client.receive(Position::Block(0, 0));
}

/// The packaged server is started in this way.
#[test]
#[ignore = "for the release build"]
fn memory_is_within_a_mebibyte_with_a_file_of_settings() {
    let keys = Identity::hybrid(DEFAULT);
    let state = State::with_keys(&[keys]);
    let (file, metrics) = (state.beside("server.toml"), state.beside("metrics"));
    let place = format!("state = {:?}\nhost = '127.0.0.1'\nport = 0", state.path);
    fs::write(&file, format!("[server]\n{place}\nrotate = true\nmetrics = {metrics:?}")).unwrap();
    let server = Daemon::of(after_shell("ulimit -s 92", mctiny("server", "--config").arg(file)));
    keys.exchange_with(server.address);
    let size = anonymous_kib(&server);
    println!("RssAnon: {size} KiB");
    assert!(size <= 1024, "{size} KiB");
}

/// The others have a plain identity, and `mctiny master` makes a hybrid one.
#[test]
#[ignore = "for the release build"]
fn memory_is_within_a_mebibyte_while_hybrid_clients_come_side_by_side() {
    let keys = Identity::hybrid(DEFAULT);
    let state = State::with_keys(&[keys]);
    let server = Daemon::of(after_shell("ulimit -s 92", &state.server(&[])));
    let (address, mut most) = (server.address, 0);
    std::thread::scope(|scope| {
        let client = || (0..4).for_each(|_| _ = keys.exchange_with(address));
        let clients = [(); 8].map(|()| scope.spawn(client));
        while !clients.iter().all(|client| client.is_finished()) {
            most = most.max(anonymous_kib(&server));
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
    });
    let most = most.max(anonymous_kib(&server));
    println!("RssAnon: at most {most} KiB");
    assert!(most <= 1024, "{most} KiB");
}

#[test]
#[ignore = "for the release build"]
fn every_set_runs_within_the_papers_stack_and_a_mebibyte() {
    for params in SETS {
        let (state, added) = (State::made(params, &[]), Identity::hybrid(params));
        let command = || after_shell("ulimit -s 92", &state.server(&["--rotate"]));
        let server = Daemon::of(command());
        state.identity().exchange_with(server.address);
        state.backdate(60);
        server.key_change(1);
        let alone = anonymous_kib(&server);
        state.add(added);
        server.logged(&added.name, 0);
        added.exchange_with(server.address);
        let size = anonymous_kib(&server);
        println!("{}: {alone} KiB, and {size} KiB with a second identity", params.name);
        // If its two files are seen one after the other, it is loaded twice, which leaves a gap.
        assert!(alone <= 1024 && size <= alone + 160, "{}: {alone}, {size} KiB", params.name);
        // At the start, it is the first thread that checks a hybrid identity.
        Daemon::of(command());
    }
}

#[test]
#[ignore = "for the release build"]
fn memory_is_within_a_mebibyte_and_the_same_after_100_000_sessions_and_as_many_chunks() {
    let state = State::with_keys(&[Identity::plain(DEFAULT, 0)]);
    assert!(flat_size(&state, state.server(&[]), talk(&state, OrderKind::Open)) <= 1024);
}

#[test]
#[ignore = "for the release build"]
fn forwarding_adds_a_fixed_amount_until_a_tunnel_is_opened() {
    let (state, back_end) = (State::with_keys(&[Identity::plain(DEFAULT, 0)]), BackEnd::new());
    let size = flat_size(&state, back_end.behind(&state), talk(&state, OrderKind::Probe));
    assert!(size <= 1024 + 256);
}

/// Each client gets a chunk, and sends a message, an order, and a packet of no tunnel.
fn talk(state: &State, kind: OrderKind) -> impl Fn(&Daemon, Range<usize>) {
    // On a slow machine the server rotates meanwhile, and a new key is in its file before it is served.
    let first_keys = state.copy();
    move |server, clients| {
        let (hash, wire) = (state.identity().hash, server.wire());
        let order = Order { kind, name: vec![1; NAME_BYTES], secret: [2; _], limit: 1232 };
        let stray = tunnel::seal(&[3; _], Direction::Query, 0, &[0x40; 1000]);
        for number in clients {
            let mut talker = Talker::new(&first_keys, &number.to_string());
            wire.ask(&download::query(&hash, number % 872 * 1200, &[0; _], 1232));
            talker.keep_alive(&wire);
            talker.ask(&wire, Some(&[1; 1000]));
            wire.send(&stray);
            wire.ask(&talker.order(&order).datagram);
        }
    }
}

/// The KiB that a server has, before and after the `load` of 100,000 clients.
fn flat_size(state: &State, command: Command, load: impl Fn(&Daemon, Range<usize>)) -> u64 {
    let server = Daemon::of(after_shell("ulimit -s 92", &command));
    state.identity().exchange_with(server.address);
    let [before, after] = [0..5000, 5000..105_000].map(|clients| {
        load(&server, clients);
        anonymous_kib(&server)
    });
    println!("RssAnon: {before} KiB, then {after} KiB");
    // The threads' blocks interleave by chance, which can move the heap's end by a few pages.
    assert!(after <= before + 32, "{before} KiB, then {after} KiB");
    before.max(after)
}

//! What a running server has given up.

use crate::support::client::{Client, Opening, exchange_with};
use crate::support::process::{Daemon, Process, server_command};
use crate::support::state::{State, names, snapshot};
use crate::support::{SMALL, eventually, pair};
use mctiny::confine::restrict_thread;
use mctiny::server::Role;
use mctiny_testkit::report_skipped;
use std::os::unix::fs::{MetadataExt, lchown};
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::{env, fs};

/// A line of each thread's status, once all of `count` threads are confined.
fn status_of_threads(server: &Daemon, count: usize, field: &str) -> Vec<String> {
    let read = |field: &str| -> Vec<_> {
        let value = |thread: String| {
            let status = fs::read_to_string(server.proc(&format!("task/{thread}/status"))).unwrap();
            let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
            line.split_whitespace().collect::<Vec<_>>().join(" ")
        };
        names(&server.proc("task")).into_iter().map(value).collect()
    };
    let confined = eventually(|| (read("Seccomp:") == vec!["2"; count]).then_some(()));
    assert!(confined.is_some(), "{}", server.process.log());
    read(field)
}

/// A worker that touched a file for an unknown key hash would kill the server.
#[test]
fn every_thread_is_confined_and_still_does_its_work() {
    let state = State::master(&[]);
    let server = Daemon::of(server_command(&state.path).args(["--workers", "2", "--rotate"]));
    assert_eq!(status_of_threads(&server, 4, "NoNewPrivs:"), ["1"; 4]);
    let client = Client::open(SMALL, server.address, &state.public_key(SMALL), "client");
    client.assert_dropped(&Opening::new(&pair(SMALL, 0).public, "stranger").query);
    state.backdate(60);
    server.key_change(1);
    exchange_with(SMALL, server.address, &state.public_key(SMALL));
    assert!(!server.process.log().contains("warning"), "{}", server.process.log());
}

/// The test runs itself as the child, which makes one call that its role does not need.
#[test]
fn a_call_outside_a_threads_role_kills_the_process() {
    const VARIABLE: &str = "MCTINY_TEST_CALL";
    if let Ok(call) = env::var(VARIABLE) {
        mctiny::memory::protect().unwrap();
        let socket = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
        let address = socket.local_addr().unwrap();
        let (role, call) = call.split_once(' ').unwrap();
        let roles =
            [("worker", Role::Worker), ("keeper", Role::Keeper), ("forwarder", Role::Forwarder)];
        restrict_thread(roles.iter().find(|(name, _)| *name == role).unwrap().1).unwrap();
        match call {
            "streams" => drop(std::net::TcpStream::connect(address)),
            "opens" => drop(fs::File::open("/")),
            "sends" => drop(socket.send_to(b"", address)),
            "binds" => drop(std::net::UdpSocket::bind("127.0.0.1:0")),
            "runs" => drop(Command::new("true").status()),
            _ => {}
        }
        std::process::exit(0);
    }
    let allowed = ["worker rests", "keeper opens", "forwarder sends"];
    let forbidden = ["worker opens", "worker binds", "worker runs", "keeper sends", "keeper runs"];
    let not_forwarding = ["forwarder opens", "forwarder streams", "forwarder runs"];
    for call in allowed.into_iter().chain(forbidden).chain(not_forwarding) {
        let mut child = Command::new(env::current_exe().unwrap());
        child.arg("a_call_outside_a_threads_role").stdout(std::process::Stdio::null());
        // The harness starts its thread before `protect` can limit the process to one heap.
        child.env("MALLOC_ARENA_MAX", "1");
        let status = Process::start(child.env(VARIABLE, call)).wait();
        let expected =
            if allowed.contains(&call) { (Some(0), None) } else { (None, Some(libc::SIGSYS)) };
        assert_eq!((status.code(), status.signal()), expected, "{call}");
    }
}

#[test]
fn root_becomes_the_directorys_owner() {
    for (group, expected) in [(4322, "4322"), (0, "65534")] {
        let state = State::master(&[]);
        let files = snapshot(state.parent.path()).into_keys().chain([String::new()]);
        let mut files = files.map(|name| state.parent.path().join(name));
        if files.any(|path| lchown(path, Some(4321), Some(group)).is_err()) {
            return report_skipped("only root can give files away");
        }
        let server = Daemon::of(server_command(&state.path).arg("--rotate"));
        let ids =
            ["Uid:", "Gid:", "Groups:", "CapPrm:"].map(|id| status_of_threads(&server, 3, id));
        let expected =
            [["4321"; 4].join(" "), [expected; 4].join(" "), String::new(), "0".repeat(16)];
        assert_eq!(ids, expected.map(|value| vec![value; 3]));
        state.backdate(60);
        let slot = server.key_change(1);
        assert_eq!(state.cookie(&slot.to_string()).metadata().unwrap().uid(), 4321);
        exchange_with(SMALL, server.address, &state.public_key(SMALL));
    }
}

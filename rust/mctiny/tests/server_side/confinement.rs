//! What a running server has given up.

use crate::*;
use mctiny::confine::restrict_thread;
use mctiny::server::{Event, Role, Server};
use mctiny::state::StateDir;
use rustix::net::{AddressFamily, SendFlags, SocketType, ipproto, sendmsg_addr};
use std::env;
use std::io::IoSlice;
use std::os::unix::net::{UnixDatagram, UnixStream};
use std::os::unix::process::ExitStatusExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicBool;

/// A line of each thread's status, once all of `count` threads are confined.
pub fn status_of_threads(server: &Daemon, count: usize, field: &str) -> Vec<String> {
    let read = |field: &str| -> Vec<_> {
        let value = |thread: String| {
            let status = fs::read_to_string(server.proc(&format!("task/{thread}/status"))).unwrap();
            let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
            line.split_whitespace().collect::<Vec<_>>().join(" ")
        };
        names(&server.proc("task")).into_iter().map(value).collect()
    };
    wait_until(|| read("Seccomp:") == vec!["2"; count]);
    read(field)
}

/// A worker that touched a file for an unknown key hash would kill the server.
#[test]
fn every_thread_is_confined_and_still_does_its_work() {
    let (state, server) = State::served(&["--workers", "2", "--rotate"]);
    assert_eq!(status_of_threads(&server, 4, "NoNewPrivs:"), ["1"; 4]);
    let client = state.open(&server);
    client.assert_dropped(&Identity::plain(SMALL, 0).query0("stranger"));
    state.backdate(60);
    server.key_change(1);
    state.identity().exchange_with(server.address);
    server.assert_never_logged("warning");
}

#[test]
fn so_is_the_forwarder() {
    let (state, services) = (State::master(&[]), Services::new());
    let clients = state.psk_folder(&[("client", &[201; 32])]);
    let server = Daemon::of(services.behind(&state).arg("--psk-dir").arg(&clients));
    assert_eq!(status_of_threads(&server, 4, "NoNewPrivs:"), ["1"; 4]);
    let mut command = Services::client(&state, server.address);
    let client = Daemon::of(command.arg("--psk").arg(clients.join("client")));
    let mut carried = services.through(&client);
    carried.pass("text", 100_000);
    carried.near.shutdown(std::net::Shutdown::Write).unwrap();
    assert_eq!(std::io::read_to_string(carried.far).unwrap(), "");
    assert_eq!(std::io::read_to_string(carried.near).unwrap(), "");
    fs::remove_file(clients.join("client")).unwrap();
    client.logged("will keep trying", 0);
    server.stop();
    server.assert_never_logged("warning");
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
        let roles = [Role::Worker, Role::CookieKeys, Role::Forwarder];
        restrict_thread(roles.into_iter().find(|it| format!("{it:?}") == role).unwrap()).unwrap();
        match call {
            "streams" => drop(std::net::TcpStream::connect(address)),
            "opens" => drop(fs::File::open("/")),
            "sends" => drop(socket.send_to(b"", address)),
            // As musl's `sendmmsg` does.
            "replies" => {
                let (bytes, mut none) = ([IoSlice::new(b"")], Default::default());
                sendmsg_addr(&socket, &address, &bytes, &mut none, SendFlags::empty()).unwrap();
            }
            "binds" => drop(std::net::UdpSocket::bind("127.0.0.1:0")),
            "listens" => drop(std::net::TcpListener::bind("127.0.0.1:0")),
            "pairs" => drop(UnixStream::pair().unwrap().0.set_nonblocking(true)),
            "local" => drop(UnixDatagram::unbound()),
            "raw" => drop(rustix::net::socket(AddressFamily::INET, SocketType::RAW, None)),
            "pings" => {
                drop(rustix::net::socket(
                    AddressFamily::INET,
                    SocketType::DGRAM,
                    Some(ipproto::ICMP),
                ));
            }
            "controls" => drop(rustix::io::ioctl_fionread(&socket)),
            "broadcasts" => drop(socket.set_broadcast(true)),
            "runs" => drop(Command::new("true").status()),
            _ => {}
        }
        std::process::exit(0);
    }
    for (role, allowed, forbidden) in [
        (
            "Worker",
            &["rests", "replies"][..],
            &["opens", "binds", "streams", "broadcasts", "runs"][..],
        ),
        ("CookieKeys", &["opens"], &["sends", "runs"]),
        (
            "Forwarder",
            &["sends", "replies", "binds", "streams", "pairs"],
            &["opens", "listens", "local", "raw", "pings", "controls", "runs"],
        ),
    ] {
        for call in [allowed, forbidden].concat() {
            let mut child = this_test("a_call_outside_a_threads_role");
            let status = Process::start(child.env(VARIABLE, format!("{role} {call}"))).wait();
            let expected =
                if allowed.contains(&call) { (Some(0), None) } else { (None, Some(libc::SIGSYS)) };
            assert_eq!((status.code(), status.signal()), expected, "{role} {call}");
        }
    }
}

/// The test runs itself as the child: a confined server whose callback panics in one of its threads.
#[test]
fn a_panic_in_a_confined_thread_is_told_and_unwinds() {
    const VARIABLE: &str = "MCTINY_TEST_PANIC";
    if let Ok(setting) = env::var(VARIABLE) {
        mctiny::memory::protect().unwrap();
        let (victim, path) = setting.split_once(' ').unwrap();
        let state = StateDir::open(path.as_ref()).unwrap();
        let mut server = Server::bind(&state, "127.0.0.1", 0, Backend::best(), drop).unwrap();
        let report = |event: Event| {
            if let Event::Started(role) = event {
                restrict_thread(role).unwrap();
                assert!(format!("{role:?}") != victim, "planted\nfault");
            }
        };
        let run = AssertUnwindSafe(move || server.run(&AtomicBool::new(false), report));
        // By now the server has been dropped, and so wiped.
        std::process::exit(if catch_unwind(run).is_err() { 7 } else { 0 });
    }
    let state = State::master(&[]);
    for (role, backtrace) in
        [("Worker", "0"), ("Worker", "full"), ("CookieKeys", "1"), ("Monitor", "1")]
    {
        let mut child = this_test("a_panic_in_a_confined_thread");
        child.env(VARIABLE, format!("{role} {}", state.path.display()));
        let log = Process::start(child.env("RUST_BACKTRACE", backtrace)).ends_with(7);
        assert_says(&log, &["mctiny: panicked at", "confinement.rs", "planted\\nfault"]);
    }
}

#[test]
fn root_becomes_the_directorys_owner() {
    for (group, expected) in [(4322, "4322"), (0, "65534")] {
        let state = State::master(&[]);
        if !state.give_to(4321, group) {
            return;
        }
        let server = Daemon::of(state.server(&["--rotate"]));
        let ids =
            ["Uid:", "Gid:", "Groups:", "CapPrm:"].map(|id| status_of_threads(&server, 3, id));
        let expected =
            [["4321"; 4].join(" "), [expected; 4].join(" "), String::new(), "0".repeat(16)];
        assert_eq!(ids, expected.map(|value| vec![value; 3]));
        state.backdate(60);
        let slot = server.key_change(1);
        assert_eq!(state.cookie(slot).metadata().unwrap().uid(), 4321);
        state.identity().exchange_with(server.address);
    }
}

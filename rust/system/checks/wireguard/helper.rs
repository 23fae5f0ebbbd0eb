//! The one process that may change an interface.

use super::network::{End, NO_KEY, PORT, SERVER, in_network};
use mctiny_testkit::{Daemon, Process, fails, mctiny, names, wait_until};
use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};
use rustix::process::{Pid, Signal, kill_process};
use std::fs;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;

fn socket_of(end: &End) -> (OwnedFd, SocketAddrUnix) {
    let socket =
        net::socket_with(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None);
    let address = SocketAddrUnix::new(format!("/run/mctiny-wireguard/{}.sock", end.interface));
    (socket.unwrap(), address.unwrap())
}

/// A helper as its units have it started: on a listening socket.
pub fn managed(end: &End) -> Process {
    let (socket, address) = socket_of(end);
    fs::create_dir_all("/run/mctiny-wireguard").unwrap();
    net::bind(&socket, &address).and_then(|()| net::listen(&socket, 4096)).unwrap();
    Process::with_log(end.around(&mctiny("wireguard", end.interface)).stdin(socket))
}

/// `command` without any capability, as under the packaged units.
pub fn without_rights(command: &Command) -> Command {
    let mut outer = Command::new("setpriv");
    outer.args(["--bounding-set=-all", "--inh-caps=-all"]).arg(command.get_program());
    outer.args(command.get_args());
    outer.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    outer
}

fn status(process: impl std::fmt::Display, field: &str) -> Option<String> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    Some(
        status.lines().find_map(|line| line.strip_prefix(field))?.split_whitespace().next()?.into(),
    )
}

pub fn helper_of(parent: &Process) -> Pid {
    let is_child = |pid: &String| status(pid, "PPid:") == Some(parent.pid().to_string());
    let children = Vec::from_iter(names(Path::new("/proc")).into_iter().filter(is_child));
    assert_eq!(children.len(), 1);
    Pid::from_raw(children[0].parse().unwrap()).unwrap()
}

#[test]
fn it_is_confined_and_keeps_one_right_while_the_server_gives_up_all() {
    in_network(|net| {
        let changes_user = net.state.give_to(4321, 4321);
        let (server, _client) = (net.start_server(), net.start_client(&[]));
        net.working_key(&[]);
        let helper = helper_of(&server);
        let fields = ["Seccomp:", "NoNewPrivs:", "CapPrm:"].map(|it| status(helper, it).unwrap());
        assert_eq!(fields, ["2", "1", "0000000000001000"]);
        let arguments = fs::read_to_string(format!("/proc/{helper}/cmdline")).unwrap();
        assert_eq!(arguments, "mctiny\0wireguard\0--\0wg-server\0");
        for thread in names(&server.proc("task")) {
            let fields = ["Seccomp:", "Uid:", "CapPrm:"].map(|it| status(&thread, it).unwrap());
            assert!(
                fields[0] == "2" && (!changes_user || fields[1..] == ["4321", &"0".repeat(16)])
            );
        }
    });
}

/// The check runs itself as the child, which makes one call under the helper's filter.
#[test]
fn a_call_outside_its_job_kills_it() {
    const VARIABLE: &str = "MCTINY_TEST_CALL";
    if let Ok(call) = std::env::var(VARIABLE) {
        let flags = SocketFlags::NONBLOCK | SocketFlags::CLOEXEC;
        let socket = |family, kind| net::socket_with(family, kind, flags, None).unwrap();
        mctiny::memory::protect()
            .and_then(|()| mctiny::confine::restrict_wireguard_helper())
            .unwrap();
        let local = socket(AddressFamily::UNIX, SocketType::STREAM);
        match &*call {
            "opens" => drop(fs::File::open("/")),
            "streams" => drop(socket(AddressFamily::INET, SocketType::STREAM)),
            "netlink" => drop(socket(AddressFamily::NETLINK, SocketType::RAW)),
            "controls" => drop(rustix::io::ioctl_fionread(&local)),
            "runs" => drop(Command::new("true").status()),
            _ => {}
        }
        std::process::exit(0);
    }
    for call in ["rests", "opens", "streams", "netlink", "controls", "runs"] {
        let mut child = Command::new(std::env::current_exe().unwrap());
        child.arg("a_call_outside_its_job_kills_it").env(VARIABLE, call);
        // The harness starts its thread before `protect` can limit the process to one heap.
        let status = Process::start(child.env("MALLOC_ARENA_MAX", "1")).wait();
        let killed = (None, Some(Signal::SYS.as_raw()));
        let expected = if call == "rests" { (Some(0), None) } else { killed };
        assert_eq!((status.code(), status.signal()), expected, "{call}");
    }
}

#[test]
fn it_ends_the_key_of_a_server_or_a_client_that_is_stuck() {
    in_network(|net| {
        let (server, client) = (net.start_server(), net.start_client(&["--every", "3"]));
        let old = net.working_key(&[]);
        let is_shut = || {
            let keys = [net.server.key(), net.device.key()];
            keys[0] != keys[1] && !keys.contains(&old) && !net.pings()
        };
        client.paused(|| server.paused(|| wait_until(is_shut)));
        net.working_key(&[]);
    });
}

#[test]
fn it_outwaits_a_wireguard_that_stalls_as_the_server_ends() {
    in_network(|net| {
        let (server, _client) = (net.start_server(), net.start_client(&[]));
        let key = net.working_key(&[]);
        net.server.daemon.as_ref().unwrap().paused(|| {
            server.logged("cannot keep the keys of wg-server", 0);
            server.stop();
        });
        net.server.key_after(&key);
    });
}

#[test]
fn neither_program_runs_on_without_it() {
    in_network(|net| {
        let (server, client) = (net.start_server(), net.start_client(&[]));
        let key = net.working_key(&[]);
        for program in [&*server, &client] {
            kill_process(helper_of(program), Signal::KILL).unwrap();
            assert!(program.ends_with(111).contains("the helper that sets the keys of"));
        }
        assert_ne!(net.device.key(), key);
        let _server = net.start_server();
        assert_ne!(net.server.key(), key);
    });
}

#[test]
fn programs_without_rights_use_a_service_managers_helper_which_outlasts_them() {
    in_network(|net| {
        fails(
            without_rights(&net.server_command()),
            &["as root", "mctiny-wireguard@wg-server.socket"],
        );
        let helpers = [managed(&net.server), managed(&net.device)];
        let client = without_rights(&net.client_command((SERVER, PORT), &[]));
        for is_last in [false, true] {
            let server = Daemon::of(without_rights(&net.server_command()));
            let client = Process::start(net.device.around(&client));
            let key = net.working_key(&[]);
            if is_last {
                helpers.iter().for_each(Process::stop);
            } else {
                [&*server, &client].iter().for_each(|program| program.signal(Signal::KILL));
            }
            assert_ne!(net.server.key_after(&key), net.device.key_after(&key));
        }
    });
}

#[test]
fn it_hangs_up_on_anything_but_a_request_and_on_ten_times_its_connections() {
    in_network(|net| {
        let helper = managed(&net.server);
        let connect = || {
            let (socket, address) = socket_of(&net.server);
            net::connect(&socket, &address).map(|()| UnixStream::from(socket)).unwrap()
        };
        let is_answered = |mut socket: &UnixStream, request: &[u8]| {
            socket.write(request).and_then(|_| socket.read(&mut [0; 100])).is_ok_and(|it| it > 0)
        };
        let end = [&[4][..], &[0; 72]].concat();
        for bad in [&end[..72], &[&end[..], &[0]].concat(), &[0; 73], &[5; 73], &[1; 9000]] {
            assert!(!is_answered(&connect(), bad));
        }
        let served = (0..2560).map(|_| connect()).filter(|socket| is_answered(socket, &end));
        let mut served = Vec::from_iter(served);
        assert_eq!(served.len(), 256);
        helper.logged("refused a connection", 0);
        served.pop();
        wait_until(|| is_answered(&connect(), &end));
        assert_eq!(net.server.key(), NO_KEY);
    });
}

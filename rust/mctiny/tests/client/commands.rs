//! `mctiny client` and `mctiny demo`, run as a user runs them.

use mctiny::Fingerprint;
use mctiny::params::{SETS, by_name};
use mctiny::{Backend, Key};
use mctiny_core::kernels::Hasher;
use mctiny_testkit::{LiveServer, SMALL, assert_says};
use mctiny_testkit::{Process, after_shell, binary, fails, mctiny, succeeds};
use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use std::fs;
use std::io::Read;
use std::net::UdpSocket;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;
use std::process::{Command, Stdio};
use tempfile::TempDir;

fn client(key_file: &Path, host: &str, port: u16) -> Command {
    let mut command = mctiny("client", key_file);
    command.args([host, &port.to_string()]);
    command
}

fn client_of(server: &LiveServer) -> Command {
    client(&server.state.key_file(), "127.0.0.1", server.address.port())
}

fn names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> =
        entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// The demo's output, with each run of spaces as one.
fn demo(arguments: &[&str]) -> String {
    let folder = TempDir::new().unwrap();
    let mut command = Command::new(binary());
    let output = command.arg("demo").args(arguments).env("TMPDIR", folder.path()).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    assert_eq!(names(folder.path()), [""; 0], "the identity is removed");
    String::from_utf8(output.stdout).unwrap().split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn the_hybrid_demo_prints_its_own_table() {
    let table = "0 query 810 1 810 reply 121 1 121 \
                 reopen query 1209 1 1209 reply 121 1 121 \
                 1 query 1226 952 1167152 reply 140 952 133280 \
                 fetch query 1224 1 1224 reply 1224 1 1224 \
                 2 query 1185 17 20145 reply 133 17 2261 \
                 deposit query 1209 1 1209 reply 192 1 192 \
                 combine query 450 1 450 reply 347 1 347 \
                 all queries 974 1192199 replies 974 137546";
    assert_says(&demo(&["--hybrid"]), &["(hybrid)", table, "same key"]);
}

#[test]
fn the_demo_prints_the_papers_table() {
    let table = "0 query 810 1 810 reply 121 1 121 \
                 1 query 1226 952 1167152 reply 140 952 133280 \
                 2 query 1185 17 20145 reply 133 17 2261 \
                 3 query 315 1 315 reply 315 1 315 \
                 all queries 971 1188422 replies 971 135977";
    let parts =
        ["mctiny6960119", Backend::best().name(), table, "retransmissions", "same key", "ms"];
    assert_says(&demo(&[]), &parts);
}

#[test]
fn an_interrupted_demo_leaves_no_keys() {
    let folder = TempDir::new().unwrap();
    let mut command = Command::new(binary());
    command.arg("demo").env("TMPDIR", folder.path()).stdout(std::process::Stdio::null());
    let mut demo = command.spawn().unwrap();
    while demo.try_wait().unwrap().is_none() {
        if !names(folder.path()).is_empty() {
            let pid = rustix::process::Pid::from_child(&demo);
            rustix::process::kill_process(pid, rustix::process::Signal::TERM).unwrap();
        }
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    demo.wait().unwrap();
    assert_eq!(names(folder.path()), [""; 0]);
}

#[test]
fn the_demo_finishes_at_every_set() {
    for params in SETS {
        let total = format!("all queries {} ", params.total_packets());
        let parts = [params.name, Backend::best().name(), &total, "same key"];
        assert_says(&demo(&["--params", params.name]), &parts);
    }
}

#[test]
fn the_key_goes_to_a_private_file_and_only_its_fingerprint_to_the_log() {
    let (server, folder) = (LiveServer::new(SMALL), TempDir::new().unwrap());
    let (file, mut keys) = (folder.path().join("key"), Vec::new());
    // The second run replaces the first one's key.
    for umask in ["umask 0", "umask 277"] {
        let mut command = client(&server.state.key_file(), "localhost", server.address.port());
        let log = succeeds(&mut after_shell(umask, command.arg("--key-out").arg(&file)));
        let key = Key::from_slice(&fs::read(&file).unwrap()).unwrap();
        assert!(server.holds(&key));
        assert_eq!(fs::metadata(&file).unwrap().mode() & 0o777, 0o600);
        assert_eq!(names(folder.path()), ["key"]);

        let fingerprint = Fingerprint::of(&key, &mut Hasher::new(Backend::best()).unwrap());
        assert_says(&log, &[&fingerprint.to_string(), SMALL.name]);
        let log = log.to_lowercase();
        assert!(key.expose().windows(4).all(|bytes| !log.contains(&hex::encode(bytes))), "{log}");
        assert!(!log.contains(['\r', '\x1b']), "no progress bar without a terminal");
        keys.push(key);
    }
    assert!(!keys[0].equals(&keys[1]));
}

/// The two ends of a new terminal.
fn terminal() -> (OwnedFd, OwnedFd) {
    let terminal = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    pty::grantpt(&terminal).and_then(|()| pty::unlockpt(&terminal)).unwrap();
    let device = pty::ptsname(&terminal, Vec::new()).unwrap();
    let device =
        rustix::fs::open(device, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())
            .unwrap();
    (terminal, device)
}

#[test]
fn a_dash_sends_the_key_down_a_pipe_and_never_to_a_terminal_or_an_open_file() {
    let (server, folder) = (LiveServer::new(SMALL), TempDir::new().unwrap());
    let mut command = client_of(&server);
    let output = command.args(["--key-out", "-"]).current_dir(&folder).output().unwrap();
    assert!(output.status.success() && server.holds(&Key::from_slice(&output.stdout).unwrap()));
    assert_eq!(names(folder.path()), [""; 0]);

    let (_terminal, device) = terminal();
    let mut refuses = |stdout: Stdio, cause| {
        let output = command.stdout(stdout).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!((output.status.code(), message.lines().count()), (Some(111), 1), "{message}");
        assert_says(&message, &[cause]);
    };
    refuses(device.into(), "a terminal");
    let (_, closed_pipe) = std::io::pipe().unwrap();
    refuses(closed_pipe.into(), "cannot write the key");
    fails(
        after_shell("umask 022; exec >key", &command).current_dir(&folder),
        &["open to every user"],
    );
    assert_eq!(fs::read(folder.path().join("key")).unwrap(), b"");
}

#[test]
fn a_terminal_shows_progress() {
    let ((terminal, device), server) = (terminal(), LiveServer::new(SMALL));
    let mut child = client_of(&server).env("TERM", "xterm").stderr(device).spawn().unwrap();
    let mut shown = Vec::new();
    // Linux ends the read with an error once the child has closed its side.
    let _ = fs::File::from(terminal).read_to_end(&mut shown);
    assert!(child.wait().unwrap().success());
    let bar = format!("] 0/{} replies", SMALL.total_packets());
    assert_says(&String::from_utf8_lossy(&shown), &[&bar, "key fingerprint"]);
}

#[test]
fn a_bad_key_path_is_reported_before_any_query_and_costs_no_file() {
    let (server, folder) = (LiveServer::new(SMALL), TempDir::new().unwrap());
    let listener = UdpSocket::bind("127.0.0.1:0").unwrap();
    fs::write(folder.path().join("notes"), "precious").unwrap();
    fs::create_dir(folder.path().join("folder")).unwrap();
    symlink("notes", folder.path().join("link")).unwrap();
    for (path, cause) in [
        ("missing/key", "No such file"),
        ("notes/key", "Not a directory"),
        ("notes", "not a session key"),
        ("link", "not a regular file"),
        ("folder", "not a regular file"),
        (".", "cannot name a file"),
        ("new/", "cannot name a file"),
        ("new/.", "cannot name a file"),
        (&"x".repeat(300), "too long"),
    ] {
        let mut command =
            client(&server.state.key_file(), "127.0.0.1", listener.local_addr().unwrap().port());
        fails(command.args(["--key-out", path]).current_dir(&folder), &[path, cause]);
    }
    assert_eq!(names(folder.path()), ["folder", "link", "notes"]);
    assert_eq!(fs::read(folder.path().join("notes")).unwrap(), b"precious");
    listener.set_nonblocking(true).unwrap();
    assert!(listener.recv(&mut [0]).is_err(), "a query was sent");
}

#[test]
fn a_failed_exchange_leaves_the_earlier_key() {
    let (server, other) = (LiveServer::new(SMALL), LiveServer::new(SMALL));
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("key"), [7; 32]).unwrap();
    let mut command = client(&other.state.key_file(), "127.0.0.1", server.address.port());
    command.args(["--key-out", "key", "--timeout", "0.3"]).current_dir(&folder);
    fails(&mut command, &["no reply", "0.3 s", "public key"]);
    assert_eq!(names(folder.path()), ["key"]);
    assert_eq!(fs::read(folder.path().join("key")).unwrap(), [7; 32]);
}

#[test]
fn a_mismatch_of_sets_is_named_or_suggested() {
    let server = LiveServer::new(by_name("mctiny460896-nopc").unwrap());
    let suggestion = ["set is mctiny460896 ", "--params mctiny460896-nopc"];
    fails(client_of(&server).args(["--timeout", "0.3"]), &suggestion);
    fails(client_of(&server).args(["--params", SMALL.name]), &["mctiny460896", SMALL.name]);
    succeeds(client_of(&server).args(["--params", "mctiny460896-nopc"]));
}

#[test]
fn bad_arguments_are_usage_errors() {
    let timeouts = ["0", "-1", "1e-30", "1e30", "nan", "inf", "1,5", "5s", ""];
    for timeout in timeouts {
        let mut command = client(Path::new("key"), "127.0.0.1", 1);
        let message = Process::start(command.args(["--timeout", timeout])).ends_with(100);
        assert_says(&message, &["--timeout", "positive number of seconds"]);
    }
    for renewal in ["9", "-10", "10.5", "1h", ""] {
        let mut command = client(Path::new("key"), "127.0.0.1", 1);
        command.args(["--listen", "127.0.0.1:0", "--renewal", renewal]);
        assert_says(&Process::start(&mut command).ends_with(100), &["--renewal", "at least 10"]);
    }
    let mut command = client(Path::new("key"), "127.0.0.1", 1);
    assert_says(&Process::start(command.args(["--renewal", "60"])).ends_with(100), &["--listen"]);
    let message = Process::start(&mut client(Path::new("key"), "127.0.0.1", 0)).ends_with(100);
    assert_says(&message, &["PORT"]);
    fails(&mut client(Path::new("/dev/zero"), "127.0.0.1", 1), &["/dev/zero", "device"]);
}

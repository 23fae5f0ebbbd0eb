//! `mctiny status`.

use crate::*;
use serde_json::{Value, json};
use std::net::UdpSocket;
use std::os::unix::process::CommandExt;

fn asker(state: &State) -> Command {
    state.command("status", &["--timeout", "600"])
}

fn servers(state: &State) -> Vec<Value> {
    let all: Value = serde_json::from_str(&output_of(asker(state).arg("--json"))).unwrap();
    all["servers"].as_array().unwrap().clone()
}

fn status(state: &State) -> Value {
    let [server] = servers(state).try_into().expect("one server");
    server
}

/// Each device's name, and the address of its last contact or `-`.
fn contacts(state: &State) -> String {
    let line = |it: &Value| {
        assert_eq!(it["last_contact_age_seconds"].is_u64(), it["last_address"].is_string());
        format!("{} {}", it["name"].as_str().unwrap(), it["last_address"].as_str().unwrap_or("-"))
    };
    Vec::from_iter(status(state)["devices"].as_array().unwrap().iter().map(line)).join(", ")
}

/// Sends a datagram from a new port, waits for a reply, and returns that port's address.
fn send(server: &Daemon, datagram: &[u8]) -> (SocketAddr, Vec<u8>) {
    let socket = BackEnd(UdpSocket::bind("127.0.0.9:0").unwrap());
    socket.0.send_to(datagram, server.address).unwrap();
    (socket.address(), socket.receive().0)
}

/// A fresh request of the device with this key, and where it came from.
fn speak(state: &State, server: &Daemon, key: usize) -> (SocketAddr, Vec<u8>) {
    let talker = Talker::named(state, numbered_key(key));
    server.wire().insist(|| talker.request(None, 0).datagram);
    let request = talker.ready(&server.wire()).request(Some(b"hello"), 0).datagram;
    (send(server, &request).0, request)
}

/// The servers and the askers that hold a lock on `secret/`.
fn locks_on(state: &State) -> usize {
    let secret = state.path.join("secret").metadata().unwrap();
    let (major, minor) = (rustix::fs::major(secret.dev()), rustix::fs::minor(secret.dev()));
    let file = format!(" {major:02x}:{minor:02x}:{} ", secret.ino());
    fs::read_to_string("/proc/locks").unwrap().matches(&file).count()
}

#[test]
fn it_shows_each_running_server_and_leaves_the_directory_as_it_was() {
    let state = State::master(&["--hybrid"]);
    fails(asker(&state), &["no server is running on"]);
    let before = [names(&state.path.join("secret")), names(&state.cookie_folder())];
    let first = Daemon::of(state.server(&["--workers", "2"]));
    state.identity().exchange_with(first.address);
    first.wire().send(b"noise");
    wait_until(|| status(&state)["counts"]["dropped"] == 1);
    let mut shown = status(&state);
    for field in ["uptime_seconds", "cookie_key_age_seconds"] {
        assert!(shown[field].take().is_u64(), "{field}");
    }
    assert!(shown["counts"]["exchanges"].take().as_u64() >= Some(1));
    let expected = json!({
        "addresses": [first.address.to_string()], "process": first.pid().as_raw_pid(),
        "version": env!("CARGO_PKG_VERSION"), "backend": Backend::best().name(), "workers": 2,
        "uptime_seconds": null, "set": SMALL.name,
        "identities": [{"hash": state.key_name(), "suite": "hybrid"}], "rotation": "fresh",
        "cookie_key_age_seconds": null, "serves": "anyone",
        "counts": {"exchanges": null, "requests": 0, "chunks": 0, "dropped": 1},
        "held": null, "records": [], "devices": [],
    });
    assert_eq!(shown, expected);
    let manual = fs::read_to_string(workspace_root().join("docs/status.md")).unwrap();
    expected.as_object().unwrap().keys().for_each(|it| assert_says(&manual, &[&format!("`{it}`")]));

    let second = Daemon::of(state.server(&["--psk"]).arg(state.psk_file("psk", [201; 32])));
    let text = output_of(asker(&state));
    let [one, two] = [&first, &second].map(|it| format!("server: {}\n  process: ", it.address));
    let identity = format!("\n  identity: {} (hybrid)\n", state.key_name());
    assert_says(&text, &[&one, &two, &identity, "serves: anyone", "serves: the holders of one"]);
    assert_eq!(names(&state.path.join("secret")), before[0]);
    let is_old = |name: &String| before[1].contains(name) || name.len() == 1;
    assert!(names(&state.cookie_folder()).iter().all(is_old));

    for (server, left) in [(first, 1), (second, 0)] {
        server.signal(Signal::KILL);
        server.wait();
        match left {
            0 => fails(asker(&state).arg("--json"), &["no server is running on"]),
            _ => assert_eq!(status(&state)["serves"], "shared_key"),
        }
    }
}

#[test]
fn only_a_fresh_request_is_a_contact_and_it_stays_with_its_name_and_key() {
    let state = State::master(&[]);
    let folder =
        state.psk_folder(&[("m", &numbered_key(1)), ("n", &numbered_key(2)), ("o", b"bad")]);
    let server = Daemon::of(state.server(&["--psk-dir"]).arg(&folder));
    Talker::named(&state, numbered_key(1)).keep_alive(&server.wire());
    assert_eq!(contacts(&state), "m -, n -");
    let (m, request) = speak(&state, &server, 1);
    assert!(!send(&server, &request).1.is_empty());
    assert_eq!(contacts(&state), format!("m {m}, n -"));
    let parts =
        ["device: m\n  last contact: ", &format!(" ago, from {m}\n"), "n\n  last contact: none"];
    assert_says(&output_of(asker(&state)), &parts);

    // Every place in the table changes, and both files are read again.
    let (n, _) = speak(&state, &server, 2);
    chmod(folder.join("m"), 0o400);
    write_secret(&folder.join("a"), &numbered_key(3));
    server.logged("client a", 0);
    assert_eq!(contacts(&state), format!("a -, m {m}, n {n}"));

    let draft = state.psk_file("draft", numbered_key(4));
    fs::rename(draft, folder.join("n")).unwrap();
    server.logged("no longer serving client n", 0);
    fs::remove_file(folder.join("m")).unwrap();
    server.logged("no longer serving client m", 0);
    write_secret(&folder.join("m"), &numbered_key(5));
    wait_until(|| contacts(&state) == "a -, m -, n -");
    let (n, _) = speak(&state, &server, 4);
    assert_eq!(contacts(&state), format!("a -, m -, n {n}"));
}

#[test]
fn it_shows_the_records_that_are_served() {
    let (state, sample) = (State::master(&[]), mctiny_testkit::records::Sample::Second);
    fs::create_dir(state.path.join("records")).unwrap();
    fs::write(state.path.join("records/web"), sample.bytes()).unwrap();
    let (_server, service) = (state.start(), sample.service_name().to_string());
    let end = mctiny::record::SignedRecord::from_bytes(&sample.bytes()).unwrap().record().not_after;
    assert_eq!(
        status(&state)["records"],
        json!([{"service": service, "serial": 2, "not_after": end}])
    );
    assert_says(&output_of(asker(&state)), &[&format!("  record: {service}, serial 2, until 2")]);
}

#[test]
fn a_device_that_runs_from_the_file_of_its_enrolment_shows_with_its_exported_key() {
    let state = State::master(&[]);
    let enrol = |name| {
        let mut add = mctiny("peer", "add");
        add.arg(&state.path).args([name, "--host", "127.0.0.1"]);
        String::from_utf8(add.output().unwrap().stdout).unwrap()
    };
    let (_, roof) = (enrol("cellar"), enrol("roof"));
    let server = Daemon::of(state.server(&["--key-dir"]).arg(state.beside("keys")));
    let roof = roof.replace("port = 12345", &format!("port = {}", server.address.port()));
    let file = state.psk_file("roof.toml", roof + "key-out = \"key\"\nevery = 3600\n");
    let mut client = mctiny("client", "--config");
    let _client = Process::start(client.arg(file).env("XDG_CACHE_HOME", state.beside("cache")));
    let has = |field: &str| [0, 1].map(|at| status(&state)["devices"][at][field].is_u64());
    wait_until(|| has("exported_key_age_seconds") == [false, true]);
    assert_eq!(has("last_contact_age_seconds"), [false, true]);
    assert_says(&output_of(asker(&state)), &["\n  exported key: "]);
}

#[test]
fn a_tunnels_packets_are_contacts() {
    let (state, services) = (State::master(&[]), Services::new());
    let folder = state.psk_folder(&[("roof", &[201; 32])]);
    let server = Daemon::of(services.behind(&state).arg("--psk-dir").arg(&folder));
    let client =
        Daemon::of(Services::client(&state, server.address).arg("--psk").arg(folder.join("roof")));
    let mut carried = services.through(&client);
    carried.pass("first", 10);
    let held = &status(&state)["held"];
    assert!(held["tunnels"].as_u64() >= Some(1) && held["streams"] == 1, "{held}");
    let age = || status(&state)["devices"][0]["last_contact_age_seconds"].as_u64().unwrap();
    let requests = || status(&state)["counts"]["requests"].clone();
    // A round in which the client has sent a request shows nothing.
    wait_until(|| {
        client.paused(|| wait_until(|| age() >= 3));
        let before = requests();
        carried.pass("again", 10);
        age() < 3 && requests() == before
    });
}

#[test]
fn stuck_readers_hold_up_neither_the_server_nor_another_reader_of_100_000_devices() {
    let (state, parent) = (State::master(&[]), roomy_folder());
    let folder = parent.path().join("clients");
    write_numbered_keys(&folder, 0..100_000);
    let server = Daemon::of(state.server(&["--psk-dir"]).arg(&folder));
    // They are more than the server writes to at once.
    let _stuck = server.paused(|| {
        let stuck = [(); 6].map(|()| Process::start(asker(&state)));
        wait_until(|| locks_on(&state) == 1 + stuck.len());
        stuck.iter().for_each(|it| it.signal(Signal::STOP));
        stuck
    });
    fs::remove_file(folder.join("client-000007")).unwrap();
    server.logged("no longer serving client client-000007", 0);
    let (last, _) = speak(&state, &server, 99_999);
    // On a slow machine, it can be taken for one of those.
    let text = eventually(|| asker(&state).output().ok().filter(|it| it.status.success()));
    let text = String::from_utf8(text.expect("a report").stdout).unwrap();
    let expected = (0..100_000).filter(|&it| it != 7).map(|it| format!("client-{it:06}"));
    assert!(text.lines().filter_map(|line| line.strip_prefix("device: ")).eq(expected));
    assert!(text.ends_with(&format!("from {last}\n")) && text.contains("serves: 99999 devices"));
}

#[test]
fn an_asker_that_is_ended_leaves_no_pipe_and_that_of_a_killed_one_does_no_harm() {
    let (state, server) = State::served(&[]);
    let pipes = || {
        Vec::from_iter(names(&state.cookie_folder()).into_iter().filter(|it| it.contains("status")))
    };
    for (signal, left) in [(Signal::TERM, 0), (Signal::KILL, 1)] {
        server.paused(|| {
            let asker = Process::start(asker(&state));
            wait_until(|| locks_on(&state) == 2);
            asker.signal(signal);
            assert_eq!((asker.wait().code(), pipes().len()), (None, left));
        });
    }
    assert!(!state.rotate().contains("status"));
    let mut touch = Command::new("touch");
    succeeds(touch.args(["-d", "2001-01-01"]).args(pipes()).current_dir(state.cookie_folder()));
    status(&state);
    assert_eq!(pipes(), [""; 0]);
}

#[test]
fn a_server_that_is_stopped_is_told_from_one_that_dies() {
    let (state, server) = State::served(&[]);
    server.paused(|| {
        fails(
            state.command("status", &["--timeout", "0.3"]),
            &["is running, but has not answered"],
        );
    });
    let waiting = server.paused(|| {
        let waiting = Process::start(asker(&state));
        wait_until(|| locks_on(&state) == 2);
        server.signal(Signal::KILL);
        waiting
    });
    assert_says(&waiting.ends_with(111), &["no server is running"]);
}

#[test]
fn it_needs_no_short_path_and_no_writable_secret_and_follows_a_restored_one() {
    let state = State::master(&[]);
    let long = state.beside(&["x".repeat(200), "y".repeat(200)].join("/"));
    fs::create_dir_all(long.parent().unwrap()).unwrap();
    symlink(&state.path, &long).unwrap();
    let server = Daemon::of(mctiny("server", &long).args(["127.0.0.1", "0"]));
    let is_shown = |mut command: Command, server: &Daemon| {
        let output = String::from_utf8(command.output().unwrap().stdout).unwrap();
        output.contains(&format!("server: {}\n", server.address))
    };
    assert!(is_shown(mctiny("status", &long), &server));

    let (secret, old) = (state.path.join("secret"), state.beside("old"));
    succeeds(Command::new("cp").arg("-a").args([&secret, &old]));
    let (here, flags) = (rustix::fs::CWD, rustix::fs::RenameFlags::EXCHANGE);
    rustix::fs::renameat_with(here, &secret, here, &old, flags).unwrap();
    wait_until(|| is_shown(asker(&state), &server));

    // The cookie keys are inside `secret/` here, so this server can write nowhere.
    let Some(command) = read_only(&secret, &state.server(&[])) else { return };
    let server = Daemon::of(command);
    assert!(is_shown(asker(&state), &server));
    assert!(is_shown(read_only(&state.cookie_folder(), &asker(&state)).unwrap(), &server));
    fails(read_only(&secret, &asker(&state)).unwrap(), &["Read-only", "must be writable"]);

    let memory = state.beside("memory");
    fs::rename(state.cookie_folder(), &memory).unwrap();
    symlink(memory, state.cookie_folder()).unwrap();
    assert!(is_shown(read_only(&secret, &asker(&state)).unwrap(), &server));
}

#[test]
fn the_owner_and_root_can_ask_and_no_other_user() {
    let state = State::master(&[]);
    if !state.give_to(4321, 4321) {
        return;
    }
    let (program, server) = (state.beside("mctiny"), state.start());
    // Another test's child could inherit a copy that this process writes, and keep it from running.
    succeeds(Command::new("cp").arg(binary()).arg(&program));
    let as_user = |user| {
        let mut command = Command::new(&program);
        command.arg("status").arg(&state.path).args(["--timeout", "600"]).uid(user).gid(user);
        Process::start(command)
    };
    for asker in [as_user(0), as_user(4321)] {
        asker.ends_with(0);
        assert_says(&asker.output(), &[&server.address.to_string()]);
    }
    assert_says(&as_user(4322).ends_with(111), &["Permission denied", "user 4322"]);
}

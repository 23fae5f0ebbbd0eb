//! `mctiny peer`, and what a server makes of enrolled devices.

use crate::*;
use std::process::Stdio;

const WIREGUARD: [&str; 2] = [
    "AQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQE=",
    "/wICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgI=",
];

fn peer(state: &State, action: &str, arguments: &[&str]) -> Command {
    state.action(["peer", action], arguments)
}

fn folder(state: &State) -> PathBuf {
    state.path.join("secret/peers")
}

/// Returns the configuration, and the hints.
#[track_caller]
fn enrol(state: &State, arguments: &[&str]) -> (String, String) {
    let run = Process::start(peer(state, "add", arguments));
    let hints = run.ends_with(0);
    (run.output(), hints)
}

#[track_caller]
fn value(configuration: &str, key: &str) -> String {
    let table = toml::de::DeTable::parse(configuration).unwrap().into_inner();
    let found = table["client"].get_ref().get(key).unwrap_or_else(|| panic!("no {key}"));
    found.get_ref().as_str().unwrap().into()
}

/// A client with what this configuration says of the keys.
fn device(state: &State, server: &Daemon, configuration: &str) -> Command {
    let mut client = state.client(value(configuration, "key"), server.address);
    client.args(["--params", &value(configuration, "params"), "--psk"]);
    client.arg(state.psk_file("psk", value(configuration, "preshared-key")));
    client
}

fn anyone(state: &State, server: &Daemon) -> Command {
    state.client(state.key_file(), server.address)
}

/// `witness` is served meanwhile, so the silence is no accident.
#[track_caller]
fn assert_refuses(state: &State, server: &Daemon, stranger: Talker, witness: [u8; 32]) {
    let wire = server.wire();
    wire.insist(|| Talker::named(state, witness).request(None, 0).datagram);
    let request = stranger.request(None, 0);
    Talker::named(state, witness).assert_dropped(&server.wire(), &request.datagram);
}

#[test]
fn an_enrolled_device_is_served_with_no_flag_until_it_is_removed() {
    let state = State::master(&[]);
    let (roof, hints) = enrol(&state, &["roof", "--host", "gw.example", "--port", "443"]);
    let key = fs::read_to_string(folder(&state).join("roof")).unwrap();
    let expected = format!(
        "[client]\nkey = \"{}\"\nhost = \"gw.example\"\nport = 443\nparams = \"{}\"\n\
         preshared-key = \"{}\"\n",
        state.key_name(),
        SMALL.name,
        key.trim()
    );
    assert_eq!(roof, expected);
    assert!(!hints.contains(key.trim()));
    assert_says(&hints, &["only enrolled devices"]);
    assert_eq!(snapshot(&state.path)["secret/peers"].0, 0o700);
    assert_eq!(snapshot(&folder(&state)), [("roof".into(), (0o600, key.into_bytes()))].into());
    assert_says(&output_of(state.command("check", &[])), &["client:      roof"]);

    let server = state.start();
    succeeds(device(&state, &server, &roof));
    fs::hard_link(folder(&state).join("roof"), state.beside("link")).unwrap();
    server.logs_after("no longer serving client roof", || {
        assert_says(&succeeds(peer(&state, "remove", &["roof"])), &["no device left"])
    });
    assert_eq!(fs::read(state.beside("link")).unwrap(), [0; 45]);

    let server = state.start();
    server.logged("holds no device", 0);
    for mut client in [anyone(&state, &server), device(&state, &server, &roof)] {
        assert_says(
            &Process::start(client.args(["--timeout", "0.5"])).ends_with(111),
            &["no reply"],
        );
    }
    server.assert_never_logged("exchange finished");
}

#[test]
fn a_server_that_serves_anyone_follows_the_first_enrolment() {
    let (state, server) = State::served(&[]);
    succeeds(anyone(&state, &server));
    let (roof, _) = enrol(&state, &["roof"]);
    server.logged("serving only enrolled devices", 0);
    succeeds(device(&state, &server, &roof));
    write_secret(&folder(&state).join("cellar"), &[202; 32]);
    assert_refuses(&state, &server, Talker::new(&state, "anyone"), [202; 32]);
    server.logs_after("no longer serving client roof", || {
        succeeds(peer(&state, "remove", &["roof"]))
    });
    server.assert_never_logged("warning");
}

#[test]
fn other_keys_beside_enrolled_devices_are_never_passed_over_in_silence() {
    let state = State::master(&[]);
    let paths = [state.psk_file("psk", [201; 32]), state.psk_folder(&[("old", &[202; 32])])];
    for (flag, path) in ["--psk", "--psk-dir"].into_iter().zip(&paths) {
        let flags = [flag, path.to_str().unwrap()];
        let server = Daemon::of(state.server(&flags));
        assert_says(&enrol(&state, &["roof"]).1, &["restarted without"]);
        let fault = format!("a server with {flag} leaves out");
        server.logged(&fault, 0);
        fails(state.server(&flags), &[&fault]);
        fails(state.command("check", &flags), &[&fault]);
        Daemon::of(state.server(&[]).arg("--psk-dir").arg(folder(&state).join(".")));
        succeeds(peer(&state, "remove", &["roof"]));
    }
}

#[test]
fn a_folder_of_devices_that_cannot_be_read_stops_the_server() {
    let state = State::master(&[]);
    symlink("nowhere", folder(&state)).unwrap();
    fails(state.server(&[]), &["secret/peers"]);
}

#[test]
fn another_folder_is_changed_in_place_of_the_directorys_own() {
    let state = State::master(&[]);
    let other = state.beside("other");
    let flags = ["--psk-dir", other.to_str().unwrap()];
    fails(peer(&state, "list", &flags), &["other"]);
    let (roof, hints) = enrol(&state, &[&["roof"], &flags[..]].concat());
    assert_says(&hints, &["needs --psk-dir"]);
    assert!(!folder(&state).exists());
    assert_eq!(output_of(peer(&state, "list", &flags)), "roof\n");
    let server = Daemon::of(state.server(&flags));
    succeeds(device(&state, &server, &roof));
}

#[test]
fn a_wireguard_key_is_one_devices_and_is_not_inherited() {
    let state = State::master(&[]);
    let ([first, second], list) = (WIREGUARD, || output_of(peer(&state, "list", &[])));
    let interface = format!("wg0:{second}");
    let (roof, _) =
        enrol(&state, &["roof", "--wireguard", first, "--client-wireguard", &interface]);
    assert_eq!(value(&roof, "wireguard"), interface);
    let record = folder(&state).join(".wireguard/roof");
    assert_eq!(fs::read_to_string(&record).unwrap(), format!("{first}\n"));
    fails(peer(&state, "add", &["cellar", "--wireguard", first]), &["\"roof\" has that"]);
    enrol(&state, &["cellar"]);
    fails(peer(&state, "set", &["cellar", "--wireguard", first]), &["\"roof\" has that"]);
    fails(peer(&state, "set", &["attic", "--wireguard", second]), &["no device named \"attic\""]);
    succeeds(peer(&state, "set", &["cellar", &format!("--wireguard={second}")]));
    assert_eq!(list(), format!("cellar {second}\nroof {first}\n"));

    fs::write(&record, format!("\u{feff} {first}\r\n\r\n")).unwrap();
    succeeds(peer(&state, "set", &["cellar", "--no-wireguard"]));
    assert_eq!(list(), format!("cellar\nroof {first}\n"));
    fs::remove_file(folder(&state).join("roof")).unwrap();
    enrol(&state, &["roof"]);
    assert_eq!(list(), "cellar\nroof\n");

    succeeds(peer(&state, "set", &["roof", "--wireguard", first]));
    fs::remove_file(folder(&state).join("roof")).unwrap();
    succeeds(peer(&state, "set", &["cellar", "--wireguard", first]));
    succeeds(peer(&state, "remove", &["cellar"]));
    let records = snapshot(&folder(&state).join(".wireguard"));
    let [digits] = Vec::from_iter(records.into_keys()).try_into().unwrap();
    let revoked = fs::read_to_string(folder(&state).join(".wireguard").join(digits)).unwrap();
    assert_eq!((revoked.trim(), &*list()), (first, ""));
}

#[test]
fn a_refused_enrolment_prints_nothing_and_changes_nothing() {
    let state = State::master(&[]);
    let refuse = |arguments: &[&str], status, part| {
        let (before, run) = (snapshot(&state.path), Process::start(peer(&state, "add", arguments)));
        assert_says(&run.ends_with(status), &[part]);
        assert_eq!((run.output(), snapshot(&state.path)), (String::new(), before));
    };
    for name in ["", "../x", "roof.psk", "README", &"n".repeat(65)] {
        refuse(&[name], 100, "cannot be a device's name");
    }
    refuse(&["roof", "--wireguard", &WIREGUARD[0][1..]], 100, "wg pubkey");
    refuse(&["roof", "--host", "gw.example:1"], 111, "is not a host");
    refuse(&["roof", "--listen", "nonsense"], 100, "nonsense");
    refuse(&["roof", "--key", "a\nb"], 100, "one word");
    refuse(&["roof", "--key", "gateway"], 111, "neither a hash");
    refuse(&["roof", "--key", "mctiny:abc"], 111, "authority");
    let (key, flag) = (WIREGUARD[0], |name| format!("--client-wireguard={name}:{}", WIREGUARD[1]));
    refuse(&["roof", "--wireguard", key, &flag("a/b")], 100, "interface");
    refuse(&["roof", "--wireguard", key, &flag("wg0"), "--listen", "[::1]:7"], 100, "--listen");
    refuse(&["roof", "--key", &"0".repeat(64)], 111, "has no identity");
    refuse(&["roof", "--key", &state.key_name()[1..]], 111, "64 hex digits");
    enrol(&state, &["roof"]);
    refuse(&["roof"], 111, "already exists");
    fails(peer(&state, "remove", &["rof"]), &["no device named \"rof\""]);
}

#[test]
fn the_configuration_reaches_a_private_file_or_nothing_is_enrolled() {
    let state = State::master(&[]);
    let run = |output: Stdio| Process::with_log(peer(&state, "add", &["roof"]).stdout(output));
    let path = state.beside("roof.toml");
    fs::write(&path, "").unwrap();
    let message = run(File::open(&path).unwrap().into()).ends_with(111);
    assert_says(&message, &["standard output", "not enrolled"]);
    assert!(!folder(&state).exists());

    chmod(&path, 0o644);
    run(File::create(&path).unwrap().into()).ends_with(0);
    assert_eq!(path.metadata().unwrap().mode() & 0o777, 0o600);
    assert_eq!(value(&fs::read_to_string(path).unwrap(), "key"), state.key_name());
}

#[test]
fn the_newest_hybrid_identity_is_named_unless_the_operator_chooses() {
    let [old, new] = [0, 1].map(|number| Identity::plain(SMALL, number));
    let state = State::with_keys(&[old, new]);
    let backdate = |identity: &Identity| {
        let file = File::open(state.secret(&identity.name)).unwrap();
        file.set_modified(std::time::UNIX_EPOCH).unwrap()
    };
    backdate(old);
    let (configuration, hints) = enrol(&state, &["a"]);
    assert_eq!(value(&configuration, "key"), new.name);
    assert_says(&hints, &["of 2 identities", &new.name]);
    let hybrid = Identity::hybrid(SMALL);
    state.add(hybrid);
    backdate(hybrid);
    let chosen = |arguments: &[&str]| value(&enrol(&state, arguments).0, "key");
    assert_eq!(chosen(&["b"]), hybrid.name);
    assert_eq!(chosen(&["c", "--key", &old.name.to_uppercase()]), old.name);
    let service = mctiny_testkit::records::Sample::First.service_name().to_string();
    assert_eq!(chosen(&["d", "--key", &service]), service);
}

#[test]
fn of_enrolments_at_once_only_one_gets_a_name_or_a_wireguard_key() {
    let state = State::master(&[]);
    let runs = ["a", "a", "b", "c"]
        .map(|name| Process::start(peer(&state, "add", &[name, "--wireguard", WIREGUARD[0]])));
    let [winner] = Vec::from_iter(runs.iter().filter(|run| run.wait().success()))[..] else {
        panic!("not exactly one has succeeded");
    };
    let [_, name] = names(&folder(&state)).try_into().unwrap();
    let key = fs::read_to_string(folder(&state).join(name)).unwrap();
    assert_eq!(value(&winner.output(), "preshared-key"), key.trim());
}

#[test]
fn a_long_list_is_in_order_and_names_the_keys_that_are_bad() {
    let (state, many) = (State::master(&[]), roomy_folder());
    write_numbered_keys(many.path(), 0..5000);
    chmod(many.path().join("client-000007"), 0o644);
    fs::write(many.path().join("notes.txt"), "").unwrap();
    let run = Process::start(peer(&state, "list", &["--psk-dir"]).arg(many.path()));
    assert_says(&run.ends_with(0), &["client-000007\" is world-readable"]);
    assert!(run.output().lines().eq((0..5000).map(|number| format!("client-{number:06}"))));
}

#[test]
fn root_enrols_as_the_directorys_owner() {
    let (state, roots) = (State::master(&[]), tempfile::tempdir().unwrap());
    if !state.give_to(4321, 4322) {
        return;
    }
    chmod(roots.path(), 0o755);
    symlink(roots.path(), folder(&state)).unwrap();
    fails(peer(&state, "add", &["roof"]), &["user 4321"]);
    assert!(names(roots.path()).is_empty());
    fs::remove_file(folder(&state)).unwrap();
    enrol(&state, &["roof", "--wireguard", WIREGUARD[0]]);
    for name in ["", "roof", ".wireguard", ".wireguard/roof"] {
        assert_eq!(folder(&state).join(name).metadata().unwrap().uid(), 4321);
    }
}

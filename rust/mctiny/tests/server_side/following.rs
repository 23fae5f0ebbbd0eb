//! `mctiny client AUTHORITY`, and the library's `Follower`.

use crate::*;
use mctiny::client::{Connection, Fetch, Follower, Options, RecordEvent};
use mctiny_testkit::directory::{MockDirectory, with_serial};
use mctiny_testkit::link::Faults;
use mctiny_testkit::records::{A_YEAR_LATER, Draft, Sample, Signer};
use std::collections::HashSet;
use std::sync::{Barrier, mpsc};
use std::time::{Instant, UNIX_EPOCH};

fn draft(serial: u64, identities: &[[u8; 32]], server: SocketAddr) -> Draft {
    let addresses = vec![server.to_string()];
    Draft { serial, identities: identities.into(), addresses, ..Draft::default() }
}

fn cached(cache: &Path) -> PathBuf {
    cache.join(hex::encode(Sample::First.service_name().record_name()) + ".record")
}

fn fetch(cache: &Path) -> Fetch {
    let (cache, poll_interval) = (Some(cache.into()), Duration::from_secs(1));
    Fetch { cache, timeout: PATIENCE, poll_interval, ..Fetch::default() }
}

/// A follower of the samples' service, and its warnings.
fn follow(fetch: &Fetch, directory: SocketAddr) -> (Follower, mpsc::Receiver<String>) {
    let (sender, warnings) = mpsc::channel();
    let report = move |event| {
        if let RecordEvent::Warning(fault) = event {
            let _ = sender.send(fault.to_string());
        }
    };
    let directory = directory.to_string().parse().unwrap();
    (fetch.follow(&Sample::First.service_name(), &directory, report).unwrap(), warnings)
}

fn serial(follower: &Follower) -> Option<u64> {
    follower.record().ok().map(|signed| signed.record().serial)
}

#[track_caller]
fn await_warning(warnings: &mpsc::Receiver<String>, part: &str) {
    while !warnings.recv_timeout(PATIENCE).expect(part).contains(part) {}
}

#[test]
fn an_authority_is_enough_over_a_narrow_lossy_path_and_then_without_the_directory() {
    let (state, server) = State::served(&[]);
    let signer = Signer::new("ours");
    // The server lacks the first identity.
    let draft = draft(1, &[[9; 32], state.identity().hash], server.address);
    let record = signer.sign(&Draft { service: "web.example".into(), ..draft });
    let (directory, name) =
        (MockDirectory::new(&record), signer.service("web.example").to_string());
    let timeout = PATIENCE.as_secs().to_string();

    let narrow = |packet: Packet| (packet.bytes.len() <= 548).then_some(packet);
    let log = relay::through(directory.address, narrow, |path| {
        relay::impaired(path, Faults::round_trip(20).with_loss(0.2), 0, |path| {
            let mut command = state.client(name.to_uppercase(), path);
            succeeds(command.args(["--timeout", &timeout, "--key-out"]).arg(state.beside("key")))
        })
    });
    assert_says(&log, &[&format!("new record of {name}, serial 1"), &server.address.to_string()]);
    assert_eq!(fs::read(state.beside("key")).unwrap().len(), 32);
    server.logged("exchange finished", 0);

    // A file of settings takes the authority for no path, although it has a dot.
    directory.hand_out(&[]);
    let (settings, port) = (state.beside("client.toml"), directory.address.port());
    let text = format!("[client]\nkey = {name:?}\nhost = '127.0.0.1'\nport = {port}\n");
    fs::write(&settings, text + &format!("timeout = {timeout}")).unwrap();
    let mut command = mctiny("client", "--config");
    let log = succeeds(command.arg(settings).env("XDG_CACHE_HOME", state.beside("cache")));
    assert_says(&log, &["warning: the directory", "exchange finished"]);

    let mut ping = mctiny("ping", &name);
    ping.args(["127.0.0.1", &port.to_string(), "--timeout", &timeout]);
    let ping = Process::start(ping.env("XDG_CACHE_HOME", state.beside("cache")));
    ping.ends_with(0);
    assert_says(&ping.output(), &[&server.address.to_string(), &state.key_name(), "serial 1"]);
}

#[test]
fn each_refusal_is_one_line_that_names_its_cause_and_nothing_is_kept() {
    let (state, name) = (State::unmade(SMALL), Sample::First.service_name().to_string());
    let first = Sample::First.bytes();
    let cases: [(_, &[_]); _] = [
        (Sample::Expired.bytes(), &["expired at 2021-01-01", "must sign a new record"]),
        (
            Sample::Early.bytes(),
            &["not valid before 2190-01-01", "this machine's clock", "--no-clock"],
        ),
        (with_serial(&first, 2), &["forged"]),
        (first[..5000].into(), &["cut short"]),
        (Sample::Theirs.bytes(), &["another authority"]),
    ];
    for (bytes, parts) in cases {
        let directory = MockDirectory::new(&bytes);
        let mut command = state.client(&name, directory.address);
        let parts = [parts, &["no valid record", &name]].concat();
        fails(command.args(["--timeout", &PATIENCE.as_secs().to_string()]), &parts);
    }
    let silent = MockDirectory::new(&[]);
    fails(state.client(&name, silent.address).args(["--timeout", "0.2"]), &["has not handed out"]);
    fails(state.client(&name[..name.len() - 1], silent.address), &["is not an authority"]);
    let mut command = state.client("ab".repeat(32), silent.address);
    fails(command.args(["--poll", "5"]), &["--poll is only for service records"]);
    assert!(!state.beside("cache").exists());
}

#[test]
fn without_a_clock_an_expired_record_serves_and_its_serial_number_binds_a_client_with_one() {
    let (state, server) = State::served(&[]);
    let (signer, draft) = (Signer::new("ours"), draft(3, &[state.identity().hash], server.address));
    let directory = MockDirectory::new(&signer.sign(&Draft { not_after: A_YEAR_LATER, ..draft }));
    let client = || {
        let mut command = state.client(signer.authority.to_string(), directory.address);
        command.args(["--timeout", &PATIENCE.as_secs().to_string()]);
        command
    };
    succeeds(client().arg("--no-clock"));
    directory.hand_out(&Sample::Second.bytes());
    fails(client(), &["serial 3, expired at", "has serial 2, and so is older"]);
    assert_says(&succeeds(client().arg("--no-clock")), &[&server.address.to_string()]);
}

#[test]
fn a_restart_never_goes_back_and_a_damaged_or_foreign_file_is_not_believed() {
    let cache = tempfile::tempdir().unwrap();
    let (fetch, file) = (fetch(cache.path()), cached(cache.path()));
    let directory = MockDirectory::new(&Sample::Second.bytes());
    assert_eq!(serial(&follow(&fetch, directory.address).0), Some(2));
    for other in [Sample::First, Sample::Twin, Sample::Expired, Sample::Early] {
        directory.hand_out(&other.bytes());
        let (follower, _) = follow(&fetch, directory.address);
        wait_until(|| directory.looks() >= 2);
        assert!(follower.record().unwrap().as_bytes() == Sample::Second.bytes());
        assert!(fs::read(&file).unwrap() == Sample::Second.bytes());
    }

    directory.hand_out(&Sample::Second.bytes());
    let forged = with_serial(&Sample::Second.bytes(), 9);
    for (bytes, cause) in [(forged, "forged"), (Sample::Theirs.bytes(), "another service")] {
        fs::write(&file, bytes).unwrap();
        let (follower, warnings) = follow(&fetch, directory.address);
        assert_eq!(serial(&follower), Some(2));
        await_warning(&warnings, cause);
        assert!(fs::read(&file).unwrap() == Sample::Second.bytes());
    }
}

#[test]
fn followers_that_share_a_cache_all_end_with_the_highest_serial_number() {
    let samples = [Sample::Early, Sample::First, Sample::Second, Sample::Twin, Sample::Expired];
    let directories = samples.map(|sample| MockDirectory::new(&sample.bytes()));
    for _ in 0..3 {
        let (cache, start) = (tempfile::tempdir().unwrap(), Barrier::new(samples.len()));
        let fetch = Fetch { has_clock: false, ..fetch(cache.path()) };
        let run = |directory: &MockDirectory| {
            start.wait();
            let (follower, _) = follow(&fetch, directory.address);
            wait_until(|| serial(&follower) == Some(4));
        };
        thread::scope(|scope| directories.iter().for_each(|it| _ = scope.spawn(|| run(it))));
        assert!(fs::read(cached(cache.path())).unwrap() == Sample::Early.bytes());
    }
}

#[test]
fn a_record_is_stored_under_the_lock_and_only_over_a_lower_serial_number() {
    let cache = tempfile::tempdir().unwrap();
    let file = cached(cache.path());
    let lock = File::create(file.with_extension("lock")).unwrap();
    lock.lock().unwrap();
    let directory = MockDirectory::new(&Sample::First.bytes());
    let (follower, warnings) = follow(&fetch(cache.path()), directory.address);
    // A process that never lets go delays the client, and does not stop it.
    assert_eq!(serial(&follower), Some(1));
    await_warning(&warnings, "may then accept an older record");
    assert!(!file.exists());
    fs::write(cache.path().join("draft"), Sample::Second.bytes()).unwrap();
    fs::rename(cache.path().join("draft"), &file).unwrap();
    lock.unlock().unwrap();
    wait_until(|| serial(&follower) == Some(2));
    assert!(fs::read(&file).unwrap() == Sample::Second.bytes());
}

#[test]
fn a_connection_makes_no_exchange_under_a_record_that_has_expired_and_heals_with_the_next() {
    let serve = || LiveServer::serving(State::master(&[]), <_>::default(), |it| it.message.into());
    let ([old, new], signer) = ([serve(), serve()], Signer::new("ours"));
    let fetch = Fetch { cache: None, ..fetch(Path::new("")) };
    let options = Options { timeout: PATIENCE, ..Options::new(DEFAULT) };
    let start = Instant::now();
    let directory = MockDirectory::new(&signer.sign(&draft(1, &[old.key.hash()], old.address)));
    let signing = start.elapsed().as_secs();
    let (follower, warnings) = follow(&fetch, directory.address);
    let connection = Connection::to_service(&follower, &options).unwrap();

    // A record that expires before it has been signed and fetched is refused, so the next gets more time.
    let mut life = 4 + signing * 3 / 2;
    loop {
        let not_after = UNIX_EPOCH.elapsed().unwrap().as_secs() + life;
        let draft = Draft { not_after, ..draft(life, &[old.key.hash()], old.address) };
        directory.hand_out(&signer.sign(&draft));
        while UNIX_EPOCH.elapsed().unwrap().as_secs() < not_after {
            thread::sleep(Duration::from_millis(100));
        }
        match follower.record() {
            Ok(_) => life *= 2,
            Err(fault) => break assert_says(&fault.to_string(), &["expired at"]),
        }
    }
    await_warning(&warnings, "no new exchange is made");
    let exchanges = || HashSet::<_>::from_iter(old.session_keys()).len();
    let before = exchanges();
    let fault = Connection::to_service(&follower, &options).unwrap_err();
    assert_says(&fault.to_string(), &["expired at"]);
    assert_eq!(connection.request(b"old", 9), Ok(b"old".into()));

    directory.hand_out(&signer.sign(&draft(2 * life, &[new.key.hash()], new.address)));
    wait_until(|| !new.session_keys().is_empty());
    assert_eq!(connection.request(b"new", 9), Ok(b"new".into()));
    assert_eq!((old.messages(), new.messages()), (vec![b"old".into()], vec![b"new".into()]));
    assert_eq!(exchanges(), before);
}

#[test]
fn an_exported_key_is_replaced_at_once_when_its_identity_is_withdrawn() {
    let (psk, signer) = (expand_array::<32>("device"), Signer::new("ours"));
    let sites = [(); 2].map(|()| {
        let (state, mut flags) = (State::master(&[]), Vec::new());
        let keys = state.beside("keys");
        fs::create_dir(&keys).unwrap();
        chmod(&keys, 0o700);
        flags.extend(["--psk-dir".into(), state.psk_folder(&[("device", &psk)])]);
        flags.extend(["--key-dir".into(), keys]);
        (Daemon::of(state.server(&[]).args(flags)), state)
    });
    let (directory, device) = (MockDirectory::new(&[]), State::unmade(SMALL));
    let mut command = device.client(signer.authority.to_string(), directory.address);
    command.args(["--every", "86400", "--poll", "1", "--key-out"]).arg(device.beside("key"));
    // It starts before its directory has a record.
    let client = Process::start(command.arg("--psk").arg(device.psk_file("psk", psk)));
    for (number, (server, state)) in sites.iter().enumerate() {
        let draft = draft(number as u64, &[state.identity().hash], server.address);
        directory.hand_out(&signer.sign(&draft));
        client.logged("key exported", number);
        let key = fs::read(device.beside("key")).unwrap();
        wait_until(|| fs::read(state.beside("keys/device")).is_ok_and(|theirs| theirs == key));
    }
    client.stop();
    assert_eq!(client.count("key exported"), 2);
}

#[test]
fn exports_return_to_the_first_identity_and_pass_over_one_that_exports_nothing() {
    let (psk, signer) = (expand_array::<32>("device"), Signer::new("ours"));
    let states = [(); 3].map(|()| State::master(&[]));
    let addresses = [(); 3].map(|()| mctiny_testkit::installed::fixed_address());
    let start = |place: usize, exports: bool| {
        let (state, port) = (&states[place], addresses[place].port().to_string());
        let mut command = state.command("server", &["127.0.0.1", &port]);
        command.arg("--psk-dir").arg(state.psk_folder(&[("device", &psk)]));
        command.args(exports.then(|| ["--key-dir".into(), state.beside("keys")]).iter().flatten());
        Daemon::of(command)
    };
    let identities = Vec::from_iter(states.iter().map(|it| it.identity().hash));
    let addresses_as_text = addresses.map(|it| it.to_string()).into();
    let record = Draft { identities, addresses: addresses_as_text, ..Draft::default() };
    let (directory, device) = (MockDirectory::new(&signer.sign(&record)), State::unmade(SMALL));
    let (_unwilling, last) = (start(1, false), start(2, true));
    let mut command = device.client(signer.authority.to_string(), directory.address);
    command.args(["--every", "1", "--key-out"]).arg(device.beside("key"));
    let _client = Process::start(command.arg("--psk").arg(device.psk_file("psk", psk)));
    last.logged("exported, fingerprint", 0);
    start(0, true).logged("exported, fingerprint", 0);
}

#[test]
fn a_record_that_this_build_cannot_use_is_told_as_text() {
    let (state, signer) = (State::unmade(SMALL), Signer::new("ours"));
    let cases = [
        (Draft { set: "next\"set".into(), ..Draft::default() }, r#"set is named "next\"set""#),
        (Draft { serial: 2, addresses: vec!["$(id)".into()], ..Draft::default() }, "not a host"),
    ];
    for (draft, cause) in cases {
        let directory = MockDirectory::new(&signer.sign(&draft));
        let mut command = state.client(signer.authority.to_string(), directory.address);
        let log = Process::start(command.args(["--timeout", "60"])).ends_with(111);
        assert_says(&log, &[&format!("cannot use the record with serial {}", draft.serial), cause]);
        fs::remove_dir_all(state.beside("cache")).unwrap();
    }
}

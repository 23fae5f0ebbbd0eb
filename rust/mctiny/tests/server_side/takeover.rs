//! Erasure goes on with no flag, and whatever else goes wrong.

use crate::support::client::{Client, Opening, Wire};
use crate::support::process::{Daemon, fails, server_command, succeeds};
use crate::support::state::{State, names, write_secret};
use crate::support::{SMALL, assert_says, eventually, pair};
use rustix::process::Signal;
use std::fs::{self, File};
use std::process::Command;
use std::time::{Duration, UNIX_EPOCH};

/// Long enough for the server to have looked at its keys several times.
const A_FEW_LOOKS: Duration = Duration::from_millis(900);

#[track_caller]
fn assert_replaced(state: &State, before: &[Vec<u8>]) {
    let is_new = || state.cookie_keys().iter().all(|key| !before.contains(key)).then_some(());
    assert!(eventually(is_new).is_some(), "an old key is left");
}

/// A state directory with all eight keys.
fn full(flags: &[&str]) -> State {
    let state = State::master(flags);
    (0..7).for_each(|_| drop(state.rotate()));
    state
}

fn client_of(state: &State, server: &Daemon) -> Client {
    Client::open(SMALL, server.address, &state.public_key(SMALL), "client")
}

#[test]
fn a_server_without_flags_takes_over_when_a_timer_is_late_and_hands_back() {
    let state = State::master(&[]);
    let server = Daemon::start(&state.path);
    state.backdate(60);
    std::thread::sleep(A_FEW_LOOKS);
    assert_eq!(state.slot(), 0, "a timer that is on time is left to do it");

    state.backdate(91);
    server.process.logged("so this server does", 0);
    // In charge, it does not wait for the next key to be overdue.
    let count = state.count();
    state.backdate(60);
    assert!(eventually(|| (state.count() > count).then_some(())).is_some());

    let seen = server.process.log().matches("is in slot").count();
    state.rotate();
    server.key_change(seen + 1);
    std::thread::sleep(A_FEW_LOOKS);
    let count = state.count();
    state.backdate(60);
    std::thread::sleep(A_FEW_LOOKS);
    assert_eq!(state.count(), count);
    assert!(!server.process.log().contains("warning"), "{}", server.process.log());
}

#[test]
fn it_uses_no_overdue_key_at_its_start_in_any_kind_of_directory() {
    let (authors, chain) = (State::with_keys(&[pair(SMALL, 0)]), State::master(&["--replicated"]));
    authors.rotate();
    crate::replicas::make_older(&chain, 60);
    for state in [full(&[]), authors, chain] {
        let before = state.cookie_keys();
        state.backdate(3600);
        let server = Daemon::start(&state.path);
        assert!(state.cookie_keys().iter().all(|key| !before.contains(key)));
        client_of(&state, &server).block(0, 0);
        assert!(!server.process.log().contains("warning"), "{}", server.process.log());
    }
}

#[test]
fn replicas_that_take_over_agree_with_those_that_rotate_by_the_clock() {
    let timed = State::master(&["--replicated"]);
    crate::replicas::make_older(&timed, 20);
    timed.backdate(20 * 60);
    let untimed = timed.copy();
    let first = Daemon::of(server_command(&timed.path).arg("--rotate"));
    let second = Daemon::start(&untimed.path);
    let mut client = client_of(&timed, &first);
    client.wire = Wire::to(second.address);
    client.block(0, 0);
    assert!(untimed.count() >= 20);
}

#[test]
fn a_late_timer_leaves_a_chain_in_step_even_if_that_is_a_day_behind_the_clock() {
    let late = State::master(&["--replicated"]);
    crate::replicas::make_older(&late, 24 * 60);
    late.rotate();
    late.backdate_slot(0, 400);
    let timely = late.copy();
    // A try that spans the end of an interval would be owed one more step.
    let second = || UNIX_EPOCH.elapsed().unwrap().as_secs() % 60;
    std::thread::sleep(Duration::from_secs(if second() > 40 { 60 - second() } else { 0 }));
    late.backdate(120 + second());
    let _server = Daemon::start(&late.path);
    (0..2).for_each(|_| drop(timely.rotate()));
    assert_says(&late.rotate(), &["rotated in this interval by a server"]);
    assert_eq!((late.count(), late.current()), (3, timely.current()));

    // The timer has it back: the next interval's step is left to that, and is made.
    std::thread::sleep(A_FEW_LOOKS);
    late.backdate(60);
    std::thread::sleep(A_FEW_LOOKS);
    assert_eq!([late.rotate(), timely.rotate()], ["", ""]);
    assert_eq!((late.count(), late.current()), (4, timely.current()));
}

#[test]
fn a_push_of_overdue_keys_does_not_displace_those_of_a_server_that_took_over() {
    let source = full(&[]);
    source.backdate(200);
    let follower = source.copy();
    let server = Daemon::start(&follower.path);
    let client = client_of(&follower, &server);
    let push = || {
        let line = r#"cp -RPp "$0" "$1/../in"; mv "$1"/../in/[0-7] "$1"; mv -T "$1/../in/latest" "$1/latest"; rm -r "$1/../in""#;
        // So that the server sees the push whole.
        server.process.signal(Signal::STOP);
        succeeds(
            Command::new("sh").args(["-ec", line]).args([source.cookie(""), follower.cookie("")]),
        );
        server.process.signal(Signal::CONT);
    };
    let is_the_sources = || follower.current() == source.current();
    for _ in 0..3 {
        push();
        std::thread::sleep(A_FEW_LOOKS);
        assert!(!is_the_sources());
        client.block(0, 0);
    }
    server.process.logged("mend the source of the push", 0);

    source.rotate();
    push();
    std::thread::sleep(A_FEW_LOOKS);
    assert!(is_the_sources());
}

#[cfg(target_os = "linux")]
#[test]
fn on_a_full_file_system_a_server_goes_on_erasing() {
    use crate::support::isolation::isolated;
    for (flags, rotations) in [(&[][..], 0), (&[], 7), (&["--replicated"], 1)] {
        let state = State::master(flags);
        (0..rotations).for_each(|_| drop(state.rotate()));
        state.backdate(200);
        let (folder, copy) = (state.cookie(""), state.copy());
        let setup = format!(
            "mount -t tmpfs -o size=64k,mode=700 tmpfs {folder:?}; cp -RPp {:?}/. {folder:?}; \
             cat /dev/zero >{folder:?}/filler 2>&- || true",
            copy.cookie("")
        );
        let Some(mut command) = isolated(&[], &setup, &server_command(&state.path)) else { return };
        let server = Daemon::of(&mut command);
        server.process.logged("each new key takes the oldest one's file", 0);
        client_of(&state, &server).block(0, 0);
        assert!(state.count() > rotations, "{}", server.process.log());
    }
}

#[test]
fn a_key_past_its_window_is_erased_although_the_current_one_is_new() {
    let state = State::master(&[]);
    let server = Daemon::start(&state.path);
    let (client, before) = (client_of(&state, &server), state.cookie_keys());
    state.rotate();
    server.key_change(1);
    state.backdate_slot(0, 511);
    assert_replaced(&state, &before);
    state.rotate();
    server.key_change(2);
    client.assert_dropped(&client.block_query(0, 0));
}

#[cfg(target_os = "linux")]
#[test]
fn a_replica_that_only_follows_drops_keys_past_their_window_and_takes_the_next_push() {
    use crate::support::isolation::read_only;
    let state = State::master(&[]);
    let follower = || read_only(&state.path, &server_command(&state.path));
    let Some(mut command) = follower() else { return };
    let server = Daemon::of(&mut command);
    let (client, key) = (client_of(&state, &server), state.public_key(SMALL));
    state.backdate(121);
    assert_says(&server.process.logged("COOKIE KEYS ARE NOT ROTATING", 0), &["s old", "may write"]);
    client.block(0, 0);

    state.backdate(511);
    assert_says(&server.process.logged("answering no queries", 0), &["past its window"]);
    let late = Daemon::of(&mut follower().unwrap());
    for wire in [&server, &late].map(|server| Wire::to(server.address)) {
        wire.send(&Opening::new(&key, "newcomer").query);
        wire.send(&client.block_query(0, 0));
        assert_eq!(wire.receive_within(Duration::from_millis(300)), None);
    }
    state.rotate();
    server.key_change(1);
    client.assert_dropped(&client.block_query(0, 0));
    assert_eq!(server.process.log().matches("NOT ROTATING").count(), 1);

    let mut must_rotate =
        read_only(&state.path, server_command(&state.path).arg("--rotate")).unwrap();
    fails(&mut must_rotate, &["cannot write to", "Read-only"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_follower_holds_no_key_past_its_window() {
    use crate::erasure::{assert_erased, assert_live, wanted};
    use crate::support::memory::Memory;
    use mctiny_spec::shake::hash;
    let state = State::master(&["--replicated"]);
    let first = state.current();
    let next = mctiny_spec::rotation::rotate_chain(&first).current.secret;
    let first = first.current.secret;
    // No user, root included, can make the link that a rotation ends with.
    fs::create_dir(state.cookie("latest-tmp")).unwrap();
    let Some((_server, memory)) = Memory::of_server(&mut server_command(&state.path)) else {
        return;
    };
    let keys = [wanted("s", first), wanted("H(s)", hash(&first)), wanted("the next s", next)];
    assert_live(&memory, &keys);
    state.backdate(511);
    assert_erased(&memory, &keys);
}

#[cfg(target_os = "linux")]
#[test]
fn a_read_only_secret_folder_stops_no_rotation() {
    use crate::support::isolation::read_only;
    for flags in [&[][..], &["--replicated"]] {
        let state = State::unmade();
        let mut master = crate::support::process::mctiny("master", &state.path);
        master.args(["--plain", "--params", SMALL.name, "--cookie-keys"]);
        succeeds(master.arg(state.parent.path().join("keys")).args(flags));
        // The chain soon leaves behind the one key that its count knows.
        for _ in 0..9 {
            let Some(mut rotate) = read_only(&state.path, &state.rotate_command()) else { return };
            assert_says(&succeeds(&mut rotate), &["Read-only", "rotated all the same"]);
        }
        assert_eq!((state.slot(), state.count()), (1, 0));
        let command = read_only(&state.path, server_command(&state.path).arg("--rotate"));
        let (server, before) = (Daemon::of(&mut command.unwrap()), state.cookie_keys());
        state.backdate(3600);
        assert_replaced(&state, &before);
        server.key_change(1);
        client_of(&state, &server).block(0, 0);
    }
}

#[test]
fn neither_damaged_settings_nor_a_bad_or_stuck_lock_stops_a_running_server() {
    type Spoiler = fn(&State) -> Option<File>;
    let spoilers: [(Spoiler, &str); 3] = [
        (
            |state| fs::write(state.settings(), "oops").err().and(None),
            "rotating as they said before",
        ),
        (
            |state| {
                fs::remove_file(state.cookie("lock")).unwrap();
                fs::create_dir(state.cookie("lock")).err().and(None)
            },
            "cannot lock",
        ),
        (
            |state| File::open(state.cookie("lock")).ok().filter(|it| it.lock().is_ok()),
            "seems stuck",
        ),
    ];
    for (spoil, warning) in spoilers {
        let state = full(&[]);
        let (server, before) = (Daemon::start(&state.path), state.cookie_keys());
        let _held = spoil(&state);
        state.backdate(3600);
        assert_replaced(&state, &before);
        server.process.logged(warning, 0);
        assert!(!server.process.log().contains("hash chain"));
    }
}

#[test]
fn a_chain_that_is_an_hour_ahead_is_served_and_goes_on_erasing() {
    for flags in [&[][..], &["--rotate"]] {
        let state = full(&["--replicated"]);
        crate::replicas::make_older(&state, -60);
        let (server, before) =
            (Daemon::of(server_command(&state.path).args(flags)), state.cookie_keys());
        state.backdate(8 * 60);
        assert_replaced(&state, &before);
        server.process.logged("intervals ahead of the clock", 0);
        server.key_change(1);
        client_of(&state, &server).block(0, 0);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn without_descriptors_it_keeps_its_keys_and_with_its_reserve_it_rotates_them() {
    use rustix::process::{Resource, Rlimit, getrlimit, prlimit};
    let state = full(&[]);
    let server = Daemon::start(&state.path);
    let (client, before) = (client_of(&state, &server), state.cookie_keys());
    let limit = |count| {
        let limit = Rlimit { current: Some(count), ..getrlimit(Resource::Nofile) };
        prlimit(Some(server.process.pid()), Resource::Nofile, limit).unwrap();
    };
    limit(0);
    let warning = server.process.logged("serving on with slot 7", 0);
    assert_says(&warning, &["open files", "ulimit -n"]);
    assert!(!warning.contains("empty the folder"), "{warning}");
    std::thread::sleep(A_FEW_LOOKS);
    client.block(0, 0);

    // The standard three, a socket and a public key leave only the reserve.
    limit(5 + 4);
    state.backdate(3600);
    assert_replaced(&state, &before);
    assert!(!server.process.log().contains("answering no queries"), "{}", server.process.log());
}

#[test]
fn a_folder_that_is_emptied_under_a_running_server_gets_a_new_key() {
    let state = State::master(&[]);
    let server = Daemon::start(&state.path);
    let folder = state.path.join("secret/temporary-cookie-keys");
    for round in 1..=2 {
        let (empty, old) = (state.parent.path().join("new"), format!("old{round}"));
        fs::create_dir(&empty).unwrap();
        fs::rename(&folder, state.parent.path().join(old)).unwrap();
        fs::rename(&empty, &folder).unwrap();
        server.key_change(round);
        client_of(&state, &server).block(0, 0);
    }
    assert_eq!(names(&folder), ["0", "latest", "lock"]);
    // A draft that a killed rotation left goes with the next.
    write_secret(&state.cookie("5.tmp"), b"draft");
    state.rotate();
    assert_eq!(names(&folder), ["0", "1", "latest", "lock"]);
}

//! Erasure goes on with no flag, and whatever else goes wrong.

use crate::replicas::make_older;
use crate::*;
use std::time::UNIX_EPOCH;

/// Long enough for the server to have looked at its keys several times.
const A_FEW_LOOKS: Duration = Duration::from_millis(900);

/// Makes the current key this many seconds old, and waits until no key of before is left.
#[track_caller]
pub fn assert_all_replaced_after(state: &State, seconds: u64) {
    let before = state.cookie_keys();
    state.backdate(seconds);
    wait_until(|| state.cookie_keys().iter().all(|key| !before.contains(key)));
}

#[test]
fn a_server_without_flags_takes_over_when_a_timer_is_late_and_hands_back() {
    let (state, server) = State::served(&[]);
    state.backdate(60);
    thread::sleep(A_FEW_LOOKS);
    assert_eq!(state.slot(), 0, "a timer that is on time is left to do it");

    state.backdate(91);
    server.logged("so this server does", 0);
    // In charge, it does not wait for the next key to be overdue.
    let count = state.count();
    state.backdate(60);
    wait_until(|| state.count() > count);

    state.rotate_under(&server);
    thread::sleep(A_FEW_LOOKS);
    let count = state.count();
    state.backdate(60);
    thread::sleep(A_FEW_LOOKS);
    assert_eq!(state.count(), count);
    server.assert_never_logged("warning");
}

#[test]
fn it_uses_no_overdue_key_at_its_start_in_any_kind_of_directory() {
    let authors = State::with_keys(&[Identity::plain(SMALL, 0)]).rotated(1);
    let chain = State::master(&["--replicated"]);
    make_older(&chain, 60);
    let told = (State::master(&[]), &["--rotate"][..]);
    for (state, flags) in
        [(State::master(&[]).rotated(7), &[][..]), (authors, &[]), (chain, &[]), told]
    {
        let before = state.cookie_keys();
        state.backdate(3600);
        let server = Daemon::of(state.server(flags));
        assert!(state.cookie_keys().iter().all(|key| !before.contains(key)));
        state.assert_served_by(&server);
        server.assert_never_logged("warning");
    }
}

#[test]
fn replicas_that_take_over_agree_with_those_that_rotate_by_the_clock() {
    let timed = State::master(&["--replicated"]);
    make_older(&timed, 20);
    timed.backdate(20 * 60);
    let untimed = timed.copy();
    let (first, second) = (Daemon::of(timed.server(&["--rotate"])), untimed.start());
    timed.open(&first).moved_to(&second).block(0, 0);
    assert!(untimed.count() >= 20);
}

#[test]
fn a_late_timer_leaves_a_chain_in_step_even_if_that_is_a_day_behind_the_clock() {
    let late = State::master(&["--replicated"]);
    make_older(&late, 24 * 60);
    late.rotate();
    late.backdate_slot(0, 400);
    let timely = late.copy();
    // A try that spans the end of an interval would be owed one more step.
    let second = || UNIX_EPOCH.elapsed().unwrap().as_secs() % 60;
    thread::sleep(Duration::from_secs(if second() > 40 { 60 - second() } else { 0 }));
    late.backdate(120 + second());
    let _server = late.start();
    timely.rotate_times(2);
    assert_says(&late.rotate(), &["rotated in this interval by a server"]);
    assert_eq!((late.count(), late.current()), (3, timely.current()));

    // The timer has it back: the next interval's step is left to that, and is made.
    thread::sleep(A_FEW_LOOKS);
    late.backdate(60);
    thread::sleep(A_FEW_LOOKS);
    assert_eq!([late.rotate(), timely.rotate()], ["", ""]);
    assert_eq!((late.count(), late.current()), (4, timely.current()));
}

#[test]
fn a_push_of_overdue_keys_does_not_displace_those_of_a_server_that_took_over() {
    let source = State::master(&[]).rotated(7);
    source.backdate(200);
    let follower = source.copy();
    let server = follower.start();
    let client = follower.open(&server);
    let push = || {
        let line = r#"cp -RPp "$0" "$1/../in"; mv "$1"/../in/[0-7] "$1"; mv -T "$1/../in/latest" "$1/latest"; rm -r "$1/../in""#;
        let folders = [source.cookie(""), follower.cookie("")];
        server.paused(|| succeeds(Command::new("sh").args(["-ec", line]).args(folders)));
    };
    let is_the_sources = || follower.current() == source.current();
    for _ in 0..3 {
        push();
        thread::sleep(A_FEW_LOOKS);
        assert!(!is_the_sources());
        client.block(0, 0);
    }
    server.logged("mend the source of the push", 0);

    source.rotate();
    push();
    thread::sleep(A_FEW_LOOKS);
    assert!(is_the_sources());
}

#[cfg(target_os = "linux")]
#[test]
fn on_a_full_file_system_a_server_goes_on_erasing() {
    for (flags, rotations) in [(&[][..], 0), (&[], 7), (&["--replicated"], 1)] {
        let state = State::master(flags).rotated(rotations);
        state.backdate(200);
        let (folder, copy) = (state.cookie(""), state.copy());
        let setup = format!(
            "mount -t tmpfs -o size=64k,mode=700 tmpfs {folder:?}; cp -RPp {:?}/. {folder:?}; \
             cat /dev/zero >{folder:?}/filler 2>&- || true",
            copy.cookie("")
        );
        let Some(command) = isolated(&[], &setup, &state.server(&[])) else { return };
        let server = Daemon::of(command);
        server.logged("each new key takes the oldest one's file", 0);
        state.assert_served_by(&server);
        assert!(state.count() > rotations as u64, "{}", server.log());
    }
}

#[test]
fn a_key_past_its_window_is_erased_although_the_current_one_is_new() {
    let (state, server) = State::served(&[]);
    let (client, before) = (state.open(&server), state.cookie_keys());
    state.rotate_under(&server);
    state.backdate_slot(0, 511);
    wait_until(|| !state.cookie_keys().contains(&before[0]));
    state.rotate_under(&server);
    client.assert_dropped(&client.block_query(0, 0));
}

#[cfg(target_os = "linux")]
#[test]
fn a_replica_that_only_follows_drops_keys_past_their_window_and_takes_the_next_push() {
    let state = State::master(&[]);
    let follower = || read_only(&state.path, &state.server(&[]));
    let Some(command) = follower() else { return };
    let server = Daemon::of(command);
    let client = state.open(&server);
    state.backdate(121);
    assert_says(&server.logged("COOKIE KEYS ARE NOT ROTATING", 0), &["s old", "may write"]);
    client.block(0, 0);

    state.backdate(511);
    assert_says(&server.logged("answering no queries", 0), &["past its window"]);
    let late = Daemon::of(follower().unwrap());
    for server in [&server, &late] {
        server.wire().assert_silence(&[state.identity().query0("new"), client.block_query(0, 0)]);
    }
    state.rotate_under(&server);
    client.assert_dropped(&client.block_query(0, 0));
    assert_eq!(server.count("NOT ROTATING"), 1);

    let must_rotate = read_only(&state.path, &state.server(&["--rotate"])).unwrap();
    fails(must_rotate, &["cannot write to", "Read-only"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_read_only_secret_folder_stops_no_rotation() {
    for flags in [&[][..], &["--replicated"]] {
        let state = State::unmade(SMALL);
        let mut master =
            state.command("master", &["--plain", "--params", SMALL.name, "--cookie-keys"]);
        succeeds(master.arg(state.beside("keys")).args(flags));
        // The chain soon leaves behind the one key that its count knows.
        for _ in 0..9 {
            let Some(rotate) = read_only(&state.path, &state.rotate_command()) else { return };
            assert_says(&succeeds(rotate), &["Read-only", "rotated all the same"]);
        }
        assert_eq!((state.slot(), state.count()), (1, 0));
        let command = read_only(&state.path, &state.server(&["--rotate"]));
        let server = Daemon::of(command.unwrap());
        assert_all_replaced_after(&state, 3600);
        server.key_change(1);
        state.assert_served_by(&server);
    }
}

#[test]
fn neither_damaged_settings_nor_a_bad_or_stuck_lock_stops_a_running_server() {
    fn settings(state: &State) -> Option<File> {
        fs::write(state.settings(), "oops").map(|()| None).unwrap()
    }
    fn bad_lock(state: &State) -> Option<File> {
        fs::remove_file(state.cookie("lock")).unwrap();
        fs::create_dir(state.cookie("lock")).map(|()| None).unwrap()
    }
    fn stuck_lock(state: &State) -> Option<File> {
        File::open(state.cookie("lock")).ok().filter(|it| it.lock().is_ok())
    }
    let warnings = ["rotating as they said before", "cannot lock", "seems stuck"];
    for (spoil, warning) in [settings, bad_lock, stuck_lock].into_iter().zip(warnings) {
        let state = State::master(&[]).rotated(7);
        let server = state.start();
        let _held = spoil(&state);
        assert_all_replaced_after(&state, 3600);
        server.logged(warning, 0);
        server.assert_never_logged("hash chain");
    }
}

#[test]
fn a_chain_that_is_an_hour_ahead_is_served_and_goes_on_erasing() {
    for flags in [&[][..], &["--rotate"]] {
        let state = State::master(&["--replicated"]).rotated(7);
        make_older(&state, -60);
        let server = Daemon::of(state.server(flags));
        assert_all_replaced_after(&state, 8 * 60);
        server.logged("intervals ahead of the clock", 0);
        server.key_change(1);
        state.assert_served_by(&server);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn without_descriptors_it_keeps_its_keys_and_with_its_reserve_it_rotates_them() {
    use rustix::process::{Resource, Rlimit, getrlimit, prlimit};
    let state = State::master(&[]).rotated(7);
    let server = state.start();
    let client = state.open(&server);
    let limit = |count| {
        let limit = Rlimit { current: Some(count), ..getrlimit(Resource::Nofile) };
        prlimit(Some(server.pid()), Resource::Nofile, limit).unwrap();
    };
    limit(0);
    let warning = server.logged("serving on with slot 7", 0);
    assert_says(&warning, &["open files", "ulimit -n"]);
    assert!(!warning.contains("empty the folder"), "{warning}");
    thread::sleep(A_FEW_LOOKS);
    client.block(0, 0);

    // The standard three, a socket and a public key leave only the reserve.
    limit(5 + 4);
    assert_all_replaced_after(&state, 3600);
    server.assert_never_logged("answering no queries");
}

#[test]
fn a_folder_that_is_emptied_under_a_running_server_gets_a_new_key() {
    let (state, server) = State::served(&[]);
    let folder = state.cookie_folder();
    for round in 1..=2 {
        fs::create_dir(state.beside("new")).unwrap();
        fs::rename(&folder, state.beside(&format!("old{round}"))).unwrap();
        fs::rename(state.beside("new"), &folder).unwrap();
        server.key_change(round);
        state.assert_served_by(&server);
    }
    assert_eq!(names(&folder), ["0", "latest", "lock"]);
    // A draft that a killed rotation left goes with the next.
    write_secret(&state.cookie("5.tmp"), b"draft");
    state.rotate();
    assert_eq!(names(&folder), ["0", "1", "latest", "lock"]);
}

//! Replicas that keep their keys in step by the hash chain and the clock.

use crate::schedule::{clock_of, try_catch_up};
use crate::*;
use mctiny::state::{StateDir, WhenLocked, catch_up};
use mctiny_spec::rotation::{CookieKey, CookieKeys, only, rotate_chain};
use std::time::SystemTime;

fn after(steps: usize, keys: CookieKeys) -> CookieKeys {
    (0..steps).fold(keys, |keys, _| rotate_chain(&keys))
}

#[track_caller]
fn assert_holds(state: &State, keys: CookieKeys) {
    assert_eq!(state.current().current, keys.current);
    for key in keys.slots.iter().flatten() {
        let stored = fs::read(state.cookie(key.index % 8)).unwrap();
        assert_eq!(stored, vectors::cookie_key_bytes(key));
    }
}

/// Makes it as if the directory had been made this many intervals ago.
pub fn make_older(state: &State, intervals: i64) {
    let count = fs::read_to_string(state.counter()).unwrap();
    let seconds = count.split(' ').nth(1).unwrap();
    let earlier = (seconds.parse::<i64>().unwrap() - 60 * intervals).to_string();
    write_secret(&state.counter(), count.replace(seconds, &earlier).as_bytes());
}

#[test]
fn a_replica_that_was_down_rejoins_at_the_right_key() {
    let original = State::master(&["--replicated"]);
    let at = clock_of(&original);
    for missed in [1, 7, 8, 9, 15, 16, 17, 1003] {
        let replica = original.copy();
        assert_eq!(try_catch_up(&replica, at(60 * missed + 30)), Ok(missed as u64));
        assert_holds(&replica, after(missed as usize, original.current()));
        assert_eq!(replica.count(), missed as u64);
    }
}

#[test]
fn a_restarted_replica_takes_over_from_one_that_ran() {
    let running = State::master(&["--replicated"]);
    make_older(&running, 20);
    let (down, at) = (running.copy(), clock_of(&running));
    (1..=20).for_each(|interval| assert_eq!(try_catch_up(&running, at(60 * interval)), Ok(1)));
    let servers = [&running, &down].map(|state| Daemon::of(state.server(&["--rotate"])));
    running.open(&servers[0]).moved_to(&servers[1]).block(0, 0);
}

/// The rotations that were due, and the warnings.
fn catch_up_warned(state: &State, now: SystemTime) -> (u64, String) {
    let (folder, mut said) = (StateDir::open(&state.path).unwrap(), String::new());
    let warn = |warning: mctiny::Error| said += &warning.to_string();
    (catch_up(&folder, Backend::best(), now, WhenLocked::Skip, warn).unwrap(), said)
}

#[test]
fn a_clock_that_is_wrong_for_a_moment_moves_no_key() {
    let state = State::master(&["--replicated"]);
    let (at, before) = (clock_of(&state), state.current());
    assert_eq!(try_catch_up(&state, at(-60)), Ok(0));
    for (seconds, warning) in
        [(-3600, "60 intervals ahead of the clock"), (60 << 21, "intervals behind the clock")]
    {
        let (steps, said) = catch_up_warned(&state, at(seconds));
        assert_says(&said, &[warning]);
        assert_eq!((steps, try_catch_up(&state, at(2))), (0, Ok(0)));
    }
    assert_eq!(try_catch_up(&state, at(60)), Ok(1));
    assert_holds(&state, after(1, before));
}

#[test]
fn replicas_that_saw_the_clock_an_hour_ahead_go_on_rotating_in_step() {
    let steady = State::master(&["--replicated"]);
    let (at, first, halting) = (clock_of(&steady), steady.current(), steady.copy());
    for state in [&steady, &halting] {
        assert_eq!(try_catch_up(state, at(3600)), Ok(60));
        assert_eq!(catch_up_warned(state, at(2)).0, 0);
    }
    for minute in 1..=70 {
        let (steps, said) = catch_up_warned(&steady, at(60 * minute));
        assert_says(&said, &["60 intervals ahead", "from one of them to all the others"]);
        assert_eq!((steps, catch_up_warned(&steady, at(60 * minute + 59))), (1, (0, said)));
        if minute % 10 == 0 {
            assert_eq!(catch_up_warned(&halting, at(60 * minute)).0, 10);
        }
    }
    [&steady, &halting].into_iter().for_each(|state| assert_holds(state, after(130, first)));

    // The documented way to end the warning.
    write_secret(&steady.counter(), b"130\n");
    assert_eq!([71, 72].map(|minute| try_catch_up(&steady, at(60 * minute))), [Ok(1), Ok(1)]);
    assert_holds(&steady, after(132, first));
}

#[test]
fn with_anothers_count_a_chain_rotates_by_its_keys_dates() {
    let state = State::master(&["--replicated"]);
    let (at, ahead) = (clock_of(&state), state.copy());
    // After a reboot, the keys come from another replica, and the count on the disk is old.
    try_catch_up(&ahead, at(60 * 24)).unwrap();
    let count = fs::read(ahead.counter()).unwrap();
    fs::copy(state.counter(), ahead.counter()).unwrap();
    let (steps, said) = catch_up_warned(&ahead, at(60 * 26));
    assert_eq!((steps, said.matches("is not the count of these cookie keys").count()), (2, 1));
    assert_says(&ahead.rotate(), &["is not the count of these cookie keys"]);
    write_secret(&ahead.counter(), &count);
    assert_eq!(try_catch_up(&ahead, at(60 * 28)), Ok(1));
    assert_holds(&ahead, after(28, state.current()));
}

#[cfg(target_os = "linux")]
#[test]
fn a_kill_at_any_step_of_catching_up_still_ends_at_the_right_key() {
    let original = State::master(&["--replicated"]);
    make_older(&original, 30);
    let (at, expected) = (clock_of(&original), after(50, original.current()));
    // The first rotation is the one that skips ahead, and the later ones are all alike.
    for step in 1..=16 {
        let state = original.copy();
        let Some(run) = Traced::start(state.rotate_command().arg("--due")) else { return };
        assert!(run.run_for_changes(&state.path.join("secret"), step));
        drop(run);
        succeeds(state.command("check", &[]));
        try_catch_up(&state, at(60 * 50)).unwrap();
        assert_holds(&state, expected);
        assert_eq!((state.count(), snapshot(&state.cookie("")).len()), (50, 10));
    }
}

#[test]
fn an_interval_of_skew_breaks_no_exchange() {
    // In one interval of 32, the newest key of the replica ahead has the index byte of the oldest.
    for ambiguous in [false, true] {
        let first = |at| only(CookieKey { secret: expand_array(&format!("s {at}")), index: 0 });
        let first = (0..).map(first).find(|&keys| (after(8, keys).current.index == 0) == ambiguous);
        let keys = Identity::plain(SMALL, 0);
        let behind = State::with_keys(&[keys]);
        behind.put_cookie_key(&first.unwrap().current);
        let server = behind.start();
        let old = keys.open(server.address, "old");
        behind.rotate_times(7);
        let ahead = behind.copy().rotated(1);

        let servers = [&behind, &ahead].map(|state| state.start());
        let wires = servers.each_ref().map(Daemon::wire);
        for period in [1, 3] {
            let mut turns = (0..).map(|count| &wires[(count / period + period / 2) % 2]);
            keys.client(None).run(|_, query| turns.next().unwrap().ask(&query));
        }
        // The oldest key has not made way for it.
        wires[0].ask(&old.block_query(0, 0));
        ahead.rotate_under(&servers[1]);
        let too_new = keys.open(servers[1].address, "new").moved_to(&servers[0]);
        too_new.assert_dropped(&too_new.block_query(0, 0));
    }
}

//! Rotating by the clock.

use crate::*;
use mctiny::state::{StateDir, WhenLocked, catch_up};
use std::time::{SystemTime, UNIX_EPOCH};

/// The start of the interval in which the current key was written, and then so many seconds.
pub fn clock_of(state: &State) -> impl Fn(i64) -> SystemTime + use<> {
    let written = state.cookie(state.slot()).metadata().unwrap().modified().unwrap();
    let seconds = match fs::read_to_string(state.counter()).unwrap().split(' ').nth(1) {
        Some(stamp) => stamp.parse().unwrap(),
        None => written.duration_since(UNIX_EPOCH).unwrap().as_secs() as i64,
    };
    move |later| UNIX_EPOCH + Duration::from_secs((seconds / 60 * 60 + later) as u64)
}

pub fn try_catch_up(state: &State, now: SystemTime) -> mctiny::Result<u64> {
    let (state, warn) = (StateDir::open(&state.path)?, |warning| panic!("{warning}"));
    catch_up(&state, Backend::best(), now, WhenLocked::Skip, warn)
}

#[test]
fn one_rotation_is_due_at_the_start_of_each_interval() {
    for flags in [&[][..], &["--replicated"]] {
        let state = State::master(flags);
        let at = clock_of(&state);
        let times = [59, 60, 61, 119, 120, 121, 310, 359, 360];
        let done = times.map(|seconds| try_catch_up(&state, at(seconds)).unwrap());
        assert_eq!(done, [0, 1, 0, 0, 1, 0, 3, 0, 1]);
        assert_eq!((state.slot(), state.count()), (6, 6));
    }
}

#[test]
fn a_clock_that_is_set_back_does_not_stop_fresh_rotation() {
    let state = State::master(&[]);
    let at = clock_of(&state);
    let done = [-86400, -86399, -86340].map(|seconds| try_catch_up(&state, at(seconds)).unwrap());
    assert_eq!(done, [1, 0, 1]);
}

#[test]
fn a_server_catches_up_after_a_suspend_and_keeps_no_old_key() {
    let state = State::master(&[]).rotated(7);
    let server = Daemon::of(state.server(&["--rotate"]));
    let client = state.open(&server);
    server.logs_after("is in slot", || crate::takeover::assert_all_replaced_after(&state, 86400));
    client.assert_dropped(&client.block_query(0, 0));
}

#[test]
fn only_fresh_rotation_starts_from_an_empty_folder() {
    for flags in [&[][..], &["--rotate"]] {
        let state = State::master(&[]);
        state.empty_cookie_folder();
        let server = Daemon::of(state.server(flags));
        state.assert_served_by(&server);
        server.assert_never_logged("warning");

        let replica = State::master(&["--replicated"]);
        replica.empty_cookie_folder();
        fails(replica.server(flags), &["latest", "replica"]);
    }
}

#[test]
fn a_bad_key_is_refused_at_the_start_and_replaced_afterwards() {
    let state = State::master(&[]);
    let key = fs::read(state.cookie("0")).unwrap();
    write_secret(&state.cookie("0"), &[0; 33]);
    fails(state.server(&["--rotate"]), &["0\" is all zeros"]);
    write_secret(&state.cookie("0"), &key);
    let server = Daemon::of(state.server(&["--rotate"]));
    let slot = state.slot();
    write_secret(&state.cookie(slot), &[0; 33]);
    server.logged("is all zeros", 0);
    wait_until(|| state.slot() != slot);
}

#[test]
fn runs_at_once_rotate_only_as_often_as_is_due() {
    let state = State::master(&["--replicated"]);
    let (now, folder) = (clock_of(&state)(300), StateDir::open(&state.path).unwrap());
    let lock = File::create(state.cookie("lock")).unwrap();
    lock.lock().unwrap();
    let before = snapshot(&state.path);
    assert_eq!((try_catch_up(&state, now), snapshot(&state.path)), (Ok(0), before));
    let total: u64 = thread::scope(|scope| {
        let run = || catch_up(&folder, Backend::best(), now, WhenLocked::Wait, drop).unwrap();
        let runs = [(); 4].map(|()| scope.spawn(run));
        lock.unlock().unwrap();
        runs.map(|run| run.join().unwrap()).into_iter().sum()
    });
    assert_eq!((total, state.count()), (5, 5));
}

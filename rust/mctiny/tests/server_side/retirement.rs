//! Ending every session: by `rotate --all`, and by the removal of an identity.

use crate::identities::identity;
use crate::*;
use mctiny::client::Connection;
use mctiny::server::Options;
use mctiny_spec::rotation::rotate_chain;
use std::time::Instant;

const ENDED: &str = "every session has ended";
const MODES: [&[&str]; 2] = [&[], &["--replicated"]];
/// Long enough for the server to have looked at its keys.
const A_LOOK: Duration = Duration::from_millis(250);

/// A directory with a further identity, which is the one to remove.
fn with_two(flags: &[&str]) -> (State, &'static Identity) {
    let (state, other) = (State::master(flags), Identity::plain(SMALL, 1));
    state.identity();
    state.add(other);
    (state, other)
}

#[track_caller]
fn remove(state: &State, other: &Identity) -> String {
    succeeds(identity(state, "remove", &[&other.name]))
}

#[track_caller]
fn replace_all(state: &State) -> String {
    succeeds(state.command("rotate", &["--all"]))
}

/// One that this server has answered.
#[track_caller]
fn session(state: &State, server: &Daemon) -> Talker {
    Talker::new(state, "session").ready(&server.wire())
}

/// Requires that the session is refused, while the remaining identity is served.
#[track_caller]
fn assert_ended(state: &State, server: &Daemon, session: &Talker) {
    server.wire().insist(|| state.identity().query0("client"));
    state.open(server).assert_dropped(&session.request(None, 0).datagram);
}

/// Waits until the server has the directory's current key.
#[track_caller]
fn assert_follows(state: &State, server: &Daemon) {
    server.wire().insist(|| Talker::new(state, "new").request(None, 0).datagram);
}

fn push(source: &State, follower: &State) {
    let line = r#"cp -RPp "$0" "$1/../in"; mv "$1"/../in/[0-7] "$1"; mv -T "$1/../in/latest" "$1/latest"; rm -r "$1/../in""#;
    succeeds(Command::new("sh").args(["-ec", line]).args([source.cookie(""), follower.cookie("")]));
}

#[test]
fn all_keys_are_replaced_by_ones_that_owe_nothing_to_the_old() {
    let authors = State::with_keys(&[Identity::plain(SMALL, 0)]);
    let [fresh, chain] = MODES.map(State::master);
    for (state, is_chain) in [(fresh, false), (chain, true), (authors, true)] {
        let state = state.rotated(3);
        let (server, before, twin) = (state.start(), state.cookie_keys(), state.copy());
        let old = session(&state, &server);
        assert_eq!(replace_all(&state).contains("every other replica"), is_chain);
        assert_follows(&state, &server);
        assert_ended(&state, &server, &old);
        assert_eq!(state.cookie_keys().len(), 8);
        replace_all(&twin);
        let others = [before, twin.cookie_keys()].concat();
        assert!(state.cookie_keys().iter().all(|key| !others.contains(key)));

        let next = rotate_chain(&state.current()).current;
        assert_eq!(state.rotate(), "");
        assert_eq!(state.current().current == next, is_chain);
        server.logged(ENDED, 0);
        server.assert_never_logged("warning");
    }
}

#[test]
fn a_directory_changes_its_mode_under_a_running_server_and_can_then_be_copied() {
    let (state, server) = State::served(&["--rotate"]);
    assert_says(&is_misused(state.command("rotate", &["--replicated"])), &["--all"]);
    succeeds(state.command("rotate", &["--all", "--replicated"]));
    assert_follows(&state, &server);
    let replica = server.paused(|| state.copy());
    let second = Daemon::of(replica.server(&["--rotate"]));
    second.logged("chain rotation", 0);
    state.open(&server).moved_to(&second).block(0, 0);

    succeeds(state.command("rotate", &["--all", "--fresh"]));
    assert_follows(&state, &server);
    assert_says(&output_of(state.command("check", &[])), &["rotation:    fresh"]);
    [server, second].iter().for_each(|it| it.assert_never_logged("warning"));
}

#[test]
fn a_chain_that_has_lost_its_keys_is_started_anew() {
    let state = State::master(&["--replicated"]).rotated(2);
    state.empty_cookie_folder();
    fs::write(state.path.join("secret/retired-keys"), "oops").unwrap();
    fails(state.server(&[]), &["rotate --all"]);
    replace_all(&state);
    let server = Daemon::of(state.server(&["--rotate"]));
    state.assert_served_by(&server);
    server.assert_never_logged("warning");
}

#[cfg(target_os = "linux")]
#[test]
fn a_server_that_has_taken_over_erases_the_old_keys_and_does_not_write_them_back() {
    let state = State::master(&[]).rotated(7);
    state.backdate(200);
    let stuck = state.copy();
    let Some((server, memory)) = watched(state.server(&[])) else { return };
    server.paused(|| push(&stuck, &state));
    server.logged("mend the source of the push", 0);
    let old = state.cookie_keys();
    let secrets = Vec::from_iter(old.iter().map(|key| wanted("an old key", &key[..32])));
    memory.assert_live(&[wanted("s", state.current().current.secret)]);
    replace_all(&state);
    memory.assert_gone(&server, &secrets);

    assert_follows(&state, &server);
    server.paused(|| push(&stuck, &state));
    wait_until(|| state.current() != stuck.current());
    let own = Vec::from_iter(old.iter().filter(|key| !stuck.cookie_keys().contains(key)));
    assert!(!own.is_empty() && state.cookie_keys().iter().all(|key| !own.contains(&key)));
}

/// The server looks at the files after each change to them, and a session takes each ticket it can get.
#[cfg(target_os = "linux")]
#[test]
fn no_session_and_no_key_of_the_old_chain_outlasts_a_replacement_however_slow() {
    for flags in MODES {
        let state = State::master(flags).rotated(7);
        let (server, thief) = (state.start(), state.copy());
        let mut old = session(&state, &server);
        let Some(run) = Traced::start(state.command("rotate", &["--all"])) else { return };
        let mut keys = state.cookie_keys();
        while run.run_for_changes(&state.path, 1) {
            if std::mem::replace(&mut keys, state.cookie_keys()) != keys {
                thread::sleep(A_LOOK);
                let (wire, sent) = (server.wire(), old.request(None, 0));
                wire.send(&sent.datagram);
                wire.receive_within(50).map(|reply| old.accept(&sent, &reply));
            }
        }
        assert_follows(&state, &server);
        assert_ended(&state, &server, &old);
        for _ in 0..10 {
            thief.rotate();
            assert_ended(&state, &server, &Talker::new(&thief, "thief"));
        }
    }
}

#[test]
fn a_removal_ends_the_sessions_under_a_running_server_and_after_a_restart() {
    for flags in MODES {
        let (state, other) = with_two(flags);
        let server = state.start();
        let old = session(&state, &server);
        server.logs_after(ENDED, || remove(&state, other));
        assert_ended(&state, &server, &old);
        state.open(&server).assert_dropped(&other.query0("client"));
        server.stop();
        server.assert_never_logged("warning");
        assert_ended(&state, &state.start(), &old);
    }
}

#[test]
fn a_removal_ends_the_sessions_of_a_server_that_is_stopped() {
    for flags in MODES {
        let (state, other) = with_two(flags);
        let old = session(&state, &state.start());
        remove(&state, other);
        let server = state.start();
        assert_ended(&state, &server, &old);
        state.assert_served_by(&server);
    }
}

#[test]
fn deleting_the_file_ends_the_sessions_too_even_if_the_server_is_stopped_at_once() {
    for (flags, is_stopped) in MODES.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let (state, other) = with_two(flags);
        let (server, before) = (state.start(), state.cookie_keys());
        let old = session(&state, &server);
        fs::remove_file(state.secret(&other.name)).unwrap();
        if !is_stopped {
            server.logged(ENDED, 0);
            assert_ended(&state, &server, &old);
        }
        server.stop();
        assert_eq!((server.count(ENDED), server.count("warning")), (1, 0));
        assert!(!flags.is_empty() || !state.cookie_keys().contains(&before[0]));
        assert_ended(&state, &state.start(), &old);
    }
}

#[test]
fn a_file_that_is_bad_or_briefly_away_ends_no_session() {
    // A machine that stalls for seconds makes the absence a removal, and then it is tried again.
    wait_until(|| {
        let (state, other) = with_two(&[]);
        let (server, path) = (state.start(), state.secret(&other.name));
        let (mut old, start) = (session(&state, &server), Instant::now());
        server.logs_after("no longer serving", || fs::remove_file(&path).unwrap());
        write_secret(&path, b"half a key");
        if start.elapsed() > Duration::from_secs(4) {
            return false;
        }
        thread::sleep(Duration::from_secs(7));
        old.keep_alive(&server.wire());
        server.stop();
        server.assert_never_logged(ENDED);
        true
    });
}

#[test]
fn replicas_of_a_chain_stay_in_step_through_removals() {
    let (first, other) = with_two(&["--replicated"]);
    let third = Identity::plain(SMALL, 0);
    first.add(third);
    let replicas = [first.copy(), first.copy()];
    let servers = replicas.each_ref().map(State::start);
    let old = session(&first, &servers[0]);
    for (removed, steps) in [(other, 1), (third, 2)] {
        for (replica, server) in replicas.iter().zip(&servers) {
            server.logs_after(ENDED, || remove(replica, removed));
            assert_ended(&first, server, &old);
        }
        // The untouched original comes to the key that both use now.
        assert_eq!((first.rotate(), first.count()), (String::new(), steps));
        let mut new = Talker::new(&first, "new");
        servers.iter().for_each(|server| drop(new.keep_alive(&server.wire())));
    }
    let mut new = Talker::new(&first, "new");
    for (replica, server) in replicas.iter().zip(&servers) {
        replica.rotate_times(2);
        replica.rotate_under(server);
        new.keep_alive(&server.wire());
        assert_eq!((server.count(ENDED), server.count("warning")), (2, 0));
    }
}

#[test]
fn a_chain_refuses_a_removal_that_would_take_it_far_ahead() {
    let (state, other) = with_two(&["--replicated"]);
    for _ in 0..4 {
        remove(&state, other);
        state.add(other);
    }
    fails(identity(&state, "remove", &[&other.name]), &["4 keys ahead", "next rotation"]);
    state.rotate();
    remove(&state, other);
}

#[test]
fn a_follower_ends_its_sessions_with_its_source() {
    let source = State::master(&[]).rotated(2);
    let follower = source.copy();
    let server = follower.start();
    let old = session(&source, &server);
    source.rotate();
    replace_all(&source);
    server.logs_after(ENDED, || push(&source, &follower));
    assert_follows(&source, &server);
    assert_ended(&source, &server, &old);
}

#[test]
fn a_push_brings_back_no_session_that_a_follower_has_ended_and_ends_no_later_one() {
    let (source, other) = with_two(&[]);
    let follower = source.copy();
    let server = follower.start();
    let old = session(&source, &server);
    server.logs_after(ENDED, || remove(&follower, other));
    assert_follows(&follower, &server);
    let mut new = session(&follower, &server);
    for _ in 0..2 {
        push(&source, &follower);
        thread::sleep(3 * A_LOOK);
        assert_ended(&source, &server, &old);
        new.keep_alive(&server.wire());
    }
    source.rotate();
    push(&source, &follower);
    assert_follows(&source, &server);
    new.keep_alive(&server.wire());
    assert_ended(&source, &follower.start(), &old);
}

#[cfg(target_os = "linux")]
#[test]
fn where_the_keys_cannot_be_written_a_server_goes_on_without_the_old_ones() {
    for (flags, is_by_command) in MODES.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let (state, other) = with_two(flags);
        let Some(command) = read_only(&state.path, &state.server(&[])) else { return };
        let (server, before) = (Daemon::of(command), state.cookie_keys());
        let old = session(&state, &server);
        if is_by_command {
            let command = identity(&state, "remove", &[&other.name]);
            succeeds(read_only(&state.cookie(""), &command).unwrap());
        } else {
            fs::remove_file(state.secret(&other.name)).unwrap();
            server.logged("a restart may bring back", 0);
        }
        server.logged(ENDED, 0);
        assert_ended(&state, &server, &old);
        assert_eq!(state.cookie_keys(), before);
        let client = state.assert_served_by(&server);
        state.rotate();
        assert_follows(&state, &server);
        client.block(0, 0);
        assert_ended(&state, &server, &old);
    }
}

#[test]
fn a_client_of_the_remaining_identity_loses_no_message_and_the_other_delivers_none() {
    let server =
        LiveServer::serving(State::master(&[]), Options::default(), |it| it.message.into());
    let other = Identity::plain(SMALL, 1);
    server.state.add(other);
    server.wire().insist(|| other.query0("client"));
    let other_key = mctiny::key_file::read_public_key(&server.state.public(&other.name), None);
    let connect = |key, timeout| {
        Connection::connect(key, &[server.address], &crate::connection::within(timeout))
    };
    let kept = connect(&server.key, PATIENCE).unwrap();
    let key = &other_key.unwrap().1;
    let removed = eventually(|| connect(key, Duration::from_secs(3)).ok()).unwrap();
    assert_eq!(kept.request(b"before", 0).unwrap(), b"before");

    remove(&server.state, other);
    let new = || Talker::new(&server.state, "new").request(None, 0).datagram;
    server.wire().insist(new);
    thread::scope(|scope| {
        scope.spawn(|| assert!(removed.request(b"removed", 0).is_err()));
        assert_eq!(kept.request(b"after", 0).unwrap(), b"after");
    });
    assert_eq!(server.messages(), [&b"before"[..], b"after"]);
}

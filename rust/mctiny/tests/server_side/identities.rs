//! `mctiny identity`.

use crate::*;

pub fn identity(state: &State, action: &str, arguments: &[&str]) -> Command {
    state.action(["identity", action], arguments)
}

#[track_caller]
fn add(state: &State, flags: &[&str]) -> String {
    let run = Process::start(identity(state, "add", flags));
    run.ends_with(0);
    run.output().strip_suffix('\n').unwrap().into()
}

#[test]
fn a_running_server_follows_an_identity_that_is_added_and_one_that_is_removed() {
    let (state, server) = State::served(&[]);
    let first = state.key_name();
    File::open(state.secret(&first)).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    let second = add(&state, &[]);
    server.logged(&format!("identity {second} (hybrid)"), 0);
    let client = || {
        let mut client = state.client(&second, server.address);
        succeeds(client.args(["--params", SMALL.name]))
    };
    client();
    let list = || output_of(identity(&state, "list", &[]));
    assert_eq!(list(), format!("{first} (plain)\n{second} (hybrid)\n"));
    let modes = [state.public(&second), state.secret(&second)];
    assert_eq!(modes.map(|it| it.metadata().unwrap().mode() & 0o777), [0o644, 0o600]);

    fs::hard_link(state.secret(&first), state.beside("link")).unwrap();
    chmod(state.secret(&first), 0o400);
    succeeds(identity(&state, "remove", &[&format!("{}\r\n", first.to_uppercase())]));
    assert_eq!(fs::read(state.beside("link")).unwrap(), vec![0; SMALL.kem.secret_key_bytes()]);
    assert_eq!([names(&state.public("")), names(&state.secret(""))], [[&*second], [&*second]]);
    server.logged(&format!("no longer serving {first}"), 0);
    client();
    server.assert_never_logged("warning");
}

#[test]
fn the_authors_directory_gets_an_identity_of_its_own_set() {
    let state = State::with_keys(&[Identity::plain(SMALL, 0)]);
    let hash = add(&state, &["--plain"]);
    state.start().logged(&format!("identity {hash} (plain)"), 0);
}

#[test]
fn neither_a_typo_nor_the_last_good_identity_is_removed() {
    let state = State::master(&[]);
    let (name, damaged) = (state.key_name(), Identity::plain(SMALL, 1));
    let refuse = |hash: &str, parts: &[&str]| {
        let before = snapshot(&state.path);
        fails(identity(&state, "remove", &[hash]), parts);
        assert_eq!(snapshot(&state.path), before);
    };
    refuse(&name, &["no other identity", "identity add"]);
    refuse(&name[1..], &["64 hex digits"]);
    refuse(&damaged.name, &[&format!("has no identity {}", damaged.name), &name]);
    write_secret(&state.secret(&damaged.name), Identity::plain(SMALL, 0).secret.expose());
    refuse(&name, &["no other identity"]);
    succeeds(identity(&state, "remove", &[&damaged.name]));
    assert_eq!(state.key_name(), name);
}

#[test]
fn of_two_removals_at_once_one_leaves_the_last_identity() {
    let both = [0, 1].map(|number| Identity::plain(SMALL, number));
    let state = State::with_keys(&both);
    let runs = both.map(|it| Process::start(identity(&state, "remove", &[&it.name])));
    assert_eq!(runs.iter().filter(|run| run.wait().success()).count(), 1);
    state.assert_served_by(&state.start());
}

#[test]
fn the_target_of_a_link_is_named_and_left_whole() {
    let (state, other) = (State::master(&[]), Identity::plain(SMALL, 1));
    let target = state.psk_file("elsewhere", other.secret.expose());
    symlink(&target, state.secret(&other.name)).unwrap();
    let log = succeeds(identity(&state, "remove", &[&other.name]));
    assert_says(&log, &["elsewhere\" was only linked to"]);
    assert_eq!(fs::read(target).unwrap(), other.secret.expose());
}

#[test]
fn root_changes_identities_and_cookie_keys_as_the_directorys_owner() {
    let state = State::master(&[]);
    let first = state.key_name();
    if !state.give_to(4321, 4322) {
        return;
    }
    add(&state, &["--plain"]);
    succeeds(identity(&state, "remove", &[&first]));
    succeeds(state.command("rotate", &["--all", "--replicated"]));
    for path in snapshot(&state.path).into_keys().map(|name| state.path.join(name)) {
        assert_eq!(path.symlink_metadata().unwrap().uid(), 4321, "{path:?}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_kill_at_any_step_leaves_a_directory_that_works_and_that_the_next_run_clears_up() {
    let [first, second] = [0, 1].map(|number| Identity::plain(SMALL, number));
    let original = State::with_keys(&[first, second]);
    let old = Talker::new(&original, "old").request(None, 0).datagram;
    for (action, argument) in [("add", "--plain"), ("remove", &second.name)] {
        for step in 1.. {
            let state = original.copy();
            let Some(run) = Traced::start(identity(&state, action, &[argument])) else { return };
            if !run.run_for_changes(&state.path, step) {
                assert!(step > 5, "only {step} steps were seen");
                break;
            }
            drop(run);
            succeeds(state.command("check", &[]));
            Process::start(identity(&state, "remove", &[&second.name])).wait();
            let left = names(&state.secret(""));
            assert_eq!(names(&state.public("")), left);
            assert!(left.iter().all(|name| !name.starts_with('.') && *name != second.name));
            let server = state.start();
            first.open(server.address, "client").assert_dropped(&old);
        }
    }
}

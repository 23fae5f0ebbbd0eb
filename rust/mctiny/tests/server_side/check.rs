//! `mctiny check`, whose verdict is the server's.

use crate::*;

/// The report, which must come with this exit status and change nothing.
#[track_caller]
pub fn check(state: &State, flags: &[&str], status: i32) -> String {
    let before = snapshot(&state.path);
    let run = Process::start(state.command("check", flags));
    let log = run.ends_with(status);
    assert_eq!(snapshot(&state.path), before);
    Vec::from_iter((run.output() + &log).split(' ').filter(|word| !word.is_empty())).join(" ")
}

/// Requires that `check` and the server both refuse, with these words, and returns the report.
#[track_caller]
fn both_refuse(state: &State, flags: &[&str], parts: &[&str]) -> String {
    fails(state.server(flags), parts);
    let report = check(state, flags, 111);
    assert_says(&report, parts);
    report
}

#[test]
fn it_warns_of_a_chain_that_is_ahead_which_a_server_starts_on() {
    let state = State::master(&["--replicated"]).rotated(60);
    for flags in [&[][..], &["--rotate"]] {
        assert_says(&check(&state, flags, 0), &["warning:", "intervals ahead of the clock"]);
        Daemon::of(state.server(flags));
    }
}

#[test]
fn it_reads_as_the_servers_user_and_advises_ownership() {
    let state = State::master(&[]);
    let clients = state.psk_folder(&[("roof", &[201; 32])]);
    if !state.give_to(4321, 4321) {
        return;
    }
    let flags = ["--psk-dir", clients.to_str().unwrap()];
    assert_says(&check(&state, &flags, 0), &["user: 4321", "client: roof"]);
    let secret_key = state.secret(&state.key_name());
    for path in [secret_key, state.cookie("0"), state.settings(), clients.join("roof")] {
        std::os::unix::fs::chown(&path, Some(0), Some(0)).unwrap();
        let parts = [path.to_str().unwrap(), "Permission denied", "user 4321", "chown"];
        let report = both_refuse(&state, &flags, &parts);
        for wrong in ["backup", "restore", "empty the folder", "genpsk"] {
            assert!(!report.contains(wrong), "{report}");
        }
        state.give_to(4321, 4321);
    }
    chmod(state.cookie(""), 0o500);
    assert_says(&check(&state, &[], 0), &["can only follow"]);
    both_refuse(&state, &["--rotate"], &["cannot write to", "user 4321"]);
    state.empty_cookie_folder();
    both_refuse(&state, &[], &["cannot write to", "user 4321"]);
}

#[test]
fn it_sees_the_pre_shared_keys() {
    let state = State::master(&[]);
    let clients = state.psk_folder(&[("roof", &[201; 32]), ("roof~", &[202; 32])]);
    let (roof, missing) = (clients.join("roof"), clients.join("none"));
    let [clients, key, missing] = [&clients, &roof, &missing].map(|path| path.to_str().unwrap());
    let report = check(&state, &["--psk-dir", clients], 0);
    assert_says(&report, &["client: roof\n", "skipping \"roof~\""]);
    both_refuse(&state, &["--psk-dir", missing], &["cannot list", missing]);
    chmod(&roof, 0o644);
    for flags in [["--psk-dir", clients], ["--psk", key]] {
        both_refuse(&state, &flags, &["roof\" is world-readable", "chmod 600"]);
    }
}

#[test]
fn it_describes_a_sound_directory() {
    let state = State::master(&["--replicated"]).rotated(10);
    let identity = format!("identity: {} (plain)\n", state.key_name());
    let parts =
        ["set: mctiny348864\n", &identity, "rotation: chain\nrotations: 10\ncookie keys: 8\n"];
    let report = check(&state, &[], 0);
    assert_says(&report, &parts);
    assert_says(&report, &["current key: slot 2, "]);
    assert!(!report.contains("FAULT") && !report.contains("NOT ROTATING"), "{report}");
}

#[test]
fn it_lists_every_fault_and_not_only_the_first() {
    let pairs = [Identity::plain(SMALL, 0), Identity::plain(SMALL, 1)];
    let state = State::with_keys(&pairs).rotated(2);
    state.backdate(3600);
    write_secret(&state.cookie("2.bak"), b"");
    fs::remove_file(state.secret(&pairs[1].name)).unwrap();
    assert_says(&check(&state, &[], 0), &["NOT ROTATING", "2.bak", "is missing, so that identity"]);

    write_secret(&state.secret(&pairs[1].name), b"\x01");
    write_secret(&state.cookie("0"), &[0; 33]);
    chmod(state.cookie("1"), 0o604);
    let report = check(&state, &[], 111);
    assert_says(&report, &[&pairs[0].name, "too short"]);
    assert_says(&report, &["0\" is all zeros", "1\" is world-readable"]);
    assert_eq!(report.matches("FAULT").count(), 3);
}

#[cfg(target_os = "linux")]
#[test]
fn it_tells_whether_the_cookie_keys_are_on_a_tmpfs() {
    let Ok(memory) = tempfile::tempdir_in("/dev/shm") else {
        return report_skipped("there is no /dev/shm");
    };
    let state = State::master(&[]);
    let is_tmpfs = |path| rustix::fs::statfs(path).unwrap().f_type == libc::TMPFS_MAGIC;
    assert_eq!(check(&state, &[], 0).contains("not on a tmpfs"), !is_tmpfs(state.path.clone()));
    let folder = state.cookie_folder();
    fs::remove_dir_all(&folder).unwrap();
    symlink(memory.path(), &folder).unwrap();
    let report = check(&state, &[], 0);
    assert_says(&report, &["cookie keys: 0"]);
    assert_eq!(report.contains("not on a tmpfs"), !is_tmpfs(memory.path().into()));
}

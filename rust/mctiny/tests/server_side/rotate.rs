//! `mctiny rotate`, and the settings that choose its mode.

use crate::*;
use mctiny::state::{CookieFiles, StateDir};
use mctiny_spec::rotation::rotate_chain;
use std::collections::HashSet;

/// Rotates, and says whether the new key is the hash chain's.
fn rotates_by_chain(state: &State) -> bool {
    let predicted = rotate_chain(&state.current()).current;
    state.rotate();
    state.current().current == predicted
}

#[test]
fn an_old_copy_does_not_give_later_keys() {
    let state = State::master(&[]);
    let mut seen = HashSet::new();
    for count in 1..=10 {
        let backup = state.copy();
        assert!(!rotates_by_chain(&state));
        assert_eq!(backup.rotate(), "");
        assert!(seen.insert(state.current().current.secret));
        assert!(seen.insert(backup.current().current.secret));
        assert_eq!((state.slot(), state.count()), (count % 8, count as u64));
    }
    assert_eq!(names(&state.cookie("")).join(" "), "0 1 2 3 4 5 6 7 latest lock");
}

#[test]
fn replicas_follow_the_hash_chain() {
    let state = State::master(&["--replicated"]);
    let replica = state.copy();
    for _ in 0..10 {
        assert!(rotates_by_chain(&state));
        assert_eq!(replica.rotate(), "");
    }
    assert_eq!(snapshot(&state.path), snapshot(&replica.path));
}

#[test]
fn the_authors_layout_follows_the_chain_says_so_once_and_gains_no_files() {
    let state = State::with_keys(&[Identity::plain(SMALL, 0)]);
    assert_says(&state.copy().rotate(), &["warning", "no settings", "hash chain"]);
    assert!((0..10).all(|_| rotates_by_chain(&state)));
    assert_eq!(state.rotate(), "");
    assert_eq!(names(&state.path.join("secret")), ["long-term-keys", "temporary-cookie-keys"]);
}

#[test]
fn lost_settings_do_not_start_a_chain() {
    let state = State::master(&[]).rotated(1);
    let keys = snapshot(&state.cookie(""));
    fs::remove_file(state.settings()).unwrap();
    fails(state.rotate_command(), &["settings\" is missing", "rotation = fresh"]);
    fails(state.server(&[]), &["settings\" is missing"]);
    // With no file of ours left, the keys still show that they are no chain.
    fs::remove_file(state.counter()).unwrap();
    fails(state.rotate_command(), &["settings\" is missing", "not a hash chain"]);
    symlink("nowhere", state.settings()).unwrap();
    fails(state.server(&[]), &["settings\" is missing"]);
    assert_eq!(snapshot(&state.cookie("")), keys);
}

#[test]
fn damaged_settings_are_refused() {
    let state = State::master(&[]);
    let good = fs::read_to_string(state.settings()).unwrap();
    let cases: [(Vec<u8>, &str); 11] = [
        (Vec::new(), "no line for `format`"),
        (vec![0; good.len()], "no `=` in line 1"),
        (vec![0xff; 10], "is not text"),
        (good.repeat(100).into(), "is longer than"),
        (good.replace("rotation = fresh\n", "").into(), "no line for `rotation`"),
        (good.replace("fresh\n", "fre").into(), "unknown rotation \"fre\""),
        (good.replace("rotation", "rotate").into(), "unknown name in line 3"),
        (good.replace("= 1", "= 2").into(), "format that this version"),
        (good.replace("348864", "1").into(), "no parameter set is named \"mctiny1\""),
        (format!("{good}rotation = chain\n").into(), "repeated name in line 4"),
        (format!("{good}\x1b[2J").into(), r"\u{1b}[2J"),
    ];
    for (content, cause) in cases {
        fs::write(state.settings(), content).unwrap();
        fails(state.rotate_command(), &["settings\"", cause]);
        fails(state.server(&[]), &["settings\"", cause]);
    }
    assert_eq!(state.slot(), 0);
}

#[test]
fn settings_written_by_hand_move_the_authors_layout_to_fresh_keys() {
    let state = State::with_keys(&[Identity::plain(SMALL, 0)]);
    let text = "\u{feff}# Ours.\r\n  # Fresh.\r\nrotation=fresh\r\n\r\nparams = mctiny348864\r\nformat = 1";
    fs::write(state.settings(), text).unwrap();
    assert!(!rotates_by_chain(&state));
    assert_eq!(state.count(), 1);
}

#[test]
fn a_chain_step_in_a_fresh_directory_is_reported_counted_and_ended() {
    let (state, server) = State::served(&[]);
    state.put_cookie_key(&rotate_chain(&state.current()).current);
    symlink("1", state.cookie("new")).unwrap();
    fs::rename(state.cookie("new"), state.cookie("latest")).unwrap();

    server.logged("was rotated by the hash chain", 0);
    assert_says(&state.rotate(), &["warning", "was rotated by the hash chain"]);
    assert_eq!((state.slot(), state.count()), (2, 2));
    assert_eq!(state.rotate(), "");
}

#[test]
fn a_bad_count_does_not_keep_an_old_key_alive() {
    let state = State::master(&[]);
    for (slot, content) in (1..).zip(["", "-1", "many", "18446744073709551615", &"0".repeat(99)]) {
        fs::write(state.counter(), content).unwrap();
        assert_says(&state.rotate(), &["rotations\" does not hold a count"]);
        assert_eq!((state.slot(), state.count()), (slot, slot as u64));
    }
}

#[test]
fn a_bad_current_key_is_refused_and_the_way_out_works() {
    for flags in [&[][..], &["--replicated"]] {
        let state = State::master(flags);
        fs::write(state.cookie("0"), [0; 33]).unwrap();
        fails(state.rotate_command(), &["0\" is all zeros", "empty the folder"]);
        state.empty_cookie_folder();
        if flags.is_empty() {
            assert_eq!((state.rotate().as_str(), state.slot()), ("", 0));
            state.start();
        } else {
            // A new key would silently part this replica from the others.
            fails(state.rotate_command(), &["latest\"", "replica"]);
        }
    }
}

#[test]
fn a_stray_copy_of_a_key_is_reported_and_kept() {
    let state = State::master(&[]);
    fs::copy(state.cookie("0"), state.cookie(".0.Ab12Cd")).unwrap();
    assert_says(&state.rotate(), &["warning", ".0.Ab12Cd", "never erased"]);
    fs::remove_file(state.cookie(".0.Ab12Cd")).unwrap();
    assert_eq!((state.rotate().as_str(), state.count()), ("", 2));
}

#[test]
fn a_retired_key_is_overwritten_but_not_the_target_of_a_link() {
    let state = State::master(&[]).rotated(1);
    let (kept, target) = (state.beside("kept"), state.beside("target"));
    fs::hard_link(state.cookie("0"), &kept).unwrap();
    fs::rename(state.cookie("1"), &target).unwrap();
    symlink(&target, state.cookie("1")).unwrap();
    let before = [&kept, &target].map(|path| fs::read(path).unwrap());
    state.rotate_times(6);
    assert_eq!(fs::read(&kept).unwrap(), before[0]);
    (0..2).for_each(|_| assert_eq!(state.rotate(), ""));
    let after = [kept, target].map(|path| fs::read(path).unwrap());
    assert_eq!(after, [vec![0; 33], before[1].clone()]);
}

#[test]
fn a_reader_never_meets_an_overwritten_key() {
    let state = State::master(&[]);
    let folder = StateDir::open(&state.path).unwrap();
    thread::scope(|scope| {
        let rotate = |_| mctiny::state::rotate(&folder, Backend::best(), drop).unwrap();
        let rotating = scope.spawn(move || (0..100).for_each(rotate));
        while !rotating.is_finished() {
            assert_eq!(CookieFiles::read(&folder).require_valid(), Ok(()));
        }
    });
}

#[test]
fn a_count_that_cannot_be_written_does_not_keep_an_old_key_alive() {
    let state = State::master(&[]);
    fs::remove_file(state.counter()).unwrap();
    fs::create_dir(state.counter()).unwrap();
    assert_says(&state.rotate(), &["cannot replace", "rotated all the same"]);
    assert_eq!(state.slot(), 1);
}

#[test]
fn rotation_waits_for_the_lock() {
    let state = State::master(&[]);
    let lock = File::create(state.cookie("lock")).unwrap();
    lock.lock().unwrap();
    let runs = [(); 6].map(|()| Process::start(state.rotate_command()));
    thread::sleep(Duration::from_millis(300));
    assert!(runs.iter().all(Process::is_running));
    assert_eq!(state.slot(), 0);
    lock.unlock().unwrap();
    runs.iter().for_each(|run| assert_eq!(run.ends_with(0), ""));
    assert_eq!((state.slot(), state.count()), (6, 6));
}

#[test]
fn a_failed_write_changes_nothing() {
    let state = State::master(&[]).rotated(1);
    let before = snapshot(&state.path);
    let mut limited = after_shell("trap '' XFSZ; ulimit -f 0", &state.rotate_command());
    // The limit would cut a message short too, if it went to a file.
    let output = limited.output().unwrap();
    assert_eq!(output.status.code(), Some(111));
    assert_says(&String::from_utf8_lossy(&output.stderr), &["cannot write"]);
    assert_eq!(snapshot(&state.path), before);
}

#[test]
fn keys_that_root_makes_belong_to_the_directorys_owner() {
    let state = State::master(&[]);
    if !state.give_to(4321, 4321) {
        return;
    }
    state.rotate();
    for path in snapshot(&state.path).into_keys().map(|name| state.path.join(name)) {
        assert_eq!(path.metadata().unwrap().uid(), 4321, "{path:?}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_kill_at_any_step_leaves_a_directory_that_works() {
    for flags in [&[][..], &["--replicated"]] {
        // With a full window, a rotation replaces a key.
        let original = State::master(flags).rotated(9);
        for step in 1.. {
            let state = original.copy();
            let Some(run) = Traced::start(state.rotate_command()) else { return };
            if !run.run_for_changes(&state.path.join("secret"), step) {
                assert!(step > 6, "only {step} steps were seen");
                break;
            }
            drop(run);
            state.start();
            let done = state.slot() as u64 + 8;
            assert!(done == 9 || done == 10);
            assert_eq!(rotates_by_chain(&state), !flags.is_empty());
            assert_eq!(state.count(), done + 1);
            assert!(snapshot(&state.path).keys().eq(snapshot(&original.path).keys()));
        }
    }
}

#[test]
fn a_draft_that_cannot_be_removed_is_named() {
    let state = State::master(&[]);
    fs::create_dir(state.path.join("secret/rotations.tmp")).unwrap();
    let output = state.command("rotate", &[]).output().unwrap();
    assert_says(&String::from_utf8_lossy(&output.stderr), &["rotations.tmp", "Is a directory"]);
}

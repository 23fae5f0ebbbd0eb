//! `mctiny master`.

use crate::*;
use mctiny::params;
use std::os::unix::process::CommandExt;

#[test]
fn the_layout_is_the_authors_under_any_umask() {
    for umask in ["000", "022", "077", "777"] {
        let state = State::unmade(SMALL);
        let setup = format!("umask {umask}");
        succeeds(after_shell(&setup, &state.master_command(&[])));
        succeeds(after_shell(&setup, &state.rotate_command()));

        let name = &state.identity().name;
        let describe = |(path, (mode, bytes)): (String, (u32, Vec<u8>))| {
            format!("{} {mode:o} {}", path.replace(name, "HASH"), bytes.len())
        };
        let found = Vec::from_iter(snapshot(state.parent.path()).into_iter().map(describe));
        let expected = [
            "state 755 0",
            "state/public 755 0",
            "state/public/HASH 644 261120",
            "state/secret 700 0",
            "state/secret/long-term-keys 700 0",
            "state/secret/long-term-keys/HASH 600 6492",
            "state/secret/rotations 600 2",
            "state/secret/settings 600 50",
            "state/secret/temporary-cookie-keys 700 0",
            "state/secret/temporary-cookie-keys/0 600 33",
            "state/secret/temporary-cookie-keys/1 600 33",
            "state/secret/temporary-cookie-keys/latest 0 1",
            "state/secret/temporary-cookie-keys/lock 600 0",
        ];
        assert_eq!(found, expected, "umask {umask}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_default_is_a_hybrid_identity_of_the_papers_set_with_fresh_rotation() {
    let state = State::unmade(SMALL);
    let log = succeeds(mctiny("master", "state/").current_dir(&state.parent));
    assert_says(&log, &[&format!("state/public/{}", state.key_name())]);
    assert!(!log.contains("--params"));
    let settings = fs::read_to_string(state.settings()).unwrap();
    assert_eq!(settings, "format = 1\nparams = mctiny6960119\nrotation = fresh\n");
    assert_eq!(fs::metadata(state.key_file()).unwrap().size(), 1048535);
    assert_eq!((state.slot(), state.count()), (0, 0));
}

#[cfg(target_os = "linux")]
#[test]
fn flags_and_the_authors_name_choose_the_suite_and_the_layout() {
    for (name, flags, suite, is_linked) in [
        ("mctiny", &["master"][..], "(hybrid)", true),
        ("mctiny", &["master", "--hybrid"], "(hybrid)", true),
        ("mctiny", &["master", "--plain"], "(plain)", true),
        ("mctiny", &["master", "--replicated"], "(hybrid)", false),
        ("mctiny-master", &[], "(plain)", false),
        ("mctiny-master", &["--hybrid"], "(hybrid)", false),
    ] {
        let (state, mut command) = (State::unmade(SMALL), Command::new(binary()));
        succeeds(command.arg0(name).args(flags).arg(&state.path).args(["--params", SMALL.name]));
        let report = check(&state, &[], 0);
        assert!(report.contains(suite) && report.contains("kept in") == is_linked, "{flags:?}");
    }
}

#[test]
fn a_set_that_the_key_does_not_imply_is_pointed_out() {
    let params = params::by_name("mctiny460896-nopc").unwrap();
    let log = succeeds(State::unmade(params).master_command(&[]));
    assert_says(&log, &["--params mctiny460896-nopc"]);
}

#[test]
fn each_run_makes_other_keys() {
    let (first, second) = (State::master(&[]), State::master(&[]));
    assert_ne!(first.key_name(), second.key_name());
    assert_ne!(first.current().current.secret, second.current().current.secret);
}

#[test]
fn nothing_is_overwritten() {
    let state = State::master(&[]);
    let parent = state.parent.path();
    fs::create_dir(parent.join("empty")).unwrap();
    fs::write(parent.join("file"), "text").unwrap();
    symlink("nowhere", parent.join("dangling")).unwrap();
    let before = snapshot(parent);
    let refused = |name, parts: &[&str]| {
        fails(mctiny("master", name).args(["--params", SMALL.name]).current_dir(parent), parts);
    };
    for name in ["state", "empty", "empty/", "empty/.", "file", "file/", "dangling/", ".", ".."] {
        refused(name, &["already exists"]);
    }
    for name in ["absent/state", "absent/..", "file/state"] {
        refused(name, &[name, "cannot"]);
    }
    is_misused(mctiny("master", "").current_dir(parent));
    assert_eq!(snapshot(parent), before);
}

#[test]
fn of_several_runs_at_once_exactly_one_succeeds() {
    let state = State::unmade(SMALL);
    let runs = [(); 4].map(|()| Process::start(state.master_command(&[])));
    let mut codes = runs.map(|run| run.wait().code().unwrap());
    codes.sort();
    assert_eq!(codes, [0, 111, 111, 111]);
    assert_eq!(names(state.parent.path()), ["state"]);
    state.start();
}

#[test]
fn a_failed_write_leaves_nothing() {
    let state = State::unmade(SMALL);
    let limited = after_shell("trap '' XFSZ; ulimit -f 8", &state.master_command(&[]));
    fails(limited, &["cannot write"]);
    assert!(names(state.parent.path()).is_empty());
}

#[cfg(target_os = "linux")]
mod at_each_step {
    use super::*;
    use std::os::unix::process::ExitStatusExt;

    /// Calls `disturb` on a run that has made one change to the disk, then on one that has made
    /// two, and so on until a run ends first.
    fn each_step(mut disturb: impl FnMut(&State, Traced)) {
        for step in 1.. {
            let state = State::unmade(SMALL);
            let Some(run) = Traced::start(state.master_command(&[])) else { return };
            if !run.run_for_changes(state.parent.path(), step) {
                return assert!(step > 10, "only {step} steps were seen");
            }
            disturb(&state, run);
        }
    }

    #[test]
    fn a_kill_leaves_no_half_made_state_and_the_next_run_clears_the_rest() {
        each_step(|state, run| {
            drop(run);
            if !state.path.exists() {
                succeeds(state.master_command(&[]));
            }
            // An empty folder can remain, but nothing in one.
            let left = snapshot(state.parent.path());
            assert!(left.keys().all(|path| path.starts_with("state") || !path.contains('/')));
            state.start();
        });
    }

    #[test]
    fn an_interrupt_leaves_a_whole_state_and_nothing_else() {
        let mut signals = [Signal::TERM, Signal::ALARM, Signal::USR1].into_iter().cycle();
        each_step(|state, run| {
            let signal = signals.next().unwrap();
            run.0.signal(signal);
            assert_eq!(run.release().wait().signal(), Some(signal.as_raw()));
            assert_eq!(names(state.parent.path()), ["state"]);
            state.start();
        });
    }

    #[test]
    fn a_directory_that_appears_meanwhile_is_kept() {
        each_step(|state, run| {
            if fs::create_dir(&state.path).is_ok() {
                assert_says(&run.release().ends_with(111), &["already exists"]);
                assert!(snapshot(state.parent.path()).into_keys().eq(["state"]));
            }
        });
    }

    #[test]
    fn a_run_beside_it_does_not_take_its_files_for_leftovers() {
        each_step(|state, run| {
            let mut other = mctiny("master", state.beside("other"));
            succeeds(other.args(["--params", SMALL.name, "--replicated"]));
            run.release().ends_with(0);
            assert_eq!(names(state.parent.path()), ["other", "state"]);
        });
    }
}

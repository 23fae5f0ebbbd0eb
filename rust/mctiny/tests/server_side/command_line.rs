//! Arguments, exit statuses and the environment.

use crate::support::process::{Daemon, Process, after_shell, binary, fails, mctiny, succeeds};
use crate::support::state::{State, names};
use crate::support::{SMALL, assert_says};
use mctiny::Backend;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::process::Command;

fn stdout(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn wrong_usage_exits_100_and_does_nothing() {
    let folder = tempfile::tempdir().unwrap();
    for line in [
        "",
        "serve",
        "master",
        "master a b",
        "master a --params",
        "master a --params mctiny1",
        "master a --replicate",
        "rotate",
        "server a",
        "server a 127.0.0.1",
        "server a 127.0.0.1 65536",
        "server a 127.0.0.1 port",
    ] {
        let mut command = Command::new(binary());
        command.args(line.split_whitespace()).current_dir(&folder);
        assert_says(&Process::start(&mut command).ends_with(100), &["--help"]);
    }
    assert!(names(folder.path()).is_empty());
}

#[test]
fn an_unknown_set_is_answered_with_the_known_ones() {
    let state = State::unmade();
    let mut command = mctiny("master", &state.path);
    let message = Process::start(command.args(["--params", "mctiny1"])).ends_with(100);
    assert_says(&message, &mctiny::params::SETS.iter().map(|set| set.name).collect::<Vec<_>>());
}

#[test]
fn help_goes_to_standard_output() {
    let help = stdout(Command::new(binary()).arg("--help"));
    assert_says(&help, &["master", "rotate", "server", "100", "111"]);
    assert_says(&stdout(&mut mctiny("master", "--help")), &["--replicated", "--params"]);
}

#[test]
fn version_names_the_back_end_in_use() {
    let mut command = Command::new(binary());
    command.arg("--version").env_remove("MCTINY_BACKEND");
    assert_says(&stdout(&mut command), &[env!("CARGO_PKG_VERSION"), Backend::best().name()]);
    for backend in Backend::ALL {
        command.env("MCTINY_BACKEND", backend.name());
        if backend.is_available() {
            assert_says(&stdout(&mut command), &[backend.name()]);
        } else {
            fails(&mut command, &["MCTINY_BACKEND", backend.name(), "does not run"]);
        }
    }
    command.env("MCTINY_BACKEND", OsStr::from_bytes(b"avx\n\xff"));
    fails(&mut command, &["MCTINY_BACKEND", r"avx\n\xFF", "portable"]);
}

#[test]
fn a_link_acts_as_the_tool_that_it_is_named_for() {
    let state = State::unmade();
    let tool = |name: &str| {
        let link = state.parent.path().join(format!("mctiny-{name}"));
        symlink(binary(), &link).unwrap();
        Process::start(&mut Command::new(&link)).ends_with(100);
        let mut command = Command::new(link);
        command.arg(&state.path);
        command
    };
    succeeds(tool("master").args(["--params", SMALL.name]));
    succeeds(&mut tool("rotate"));
    assert_eq!(state.slot(), 1);
    let server = Daemon::of(tool("server").args(["127.0.0.1", "0"]));
    let (link, port) = (state.parent.path().join("mctiny-client"), server.address.port());
    symlink(binary(), &link).unwrap();
    let mut client = Command::new(link);
    succeeds(client.arg(state.public(&state.key_name())).args(["127.0.0.1", &port.to_string()]));
    // Any other name, such as that of a versioned copy, implies no command.
    Process::start(&mut tool("0.1")).ends_with(100);
}

#[test]
fn names_need_not_be_utf8_and_stay_text_in_messages() {
    let mut state = State::unmade();
    let name = OsStr::from_bytes(b"a\xff\n\x1b[2J");
    state.path = state.parent.path().join(name);
    let escaped = r"a\xFF\n\u{1b}[2J";
    fails(&mut state.rotate_command(), &[escaped, "mctiny master"]);
    // Not every file system takes such a name.
    if cfg!(target_os = "linux") {
        assert_says(&succeeds(&mut state.master_command(SMALL)), &[escaped]);
        state.rotate();
        fails(&mut state.master_command(SMALL), &[escaped]);
    }
    let odd = OsStr::new("--a\n\x1b[2J");
    for arguments in [[name, name], [odd, odd], ["rotate".as_ref(), odd]] {
        let message = Process::start(Command::new(binary()).args(arguments)).ends_with(100);
        assert!(!message.contains('\x1b') && message.contains(r"\n\u{1b}[2J"), "{message:?}");
    }
    Process::start(mctiny("server", "a").arg(name).arg("0")).ends_with(100);
}

#[test]
fn closed_output_causes_no_panic() {
    let broken_pipe = || std::io::pipe().unwrap().1;
    let status = |command: &mut Command| {
        command.stdout(broken_pipe()).stderr(broken_pipe()).status().unwrap().code()
    };
    let state = State::unmade();
    assert_eq!(status(Command::new(binary()).arg("--help")), Some(0));
    assert_eq!(status(&mut Command::new(binary())), Some(100));
    assert_eq!(status(&mut state.rotate_command()), Some(111));
    assert_eq!(status(&mut state.master_command(SMALL)), Some(0));
    succeeds(&mut after_shell("exec >&- 2>&-", &state.rotate_command()));
    assert_eq!(state.count(), 1);
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_is_lost_is_a_failure() {
    let help = mctiny("help", "master");
    fails(&mut after_shell("exec >/dev/full", &help), &["standard output"]);
}

//! Arguments, exit statuses and the environment.

use crate::*;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

#[test]
fn wrong_usage_exits_100_and_does_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let lines = "
        serve
        master
        master a b
        master a --params
        master a --params mctiny1
        master a --replicate
        master a --plain --hybrid
        rotate
        server a
        server a 127.0.0.1
        server a 127.0.0.1 65536
        server a 127.0.0.1 port
        server a 127.0.0.1 0 --workers 0
        server a 127.0.0.1 0 --workers 257
        server a 127.0.0.1 0 --workers many
        server a 127.0.0.1 0 --replay-entries 0
        server a 127.0.0.1 0 --replay-entries 1073741825
        server a 127.0.0.1 0 --proxy-protocol
        client a 127.0.0.1 9 --listen 127.0.0.1:0 --stdio
        client a 127.0.0.1 9 --key-out b --stdio
        server a 127.0.0.1 0 --psk a --psk-dir b
        server a 127.0.0.1 0 --allow-anyone";
    // The first line is empty.
    for line in lines.lines() {
        let mut command = Command::new(binary());
        command.args(line.split_whitespace()).current_dir(&folder);
        assert_says(&is_misused(command), &["--help"]);
    }
    assert!(names(folder.path()).is_empty());
}

#[test]
fn an_unknown_set_is_answered_with_the_known_ones() {
    let state = State::unmade(SMALL);
    let message = is_misused(state.command("master", &["--params", "mctiny1"]));
    assert_says(&message, &mctiny::params::SETS.iter().map(|set| set.name).collect::<Vec<_>>());
}

#[test]
fn help_goes_to_standard_output() {
    let help = output_of(Command::new(binary()).arg("--help"));
    assert_says(&help, &["master", "rotate", "server", "100", "111"]);
    assert_says(&output_of(mctiny("master", "--help")), &["--replicated", "--params"]);
}

#[test]
fn version_names_the_back_end_in_use() {
    let mut command = Command::new(binary());
    command.arg("--version").env_remove("MCTINY_BACKEND");
    assert_says(&output_of(&mut command), &[env!("CARGO_PKG_VERSION"), Backend::best().name()]);
    for backend in Backend::ALL {
        command.env("MCTINY_BACKEND", backend.name());
        if backend.is_available() {
            assert_says(&output_of(&mut command), &[backend.name()]);
        } else {
            fails(&mut command, &["MCTINY_BACKEND", backend.name(), "does not run"]);
        }
    }
    command.env("MCTINY_BACKEND", OsStr::from_bytes(b"avx\n\xff"));
    fails(&mut command, &["MCTINY_BACKEND", r"avx\n\xFF", "portable"]);
}

#[test]
fn a_link_acts_as_the_tool_that_it_is_named_for() {
    let state = State::unmade(SMALL);
    let tool = |name: &str| {
        let link = state.beside(&format!("mctiny-{name}"));
        symlink(binary(), &link).unwrap();
        is_misused(Command::new(&link));
        let mut command = Command::new(link);
        command.arg(&state.path);
        command
    };
    succeeds(tool("master").args(["--params", SMALL.name]));
    succeeds(tool("rotate"));
    assert_eq!(state.slot(), 1);
    let server = Daemon::of(tool("server").args(["127.0.0.1", "0"]));
    let (link, port) = (state.beside("mctiny-client"), server.address.port());
    symlink(binary(), &link).unwrap();
    let mut client = Command::new(link);
    succeeds(client.arg(state.key_file()).args(["127.0.0.1", &port.to_string()]));
    // Any other name, such as that of a versioned copy, implies no command.
    is_misused(tool("0.1"));
}

#[test]
fn names_need_not_be_utf8_and_stay_text_in_messages() {
    let mut state = State::unmade(SMALL);
    let name = OsStr::from_bytes(b"a\xff\n\x1b[2J");
    state.path = state.parent.path().join(name);
    let escaped = r"a\xFF\n\u{1b}[2J";
    fails(state.rotate_command(), &[escaped, "mctiny master"]);
    // Not every file system takes such a name.
    if cfg!(target_os = "linux") {
        assert_says(&succeeds(state.master_command(&[])), &[escaped]);
        state.rotate();
        fails(state.master_command(&[]), &[escaped]);
    }
    let odd = OsStr::new("--a\n\x1b[2J");
    for arguments in [[name, name], [odd, odd], ["rotate".as_ref(), odd]] {
        let message = is_misused(Command::new(binary()).args(arguments));
        assert!(!message.contains('\x1b') && message.contains(r"\n\u{1b}[2J"), "{message:?}");
    }
    is_misused(mctiny("server", "a").arg(name).arg("0"));
}

#[test]
fn closed_output_causes_no_panic() {
    let broken_pipe = || std::io::pipe().unwrap().1;
    let status = |command: &mut Command| {
        command.stdout(broken_pipe()).stderr(broken_pipe()).status().unwrap().code()
    };
    let state = State::unmade(SMALL);
    assert_eq!(status(Command::new(binary()).arg("--help")), Some(0));
    assert_eq!(status(&mut Command::new(binary())), Some(100));
    assert_eq!(status(&mut state.rotate_command()), Some(111));
    assert_eq!(status(&mut state.master_command(&[])), Some(0));
    succeeds(after_shell("exec >&- 2>&-", &state.rotate_command()));
    assert_eq!(state.count(), 1);
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_is_lost_is_a_failure() {
    let help = mctiny("help", "master");
    fails(after_shell("exec >/dev/full", &help), &["standard output"]);
}

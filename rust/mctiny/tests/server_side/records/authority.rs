//! `mctiny authority`. A signature takes seconds, so few of these tests get as far as one.

use super::*;
use mctiny::record::{Authority, Date, SignedRecord};

fn authority(action: &str, file: &Path) -> Command {
    let mut command = mctiny("authority", action);
    command.arg(file);
    command
}

/// A state directory with the samples' signing key beside it.
fn with_key() -> State {
    let state = State::with_keys(&[Identity::plain(SMALL, 0)]);
    First.signer().write_key(&state.beside("key"));
    state
}

/// Signs into `out`, which is beside the directory. `flags` has blanks between its words.
fn sign(state: &State, out: &str, flags: &str) -> Command {
    let mut command = authority("sign", &state.beside("key"));
    command.args(["--address", "127.0.0.1:9", "--out", out, "--identity"]).arg(state.key_file());
    command.args(flags.split_whitespace()).current_dir(&state.parent);
    command
}

#[test]
fn new_makes_a_private_key_once_and_show_prints_its_string() {
    let folder = tempfile::tempdir().unwrap();
    let [key, second, link] = ["key", "second", "link"].map(|name| folder.path().join(name));
    let new = |path| {
        let made = Process::start(after_shell("umask 0", &authority("new", path)));
        made.ends_with(0);
        made.output()
    };
    let (string, text) = (new(&key), fs::read_to_string(&key).unwrap());
    assert_eq!(format!("{}\n", string.parse::<Authority>().unwrap()), string);
    assert_eq!(key.metadata().unwrap().mode() & 0o777, 0o600);
    assert_ne!(new(&second), string);
    symlink("nowhere", &link).unwrap();
    let before = snapshot(folder.path());
    [&key, &link].iter().for_each(|path| fails(authority("new", path), &["exists"]));
    assert_eq!(snapshot(folder.path()), before);

    write_secret(&key, format!("\u{feff}{}\r\n", text.trim()).as_bytes());
    assert_eq!(output_of(authority("show", &key)), string);
    chmod(&key, 0o644);
    fails(authority("show", &key), &["world-readable", "chmod 600"]);
    let other = if text[30..].starts_with('A') { "B" } else { "A" };
    for damaged in [&text[..100], &[&text[..30], other, &text[31..]].concat()] {
        write_secret(&key, damaged.as_bytes());
        fails(authority("show", &key), &["damaged key", "backup"]);
    }
}

#[test]
fn sign_has_sound_defaults_and_a_serial_that_rises() {
    let (state, start) = (with_key(), Date::now().0);
    fs::write(state.beside("web"), First.bytes()).unwrap();
    let hash = "AB".repeat(32);
    succeeds(sign(&state, "web", &format!("{hash} --address [::1]:7 example.org:7 127.0.0.1:9")));
    let (signed, end) = (SignedRecord::read(&state.beside("web")).unwrap(), Date::now().0);
    let record = signed.record();
    assert_eq!((signed.service_name(), record.set), (First.service_name(), SMALL.name));
    assert_eq!(record.identities, [state.identity().hash, [0xab; 32]]);
    assert_eq!(record.addresses[..], ["127.0.0.1:9", "[::1]:7", "example.org:7"]);
    let times = [record.not_before + Date::DAY, record.not_after - 90 * Date::DAY];
    assert!(times.iter().chain([&(record.serial / 1000)]).all(|it| (start..=end).contains(it)));
    assert_says(&output_of(authority("show", &state.beside("web"))), &["[::1]:7\n", " valid\n"]);
}

#[test]
fn sign_takes_exact_values_hedges_and_outruns_a_serial_from_the_future() {
    let (state, signer) = (with_key(), First.signer());
    let mut draft = Mail.draft();
    (draft.serial, draft.identities) = (u64::MAX - 1, vec![state.identity().hash]);
    let flags = "--service Mail --not-before 2020-01-01 --not-after 2200-01-01T00:00:00Z";
    fs::write(state.beside("mail"), signer.sign(&draft)).unwrap();
    succeeds(sign(&state, "mail", flags));
    draft.serial += 1;
    let signed = SignedRecord::read(&state.beside("mail")).unwrap();
    assert_eq!(signed.record(), draft.record(&signer.authority));
    assert!(signed.as_bytes() != signer.sign(&draft));
    fails(sign(&state, "mail", flags), &["has the serial number 18446744073709551615"]);
}

#[test]
fn sign_refuses_before_it_changes_anything() {
    let state = with_key();
    for (name, bytes) in [("web", Second.bytes()), ("mail", Mail.bytes()), ("bad", forged(First))] {
        fs::write(state.beside(name), bytes).unwrap();
    }
    let before = snapshot(state.parent.path());
    let each = |word: &dyn Fn(usize) -> String, count| (0..count).map(word).collect::<String>();
    for (out, flags, cause) in [
        ("key", "", "exists, and is not a service record"),
        ("mail", "", "is the record of mail@"),
        ("bad", "", "is forged"),
        ("state", "", "is a directory"),
        ("no/web", "", "cannot write the record"),
        ("-", "", "standard output"),
        ("web", "--serial 2", "clients would ignore 2"),
        ("web", "--not-after 2020-01-01", "later time"),
        ("web", "--service a/b", "not the name of a service"),
        ("web", "--params mctiny6960119", "but the set is mctiny6960119"),
        ("web", &"a".repeat(63), "64 hex digits"),
        ("web", "nowhere", "cannot read"),
        ("web", &each(&|at| format!("{at:064} "), 8), "at most 8 identities"),
        ("web", &each(&|at| format!("--address a{at}:1 "), 8), "at most 8 addresses"),
        ("web", &each(&|at| format!("--address {at:a>250}:1 "), 4), "1024 bytes"),
    ] {
        fails(sign(&state, out, flags), &[cause]);
    }
    for (flags, cause) in [
        ("--address 0.0.0.0:9", "names no machine"),
        ("--address a:0", "port 0"),
        ("--address ä:9", "xn--"),
        ("--address example.org", "HOST:PORT"),
        ("--days 0", "from 1 to"),
        ("--days 1 --not-after 2200-01-01", "cannot be used with"),
        ("--not-after 2200", "is not a time"),
    ] {
        assert_says(&is_misused(sign(&state, "web", flags)), &[cause]);
    }
    assert_eq!(snapshot(state.parent.path()), before);
    write_secret(&state.beside("key"), &First.bytes());
    fails(sign(&state, "web", ""), &["not the signing key", "authority new"]);
}

#[test]
fn show_fails_unless_a_record_is_valid_now() {
    for (sample, status) in [(Expired, "expired"), (Early, "not valid yet")] {
        let shown = Process::start(authority("show", &sample.path()));
        assert_says(&shown.ends_with(111), &[status, "clock"]);
        assert_says(&shown.output(), &["127.0.0.1:9\n", &format!("status:      {status}\n")]);
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, forged(First)).unwrap();
    let shown = Process::start(authority("show", file.path()));
    assert_says(&shown.ends_with(111), &["is forged"]);
    assert_eq!(shown.output(), "");
}

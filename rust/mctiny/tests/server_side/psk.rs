//! Pre-shared keys.

use crate::*;
use mctiny::PresharedKey;
use mctiny_spec::packet::Kind::Open;

/// The bytes 224 to 255, as `wg genpsk` would write them.
pub const TEXT: &str = "4OHi4+Tl5ufo6err7O3u7/Dx8vP09fb3+Pn6+/z9/v8=";
const OTHER: &str = "5OHi4+Tl5ufo6err7O3u7/Dx8vP09fb3+Pn6+/z9/v8=";

pub fn bytes() -> [u8; 32] {
    std::array::from_fn(|index| 224 + index as u8)
}

#[test]
fn a_file_loads_as_people_save_it() {
    let state = State::unmade(SMALL);
    let forms = ["{}", "{}\n", "{}\r\n", "\u{feff}{}\r\n", " {} \n\n"]
        .map(|form| form.replace("{}", TEXT).into_bytes());
    for content in forms.into_iter().chain([bytes().to_vec()]) {
        let psk =
            PresharedKey::read(&state.psk_file("psk", content), |warning| panic!("{warning}"));
        assert_eq!(psk.unwrap().key().expose(), &bytes());
    }
}

#[test]
fn a_key_that_every_user_can_reach_is_refused_and_one_that_its_group_can_change_is_pointed_out() {
    let state = State::unmade(SMALL);
    let read = |mode| {
        let (path, mut warning) = (state.psk_file("psk", TEXT), None);
        chmod(&path, mode);
        let outcome = PresharedKey::read(&path, |fault| warning = Some(fault.to_string()));
        outcome.map(|_| warning).map_err(|fault| fault.to_string())
    };
    assert_says(&read(0o644).unwrap_err(), &["psk\" is world-readable", "chmod 600"]);
    assert_says(&read(0o602).unwrap_err(), &["psk\" is world-writable"]);
    assert_says(&read(0o660).unwrap().unwrap(), &["changed by its group"]);
    assert_eq!(read(0o640), Ok(None));
}

#[test]
fn a_key_that_is_given_in_place_of_any_argument_is_not_repeated() {
    let state = State::with_keys(&[Identity::plain(SMALL, 0)]);
    let public = format!("state/public/{}", state.key_name());
    let (hex, slashed) = (hex::encode(bytes()), format!("/{}", &TEXT[1..]));
    let as_a_key_file = [
        "client PUBLIC 127.0.0.1 9 --psk KEY",
        "client PUBLIC 127.0.0.1 9 --psk=KEY",
        "server state 127.0.0.1 0 --psk KEY",
        "server state 127.0.0.1 0 --psk-dir KEY",
        "check state --psk KEY",
    ];
    let misplaced = [
        "client PUBLIC 127.0.0.1 9 KEY",
        "client PUBLIC 127.0.0.1 KEY",
        "client PUBLIC 127.0.0.1 9 --listen KEY",
        "client PUBLIC 127.0.0.1 9 --params KEY",
        "server state 127.0.0.1 0 --forward KEY",
        "KEY",
    ];
    let as_a_name = [
        "client KEY 127.0.0.1 9",
        "client PUBLIC KEY 9",
        "master KEY",
        "client PUBLIC ::1 9 --key-out KEY",
    ];
    let as_an_input = ["client KEY 127.0.0.1 9", "server KEY 127.0.0.1 0", "rotate KEY"];
    let within_a_word =
        ["check state --psk~KEY", "check state PresharedKey~=~KEY~", "check state --psk state/KEY"];
    let cases = [
        (&as_a_key_file[..], &[TEXT, &slashed, &TEXT[..43], &hex, "correct-horse"][..]),
        (&misplaced, &[TEXT, &TEXT[..43], &hex]),
        (&as_an_input, &[&TEXT[..43]]),
        (&as_an_input[1..], &[&hex]),
        (&within_a_word, &[TEXT]),
        (&as_a_name, &[TEXT, &format!("{TEXT}\r")]),
    ];
    for (lines, keys) in cases {
        for (line, key) in lines.iter().flat_map(|line| keys.iter().map(move |key| (line, key))) {
            let words = line
                .split(' ')
                .map(|word| word.replace('~', " ").replace("PUBLIC", &public).replace("KEY", key));
            let run = Process::start(Command::new(binary()).args(words).current_dir(&state.parent));
            let (status, said) = (run.wait(), run.output() + &run.log());
            assert!(matches!(status.code(), Some(100 | 111)), "{line}: {said}");
            assert!(said.contains("key") && !said.contains(&key[2..10]), "{line}: {said}");
        }
    }
    assert_eq!(names(state.parent.path()), ["state"]);
}

#[test]
fn a_file_that_holds_no_key_is_refused_by_name_and_never_shown() {
    let state = State::with_keys(&[Identity::plain(SMALL, 0)]);
    let (zeros, padded) = ("A".repeat(43) + "=", format!("{TEXT}{}x", " ".repeat(200)));
    let (hex, twice) = (hex::encode(bytes()), format!("{TEXT}\n{TEXT}\n"));
    let cases = ["", "\n", &TEXT[..43], &TEXT[..40], &TEXT[..32], &hex, &twice, &padded, &zeros];
    let files =
        cases.iter().enumerate().map(|(at, content)| state.psk_file(&format!("psk{at}"), content));
    for path in files.chain(["/dev/zero".into(), state.public("none")]) {
        let client = state.client_at(state.key_file(), "127.0.0.1", 9);
        for mut command in [client, state.server(&[])] {
            let message = Process::start(command.arg("--psk").arg(&path)).ends_with(111);
            assert_says(&message, &[path.to_str().unwrap(), "wg genpsk"]);
            assert!(!message.contains(&TEXT[..8]), "{message}");
        }
    }
}

#[test]
fn in_either_suite_only_the_same_key_gives_an_exchange() {
    let (identity, plain) = (Identity::hybrid(SMALL), Identity::plain(SMALL, 1));
    let state = State::with_keys(&[identity, plain]);
    let keys = [None, Some(state.psk_file("ours", TEXT)), Some(state.psk_file("other", OTHER))];
    let flags = |key: &Option<PathBuf>| {
        key.iter().flat_map(|path| ["--psk".into(), path.clone()]).collect::<Vec<_>>()
    };
    for own in &keys[..2] {
        let server = Daemon::of(state.server(&[]).args(flags(own)));
        let with_each_key = |name| keys.iter().map(move |key| (name, key));
        for (name, key) in [&plain.name, &identity.name].into_iter().flat_map(with_each_key) {
            let mut client = state.client(state.public(name), server.address);
            client.args(flags(key));
            if key == own {
                let log = succeeds(client);
                let fingerprint = &log.split_once("key fingerprint ").unwrap().1[..32];
                server.logged(fingerprint, 0);
            } else {
                fails(client.args(["--timeout", "0.2"]), &["no reply", "pre-shared key"]);
            }
        }
    }
}

#[test]
fn a_cookie_from_a_server_with_another_key_or_none_opens_nothing() {
    let identity = Identity::hybrid(SMALL);
    let state = State::with_keys(&[identity]);
    let with = |text| Daemon::of(state.server(&["--psk"]).arg(state.psk_file("psk", text)));
    let (guarded, mut other) = (with(TEXT), bytes());
    other[0] = 228;
    let (wire, probe) = (guarded.wire(), identity.client(Some(bytes())));
    for (sibling, psk) in [(state.start(), None), (with(OTHER), Some(other))] {
        let own = sibling.wire();
        identity.client(psk).run(|step, query| {
            if !matches!(step, mctiny_spec::packet::Kind::Block(1.., _)) {
                wire.send(&query);
                let reply = wire.ask(&probe.query(&probe.start(), Open));
                assert_eq!(probe.accept(&mut probe.start(), Open, &reply), Ok(()), "{step:?}");
            }
            own.ask(&query)
        });
    }
}

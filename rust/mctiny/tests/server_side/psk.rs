//! Pre-shared keys.

use crate::support::client::Wire;
use crate::support::hybrid::Identity;
use crate::support::process::{Daemon, Process, fails, mctiny, server_command};
use crate::support::state::{State, write_secret};
use crate::support::{SMALL, assert_says, pair};
use mctiny::PresharedKey;
use mctiny_spec::hybrid::Step;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

/// The bytes 224 to 255, as `wg genpsk` would write them.
pub const TEXT: &str = "4OHi4+Tl5ufo6err7O3u7/Dx8vP09fb3+Pn6+/z9/v8=";
const OTHER: &str = "5OHi4+Tl5ufo6err7O3u7/Dx8vP09fb3+Pn6+/z9/v8=";

pub fn bytes() -> [u8; 32] {
    std::array::from_fn(|index| 224 + index as u8)
}

pub fn file(state: &State, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
    let path = state.parent.path().join(name);
    write_secret(&path, content.as_ref());
    path
}

#[test]
fn a_file_loads_as_people_save_it() {
    let state = State::unmade();
    let forms = ["{}", "{}\n", "{}\r\n", "\u{feff}{}\r\n", " {} \n\n"]
        .map(|form| form.replace("{}", TEXT).into_bytes());
    for content in forms.into_iter().chain([bytes().to_vec()]) {
        let psk = PresharedKey::read(&file(&state, "psk", content), |warning| panic!("{warning}"));
        assert_eq!(psk.unwrap().key().expose(), &bytes());
    }
    let (path, mut warnings) = (file(&state, "psk", TEXT), String::new());
    fs::set_permissions(&path, PermissionsExt::from_mode(0o644)).unwrap();
    PresharedKey::read(&path, |warning| warnings += &warning.to_string()).unwrap();
    assert_says(&warnings, &["psk\" is world-readable"]);
}

#[test]
fn a_file_that_holds_no_key_is_refused_by_name_and_never_shown() {
    let state = State::with_keys(&[pair(SMALL, 0)]);
    let (zeros, padded) = ("A".repeat(43) + "=", format!("{TEXT}{}x", " ".repeat(200)));
    let (hex, twice) = (hex::encode(bytes()), format!("{TEXT}\n{TEXT}\n"));
    let cases = ["", "\n", &TEXT[..43], &TEXT[..40], &TEXT[..32], &hex, &twice, &padded, &zeros];
    let files =
        cases.iter().enumerate().map(|(at, content)| file(&state, &format!("psk{at}"), content));
    for path in files.chain(["/dev/zero".into(), state.public("none")]) {
        let mut client = mctiny("client", state.public(&state.key_name()));
        client.args(["127.0.0.1", "9"]);
        for mut command in [client, server_command(&state.path)] {
            let message = Process::start(command.arg("--psk").arg(&path)).ends_with(111);
            assert_says(&message, &[path.to_str().unwrap(), "wg genpsk"]);
            assert!(!message.contains(&TEXT[..8]), "{message}");
        }
    }
}

#[test]
fn in_either_suite_only_the_same_key_gives_an_exchange() {
    let (identity, plain) = (Identity::new(SMALL), pair(SMALL, 1));
    let state = identity.state_with(&[plain]);
    let keys = [None, Some(file(&state, "ours", TEXT)), Some(file(&state, "other", OTHER))];
    let flags = |key: &Option<PathBuf>| {
        key.iter().flat_map(|path| ["--psk".into(), path.clone()]).collect::<Vec<_>>()
    };
    for own in &keys[..2] {
        let server = Daemon::of(server_command(&state.path).args(flags(own)));
        for (name, key) in [&plain.name, &identity.name]
            .into_iter()
            .flat_map(|name| keys.iter().map(move |key| (name, key)))
        {
            let mut client = mctiny("client", state.public(name));
            client.args(["127.0.0.1", &server.address.port().to_string()]).args(flags(key));
            if key == own {
                let log = Process::start(&mut client).ends_with(0);
                let fingerprint = &log.split_once("key fingerprint ").unwrap().1[..32];
                server.process.logged(fingerprint, 0);
            } else {
                fails(client.args(["--timeout", "0.2"]), &["no reply", "pre-shared key"]);
            }
        }
    }
}

#[test]
fn a_cookie_from_a_server_with_another_key_or_none_opens_nothing() {
    let identity = Identity::new(SMALL);
    let state = identity.state_with(&[]);
    let with =
        |text| Daemon::of(server_command(&state.path).arg("--psk").arg(file(&state, "psk", text)));
    let (guarded, mut other) = (with(TEXT), bytes());
    other[0] = 228;
    let (wire, probe) = (Wire::to(guarded.address), identity.client(Some(bytes())));
    for (sibling, psk) in [(Daemon::start(&state.path), None), (with(OTHER), Some(other))] {
        let own = Wire::to(sibling.address);
        identity.exchange(psk, |step, query| {
            if !matches!(step, Step::Block(1.., _)) {
                wire.send(&query);
                assert!(
                    probe.accept_open(&identity.params, &wire.ask(&probe.query_open())).is_some(),
                    "{step:?}"
                );
            }
            own.ask(&query)
        });
    }
}

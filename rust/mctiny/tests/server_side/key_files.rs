//! Key files that hold no key, or the wrong one.

use crate::*;
use mctiny::key_file::read_public_key;
use mctiny::params::{BUILT_IN, by_name};

/// Puts each thing that is no key in the place of the key at `path`, and calls `refused` with the
/// cause that the message must give.
fn each_bad_file(path: &Path, other_kind: &[u8], refused: impl Fn(&str)) {
    let key = fs::read(path).unwrap();
    let armoured = format!("-----BEGIN KEY-----\r\n{}\r\n-----END KEY-----\r\n", "bWM=".repeat(9));
    let contents = [
        (Vec::new(), "is empty"),
        (key[1..].to_vec(), "too short"),
        ([&key, &b"\n"[..]].concat(), "too long"),
        (vec![0; key.len()], "all zeros"),
        (hex::encode(&key).into(), "is text"),
        (hex::encode(&key)[..key.len()].into(), "is text"),
        (armoured.into(), "is text"),
        (other_kind.to_vec(), "has the size of"),
    ];
    for (content, cause) in contents {
        fs::write(path, content).unwrap();
        refused(cause);
    }
    // It has no blocks on the disk, but reading all of it would take minutes.
    File::options().write(true).open(path).unwrap().set_len(1 << 38).unwrap();
    refused("too long: 274877906944 bytes");

    fs::write(path, &key).unwrap();
    chmod(path, 0o000);
    // Root reads it all the same.
    if File::open(path).is_err() {
        refused("Permission denied");
    }
    fs::remove_file(path).unwrap();
    fs::create_dir(path).unwrap();
    refused("is a directory");
    fs::remove_dir(path).unwrap();
    succeeds(Command::new("mkfifo").arg(path));
    refused("is a pipe");
    fs::remove_file(path).unwrap();
    symlink("/dev/zero", path).unwrap();
    refused("is a device");
    fs::remove_file(path).unwrap();
}

#[track_caller]
fn server_refuses(state: &State, file: &Path, cause: &str) {
    fails(state.server(&[]), &[file.to_str().unwrap(), cause, "; "]);
}

#[test]
fn a_bad_public_key_is_refused_with_the_file_the_cause_and_the_way_out() {
    let keys = Identity::plain(SMALL, 0);
    let state = State::with_keys(&[keys]);
    let path = state.public(&keys.name);
    let socket = BackEnd::new();
    let refused = |cause: &str| {
        fails(state.client(&path, socket.address()), &[path.to_str().unwrap(), cause, "public/"]);
    };
    each_bad_file(&path, keys.secret.expose(), |cause| {
        refused(cause);
        server_refuses(&state, &path, cause);
    });
    refused("No such file");
    fs::write(&path, flip_bit(keys.public.as_bytes(), 77)).unwrap();
    refused("not its name");
    server_refuses(&state, &path, "not its name");
    fs::write(&path, flip_bit(Identity::plain(DEFAULT, 0).public.as_bytes(), 5413)).unwrap();
    refused("padding bits");
}

#[test]
fn a_public_key_means_its_sizes_default_set_unless_told_otherwise() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for params in BUILT_IN {
        fs::write(&file, Identity::plain(params, 0).public.as_bytes()).unwrap();
        let set = |wanted| read_public_key(file.path(), wanted).map(|(set, _)| set.name);
        let default = params.name.trim_end_matches("-nopc");
        assert_eq!(set(None), Ok(default));
        assert_eq!(set(Some(params)), Ok(params.name));
        let other = if params == SMALL { DEFAULT } else { SMALL };
        assert_says(&set(Some(other)).unwrap_err().to_string(), &[default, other.name]);
    }
}

#[test]
fn the_server_refuses_a_bad_secret_key() {
    let keys = Identity::plain(SMALL, 0);
    let state = State::with_keys(&[keys, Identity::plain(SMALL, 1)]);
    let path = state.secret(&keys.name);
    each_bad_file(&path, keys.public.as_bytes(), |cause| server_refuses(&state, &path, cause));
    symlink("nowhere", &path).unwrap();
    server_refuses(&state, &path, "No such file");
}

#[test]
fn a_corrupt_or_misnamed_secret_key_is_refused_even_without_the_public_key() {
    let keys = Identity::plain(SMALL, 0);
    let state = State::with_keys(&[keys]);
    let (path, good) = (state.secret(&keys.name), keys.secret.expose());
    for _ in ["with the public key", "without"] {
        // A bit each of the pivots, the polynomial, the control bits and the rejection string.
        for byte in [33, 40, 3000, good.len() - 1] {
            fs::write(&path, flip_bit(good, 8 * byte)).unwrap();
            server_refuses(&state, &path, "is damaged");
        }
        // Without its two lowest terms, the polynomial has the repeated factor x.
        fs::write(&path, [&good[..40], &[0; 4], &good[44..]].concat()).unwrap();
        server_refuses(&state, &path, "is damaged: its Goppa polynomial is not irreducible");
        for length in [good.len(), good.len() - 40] {
            fs::write(&path, expand("noise", length)).unwrap();
            server_refuses(&state, &path, "damaged or not a secret key");
        }
        fs::write(&path, Identity::plain(SMALL, 1).secret.expose()).unwrap();
        server_refuses(&state, &path, "does not match the public key");
        let _ = fs::remove_dir_all(state.public(""));
    }
    fs::write(&path, good).unwrap();
    let server = state.start();
    keys.open(server.address, "client");
    server.assert_never_logged("warning");
}

#[test]
fn a_secret_key_of_2019_is_served_and_checked_against_its_public_key() {
    let keys = Identity::plain(DEFAULT, 0);
    let state = State::with_keys(&[keys]);
    let (path, legacy) = (state.secret(&keys.name), keys.legacy_secret_key());
    assert_eq!(legacy.len(), 13908);
    fs::write(&path, Identity::plain(DEFAULT, 1).legacy_secret_key()).unwrap();
    server_refuses(&state, &path, "does not match the public key");

    fs::write(&path, legacy).unwrap();
    for checked in [true, false] {
        let server = state.start();
        keys.open(server.address, "client");
        assert_eq!(server.log().contains("cannot be checked"), !checked);
        let _ = fs::remove_file(state.public(&keys.name));
    }
}

#[test]
fn keys_of_another_set_are_refused_with_both_names() {
    let other = by_name("mctiny460896").unwrap();
    let mixed = State::with_keys(&[Identity::plain(SMALL, 0), Identity::plain(other, 0)]);
    fails(mixed.server(&[]), &[SMALL.name, other.name]);
    let state = State::master(&[]);
    let settings = fs::read_to_string(state.settings()).unwrap();
    fs::write(state.settings(), settings.replace(SMALL.name, other.name)).unwrap();
    fails(state.server(&[]), &[SMALL.name, other.name]);
}

#[test]
fn the_server_needs_a_key_and_knows_each_by_its_name() {
    let state = State::master(&[]);
    let path = state.secret(&state.key_name());
    fs::rename(&path, state.secret("key\n.bak")).unwrap();
    fails(state.server(&[]), &[r"key\n.bak", "not named for the hash"]);
    fs::rename(state.secret("key\n.bak"), state.secret(".hidden")).unwrap();
    fails(state.server(&[]), &["long-term-keys\" holds no secret key"]);
}

#[test]
fn the_server_refuses_a_bad_cookie_key_whether_current_or_old() {
    let state = State::with_keys(&[Identity::plain(SMALL, 0)]).rotated(1);
    let first = fs::read(state.cookie("0")).unwrap();
    let other_kind = Identity::plain(SMALL, 0).secret.expose();
    for path in [state.cookie("0"), state.cookie("1")] {
        each_bad_file(&path, other_kind, |cause| server_refuses(&state, &path, cause));
    }
    let path = state.cookie("1");
    server_refuses(&state, &path, "No such file");
    write_secret(&path, &first);
    server_refuses(&state, &path, "of slot 0, not 1");
    fs::write(&path, [&[0; 32][..], &[1]].concat()).unwrap();
    server_refuses(&state, &path, "all zeros");
}

#[test]
fn a_secret_that_any_user_can_reach_is_refused_by_name() {
    let state = State::master(&[]).rotated(1);
    for path in [state.secret(&state.key_name()), state.cookie("0"), state.cookie("1")] {
        for (mode, cause) in [(0o644, "world-readable: its mode is 644"), (0o602, "world-writable")]
        {
            chmod(&path, mode);
            server_refuses(&state, &path, cause);
        }
        chmod(&path, 0o640);
    }
    state.start();
}

#[test]
fn the_server_refuses_a_bad_latest_or_a_bad_directory() {
    let state = State::with_keys(&[Identity::plain(SMALL, 0)]);
    let latest = state.cookie("latest");
    for target in ["8", "00", "0/", "./0", "/dev/zero"] {
        fs::remove_file(&latest).unwrap();
        symlink(target, &latest).unwrap();
        server_refuses(&state, &latest, "not to a slot");
    }
    fs::remove_file(&latest).unwrap();
    server_refuses(&state, &latest, "No such file");
    fs::copy(state.cookie("0"), &latest).unwrap();
    server_refuses(&state, &latest, "not a symbolic link");

    let refused = |path: &Path, cause| {
        fails(mctiny("server", path).args(["127.0.0.1", "0"]), &[cause, "mctiny master"]);
    };
    refused(&state.cookie("0"), "is not a directory");
    refused(state.parent.path(), "secret\"");
}

#[test]
fn a_caller_can_tell_failures_apart() {
    use mctiny::{Address, ErrorKind, PresharedKey, state::StateDir};
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("key");
    let read = || PresharedKey::read(path, drop).unwrap_err().kind();
    assert_eq!(read(), ErrorKind::Io);
    fs::write(path, "a password").unwrap();
    assert_eq!(read(), ErrorKind::BadKey);
    fs::write(path, [200; 32]).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o644)).unwrap();
    assert_eq!(read(), ErrorKind::Permission);
    assert_eq!(StateDir::open(path).unwrap_err().kind(), ErrorKind::BadFile);
    assert_eq!("no port".parse::<Address>().unwrap_err().kind(), ErrorKind::BadArgument);
}

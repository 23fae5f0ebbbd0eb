//! The readers of the files in a state directory, and of a pre-shared key's.

use super::script::Script;
use crate::{Identity, SMALL, spec_params};
use mctiny::state::{self, StateDir, WhenLocked};
use mctiny::{Backend, Error, PresharedKey, Result, key_file};
use mctiny_core::kernels::hash_public;
use mctiny_spec::hybrid::identity::{parse_public_key, parse_secret_key};
use mctiny_spec::kem::{KemError, encapsulate, fixed_weight_bytes, secret_key};
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

/// Requires a reader to agree with the spec on these bytes, which the file holds.
type Check = fn(&Path, &[u8]) -> Result<()>;

const SETTINGS: &[u8] = b"format = 1\nparams = mctiny348864\nrotation = chain\n";
const COUNT: &[u8] = b"8 1800000000 00112233445566778899aabbccddeeff\n";
const COOKIE_KEY: &[u8] = &[0x80; 33];

/// Reads a changed copy of a valid file. A refusal must be one line that names the file.
pub fn run(input: &[u8]) -> Vec<String> {
    let (plain, hybrid) = (&Identity::plain(SMALL, 0).files, &Identity::hybrid(SMALL).files);
    let kinds: [(&str, &[u8], Check); 8] = [
        ("public", &plain.public_key, public_key),
        ("public", &hybrid.public_key, public_key),
        ("key", &plain.secret_key, secret_key),
        ("key", &hybrid.secret_key, secret_key),
        ("cookie", COOKIE_KEY, cookie_key),
        ("psk", b"4OHi4+Tl5ufo6err7O3u7/Dx8vP09fb3+Pn6+/z9/v8=\r\n", psk),
        ("settings", SETTINGS, settings),
        ("rotations", COUNT, count),
    ];
    let mut script = Script(input);
    let (name, valid, check) = *script.pick(&kinds);
    let mut bytes = valid.to_vec();
    (0..script.choose(4)).for_each(|_| script.change(&mut bytes));

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("secret").join(name);
    fs::create_dir(path.parent().unwrap()).unwrap();
    write(&path, &bytes);
    let outcome = check(&path, &bytes).map_err(|fault| fault.to_string());
    if let Err(message) = &outcome {
        assert!(message.contains(folder.path().to_str().unwrap()), "{message}");
        assert!(!message.contains(char::is_control), "{message:?}");
    }
    vec![format!("{name} is read: {}", outcome.is_ok())]
}

/// Leaves a file that exists as it is.
fn write(path: &Path, bytes: &[u8]) {
    if let Ok(mut file) = File::options().write(true).create_new(true).mode(0o600).open(path) {
        file.write_all(bytes).unwrap();
    }
}

/// Encapsulation checks the key before it finds that these bytes give no error vector.
fn is_public_key(bytes: &[u8]) -> bool {
    let random = vec![0; fixed_weight_bytes(&spec_params(SMALL))];
    encapsulate(&spec_params(SMALL), bytes, &random) == Err(KemError::BadRandomness)
}

fn public_key(path: &Path, bytes: &[u8]) -> Result<()> {
    let read = key_file::read_public_key(path, Some(SMALL));
    let hybrid = parse_public_key(&spec_params(SMALL), bytes);
    assert_eq!(read.is_ok(), is_public_key(hybrid.as_ref().map_or(bytes, |keys| &keys.mceliece)));
    let (_, key) = read?;
    assert!(key.to_bytes() == bytes && key.hash() == hash_public(bytes));
    assert_eq!(key.added().is_some(), hybrid.is_some());
    Ok(())
}

/// The driver is stricter than the spec, which ignores the spare bits of the polynomial.
fn secret_key(path: &Path, bytes: &[u8]) -> Result<()> {
    let (_, key) = key_file::read_secret_key(path, Some(SMALL))?;
    // A key of 2019 is shorter, and the spec does not read it.
    if bytes.len() != SMALL.kem.secret_key_bytes() - 40 {
        let hybrid = parse_secret_key(&spec_params(SMALL), &[0; _], bytes);
        let mceliece = hybrid.as_ref().map_or(bytes, |keys| &keys.mceliece);
        assert!(secret_key::parse(&spec_params(SMALL), mceliece).is_ok());
        assert!(*key.to_bytes() == bytes);
    }
    key.prepare(Backend::best())
        .mceliece
        .decapsulate(&vec![0; SMALL.kem.ciphertext_bytes()])
        .unwrap();
    Ok(())
}

fn cookie_key(path: &Path, bytes: &[u8]) -> Result<()> {
    let (key, _) = key_file::read_cookie_key(path, 0)?;
    assert!(key.to_bytes().expose() == bytes && mctiny_spec::rotation::slot(bytes[32]) == 0);
    Ok(())
}

fn psk(path: &Path, bytes: &[u8]) -> Result<()> {
    let key = PresharedKey::read(path, |warning| panic!("{warning}"))?;
    const DIGITS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let bit = |at: usize| {
        key.key().expose().get(at / 8).map_or(0, |byte| usize::from(byte >> (7 - at % 8) & 1))
    };
    let text: Vec<_> = (0..43)
        .map(|digit| DIGITS[(0..6).fold(0, |sum, at| sum << 1 | bit(6 * digit + at))])
        .collect();
    assert!(key.key().expose() == bytes || bytes.windows(text.len()).any(|part| part == text));
    Ok(())
}

fn settings(path: &Path, _bytes: &[u8]) -> Result<()> {
    rotation(path, drop)
}

/// No count stops a rotation, so the refusal of one is a warning.
fn count(path: &Path, _bytes: &[u8]) -> Result<()> {
    let mut warnings = Vec::new();
    rotation(path, |warning| warnings.push(warning)).unwrap();
    let refusal = warnings.into_iter().find(|it| it.to_string().contains("does not hold a count"));
    refusal.map_or(Ok(()), Err)
}

/// The spec has neither settings nor a count. Whatever they hold, rotation must leave valid keys.
fn rotation(path: &Path, mut warn: impl FnMut(Error)) -> Result<()> {
    let secret = path.parent().unwrap();
    let keys = secret.join("temporary-cookie-keys");
    fs::create_dir(&keys).and_then(|()| symlink("0", keys.join("latest"))).unwrap();
    write(&keys.join("0"), COOKIE_KEY);
    write(&secret.join("settings"), SETTINGS);
    write(&secret.join("rotations"), b"8\n");
    let (state, backend) = (StateDir::open(secret.parent().unwrap())?, Backend::best());
    let now = UNIX_EPOCH + Duration::from_secs(1_800_000_100);
    let outcome = state::catch_up(&state, backend, now, WhenLocked::Wait, &mut warn);
    let outcome = outcome.and(state::rotate(&state, backend, warn));
    state::CookieFiles::read(&state).require_valid().unwrap();
    outcome
}

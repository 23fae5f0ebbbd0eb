//! State directories, built and read from their description rather than by the code under test.

use super::process::{mctiny, succeeds};
use super::{Pair, SMALL};
use mctiny::Params;
use mctiny::kem::PublicKey;
use mctiny_spec::rotation::{CookieKey, CookieKeys, only};
use mctiny_testkit::expand_array;
use std::collections::BTreeMap;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{MetadataExt, lchown, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};
use tempfile::{NamedTempFile, TempDir};

pub struct State {
    pub parent: TempDir,
    pub path: PathBuf,
}

impl State {
    /// A name in an empty folder.
    pub fn unmade() -> State {
        let parent = TempDir::new().unwrap();
        State { path: parent.path().join("state"), parent }
    }

    /// For a plain identity, with its cookie keys inside the directory.
    pub fn master_command(&self, params: &Params) -> Command {
        self.master_command_with(params, &[])
    }

    /// The same with more flags, of which `--hybrid` can be one.
    pub fn master_command_with(&self, params: &Params, flags: &[&str]) -> Command {
        let mut command = mctiny("master", &self.path);
        command.args(["--params", params.name, "--cookie-keys"]).arg(self.cookie("")).args(flags);
        command.args((!flags.contains(&"--hybrid")).then_some("--plain"));
        command
    }

    /// Made by that command for the small set.
    pub fn master(flags: &[&str]) -> State {
        let state = State::unmade();
        succeeds(&mut state.master_command_with(SMALL, flags));
        state
    }

    /// In the authors' layout, with these identities.
    pub fn with_keys(pairs: &[&Pair]) -> State {
        let state = State::unmade();
        for folder in [state.public(""), state.secret(""), state.cookie("")] {
            fs::create_dir_all(folder).unwrap();
        }
        for pair in pairs {
            fs::write(state.public(&pair.name), pair.public.as_bytes()).unwrap();
            write_secret(&state.secret(&pair.name), pair.secret.expose());
        }
        let mut key: [u8; 33] = expand_array("first cookie key");
        key[32] &= 0xf8;
        write_secret(&state.cookie("0"), &key);
        symlink("0", state.cookie("latest")).unwrap();
        state
    }

    /// As a replica or a backup is made.
    pub fn copy(&self) -> State {
        let copy = State::unmade();
        succeeds(Command::new("cp").arg("-RPp").arg(&self.path).arg(&copy.path));
        copy
    }

    pub fn public(&self, name: &str) -> PathBuf {
        self.path.join("public").join(name)
    }

    pub fn secret(&self, name: &str) -> PathBuf {
        self.path.join("secret/long-term-keys").join(name)
    }

    pub fn cookie(&self, name: &str) -> PathBuf {
        self.path.join("secret/temporary-cookie-keys").join(name)
    }

    pub fn settings(&self) -> PathBuf {
        self.path.join("secret/settings")
    }

    pub fn counter(&self) -> PathBuf {
        self.path.join("secret/rotations")
    }

    pub fn count(&self) -> u64 {
        fs::read_to_string(self.counter())
            .unwrap()
            .split([' ', '\n'])
            .next()
            .unwrap()
            .parse()
            .unwrap()
    }

    /// The name of the only identity.
    pub fn key_name(&self) -> String {
        let [name] = names(&self.secret("")).try_into().unwrap();
        name
    }

    pub fn public_key(&self, params: &Params) -> PublicKey {
        let bytes = fs::read(self.public(&self.key_name())).unwrap();
        PublicKey::from_bytes(&params.kem, &bytes).unwrap()
    }

    pub fn rotate_command(&self) -> Command {
        mctiny("rotate", &self.path)
    }

    /// Rotates, and returns the warnings.
    #[track_caller]
    pub fn rotate(&self) -> String {
        succeeds(&mut self.rotate_command())
    }

    pub fn slot(&self) -> usize {
        fs::read_link(self.cookie("latest")).unwrap().to_str().unwrap().parse().unwrap()
    }

    /// Makes the current cookie key look this many seconds old.
    pub fn backdate(&self, seconds: u64) {
        self.backdate_slot(self.slot(), seconds);
    }

    pub fn backdate_slot(&self, slot: usize, seconds: u64) {
        let file = fs::File::open(self.cookie(&slot.to_string())).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(seconds)).unwrap();
    }

    /// The content of each slot that has a file.
    pub fn cookie_keys(&self) -> Vec<Vec<u8>> {
        (0..8).filter_map(|slot| fs::read(self.cookie(&slot.to_string())).ok()).collect()
    }

    /// [`give_away`] the directory, and all beside it.
    pub fn give_to(&self, user: u32, group: u32) -> bool {
        give_away(self.parent.path(), user, group)
    }

    /// Leaves the folder of cookie keys as a reboot leaves a tmpfs.
    pub fn empty_cookie_folder(&self) {
        for name in names(&self.cookie("")) {
            fs::remove_file(self.cookie(&name)).unwrap();
        }
    }

    /// The current cookie key alone, for the spec.
    pub fn current(&self) -> CookieKeys {
        let bytes = fs::read(self.cookie(&self.slot().to_string())).unwrap();
        assert_eq!((bytes.len(), usize::from(bytes[32] & 7)), (33, self.slot()));
        only(CookieKey { secret: bytes[..32].try_into().unwrap(), index: bytes[32] })
    }
}

/// The folder that `master` makes with no flags is outside the directory.
impl Drop for State {
    fn drop(&mut self) {
        let folder = fs::read_link(self.path.join("secret/temporary-cookie-keys")).ok();
        let is_masters =
            |folder: &PathBuf| folder.to_string_lossy().starts_with("/dev/shm/mctiny-");
        drop(folder.filter(is_masters).map(fs::remove_dir_all));
    }
}

/// As `chown -R`. False, with the test reported as skipped, unless this is root.
pub fn give_away(root: &Path, user: u32, group: u32) -> bool {
    let mut files = snapshot(root).into_keys().chain([String::new()]);
    let is_given = files.all(|name| lchown(root.join(name), Some(user), Some(group)).is_ok());
    if !is_given {
        mctiny_testkit::report_skipped("only root can give files away");
    }
    is_given
}

/// Puts a file of mode 0600 in place, in one step.
pub fn write_secret(path: &Path, bytes: &[u8]) {
    let draft = NamedTempFile::new_in(path.parent().unwrap()).unwrap();
    fs::write(&draft, bytes).unwrap();
    draft.persist(path).unwrap();
}

/// The names in a folder, in order.
pub fn names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> =
        entries.map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// The mode and the content or target of everything under `root`.
pub fn snapshot(root: &Path) -> BTreeMap<String, (u32, Vec<u8>)> {
    let mut found = BTreeMap::new();
    for name in names(root) {
        let path = root.join(&name);
        let metadata = path.symlink_metadata().unwrap();
        let mode = metadata.mode() & 0o777;
        if metadata.is_dir() {
            let inside = snapshot(&path).into_iter();
            found.extend(inside.map(|(inner, entry)| (format!("{name}/{inner}"), entry)));
            found.insert(name, (mode, Vec::new()));
        } else if metadata.is_symlink() {
            found.insert(name, (0, fs::read_link(path).unwrap().into_os_string().into_vec()));
        } else {
            found.insert(name, (mode, fs::read(path).unwrap()));
        }
    }
    found
}

//! State directories, built and read from their description rather than by the code under test.

mod commands;

use crate::{Identity, SMALL, give_away, names, succeeds, write_secret};
use mctiny::identity::PublicIdentity;
use mctiny::{Params, key_file};
use mctiny_reference::expand_array;
use mctiny_spec::kem::KeyPair;
use mctiny_spec::rotation::{CookieKey, CookieKeys, only};

use std::fs;

use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};
use tempfile::TempDir;

pub struct State {
    pub params: &'static Params,
    pub parent: TempDir,
    pub path: PathBuf,
    identity: OnceLock<Identity>,
}

/// Making one.
impl State {
    /// A name in an empty folder.
    pub fn unmade(params: &'static Params) -> State {
        let parent = TempDir::new().unwrap();
        State { params, path: parent.path().join("state"), parent, identity: OnceLock::new() }
    }

    /// Made by [`State::master_command`].
    pub fn made(params: &'static Params, flags: &[&str]) -> State {
        let state = State::unmade(params);
        succeeds(state.master_command(flags));
        state
    }

    /// The same for the small set.
    pub fn master(flags: &[&str]) -> State {
        State::made(SMALL, flags)
    }

    /// In the authors' layout, with these identities.
    pub fn with_keys(identities: &[&Identity]) -> State {
        let state = State::unmade(identities[0].params);
        for folder in [state.public(""), state.secret(""), state.cookie("")] {
            fs::create_dir_all(folder).unwrap();
        }
        identities.iter().for_each(|identity| state.add(identity));
        state.put_cookie_key(&CookieKey { secret: expand_array("first cookie key"), index: 0xa8 });
        symlink("0", state.cookie("latest")).unwrap();
        state
    }

    /// As a replica or a backup is made.
    pub fn copy(&self) -> State {
        let copy = State::unmade(self.params);
        succeeds(Command::new("cp").arg("-RPp").arg(&self.path).arg(&copy.path));
        copy
    }
}

/// Its files.
impl State {
    pub fn public(&self, name: &str) -> PathBuf {
        self.path.join("public").join(name)
    }

    pub fn secret(&self, name: &str) -> PathBuf {
        self.path.join("secret/long-term-keys").join(name)
    }

    pub fn cookie_folder(&self) -> PathBuf {
        self.path.join("secret/temporary-cookie-keys")
    }

    pub fn cookie(&self, name: impl ToString) -> PathBuf {
        self.cookie_folder().join(name.to_string())
    }

    pub fn settings(&self) -> PathBuf {
        self.path.join("secret/settings")
    }

    pub fn counter(&self) -> PathBuf {
        self.path.join("secret/rotations")
    }

    /// A name outside the directory, which goes when it does.
    pub fn beside(&self, name: &str) -> PathBuf {
        self.parent.path().join(name)
    }

    /// The name of the only identity.
    pub fn key_name(&self) -> String {
        let [name] = names(&self.secret("")).try_into().unwrap();
        name
    }

    pub fn key_file(&self) -> PathBuf {
        self.public(&self.key_name())
    }

    /// The only identity, as it was when this was first called.
    pub fn identity(&self) -> &Identity {
        self.identity.get_or_init(|| {
            let paths = [self.key_file(), self.secret(&self.key_name())];
            let [public_key, secret_key] = paths.map(|path| fs::read(path).unwrap());
            Identity::of(self.params, KeyPair { public_key, secret_key })
        })
    }

    /// What the library's client takes.
    pub fn public_identity(&self) -> PublicIdentity {
        key_file::read_public_key(&self.key_file(), Some(self.params)).unwrap().1
    }

    pub fn count(&self) -> u64 {
        let text = fs::read_to_string(self.counter()).unwrap();
        text.split([' ', '\n']).next().unwrap().parse().unwrap()
    }

    pub fn slot(&self) -> usize {
        fs::read_link(self.cookie("latest")).unwrap().to_str().unwrap().parse().unwrap()
    }

    /// The content of each slot that has a file.
    pub fn cookie_keys(&self) -> Vec<Vec<u8>> {
        (0..8).filter_map(|slot| fs::read(self.cookie(slot)).ok()).collect()
    }

    /// The current cookie key alone, for the spec.
    pub fn current(&self) -> CookieKeys {
        let bytes = fs::read(self.cookie(self.slot())).unwrap();
        assert_eq!((bytes.len(), usize::from(bytes[32] & 7)), (33, self.slot()));
        only(CookieKey { secret: bytes[..32].try_into().unwrap(), index: bytes[32] })
    }
}

/// Changing it behind a server's back.
impl State {
    pub fn add(&self, identity: &Identity) {
        fs::write(self.public(&identity.name), &identity.files.public_key).unwrap();
        write_secret(&self.secret(&identity.name), &identity.files.secret_key);
    }

    pub fn put_cookie_key(&self, key: &CookieKey) {
        write_secret(&self.cookie(key.index % 8), &[&key.secret[..], &[key.index]].concat());
    }

    /// A secret file beside the directory.
    pub fn psk_file(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        write_secret(&self.beside(name), content.as_ref());
        self.beside(name)
    }

    /// The folder for `--psk-dir`, with these files added.
    pub fn psk_folder(&self, files: &[(&str, &[u8])]) -> PathBuf {
        let folder = self.beside("clients");
        fs::create_dir_all(&folder).unwrap();
        files.iter().for_each(|(name, content)| write_secret(&folder.join(name), content));
        folder
    }

    /// Makes the current cookie key look this many seconds old.
    pub fn backdate(&self, seconds: u64) {
        self.backdate_slot(self.slot(), seconds);
    }

    pub fn backdate_slot(&self, slot: usize, seconds: u64) {
        let file = fs::File::open(self.cookie(slot)).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(seconds)).unwrap();
    }

    /// [`give_away`] the directory, and all beside it.
    pub fn give_to(&self, user: u32, group: u32) -> bool {
        give_away(self.parent.path(), user, group)
    }

    /// Leaves the folder of cookie keys as a reboot leaves a tmpfs.
    pub fn empty_cookie_folder(&self) {
        for name in names(&self.cookie("")) {
            fs::remove_file(self.cookie(name)).unwrap();
        }
    }
}

/// The folder that `master` makes with no flags is outside the directory.
impl Drop for State {
    fn drop(&mut self) {
        let folder = fs::read_link(self.cookie_folder()).ok();
        let is_masters =
            |folder: &PathBuf| folder.to_string_lossy().starts_with("/dev/shm/mctiny-");
        drop(folder.filter(is_masters).map(fs::remove_dir_all));
    }
}

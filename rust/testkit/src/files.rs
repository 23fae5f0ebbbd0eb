//! Writing files, and seeing what a program has left.

use mctiny_reference::report_skipped;
use rustix::fs::{StatVfs, statvfs};
use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, lchown};
use std::path::Path;
use tempfile::{NamedTempFile, TempDir};

pub fn chmod(path: impl AsRef<Path>, mode: u32) {
    fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
}

/// As `chown -R`. False, with the test reported as skipped, unless this is root.
pub fn give_away(root: &Path, user: u32, group: u32) -> bool {
    let mut files = snapshot(root).into_keys().chain([String::new()]);
    let is_given = files.all(|name| lchown(root.join(name), Some(user), Some(group)).is_ok());
    if !is_given {
        report_skipped("only root can give files away");
    }
    is_given
}

/// Puts a file of mode 0600 in place, in one step.
pub fn write_secret(path: &Path, bytes: &[u8]) {
    let draft = NamedTempFile::new_in(path.parent().unwrap()).unwrap();
    fs::write(&draft, bytes).unwrap();
    draft.persist(path).unwrap();
}

/// A folder for very many files. It is in memory if that has room, since some disks take minutes to
/// delete them.
pub fn roomy_folder() -> TempDir {
    let has_room = |it: StatVfs| it.f_bavail.saturating_mul(it.f_frsize) > 4 << 30;
    let memory = Some("/dev/shm").filter(|&path| statvfs(path).is_ok_and(has_room));
    memory.and_then(|path| TempDir::new_in(path).ok()).unwrap_or_else(|| TempDir::new().unwrap())
}

/// One of many different pre-shared keys.
pub fn numbered_key(number: usize) -> [u8; 32] {
    let mut key = [200; 32];
    key[..8].copy_from_slice(&(number as u64).to_le_bytes());
    key
}

/// Writes those keys into a folder, which it makes if need be, as `client-000000` and so on.
pub fn write_numbered_keys(folder: &Path, numbers: std::ops::Range<usize>) {
    fs::create_dir_all(folder).unwrap();
    for number in numbers {
        let path = folder.join(format!("client-{number:06}"));
        let file = fs::File::options().write(true).create_new(true).mode(0o600).open(path);
        file.unwrap().write_all(&numbered_key(number)).unwrap();
    }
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

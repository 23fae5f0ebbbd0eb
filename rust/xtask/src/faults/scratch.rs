//! A copy of the checkout to plant faults in. It keeps its builds from one fault to the next.

use crate::files::files_under;
use anyhow::{Context, Result, ensure};
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

pub struct Scratch {
    source: PathBuf,
    tree: PathBuf,
    build: PathBuf,
    /// Those that git tracks or would, from the root.
    files: BTreeSet<PathBuf>,
    _lock: File,
}

impl Scratch {
    /// Waits for any other run that uses `folder`.
    pub fn new(source: &Path, folder: &Path) -> Result<Scratch> {
        let tree = folder.join("tree");
        fs::create_dir_all(&tree).with_context(|| format!("cannot make {}", tree.display()))?;
        let lock = File::create(folder.join("lock"))?;
        lock.lock()?;
        let list = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
        let listed = Command::new("git").current_dir(source).args(list).output();
        let listed = listed.context("cannot run git")?;
        ensure!(listed.status.success(), "this needs a git checkout");
        let names =
            listed.stdout.split(|&byte| byte == 0).map(|name| OsStr::from_bytes(name).into());
        let files = names.filter(|name: &PathBuf| source.join(name).is_file()).collect();
        Ok(Scratch { source: source.into(), tree, build: folder.join("build"), files, _lock: lock })
    }

    /// Makes the copy equal to the checkout, but for one file. What is already right keeps its date.
    pub fn reset_with(&self, changed: &str, change: impl Fn(&str) -> Result<String>) -> Result<()> {
        ensure!(self.files.contains(Path::new(changed)), "there is no file {changed}");
        for path in files_under(&self.tree)? {
            if !self.files.contains(path.strip_prefix(&self.tree)?) {
                fs::remove_file(path)?;
            }
        }
        for name in &self.files {
            let (from, to) = (self.source.join(name), self.tree.join(name));
            let mut content = fs::read(&from)?;
            if name == Path::new(changed) {
                content = change(str::from_utf8(&content)?)?.into();
            }
            if !fs::read(&to).is_ok_and(|present| present == content) {
                fs::create_dir_all(to.parent().unwrap_or(&self.tree))?;
                fs::write(&to, content)?;
                fs::set_permissions(&to, fs::metadata(&from)?.permissions())?;
            }
        }
        Ok(())
    }

    pub fn cargo(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
        command.current_dir(&self.tree).env("CARGO_TARGET_DIR", &self.build).args(arguments);
        command
    }
}

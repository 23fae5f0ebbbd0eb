//! Everything that a claim's verdict depends on: its subject, and the code that checks it.

use super::cargo::{self, Crates};
use super::claims::{BUILD_SCRIPT, Claim};
use super::modules;
use crate::files::files_under;
use anyhow::{Context, Result};
use mctiny_spec::shake::hash;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

/// The name of the one input that is not a path.
pub const BUILD: &str = "the checker's third-party crates and build settings";

pub enum Input {
    /// The files at or below the input's name, but for those at or below these paths.
    Files { except: Vec<PathBuf> },
    /// The part of the manifests and of `Cargo.lock` that bears on the claim.
    Build(Vec<String>),
}

/// A claim's inputs, by name.
pub fn of(root: &Path, crates: &Crates, claim: &Claim) -> Result<BTreeMap<String, Input>> {
    let mut inputs = BTreeMap::new();
    let mut add = |path: &str, except| drop(inputs.insert(path.into(), Input::Files { except }));
    for path in claim.subject.iter().chain(&[".cargo"]) {
        add(path, Vec::new());
    }
    let builds_release = claim.task.contains(&BUILD_SCRIPT);
    if builds_release {
        add(BUILD_SCRIPT, Vec::new());
    }

    add(&format!("{}/main.rs", modules::SOURCE), Vec::new());
    for (name, module) in modules::reached(root, claim.task[0])? {
        let folder = format!("{}/{name}", modules::SOURCE);
        add(&format!("{folder}.rs"), Vec::new());
        if root.join(&folder).is_dir() {
            let files = module.tests.iter().map(|path| path.with_extension("rs"));
            add(&folder, files.chain(module.tests.iter().cloned()).collect());
        }
    }

    for folder in &crates.own {
        let unbuilt = ["tests", "benches", "examples"].map(|name| Path::new(folder).join(name));
        add(folder, unbuilt.into_iter().chain([modules::SOURCE.into()]).collect());
    }
    let mut build =
        cargo::settings(root, if builds_release { &["dev", "release"] } else { &["dev"] })?;
    build.extend(crates.others.iter().cloned());
    inputs.insert(BUILD.into(), Input::Build(build));
    Ok(inputs)
}

/// Whether a file among a claim's inputs counts. Manuals, caches and editors' files do not.
pub fn counts(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    !name.starts_with('.') && ![".md", ".eco", "~"].iter().any(|ending| name.ends_with(ending))
}

impl Input {
    /// Whether `file`, from the root of the checkout, is one of the files of the input `name`.
    pub fn has(&self, name: &str, file: &Path) -> bool {
        let Input::Files { except } = self else { return false };
        counts(file) && file.starts_with(name) && !except.iter().any(|path| file.starts_with(path))
    }

    /// A hash of the input `name`: of its files' names and contents, or of its lines.
    pub fn digest(&self, root: &Path, name: &str) -> Result<String> {
        if let Input::Build(lines) = self {
            return Ok(hex::encode(hash(lines.join("\n").as_bytes())));
        }
        let path = root.join(name);
        let mut hashes = Vec::new();
        for path in if path.is_dir() { files_under(&path)? } else { vec![path] } {
            let file = path.strip_prefix(root)?;
            if self.has(name, file) {
                let cannot_read = || format!("cannot read {}", path.display());
                hashes.extend(hash(file.as_os_str().as_encoded_bytes()));
                hashes.extend(hash(&fs::read(&path).with_context(cannot_read)?));
            }
        }
        Ok(hex::encode(hash(&hashes)))
    }
}

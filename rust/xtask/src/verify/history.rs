//! Which claims the last commits touched.

use super::cargo::{self, Crates};
use super::claims::Claim;
use super::inputs::{self, BUILD};
use super::record;
use anyhow::Result;
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::Command;

/// How the tree differs from some revision.
pub struct Touched {
    /// The files that differ, or `None` if git cannot tell.
    files: Option<Vec<PathBuf>>,
    /// The record as it was, or null.
    record: Value,
    crates: Crates,
}

fn git(root: &Path, arguments: &[&str]) -> Option<Vec<u8>> {
    let output = Command::new("git").current_dir(root).args(arguments).output().ok()?;
    output.status.success().then_some(output.stdout)
}

pub fn touched(root: &Path, since: &str) -> Result<Touched> {
    let diff = ["diff", "--name-only", "--no-renames", "--relative", "-z", "--end-of-options"];
    let files = git(root, &[&diff[..], &[since, "--"]].concat()).map(|names| {
        String::from_utf8_lossy(&names).split_terminator('\0').map(PathBuf::from).collect()
    });
    if files.is_none() {
        println!("git cannot compare the tree with {since:?}, so every claim is due.");
    }
    let record = git(root, &["show", "--end-of-options", &format!("{since}:./{}", record::FILE)]);
    let record = record.and_then(|text| serde_json::from_slice(&text).ok());
    Ok(Touched { files, record: record.unwrap_or_default(), crates: cargo::crates(root)? })
}

impl Touched {
    pub fn includes(&self, root: &Path, claim: &Claim) -> Result<bool> {
        let Some(files) = &self.files else { return Ok(true) };
        let inputs = inputs::of(root, &self.crates, claim)?;
        if files.iter().any(|file| inputs.iter().any(|(name, input)| input.has(name, file))) {
            return Ok(true);
        }
        // Git cannot tell whether a change to these bears on the claim, but the record of then can.
        let is_cargos = |file: &PathBuf| file == "Cargo.toml" || file == "Cargo.lock";
        Ok(files.iter().any(is_cargos)
            && self.record[claim.name]["inputs"][BUILD] != inputs[BUILD].digest(root, BUILD)?)
    }
}

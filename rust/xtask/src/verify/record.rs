//! The committed record of which inputs each claim was last checked on.
//!
//! Anyone can edit it, so it proves nothing. It catches a change that nobody checked.

use super::cargo::{self, Crates};
use super::claims::Claim;
use super::inputs;
use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value, json};
use std::path::Path;
use std::{fs, io};

pub const FILE: &str = "verify-record.json";

/// What the record would say of a check made now.
pub fn entry(root: &Path, claim: &Claim) -> Result<Value> {
    entry_with(root, &cargo::crates(root)?, claim)
}

fn entry_with(root: &Path, crates: &Crates, claim: &Claim) -> Result<Value> {
    let mut digests = Map::new();
    for (name, input) in inputs::of(root, crates, claim)? {
        let digest = input.digest(root, &name)?;
        digests.insert(name, digest.into());
    }
    Ok(json!({"tools": claim.tool.versions(), "inputs": digests}))
}

fn read(root: &Path) -> Result<Map<String, Value>> {
    match fs::read(root.join(FILE)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Map::new()),
        bytes => serde_json::from_slice(&bytes.with_context(|| format!("cannot read {FILE}"))?)
            .with_context(|| format!("{FILE} is damaged; restore it from git, or delete it")),
    }
}

/// Sets or removes a claim's entry.
pub fn update(root: &Path, claim: &Claim, entry: Option<Value>) -> Result<()> {
    let mut record = read(root)?;
    record.remove(claim.name);
    record.extend(entry.map(|entry| (claim.name.to_owned(), entry)));
    record.sort_keys();
    let (text, draft) = (serde_json::to_string_pretty(&record)?, root.join(format!(".{FILE}")));
    fs::write(&draft, text + "\n")
        .and_then(|()| fs::rename(&draft, root.join(FILE)))
        .with_context(|| format!("cannot write {FILE}"))
}

/// Fails unless each claim was checked on its present inputs, with the pinned tools.
pub fn require_fresh(root: &Path, claims: &[Claim]) -> Result<()> {
    let (record, crates) = (read(root)?, cargo::crates(root)?);
    let (mut names, mut reasons) = (Vec::new(), String::new());
    for claim in claims {
        let now = entry_with(root, &crates, claim)?;
        let reason = match record.get(claim.name) {
            Some(then) if *then == now => continue,
            None => "no check has passed".to_owned(),
            Some(then) => {
                let inputs = now["inputs"].as_object().into_iter().flatten();
                let changed = inputs.filter(|(name, digest)| then["inputs"][name] != **digest);
                let changed = Vec::from_iter(changed.map(|(name, _)| name.as_str()));
                match changed.as_slice() {
                    [] => "its tools or its list of inputs changed".to_owned(),
                    _ => format!("{} changed", changed.join(", ")),
                }
            }
        };
        names.push(claim.name);
        reasons += &format!("  {}: {reason}\n", claim.name);
    }
    let names = names.join(" ");
    ensure!(names.is_empty(), "{FILE} is stale:\n{reasons}Run `make verify ONLY='{names}'`.");
    Ok(())
}

//! The committed record of which inputs each claim was last checked on.
//!
//! Anyone can edit it, so it proves nothing. It catches a change that nobody checked.

use super::claims::Claim;
use crate::files::files_under;
use anyhow::{Context, Result, ensure};
use mctiny_spec::shake::hash;
use serde_json::{Map, Value, json};
use std::path::Path;
use std::{fs, io};

pub const FILE: &str = "verify-record.json";

/// Whether a file among a claim's inputs counts. Manuals, caches and editors' files do not.
pub fn counts(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    !name.starts_with('.') && ![".md", ".eco", "~"].iter().any(|ending| name.ends_with(ending))
}

/// A hash of the names and contents of the files at or below `input`.
fn digest(root: &Path, input: &str) -> Result<String> {
    let path = root.join(input);
    let files = if path.is_dir() { files_under(&path)? } else { vec![path] };
    let mut hashes = Vec::new();
    for file in files.iter().filter(|file| counts(file)) {
        let bytes = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
        hashes.extend(hash(file.strip_prefix(root)?.as_os_str().as_encoded_bytes()));
        hashes.extend(hash(&bytes));
    }
    Ok(hex::encode(hash(&hashes)))
}

/// What the record would say of a check made now.
pub fn entry(root: &Path, claim: &Claim) -> Result<Value> {
    let inputs = claim.inputs.iter().map(|&input| Ok((input.into(), digest(root, input)?.into())));
    Ok(json!({"tools": claim.tool.versions(), "inputs": inputs.collect::<Result<Map<_, _>>>()?}))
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
    let record = read(root)?;
    let (mut names, mut reasons) = (Vec::new(), String::new());
    for claim in claims {
        let now = entry(root, claim)?;
        let reason = match record.get(claim.name) {
            Some(then) if *then == now => continue,
            None => "no check has passed".to_owned(),
            Some(then) => {
                let differs = |input: &&str| then["inputs"][input] != now["inputs"][input];
                let changed: Vec<_> = claim.inputs.iter().copied().filter(differs).collect();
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

//! What cargo builds this crate from, and how.

use anyhow::{Context, Result, ensure};
use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::{env, fs};
use toml::de::{DeTable, DeValue};

#[derive(Default)]
pub struct Crates {
    /// The folders of the workspace's own, from its root.
    pub own: BTreeSet<String>,
    /// The name, locked version and features of each of the others.
    pub others: BTreeSet<String>,
}

/// This crate and all that it is built with. No other member of the workspace has a say in these.
pub fn crates(root: &Path) -> Result<Crates> {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.args(["tree", "--locked", "--package", "xtask", "--edges", "normal,build"]);
    // One target, so that the record is the same on every machine.
    cargo.args(["--target", "x86_64-unknown-linux-gnu", "--prefix", "none", "--no-dedupe"]);
    cargo.args(["--color", "never", "--format", "{p} [{f}]"]);
    let output = cargo.current_dir(root).output().context("cannot run cargo")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim_end());

    let (mut crates, inside) = (Crates::default(), format!("({}/", root.canonicalize()?.display()));
    for line in str::from_utf8(&output.stdout)?.lines() {
        match line.split_once(&inside).and_then(|(_, rest)| rest.rsplit_once(") [")) {
            Some((folder, _)) => crates.own.insert(folder.to_owned()),
            None => crates.others.insert(line.to_owned()),
        };
    }
    ensure!(crates.own.contains("rust/xtask"), "`cargo tree` does not list rust/xtask");
    Ok(crates)
}

/// The lines of the workspace's manifest that say how code is compiled in these profiles.
pub fn settings(root: &Path, profiles: &[&str]) -> Result<Vec<String>> {
    let text = fs::read_to_string(root.join("Cargo.toml")).context("cannot read Cargo.toml")?;
    let mut lines = Vec::new();
    flatten(&text, "", DeTable::parse(&text).context("Cargo.toml")?.get_ref(), &mut lines);
    let tables = Vec::from_iter(profiles.iter().map(|profile| format!("profile.{profile}.")));
    lines.retain(|line| {
        line.starts_with("workspace.package.edition")
            || tables.iter().any(|table| line.starts_with(table))
    });
    Ok(lines)
}

fn flatten(text: &str, prefix: &str, table: &DeTable, lines: &mut Vec<String>) {
    for (key, value) in table {
        let key = format!("{prefix}{}", key.get_ref());
        match value.get_ref() {
            DeValue::Table(table) => flatten(text, &format!("{key}."), table, lines),
            _ => lines.push(format!("{key} = {}", &text[value.span()])),
        }
    }
}

//! The manual's links lead somewhere.

use mctiny_reference::workspace_root;
use std::fs;
use std::path::{Path, PathBuf};

fn pages() -> Vec<PathBuf> {
    let models =
        ["tamarin/plain", "tamarin/hybrid", "tamarin/session", "tamarin/tunnel", "tamarin/export"];
    let folders = ["", "docs", "proofs", "vectors", "tamarin"].into_iter().chain(models);
    let folders = folders.map(|name| workspace_root().join(name));
    let files = folders.flat_map(|folder| fs::read_dir(folder).unwrap());
    let paths = files.map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|ending| ending == "md")).collect()
}

/// The fragment by which GitHub names a heading.
fn anchor(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    words.chars().filter(|&letter| letter.is_alphanumeric() || "-_".contains(letter)).collect()
}

/// The targets in `text`, as a part of `page`, that do not exist.
fn dead_links(page: &Path, text: &str) -> Vec<String> {
    let targets = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
    let is_dead = |target: &&str| {
        let (file, fragment) = target.split_once('#').unwrap_or((target, ""));
        let path =
            if file.is_empty() { page.to_owned() } else { page.parent().unwrap().join(file) };
        let is_heading = |line: &str| line.starts_with('#') && anchor(line) == fragment;
        match fragment {
            "" => !path.exists(),
            _ => !fs::read_to_string(path).is_ok_and(|text| text.lines().any(is_heading)),
        }
    };
    targets.filter(|target| !target.contains("://")).filter(is_dead).map(String::from).collect()
}

/// The names in `text` of the form [`name`](source) that their source does not declare as a function,
/// a lemma or a theorem.
fn undeclared(page: &Path, text: &str) -> Vec<String> {
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let links = text.split("[`").skip(1).filter_map(|rest| {
        let (name, rest) = rest.split_once("`](").filter(|(name, _)| name.chars().all(is_word))?;
        Some((name, rest.split_once(')')?.0)).filter(|(_, target)| !target.contains([':', '#']))
    });
    let is_missing = |(name, target): &(&str, &str)| {
        let source = fs::read_to_string(page.parent().unwrap().join(target)).unwrap_or_default();
        let starts = ["fn ", "lemma ", "op theorem_", "op theorem_@build@_"];
        let rests = starts.iter().flat_map(|start| source.split(start).skip(1));
        !rests.filter_map(|rest| rest.strip_prefix(name)).any(|rest| !rest.starts_with(is_word))
    };
    links.filter(is_missing).map(|(name, _)| name.into()).collect()
}

#[test]
fn every_claim_of_the_soundness_page_has_a_status_and_names_what_exists() {
    let page = workspace_root().join("SOUNDNESS.md");
    let text = fs::read_to_string(&page).unwrap();
    assert_eq!(undeclared(&page, &text), [""; 0]);
    let claims = text.split("\n## ").find(|section| section.starts_with("Claims")).unwrap();
    let rows = claims.lines().filter(|line| line.starts_with("| ") && !line.starts_with("| claim"));
    let rows: Vec<Vec<_>> = rows.map(|row| row.rsplit('|').map(str::trim).collect()).collect();
    assert!(rows.len() > 30);
    for row in rows {
        let statuses = ["proved", "type-checked", "tested", "assumed", "**false**"];
        assert!(statuses.contains(&row[2]) && row[1].contains("]("), "{row:?}");
    }
}

#[test]
fn a_name_that_its_source_lacks_is_found() {
    let (page, model) = (workspace_root().join("README.md"), "tamarin/plain/lemmas/secrecy.spthy");
    let names = ["secrecy", "secre", "keep_alive", "key_erasure"];
    let text = names.map(|name| format!("[`{name}`]({model})")).join(" ") + " [`f`](none.rs)";
    assert_eq!(undeclared(&page, &text), ["secre", "keep_alive", "f"]);
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    for page in pages() {
        let dead = dead_links(&page, &fs::read_to_string(&page).unwrap());
        assert!(dead.is_empty(), "{}: {dead:?}", page.display());
    }
}

#[test]
fn a_dead_link_is_found() {
    let page = workspace_root().join("docs/commands.md");
    let text = "[a](#demo) [b](#none) [c](client.md) [d](none.md) [e](client.md#none)";
    assert_eq!(dead_links(&page, text), ["#none", "none.md", "client.md#none"]);
}

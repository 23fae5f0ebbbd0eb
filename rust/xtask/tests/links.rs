//! The manual's links lead somewhere.

use mctiny_testkit::workspace_root;
use std::fs;
use std::path::{Path, PathBuf};

fn pages() -> Vec<PathBuf> {
    let folders =
        ["", "docs", "proofs", "tamarin", "vectors"].map(|name| workspace_root().join(name));
    let files = folders.iter().flat_map(|folder| fs::read_dir(folder).unwrap());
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

//! An EasyCrypt file, as far as the checks need to read it.

use crate::files::files_under;
use anyhow::{Context, Result};
use mctiny_reference::workspace_root;
use std::fs;
use std::path::{Path, PathBuf};

pub struct Theory {
    pub path: PathBuf,
    pub text: String,
}

/// A name, a number, a string or one other character, and its line.
pub type Token<'a> = (&'a str, usize);

impl Theory {
    pub fn read_all(folder: &Path) -> Result<Vec<Theory>> {
        let mut paths = files_under(folder)?;
        paths.retain(|path| path.extension().is_some_and(|kind| kind == "ec" || kind == "eca"));
        let read = |path: PathBuf| {
            let text = fs::read_to_string(&path);
            Ok(Theory {
                text: text.with_context(|| format!("cannot read {}", path.display()))?,
                path,
            })
        };
        paths.into_iter().map(read).collect()
    }

    /// The name by which other files require it.
    pub fn name(&self) -> String {
        self.path.file_stem().unwrap_or_default().display().to_string()
    }

    pub fn title(&self) -> String {
        self.path.strip_prefix(workspace_root()).unwrap_or(&self.path).display().to_string()
    }

    /// The text without its comments, which nest.
    pub fn tokens(&self) -> Vec<Token<'_>> {
        let in_name = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '\'';
        let (mut rest, mut line, mut depth, mut tokens) = (self.text.as_str(), 1, 0, Vec::new());
        while let Some(first) = rest.chars().next() {
            let len = if rest.starts_with("(*") {
                depth += 1;
                2
            } else if depth > 0 && rest.starts_with("*)") {
                depth -= 1;
                2
            } else if depth > 0 || first.is_whitespace() {
                first.len_utf8()
            } else {
                let len = match first {
                    '"' => rest[1..].find('"').map_or(rest.len(), |end| end + 2),
                    _ if in_name(first) => rest.find(|c| !in_name(c)).unwrap_or(rest.len()),
                    _ => first.len_utf8(),
                };
                tokens.push((&rest[..len], line));
                len
            };
            line += rest[..len].matches('\n').count();
            rest = &rest[len..];
        }
        tokens
    }

    /// Whether it runs a tactic. None runs without one of these words.
    pub fn has_proofs(&self) -> bool {
        self.tokens().iter().any(|(word, _)| ["by", "proof", "qed", "realize"].contains(word))
    }

    /// The names that follow one of `keywords`, with their lines.
    pub fn declared(&self, keywords: &[&str]) -> Vec<Token<'_>> {
        let tokens = self.tokens();
        let after_keyword = (1..tokens.len()).filter(|&i| keywords.contains(&tokens[i - 1].0));
        let name = |i: usize| match tokens[i].0 {
            // A judgement within a statement, as in `hoare[f : P ==> Q]`, has no name.
            "[" if ["hoare", "phoare", "equiv"].contains(&tokens[i - 1].0) => None,
            // Tags, as in `op [opaque] name`.
            "[" => tokens[i..].iter().skip_while(|(word, _)| *word != "]").nth(1).copied(),
            _ => Some(tokens[i]),
        };
        after_keyword.filter_map(name).collect()
    }

    /// The theories that it requires, each with the library that `from` names, if any.
    pub fn required(&self) -> Vec<(Option<&str>, &str)> {
        let words: Vec<_> = self.tokens().into_iter().map(|(word, _)| word).collect();
        let mut required = Vec::new();
        for i in (0..words.len()).filter(|&i| words[i] == "require") {
            let library = (i >= 2 && words[i - 2] == "from").then(|| words[i - 1]);
            let names = (i + 1..words.len()).take_while(|&k| words[k] != ".");
            let names =
                names.filter(|&k| words[k].starts_with(char::is_uppercase) && words[k - 1] != "as");
            required.extend(names.map(|k| (library, words[k])));
        }
        required
    }
}

/// Some theories, and all that they require, directly or not.
pub fn needed_by<'a>(names: &[&str], theories: &'a [Theory]) -> Vec<&'a Theory> {
    let (mut needed, mut wanted) = (Vec::<&Theory>::new(), names.to_vec());
    while let Some(name) = wanted.pop() {
        let is_new = needed.iter().all(|theory| theory.name() != name);
        if let Some(theory) = theories.iter().find(|theory| is_new && theory.name() == name) {
            wanted.extend(theory.required().into_iter().map(|(_, name)| name));
            needed.push(theory);
        }
    }
    needed
}

#[test]
fn indirect_requirements_are_checked_once() {
    let files = [
        ("A.ec", "require B C List."),
        ("B.eca", "require C."),
        ("C.ec", "require D."),
        ("D.ec", ""),
        ("E.ec", "require A."),
    ];
    let theories = files.map(|(path, text)| Theory { path: path.into(), text: text.into() });
    let mut names = Vec::from_iter(needed_by(&["A"], &theories).into_iter().map(Theory::name));
    names.sort();
    assert_eq!(names, ["A", "B", "C", "D"]);
}

#[test]
fn a_judgement_within_a_statement_declares_nothing() {
    let text = "lemma a : hoare[f : x.[l] ==> true]. hoare b : f. op [opaque] c = 0.";
    let theory = Theory { path: "A.ec".into(), text: text.into() };
    assert_eq!(theory.declared(&["lemma", "hoare", "op"]), [("a", 1), ("b", 1), ("c", 1)]);
}

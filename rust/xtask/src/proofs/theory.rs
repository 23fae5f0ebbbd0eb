//! An EasyCrypt file, as far as the checks need to read it.

use crate::files::files_under;
use anyhow::{Context, Result, ensure};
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

    pub fn file(&self) -> String {
        self.path.file_name().unwrap_or_default().display().to_string()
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

    /// Where one of its tokens starts.
    fn offset(&self, word: &str) -> usize {
        word.as_ptr().addr() - self.text.as_ptr().addr()
    }

    /// The whole text, cut after each full stop, with the line of each part's first token.
    pub fn sentences(&self) -> Result<Vec<(&str, usize)>> {
        let closed = Theory { path: PathBuf::new(), text: format!("{}\n.", self.text) };
        let last = closed.tokens().last().map(|(word, _)| closed.offset(word));
        ensure!(last == Some(self.text.len() + 1), "{} ends in a comment or string", self.title());
        let (mut sentences, mut start, mut first) = (Vec::new(), 0, None);
        for (word, line) in self.tokens() {
            let (line, end) = (*first.get_or_insert(line), self.offset(word) + word.len());
            let is_stop = word == "." && !self.text[..end].ends_with("..");
            if is_stop && self.text[end..].chars().next().is_none_or(char::is_whitespace) {
                sentences.push((&self.text[start..end], line));
                (start, first) = (end, None);
            }
        }
        sentences.push((&self.text[start..], first.unwrap_or(self.text.lines().count())));
        Ok(sentences)
    }

    /// The same theory, with `admitted` for each `proof` that ends before this line.
    pub fn assuming_up_to(&self, line: usize) -> Result<Theory> {
        let mut text = String::new();
        let mut proof = None;
        for (sentence, at) in self.sentences()? {
            match (sentence.trim(), proof) {
                ("proof.", _) => proof = Some(text.len()),
                ("qed.", Some(start)) if at < line => {
                    let lines = text.split_off(start) + sentence;
                    text += &format!("{} admitted.", "\n".repeat(lines.matches('\n').count()));
                    proof = None;
                    continue;
                }
                (words, _) if words.ends_with("qed.") => proof = None,
                _ => {}
            }
            text += sentence;
        }
        Ok(Theory { path: self.path.clone(), text })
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

#[test]
fn sentences_cover_the_text() {
    let theory = |text: &str| Theory { path: "A.ec".into(), text: text.into() };
    let whole = theory("a x.[0] [1 .. 2] M.f. (* b. *)\nc\n\"d. \". e");
    let parts = [("a x.[0] [1 .. 2] M.f.", 1), (" (* b. *)\nc\n\"d. \".", 2), (" e", 3)];
    assert_eq!(whole.sentences().unwrap(), parts);
    assert!(theory("a. (* b.").sentences().is_err() && theory("a. \"b.").sentences().is_err());
}

#[test]
fn only_earlier_proofs_are_assumed_and_the_lines_stay() {
    let text = "lemma a : p.\nproof.\nby x. qed.\nlemma b : q.\nproof. by y. qed.\n";
    let theory = Theory { path: "A.ec".into(), text: text.into() };
    let expected = "lemma a : p.\n\n admitted.\nlemma b : q.\nproof. by y. qed.\n";
    assert_eq!(theory.assuming_up_to(4).unwrap().text, expected);
}

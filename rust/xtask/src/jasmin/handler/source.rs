//! Just enough reading of Jasmin to know a handler's definitions, and which of them each one uses.

use crate::files::files_under;
use crate::jasmin::decapsulation;
use crate::jasmin::tree::Tree;
use anyhow::{Context, Result, ensure};
use mctiny_params::layout::{Build, JASMIN_BACKENDS};
use std::collections::BTreeMap;
use std::fs;

/// A parameter, a global or a function.
pub struct Item {
    pub name: String,
    /// Under `jasmin/src`, or empty for the build's root file.
    pub file: String,
    /// Without comments or annotations in front.
    pub text: String,
}

/// A parameter or a result of a function.
pub struct Variable<'a> {
    /// Such as `reg u64` or `stack u8[16]`.
    pub kind: &'a str,
    /// Empty for a result.
    pub name: &'a str,
}

/// The definitions of one build, by name.
pub struct Source(pub BTreeMap<String, Item>);

fn in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

pub fn is_word(token: &str) -> bool {
    token.starts_with(in_word)
}

/// The words and the single other characters of `text`, without its comments.
pub fn tokens(text: &str) -> Vec<&str> {
    let (mut rest, mut tokens) = (text.trim_start(), Vec::new());
    while let Some(first) = rest.chars().next() {
        let comment = [("//", "\n"), ("/*", "*/")].into_iter().find(|(a, _)| rest.starts_with(a));
        let end = match comment {
            Some((_, close)) => rest[2..].find(close).map(|at| 2 + at + close.len()),
            None if in_word(first) => rest.find(|c| !in_word(c)),
            None => Some(first.len_utf8()),
        };
        let (token, after) = rest.split_at(end.unwrap_or(rest.len()));
        if comment.is_none() {
            tokens.push(token);
        }
        rest = after.trim_start();
    }
    tokens
}

/// Where `token`, which is a slice of `text`, starts.
fn place(text: &str, token: &str) -> usize {
    token.as_ptr().addr() - text.as_ptr().addr()
}

/// The text of `run`, a run of the tokens of `text`, with each comment left out.
fn spell(text: &str, run: &[&str]) -> String {
    let mut spelt = run.first().copied().unwrap_or_default().to_owned();
    for pair in run.windows(2) {
        let gap = &text[place(text, pair[0]) + pair[0].len()..place(text, pair[1])];
        spelt += if gap.trim().is_empty() { gap } else { "\n  " };
        spelt += pair[1];
    }
    spelt
}

/// The first of the tokens `ends` that is outside all brackets.
fn first_outside(tokens: &[&str], ends: &[&str]) -> Option<usize> {
    let mut depth = 0;
    tokens.iter().position(|token| {
        depth += i32::from("([{".contains(token)) - i32::from(")]}".contains(token));
        depth == 0 && ends.contains(token)
    })
}

/// The name and the text of each definition in a file.
fn definitions(text: &str) -> Option<Vec<(&str, String)>> {
    let tokens = tokens(text);
    let (mut rest, mut found) = (&tokens[..], Vec::new());
    while !rest.is_empty() {
        let last = match rest {
            ["require" | "from" | "Src" | "}", ..] => 0,
            ["namespace", _, "{", ..] => 2,
            ["\"", after @ ..] => 1 + after.iter().position(|token| *token == "\"")?,
            ["#", "[", ..] => first_outside(rest, &["]"])?,
            ["fn", name, ..] | ["inline" | "export", "fn", name, ..] => {
                let last = first_outside(rest, &["}"])?;
                found.push((*name, spell(text, &rest[..=last])));
                last
            }
            _ => {
                let last = first_outside(rest, &[";"])?;
                let name = rest[..last].windows(2).find(|pair| pair[1] == "=")?[0];
                found.push((name, spell(text, &rest[..=last])));
                last
            }
        };
        rest = &rest[last + 1..];
    }
    Some(found)
}

impl Source {
    pub fn read(tree: &Tree, build: &Build) -> Result<Source> {
        let mut files = vec![(String::new(), tree.generated.join(format!("{build}.jazz")))];
        for path in files_under(&tree.sources)? {
            let file = path.strip_prefix(&tree.sources)?.display().to_string();
            let folder = file.split('/').next().unwrap_or_default();
            let foreign = folder == decapsulation::FOLDER
                || folder != build.backend && JASMIN_BACKENDS.contains(&folder);
            if file == "handler.jazz" || file.ends_with(".jinc") && !foreign {
                files.push((file, path));
            }
        }
        let mut items = BTreeMap::new();
        for (file, path) in files {
            let cannot_read = || format!("cannot read the definitions in {}", path.display());
            let text = fs::read_to_string(&path).with_context(cannot_read)?;
            for (name, text) in definitions(&text).with_context(cannot_read)? {
                let item = Item { name: name.into(), file: file.clone(), text };
                ensure!(items.insert(name.into(), item).is_none(), "{name} is defined twice");
            }
        }
        Ok(Source(items))
    }

    pub fn function(&self, name: &str) -> Result<&Item> {
        let item = self.0.get(name).filter(|item| item.is_function());
        item.with_context(|| format!("the handler has no function {name}"))
    }

    /// The definitions that `text` names. A variable may share the name of a function.
    pub fn used_by(&self, text: &str) -> Vec<&Item> {
        let tokens = tokens(text);
        let named = tokens.windows(2).filter_map(|pair| Some((self.0.get(pair[0])?, pair[1])));
        named.filter(|(item, next)| !item.is_function() || *next == "(").map(|hit| hit.0).collect()
    }
}

impl Item {
    pub fn is_function(&self) -> bool {
        self.text.split_whitespace().take(2).any(|word| word == "fn")
    }

    pub fn is_inline(&self) -> bool {
        self.text.starts_with("inline")
    }

    /// A function's parameters, as they are written, and its results.
    pub fn signature(&self) -> Result<(&str, &str)> {
        let read = || {
            let tokens = tokens(&self.text);
            let close = place(&self.text, tokens[first_outside(&tokens, &[")"])?]);
            let results = self.text[close + 1..].split('{').next()?;
            Some((&self.text[self.text.find('(')? + 1..close], results.trim()))
        };
        read().with_context(|| format!("cannot read the signature of {}", self.name))
    }
}

/// The variables in either half of a signature.
pub fn variables(list: &str) -> Vec<Variable<'_>> {
    let mut variables = Vec::new();
    for group in list.trim_start_matches("->").split(',').map(str::trim) {
        let scalar = || {
            let second = *tokens(group).get(1)?;
            Some(place(group, second) + second.len())
        };
        let Some(end) = group.rfind(']').map(|at| at + 1).or_else(scalar) else { continue };
        let (kind, names) = group.split_at(end);
        let names: Vec<_> = if names.is_empty() { vec![""] } else { tokens(names) };
        variables.extend(names.into_iter().map(|name| Variable { kind, name }));
    }
    variables
}

//! Making theories from the `.ec.in` files.

use super::theory::Theory;
use anyhow::{Context, Result, bail};
use mctiny_reference::workspace_root;
use std::fs;

pub const STATEMENTS: &str = "proofs/Statements.ec.in";

/// Words, each with what replaces it.
pub type Table = Vec<(String, String)>;

/// The theories of the file of statements, not yet filled in.
pub fn statements() -> Result<Vec<Theory>> {
    let text = fs::read_to_string(workspace_root().join(STATEMENTS));
    split(&text.with_context(|| format!("cannot read {STATEMENTS}"))?)
}

/// The text of one of them.
pub fn statements_of(name: &str) -> Result<String> {
    let found = statements()?.into_iter().find(|theory| theory.name() == name);
    Ok(found.with_context(|| format!("{STATEMENTS} has no theory {name}"))?.text)
}

/// The template of this name, in a folder of `proofs/`.
pub fn proofs_of(folder: &str, name: &str) -> Result<String> {
    let file = format!("proofs/{folder}/{name}.ec.in");
    fs::read_to_string(workspace_root().join(&file)).with_context(|| format!("cannot read {file}"))
}

/// Each theory starts with all that comes before the first, so that no text goes unchecked.
fn split(text: &str) -> Result<Vec<Theory>> {
    let mut parts = text.split("(* ==== Theory ");
    let head = parts.next().unwrap_or_default();
    let theory = |part: &str| {
        let heading = part.split_once(" ==== *)\n");
        let heading = heading.filter(|(name, _)| name.ends_with("Statements"));
        let (name, body) = heading.context("a theory's name must end in Statements")?;
        Ok(Theory { path: format!("{name}.ec").into(), text: format!("{head}{body}") })
    };
    parts.map(theory).collect()
}

/// A template's first part once, and the rest for each set. The rest has one or more pairs of a part
/// for the set and a part for each of its builds.
pub fn expand(template: &str, head: &Table, sets: &[(Table, Vec<Table>)]) -> Result<String> {
    let mut parts = template.split("(* ==== For each set ==== *)\n");
    let mut text = fill(parts.next().unwrap_or_default(), head)?;
    let pairs = parts.map(|part| part.split_once("(* ==== For each build ==== *)\n"));
    let pairs = pairs.collect::<Option<Vec<_>>>().filter(|pairs| !pairs.is_empty());
    let pairs = pairs.context("it needs a part for each set, and then one for each build")?;
    for (set, builds) in sets {
        for (each_set, each_build) in &pairs {
            text += &fill(each_set, set)?;
            for build in builds {
                text += &(fill(each_build, &[&set[..], build].concat())? + "\n");
            }
        }
    }
    Ok(text)
}

/// Replaces each `@key@`.
fn fill(template: &str, table: &Table) -> Result<String> {
    let mut text = String::new();
    for (i, part) in template.split('@').enumerate() {
        text += match (i % 2, look_up(table, part)) {
            (0, _) => part,
            (_, Some(value)) => value,
            (_, None) => bail!("@{part}@ means nothing there"),
        };
    }
    Ok(text)
}

pub fn look_up<'a>(table: &'a Table, word: &str) -> Option<&'a str> {
    table.iter().find(|(key, _)| key == word).map(|(_, value)| value.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(key: &str, value: &str) -> Table {
        vec![(key.to_owned(), value.to_owned())]
    }

    #[test]
    fn a_file_is_cut_at_its_headings() {
        let text = "h\n(* ==== Theory Statements ==== *)\na\n(* ==== Theory BStatements ==== *)\nb";
        let theories = split(text).unwrap().into_iter().map(|theory| (theory.name(), theory.text));
        let expected = [("Statements", "h\na\n"), ("BStatements", "h\nb")];
        assert!(theories.eq(expected.map(|(name, text)| (name.to_owned(), text.to_owned()))));
        // The audit would not look for theorems there.
        assert!(split("(* ==== Theory Claims ==== *)\n").is_err());
    }

    #[test]
    fn a_template_is_repeated_for_every_build() {
        let template =
            "@a@\n(* ==== For each set ==== *)\n@s@\n(* ==== For each build ==== *)\n@s@@b@";
        let sets = [(table("s", "S"), vec![table("b", "1"), table("b", "2")])];
        assert_eq!(expand(template, &table("a", "A"), &sets).unwrap(), "A\nS\nS1\nS2\n");
        let twice =
            format!("{template}(* ==== For each set ==== *)\nT(* ==== For each build ==== *)\n@b@");
        assert_eq!(expand(&twice, &table("a", "A"), &sets).unwrap(), "A\nS\nS1\nS2\nT1\n2\n");
        let error = expand(template, &table("b", "B"), &sets).unwrap_err();
        assert_eq!(error.to_string(), "@a@ means nothing there");
    }
}

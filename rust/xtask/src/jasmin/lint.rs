//! Rules for the kernels' sources that the Jasmin tools do not enforce.

use super::handler::tokens;
use crate::files::files_under;
use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::Path;

/// Without its own annotation, the speculative checker infers whatever type passes.
const ANNOTATIONS: [&str; 3] = ["#[stackzero = loopSCT]", "#[ct = ", "#[sct = "];

pub fn check_sources(folder: &Path) -> Result<()> {
    files_under(folder)?.iter().try_for_each(|path| {
        let text = fs::read_to_string(path)?;
        check_exports(&text)
            .and_then(|()| check_reasons(&text, "#declassify"))
            .and_then(|()| check_verdicts(&text, path.starts_with(folder.join("lanes"))))
            .and_then(|()| {
                ensure!(!text.contains("no_termination_check"), "a loop's end is not checked");
                Ok(())
            })
            .with_context(|| path.display().to_string())
    })
}

fn check_exports(text: &str) -> Result<()> {
    let code: Vec<_> = text.lines().map(|line| line.split("//").next().unwrap_or(line)).collect();
    // A function ends with the only brace that starts a line.
    for function in code.join("\n").split("\n}") {
        if !function.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == "export")
        {
            continue;
        }
        let name =
            function.split("fn ").nth(1).and_then(|rest| rest.split('(').next()).unwrap_or("?");
        for annotation in ANNOTATIONS {
            ensure!(function.contains(annotation), "export {name} lacks {annotation}");
        }
        let statements = function.lines().rev().map(str::trim);
        let last =
            statements.into_iter().find(|line| !line.is_empty() && !line.starts_with("return"));
        let clears = last.is_some_and(|line| line.starts_with("clear_registers("));
        ensure!(clears, "export {name} does not end with clear_registers");
    }
    Ok(())
}

/// Only the handler's primitives may declassify, and only their verdicts.
fn check_verdicts(text: &str, in_lanes: bool) -> Result<()> {
    let tokens = tokens(text);
    for (at, _) in tokens.iter().enumerate().filter(|(_, token)| token.starts_with("declassify")) {
        ensure!(in_lanes, "it declassifies outside lanes/");
        let verdicts = tokens[at..].starts_with(&["declassify", "(", "verdicts", ")"]);
        ensure!(verdicts, "it declassifies what is no verdict");
    }
    Ok(())
}

/// Each line that starts a declassification must follow a comment.
fn check_reasons(text: &str, call: &str) -> Result<()> {
    let lines: Vec<_> = text.lines().map(str::trim).collect();
    for (index, line) in lines.iter().enumerate() {
        let explained = index > 0 && lines[index - 1].starts_with("//");
        let declassifies = line.contains(call) && !line.starts_with("//");
        ensure!(!declassifies || explained, "line {}: {call} without a reason above it", index + 1);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use mctiny_reference::workspace_root;

    #[test]
    fn the_kernels_follow_the_rules() {
        check_sources(&crate::jasmin::tools::sources()).unwrap();
    }

    #[test]
    fn each_declassification_in_the_driver_has_a_reason() {
        for folder in ["jasmin/rust", "rust/core/src", "rust/mctiny/src"] {
            for path in files_under(&workspace_root().join(folder)).unwrap() {
                if !path.ends_with("secrecy.rs") {
                    let text = fs::read_to_string(&path).unwrap();
                    check_reasons(&text, "declassify(")
                        .with_context(|| format!("{path:?}"))
                        .unwrap();
                }
            }
        }
        assert!(check_reasons("a();\ndeclassify(b);", "declassify(").is_err());
    }
}

//! The program that shows that the code around the workers reads no uninitialised variable.
//!
//! The compiler lets that pass where only some paths miss an assignment. So each outer function is
//! checked on any arguments, with each function that it calls giving any results.

use super::outer;
use super::piece::{Buffer, EXPORT, write_needs};
use super::source::{Item, Source, Variable, tokens, variables};
use anyhow::{Context, Result};
use std::collections::BTreeSet;

/// The checker assumes nothing of a word from memory, so every function is given this address.
pub const UNKNOWN: Buffer = ("unknown", 8);

/// Declares a variable and gives it any value.
fn any(Variable { kind, name }: &Variable) -> String {
    let value = match kind.split_whitespace().last() {
        Some("int") => "(sint) [:u64 unknown]",
        Some("bool") => "[:u64 unknown] == 0",
        _ => "[:u64 unknown]",
    };
    format!("  {kind} {name}; {name} = {value};\n")
}

fn stand_in(item: &Item) -> Result<String> {
    if !item.is_function() {
        return Ok(item.text.clone());
    }
    let (parameters, results) = item.signature()?;
    let (mut body, mut names) = (String::new(), Vec::new());
    for (index, result) in variables(results).iter().enumerate() {
        let name = format!("result{index}");
        body += &any(&Variable { kind: result.kind, name: &name });
        names.push(name);
    }
    let (name, names) = (&item.name, names.join(", "));
    let header = format!("inline fn {name}(reg u64 unknown, {parameters}) {results}");
    Ok(format!("{header} {{\n{body}  return ({names});\n}}"))
}

/// `item` under another name, and on any arguments.
fn itself(source: &Source, item: &Item) -> Result<String> {
    let (parameters, results) = item.signature()?;
    let mut text = format!("inline fn {}_itself(reg u64 unknown) {results} {{\n", item.name);
    text.extend(variables(parameters).iter().map(any));
    let body = item.text.split_once('{').context("a function has a body")?.1;
    // A counter passes through a call, so only the proofs can tell that its loop ends.
    for part in body.replace("while (", "#[no_termination_check] while (").split_inclusive('(') {
        text += part;
        if matches!(tokens(part)[..], [.., callee, "("] if source.function(callee).is_ok()) {
            text += "unknown, ";
        }
    }
    Ok(text + "\n")
}

pub fn program(source: &Source) -> Result<String> {
    let (mut functions, mut calls) = (String::new(), String::new());
    for item in outer::functions(source)? {
        functions += &itself(source, item)?;
        let targets = vec!["_"; variables(item.signature()?.1).len()].join(", ");
        let targets = if targets.is_empty() { targets } else { targets + " = " };
        // Without the `if`, a function that never returned would hide those after it.
        calls += &format!("  if ([unknown] == 0) {{ {targets}{}_itself(unknown); }}\n", item.name);
    }
    let mut program = String::new();
    write_needs(source, &functions, &stand_in, &mut BTreeSet::new(), &mut program)?;
    Ok(format!("{program}{functions}export fn {EXPORT}(reg u64 unknown) {{\n{calls}}}\n"))
}

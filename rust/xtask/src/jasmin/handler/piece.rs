//! The small program in which one function of the handler is checked alone.

use super::layers::{Layer, Output};
use super::source::{Item, Source, Variable, variables};
use super::{outer, scalars};
use crate::jasmin::safety::{self, Loops};
use anyhow::{Context, Result};
use mctiny_params::layout::Build;
use mctiny_params::workspace::{STAGING_BYTES, Workspace};
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

pub const EXPORT: &str = "alone";

/// An argument that is an address, and the bytes there.
pub type Buffer = (&'static str, usize);

/// All that a check depends on.
#[derive(PartialEq)]
pub struct Piece {
    /// An export that calls the function, and only the definitions that it needs.
    program: String,
    buffer: Buffer,
    /// The arguments that the checker must relate to each other.
    related: Vec<String>,
}

impl Piece {
    pub fn new(source: &Source, build: &Build, function: &str) -> Result<Piece> {
        if function == outer::EXPORT {
            let program = scalars::program(source)?;
            return Ok(Piece { program, buffer: scalars::UNKNOWN, related: Vec::new() });
        }
        let workspace = Workspace::of(build.params().context("a handler has a parameter set")?);
        let item = source.function(function)?;
        let buffer = buffer_of(item, workspace)?;
        let export = caller(item, buffer)?;
        let text_of = |item: &Item| match Layer::of(&item.name).filter(|_| item.name != function) {
            Some(layer) => stand_in(item, layer, workspace),
            None => Ok(item.text.clone()),
        };
        let (mut program, mut written) = (String::new(), BTreeSet::new());
        write_needs(source, &export, &text_of, &mut written, &mut program)?;
        program += &export;

        let relational = |name: &str| Layer::of(name).is_some_and(Layer::is_relational);
        let names = variables(item.signature()?.0).into_iter().map(|parameter| parameter.name);
        let related = if relational(function) {
            names.filter(|name| *name != buffer.0).map(String::from).collect()
        } else if written.iter().any(|name| relational(name)) {
            vec!["len".into()]
        } else {
            Vec::new()
        };
        Ok(Piece { program, buffer, related })
    }

    /// Runs the checker, with the settings in `sources`.
    pub fn check(&self, sources: &Path) -> Result<()> {
        let scratch = tempfile::tempdir()?;
        let (folder, root) = (scratch.path(), scratch.path().join("piece.jazz"));
        fs::write(&root, &self.program)?;
        let mut settings = fs::read_to_string(sources.join("safety.json"))?;
        let mut loops = Loops::MustEnd;
        if self.buffer == scalars::UNKNOWN {
            loops = Loops::MayBeAssumed;
            // Only before inlining can an `inline int` be any number.
            settings = settings.replace("rmglobals", "cstexp");
        }
        fs::write(folder.join("safety.json"), settings)?;
        let buffers = &[self.buffer];
        safety::check_function(folder, &root, EXPORT, buffers, &self.related, loops).with_context(
            || {
                let lines = self.program.lines().zip(1..);
                let listing: String = lines.map(|(line, at)| format!("{at:4} {line}\n")).collect();
                format!("{listing}In this program")
            },
        )
    }
}

/// Writes the text of each definition that `text` needs, before those that need it.
pub fn write_needs<'a>(
    source: &'a Source,
    text: &str,
    text_of: &impl Fn(&Item) -> Result<String>,
    written: &mut BTreeSet<&'a str>,
    program: &mut String,
) -> Result<()> {
    for item in source.used_by(text) {
        if written.insert(&item.name) {
            let text = text_of(item)?;
            write_needs(source, &text, text_of, written, program)?;
            *program += &(text + "\n");
        }
    }
    Ok(())
}

/// The memory that `item` may use. Only a layer can have less than the workspace, since its
/// stand-in then makes each caller answer for that address.
fn buffer_of(item: &Item, workspace: Workspace) -> Result<Buffer> {
    let staged =
        variables(item.signature()?.0).first().is_some_and(|first| first.name == "staging");
    let is_layer = Layer::of(&item.name).is_some();
    Ok(if staged && is_layer { ("staging", STAGING_BYTES) } else { ("work", workspace.bytes()) })
}

/// Does `statements` only if `condition` holds. The checker is far slower on one `if` with `&&`.
fn only_if(condition: &str, statements: &str) -> String {
    let parts = condition.rsplit(" && ");
    parts.fold(statements.into(), |inner, part| format!("  if ({part}) {{\n{inner}  }}\n"))
}

/// An export that calls `item` on all arguments that meet its condition, and reads all results.
///
/// The checker takes a range that grows in a loop's first passes to go on growing. So the end of
/// the buffer is touched first, which can only widen what is reported.
fn caller(item: &Item, (address, bytes): Buffer) -> Result<String> {
    let (parameters, results) = item.signature()?;
    let names: Vec<_> = variables(parameters).iter().map(|parameter| parameter.name).collect();
    let added = if names.first() == Some(&address) { "" } else { "reg u64 work, " };
    let condition = Layer::of(&item.name).map_or("true", |layer| layer.condition);
    let (mut declarations, mut targets, mut reads) = (String::new(), Vec::new(), String::new());
    for (index, result) in variables(results).iter().enumerate() {
        let name = format!("result{index}");
        declarations += &format!("  {} {name};\n", result.kind);
        reads += &read(&Variable { kind: result.kind, name: &name });
        targets.push(name);
    }
    let targets = if targets.is_empty() { String::new() } else { targets.join(", ") + " = " };
    let call = format!("  {targets}{}({});\n{reads}", item.name, names.join(", "));
    Ok(format!(
        "export fn {EXPORT}({added}{parameters}) {{\n  inline int each;\n{declarations}  \
         [{address} + ({bytes} - 8)] = 0;\n{}}}\n",
        only_if(condition, &call)
    ))
}

/// A function that needs what `layer` was checked with, and promises no more than that showed. It
/// reads an uninitialised variable unless the condition holds, reads every argument, and touches
/// both ends of each buffer. The checker assumes nothing of a result that comes from memory.
fn stand_in(item: &Item, layer: &Layer, workspace: Workspace) -> Result<String> {
    let (list, results) = item.signature()?;
    let mut body = String::from("  inline int each;\n  reg u64 condition_holds;\n");
    body += &only_if(layer.condition, "  condition_holds = 0;\n");
    body += &read(&Variable { kind: "reg u64", name: "condition_holds" });
    let buffers = match layer.export {
        None => vec![buffer_of(item, workspace)?],
        Some(export) => safety::buffers(export).to_vec(),
    };
    for (name, bytes) in &buffers {
        body += &format!("  [{name}] = 0;\n  [{name} + ({bytes} - 8)] = 0;\n");
    }
    // Only secret arrays come back from a kernel that has no buffer, so their values steer nothing.
    let fill = |variable: &Variable| {
        each_part(variable, |part, bits| match buffers.first() {
            Some((buffer, _)) => format!("{part} = [:u{bits} {buffer}];"),
            None => format!("{part} = 0;"),
        })
    };
    let parameters = variables(list);
    for parameter in &parameters {
        body += &match layer.output(parameter.name) {
            None => read(parameter),
            Some(Output::Filled) => fill(parameter),
            Some(Output::Partial) => String::new(),
        };
    }
    let mut returned = Vec::new();
    for (index, result) in variables(results).iter().enumerate() {
        if result.kind.contains("ptr") {
            // Jasmin returns the pointers that it was given, in order.
            returned.push(parameters.get(index).context("a result has no parameter")?.name.into());
        } else {
            let name = format!("result{index}");
            body += &format!("  {} {name};\n", result.kind);
            body += &fill(&Variable { kind: result.kind, name: &name });
            returned.push(name);
        }
    }
    if !returned.is_empty() {
        body += &format!("  return {};\n", returned.join(", "));
    }
    Ok(format!("inline fn {}({list}) {results} {{\n{body}}}", item.name))
}

/// Statements that read all of a variable, and that the compiler may not drop.
fn read(variable: &Variable) -> String {
    each_part(variable, |part, _| format!("#[keep] _ = {part};"))
}

/// A statement for a scalar, or for each word and each remaining byte of an array. `statement` is
/// given the part and its bits.
fn each_part(
    Variable { kind, name }: &Variable,
    statement: impl Fn(&str, &str) -> String,
) -> String {
    let (element, count) = kind.trim_end_matches(']').split_once('[').unwrap_or((kind, ""));
    let bits = element.rsplit('u').next().unwrap_or_default();
    if count.is_empty() {
        return format!("  {}\n", statement(name, bits));
    }
    let bytes = format!("({count}) * {bits} / 8");
    format!(
        "  for each = 0 to {bytes} / 8 {{ {} }}\n  \
         for each = {bytes} / 8 * 8 to {bytes} {{ {} }}\n",
        statement(&format!("{name}[:u64 each]"), "64"),
        statement(&format!("{name}[:u8 each]"), "8"),
    )
}

//! Generates the theories about `handler.jazz`.
//!
//! The proofs are about two functors, cut from an extraction with names in place of the parameters:
//! `Handler` has the code of `handler/` over any primitives, and `Lanes` has that of `lanes/` over
//! any kernels. Nothing trusts them: the theorems are stated of each build's own extraction, which
//! EasyCrypt finds equivalent to their composition.

use super::extraction::{Root, capitalised, words};
use super::sets::Set;
use super::{Recipe, Tree, template};
use crate::files::files_under;
use anyhow::{Context, Result};
use mctiny_params::layout::{Build, JASMIN_BACKENDS, Part};
use mctiny_params::{Params, workspace};
use std::collections::BTreeSet;
use std::fs;

/// The two templates. Each set gets theories of its own, so that they are checked side by side.
pub const STATEMENTS: &str = "HandlerBuildStatements";
const THEOREMS: &str = "HandlerTheorems";

/// The code of one folder of `jasmin/src`, as a functor over all else that it calls.
struct Layer {
    folder: &'static str,
    theory: &'static str,
    functor: &'static str,
    parameter: &'static str,
    signature: &'static str,
}

const LAYERS: [Layer; 2] = [
    Layer {
        folder: "handler",
        theory: "GenericHandler",
        functor: "Handler",
        parameter: "P",
        signature: "Primitives",
    },
    Layer {
        folder: "lanes",
        theory: "GenericLanes",
        functor: "Lanes",
        parameter: "K",
        signature: "Kernels",
    },
];

/// The theory that proves the theorems of a set's handler.
pub fn theorems(params: &Params) -> String {
    theory_of(params, THEOREMS)
}

/// The name of a template once it is filled in for a set.
pub fn theory_of(params: &Params, template: &str) -> String {
    let build = Build { backend: JASMIN_BACKENDS[0], part: Part::Encryption(params) };
    capitalised(&build.to_string().replace(build.backend, template))
}

/// Writes `Slots`, the statements and their proofs, and returns the recipes for the extractions.
pub fn generate(tree: &Tree) -> Result<Vec<Recipe>> {
    let mut slots = String::from("require import AllCore.\n");
    let constants = workspace::constants();
    slots.extend(constants.map(|(name, value)| format!("abbrev [-printing] {name} = {value}.\n")));
    fs::write(tree.out.join("Slots.ec"), slots)?;

    let sets = Set::all(tree, Part::Handler)?;
    let templates = [
        (STATEMENTS, template::statements_of(STATEMENTS)?),
        (THEOREMS, template::proofs_of("handler", THEOREMS)?),
    ];
    for set in &sets {
        let head = vec![("Statements".to_owned(), theory_of(set.params, STATEMENTS))];
        for (name, text) in &templates {
            let text = template::expand(text, &head, &[set.tables()?]);
            let text = text.with_context(|| format!("cannot fill in {name}"))?;
            fs::write(tree.out.join(format!("{}.ec", theory_of(set.params, name))), text)?;
        }
    }

    let first = sets.first().context("there are no parameter sets")?;
    let (params, root) = (first.params, first.roots[0].clone());
    let theories = LAYERS.map(|layer| layer.theory);
    let generic = Recipe::new(theories, move |tree| write_functors(tree, params, &root));
    Ok([generic].into_iter().chain(sets.iter().flat_map(Set::recipes)).collect())
}

fn write_functors(tree: &Tree, params: &Params, root: &Root) -> Result<()> {
    let text = root.extract_generic(tree)?;
    let procedures = procedures(&text).context("jasmin2ec's output has no module")?;
    let sizes = workspace::sizes(params).map(|(name, _)| name.to_lowercase());
    for layer in LAYERS {
        let mut sources = String::new();
        for file in files_under(&tree.root.join("jasmin/src").join(layer.folder))? {
            sources += &fs::read_to_string(file)?;
        }
        let functor = layer.cut(&procedures, &functions(&sources));
        // Of a qualified name such as `W64.t`, only the first part can be a parameter or an array.
        let names = functor.split([' ', '\n', '(', ':']).filter_map(|name| words(name).next());
        // Both declare all of the handler's sizes, so that one can be given the other's.
        let used: BTreeSet<_> = names.chain(sizes.iter().map(String::as_str)).collect();
        let theory = root.generic_theory(&functor, |name| used.contains(name))?;
        fs::write(tree.out.join(format!("{}.eca", layer.theory)), theory)?;
    }
    Ok(())
}

/// The names of the functions in Jasmin source text.
fn functions(sources: &str) -> BTreeSet<&str> {
    let starts = sources.lines().filter_map(|line| {
        line.strip_prefix("inline ").unwrap_or(line).strip_prefix("fn ")?.split_once('(')
    });
    starts.map(|(name, _)| name).collect()
}

/// The name of each procedure of an extraction, and its text after the word `proc`.
fn procedures(extraction: &str) -> Option<Vec<(&str, &str)>> {
    let (_, module) = extraction.split_once("module M = {")?;
    let (body, _) = module.rsplit_once("\n}.")?;
    body.split("\n  proc ").skip(1).map(|text| Some((words(text).next()?, text))).collect()
}

impl Layer {
    /// The functor of the procedures that are its `own`, after the type of those that they call.
    fn cut(&self, procedures: &[(&str, &str)], own: &BTreeSet<&str>) -> String {
        let Layer { functor, parameter, signature, .. } = self;
        let (inside, outside): (Vec<_>, Vec<_>) =
            procedures.iter().partition(|(name, _)| own.contains(name));
        let (mut body, mut called) = (String::new(), BTreeSet::new());
        for (_, text) in inside {
            let text = format!("  proc {text}\n");
            let mut rest = text.as_str();
            let mut previous = "";
            for word in words(&text) {
                rest = &rest[word.len()..];
                // A call follows `<@`, or starts a statement.
                let is_call =
                    ["@", ";", "{", "}"].contains(&previous) && rest.trim_start().starts_with('(');
                if let Some((name, _)) = outside.iter().find(|(name, _)| is_call && *name == word) {
                    called.insert(*name);
                    body += &format!("{parameter}.");
                }
                body += word;
                if !word.trim().is_empty() {
                    previous = word;
                }
            }
        }
        let mut text = format!("module type {signature} = {{\n");
        for (_, procedure) in outside.iter().filter(|(name, _)| called.contains(name)) {
            let head = procedure.split_once('=').map_or(*procedure, |(head, _body)| head);
            text += &format!("  proc {}\n", head.trim_end());
        }
        text + &format!("}}.\n\nmodule {functor} ({parameter} : {signature}) = {{\n{body}}}.\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_layer_calls_all_else_through_its_parameter() {
        let extraction = "module M = {\n  proc a (x:int) : int = {\n    return x;\n  }\n  \
             proc b () : unit = { }\n  proc c () : unit = { }\n  proc d (b:int) : unit = {\n    \
             b <@ a (b);\n    c (); d (b);\n  }\n}.\n";
        let own = functions("// fn a(\ninline fn d(reg u64 b) {\n}\n");
        let functor = LAYERS[0].cut(&procedures(extraction).unwrap(), &own);
        assert_eq!(
            Vec::from_iter(functor.split_whitespace()).join(" "),
            "module type Primitives = { proc a (x:int) : int proc c () : unit }. \
             module Handler (P : Primitives) = { proc d (b:int) : unit = { \
             b <@ P.a (b); P.c (); d (b); } }."
        );
    }
}

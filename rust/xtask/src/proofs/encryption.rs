//! Generates the theories about `encryption.jazz`.
//!
//! The proofs are about `GenericKernels`, an extraction with names in place of the parameters.
//! Nothing trusts it: the theorems are stated of each build's own extraction, which EasyCrypt
//! finds equivalent to an instance of the generic one.

use super::extraction::{Root, capitalised};
use super::sets::Set;
use super::{Recipe, Tree, template};
use anyhow::{Context, Result};
use mctiny_params::layout::{JASMIN_BACKENDS, Part};
use std::fs;

/// The theory that requires all the others.
pub const THEOREMS: &str = "EncryptionTheorems";
/// The theory of statements that is repeated for each build.
pub const STATEMENTS: &str = "EncryptionStatements";
const GENERIC: &str = "GenericKernels";

/// Writes the statements and their proofs, and returns the recipes for the extractions.
pub fn generate(tree: &Tree) -> Result<Vec<Recipe>> {
    let sets = Set::all(tree, Part::Encryption)?;
    let tables = sets.iter().map(Set::tables).collect::<Result<Vec<_>>>()?;
    let shapes: Vec<_> = sets.iter().map(Set::shape).collect();
    let shapes = vec![("shapes".to_owned(), format!("[{}]", shapes.join("; ")))];
    let templates = [
        (STATEMENTS, template::statements_of(STATEMENTS)?),
        (THEOREMS, template::proofs_of("encryption", THEOREMS)?),
    ];
    for (name, text) in templates {
        let text = template::expand(&text, &shapes, &tables);
        let text = text.with_context(|| format!("cannot fill in {name}"))?;
        fs::write(tree.out.join(format!("{name}.ec")), text)?;
    }

    let roots = sets.first().context("there are no parameter sets")?.roots.clone();
    let generic = Recipe::new([GENERIC], move |tree| write_generic(tree, &roots));
    Ok(sets.iter().flat_map(Set::recipes).chain([generic]).collect())
}

/// One abstract theory, with a module for each back end.
fn write_generic(tree: &Tree, roots: &[Root]) -> Result<()> {
    let mut modules = String::new();
    for (root, backend) in roots.iter().zip(JASMIN_BACKENDS) {
        let module = format!("module {} =", capitalised(backend));
        let text = root.extract_generic(tree)?.replace("module M =", &module);
        let is_body = |line: &&str| line.starts_with("abbrev ") || line.starts_with("module ");
        modules.extend(text.split_inclusive('\n').skip_while(|line| !is_body(line)));
    }
    let theory = roots[0].generic_theory(&modules, |_| true)?;
    Ok(fs::write(tree.out.join(format!("{GENERIC}.eca")), theory)?)
}

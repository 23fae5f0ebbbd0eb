//! Extracts `symmetric.jazz` for the proofs in `proofs/symmetric`.

use super::extraction::{Root, capitalised};
use super::{Recipe, Tree};
use anyhow::Result;
use mctiny_params::layout::{Build, JASMIN_BACKENDS, Part};

/// The recipes for `SymmetricScalar` and `SymmetricAvx2`.
pub fn generate(tree: &Tree) -> Result<Vec<Recipe>> {
    let recipe = |backend| {
        let root = Root::read(tree, Build { backend, part: Part::Symmetric })?;
        Ok(Recipe::unedited(format!("Symmetric{}", capitalised(backend)), root))
    };
    JASMIN_BACKENDS.into_iter().map(recipe).collect()
}

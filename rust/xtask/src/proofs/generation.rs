//! Writing the theories that are generated.

use super::extraction::Root;
use super::theory::{Theory, needed_by};
use super::{decapsulation, encryption, handler, query0, symmetric, template, vectors};
use crate::jasmin::tools::require;
use crate::jobs::try_each;
use crate::{kept, translate};
use anyhow::Result;
use mctiny_reference::workspace_root;
use std::fs;
use std::path::PathBuf;

/// The theories of statements that their own generators fill in.
pub const TEMPLATES: [&str; 4] =
    [encryption::STATEMENTS, handler::STATEMENTS, decapsulation::STATEMENTS, query0::STATEMENTS];

/// Where one run reads its sources and writes what it generates. A planted fault has its own.
pub struct Tree {
    /// Holds `spec/src` and `jasmin`.
    pub root: PathBuf,
    /// The folder of a custom set's root files.
    pub custom: Option<PathBuf>,
    /// An empty folder. All that a generator leaves there is checked.
    pub out: PathBuf,
}

type Make = Box<dyn Fn(&Tree) -> Result<()> + Send>;

/// Some theories that take a run of jasmin2ec, and how to write them.
pub struct Recipe {
    theories: Vec<String>,
    make: Make,
}

impl Recipe {
    pub fn new(
        theories: impl IntoIterator<Item: Into<String>>,
        make: impl Fn(&Tree) -> Result<()> + Send + 'static,
    ) -> Recipe {
        Recipe { theories: theories.into_iter().map(Into::into).collect(), make: Box::new(make) }
    }

    /// For jasmin2ec's own output.
    pub fn unedited(theory: String, root: Root) -> Recipe {
        Recipe::new([theory.clone()], move |tree| root.write_theory(tree, &theory))
    }
}

impl Tree {
    /// For the tracked sources.
    pub fn of_workspace(out: PathBuf) -> Tree {
        Tree { root: workspace_root(), custom: None, out }
    }

    /// Writes every file that is generated.
    pub fn generate(&self) -> Result<()> {
        try_each(self.prepare()?, |recipe| kept::check(|| (recipe.make)(self)).0)
    }

    /// The same, but leaves out the extractions that this theory does not need.
    pub fn generate_for(&self, name: &str) -> Result<()> {
        let mut recipes = self.prepare()?;
        let theories = self.theories()?;
        let required = needed_by(&[name], &theories).into_iter().flat_map(Theory::required);
        let required: Vec<_> = required.map(|(_, name)| name).collect();
        recipes.retain(|recipe| recipe.theories.iter().any(|own| required.contains(&own.as_str())));
        recipes.iter().try_for_each(|recipe| (recipe.make)(self))
    }

    /// The files of `proofs/`, and those that have been generated.
    pub fn theories(&self) -> Result<Vec<Theory>> {
        let mut theories = Theory::read_all(&workspace_root().join("proofs"))?;
        theories.extend(Theory::read_all(&self.out)?);
        Ok(theories)
    }

    /// Writes the theories that take no time, and returns the recipes for the rest.
    fn prepare(&self) -> Result<Vec<Recipe>> {
        require("jasmin2ec")?;
        let spec = translate::spec(&self.root.join("spec/src"))?;
        fs::write(self.out.join("Vectors.ec"), vectors::theory(&spec))?;
        fs::write(self.out.join("Spec.ec"), spec)?;
        for theory in template::statements()? {
            if !TEMPLATES.contains(&theory.name().as_str()) {
                fs::write(self.out.join(theory.path), theory.text)?;
            }
        }
        query0::generate(self)?;
        let parts =
            [handler::generate, symmetric::generate, encryption::generate, decapsulation::generate];
        let recipes = parts.into_iter().map(|generate| generate(self));
        Ok(recipes.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }
}

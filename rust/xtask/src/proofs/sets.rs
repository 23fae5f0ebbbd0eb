//! Each set's builds of one part, and what the templates may say of them.

use super::extraction::{Root, capitalised};
use super::template::Table;
use super::{Recipe, Tree};
use crate::translate;
use anyhow::Result;
use mctiny_params::layout::{Build, JASMIN_BACKENDS, Part};
use mctiny_params::{Params, SETS};
use std::collections::BTreeSet;

/// The builds that serve the sets of one shape.
pub struct Set {
    pub params: &'static Params,
    /// One for each of [`JASMIN_BACKENDS`].
    pub roots: Vec<Root>,
}

impl Set {
    /// Every set that is known, a custom one included.
    pub fn all(tree: &Tree, part: fn(&'static Params) -> Part<'static>) -> Result<Vec<Set>> {
        let mut sets: Vec<_> = Build::all(SETS).filter_map(|build| build.params()).collect();
        sets.dedup();
        let read = |params| {
            let builds = JASMIN_BACKENDS.map(|backend| Build { backend, part: part(params) });
            let roots = builds.into_iter().map(|build| Root::read(tree, build));
            Ok(Set { params, roots: roots.collect::<Result<_>>()? })
        };
        sets.into_iter().map(read).collect()
    }

    /// What the names of its builds have before the back end.
    pub fn name(&self) -> &str {
        self.roots[0].name.rsplit_once('_').map_or("", |(set, _backend)| set)
    }

    pub fn shape(&self) -> String {
        format!("({})", self.params.shape().map(|number| number.to_string()).join(", "))
    }

    /// For each build's own extraction, under its capitalised name.
    pub fn recipes(&self) -> impl Iterator<Item = Recipe> + '_ {
        self.roots.iter().map(|root| Recipe::unedited(capitalised(&root.name), root.clone()))
    }

    /// What the templates may say of the set, and of each of its builds.
    pub fn tables(&self) -> Result<(Table, Vec<Table>)> {
        let root = &self.roots[0];
        let mut table = root.arrays()?;
        let theories: BTreeSet<_> = table.iter().map(|(_, theory)| theory.as_str()).collect();
        let theories = Vec::from_iter(theories).join(" ");
        let numbers = root.params.iter();
        let numbers = numbers.map(|(name, value)| (name.to_lowercase(), value.to_string()));
        let operators = numbers.clone().map(|(name, value)| format!("op {name} <- {value}"));
        let arrays = table.iter().map(|(name, theory)| format!("theory {name} <- {theory}"));
        let values = Vec::from_iter(operators.chain(arrays)).join(",\n  ");
        let Params { kem, x, y, v, .. } = *self.params;
        let (m, n, t, confirmation) = (kem.m, kem.n, kem.t, kem.confirmation);
        let record = translate::params(&mctiny_spec::Params { m, n, t, confirmation, x, y, v });
        let rest =
            [("arrays", theories), ("values", values), ("shape", self.shape()), ("params", record)];
        table.extend(rest.map(|(key, value)| (key.to_owned(), value)));
        table.extend(names("set", self.name()).chain(numbers));
        let build = |(root, backend): (&Root, &str)| {
            Table::from_iter(names("build", &root.name).chain(names("backend", backend)))
        };
        Ok((table, self.roots.iter().zip(JASMIN_BACKENDS).map(build).collect()))
    }
}

/// A name as that of a lemma, and under the capitalised key as that of a theory.
pub fn names(key: &str, name: &str) -> impl Iterator<Item = (String, String)> + use<> {
    [(key.to_owned(), name.to_owned()), (capitalised(key), capitalised(name))].into_iter()
}

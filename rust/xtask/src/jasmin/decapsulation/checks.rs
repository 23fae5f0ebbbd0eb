//! What `make ct` checks of each build of the decapsulator.

use super::faults::FAULTS;
use super::{Size, factors, layers};
use crate::jasmin::tree::Tree;
use crate::jasmin::{lint, tools};
use crate::jobs::Job;
use anyhow::{Result, ensure};
use std::borrow::Cow;
use std::{fmt, fs};

#[derive(Clone)]
pub enum Check {
    /// The rules of [`lint`], and that there is no export but those which are checked.
    Conventions,
    /// The field gives exactly the table that is there, and the compiler the files.
    Regeneration,
    /// `jasmin-ct` with this flag, or with none.
    ConstantTime(Option<&'static str>),
    /// The safety checker, on the function of this name.
    Alone(Cow<'static, str>),
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Check::Conventions => f.write_str("annotations"),
            Check::Regeneration => f.write_str("regeneration"),
            Check::ConstantTime(flag) => write!(f, "jasmin-ct {}", flag.unwrap_or_default()),
            Check::Alone(function) => write!(f, "safety of {function} alone"),
        }
    }
}

impl Check {
    pub fn run(&self, tree: &Tree, size: Size) -> Result<()> {
        match self {
            Check::Conventions => {
                lint::check_sources(&tree.sources)?;
                let assembly = fs::read_to_string(tree.generated.join(format!("{size}.s")))?;
                let (found, known) = (assembly.matches(".global").count(), layers::EXPORTS);
                ensure!(found == known.len(), "{size} must export {known:?} and nothing else");
            }
            Check::Regeneration => regenerate(tree, size)?,
            Check::ConstantTime(flag) => {
                let root = tree.generated.join(format!("{size}.jazz"));
                tools::constant_time(&tree.sources, &root, *flag)?;
            }
            Check::Alone(function) => return layers::check(tree, size, function),
        }
        Ok(())
    }
}

fn regenerate(tree: &Tree, size: Size) -> Result<()> {
    let table = factors::file(size.m);
    let same = fs::read_to_string(tree.sources.join(&table))? == factors::text(size.m);
    ensure!(same, "{table} is not what the field gives; run `make asm`");
    let scratch = tempfile::tempdir()?;
    size.generate(&tree.sources, scratch.path())?;
    for name in ["jazz", "s"].map(|ending| format!("{size}.{ending}")) {
        let same = fs::read(scratch.path().join(&name))? == fs::read(tree.generated.join(&name))?;
        ensure!(same, "{name} is not what its sources give; run `make asm`");
    }
    Ok(())
}

/// Every planted fault, and every check of every build.
pub fn jobs(tree: &Tree) -> Result<Vec<Job<'_>>> {
    let mut jobs: Vec<Job> = Vec::new();
    for fault in FAULTS {
        let title = format!("planted fault is rejected: in decapsulation, {}", fault.name);
        jobs.push((title, Box::new(|| fault.run(tree))));
    }
    let functions = layers::functions(&tree.sources)?;
    for size in Size::all() {
        let mut checks = vec![Check::Conventions, Check::Regeneration];
        checks.extend([None, Some("--sct"), Some("--doit")].map(Check::ConstantTime));
        checks.extend(functions.iter().map(|it| Check::Alone(it.name.clone().into())));
        for check in checks {
            jobs.push((format!("{size}: {check}"), Box::new(move || check.run(tree, size))));
        }
    }
    Ok(jobs)
}

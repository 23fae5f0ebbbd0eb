//! The checks of one build.

use super::handler::{self, Piece, Source};
use super::tree::Tree;
use super::{asm, boxes, lint, permutation, safety, tools};
use anyhow::{Result, ensure};
use mctiny_params::layout::{Build, Part};
use std::{fmt, fs};

/// One thing that is checked of a build.
#[derive(Clone, Debug)]
pub enum Check {
    /// The rules of [`lint`], and for a handler those of [`handler::outer`].
    Conventions,
    /// The compiler gives exactly the files that are there.
    Regeneration,
    /// `jasmin-ct` with this flag, or with none.
    ConstantTime(Option<&'static str>),
    /// The safety checker, on the export of this name.
    Safety(std::borrow::Cow<'static, str>),
    /// The safety checker, on the function of this name in a handler.
    Alone(std::borrow::Cow<'static, str>),
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Check::Conventions => f.write_str("annotations"),
            Check::Regeneration => f.write_str("regeneration"),
            Check::ConstantTime(flag) => write!(f, "jasmin-ct {}", flag.unwrap_or_default()),
            Check::Safety(export) => {
                let title = boxes::title(export).unwrap_or_else(|| permutation::title(export));
                write!(f, "safety of {title}")
            }
            Check::Alone(function) if function == handler::outer::EXPORT => {
                f.write_str("initialisation around the workers")
            }
            Check::Alone(function) => write!(f, "safety of {function} alone"),
        }
    }
}

impl Check {
    pub fn run(&self, tree: &Tree, build: &Build) -> Result<()> {
        let root = tree.generated.join(format!("{build}.jazz"));
        match self {
            Check::Conventions => {
                lint::check_sources(&tree.sources)?;
                if matches!(build.part, Part::Handler(_)) {
                    handler::outer::check(&Source::read(tree, build)?)?;
                }
            }
            Check::Regeneration => regenerate(tree, build)?,
            Check::ConstantTime(flag) => tools::constant_time(&tree.sources, &root, *flag)?,
            Check::Safety(export) => {
                let split = match permutation::split(tree, build, export)? {
                    None => boxes::split(tree, build, export)?,
                    split => split,
                };
                let sources = split.as_ref().map_or(&tree.sources, |(copy, _)| &copy.sources);
                return safety::check(sources, &root, build, export);
            }
            Check::Alone(function) => {
                let piece = Piece::new(&Source::read(tree, build)?, build, function)?;
                return piece.check(&tree.sources);
            }
        }
        Ok(())
    }
}

fn regenerate(tree: &Tree, build: &Build) -> Result<()> {
    let same = fs::read_to_string(tree.sources.join(asm::CONSTANTS))? == asm::constants()?;
    ensure!(same, "{} is not what rust/params gives; run `make asm`", asm::CONSTANTS);
    let scratch = tempfile::tempdir()?;
    asm::generate(build, &tree.sources, scratch.path())?;
    for name in ["jazz", "s"].map(|ending| format!("{build}.{ending}")) {
        let same = fs::read(scratch.path().join(&name))? == fs::read(tree.generated.join(&name))?;
        ensure!(same, "{name} is not what its sources give; run `make asm`");
    }
    Ok(())
}

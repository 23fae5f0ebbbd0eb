//! `make ct`: every check on every build, and on the faulty twins.

use super::twins::TWINS;
use super::{Arguments, asm, lint, permutation, safety, tools};
use crate::files::files_under;
use crate::jobs::{Evidence, Job, keep_matching, run_jobs};
use anyhow::{Context, Result, ensure};
use mctiny_params::layout::Build;
use std::path::{Path, PathBuf};
use std::{fmt, fs};
use tempfile::TempDir;

#[derive(clap::Args)]
pub struct CtArguments {
    /// Run only the checks whose line of output contains one of these
    only: Vec<String>,
    #[command(flatten)]
    arguments: Arguments,
}

/// One thing that is checked of a build.
#[derive(Clone, Debug)]
pub enum Check {
    /// The rules of [`lint`].
    Conventions,
    /// The compiler gives exactly the files that are there.
    Regeneration,
    /// `jasmin-ct` with this flag, or with none.
    ConstantTime(Option<&'static str>),
    /// The safety checker, on the export of this name.
    Safety(std::borrow::Cow<'static, str>),
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Check::Conventions => f.write_str("annotations"),
            Check::Regeneration => f.write_str("regeneration"),
            Check::ConstantTime(flag) => write!(f, "jasmin-ct {}", flag.unwrap_or_default()),
            Check::Safety(export) => write!(f, "safety of {}", permutation::title(export)),
        }
    }
}

/// Where a check finds the Jasmin sources, and the generated files.
pub struct Tree {
    pub sources: PathBuf,
    pub generated: PathBuf,
}

impl Tree {
    /// A copy to edit, which lasts as long as the folder beside it.
    pub fn copy(&self) -> Result<(Tree, TempDir)> {
        let scratch = tempfile::tempdir()?;
        let copy =
            Tree { sources: scratch.path().join("src"), generated: scratch.path().join("asm") };
        for (from, to) in [(&self.sources, &copy.sources), (&self.generated, &copy.generated)] {
            for file in files_under(from)? {
                let target = to.join(file.strip_prefix(from)?);
                fs::create_dir_all(target.parent().context("a file has a folder")?)?;
                fs::copy(file, target)?;
            }
        }
        Ok((copy, scratch))
    }
}

impl Check {
    pub fn run(&self, tree: &Tree, build: &Build) -> Result<Evidence> {
        let root = tree.generated.join(format!("{build}.jazz"));
        match self {
            Check::Conventions => lint::check_sources(&tree.sources)?,
            Check::Regeneration => regenerate(tree, build)?,
            Check::ConstantTime(flag) => {
                let said = tools::run(tools::jasmin("jasmin-ct", &tree.sources, &root).args(flag))?;
                ensure!(said.success, "{}", said.text);
            }
            Check::Safety(export) => {
                let split = permutation::split(tree, build, export)?;
                let sources = split.as_ref().map_or(&tree.sources, |(copy, _)| &copy.sources);
                return safety::check(sources, &root, build, export);
            }
        }
        Ok(Evidence::Fresh)
    }
}

fn regenerate(tree: &Tree, build: &Build) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    asm::generate(build, &tree.sources, scratch.path())?;
    for name in ["jazz", "s"].map(|ending| format!("{build}.{ending}")) {
        let same = fs::read(scratch.path().join(&name))? == fs::read(tree.generated.join(&name))?;
        ensure!(same, "{name} is not what its sources give; run `make asm`");
    }
    Ok(())
}

/// The functions that the build's assembly exports.
fn exports(folder: &Path, build: &Build) -> Result<Vec<String>> {
    let assembly = fs::read_to_string(folder.join(format!("{build}.s")))?;
    let symbols = assembly.lines().filter_map(|line| line.trim().strip_prefix(".global"));
    let names: Vec<_> =
        symbols.filter_map(|symbol| Some(symbol.split_once("__")?.1.into())).collect();
    ensure!(!names.is_empty(), "{build}.s exports nothing");
    Ok(names)
}

/// Runs `cargo xtask ct`.
pub fn run(CtArguments { only, arguments }: CtArguments) -> Result<()> {
    tools::require("jasminc")?;
    tools::require("jasmin-ct")?;
    let tree = &Tree { sources: tools::sources(), generated: arguments.folder() };
    let mut checks = Vec::new();
    for build in arguments.builds()? {
        checks.extend([Check::Conventions, Check::Regeneration].map(|check| (build, check)));
        checks.extend(
            [None, Some("--sct"), Some("--doit")].map(|flag| (build, Check::ConstantTime(flag))),
        );
        let mut exports = exports(&tree.generated, &build)?;
        exports.extend(build.params.is_none().then(|| permutation::ALONE.to_owned()));
        checks.extend(exports.into_iter().map(|export| (build, Check::Safety(export.into()))));
    }
    // The quick checks fail first.
    checks.sort_by_key(|(_, check)| matches!(check, Check::Safety(_)));

    let mut jobs: Vec<Job> = Vec::new();
    if arguments.set.is_none() {
        for twin in TWINS {
            jobs.push((
                format!("twin with {} is rejected", twin.fault),
                Box::new(|| twin.run(tree).map(|()| Evidence::Fresh)),
            ));
        }
    }
    for (build, check) in checks {
        jobs.push((format!("{build}: {check}"), Box::new(move || check.run(tree, &build))));
    }
    keep_matching(&mut jobs, &only);
    ensure!(!jobs.is_empty(), "no check matches {only:?}");
    let (total, failed) = (jobs.len(), run_jobs(jobs));
    println!("ct: {} passed, {failed} failed", total - failed);
    ensure!(failed == 0, "the kernels did not pass every check");
    Ok(())
}

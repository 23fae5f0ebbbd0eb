//! `make ct`: every check on every build, and on each planted fault.

use super::builds::Arguments;
use super::check::Check;
use super::faults::FAULTS;
use super::tree::Tree;
use super::{boxes, decapsulation, handler, permutation, tools};
use crate::jobs::{Job, keep_matching, run_jobs};
use anyhow::{Result, ensure};
use mctiny_params::layout::{Build, Part};
use std::fs;
use std::path::Path;

#[derive(clap::Args)]
pub struct CtArguments {
    /// Run only the checks whose line of output contains one of these
    only: Vec<String>,
    #[command(flatten)]
    arguments: Arguments,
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
    let (mut checks, mut handlers) = (Vec::new(), Vec::new());
    for build in arguments.builds()? {
        checks.extend([Check::Conventions, Check::Regeneration].map(|check| (build, check)));
        checks.extend(
            [None, Some("--sct"), Some("--doit")].map(|flag| (build, Check::ConstantTime(flag))),
        );
        let mut exports = exports(&tree.generated, &build)?;
        if matches!(build.part, Part::Handler(_)) {
            ensure!(exports == ["handle"], "{build} has exports that are not checked: {exports:?}");
            handlers.push(build);
            continue;
        }
        if build.params().is_none() {
            exports.extend(permutation::ALL.map(|each| each.alone.to_owned()));
            exports.extend(boxes::layers(&build).iter().map(|&layer| layer.to_owned()));
        }
        checks.extend(exports.into_iter().map(|export| (build, Check::Safety(export.into()))));
    }
    // The quick checks fail first.
    checks.sort_by_key(|(_, check)| matches!(check, Check::Safety(_)));

    let mut jobs: Vec<Job> = Vec::new();
    if arguments.set.is_none() {
        for fault in FAULTS {
            jobs.push((
                format!("planted fault is rejected: {}", fault.name),
                Box::new(|| fault.run(tree)),
            ));
        }
        jobs.extend(decapsulation::jobs(tree)?);
    }
    for (build, check) in checks {
        jobs.push((format!("{build}: {check}"), Box::new(move || check.run(tree, &build))));
    }
    for (sharing, function) in handler::plan(tree, &handlers)? {
        let (build, check) = (sharing[0], Check::Alone(function.into()));
        let title = match sharing.len() - 1 {
            0 => format!("{build}: {check}"),
            others => format!("{build} and {others} more: {check}"),
        };
        jobs.push((title, Box::new(move || check.run(tree, &build))));
    }
    keep_matching(&mut jobs, &only);
    ensure!(!jobs.is_empty(), "no check matches {only:?}");
    let (total, failed) = (jobs.len(), run_jobs(jobs));
    println!("ct: {} passed, {failed} failed", total - failed);
    ensure!(failed == 0, "the kernels did not pass every check");
    Ok(())
}

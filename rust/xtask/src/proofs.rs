//! `make proofs`: generates what the proofs are about, and has EasyCrypt check all of them.
//!
//! EasyCrypt checks only the file that it is given, and takes the proofs of what that requires on
//! trust. So every file is given to it in turn, and then `audit` loads them all together.

mod audit;
pub mod custom_set;
mod decapsulation;
pub mod easycrypt;
mod encryption;
mod extraction;
mod faults;
mod generation;
mod handler;
mod kept;
mod lint;
mod query0;
mod sets;
mod symmetric;
mod template;
#[cfg(test)]
mod tests;
mod theory;
mod vectors;

use crate::jobs::{Evidence, Job, keep_matching, run_jobs};
use anyhow::{Context, Result, ensure};
use generation::{Recipe, Tree};
use mctiny_reference::workspace_root;
use std::fs;
use std::path::Path;
use std::time::Instant;

#[derive(clap::Args)]
pub struct Arguments {
    /// Check only the files and faults whose line of output contains one of these, or the `audit`
    only: Vec<String>,
    /// Write the generated files to target/proofs, and check nothing
    #[arg(long, conflicts_with = "only")]
    generate: bool,
}

/// Runs `cargo xtask proofs`.
pub fn run(arguments: Arguments) -> Result<()> {
    let started = Instant::now();
    let tree = Tree::of_workspace(workspace_root().join("target/proofs"));
    empty(&tree.out).with_context(|| format!("cannot empty {}", tree.out.display()))?;
    tree.generate()?;
    if arguments.generate {
        return Ok(());
    }
    let libraries = easycrypt::require_versions()?;
    let theories = tree.theories()?;
    lint::check(&theories, &libraries)?;
    let folder = easycrypt::Folder::with(&theories)?;

    // What has no proof to skip is checked in full by the audit's loading it.
    let proving = theories.iter().filter(|theory| theory.has_proofs());
    let mut jobs: Vec<Job> = Vec::new();
    for theory in proving {
        let (folder, theories) = (&folder, &theories);
        jobs.push((theory.title(), Box::new(move || folder.prove(theory, theories))));
    }
    for fault in faults::ALL {
        jobs.push((format!("planted fault: {}", fault.name), Box::new(|| fault.is_caught())));
    }
    let partial = !arguments.only.is_empty();
    if partial {
        let audit = || audit::run(&folder, &theories).map(|_| Evidence::Fresh);
        jobs.push(("the audit".into(), Box::new(audit)));
    }
    keep_matching(&mut jobs, &arguments.only);
    let total = jobs.len();
    ensure!(total > 0, "no file or fault matches {:?}", arguments.only);
    let failed = run_jobs(jobs);
    ensure!(failed == 0, "{failed} of {total} checks failed");

    if partial {
        println!("This was a partial run: the files that it left out were assumed.");
    } else {
        print!("{}", audit::run(&folder, &theories)?);
        println!("\nAll {total} checks and the audit passed in {} s.", started.elapsed().as_secs());
    }
    Ok(())
}

fn empty(folder: &Path) -> std::io::Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    fs::create_dir_all(folder)
}

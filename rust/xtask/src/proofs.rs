//! `make proofs`: generates what the proofs are about, and has EasyCrypt check all of them.
//!
//! EasyCrypt checks only the file that it is given, and takes the proofs of what that requires on
//! trust. So every file is given to it in turn, and `audit` loads them all together.

mod audit;
pub mod custom_set;
mod decapsulation;
pub mod easycrypt;
mod encryption;
mod extraction;
mod faults;
mod generation;
mod handler;
mod library;
mod lint;
mod query0;
mod session;
mod sets;
mod symmetric;
mod template;
#[cfg(test)]
mod tests;
mod theory;
mod vectors;

use crate::jobs::{Job, keep_matching, run_jobs};
use anyhow::{Context, Result, ensure};
use generation::{Recipe, Tree};
use library::Library;
use mctiny_reference::workspace_root;
use std::fs;
use std::path::Path;
use std::sync::OnceLock;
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
    let library = Library::new(&theories);

    let report = OnceLock::new();
    let audit = || audit::run(&theories).map(|text| drop(report.set(text)));
    let mut jobs: Vec<Job> = vec![("the audit".into(), Box::new(audit))];
    jobs.extend(easycrypt::jobs(&library, theories.iter().collect()));
    let title = "planted fault: a false lemma in each place of a file";
    jobs.push((title.into(), Box::new(session::notices_errors)));
    for fault in faults::ALL {
        jobs.push((format!("planted fault: {}", fault.name), Box::new(|| fault.is_caught())));
    }
    keep_matching(&mut jobs, &arguments.only);
    let total = jobs.len();
    ensure!(total > 0, "no file or fault matches {:?}", arguments.only);
    let failed = run_jobs(jobs);
    ensure!(failed == 0, "{failed} of {total} checks failed");

    if arguments.only.is_empty() {
        print!("{}", report.get().context("the audit did not run")?);
        println!("\nAll {total} checks passed in {} s.", started.elapsed().as_secs());
    } else {
        println!("This was a partial run: the files that it left out were assumed.");
    }
    Ok(())
}

fn empty(folder: &Path) -> std::io::Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    fs::create_dir_all(folder)
}

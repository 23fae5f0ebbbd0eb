//! The proofs about the kernels, the handler and a whole query 0, for a set that is not built in.

use super::easycrypt;
use super::library::Library;
use super::theory::needed_by;
use super::{Tree, audit, encryption, handler, lint, query0, template};
use crate::jobs::run_jobs;
use crate::kept;
use anyhow::{Context, Result, ensure};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// The set, which this build of the tools must know
    #[arg(long)]
    set: String,
    /// The folder of its root files, if not `jasmin/asm`
    #[arg(long)]
    out: Option<PathBuf>,
}

/// Runs `cargo xtask kernel-proofs`.
pub fn run(Arguments { set, out }: Arguments) -> Result<()> {
    // The generator covers every set that is known.
    let params =
        mctiny_params::by_name(&set).with_context(|| format!("no parameter set {set:?}"))?;
    let libraries = easycrypt::require_versions()?;
    let scratch = tempfile::tempdir()?;
    let tree = Tree { custom: out, ..Tree::of_workspace(scratch.path().to_owned()) };
    tree.generate()?;
    let theories = tree.theories()?;
    lint::check(&theories, &libraries)?;
    let library = Library::new(&theories);

    let (handler, query0) = (handler::theorems(params), query0::theorems(params));
    let jobs =
        easycrypt::jobs(&library, needed_by(&[encryption::THEOREMS, &handler, &query0], &theories));
    let total = jobs.len();
    let failed = run_jobs(jobs);
    ensure!(failed == 0, "{failed} of {total} checks failed");
    // Its report would also list the theorems that this run has not checked.
    kept::check(|| audit::run(&theories)).0?;
    println!(
        "The kernels and the handler of {set} meet their theorems in {}.",
        template::STATEMENTS
    );
    Ok(())
}

//! The proofs about `encryption.jazz` alone, for a set that is not built in.

use super::easycrypt::{self, Folder};
use super::theory::Theory;
use super::{Tree, audit, encryption, generate_with, lint, read_theories, template};
use crate::jobs::{Evidence, Job, run_jobs};
use anyhow::{Context, Result, ensure};
use mctiny_reference::workspace_root;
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
    mctiny_params::by_name(&set).with_context(|| format!("no parameter set {set:?}"))?;
    let libraries = easycrypt::require_versions()?;
    let scratch = tempfile::tempdir()?;
    let tree = Tree { root: workspace_root(), out: scratch.path().to_owned() };
    generate_with(&tree, out.as_deref())?;
    let theories = read_theories(&tree)?;
    lint::check(&theories, &libraries)?;
    let folder = &Folder::with(&theories)?;

    let mut jobs: Vec<Job> = Vec::new();
    for theory in needed_by(encryption::THEOREMS, &theories) {
        if theory.has_proofs() {
            let check = move || Ok(folder.check(theory).map(|_| Evidence::Fresh)?);
            jobs.push((theory.name(), Box::new(check)));
        }
    }
    let total = jobs.len();
    let failed = run_jobs(jobs);
    ensure!(failed == 0, "{failed} of {total} checks failed");
    // Its report would also list the theorems that this run has not checked.
    audit::run(folder, &theories)?;
    println!("The kernels of {set} meet theorem 4 of {}.", template::STATEMENTS);
    Ok(())
}

/// A theory, and all that it requires, directly or not.
fn needed_by<'a>(name: &str, theories: &'a [Theory]) -> Vec<&'a Theory> {
    let (mut needed, mut wanted) = (Vec::<&Theory>::new(), vec![name]);
    while let Some(name) = wanted.pop() {
        let is_new = needed.iter().all(|theory| theory.name() != name);
        if let Some(theory) = theories.iter().find(|theory| is_new && theory.name() == name) {
            wanted.extend(theory.required().into_iter().map(|(_, name)| name));
            needed.push(theory);
        }
    }
    needed
}

#[test]
fn indirect_requirements_are_checked_once() {
    let files = [
        ("A.ec", "require B C List."),
        ("B.eca", "require C."),
        ("C.ec", "require D."),
        ("D.ec", ""),
        ("E.ec", "require A."),
    ];
    let theories = files.map(|(path, text)| Theory { path: path.into(), text: text.into() });
    let mut names = Vec::from_iter(needed_by("A", &theories).into_iter().map(Theory::name));
    names.sort();
    assert_eq!(names, ["A", "B", "C", "D"]);
}

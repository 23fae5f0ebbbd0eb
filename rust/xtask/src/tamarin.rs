//! Runs Tamarin on every lemma and compares its verdicts with the model's `verdicts.txt`.
//!
//! Tamarin exits with 0 after falsifying a lemma, giving up on one or warning, and `--prove=X`
//! assumes the helper lemmas before X. So a run passes only if, in every variant, the list and the
//! theory name the same lemmas, each gets its verdict, and no helper is expected to be false.

mod expected;
#[cfg(test)]
mod findings;
mod includes;
mod output;
mod prover;
#[cfg(test)]
mod tests;
mod trace;

use std::cmp::Reverse;
use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use crate::jobs::{cores, side_by_side};
use crate::kept::{self, Evidence};
use expected::{Expectation, Variant, Verdict};
pub use output::VERSIONS;
use prover::{Prover, Tamarin};

#[derive(clap::Args)]
pub struct Arguments {
    /// Check only these lemmas, taking the helper lemmas on trust
    lemmas: Vec<String>,
    /// The folder with the theories and verdicts.txt
    #[arg(long, default_value = "tamarin/plain")]
    folder: PathBuf,
    /// How many provers to run at once [default: one a core]
    #[arg(long)]
    jobs: Option<NonZeroUsize>,
    /// The time limit for each run of the prover, in seconds
    #[arg(long, default_value_t = 900)]
    timeout: u64,
    /// Prove each variant's lemmas in one run of the prover: less work, but no time for each lemma
    #[arg(long)]
    together: bool,
    /// Rewrite the kept traces instead of comparing them
    #[arg(long)]
    record: bool,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let tamarin = Tamarin::new("tamarin-prover", Duration::from_secs(arguments.timeout));
    check(&tamarin, &arguments)
}

/// Fails unless Tamarin and Maude are on PATH, in the right versions.
pub fn require_versions() -> Result<()> {
    output::require_versions(&Tamarin::new("tamarin-prover", Duration::from_secs(60)).version()?)
}

fn check(prover: &impl Prover, arguments: &Arguments) -> Result<()> {
    let started = Instant::now();
    output::require_versions(&prover.version()?)?;
    refuse_sorry(&arguments.folder)?;
    let variants = expected::read(&arguments.folder.join("verdicts.txt"))?;
    let selected = select(&variants, &arguments.lemmas)?;
    let jobs = arguments.jobs.map_or_else(cores, usize::from);

    let malformed = run_all(&selected, jobs, |&(variant, _)| {
        let outcome = survey(prover, &arguments.folder, variant);
        vec![(format!("{variant}"), outcome.map(|()| "well-formed".to_owned()))]
    });
    ensure!(malformed == 0, "{malformed} of {} theories cannot be checked", selected.len());

    let total = selected.iter().map(|(_, lemmas)| lemmas.len()).sum();
    let batch = if arguments.together { total } else { 1 };
    let mut runs: Vec<_> = selected
        .iter()
        .flat_map(|(variant, lemmas)| lemmas.chunks(batch).map(move |lemmas| (variant, lemmas)))
        .collect();
    // The longest first, so that no core waits for it at the end.
    runs.sort_by_key(|(_, lemmas)| Reverse(lemmas.len()));
    let failed =
        run_all(&runs, jobs, |(variant, lemmas)| prove(prover, arguments, variant, lemmas));
    ensure!(failed == 0, "{failed} of {total} lemmas did not get the expected result");

    let seconds = started.elapsed().as_secs();
    println!("{total} lemmas got the expected verdict in {seconds} s");
    if !arguments.lemmas.is_empty() {
        println!("This was a partial run: the helper lemmas that it left out were assumed.");
    }
    Ok(())
}

/// The lemmas that the command line names, or all of them, by variant.
fn select<'a>(
    variants: &'a [Variant],
    names: &[String],
) -> Result<Vec<(&'a Variant, Vec<&'a Expectation>)>> {
    for name in names {
        let listed = variants.iter().flat_map(|v| &v.lemmas).any(|lemma| lemma.name == *name);
        ensure!(listed, "verdicts.txt lists no lemma {name:?}");
    }
    let wanted = |lemma: &&Expectation| names.is_empty() || names.contains(&lemma.name);
    Ok(variants
        .iter()
        .map(|variant| (variant, variant.lemmas.iter().filter(wanted).collect::<Vec<_>>()))
        .filter(|(_, lemmas)| !lemmas.is_empty())
        .collect())
}

/// What one run of the prover settled: a name and an outcome for each theory or lemma.
type Report = Vec<(String, Result<String>)>;

/// Runs `task` on each item, prints its report as it ends, and returns how many outcomes failed.
fn run_all<T: Sync>(items: &[T], jobs: usize, task: impl Fn(&T) -> Report + Sync) -> usize {
    side_by_side(items.iter().collect(), jobs, |item| {
        let started = Instant::now();
        let mut report = Report::new();
        let (kept, evidence) = kept::check(|| {
            report = task(item);
            ensure!(report.iter().all(|(_, outcome)| outcome.is_ok()));
            Ok(())
        });
        if kept.is_err() && report.iter().all(|(_, outcome)| outcome.is_ok()) {
            report.push(("keeping the output".into(), kept.map(|()| String::new())));
        }
        let shared = if report.len() > 1 { " in all" } else { "" };
        let time = match evidence {
            Evidence::Fresh => format!("{:6.1} s{shared}", started.elapsed().as_secs_f64()),
            Evidence::Kept => "  (kept)".to_owned(),
        };
        for (name, outcome) in &report {
            match outcome {
                Ok(result) => println!("ok     {time}  {name}: {result}"),
                Err(error) => println!("FAILED {time}  {name}: {error:#}"),
            }
        }
        report.iter().filter(|(_, outcome)| outcome.is_err()).count()
    })
}

/// Loads a variant without proving anything, and holds its lemmas against the list.
fn survey(prover: &impl Prover, folder: &Path, variant: &Variant) -> Result<()> {
    let text = prover.load(&folder.join(&variant.theory), &variant.flags)?;
    let summary = output::summary(&text)?;
    for line in &summary {
        let listed = variant.lemmas.iter().any(|lemma| lemma.name == line.lemma);
        ensure!(listed, "the theory has a lemma {}; add it to verdicts.txt", line.lemma);
    }
    for Expectation { name, verdict, .. } in &variant.lemmas {
        let present = summary.iter().any(|line| line.lemma == name);
        ensure!(present, "verdicts.txt lists {name}, which the theory does not have");
        let assumed_but_false = *verdict == Verdict::Falsified && output::is_assumed(&text, name)?;
        ensure!(!assumed_but_false, "later proofs assume {name}, so it must not be falsified");
    }
    Ok(())
}

/// Proves these lemmas in one run of the prover. If the run fails, each of them does.
fn prove(
    prover: &impl Prover,
    arguments: &Arguments,
    variant: &Variant,
    lemmas: &[&Expectation],
) -> Report {
    let names: Vec<_> = lemmas.iter().map(|lemma| lemma.name.as_str()).collect();
    let run = prover.prove(&arguments.folder.join(&variant.theory), &variant.flags, &names);
    let outcome = |lemma| match &run {
        Ok(text) => judge(text, arguments, lemma),
        Err(error) => bail!("{error:#}"),
    };
    lemmas.iter().map(|&lemma| (variant.qualify(&lemma.name), outcome(lemma))).collect()
}

/// Holds what the prover printed against what is expected of one lemma.
fn judge(text: &str, arguments: &Arguments, lemma: &Expectation) -> Result<String> {
    let summary = output::summary(text)?;
    let line = summary.iter().find(|line| line.lemma == lemma.name);
    let line = line.context("the prover's summary leaves it out")?;
    if line.verdict() != Some(lemma.verdict) {
        bail!("expected {}, but the prover says: {}", lemma.verdict, line.result);
    }
    if lemma.keep_trace {
        let path = arguments.folder.join("traces").join(format!("{}.txt", lemma.name));
        trace::keep(&path, &trace::render(text, &lemma.name)?, arguments.record)?;
    }
    Ok(format!("{} {}", line.quantifier, line.result))
}

/// `--prove` fills in a `sorry` where it can, so an unfinished stored proof could pass unseen.
fn refuse_sorry(folder: &Path) -> Result<()> {
    let cannot_read = |path: &Path| format!("cannot read {}", path.display());
    for entry in fs::read_dir(folder).with_context(|| cannot_read(folder))? {
        let path = entry.with_context(|| cannot_read(folder))?.path();
        if path.is_dir() {
            refuse_sorry(&path)?;
        } else if path.extension().is_some_and(|extension| extension == "spthy") {
            let text = fs::read_to_string(&path).with_context(|| cannot_read(&path))?;
            if let Some(index) = text.lines().position(|line| line.contains("sorry")) {
                bail!("{}:{}: finish the proof, or delete it: sorry", path.display(), index + 1);
            }
        }
    }
    Ok(())
}

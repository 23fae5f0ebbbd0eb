//! Reads what Tamarin prints. Whatever is not recognised is an error, never a pass.

use anyhow::{Context, Result, ensure};

use super::expected::Verdict;

pub const VERSIONS: [&str; 2] = ["Tamarin version 1.10.0", "Maude version 3.4"];

/// One lemma's line in the summary, such as `secrecy (all-traces): verified (12 steps)`.
pub struct SummaryLine<'a> {
    pub lemma: &'a str,
    pub quantifier: &'a str,
    pub result: &'a str,
}

impl SummaryLine<'_> {
    /// `None` if the prover reached no verdict.
    pub fn verdict(&self) -> Option<Verdict> {
        match self.result.rsplit_once(" (")?.0 {
            "verified" => Some(Verdict::Verified),
            "falsified - found trace" | "falsified - no trace found" => Some(Verdict::Falsified),
            _ => None,
        }
    }
}

pub fn require_versions(text: &str) -> Result<()> {
    let found: Vec<_> = text.lines().map(str::trim).filter(|l| l.contains(" version ")).collect();
    for wanted in VERSIONS {
        ensure!(found.contains(&wanted), "the proofs need {wanted}, but PATH has {found:?}");
    }
    Ok(())
}

/// The lemmas in the summary that ends the output. A warning anywhere is an error.
pub fn summary(text: &str) -> Result<Vec<SummaryLine<'_>>> {
    refuse_warnings(text)?;
    let (_, summary) = text.rsplit_once("\nsummary of summaries:").context("no summary printed")?;
    let lines = summary.lines().filter_map(|line| {
        let (lemma, rest) = line.trim().split_once(" (")?;
        let (quantifier, result) = rest.split_once("): ")?;
        Some(SummaryLine { lemma, quantifier, result })
    });
    Ok(lines.collect())
}

pub fn refuse_warnings(text: &str) -> Result<()> {
    let is_warning = |line: &&str| line.to_ascii_lowercase().contains("warning");
    let warning: Vec<_> = text.lines().skip_while(|line| !is_warning(line)).take(20).collect();
    ensure!(warning.is_empty(), "the prover warns:\n{}", warning.join("\n"));
    Ok(())
}

/// A lemma in the theory as printed: its attributes, and its statement and proof.
pub fn lemma<'a>(text: &'a str, name: &str) -> Result<(&'a str, &'a str)> {
    text.split("\nlemma ")
        .filter_map(|item| item.strip_prefix(name)?.split_once(':'))
        .find(|(attributes, _)| attributes.is_empty() || attributes.starts_with([' ', '\n']))
        .with_context(|| format!("the prover does not print the lemma {name}"))
}

/// Whether the proofs of other lemmas take this one as given.
pub fn is_assumed(text: &str, name: &str) -> Result<bool> {
    let (attributes, _) = lemma(text, name)?;
    Ok(attributes.split(['[', ',', ']']).any(|word| matches!(word.trim(), "reuse" | "sources")))
}

//! `make verify`: checks each claim with its tool, and keeps the record of what was checked.

mod cargo;
mod claims;
mod history;
mod inputs;
mod modules;
mod record;
#[cfg(test)]
mod tests;
pub mod tools;

use anyhow::{Context, Result, ensure};
use claims::{CLAIMS, Claim};
use mctiny_reference::workspace_root;
use std::path::Path;
use std::time::{Duration, Instant};
pub use tools::doctor;

#[derive(clap::Args)]
pub struct Arguments {
    /// Check only these claims
    claims: Vec<String>,
    /// Check only the claims whose inputs differ from this revision's, and where a tool is not
    /// installed, say so and go on. The record is left alone
    #[arg(long, value_name = "REVISION", conflicts_with = "claims")]
    since: Option<String>,
}

#[derive(Debug, PartialEq)]
enum Verdict {
    Passed,
    Failed,
    /// Its inputs are as they were in the revision given.
    Untouched,
    /// It is due, but this program is not on PATH.
    Lacks(&'static str),
}

/// Runs `cargo xtask verify`.
pub fn run(arguments: Arguments) -> Result<()> {
    let root = workspace_root();
    let touched =
        arguments.since.as_deref().map(|since| history::touched(&root, since)).transpose()?;
    let mut plans = Vec::new();
    for claim in select(&arguments.claims)? {
        let plan = match &touched {
            Some(touched) if !touched.includes(&root, claim)? => Some(Verdict::Untouched),
            Some(_) => claim.tool.absent_program().map(Verdict::Lacks),
            None => None,
        };
        plans.push((claim, plan));
    }
    tools::require(plans.iter().filter(|(_, plan)| plan.is_none()).map(|(claim, _)| claim.tool))?;

    let mut rows = Vec::new();
    for (index, (claim, plan)) in (1..).zip(plans) {
        let started = Instant::now();
        let verdict = plan.unwrap_or_else(|| {
            println!("== {index}. {}: {}", claim.name, claim.says);
            judge(&root, claim, touched.is_none(), || claim.check(&root))
        });
        rows.push((claim, verdict, started.elapsed()));
    }
    print!("\n{}", table(&rows));
    let failed = rows.iter().filter(|(_, verdict, _)| *verdict == Verdict::Failed).count();
    ensure!(failed == 0, "{failed} of {} claims failed", rows.len());
    Ok(())
}

/// Runs `cargo xtask fresh`.
pub fn fresh() -> Result<()> {
    record::require_fresh(&workspace_root(), CLAIMS)?;
    println!("No input of a claim has changed since {} was written.", record::FILE);
    Ok(())
}

fn select(names: &[String]) -> Result<Vec<&'static Claim>> {
    let all: Vec<_> = CLAIMS.iter().map(|claim| claim.name).collect();
    let find = |name: &String| {
        let claim = CLAIMS.iter().find(|claim| claim.name == name);
        claim.with_context(|| format!("no claim {name:?}; choose from {}", all.join(", ")))
    };
    if names.is_empty() { Ok(CLAIMS.iter().collect()) } else { names.iter().map(find).collect() }
}

/// Runs a claim's check, and if `recording`, makes the record say how it went.
fn judge(root: &Path, claim: &Claim, recording: bool, check: impl Fn() -> Result<()>) -> Verdict {
    let attempt = || {
        let before = record::entry(root, claim)?;
        let outcome = check().and_then(|()| {
            ensure!(record::entry(root, claim)? == before, "its inputs changed during the check");
            Ok(())
        });
        if recording {
            record::update(root, claim, outcome.is_ok().then_some(before))?;
        }
        outcome
    };
    let Err(error) = attempt() else { return Verdict::Passed };
    println!("FAILED {}: {error:#}", claim.name);
    Verdict::Failed
}

fn table(rows: &[(&Claim, Verdict, Duration)]) -> String {
    let line = |claim: &str, tool: &str, verdict: &str, time: &str| {
        format!("{claim:<16} {tool:<10} {verdict:<10} {time:>7}\n")
    };
    let mut table = line("claim", "tool", "verdict", "time");
    let mut warnings = String::new();
    for (claim, verdict, time) in rows {
        let time = format!("{} s", time.as_secs());
        let (verdict, time) = match verdict {
            Verdict::Passed => ("passed", time.as_str()),
            Verdict::Failed => ("FAILED", time.as_str()),
            Verdict::Untouched => ("untouched", "-"),
            Verdict::Lacks(program) => {
                let name = claim.name;
                warnings += &format!("*** {name} was NOT CHECKED: {program} is not on PATH ***\n");
                ("SKIPPED", "-")
            }
        };
        table += &line(claim.name, claim.tool.name(), verdict, time);
    }
    table + &warnings
}

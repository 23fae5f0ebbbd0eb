//! `make controls`: plants one fault at a time in a copy of the checkout, and requires that the
//! command which is meant to notice it fails, and says why.

mod list;
mod scratch;

use crate::verify::tools;
use anyhow::{Context, Result, ensure};
use list::{FAULTS, Fault};
use mctiny_reference::workspace_root;
use scratch::Scratch;
use std::time::Instant;

#[derive(clap::Args)]
pub struct Arguments {
    /// Plant only the faults whose names contain one of these
    only: Vec<String>,
}

/// Runs `cargo xtask faults`.
pub fn run(Arguments { only }: Arguments) -> Result<()> {
    let is_wanted = |name: &str| only.is_empty() || only.iter().any(|part| name.contains(part));
    let faults: Vec<_> = FAULTS.iter().filter(|fault| is_wanted(fault.name)).collect();
    ensure!(!faults.is_empty(), "no fault matches {only:?}");
    tools::require(faults.iter().map(|fault| fault.tool))?;
    let root = workspace_root();
    let scratch = Scratch::new(&root, &root.join("target/faults"))?;

    let mut missed = 0;
    for fault in &faults {
        let (start, outcome) = (Instant::now(), try_one(&scratch, fault));
        let (seconds, command) = (start.elapsed().as_secs_f64(), fault.command.join(" "));
        let verdict = if outcome.is_ok() { "caught" } else { "MISSED" };
        println!("{verdict} {seconds:6.1} s  {}: cargo {command}", fault.name);
        if let Err(error) = outcome {
            println!("{error:#}");
            missed += 1;
        }
    }
    ensure!(missed == 0, "{missed} of {} faults were not caught as they should be", faults.len());
    println!("All {} faults were caught.", faults.len());
    Ok(())
}

fn try_one(scratch: &Scratch, fault: &Fault) -> Result<()> {
    scratch.reset_with(fault.file, |text| fault.plant(text))?;
    let output = scratch.cargo(fault.command).output().context("cannot run cargo")?;
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    judge(output.status.success(), &said, fault.reasons)
}

/// A failure for another reason, such as a copy that does not build, shows nothing.
fn judge(has_passed: bool, said: &str, reasons: &[&str]) -> Result<()> {
    ensure!(!has_passed, "the check passed:\n{said}");
    for reason in reasons {
        ensure!(said.contains(reason), "the check failed without saying {reason:?}:\n{said}");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_failure_for_every_stated_reason_counts() {
        judge(false, "a secret branch in f", &["secret", "in f"]).unwrap();
        assert!(judge(true, "a secret branch in f", &["secret", "in f"]).is_err());
        assert!(judge(false, "a secret branch in g", &["secret", "in f"]).is_err());
    }

    #[test]
    fn every_fault_still_applies_to_its_file() {
        for fault in FAULTS {
            let text = std::fs::read_to_string(workspace_root().join(fault.file)).unwrap();
            assert_ne!(fault.plant(&text).unwrap(), text, "{}", fault.name);
            assert!(
                !fault.reasons.is_empty() && fault.plant("").is_ok() == fault.edit[0].is_empty()
            );
        }
    }
}

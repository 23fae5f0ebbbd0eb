//! The instructions of an exchange under callgrind, and the share of them that runs in proved code.

use crate::process::{Placement, Program};
use crate::profile::{Profile, Symbols, total_in};
use crate::table::{Row, Target};
use crate::workload::{self, Workload};
use anyhow::Result;
use mctiny::params::DEFAULT;
use mctiny_testkit::State;
use std::path::Path;

const MAX_MILLIONS: f64 = 14.0;
const LEAST_PROVED_PERCENT: f64 = 75.0;
const REPEATS: usize = 20;
/// A function with a smaller share is not listed.
const LEAST_LISTED_PERCENT: f64 = 0.3;

/// Callgrind's output for two runs, whose difference leaves out the start-up.
fn runs(program: &Program, state: &Path, workload: &Workload) -> Result<[String; 2]> {
    let run = |repeats| program.under_callgrind(state, |server| workload.replay(server, repeats));
    Ok([run(1)?, run(1 + REPEATS)?])
}

fn our_profile(state: &Path, workload: &Workload) -> Result<Profile> {
    let (symbols, [short, long]) = (Symbols::read()?, runs(&Program::ours(), state, workload)?);
    Ok(symbols.profile(&long)?.added_to(&symbols.profile(&short)?, REPEATS))
}

pub fn rows(others: &[Program], state: &Path, workload: &Workload) -> Result<[Row; 2]> {
    let ours = our_profile(state, workload)?;
    let mut millions = vec![ours.total() / 1e6];
    for program in others {
        let [short, long] = runs(program, state, workload)?;
        millions.push((total_in(&long)? - total_in(&short)?) / REPEATS as f64 / 1e6);
    }
    let rest = vec![(ours.total() - ours.decapsulation) / 1e6];
    Ok([
        Row::new("instructions, millions", millions, Target::AtMost(MAX_MILLIONS)),
        Row::new("  without the decapsulation", rest, Target::None),
    ])
}

/// Returns the target that was missed, if it was.
pub fn report_proved_share() -> Result<Option<String>> {
    let state = State::made(DEFAULT, &["--hybrid"]);
    let recorder = Program::ours().start(&state.path, Placement::TwoCores)?;
    let recording = [workload::record(&state.public_identity(), recorder.address)?];
    drop(recorder);
    let profile = our_profile(&state.path, &Workload::interleaved(&recording))?;
    let (total, proved) = (profile.total(), profile.proved());
    let print = |count: f64, mark: &str, name: &str| {
        println!("{:8.2} {:7.1}% {mark:>7}  {name}", count / 1e6, 100.0 * count / total);
    };

    println!("\nA hybrid exchange's instructions, by symbol under callgrind");
    println!("{:>8} {:>8} {:>7}", "millions", "share", "proved");
    let mut functions = Vec::from_iter(&profile.functions);
    functions.sort_by(|a, b| b.1.total_cmp(a.1));
    for (is_proved, mark) in [(true, "yes"), (false, "no")] {
        let (listed, rest): (Vec<_>, Vec<_>) = (functions.iter().copied())
            .filter(|(function, _)| function.is_proved == is_proved)
            .partition(|(_, count)| 100.0 * **count / total >= LEAST_LISTED_PERCENT);
        listed.iter().for_each(|(function, count)| print(**count, mark, &function.name));
        print(rest.iter().fold(0.0, |sum, (_, count)| sum + **count), mark, "the rest");
    }
    print(total, "", "in all");
    print(profile.decapsulation, "", "of which the decapsulation, with all that it calls");

    let [share, without] = [total, total - profile.decapsulation].map(|all| 100.0 * proved / all);
    let is_missed = share < LEAST_PROVED_PERCENT;
    let verdict = if is_missed { ", missed" } else { "" };
    println!("In proved code: {share:.1}% (target: at least {LEAST_PROVED_PERCENT}%{verdict})");
    println!("  without the decapsulation: {without:.1}%");
    Ok(is_missed.then(|| format!("{share:.1}% of the instructions run in proved code")))
}

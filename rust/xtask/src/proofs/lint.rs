//! Refuses what would let EasyCrypt succeed without a proof, or make a proof depend on luck.

use super::theory::Theory;
use anyhow::{Result, ensure};
use std::collections::BTreeSet;

/// `libraries` are the names of the theories that come with the tools.
pub fn check(theories: &[Theory], libraries: &BTreeSet<String>) -> Result<()> {
    let mut names = libraries.clone();
    let mut faults = Vec::new();
    for theory in theories {
        if !names.insert(theory.name()) {
            faults.push(format!("{}: another theory has this name", theory.title()));
        }
        let tokens = theory.tokens();
        let is_abstract = theory.path.extension().is_some_and(|kind| kind == "eca");
        for (i, &(word, line)) in tokens.iter().enumerate() {
            let before = i.checked_sub(1).map(|before| tokens[before].0);
            // Within a `rewrite`, the solvers are called as `#smt:(lemmas)`.
            let after = tokens[i + 1..].iter().map(|&(after, _)| after).find(|&word| word != ":");
            let reason = match word {
                "admit" | "admitted" | "abort" => "leaves a proof unfinished",
                "exit" | "undo" => "makes the prover skip text",
                "pragma" | "prover" | "timeout" | "coq" => "changes how proofs are checked",
                // A section's axioms become hypotheses of its lemmas. Those of an abstract theory
                // reach a lemma only through a clone, and the audit finds any that it leaves open.
                "axiom" if before != Some("declare") && !is_abstract => "assumes something",
                "smt" if after != Some("(") => "needs a list of lemmas, even an empty one",
                _ => continue,
            };
            faults.push(format!("{}:{line}: `{word}` {reason}", theory.title()));
        }
    }
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    Ok(())
}

//! Keeps the steps by which Tamarin found a trace in a file.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

const HEADER: &str = "\
// Found by Tamarin, and written by `cargo xtask tamarin --record`. It works backwards from the
// attack: each `solve` names something that the trace needs, and each `case` the rule that gives it.
// !KU(x) is the attacker's knowledge of x, and c_f is the attacker applying the function f.
";

/// A lemma's proof in the prover's output, up to the trace that it finds, with one step a line.
pub fn render(text: &str, lemma: &str) -> Result<String> {
    let (_, item) = super::output::lemma(text, lemma)?;
    let (_, proof) = item.split_once("\n*/\n").context("the prover prints no proof")?;
    let (proof, _) = proof.split_once("SOLVED").context("the prover found no trace to keep")?;
    let mut steps = HEADER.to_owned();
    for word in proof.split_whitespace() {
        steps += match word {
            "simplify" | "induction" | "solve(" => "\n",
            "case" => "\n    ",
            _ => " ",
        };
        steps += word;
    }
    Ok(steps + "\nSOLVED\n")
}

/// Writes the trace if `record` is set, and otherwise requires the file to hold it already.
pub fn keep(path: &Path, trace: &str, record: bool) -> Result<()> {
    if record {
        return fs::write(path, trace).with_context(|| format!("cannot write {}", path.display()));
    }
    let kept = fs::read_to_string(path).is_ok_and(|kept| kept == trace);
    ensure!(kept, "{} is not the trace that was found; --record rewrites it", path.display());
    Ok(())
}

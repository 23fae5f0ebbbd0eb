//! Splits the safety check of the hashing exports at Keccak-f.
//!
//! The checker goes through a loop's body about four times, and through that of a nested loop four
//! times as often again, so it would go through a round up to 128 times for one export. Instead it
//! checks Keccak-f alone on any state, and the exports with the rounds left out. That covers the
//! whole: the rounds change nothing but the state, and no branch or address depends on the state,
//! which `jasmin-ct` shows.

use super::tree::Tree;
use anyhow::{Result, ensure};
use mctiny_params::layout::Build;
use std::fs;
use tempfile::TempDir;

/// The name under which Keccak-f is checked, as if it were an export.
pub const ALONE: &str = "keccak_f_alone";
/// The exports that call Keccak-f.
const CALLERS: [&str; 2] = ["shake256", "finalise"];

/// What the checker is to read for `export`, if that is not `tree` itself.
pub fn split(tree: &Tree, build: &Build, export: &str) -> Result<Option<(Tree, TempDir)>> {
    if export != ALONE && !CALLERS.contains(&export) {
        return Ok(None);
    }
    let (copy, scratch) = tree.copy()?;
    let path = copy.sources.join(build.backend).join("shake256.jinc");
    let mut text = fs::read_to_string(&path)?;
    if export == ALONE {
        let state = if build.backend == "avx2" { "reg ptr u256[25]" } else { "reg ptr u64[25]" };
        text +=
            &format!("export fn {ALONE}({state} a) -> {state} {{ a = keccak_f(a); return a; }}");
    } else {
        let rounds = "while (round < KECCAK_ROUNDS)";
        ensure!(text.matches(rounds).count() == 1, "{} must have one `{rounds}`", path.display());
        text = text.replace(rounds, "while (false)");
    }
    fs::write(&path, text)?;
    if (build.backend, export) == ("scalar", "finalise") {
        // Only after two passes of the loop does the checker see how fast the reads advance.
        let path = copy.sources.join("safety.json");
        fs::write(&path, fs::read_to_string(&path)?.replacen('{', "{ \"k_unroll\": 2,", 1))?;
    }
    Ok(Some((copy, scratch)))
}

/// What to call the check of `export`.
pub fn title(export: &str) -> String {
    match export {
        ALONE => "Keccak-f".into(),
        _ if CALLERS.contains(&export) => format!("{export}, around Keccak-f"),
        _ => export.into(),
    }
}

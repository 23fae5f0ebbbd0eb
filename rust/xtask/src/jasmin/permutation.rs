//! Splits the safety check of the hashes and of XSalsa20 at their rounds.
//!
//! The checker goes through a loop's body about four times, and through that of a nested loop four
//! times as often again, so it would go through a round up to 128 times for one export. Instead it
//! checks the rounds alone on any state, and the exports with the rounds left out. That covers the
//! whole: the rounds change nothing but the state, and no branch or address depends on the state,
//! which `jasmin-ct` shows.

use super::tree::Tree;
use anyhow::{Result, ensure};
use mctiny_params::layout::Build;
use std::fs;
use tempfile::TempDir;

pub struct Permutation {
    title: &'static str,
    /// The name under which it is checked, as if it were an export.
    pub alone: &'static str,
    /// The exports that call it.
    callers: &'static [&'static str],
    /// In each back end's folder.
    file: &'static str,
    rounds: &'static str,
    /// What follows the name of that export, on the scalar back end and with AVX2.
    exports: [&'static str; 2],
}

pub const KECCAK: Permutation = Permutation {
    title: "Keccak-f",
    alone: "keccak_f_alone",
    callers: &["shake256", "finalise"],
    file: "shake256.jinc",
    rounds: "while (round < KECCAK_ROUNDS)",
    exports: [
        "(reg ptr u64[25] a) -> reg ptr u64[25] { a = keccak_f(a); return a; }",
        "(reg ptr u256[25] a) -> reg ptr u256[25] { a = keccak_f(a); return a; }",
    ],
};

const SALSA20: Permutation = Permutation {
    title: "Salsa20's rounds",
    alone: "salsa20_rounds_alone",
    callers: &["xsalsa20_xor"],
    file: "salsa20.jinc",
    rounds: "while (round < DOUBLE_ROUNDS)",
    exports: [
        "(reg ptr u32[16] x) -> reg ptr u32[16] { x = salsa20_rounds(x); return x; }",
        // Its callers give it an uninitialised array to fill.
        "(reg ptr u256[16] out, reg const ptr u256[16] matrix) -> reg ptr u256[16] {
           stack u256[16] x;
           reg u256 word;
           inline int i;
           x = salsa20_rounds(x, matrix);
           for i = 0 to 16 { word = x[i]; out[i] = word; }
           return out;
         }",
    ],
};

pub const ALL: [Permutation; 2] = [KECCAK, SALSA20];

fn of(export: &str) -> Option<Permutation> {
    ALL.into_iter().find(|each| each.alone == export || each.callers.contains(&export))
}

/// What the checker is to read for `export`, if that is not `tree` itself.
pub fn split(tree: &Tree, build: &Build, export: &str) -> Result<Option<(Tree, TempDir)>> {
    let Some(Permutation { alone, file, rounds, exports, .. }) = of(export) else {
        return Ok(None);
    };
    let (copy, scratch) = tree.copy()?;
    let path = copy.sources.join(build.backend).join(file);
    let mut text = fs::read_to_string(&path)?;
    if export == alone {
        text += &format!("export fn {alone}{}", exports[usize::from(build.backend == "avx2")]);
    } else {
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
    match of(export) {
        Some(permutation) if permutation.alone == export => permutation.title.into(),
        Some(permutation) => format!("{export}, around {}", permutation.title),
        None => export.into(),
    }
}

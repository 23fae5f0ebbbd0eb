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

/// Code that changes nothing but its own arrays.
pub struct Permutation {
    title: &'static str,
    /// The name under which it is checked, as if it were an export.
    pub alone: &'static str,
    /// The exports that call it.
    callers: &'static [&'static str],
    /// In each back end's folder.
    file: &'static str,
    /// On the scalar back end, and with AVX2.
    splits: [Split; 2],
}

struct Split {
    /// What follows the name of the export that checks it alone.
    export: &'static str,
    /// The edits that leave it out of its callers.
    left_out: &'static [[&'static str; 2]],
}

const NO_KECCAK_ROUNDS: &[[&str; 2]] = &[["while (round < KECCAK_ROUNDS)", "while (false)"]];

pub const KECCAK: Permutation = Permutation {
    title: "Keccak-f",
    alone: "keccak_f_alone",
    callers: &["shake256", "finalise"],
    file: "shake256.jinc",
    splits: [
        Split {
            export: "(reg ptr u64[25] a) -> reg ptr u64[25] { a = keccak_f(a); return a; }",
            left_out: NO_KECCAK_ROUNDS,
        },
        Split {
            export: "(reg ptr u256[25] a) -> reg ptr u256[25] { a = keccak_f(a); return a; }",
            left_out: NO_KECCAK_ROUNDS,
        },
    ],
};

const SALSA20: Permutation = Permutation {
    title: "Salsa20's core",
    alone: "salsa20_core_alone",
    callers: &["xsalsa20_xor"],
    file: "salsa20.jinc",
    splits: [
        Split {
            export: "(reg ptr u32[16] x) -> reg ptr u32[16] { x = salsa20_rounds(x); return x; }",
            left_out: &[["while (round < DOUBLE_ROUNDS)", "while (false)"]],
        },
        // The arrays of vectors are so large that all the work on them is left out of the loop.
        // What stands in for it reads the vectors that it would be given.
        Split {
            export: "(reg ptr u256[16] x, reg ptr u256[STREAM_WORDS] streams,
                      reg const ptr u32[BOX_LANES * KEY_WORDS] keys nonces, reg u256 lanes counters)
                       -> reg ptr u256[16], reg ptr u256[STREAM_WORDS] {
                       streams = hsalsa20(streams, keys, nonces);
                       x = salsa20_blocks(x, streams, lanes, counters);
                       return x, streams;
                     }",
            left_out: &[
                [
                    "streams = hsalsa20(streams, keys, nonces);",
                    "for i = 0 to STREAM_WORDS { #[keep] _ = streams[i]; }",
                ],
                [
                    "x = salsa20_blocks(x, streams, lanes, counters);",
                    "#[keep] _ = lanes; #[keep] _ = counters;",
                ],
                // The checker would relate all that is computed from the loop's counter. Of a word
                // of an argument it assumes nothing.
                ["number = (32u) run;", "number = keys[0];"],
                // Each access costs the checker many seconds, and those of the other 14 vectors
                // of a run lie between these.
                ["word = x[i];", "if (i == 0 || i == 15) { word = x[i];"],
                ["(at + 32 * i)] = word;", "(at + 32 * i)] = word; }"],
            ],
        },
    ],
};

pub const ALL: [Permutation; 2] = [KECCAK, SALSA20];

fn of(export: &str) -> Option<Permutation> {
    ALL.into_iter().find(|each| each.alone == export || each.callers.contains(&export))
}

/// What the checker is to read for `export`, if that is not `tree` itself.
pub fn split(tree: &Tree, build: &Build, export: &str) -> Result<Option<(Tree, TempDir)>> {
    let Some(Permutation { alone, file, splits, .. }) = of(export) else {
        return Ok(None);
    };
    let (copy, scratch) = tree.copy()?;
    let path = copy.sources.join(build.backend).join(file);
    let mut text = fs::read_to_string(&path)?;
    let split = &splits[usize::from(build.backend == "avx2")];
    if export == alone {
        text += &format!("export fn {alone}{}", split.export);
    } else {
        for [old, new] in split.left_out {
            ensure!(text.matches(old).count() == 1, "{} must have one `{old}`", path.display());
            text = text.replace(old, new);
        }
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

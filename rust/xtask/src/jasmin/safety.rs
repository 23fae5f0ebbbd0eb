//! Jasmin's safety checker: termination, initialisation, and accesses within bounds.

use super::{boxes, tools};
use crate::kept;
use anyhow::{Result, ensure};
use mctiny_params::layout::{Build, HASH_LANES, HASH_STRIDE, STREAM_BLOCKS};
use std::fs;
use std::path::Path;

/// The arguments that are plain addresses, with the bytes that the Rust wrapper has there. The
/// checker bounds array accesses itself, but for these it only reports the range that is used.
pub fn buffers(export: &str) -> &'static [(&'static str, usize)] {
    match export {
        "xsalsa20_xor" => &[("output", 64 * STREAM_BLOCKS), ("input", 64 * STREAM_BLOCKS)],
        "poly1305" | "seal" | "open" => &[("staging", 2 * 64 * STREAM_BLOCKS)],
        // The first message starts 32 bytes into its half of the staging area.
        boxes::ONE_TAG | boxes::ALL_TAGS => {
            &[("keys", 64 * STREAM_BLOCKS), ("messages", 64 * STREAM_BLOCKS - 32)]
        }
        "shake256" | "finalise" => &[("messages", HASH_LANES * HASH_STRIDE)],
        _ => &[],
    }
}

/// Whether a program may ask the checker to assume that a loop ends.
#[derive(Clone, Copy, PartialEq)]
pub enum Loops {
    MustEnd,
    MayBeAssumed,
}

/// Checks one export of a build.
pub fn check(sources: &Path, root: &Path, build: &Build, export: &str) -> Result<()> {
    check_function(
        sources,
        root,
        &format!("{build}::{export}"),
        buffers(export),
        &[],
        Loops::MustEnd,
    )
}

/// Fails unless the checker finds `function` safe on all arguments. It relates to each other the
/// counters of loops, and whatever is computed from the arguments in `related`. `docs/kernels.md`
/// gives the reasons for `safety.json`, and the one setting that it must not have.
pub fn check_function(
    sources: &Path,
    root: &Path,
    function: &str,
    buffers: &[(&str, usize)],
    related: &[String],
    loops: Loops,
) -> Result<()> {
    let pointers: Vec<_> = buffers.iter().map(|(name, _)| *name).collect();
    let pointers = format!("{};{}", pointers.join(","), related.join(","));
    let compiler = |flags: &[&str], read: &[&str]| {
        let inputs = [&["jasminc", tools::VERSION, function], flags, read].concat();
        let said = kept::said(&inputs, || {
            tools::run(
                tools::jasmin("jasminc", sources, root)
                    .args(["-slice", function])
                    .args(flags)
                    // Half of the analysis goes to allocating small numbers. These settings free
                    // them promptly and keep them for reuse, which saves a third of its time.
                    .env("OCAMLRUNPARAM", "s=32k,o=400")
                    .env("GLIBC_TUNABLES", "glibc.malloc.tcache_count=65535"),
            )
        })?;
        ensure!(said.success, "{}", said.text);
        Ok(said.text)
    };
    // A run can take minutes, so its report is kept for the program that the checker is given,
    // which most changes to the sources leave alone. A warning would name a copy's path.
    let print = ["-nowarning", "-pcstexp", "-until_cstexp"];
    let program = compiler(&print, &[&tools::inputs(sources, root)?])?;
    let settings = fs::read_to_string(sources.join("safety.json"))?;
    let flags = ["-checksafety", "-safetyconfig", "safety.json", "-safetyparam", &pointers];
    let report = compiler(&flags, &[&settings, &program])?;
    match loops {
        Loops::MustEnd => judge(&report, function, buffers),
        Loops::MayBeAssumed => {
            judge(&report.replace("*** Safety Assumptions:", ""), function, buffers)
        }
    }
}

fn judge(report: &str, function: &str, buffers: &[(&str, usize)]) -> Result<()> {
    let analysed = report.lines().any(|line| line == format!("Analyzing function {function}"));
    let verdicts: Vec<_> = report.lines().filter(|line| line.starts_with("***")).collect();
    ensure!(analysed && verdicts == ["*** No Safety Violation"], "{report}");
    ensure!(!report.contains("Alignment:"), "a kernel needs aligned arguments:\n{report}");
    for (name, bytes) in buffers {
        let range = report.lines().find_map(|line| {
            let range = line.trim().strip_prefix(&format!("mem_{name} ∊ ["))?.strip_suffix(']')?;
            let (start, end) = range.split_once("; ")?;
            Some((start.parse::<usize>().ok()?, end.parse::<usize>().ok()?))
        });
        let within = range.is_some_and(|(_, end)| end <= *bytes);
        ensure!(within, "`{name}` may be used beyond its {bytes} bytes:\n{report}");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::judge;

    const REPORT: &str = "Analyzing function a::f\n\n*** No Safety Violation\n\nmem_p ∊ [0; 64]\n";

    #[test]
    fn only_a_clean_report_within_the_buffers_passes() {
        judge(REPORT, "a::f", &[("p", 64)]).unwrap();
        assert!(judge(REPORT, "a::f", &[("p", 63)]).is_err());
        assert!(judge(REPORT, "a::f", &[("q", 64)]).is_err());
        assert!(judge(REPORT, "a::g", &[]).is_err());
        for (good, bad) in [
            ("[0;", "[-1;"),
            ("64]", "+oo]"),
            ("No Safety Violation", "Possible Safety Violation(s):"),
            ("*** No Safety Violation", ""),
            ("*** No", "*** Safety Assumptions:\n*** No"),
            ("64]\n", "64]\n* Alignment: p 256;\n"),
        ] {
            assert!(judge(&REPORT.replace(good, bad), "a::f", &[("p", 64)]).is_err(), "{bad}");
        }
    }
}

//! Reads `verdicts.txt`: a heading `[THEORY FLAG...]` for each variant, and under it one line
//! `LEMMA verified|falsified [keep-trace]` for each lemma. `#` starts a comment.

use std::path::Path;
use std::{fmt, fs};

use anyhow::{Context, Result, bail, ensure};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Verified,
    Falsified,
}

#[derive(Debug, PartialEq)]
pub struct Expectation {
    pub name: String,
    pub verdict: Verdict,
    /// Whether the trace that the prover finds is kept in `traces/`.
    pub keep_trace: bool,
}

/// A theory file under one choice of preprocessor flags.
#[derive(Debug, PartialEq)]
pub struct Variant {
    pub theory: String,
    pub flags: Vec<String>,
    pub lemmas: Vec<Expectation>,
}

impl Variant {
    /// A lemma's name, with the flags that tell this variant's lemma from another's.
    pub fn qualify(&self, lemma: &str) -> String {
        self.flags.iter().fold(lemma.to_owned(), |name, flag| format!("{name} -D{flag}"))
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.qualify(&self.theory))
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Verdict::Verified => "verified",
            Verdict::Falsified => "falsified",
        })
    }
}

pub fn read(path: &Path) -> Result<Vec<Variant>> {
    let text =
        fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    let mut variants = Vec::new();
    for (index, line) in text.lines().enumerate() {
        add_line(&mut variants, line)
            .with_context(|| format!("{}:{}", path.display(), index + 1))?;
    }
    ensure!(!variants.is_empty(), "{} lists no theory", path.display());
    for variant in &variants {
        ensure!(!variant.lemmas.is_empty(), "{} lists no lemma for {variant}", path.display());
    }
    Ok(variants)
}

fn add_line(variants: &mut Vec<Variant>, line: &str) -> Result<()> {
    let line = line.split('#').next().unwrap_or_default().trim();
    if let Some(heading) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        let mut words = heading.split_whitespace();
        let theory = words.next().context("the heading names no theory")?.to_owned();
        let flags = words.map(identifier).collect::<Result<_>>()?;
        variants.push(Variant { theory, flags, lemmas: Vec::new() });
        return Ok(());
    }
    let (name, verdict, keep_trace) = match line.split_whitespace().collect::<Vec<_>>()[..] {
        [] => return Ok(()),
        [name, verdict] => (name, verdict, false),
        [name, verdict, "keep-trace"] => (name, verdict, true),
        _ => bail!("expected [THEORY FLAG...] or LEMMA VERDICT [keep-trace]"),
    };
    let verdict = match verdict {
        "verified" => Verdict::Verified,
        "falsified" => Verdict::Falsified,
        other => bail!("the verdict {other:?} is neither verified nor falsified"),
    };
    let variant = variants.last_mut().context("a lemma comes before the first heading")?;
    ensure!(variant.lemmas.iter().all(|lemma| lemma.name != name), "{name} is listed twice");
    variant.lemmas.push(Expectation { name: identifier(name)?, verdict, keep_trace });
    Ok(())
}

/// Names go into the prover's arguments and into file names, where `*` and `/` mean something.
fn identifier(word: &str) -> Result<String> {
    let plain = word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    ensure!(plain, "{word:?} may hold only letters, digits and underscores");
    Ok(word.to_owned())
}

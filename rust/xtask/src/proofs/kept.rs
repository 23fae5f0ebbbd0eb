//! Remembers which checks have passed, so that a second run repeats only what has changed.
//!
//! A pass is kept in `target/proved`, under a hash of all that EasyCrypt read for it.

use super::easycrypt::{FINGERPRINT, SOLVERS, VERSION};
use super::theory::{Theory, needed_by};
use crate::jobs::Evidence;
use anyhow::{Context, Result};
use mctiny_reference::workspace_root;
use mctiny_spec::shake::hash;
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

/// Runs `check`, unless it has passed for this `claim` on the same text of `theory`, and of all
/// among `theories` that it requires.
pub fn check_once(
    claim: &str,
    theory: &Theory,
    theories: &[Theory],
    check: impl FnOnce() -> Result<()>,
) -> Result<Evidence> {
    check_in(&workspace_root().join("target/proved"), claim, theory, theories, check)
}

fn check_in(
    folder: &Path,
    claim: &str,
    theory: &Theory,
    theories: &[Theory],
    check: impl FnOnce() -> Result<()>,
) -> Result<Evidence> {
    let name = theory.name();
    let each = |theory: &Theory| {
        let file = theory.path.file_name().unwrap_or_default().display();
        hex::encode(hash(format!("{file}\n{}", theory.text).as_bytes()))
    };
    let read: BTreeSet<_> = needed_by(&[&name], theories).into_iter().map(each).collect();
    let input = format!("{VERSION} {SOLVERS:?} {FINGERPRINT} {name} {claim:?} {read:?}");
    let kept = folder.join(hex::encode(hash(input.as_bytes())));
    if kept.exists() {
        return Ok(Evidence::Kept);
    }
    check()?;
    fs::create_dir_all(folder)
        .and_then(|()| fs::write(&kept, format!("{name}: {claim}\n")))
        .with_context(|| format!("cannot write {}", kept.display()))?;
    Ok(Evidence::Fresh)
}

#[test]
fn only_a_pass_on_the_same_texts_is_kept() {
    let folder = tempfile::tempdir().unwrap();
    let run = |claim: &str, texts: [&str; 4], passes: bool| {
        let files = ["A.ec", "B.eca", "C.ec", "D.ec"].into_iter().zip(texts);
        let all: Vec<_> =
            files.map(|(path, text)| Theory { path: path.into(), text: text.into() }).collect();
        let check = || if passes { Ok(()) } else { anyhow::bail!("refused") };
        let evidence = check_in(folder.path(), claim, &all[0], &all, check);
        evidence.ok().map(|evidence| matches!(evidence, Evidence::Kept))
    };
    let texts = ["require B.", "require C.", "c", "d"];
    assert_eq!(run("accepted", texts, false), None);
    assert_eq!(run("accepted", texts, true), Some(false));
    assert_eq!(run("accepted", texts, false), Some(true));
    assert_eq!(run("accepted", ["require B.", "require C.", "c", "other"], false), Some(true));
    assert_eq!(run("accepted", ["require B.", "require C.", "other", "d"], false), None);
    assert_eq!(run("accepted", ["require B. ", "require C.", "c", "d"], false), None);
    assert_eq!(run("refused at a lemma", texts, false), None);
}

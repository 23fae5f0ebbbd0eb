//! Keeps what the tools said, so that a second run repeats only what has changed.
//!
//! What is kept is a tool's output and never a verdict: the check judges it again on every run. It
//! is in `target/kept`, under a hash of the tool's version, its flags and all that it read.

use anyhow::{Context, Result};
use mctiny_reference::workspace_root;
use mctiny_spec::shake::hash;
use std::cell::RefCell;
use std::fs;
use std::path::{Path, PathBuf};

/// What a tool said, and whether it succeeded.
#[derive(Clone, Debug, PartialEq)]
pub struct Said {
    pub success: bool,
    pub text: String,
}

/// What the outcome of a check rests on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Evidence {
    /// Work that was done just now.
    Fresh,
    /// Only what the tools said in an earlier run on the same input.
    Kept,
}

/// The check that a thread is running.
struct Check {
    folder: PathBuf,
    used_kept: bool,
    fresh: Vec<(PathBuf, Said)>,
}

thread_local! {
    static CHECK: RefCell<Option<Check>> = const { RefCell::new(None) };
}

/// Runs a check, whose calls of [`said`] may use what is kept. What the tools say anew is kept only
/// if it passes, so that a time-out or a full disk is not remembered.
pub fn check<T>(check: impl FnOnce() -> Result<T>) -> (Result<T>, Evidence) {
    check_in(&workspace_root().join("target/kept"), check)
}

/// The same with another folder.
pub fn check_in<T>(folder: &Path, check: impl FnOnce() -> Result<T>) -> (Result<T>, Evidence) {
    let new = Check { folder: folder.to_owned(), used_kept: false, fresh: Vec::new() };
    let outer = CHECK.replace(Some(new));
    let outcome = check();
    let Check { used_kept, fresh, .. } = CHECK.replace(outer).expect("it was set above");
    let evidence = if used_kept && fresh.is_empty() { Evidence::Kept } else { Evidence::Fresh };
    let keep = |passed| {
        for (path, said) in &fresh {
            write(folder, path, said)
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(passed)
    };
    (outcome.and_then(keep), evidence)
}

/// Does a part of this thread's check on a new thread.
pub fn on_own_thread<T: Send>(part: impl FnOnce() -> T + Send) -> T {
    let check = CHECK.take();
    let run = || {
        CHECK.set(check);
        (part(), CHECK.take())
    };
    let joined = std::thread::scope(|scope| scope.spawn(run).join());
    let (result, check) = joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    CHECK.set(check);
    result
}

/// What `run` gives, or gave for the same `inputs` in a check that passed. Those must be all that
/// the tool's output depends on. Outside a [`check`], the tool always runs.
pub fn said(inputs: &[impl AsRef<[u8]>], run: impl FnOnce() -> Result<Said>) -> Result<Said> {
    let Some(folder) = CHECK.with_borrow(|check| Some(check.as_ref()?.folder.clone())) else {
        return run();
    };
    let path = folder.join(digest(inputs));
    let kept = read(&path);
    let is_kept = kept.is_some();
    let said = kept.map_or_else(run, Ok)?;
    CHECK.with_borrow_mut(|check| match check.as_mut().expect("the check is still running") {
        check if is_kept => check.used_kept = true,
        check => check.fresh.push((path, said.clone())),
    });
    Ok(said)
}

/// A hash of some texts, which tells where each one ends.
pub fn digest(inputs: &[impl AsRef<[u8]>]) -> String {
    let mut all = Vec::new();
    for input in inputs.iter().map(AsRef::as_ref) {
        all.extend_from_slice(&input.len().to_le_bytes());
        all.extend_from_slice(input);
    }
    hex::encode(hash(&all))
}

/// A file that is cut short is no JSON, and counts as missing.
fn read(path: &Path) -> Option<Said> {
    let (success, text) = serde_json::from_slice(&fs::read(path).ok()?).ok()?;
    Some(Said { success, text })
}

fn write(folder: &Path, path: &Path, said: &Said) -> Result<()> {
    fs::create_dir_all(folder)?;
    Ok(fs::write(path, serde_json::to_vec(&(said.success, &said.text))?)?)
}

#[test]
fn a_part_on_its_own_thread_is_kept_too() {
    let folder = tempfile::tempdir().unwrap();
    let part = || said(&["input"], || Ok(Said { success: true, text: String::new() }));
    let evidence = [(); 2].map(|()| check_in(folder.path(), || on_own_thread(part)).1);
    assert_eq!(evidence, [Evidence::Fresh, Evidence::Kept]);
}

#[cfg(test)]
mod tests {
    use super::Evidence::{Fresh, Kept};
    use super::*;
    use anyhow::ensure;

    /// A tool that would say `text`, in a check that wants to hear `wanted`.
    fn run(folder: &Path, inputs: &[&str], text: &str, wanted: &str) -> (bool, Evidence) {
        let (outcome, evidence) = check_in(folder, || {
            let said = said(inputs, || Ok(Said { success: false, text: text.into() }))?;
            ensure!(said == Said { success: false, text: wanted.into() });
            Ok(())
        });
        (outcome.is_ok(), evidence)
    }

    #[test]
    fn only_the_output_of_a_pass_is_kept_and_only_for_the_same_inputs() {
        let folder = tempfile::tempdir().unwrap();
        let run = |inputs: &[&str], text| run(folder.path(), inputs, text, "good");
        assert_eq!(run(&["a", "b"], "bad"), (false, Fresh));
        assert_eq!(run(&["a", "b"], "good"), (true, Fresh));
        assert_eq!(run(&["a", "b"], "bad"), (true, Kept));
        for inputs in [&["a", "c"][..], &["b", "a"], &["ab", ""], &["ab"], &["a", "b", ""]] {
            assert_eq!(run(inputs, "bad"), (false, Fresh), "{inputs:?}");
        }
    }

    #[test]
    fn a_kept_output_is_judged_again() {
        let folder = tempfile::tempdir().unwrap();
        assert_eq!(run(folder.path(), &["a"], "good", "good"), (true, Fresh));
        assert_eq!(run(folder.path(), &["a"], "good", "better"), (false, Kept));
    }

    #[test]
    fn a_file_that_is_cut_short_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        assert_eq!(run(folder.path(), &["a"], "good", "good"), (true, Fresh));
        let path = folder.path().join(digest(&["a"]));
        let whole = fs::read(&path).unwrap();
        fs::write(&path, &whole[..whole.len() - 1]).unwrap();
        assert_eq!(run(folder.path(), &["a"], "good", "good"), (true, Fresh));
        assert_eq!(run(folder.path(), &["a"], "bad", "good"), (true, Kept));
    }

    #[test]
    fn a_check_is_fresh_if_any_tool_ran_and_nothing_is_kept_outside_one() {
        let folder = tempfile::tempdir().unwrap();
        let ask =
            |input, text: &str| said(&[input], || Ok(Said { success: true, text: text.into() }));
        assert_eq!(check_in(folder.path(), || Ok(())).1, Fresh);
        assert_eq!(check_in(folder.path(), || ask("a", "first")).1, Fresh);
        assert_eq!(check_in(folder.path(), || ask("a", "").and(ask("b", ""))).1, Fresh);
        assert_eq!(ask("a", "second").unwrap().text, "second");
    }
}

//! Running the Jasmin tools.

use crate::files::files_under;
use crate::kept::{self, Said};
use anyhow::{Context, Result, ensure};
use mctiny_reference::workspace_root;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The release whose output is committed. Another may allocate registers differently.
pub const VERSION: &str = "2026.03.2";

pub fn sources() -> PathBuf {
    workspace_root().join("jasmin/src")
}

/// What a tool said is that of both its outputs.
pub fn run(command: &mut Command) -> Result<Said> {
    let program = command.get_program().display().to_string();
    let output = command.output().with_context(|| {
        format!("cannot run {program}; docs/kernels.md names the tools that must be on PATH")
    })?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    Ok(Said { success: output.status.success(), text })
}

/// A Jasmin tool, about to be run on `root`.
pub(super) fn jasmin(tool: &str, sources: &Path, root: &Path) -> Command {
    let mut command = Command::new(tool);
    // A relative path keeps the checkout's place out of the tools' `ident=path` syntax.
    command.current_dir(sources).args(["-I", "Src=."]);
    command.arg(std::path::absolute(root).unwrap_or_else(|_| root.to_owned()));
    command
}

/// Fails unless `tool` is on PATH, in the right version.
pub fn require(tool: &str) -> Result<()> {
    let flag = if tool == "jasminc" { "-version" } else { "--version" };
    let said = run(Command::new(tool).arg(flag))?;
    let found = said.text.trim();
    ensure!(found.ends_with(VERSION), "{tool} must be of Jasmin {VERSION}, but it says {found:?}");
    Ok(())
}

/// A hash of all that a tool can read when it is given `root`, wherever those files are.
pub fn inputs(sources: &Path, root: &Path) -> Result<String> {
    let read =
        |path: &Path| fs::read(path).with_context(|| format!("cannot read {}", path.display()));
    let mut inputs = vec![VERSION.into(), read(root)?];
    for file in files_under(sources)? {
        inputs.push(file.strip_prefix(sources)?.as_os_str().as_encoded_bytes().into());
        inputs.push(read(&file)?);
    }
    Ok(kept::digest(&inputs))
}

/// Fails unless `jasmin-ct` accepts `root`, with this flag or with none.
pub fn constant_time(sources: &Path, root: &Path, flag: Option<&str>) -> Result<()> {
    let inputs = ["jasmin-ct", flag.unwrap_or_default(), &inputs(sources, root)?];
    let said = kept::said(&inputs, || run(jasmin("jasmin-ct", sources, root).args(flag)))?;
    ensure!(said.success, "{}", said.text);
    Ok(())
}

/// The assembly of `root`. A warning is an error.
pub fn compile(sources: &Path, root: &Path) -> Result<String> {
    let target = ["-arch", "x86-64", "-system", "linux", "-call-conv", "linux"];
    let mut files = write_files("jasminc", sources, root, &target, &[("-o", "out.s")])?;
    files.remove("out.s").context("jasminc wrote no assembly")
}

/// The names and texts of the files that a tool writes. `outputs` are pairs of a flag and a place in
/// a new folder. A warning is an error.
pub fn write_files(
    tool: &str,
    sources: &Path,
    root: &Path,
    flags: &[&str],
    outputs: &[(&str, &str)],
) -> Result<BTreeMap<String, String>> {
    let inputs = [tool, &format!("{flags:?} {outputs:?}"), &inputs(sources, root)?];
    let kept = kept::said(&inputs, || {
        let scratch = tempfile::tempdir()?;
        let mut command = jasmin(tool, sources, root);
        command.args(flags);
        for (flag, place) in outputs {
            command.arg(flag).arg(scratch.path().join(place));
        }
        let Said { success, text } = run(&mut command)?;
        let mut files = BTreeMap::new();
        for file in files_under(scratch.path())? {
            let name = file.strip_prefix(scratch.path())?.display().to_string();
            files.insert(name, fs::read_to_string(file)?);
        }
        Ok(Said { success, text: serde_json::to_string(&(text, files))? })
    })?;
    let (said, files): (String, _) = serde_json::from_str(&kept.text)?;
    ensure!(kept.success && said.is_empty(), "{tool} on {}:\n{said}", root.display());
    Ok(files)
}

#[test]
fn the_inputs_are_the_files_and_not_their_place() {
    let hash = |root: &str, name: &str, text: &str| {
        let folder = tempfile::tempdir().unwrap();
        let (sources, path) = (folder.path().join("src"), folder.path().join("root.jazz"));
        fs::create_dir_all(sources.join("inner")).unwrap();
        fs::write(sources.join("inner").join(name), text).unwrap();
        fs::write(&path, root).unwrap();
        inputs(&sources, &path).unwrap()
    };
    assert_eq!(hash("r", "a", "t"), hash("r", "a", "t"));
    for other in [hash("x", "a", "t"), hash("r", "x", "t"), hash("r", "a", "x")] {
        assert_ne!(hash("r", "a", "t"), other);
    }
}

//! Running the Jasmin tools.

use anyhow::{Context, Result, ensure};
use mctiny_reference::workspace_root;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The release whose output is committed. Another may allocate registers differently.
pub const VERSION: &str = "2026.03.2";

pub fn sources() -> PathBuf {
    workspace_root().join("jasmin/src")
}

/// What a tool said, on both of its outputs, and whether it succeeded.
pub struct Said {
    pub success: bool,
    pub text: String,
}

pub fn run(command: &mut Command) -> Result<Said> {
    let program = command.get_program().display().to_string();
    let output = command.output().with_context(|| {
        format!("cannot run {program}; docs/kernels.md names the tools that must be on PATH")
    })?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    Ok(Said { success: output.status.success(), text })
}

/// A Jasmin tool, about to be run on `root`.
pub fn jasmin(tool: &str, sources: &Path, root: &Path) -> Command {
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

/// The assembly of `root`. A warning is an error.
pub fn compile(sources: &Path, root: &Path) -> Result<String> {
    let output = tempfile::NamedTempFile::new()?;
    let target = ["-arch", "x86-64", "-system", "linux", "-call-conv", "linux"];
    let said = run(jasmin("jasminc", sources, root).args(target).arg("-o").arg(output.path()))?;
    ensure!(said.success && said.text.is_empty(), "jasminc on {}:\n{}", root.display(), said.text);
    Ok(std::fs::read_to_string(output.path())?)
}

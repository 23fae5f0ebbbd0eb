//! The files that the checks read.

use crate::files::files_under;
use anyhow::{Context, Result};
use std::fs;
use std::path::PathBuf;
use tempfile::TempDir;

/// Where a check finds the Jasmin sources, and the generated files.
pub struct Tree {
    pub sources: PathBuf,
    pub generated: PathBuf,
}

impl Tree {
    /// A copy to edit, which lasts as long as the folder beside it.
    pub fn copy(&self) -> Result<(Tree, TempDir)> {
        let scratch = tempfile::tempdir()?;
        let copy =
            Tree { sources: scratch.path().join("src"), generated: scratch.path().join("asm") };
        for (from, to) in [(&self.sources, &copy.sources), (&self.generated, &copy.generated)] {
            for file in files_under(from)? {
                let target = to.join(file.strip_prefix(from)?);
                fs::create_dir_all(target.parent().context("a file has a folder")?)?;
                fs::copy(file, target)?;
            }
        }
        Ok((copy, scratch))
    }
}

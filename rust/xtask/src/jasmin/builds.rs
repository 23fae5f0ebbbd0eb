//! The choice of builds on the command line.

use anyhow::{Context, Result};
use mctiny_params::SETS;
use mctiny_params::layout::Build;
use mctiny_reference::workspace_root;
use std::path::PathBuf;

/// Which builds to work on, and where their files are.
#[derive(clap::Args)]
pub struct Arguments {
    /// Only this parameter set's own kernels
    #[arg(long)]
    pub set: Option<String>,
    /// The folder of the root files and the assembly, instead of `jasmin/asm`
    #[arg(long)]
    out: Option<PathBuf>,
}

impl Arguments {
    pub fn builds(&self) -> Result<Vec<Build<'static>>> {
        let Some(name) = &self.set else {
            return Ok(Build::all(SETS).collect());
        };
        let set =
            mctiny_params::by_name(name).with_context(|| format!("no parameter set {name:?}"))?;
        Ok(Build::all(std::slice::from_ref(set)).filter(|build| build.params().is_some()).collect())
    }

    pub fn folder(&self) -> PathBuf {
        self.out.clone().unwrap_or_else(|| workspace_root().join("jasmin/asm"))
    }
}

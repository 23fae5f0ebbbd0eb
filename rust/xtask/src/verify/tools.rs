//! The tools that check the claims, and `make doctor`.

use crate::proofs::easycrypt;
use crate::{jasmin, tamarin};
use anyhow::{Result, bail, ensure};
use std::collections::BTreeSet;
use std::env;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tool {
    Rust,
    Jasmin,
    EasyCrypt,
    Tamarin,
}

impl Tool {
    pub fn name(self) -> &'static str {
        match self {
            Tool::Rust => "Rust",
            Tool::Jasmin => "Jasmin",
            Tool::EasyCrypt => "EasyCrypt",
            Tool::Tamarin => "Tamarin",
        }
    }

    fn programs(self) -> &'static [&'static str] {
        match self {
            Tool::Rust => &["cargo", "cc"],
            Tool::Jasmin => &["jasminc", "jasmin-ct"],
            Tool::EasyCrypt => &["easycrypt", "jasmin2ec"],
            Tool::Tamarin => &["tamarin-prover", "maude"],
        }
    }

    /// The versions that [`Tool::require`] insists on.
    pub fn versions(self) -> Vec<String> {
        let jasmin = format!("Jasmin {}", jasmin::tools::VERSION);
        match self {
            Tool::Rust => vec![format!("Rust {} or later", env!("CARGO_PKG_RUST_VERSION"))],
            Tool::Jasmin => vec![jasmin],
            Tool::EasyCrypt => {
                let solvers = easycrypt::SOLVERS.map(|solver| solver.replace('@', " "));
                [[format!("EasyCrypt {}", easycrypt::VERSION), jasmin], solvers].concat()
            }
            Tool::Tamarin => tamarin::VERSIONS.map(|line| line.replace(" version", "")).into(),
        }
    }

    /// One of its programs that is not on PATH.
    pub fn absent_program(self) -> Option<&'static str> {
        let path = env::var_os("PATH").unwrap_or_default();
        let is_here = |name: &str| env::split_paths(&path).any(|dir| dir.join(name).is_file());
        self.programs().iter().copied().find(|name| !is_here(name))
    }

    fn require(self) -> Result<()> {
        if let Some(program) = self.absent_program() {
            bail!("{program} is not on PATH");
        }
        match self {
            // Cargo has checked the compiler's version in building this program.
            Tool::Rust => Ok(()),
            Tool::Jasmin => self.programs().iter().copied().try_for_each(jasmin::tools::require),
            Tool::EasyCrypt => {
                jasmin::tools::require("jasmin2ec")?;
                easycrypt::require_versions().map(drop)
            }
            Tool::Tamarin => tamarin::require_versions(),
        }
    }
}

/// Prints a line for each tool, and fails if any is missing or of another version.
pub fn require(tools: impl Iterator<Item = Tool>) -> Result<()> {
    let mut wanting = Vec::new();
    for tool in tools.collect::<BTreeSet<_>>() {
        let versions = tool.versions().join(", ");
        match tool.require() {
            Ok(()) => println!("ok       {versions}"),
            Err(error) => {
                println!("WANTING  {versions}: {error:#}");
                wanting.push(tool.name());
            }
        }
    }
    ensure!(wanting.is_empty(), "install {}; see docs/verifying.md", wanting.join(", "));
    Ok(())
}

/// Runs `cargo xtask doctor`.
pub fn doctor() -> Result<()> {
    require(super::CLAIMS.iter().map(|claim| claim.tool))
}

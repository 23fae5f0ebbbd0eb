//! Generating `jasmin/asm`: for each build, the root file and the compiler's output.

use super::builds::Arguments;
use super::decapsulation::{self, Size};
use super::tools;
use crate::jobs::try_each;
use anyhow::{Context, Result};
use mctiny_params::layout::Build;
use std::fs;
use std::path::Path;

/// The handler's one source file that is generated.
pub const CONSTANTS: &str = "lanes/slots.jinc";

/// What that file must hold.
pub fn constants() -> Result<String> {
    let mut text = String::new();
    mctiny_params::workspace::write_constants(&mut text)?;
    Ok(text)
}

/// Runs `cargo xtask asm`.
pub fn run(arguments: Arguments) -> Result<()> {
    tools::require("jasminc")?;
    let folder = arguments.folder();
    if arguments.set.is_none() {
        fs::write(tools::sources().join(CONSTANTS), constants()?)?;
        decapsulation::write_factors(&tools::sources())?;
        try_each(Size::all(), |size| {
            size.generate(&tools::sources(), &folder)
                .with_context(|| format!("cannot generate {size} in {}", folder.display()))
        })?;
    }
    try_each(arguments.builds()?, |build| {
        generate(&build, &tools::sources(), &folder)
            .with_context(|| format!("cannot generate {build} in {}", folder.display()))
    })
}

/// Writes `<build>.jazz` and `<build>.s` into `folder`.
pub fn generate(build: &Build, sources: &Path, folder: &Path) -> Result<()> {
    let (mut root, mut assembly) = (String::new(), String::new());
    build.write_root(&mut root)?;
    build.write_assembly_header(&mut assembly)?;
    let root_path = folder.join(format!("{build}.jazz"));
    fs::create_dir_all(folder)?;
    fs::write(&root_path, root)?;
    assembly += &tools::compile(sources, &root_path)?;
    Ok(fs::write(root_path.with_extension("s"), assembly)?)
}

//! Assembles the committed kernels, on the one kind of target that they were compiled for.

use mctiny_params::SETS;
use mctiny_params::layout::{Build, Part};
use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rustc-check-cfg=cfg(jasmin)");
    println!("cargo::rerun-if-changed=asm");
    println!("cargo::rerun-if-env-changed=MCTINY_CUSTOM_DIR");
    let target =
        ["ARCH", "OS", "POINTER_WIDTH"].map(|key| env::var(format!("CARGO_CFG_TARGET_{key}")));
    if target.map(Result::unwrap_or_default) != ["x86_64", "linux", "64"] {
        return Ok(());
    }
    println!("cargo::rustc-cfg=jasmin");

    let mut assembler = cc::Build::new();
    let (mut symmetric, mut encryption) = (String::new(), String::new());
    let (mut handlers, mut exports) = (String::new(), String::new());
    for build in Build::all(SETS) {
        let assembly = assembly_of(&build)?;
        list_exports(&assembly, &mut exports)?;
        assembler.file(assembly);
        let avx2 = build.backend == "avx2";
        match build.part {
            Part::Symmetric => writeln!(symmetric, "symmetric!(\"{build}\", {avx2}),")?,
            Part::Encryption(set) => {
                writeln!(encryption, "encryption!(\"{build}\", {avx2}, {:?}),", set.shape())?
            }
            Part::Handler(set) => {
                writeln!(handlers, "handler!(\"{build}\", {avx2}, {:?}),", set.shape())?
            }
        }
    }
    assembler.try_compile("mctiny_kernels")?;
    let tables = format!(
        "static SYMMETRIC: &[Symmetric] = &[\n{symmetric}];\n\
         static ENCRYPTION: &[Encryption] = &[\n{encryption}];\n"
    );
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("handlers.rs"), format!("[\n{handlers}]\n"))?;
    fs::write(out.join("exports.rs"), format!("[\n{exports}]\n"))?;
    Ok(fs::write(out.join("builds.rs"), tables)?)
}

/// Lists every global symbol of an assembly file, so that the tests can miss none.
fn list_exports(assembly: &Path, exports: &mut String) -> Result<(), Box<dyn Error>> {
    for line in fs::read_to_string(assembly)?.lines() {
        if let [".global" | ".globl", symbol] = line.split_whitespace().collect::<Vec<_>>()[..] {
            writeln!(exports, "symbol!({symbol:?}),")?;
        }
    }
    Ok(())
}

/// Finds a build's assembly, and checks that it was compiled for the array sizes that the Rust
/// side will allocate.
fn assembly_of(build: &Build) -> Result<PathBuf, Box<dyn Error>> {
    let mut path = PathBuf::from(format!("asm/{build}.s"));
    if let (false, Some(custom)) = (path.exists(), env::var_os("MCTINY_CUSTOM_DIR")) {
        path = Path::new(&custom).join(path);
        println!("cargo::rerun-if-changed={}", path.display());
    }
    let mut header = String::new();
    build.write_assembly_header(&mut header)?;
    let fault = match fs::read_to_string(&path) {
        Ok(text) if text.lines().take(header.lines().count()).eq(header.lines()) => {
            return Ok(path);
        }
        Ok(_) => "compiled for other parameters".to_string(),
        Err(cause) => cause.to_string(),
    };
    Err(format!("{}: {fault}; run `make asm`", path.display()).into())
}

//! Assembles the committed kernels, on the one kind of target that they were compiled for.

#[path = "rust/decapsulation/layout.rs"]
mod layout;

use layout::{Layout, VECTOR_BYTES, work};
use mctiny_params::layout::{Build, HASH_LANES, HASH_STRIDE, Part};
use mctiny_params::{KemParams, SETS};
use std::collections::BTreeMap;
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
    let mut decapsulators = String::new();
    for kem in BTreeMap::from_iter(KemParams::standard().map(|kem| (kem.n, kem))).values() {
        let build = format!("mctiny{}{}_decapsulation_avx2", kem.n, kem.t);
        let assembly = decapsulator_of(&build, kem)?;
        list_exports(&assembly, &mut exports)?;
        assembler.file(assembly);
        writeln!(decapsulators, "kernel!(\"{build}\", {:?}),", [kem.m, kem.n, kem.t])?;
    }
    assembler.try_compile("mctiny_kernels")?;
    let tables = format!(
        "static SYMMETRIC: &[Symmetric] = &[\n{symmetric}];\n\
         static ENCRYPTION: &[Encryption] = &[\n{encryption}];\n"
    );
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("handlers.rs"), format!("[\n{handlers}]\n"))?;
    fs::write(out.join("decapsulators.rs"), format!("[\n{decapsulators}]\n"))?;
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

/// The same for the decapsulator of one size.
fn decapsulator_of(build: &str, kem: &KemParams) -> Result<PathBuf, Box<dyn Error>> {
    let layout = Layout::of(kem);
    let expected = [
        ("HASH_LANES", HASH_LANES),
        ("HASH_STRIDE", HASH_STRIDE),
        ("M", kem.m),
        ("N", kem.n),
        ("T", kem.t),
        ("SCALES_AT", 0),
        ("NETWORK_AT", VECTOR_BYTES * layout.network),
        ("REJECTION_AT", VECTOR_BYTES * layout.rejection),
        ("PREPARED_BYTES", VECTOR_BYTES * layout.key_vectors()),
        ("CIPHERTEXT_AT", work::CIPHERTEXT_AT),
        ("SESSION_KEY_AT", work::SESSION_KEY_AT),
        ("VERDICT_AT", work::VERDICT_AT),
        ("WORK_BYTES", work::BYTES),
    ];
    let path = format!("asm/{build}.s");
    let text =
        fs::read_to_string(&path).map_err(|cause| format!("{path}: {cause}; run `make asm`"))?;
    for (name, value) in expected {
        if !text.contains(&format!("\n# {name} = {value}\n")) {
            return Err(format!("{path}: not compiled for {name} = {value}; run `make asm`").into());
        }
    }
    Ok(path.into())
}

//! `make PARAMS=FILE`: builds and checks a parameter set that is not built in.
//!
//! All output goes to `target/custom/`, which has a Cargo build directory of its own, so neither
//! the tracked files nor `target/release/mctiny` change. With `MCTINY_CUSTOM_DIR` set,
//! `mctiny-params` appends the set to `SETS`, and so every generator and test sees it as it sees
//! the others.

mod set_file;

use anyhow::{Context, Result, ensure};
use mctiny_params::{KemParams, Params};
use mctiny_reference::workspace_root;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

/// Which set to build.
#[derive(clap::Args)]
pub struct Arguments {
    /// The set file; docs/parameters.md describes it
    file: PathBuf,
    /// Only check the file, and print the set
    #[arg(long)]
    check: bool,
}

/// Runs `cargo xtask custom`.
pub fn run(arguments: Arguments) -> Result<()> {
    let set = set_file::read(&arguments.file)?;
    let Params { name, kem, x, y, v, cookie_interval } = set;
    println!("{name}: {kem}, x = {x}, y = {y}, v = {v}, a cookie key every {cookie_interval} s");
    if arguments.check {
        return Ok(());
    }
    let root = workspace_root().join("target/custom");
    // No set's name starts with a dot.
    let (folder, build) = (root.join(name), root.join(".build"));
    let binary = folder.join("mctiny");
    let _lock = prepare(&set, &folder, &build, &binary)
        .with_context(|| format!("cannot prepare {}", folder.display()))?;

    let cargo = |arguments: &[&str]| {
        let mut command = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
        command.current_dir(workspace_root()).args(["--locked", "--quiet"]).args(arguments);
        command.env("MCTINY_CUSTOM_DIR", &folder).env("CARGO_TARGET_DIR", &build);
        command
    };
    let xtask = |task: &str, out: &str| {
        let mut command = cargo(&["run", "--package", "xtask", "--", task, "--set", name, "--out"]);
        command.arg(folder.join(out));
        command
    };
    step("kernels", xtask("asm", "asm"))?;
    step("constant-time checks", xtask("ct", "asm"))?;
    let can_prove = is_on_path("easycrypt");
    if can_prove {
        step("kernel proofs", xtask("kernel-proofs", "asm"))?;
    } else {
        println!("\n== kernel proofs: SKIPPED, because easycrypt is not on PATH");
    }
    step("vectors", xtask("vectors", "vectors"))?;
    // The tools' own tests are of the tracked files, which no custom set changes.
    step("tests", cargo(&["test", "--workspace", "--exclude", "xtask"]))?;
    let demo = ["run", "--release", "--package", "mctiny", "--", "demo", "--params", name];
    step("server and client", cargo(&demo))?;

    fs::copy(build.join("release/mctiny"), &binary)
        .with_context(|| format!("cannot write {}", binary.display()))?;
    println!("\nBuilt {}. Give it `--params {name}`.", binary.display());
    if !can_prove {
        eprintln!(
            "WARNING: its kernels are tested but NOT PROVED. To prove them, put the tools that \
             proofs/README.md names on PATH, and build again."
        );
    }
    Ok(())
}

fn is_on_path(program: &str) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path).any(|folder| folder.join(program).is_file())
}

/// Writes the set for `mctiny-params` to include, and returns the lock on the build directory,
/// which all sets share so that dependencies are compiled once.
fn prepare(set: &Params, folder: &Path, build: &Path, binary: &Path) -> std::io::Result<File> {
    fs::create_dir_all(folder)?;
    fs::create_dir_all(build)?;
    let lock = File::create(build.join("custom.lock"))?;
    lock.lock()?;
    // A binary from an earlier version of the file must not pass for this one's.
    match fs::remove_file(binary) {
        Err(cause) if cause.kind() != ErrorKind::NotFound => return Err(cause),
        _ => {}
    }
    let Params { name, kem: KemParams { m, n, t, confirmation }, x, y, v, cookie_interval } = *set;
    let kem = format!("KemParams {{ m: {m}, n: {n}, t: {t}, confirmation: {confirmation} }}");
    let fields = format!("x: {x}, y: {y}, v: {v}, cookie_interval: {cookie_interval}");
    fs::write(
        folder.join("set.rs"),
        format!("Params {{ name: {name:?}, kem: {kem}, {fields} }}\n"),
    )?;
    Ok(lock)
}

fn step(title: &str, mut command: Command) -> Result<()> {
    println!("\n== {title}");
    let start = Instant::now();
    let status = command.status().context("cannot run cargo")?;
    ensure!(status.success(), "the step `{title}` failed ({status})");
    println!("== {title}: passed in {:.0?}", start.elapsed());
    Ok(())
}

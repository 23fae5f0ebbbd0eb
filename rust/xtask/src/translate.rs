//! Translates `spec/` to EasyCrypt operators. The proofs trust this module and
//! `proofs/Prelude.ec`; `proofs/README.md` gives the subset of Rust and what it means.
//!
//! The input is a crate that rustc accepts, so nothing here checks what rustc does. Each `match`
//! on syntax lists the forms that it knows and rejects the rest.

mod declarations;
mod expressions;
mod lookup;
mod scope;
mod source;
mod statements;
#[cfg(test)]
mod tests;
mod types;

use anyhow::{Context, Result};
use mctiny_params::SETS;
use mctiny_reference::{spec_params, workspace_root};
use mctiny_spec::Params;
use std::fs;
use std::path::{Path, PathBuf};

/// The functions that the theorems mention. Whatever they use is translated with them.
const ROOTS: &[&str] = &[
    "params::Params::validate",
    "seed::seed_is_valid",
    "seed::error_slice",
    "partial::block",
    "partial::join_pieces",
    "kem::encapsulate",
    "server::respond",
    "endpoint::respond",
    "endpoint::is_delivered",
    "packet::reply_bytes",
    "puzzle::solved_query",
    "tunnel::seal",
    "tunnel::open",
    "honest::plain",
    "honest::hybrid",
    "cookie::open_session_cookie",
    "hybrid::cookie::open_session_cookie",
    "kem::goppa::parity_check_matrix",
];

/// Declared with their types and no definition, so that a theorem holds whatever they are.
const ABSTRACT: &[&str] =
    &["mlkem::key_gen", "mlkem::encaps", "mlkem::decaps_internal", "x25519::x25519"];

#[derive(clap::Args)]
pub struct Arguments {
    /// The file to write, instead of `target/proofs/Spec.ec`
    #[arg(long)]
    out: Option<PathBuf>,
}

/// Runs `cargo xtask translate`.
pub fn run(arguments: Arguments) -> Result<()> {
    let out = arguments.out.unwrap_or_else(|| workspace_root().join("target/proofs/Spec.ec"));
    let theory = spec(&workspace_root().join("spec/src"))?;
    fs::create_dir_all(out.parent().unwrap_or(Path::new("")))
        .and_then(|()| fs::write(&out, theory))
        .with_context(|| format!("cannot write {}", out.display()))
}

/// The text of `Spec.ec`, from the spec's sources in `folder`, with the sets of this build.
pub fn spec(folder: &Path) -> Result<String> {
    let sets: Vec<_> = SETS.iter().map(|set| format!("  {}", params(&spec_params(set)))).collect();
    let sets = format!("\nop built_in_sets : Params list = [\n{}\n].\n", sets.join(";\n"));
    Ok(translate(folder, ROOTS, ABSTRACT)? + &sets)
}

/// A parameter set, as a term of `Spec.ec`.
pub fn params(&Params { m, n, t, confirmation, x, y, v }: &Params) -> String {
    format!(
        "{{| Params_m = {m}; Params_n = {n}; Params_t = {t}; Params_confirmation = {confirmation}; \
         Params_x = {x}; Params_y = {y}; Params_v = {v}; |}}"
    )
}

fn translate(folder: &Path, roots: &[&str], left_abstract: &[&str]) -> Result<String> {
    let source = source::Source::read(folder)?;
    let mut theory = declarations::Theory::new(&source, left_abstract);
    for root in roots {
        theory.declare(root)?;
    }
    Ok(format!(
        "(* Generated from spec/src by `cargo xtask translate`. *)\n\
         require import AllCore Bool IntDiv List.\n\
         from Jasmin require import JWord.\n\
         require import Prelude.\n{}",
        theory.text
    ))
}

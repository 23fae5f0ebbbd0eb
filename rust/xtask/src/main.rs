//! The project's own tools. The Makefile calls them; `cargo xtask --help` lists them.

mod jasmin;
mod vectors;

use clap::Parser;

#[derive(Parser)]
enum Task {
    /// Compile the Jasmin kernels to assembly
    Asm(jasmin::Arguments),
    /// Generate the test vectors from the spec
    Vectors(vectors::Arguments),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Asm(arguments) => jasmin::asm(arguments),
        Task::Vectors(arguments) => vectors::run(arguments),
    }
}

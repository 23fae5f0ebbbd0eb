//! The project's own tools. The Makefile calls them; `cargo xtask --help` lists them.

mod vectors;

use clap::Parser;

#[derive(Parser)]
enum Task {
    /// Generate the test vectors from the spec
    Vectors(vectors::Arguments),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Vectors(arguments) => vectors::run(arguments),
    }
}

//! The project's own tools. The Makefile calls them; `cargo xtask --help` lists them.

use clap::Parser;

#[derive(Parser)]
enum Task {}

fn main() -> anyhow::Result<()> {
    match Task::try_parse() {
        Ok(task) => match task {},
        Err(error) => error.exit(),
    }
}

//! The project's own tools. The Makefile calls them; `cargo xtask --help` lists them.

mod custom;
mod faults;
mod files;
mod jasmin;
mod jobs;
mod kept;
mod machine_code;
mod parameters;
mod proofs;
mod recording;
mod tamarin;
mod translate;
mod vectors;
mod verify;

use clap::Parser;
use std::process::ExitCode;

#[derive(Parser)]
enum Task {
    /// Compile the Jasmin kernels to assembly
    Asm(jasmin::Arguments),
    /// Plant faults in a copy of the checkout, and require that the right check fails for each
    Faults(faults::Arguments),
    /// Build and check a parameter set that is not built in
    Custom(custom::Arguments),
    /// Generate the table and the plot of docs/parameters.md
    Parameters,
    /// Check that the kernels are constant-time and safe, and that their assembly is current
    Ct(jasmin::CtArguments),
    /// Check that a binary holds exactly the machine code of the committed assembly
    MachineCode(machine_code::Arguments),
    /// Check the EasyCrypt proofs
    Proofs(proofs::Arguments),
    /// Check only the proofs about one parameter set's kernels
    KernelProofs(proofs::custom_set::Arguments),
    /// Summarise a recording of the authors' programs, from standard input to standard output
    Recording(recording::Arguments),
    /// Translate the spec to EasyCrypt
    Translate(translate::Arguments),
    /// Prove the Tamarin lemmas and compare the verdicts with the expected ones
    Tamarin(tamarin::Arguments),
    /// Generate the test vectors from the spec
    Vectors(vectors::Arguments),
    /// Check every claim with its tool, and record what was checked
    Verify(verify::Arguments),
    /// Fail if an input of a claim has changed since it was checked
    Fresh,
    /// List the tools that the claims need, and whether they are here
    Doctor,
}

fn main() -> ExitCode {
    let Err(error) = run() else { return ExitCode::SUCCESS };
    // Returning the error would bury it under a backtrace wherever RUST_BACKTRACE is set.
    eprintln!("xtask: {error:#}");
    ExitCode::FAILURE
}

fn run() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Ct(arguments) => jasmin::ct(arguments),
        Task::Asm(arguments) => jasmin::asm(arguments),
        Task::Faults(arguments) => faults::run(arguments),
        Task::Custom(arguments) => custom::run(arguments),
        Task::KernelProofs(arguments) => proofs::custom_set::run(arguments),
        Task::MachineCode(arguments) => machine_code::run(arguments),
        Task::Parameters => parameters::run(),
        Task::Proofs(arguments) => proofs::run(arguments),
        Task::Recording(arguments) => recording::run(arguments),
        Task::Translate(arguments) => translate::run(arguments),
        Task::Tamarin(arguments) => tamarin::run(arguments),
        Task::Vectors(arguments) => vectors::run(arguments),
        Task::Verify(arguments) => verify::run(arguments),
        Task::Fresh => verify::fresh(),
        Task::Doctor => verify::doctor(),
    }
}

//! `mctiny check`.

use mctiny::state::{self, StateDir};
use mctiny::text::quoted;
use mctiny::{Backend, Error, Result, console};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// The state directory
    state: PathBuf,
}

pub fn run(Arguments { state }: Arguments, backend: Backend) -> Result<()> {
    let report = state::inspect(&StateDir::open(&state)?, backend)?;
    let mut lines = Vec::new();
    if let Some(identities) = &report.identities {
        lines.push(("set", identities.params().name.to_owned()));
        lines.extend(identities.hashes().map(|hash| ("identity", identities.describe(hash))));
    }
    lines.push(("rotation", report.rotation.to_string()));
    lines.extend(report.rotations.map(|count| ("rotations", count.to_string())));
    lines.push(("cookie keys", report.cookie_keys.to_string()));
    let current = report.current.map(|(slot, age)| format!("slot {slot}, {} s old", age.as_secs()));
    lines.extend(current.map(|current| ("current key", current)));
    lines.extend(report.warnings.iter().map(|warning| ("warning", warning.to_string())));
    lines.extend(report.faults.iter().map(|fault| ("FAULT", fault.to_string())));
    for (name, value) in lines {
        console::print(format_args!("{:13}{value}\n", format!("{name}:")))?;
    }
    match report.faults.first() {
        Some(first) => {
            Err(Error::new(format_args!("a server would refuse {}: {first}", quoted(&state))))
        }
        None => Ok(()),
    }
}

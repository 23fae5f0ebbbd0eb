//! `mctiny check`.

use super::key_flags::KeyFlags;
use crate::escape::quoted;
use crate::state::StateDir;
use crate::{Backend, Error, Result, console, server};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// The state directory
    state: PathBuf,
    #[command(flatten)]
    keys: KeyFlags,
}

pub fn run(Arguments { state, keys }: Arguments, backend: Backend) -> Result<()> {
    let directory = StateDir::open(&state)?;
    let (options, user) = keys.take_up(&directory, backend)?;
    let report = server::check(&directory, &options)?;
    let mut lines = vec![("user", user.to_string())];
    if let Some(identities) = &report.identities {
        lines.push(("set", identities.params().name.to_owned()));
        lines.extend(identities.hashes().map(|hash| ("identity", identities.describe(hash))));
    }
    lines.push(("rotation", report.rotation.to_string()));
    lines.extend(report.rotations.map(|count| ("rotations", count.to_string())));
    lines.push(("cookie keys", report.cookie_keys.to_string()));
    let current = report.current.map(|(slot, age)| format!("slot {slot}, {} s old", age.as_secs()));
    lines.extend(current.map(|current| ("current key", current)));
    lines.extend(directory.linked_cookie_folder().map(|folder| ("kept in", quoted(folder))));
    lines.extend(report.clients.iter().flatten().map(|name| ("client", name.clone())));
    let warnings = report.warnings.iter().chain(&report.remarks);
    lines.extend(warnings.map(|warning| ("warning", warning.to_string())));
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

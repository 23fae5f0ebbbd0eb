//! `mctiny status`.

mod json;
mod text;

use super::client::parse_timeout;
use super::flags::become_owner;
use crate::escape::quoted;
use crate::state::StateDir;
use crate::status::ask;
use crate::{Error, Result, console, memory};
use serde_json::{Value, json};
use std::path::PathBuf;
use std::time::Duration;

#[derive(clap::Args)]
pub struct Arguments {
    /// The state directory of the running server
    state: PathBuf,
    /// Print JSON, for a program to read
    #[arg(long)]
    json: bool,
    /// Give up on a server that says nothing for this long
    #[arg(long, value_name = "SECONDS", value_parser = parse_timeout, default_value = "30")]
    timeout: Duration,
}

pub fn run(arguments: Arguments) -> Result<()> {
    // No secret comes here, and a large report would use up the limit on locked memory.
    memory::unlocked(|| show(arguments))
}

fn show(Arguments { state, json, timeout }: Arguments) -> Result<()> {
    let directory = StateDir::open(&state)?;
    become_owner(&directory)?;
    let (mut servers, mut faults) = (Vec::new(), Vec::new());
    for report in ask::reports(&directory, timeout)? {
        match report {
            Ok(report) => servers.push(json::server(&report)),
            Err(fault) => faults.push(fault.within(quoted(&state))),
        }
    }
    if servers.is_empty() && faults.is_empty() {
        return Err(Error::new(format_args!("no server is running on {}", quoted(&state)))
            .advise("start one, or run `mctiny check` to see whether one would start"));
    }
    servers.sort_by_key(|server| server["addresses"].to_string());
    match json {
        _ if servers.is_empty() => {}
        true => {
            let mut all = json!({});
            all["servers"] = Value::Array(servers);
            console::print(format!("{all:#}\n"))?;
        }
        false => console::print(Vec::from_iter(servers.iter().map(text::server)).join("\n"))?,
    }
    let last = faults.pop();
    faults.into_iter().for_each(console::warn);
    last.map_or(Ok(()), Err)
}

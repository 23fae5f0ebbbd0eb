//! `mctiny ping`.

use super::server_name::{RecordFlags, ServerName};
use crate::client::{self, Pong};
use crate::{Address, Result, console, key_file};
use std::path::PathBuf;
use std::time::Duration;

#[derive(clap::Args)]
pub struct Arguments {
    /// The identity to ask for: its hash or its public key's file. With [SERVICE@]AUTHORITY, HOST and
    /// PORT are a directory, and the servers that the record names are asked
    #[arg(value_name = "HASH|PUBLIC_KEY_FILE|AUTHORITY")]
    key: PathBuf,
    /// The server's address or name
    host: String,
    /// The server's UDP port
    #[arg(value_parser = super::usage::port::<1>)]
    port: u16,
    /// Give up after this long without a reply
    #[arg(long, value_name = "SECONDS", allow_negative_numbers = true, default_value = "5")]
    #[arg(value_parser = super::client::parse_timeout)]
    timeout: Duration,
    /// With an authority: ignore the record's dates, on a machine without a right clock
    #[arg(long)]
    no_clock: bool,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let Arguments { key, host, port, timeout, no_clock } = arguments;
    let (name, address) = (ServerName::parse(&key)?, Address::new(&host, port)?);
    let flags = RecordFlags { no_clock, poll: None };
    flags.require_fitting(&name)?;
    let hash = match name {
        ServerName::Hash(hash) => hash,
        ServerName::File(path) => key_file::read_public_key(path, None)?.1.hash(),
        ServerName::Service(service) => {
            let follower = flags.follow(&service, &address, timeout)?;
            let (record, pong) = client::ping_service(&follower, timeout)?;
            return console::print(format_args!("{}, by the record of {record}\n", line(pong)));
        }
    };
    console::print(line(client::ping(&hash, &address.resolve()?, timeout)?) + "\n")
}

fn line(Pong { identity, from, round_trip }: Pong) -> String {
    let milliseconds = round_trip.as_secs_f64() * 1000.0;
    format!("{from} answered in {milliseconds:.3} ms for {}", hex::encode(identity))
}

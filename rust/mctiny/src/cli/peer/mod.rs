//! `mctiny peer`.

mod add;
mod configuration;

use super::flags::become_owner;
use crate::escape::quoted;
use crate::peers::{Peers, WireGuardKey, parse_name};
use crate::state::StateDir;
use crate::{PresharedKey, Result, console, memory};
use std::fmt::Write;
use std::path::PathBuf;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Enrol a device, and print the configuration to put on it
    Add(add::Arguments),
    /// Print each device's name, and its WireGuard public key if it has one
    List(Place),
    /// Record an enrolled device's WireGuard public key, or that it has none
    #[command(group = clap::ArgGroup::new("record").required(true))]
    Set {
        #[command(flatten)]
        device: Device,
        /// The device's WireGuard public key, in base64
        #[arg(long, value_name = "PUBLIC_KEY", group = "record")]
        wireguard: Option<WireGuardKey>,
        /// Forget its WireGuard public key
        #[arg(long, group = "record")]
        no_wireguard: bool,
    },
    /// Revoke a device's key
    Remove(Device),
}

#[derive(clap::Args)]
pub struct Place {
    /// The state directory
    state: PathBuf,
    /// The folder of keys that the server is given by --psk-dir [default: STATE/secret/peers]
    #[arg(long, value_name = "DIR")]
    psk_dir: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Device {
    #[command(flatten)]
    place: Place,
    /// The device's name: up to 64 letters, digits, - and _
    #[arg(value_parser = parse_name)]
    name: String,
}

impl Place {
    /// Becomes the state directory's owner, too.
    fn open(&self) -> Result<(StateDir, Peers)> {
        let state = StateDir::open(&self.state)?;
        become_owner(&state)?;
        let peers = self.psk_dir.as_deref().map_or_else(|| Peers::of(&state), Peers::at);
        Ok((state, peers))
    }
}

pub fn run(action: Action) -> Result<()> {
    match action {
        Action::Add(arguments) => add::run(arguments),
        Action::List(place) => list(&place),
        Action::Set { device, wireguard, .. } => {
            device.place.open()?.1.set_wireguard_key(&device.name, wireguard)
        }
        Action::Remove(Device { place, name }) => {
            let peers = place.open()?.1;
            peers.remove(&name)?;
            console::log(format_args!("removed {name}"));
            if !peers.has_any() {
                let folder = quoted(peers.folder());
                console::log(format_args!("{folder} has no device left, so it serves no client"));
            }
            Ok(())
        }
    }
}

fn list(place: &Place) -> Result<()> {
    let peers = place.open()?.1;
    if place.psk_dir.is_none() && !peers.exists() {
        console::log("no device has been enrolled; `mctiny peer add` enrols one");
        return Ok(());
    }
    let mut lines = String::new();
    for name in peers.names()?.iter() {
        if let Err(fault) = PresharedKey::read(&peers.key_file(name), console::warn) {
            console::warn(fault);
        }
        let key = peers.wireguard_key(name).map_err(console::warn).ok().flatten();
        let _ = memory::unlocked(|| match key {
            Some(key) => writeln!(lines, "{name} {key}"),
            None => writeln!(lines, "{name}"),
        });
    }
    console::print(lines)
}

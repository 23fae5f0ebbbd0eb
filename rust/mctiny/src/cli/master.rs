//! `mctiny master`.

use crate::console::{self, log};
use crate::escape::quoted;
use crate::state::cookie_folder::{linked_folder, on_disk};
use crate::state::{self, CookiePlace, Rotation, Settings, StateDir};
use crate::text::parse_set;
use crate::{Params, Result, Suite, params};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// The state directory to make, which must not exist
    state: PathBuf,
    /// Rotate by a hash chain, so that copies of STATE stay in step. Any one cookie key then
    /// gives all later ones
    #[arg(long)]
    replicated: bool,
    /// Make the paper's identity, which rests on Classic McEliece alone
    #[arg(long, conflicts_with = "hybrid")]
    plain: bool,
    /// Add ML-KEM-768 and X25519. This is the default, except for mctiny-master
    #[arg(long)]
    hybrid: bool,
    /// Keep the cookie keys in DIR, which must be new or empty, and should be on a tmpfs [default: a
    /// new folder in /dev/shm, or with --replicated and for mctiny-master, inside STATE]
    #[arg(long, value_name = "DIR")]
    cookie_keys: Option<PathBuf>,
    /// The parameter set
    #[arg(long, value_name = "NAME", value_parser = parse_set, default_value = params::DEFAULT.name)]
    params: &'static Params,
}

pub fn run(arguments: Arguments, as_authors_tool: bool) -> Result<()> {
    let Arguments { state, replicated, plain, hybrid, cookie_keys, params } = arguments;
    let suite = if plain || as_authors_tool && !hybrid { Suite::Plain } else { Suite::Hybrid };
    let rotation = if replicated { Rotation::Chain } else { Rotation::Fresh };
    let place = match cookie_keys {
        Some(folder) => CookiePlace::Folder(folder),
        // A chain is copied with its directory, and could not start again after a reboot.
        None if replicated || as_authors_tool => CookiePlace::Inside,
        None => CookiePlace::Memory,
    };
    let public_key = state::create(suite, &state, &Settings { params, rotation }, &place)?;
    let (name, set) = (quoted(&state), params.name);
    log(format!("made {name}: {set} ({}), {rotation} rotation", suite.name()));
    let made = StateDir::open(&state)?;
    if let Some(folder) = linked_folder(&made) {
        log(format!("its cookie keys are in {}", quoted(folder)));
    }
    on_disk(&made).into_iter().for_each(console::warn);
    log(format!("clients need the public key {}, or its hash", quoted(&public_key)));
    advise_on(params, suite, "master");
    console::print(format_args!("{}\n", public_key.file_name().unwrap_or_default().display()))
}

/// Logs what to know about a new identity, which this `command` has made.
pub fn advise_on(params: &'static Params, suite: Suite, command: &str) {
    let size = params.kem.public_key_bytes();
    if params::SETS.iter().find(|set| set.kem.public_key_bytes() == size) != Some(params) {
        log(format!("clients need `--params {}` too", params.name));
    }
    match suite {
        Suite::Plain => log(format_args!(
            "this identity rests on Classic McEliece alone, which preprints of 2026 are reported to \
             weaken: `{command} --hybrid` adds ML-KEM-768 and X25519",
        )),
        Suite::Hybrid if suite.min_mtu(params) > params.min_mtu() => {
            log(format!("the hybrid suite needs an MTU of {}", suite.min_mtu(params)));
        }
        Suite::Hybrid => {}
    }
}

//! `mctiny master`.

use super::suite::SuiteFlag;
use mctiny::console;
use mctiny::state::{self, Rotation, Settings};
use mctiny::text::{parse_set, quoted};
use mctiny::{Params, Result, Suite, params};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// The state directory to make, which must not exist
    state: PathBuf,
    /// Rotate by a hash chain, so that copies of STATE stay in step. Any one cookie key then
    /// gives all later ones
    #[arg(long)]
    replicated: bool,
    #[command(flatten)]
    suite: SuiteFlag,
    /// The parameter set
    #[arg(long, value_name = "NAME", value_parser = parse_set, default_value = params::DEFAULT.name)]
    params: &'static Params,
}

pub fn run(Arguments { state, replicated, suite, params }: Arguments) -> Result<()> {
    let suite = suite.suite();
    let rotation = if replicated { Rotation::Chain } else { Rotation::Fresh };
    let public_key = state::create_for(suite, &state, &Settings { params, rotation })?;
    console::log(format_args!("made {}: {}, {rotation} rotation", quoted(&state), params.name));
    console::log(format_args!("clients need the public key {}, or its hash", quoted(&public_key)));
    let size = params.kem.public_key_bytes();
    if params::SETS.iter().find(|set| set.kem.public_key_bytes() == size) != Some(params) {
        console::log(format_args!("clients need `--params {}` too", params.name));
    }
    if params.cookie_interval != params::DEFAULT.cookie_interval {
        console::log(format_args!("run `mctiny rotate` every {} s", params.cookie_interval));
    }
    match suite {
        Suite::Plain => console::log(
            "this identity rests on Classic McEliece alone, which preprints of 2026 are reported to \
             weaken: `master --hybrid` adds ML-KEM-768 and X25519",
        ),
        Suite::Hybrid if suite.min_mtu(params) > params.min_mtu() => {
            console::log(format_args!(
                "the hybrid suite needs an MTU of {}",
                suite.min_mtu(params)
            ));
        }
        Suite::Hybrid => {}
    }
    console::print(format_args!("{}\n", public_key.file_name().unwrap_or_default().display()))
}

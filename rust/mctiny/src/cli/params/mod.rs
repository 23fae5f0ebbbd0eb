//! `mctiny params`.

mod report;

use super::flags::SuiteFlag;
use super::usage::within;
use crate::console;
use crate::params::{DEFAULT, IPV6_MTU, KemParams, SETS, search};
use crate::text::parse_set;
use crate::{Error, Params, Result};
use report::{Link, Report};
use std::ops::RangeInclusive;

/// Far beyond any link, and narrow enough that every transfer time is a finite number.
const MEGABITS: RangeInclusive<f64> = 1e-6..=1e9;
const MILLISECONDS: RangeInclusive<f64> = 0.0..=1e9;
/// A conflict must name each of these, since clap waives a `requires` that would conflict.
const CODE_FLAGS: [&str; 4] = ["m", "n", "t", "confirmation"];

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
#[command(after_help = "With --kem or --mtu and no --x --y --v, it searches for the set with the \
                        fewest packets, then the fewest bytes. With no set at all, it lists those \
                        of this build.")]
pub struct Arguments {
    /// A set of this build to describe
    #[arg(value_parser = parse_set, conflicts_with_all = ["kem", "x", "y", "v"])]
    #[arg(conflicts_with_all = CODE_FLAGS)]
    name: Option<&'static Params>,
    /// The KEM, by its standard name; a final `pc` means plaintext confirmation [default: the
    /// paper's]
    #[arg(long, value_name = "NAME", value_parser = KemParams::by_name)]
    #[arg(conflicts_with_all = CODE_FLAGS)]
    kem: Option<KemParams>,
    /// The link's MTU, of which IPv6 and UDP take 48 [default for a search: 1280]
    #[arg(long, value_name = "BYTES")]
    mtu: Option<usize>,
    /// Columns in a block, a multiple of 8
    #[arg(long, requires_all = ["y", "v"])]
    x: Option<usize>,
    /// Rows in a block
    #[arg(long, requires = "x")]
    y: Option<usize>,
    /// Block rows in a piece
    #[arg(long, requires = "x")]
    v: Option<usize>,
    /// In place of --kem: the field has 2^M elements
    #[arg(long, requires_all = ["n", "t"])]
    m: Option<usize>,
    /// In place of --kem: the code's length
    #[arg(long, requires = "m")]
    n: Option<usize>,
    /// In place of --kem: the weight of an error vector
    #[arg(long, requires = "m")]
    t: Option<usize>,
    /// In place of --kem: ciphertexts have plaintext confirmation
    #[arg(long, requires = "m")]
    confirmation: bool,
    /// The time between rotations of the cookie key [default: the set's, or 60]
    #[arg(long, value_name = "SECONDS")]
    cookie_interval: Option<u32>,
    /// The link's rate for the transfer time, in Mbit/s
    #[arg(long, value_name = "MBIT/S", default_value = "10", value_parser = within(MEGABITS))]
    rate: f64,
    /// The round trip for the transfer time, in milliseconds
    #[arg(long, value_name = "MS", default_value = "40", value_parser = within(MILLISECONDS))]
    rtt: f64,
    #[command(flatten)]
    suite: SuiteFlag,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print the set as a file for `make PARAMS=FILE`
    #[arg(long, conflicts_with = "json")]
    toml: bool,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let link = Link { megabits: arguments.rate, round_trip_ms: arguments.rtt };
    let report = |set: &Params| {
        let cookie_interval = arguments.cookie_interval.unwrap_or(set.cookie_interval);
        let set = Params { cookie_interval, ..*set };
        set.check_mtu(arguments.mtu.unwrap_or(usize::MAX)).map_err(Error::argument)?;
        let suite = arguments.suite.suite();
        if let Some(mtu) = arguments.mtu.filter(|&mtu| mtu < suite.min_mtu(&set)) {
            let least = suite.min_mtu(&set);
            let fault =
                format_args!("the hybrid suite's packets need an MTU of {least}, not {mtu}");
            return Err(Error::argument(fault));
        }
        Ok(Report::new(set, suite, link))
    };
    let text = match arguments.set()? {
        Some(set) if arguments.json => report(&set)?.json() + "\n",
        Some(set) if arguments.toml => report(&set)?.set_file(arguments.mtu)?,
        Some(set) => report(&set)?.text(),
        None if arguments.toml => report(DEFAULT)?.set_file(None)?,
        None => {
            let reports = SETS.iter().map(report).collect::<Result<Vec<_>>>()?;
            if arguments.json { report::json_list(&reports) } else { report::list(&reports) }
        }
    };
    console::print(text)
}

impl Arguments {
    /// The set that the arguments name, spell out or ask to have found. It may be invalid.
    fn set(&self) -> Result<Option<Params>> {
        let confirmation = self.confirmation;
        let kem = match (self.m, self.n, self.t) {
            (Some(m), Some(n), Some(t)) => Some(KemParams { m, n, t, confirmation }),
            _ => self.kem,
        };
        let chosen = kem.unwrap_or(DEFAULT.kem);
        chosen.check_usable().map_err(Error::argument)?;
        Ok(match (self.name, self.x, self.y, self.v) {
            (Some(set), ..) => Some(*set),
            (None, Some(x), Some(y), Some(v)) => Some(Params::unnamed(chosen, [x, y, v])),
            _ if kem.is_none() && self.mtu.is_none() => None,
            _ => Some(search::best(chosen, self.mtu.unwrap_or(IPV6_MTU)).map_err(Error::argument)?),
        })
    }
}

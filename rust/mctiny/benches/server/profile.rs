//! Where our server's instructions run, from callgrind's count for each address.
//!
//! Jasmin gives its symbols no size, so callgrind has no name for its code. Each address is therefore
//! looked up among the binary's own symbols, which include the local labels of the assembly.

use anyhow::{Context, Result, ensure};
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::process::Command;

/// The one call of the decapsulator for a query 0, with AVX2 and without.
const DECAPSULATION: [&str; 2] = [
    "mctiny_kernels::native::decapsulation::Kernel::decapsulate_query",
    "mctiny_kernels::decapsulation::Decapsulator::decapsulate",
];

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Function {
    pub name: String,
    /// Whether it is in the assembly of `jasmin/asm`, apart from the decapsulator's.
    pub is_proved: bool,
}

/// Counts of instructions.
#[derive(Default)]
pub struct Profile {
    /// Each without those of the functions that it calls.
    pub functions: BTreeMap<Function, f64>,
    /// With all that it calls, the C library included.
    pub decapsulation: f64,
}

impl Profile {
    pub fn total(&self) -> f64 {
        self.functions.values().sum()
    }

    pub fn proved(&self) -> f64 {
        self.functions.iter().filter(|(it, _)| it.is_proved).map(|(_, count)| count).sum()
    }

    /// What each of `repeats` further replays added to `before`.
    pub fn added_to(mut self, before: &Profile, repeats: usize) -> Profile {
        for (function, count) in &before.functions {
            *self.functions.entry(function.clone()).or_default() -= count;
        }
        self.decapsulation -= before.decapsulation;
        for count in self.functions.values_mut().chain([&mut self.decapsulation]) {
            *count /= repeats as f64;
        }
        self
    }
}

/// The number of instructions in callgrind's output for any program.
pub fn total_in(output: &str) -> Result<f64> {
    let total = output.lines().find_map(|line| line.strip_prefix("totals: "));
    Ok(total.context("callgrind wrote no total")?.trim().parse()?)
}

/// The function that starts or goes on at each address of our binary.
pub struct Symbols(BTreeMap<u64, Function>);

impl Symbols {
    const BINARY: &str = env!("CARGO_BIN_EXE_mctiny");

    pub fn read() -> Result<Symbols> {
        let mut labels = BTreeSet::new();
        for file in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../jasmin/asm"))? {
            let path = file?.path();
            if path.extension().is_some_and(|it| it == "s") {
                let text = fs::read_to_string(path)?;
                labels.extend(text.lines().filter_map(|it| it.strip_suffix(':')).map(String::from));
            }
        }
        let listing = Command::new("nm").args(["--demangle", Symbols::BINARY]).output();
        let listing = String::from_utf8(listing.context("cannot run nm, of binutils")?.stdout)?;
        let symbols = listing.lines().filter_map(|line| {
            let (address, rest) = line.split_once(' ')?;
            let symbol = rest.strip_prefix(['t', 'T', 'w', 'W'])?.trim_start();
            // A local label is `L`, its function's name, `$` and a number.
            let local = symbol.strip_prefix('L').and_then(|label| label.split_once('$'));
            let name = local.map_or(symbol, |(name, _)| name).into();
            let function = Function { name, is_proved: labels.contains(symbol) };
            Some((u64::from_str_radix(address, 16).ok()?, function))
        });
        let symbols = Symbols(symbols.collect());
        ensure!(symbols.0.values().any(|it| it.is_proved), "nm found no label of jasmin/asm");
        Ok(symbols)
    }

    /// Reads callgrind's output for our server, which has a line for each address and no abbreviation.
    pub fn profile(&self, output: &str) -> Result<Profile> {
        let (mut profile, binary) = (Profile::default(), fs::canonicalize(Symbols::BINARY)?);
        let (mut is_ours, mut caller, mut callee, mut is_call) = (false, "", "", false);
        for line in output.lines() {
            match line.split_once('=') {
                Some(("ob", path)) => is_ours = Path::new(path) == binary,
                Some(("fn", name)) => caller = name,
                Some(("cfn", name)) => callee = name,
                Some(("calls", _)) => is_call = true,
                _ => {}
            }
            let Some(cost) = line.strip_prefix("0x") else { continue };
            let (address, count) = cost.split_once(' ').unwrap_or((cost, "0"));
            let (address, count) = (u64::from_str_radix(address, 16)?, count.parse::<f64>()?);
            // The line after a call has the cost of all that ran within it.
            if std::mem::take(&mut is_call) {
                profile.decapsulation += if DECAPSULATION.contains(&callee) { count } else { 0.0 };
                continue;
            }
            let function = match self.0.range(..=address).next_back().filter(|_| is_ours) {
                Some((_, function)) => function.clone(),
                None => Function { name: caller.into(), is_proved: false },
            };
            let agree = !DECAPSULATION.contains(&caller) || function.name == caller;
            ensure!(agree, "callgrind's addresses are not those of the binary's symbols");
            *profile.functions.entry(function).or_default() += count;
        }
        ensure!(profile.total() == total_in(output)?, "callgrind's counts do not add up");
        ensure!(profile.decapsulation > 0.0, "callgrind saw no call of {DECAPSULATION:?}");
        Ok(profile)
    }
}

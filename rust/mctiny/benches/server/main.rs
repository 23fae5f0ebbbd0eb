//! `make bench`: the server's figures in `docs/performance.md`. Linux on x86-64 only.
//!
//! It records whole exchanges, replays their queries at our server and at each server named on
//! the command line, and reads what each process spent. It fails if a target is missed.

mod cycles;
mod decapsulation;
mod echo;
mod floods;
mod hybrid;
mod instructions;
mod kernels;
mod names;
mod process;
mod profile;
mod sessions;
mod table;
mod times;
mod tunnels;
mod workload;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use mctiny::params::DEFAULT;
use mctiny::{Backend, Kind};
use mctiny_testkit::State;
use process::{Cpu, Placement, Program, Running};
use std::path::{Path, PathBuf};
use workload::{BURST, Workload};

#[derive(Parser)]
struct Arguments {
    /// Commands that start a server when given STATE HOST PORT. The first is the peer that the
    /// speed targets are set against.
    servers: Vec<String>,
    /// Exchanges for each figure. The split into user and system time is sampled, so it needs many.
    #[arg(long, default_value_t = 960, value_parser = clap::value_parser!(u32).range(1..))]
    exchanges: u32,
    /// Measure only these parts, with commas between
    #[arg(long, value_delimiter = ',')]
    only: Vec<Section>,
    /// The shared library to set beside our decapsulation, in place of an installed libmceliece
    #[arg(long)]
    libmceliece: Option<PathBuf>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Section {
    Cpu,
    Instructions,
    Proved,
    Bytes,
    Floods,
    Hybrid,
    Sessions,
    Names,
    Kernels,
    Decapsulation,
    Tunnels,
}

struct Bench<'a> {
    programs: Vec<Program>,
    state: &'a Path,
    exchanges: usize,
    missed: Vec<String>,
}

fn main() -> Result<()> {
    sessions::play_server()?;
    echo::play_server()?;
    decapsulation::play_timer()?;
    let arguments = Arguments::parse();
    let made = State::made(DEFAULT, &[]);
    let (state, server_key) = (made.path.clone(), made.public_identity());
    let mut programs = vec![Program::ours()];
    for command in &arguments.servers {
        programs.push(Program::parse(command)?);
    }
    println!("{}, best back end {}, bursts of {BURST}", DEFAULT.name, Backend::best());

    // A recording lasts only as long as its cookies, so each part makes its own.
    let record = |count: usize| {
        let recorder = Program::ours().start(&state, Placement::TwoCores)?;
        let clients = (0..count).map(|_| workload::record(&server_key, recorder.address));
        clients.collect::<Result<Vec<_>>>().context("cannot record an exchange")
    };

    let exchanges = arguments.exchanges as usize;
    let mut bench = Bench { programs, state: &state, exchanges, missed: Vec::new() };
    let wanted = |section| arguments.only.is_empty() || arguments.only.contains(&section);
    // The other parts keep this process to one core, which its children would inherit.
    if wanted(Section::Tunnels) {
        bench.missed.extend(tunnels::report(exchanges)?);
    }
    let (mut rows, others) = (Vec::new(), &bench.programs[1..]);
    if wanted(Section::Instructions) {
        rows.extend(instructions::rows(others, &state, &Workload::interleaved(&record(1)?))?);
    }
    if wanted(Section::Cpu) {
        rows.extend(times::rows(&bench.programs, &state, &record(BURST)?, exchanges)?);
    }
    if !rows.is_empty() {
        bench.missed.extend(table::print(others, &rows));
    }
    if wanted(Section::Proved) {
        bench.missed.extend(instructions::report_proved_share()?);
    }
    if wanted(Section::Bytes) {
        bench.cycles_per_byte(&record(BURST)?)?;
    }
    if wanted(Section::Floods) {
        bench.missed.extend(floods::report(&state, &server_key, &record(1)?[0][0].1)?);
    }
    if wanted(Section::Hybrid) {
        bench.missed.extend(hybrid::report(
            &state,
            &Workload::interleaved(&record(1)?),
            exchanges,
        )?);
    }
    if wanted(Section::Sessions) {
        bench.missed.extend(sessions::report(&state, &server_key, exchanges)?);
    }
    if wanted(Section::Names) {
        bench.missed.extend(names::report(&made, exchanges)?);
    }
    if wanted(Section::Kernels) {
        kernels::report()?;
    }
    if wanted(Section::Decapsulation) {
        bench.missed.extend(decapsulation::report(arguments.libmceliece.as_deref())?);
    }

    ensure!(bench.missed.is_empty(), "missed: {}", bench.missed.join("; "));
    Ok(())
}

impl Bench<'_> {
    /// What each server spends on one replay of `workload`, over about `repeats` of them.
    fn measure(
        &self,
        workload: &Workload,
        placement: Placement,
        repeats: usize,
    ) -> Result<Vec<Cpu>> {
        let start = |program: &Program| program.start(self.state, placement);
        let servers = self.programs.iter().map(start).collect::<Result<Vec<Running>>>()?;
        workload::measure(&Vec::from_iter(servers.iter().map(|server| (server, workload))), repeats)
    }

    /// A stranger can repeat any valid query, and a valid one costs the most.
    fn cycles_per_byte(&self, clients: &[workload::Recording]) -> Result<()> {
        println!("\nCycles for each received byte, user and system, under a flood of one phase");
        println!("{:>8} {:>8} {:>8} {:>8}", "query 0", "query 1", "query 2", "query 3");
        let rate = cycles::per_second();
        let mut rows = vec![String::new(); self.programs.len()];
        for phase in Kind::PLAIN {
            let flood = Workload::flood(clients, phase);
            let repeats = if phase == Kind::Open { self.exchanges / 4 } else { self.exchanges * 2 };
            let costs = self.measure(&flood, Placement::OneCore, repeats.max(1))?;
            for (row, cost) in rows.iter_mut().zip(costs) {
                let bytes = clients.len() * DEFAULT.query_bytes(phase);
                *row += &format!("{:8.0} ", cost.total() * rate / bytes as f64);
            }
        }
        for (row, program) in rows.iter().zip(&self.programs) {
            println!("{row} {program}");
        }
        Ok(())
    }
}

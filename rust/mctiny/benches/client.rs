//! `make bench-client`: the figures of `docs/performance.md`. It fails if a target is missed.

use mctiny::Backend;
use mctiny::client::{self, Options};
use mctiny::params::DEFAULT;
use mctiny_testkit::link::{Faults, ms};
use mctiny_testkit::pair::{KEY_GENERATION, Pair, targets};
use mctiny_testkit::{LiveServer, relay};
use std::net::SocketAddr;
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

const SIMULATED_RUNS: u64 = 1000;
const OTHER_PATH_RUNS: u64 = 50;
const RELAYED_RUNS: u64 = 5;
const LOOPBACK_RUNS: u64 = 21;

/// An exchange's time and queries.
type Cost = (Duration, usize);

fn main() -> ExitCode {
    println!("{}, {} back end. Each cell is median / worst.", DEFAULT.name, Backend::best());
    let server = LiveServer::new(DEFAULT);
    let mut met = true;

    heading("Over loopback");
    row("no relay", (0..LOOPBACK_RUNS).map(|_| measure(&server, server.address)));
    for target in targets() {
        let relayed = |seed| {
            relay::impaired(server.address, target.faults, seed, |relay| measure(&server, relay))
        };
        let worst = row(target.name, (0..RELAYED_RUNS).map(relayed));
        met &= worst.0 <= target.time && worst.1 <= target.queries;
    }
    match peak_memory(&server) {
        Some(kibibytes) => println!("\nPeak resident memory of `mctiny client`: {kibibytes} KiB"),
        None => println!("\nPeak memory is not measured: this system has no /proc."),
    }

    heading(&format!("Simulated, with {KEY_GENERATION:?} for key generation"));
    for target in targets() {
        let worst = simulate(target.name, target.faults, SIMULATED_RUNS);
        met &= worst.0 <= target.time && worst.1 <= target.queries;
    }
    let path = Faults::round_trip(40);
    for (name, faults) in [
        ("no faults", path),
        ("10 Mbit/s, 50 ms queue, 20% loss", path.with_queue(10.0, ms(50)).with_loss(0.2)),
        ("10 Mbit/s, 2 ms queue", path.with_queue(10.0, ms(2))),
        ("2 Mbit/s, 5 ms queue", path.with_queue(2.0, ms(5))),
        ("250 kbit/s, 10 s queue", path.with_queue(0.25, ms(10_000))),
        ("2 Mbit/s policer", path.with_policer(2.0, ms(50))),
        ("5 Mbit/s policer, 2 ms round trip", Faults::round_trip(2).with_policer(5.0, ms(20))),
        ("10 ms jitter each way", Faults { jitter: ms(10), ..path }),
        ("40% loss each way", path.with_loss(0.4)),
    ] {
        simulate(name, faults, OTHER_PATH_RUNS);
    }

    println!("\n{}", if met { "Every target is met." } else { "A TARGET IS MISSED." });
    ExitCode::from(u8::from(!met))
}

fn heading(title: &str) {
    println!("\n{title}:\n\n| path | runs | seconds | queries |\n|---|---|---|---|");
}

/// Prints a line of a table, and returns the worst time and the most queries.
fn row(name: &str, costs: impl Iterator<Item = Cost>) -> Cost {
    let (mut times, mut queries): (Vec<_>, Vec<_>) = costs.unzip();
    times.sort();
    queries.sort();
    let (runs, seconds) = (times.len(), |index: usize| times[index].as_secs_f64());
    let (median, worst) = (runs / 2, runs - 1);
    println!(
        "| {name} | {runs} | {:.2} / {:.2} | {} / {} |",
        seconds(median),
        seconds(worst),
        queries[median],
        queries[worst]
    );
    (times[worst], queries[worst])
}

fn simulate(name: &str, faults: Faults, runs: u64) -> Cost {
    let is_random = faults.loss > 0.0 || !faults.jitter.is_zero();
    let run = |seed| {
        let run = Pair::run(DEFAULT, faults, seed);
        assert_eq!(run.result, Ok(()), "{name}, seed {seed}");
        (run.time, run.queries())
    };
    row(name, (0..if is_random { runs } else { 1 }).map(run))
}

fn measure(server: &LiveServer, address: SocketAddr) -> Cost {
    let start = Instant::now();
    let outcome =
        client::exchange(&server.key, &[address], &Options::new(DEFAULT), |_| ()).unwrap();
    assert!(server.holds(&outcome.session.key));
    (start.elapsed(), outcome.traffic.sent().packets)
}

/// The command's high-water mark, read until it exits. `getrusage` would report this process's,
/// which a child inherits.
fn peak_memory(server: &LiveServer) -> Option<u64> {
    let mut child = Command::new(env!("CARGO_BIN_EXE_mctiny"))
        .arg("client")
        .arg(server.state.key_file())
        .args([server.address.ip().to_string(), server.address.port().to_string()])
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let status_file = format!("/proc/{}/status", child.id());
    let read = || {
        let status = fs::read_to_string(&status_file).ok()?;
        status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()
    };
    let peak = std::iter::from_fn(read).inspect(|_| thread::sleep(ms(1) / 4)).last();
    assert!(child.wait().unwrap().success());
    peak
}

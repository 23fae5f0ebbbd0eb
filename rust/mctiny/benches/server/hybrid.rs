//! What the hybrid suite adds to the server's work.

use crate::cycles;
use crate::process::{Placement, Program};
use crate::workload::{self, BURST, Workload, measure};
use anyhow::Result;
use mctiny::params::DEFAULT;
use mctiny::{Kind, Suite};
use mctiny_testkit::State;
use std::path::Path;

const MAX_RATIO: f64 = 1.25;

/// Returns the target that was missed, if it was.
pub fn report(plain_state: &Path, plain: &Workload, exchanges: usize) -> Result<Option<String>> {
    let state = State::made(DEFAULT, &["--hybrid"]);
    let [first, second] =
        [plain_state, &state.path].map(|state| Program::ours().start(state, Placement::OneCore));
    let (plain_server, server) = (first?, second?);
    let recording = workload::record(&state.public_identity(), server.address)?;
    let clients = vec![recording; BURST];

    println!(
        "\nThe two suites: ms of CPU an exchange\n{:>8} {:>8} {:>8}",
        "user", "system", "total"
    );
    let costs = measure(
        &[(&plain_server, plain), (&server, &Workload::interleaved(&clients[..1]))],
        2 * exchanges,
    )?;
    for (suite, cost) in Suite::ALL.iter().zip(&costs) {
        let [user, system, total] =
            [cost.user, cost.system, cost.total()].map(|seconds| 1e3 * seconds);
        println!("{user:8.2} {system:8.2} {total:8.2}  {}", suite.name());
    }
    let ratio = costs[1].total() / costs[0].total();
    println!("{:8.2} {:8} {ratio:8.2}  hybrid over plain", costs[1].user / costs[0].user, "");

    println!("\nCycles for each received byte, under a flood of one hybrid step");
    for phase in [Kind::Open, Kind::Reopen, Kind::Offer, Kind::Deposit, Kind::Combine] {
        let cost = measure(&[(&server, &Workload::flood(&clients, phase))], exchanges / 4 + 1)?[0];
        let bytes = BURST * DEFAULT.query_bytes(phase);
        println!("{:8.0}  {}", cost.total() * cycles::per_second() / bytes as f64, phase.name());
    }
    Ok((ratio > MAX_RATIO)
        .then(|| format!("the hybrid suite costs {ratio:.2} times the plain one")))
}

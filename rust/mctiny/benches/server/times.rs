//! The CPU time of an exchange, and of the floors under it.

use crate::echo;
use crate::process::{Cpu, Placement, Program};
use crate::table::{Row, Target};
use crate::workload::{Recording, Workload, measure};
use anyhow::Result;
use std::path::Path;

/// `programs` are ours and then the others.
pub fn rows(
    programs: &[Program],
    state: &Path,
    clients: &[Recording],
    exchanges: usize,
) -> Result<Vec<Row>> {
    // The floors take their turns with the servers, and so meet the same machine.
    let costs = |floors: &[&str], workload: &Workload, placement| -> Result<[Vec<Cpu>; 2]> {
        let floors =
            floors.iter().map(|flag| Program::this_one(flag)).collect::<Result<Vec<_>>>()?;
        let servers = programs.iter().chain(&floors).map(|it| it.start(state, placement));
        let servers = servers.collect::<Result<Vec<_>>>()?;
        let pairs = Vec::from_iter(servers.iter().map(|server| (server, workload)));
        let costs = measure(&pairs, exchanges.div_ceil(workload.clients()))?;
        let mut costs = Vec::from_iter(costs.iter().map(|cost| cost.per(workload.clients())));
        let floors = costs.split_off(programs.len());
        Ok([costs, floors])
    };
    let one = || Workload::interleaved(&clients[..1]);
    let [plain, floors] = costs(&[echo::BATCHING, echo::SEGMENTING], &one(), Placement::OneCore)?;
    let [segmented, lowest] = costs(&[echo::COALESCING], &one().segmented(), Placement::OneCore)?;
    let [interleaved, _] = costs(&[], &Workload::interleaved(clients), Placement::OneCore)?;
    let [apart, _] = costs(&[], &one(), Placement::TwoCores)?;

    let user = |costs: &[Cpu]| Vec::from_iter(costs.iter().map(|cost| 1e3 * cost.user));
    let total = |costs: &[Cpu]| Vec::from_iter(costs.iter().map(|cost| 1e3 * cost.total()));
    Ok(vec![
        Row::new("user CPU, ms", user(&plain), Target::TimesLower(7.0)),
        Row::new("user CPU, 32 clients interleaved", user(&interleaved), Target::TimesLower(5.0)),
        Row::new("user and system CPU, plain sender", total(&plain), Target::TimesLower(5.0)),
        Row::new(
            "user and system CPU, sender that segments",
            total(&segmented),
            Target::TimesLower(8.0),
        ),
        Row::new("user and system CPU, 32 clients interleaved", total(&interleaved), Target::None),
        Row::new("user and system CPU, sender on another core", total(&apart), Target::None),
        Row::new("echo floor: recvmmsg and sendmmsg", total(&floors[..1]), Target::None),
        Row::new("echo floor: with UDP_SEGMENT", total(&floors[1..]), Target::None),
        Row::new("echo floor: with UDP_GRO too, at both ends", total(&lowest), Target::None),
    ])
}

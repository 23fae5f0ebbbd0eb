//! Table 1 of the McTiny paper: the packets of each phase.

use crate::client::Count;
use crate::{Kind, Suite};

/// Packets by phase. The phases of the other suite have none.
pub type Counts = [Count; Kind::ALL.len()];

/// The table for these queries and replies.
pub fn render(suite: Suite, queries: Counts, replies: Counts) -> String {
    let width = suite.kinds().fold("phase".len(), |max, phase| phase.name().len().max(max)) + 2;
    let line = |phase: &str, kind: &str, [size, packets, bytes]: [&str; 3]| {
        format!("{phase:<width$}{kind:<9}{size:>12}{packets:>10}{bytes:>12}\n")
    };
    let row = |phase: &str, kind: &str, size: Option<usize>, count: Count| {
        let size = size.map(|size| size.to_string()).unwrap_or_default();
        line(phase, kind, [&size, &count.packets.to_string(), &count.bytes.to_string()])
    };
    let mut table = line("phase", "", ["bytes/packet", "packets", "bytes"]);
    for phase in suite.kinds() {
        let (query, reply) = (queries[phase as usize], replies[phase as usize]);
        table += &row(phase.name(), "query", query.bytes.checked_div(query.packets), query);
        table += &row("", "reply", reply.bytes.checked_div(reply.packets), reply);
    }
    table += &row("all", "queries", None, queries.into_iter().sum());
    table + &row("", "replies", None, replies.into_iter().sum())
}

//! Table 1 of the McTiny paper: the packets of each phase.

use mctiny::Phase;
use mctiny::client::Count;

/// The table for these queries and replies, which are by phase.
pub fn render(queries: [Count; Phase::ALL.len()], replies: [Count; Phase::ALL.len()]) -> String {
    let line = |phase: &str, kind: &str, [size, packets, bytes]: [&str; 3]| {
        format!("{phase:<7}{kind:<9}{size:>12}{packets:>10}{bytes:>12}\n")
    };
    let row = |phase: &str, kind: &str, size: Option<usize>, count: Count| {
        let size = size.map(|size| size.to_string()).unwrap_or_default();
        line(phase, kind, [&size, &count.packets.to_string(), &count.bytes.to_string()])
    };
    let mut table = line("phase", "", ["bytes/packet", "packets", "bytes"]);
    for (phase, (query, reply)) in queries.into_iter().zip(replies).enumerate() {
        table += &row(&phase.to_string(), "query", query.bytes.checked_div(query.packets), query);
        table += &row("", "reply", reply.bytes.checked_div(reply.packets), reply);
    }
    table += &row("all", "queries", None, queries.into_iter().sum());
    table + &row("", "replies", None, replies.into_iter().sum())
}

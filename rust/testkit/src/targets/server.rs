//! The server's handling of every kind of packet.

use super::script::Script;
use crate::comparison::{Comparison, Query, Verdict};
use crate::runs::{ISSUER, RUNS, Run};
use crate::{Identity, SMALL};
use mctiny::{Kind, Suite};
use mctiny_core::server::Nature;
use mctiny_reference::{expand, expand_array, puzzle};
use mctiny_spec::hybrid::client::query_with_cookie;
use mctiny_spec::packet::{self, SOLUTION_BYTES, row, source_bytes};
use mctiny_spec::psk::Clients;
use mctiny_spec::puzzle::{Challenge, is_costly, solved_query};
use mctiny_spec::rotation::{CookieKey, CookieKeys, install, only, rotate_chain};
use mctiny_spec::{session::MAX_DATAGRAM_BYTES, tunnel};

/// More than the endpoint takes at once.
const MAX_QUERIES: usize = 40;
const SERVED: [&[Suite]; 4] = [&Suite::ALL, &[Suite::Plain], &[Suite::Hybrid], &[]];

/// What a server may hold, each named for what the key of the runs' cookies is there.
fn cookie_keys() -> [(&'static str, CookieKeys); 6] {
    let (own, later) = (ISSUER.current, rotate_chain(&ISSUER));
    let other = |index| CookieKey { secret: expand_array("another s"), index };
    let behind = |index| CookieKeys { next: Some(own), ..install(&only(other(index)), other(7)) };
    [
        ("current", *ISSUER),
        ("old", later),
        ("erased", (0..7).fold(later, |keys, _| rotate_chain(&keys))),
        ("next", behind(own.index ^ 8)),
        ("next, with an old key's index", behind(own.index)),
        ("old, with the next key's index", CookieKeys { next: Some(other(own.index)), ..later }),
    ]
}

/// Gives a batch to a server of any suites, clients, cookie keys, load and back end. Each datagram must
/// get the spec's reply, or be dropped for the spec's reason.
pub fn run(input: &[u8]) -> Vec<String> {
    let mut script = Script(input);
    // Most queries go to a server that can answer them.
    let suites = SERVED[script.mostly_first(SERVED.len())];
    let identities = Vec::from_iter(suites.iter().map(|&suite| Identity::in_suite(SMALL, suite)));
    let ((age, cookie_keys), policy) = (*script.pick(&cookie_keys()), script.choose(RUNS.len()));
    let mut clients = RUNS[policy][0].clients.clone();
    if let Clients::Named(keys) = &mut clients {
        keys.rotate_left(script.choose(3));
        keys.truncate(3 - script.mostly_first(4));
    }
    let mut server =
        Comparison::new(SMALL, [script.backend()], &identities, &clients, &cookie_keys);
    server.offer(super::sessions::offered_key());
    let challenges =
        (script.choose(4) == 3).then(|| overload(&mut server, &RUNS[policy])).flatten();

    let mut queries = vec![Query::seeded(&server.params, "input", input.into())];
    while !script.0.is_empty() && queries.len() < MAX_QUERIES {
        let run = &RUNS[(policy + script.mostly_first(3)) % RUNS.len()][script.choose(2)];
        let mut query = Query::seeded(&server.params, &queries.len().to_string(), Vec::new());
        match script.choose(8) {
            0..4 => query.datagram = exchange_query(&mut script, run, challenges.as_ref()),
            4..7 => super::requests::fill_in(&mut script, run, &mut query),
            _ if script.choose(4) == 3 => query.datagram = tunnel_packet(&mut script),
            _ => query.datagram = super::sessions::chunk_query(&mut script),
        }
        queries.push(query);
    }

    let policy = ["anyone", "a shared key", "named keys"][policy];
    let describe = |(verdict, query): (Verdict, &Query)| {
        let answered = match verdict {
            Err(reason) => return vec![format!("{reason:?}")],
            Ok(answered) => answered,
        };
        let kind = answered.kind;
        if let Nature::Challenge { .. } = answered.nature {
            return vec![format!("{kind:?} is challenged")];
        }
        let mut outcomes = vec![format!("{kind:?} for {policy}"), format!("{:?}", answered.nature)];
        let has_cookie = !matches!(kind, Kind::Open | Kind::Chunk);
        outcomes.extend(has_cookie.then(|| format!("a cookie whose key is {age}")));
        outcomes.extend(answered.asked.map(|it| format!("a message of {}", it.client)));
        if challenges.is_some() && kind.row().cost.is_some() {
            outcomes.push(format!("{kind:?} goes first"));
        } else if kind.is_of_exchange() && query.datagram.len() > SMALL.query_bytes(kind) {
            outcomes.push(format!("{kind:?} after a solution"));
        }
        outcomes
    };
    server.compare(&queries).into_iter().zip(&queries).flat_map(describe).collect()
}

/// Empties the server's budgets, by queries that it drops after little work. If both were emptied,
/// it returns the challenge for query 0 and that for the hybrid steps.
fn overload(server: &mut Comparison, [_, run]: &[Run; 2]) -> Option<[Challenge; 2]> {
    let (kind, params) = (packet::Kind::Combine, server.params);
    let body = vec![0; packet::query_body_bytes(&params, kind)];
    let open = crate::flip_bit(&run.outcome.packets[0].1[0], 0);
    server.limit();
    let queries = [open, query_with_cookie(&run.outcome.connection, kind, &body)];
    let [first, second] = queries.map(|it| server.exhaust(&Query::new(it, [0; _], vec![])));
    Some([first?, second?])
}

/// What ends as a tunnel's packet does in either direction, at a length near one of its bounds.
fn tunnel_packet(script: &mut Script) -> Vec<u8> {
    let bound = *script.pick(&[tunnel::OVERHEAD_BYTES, MAX_DATAGRAM_BYTES]);
    let position = Kind::Tunnel.row().position[script.mostly_first(2)];
    [&expand("packet", bound + script.choose(2) - position.len())[..], &position].concat()
}

/// A query of a run, perhaps changed, and perhaps with a solution or with other bytes before it.
fn exchange_query(script: &mut Script, run: &Run, challenges: Option<&[Challenge; 2]>) -> Vec<u8> {
    let (params, choice) = (&run.client.params, script.choose(8));
    let mut samples = Vec::from_iter(run.samples.iter().map(|&at| &run.outcome.packets[at]));
    samples.retain(|(kind, _)| choice > 2 || is_costly(*kind));
    let (kind, [honest, _]) = script.pick(&samples);
    let key = &run.keys(*kind)[0];
    let clear_bytes = source_bytes(params, row(*kind).source);
    let noise = |extra| expand("solution", SOLUTION_BYTES + extra);
    let challenge = challenges.map(|both| &both[usize::from(*kind != packet::Kind::Open)]);
    match (choice, challenge) {
        (0 | 1, Some(challenge)) => puzzle::solved(params, challenge, honest, key),
        (0 | 1, None) => puzzle::with_solution(params, &noise(0), honest, key),
        (3, _) => {
            solved_query(&script.packet(honest, clear_bytes, key), &noise(script.mostly_first(2)))
        }
        _ => script.packet(honest, clear_bytes, key),
    }
}

//! The server's handling of every kind of packet.

use super::script::Script;
use crate::comparison::{Comparison, Query};
use crate::runs::{ISSUER, RUNS, Run};
use crate::{Identity, SMALL};
use mctiny::{Kind, Suite};
use mctiny_reference::session::{open, session_keys};
use mctiny_reference::{expand, expand_array};
use mctiny_spec::endpoint::{self, Admission};
use mctiny_spec::packet::{row, source_bytes};
use mctiny_spec::psk::Clients;
use mctiny_spec::rotation::{CookieKey, CookieKeys, install, only, rotate_chain};
use mctiny_spec::session::server::{Randomness, reply};
use mctiny_spec::session::{Answer, NO_PSK, TicketKind, client};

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

/// Gives a batch to a server of any suites, clients, cookie keys and back end. Each datagram must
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

    let mut queries = vec![Query::seeded(&server.params, "input", input.into())];
    while !script.0.is_empty() && queries.len() < MAX_QUERIES {
        let run = &RUNS[(policy + script.mostly_first(3)) % RUNS.len()][script.choose(2)];
        let mut query = Query::seeded(&server.params, &queries.len().to_string(), Vec::new());
        match script.choose(8) {
            0..4 => {
                let (kind, [honest, _]) = &run.outcome.packets[*script.pick(&run.samples)];
                let clear_bytes = source_bytes(&server.params, row(*kind).source);
                query.datagram = script.packet(honest, clear_bytes, &run.keys(*kind)[0]);
            }
            4..7 => request(&mut script, run, &mut query),
            _ => query.datagram = super::sessions::chunk_query(&mut script),
        }
        queries.push(query);
    }

    let policy = ["anyone", "a shared key", "named keys"][policy];
    let describe = |verdict: crate::comparison::Verdict| match verdict {
        Err(reason) => vec![format!("{reason:?}")],
        Ok(answered) => {
            let mut outcomes = vec![format!("{:?} for {policy}", answered.kind)];
            let has_cookie = !matches!(answered.kind, Kind::Open | Kind::Chunk);
            outcomes.extend(has_cookie.then(|| format!("a cookie whose key is {age}")));
            outcomes.extend(answered.asked.map(|(_, client)| format!("a message of {client}")));
            outcomes
        }
    };
    server.compare(&queries).into_iter().flat_map(describe).collect()
}

/// The first or the second request after a run.
fn request(script: &mut Script, run: &Run, query: &mut Query) {
    let is_plain = run.client.suite() == endpoint::Suite::Plain;
    let kind = if is_plain { TicketKind::Plain } else { TicketKind::Hybrid };
    let mut channel = client::start(&run.outcome.session, kind, &run.client.psk.unwrap_or(NO_PSK));
    if script.choose(2) == 1 {
        let keys = session_keys(&run.clients, &ISSUER);
        let first = open(&keys, &client::request(&channel, &[0; _], None, 0).unwrap()).unwrap();
        let drawn = Randomness { cookie_prefix: [1; _], reply_prefix: [2; _] };
        let reply = reply(&keys, &first, &[3; _], &drawn, &Answer::Empty);
        channel = client::accept(&channel, &[0; _], &reply).unwrap().0;
    }
    let message = (script.choose(4) > 0).then(|| expand("message", script.length()));
    let prefix = query.inputs.randomness.prefix.map(|byte| !byte);
    let request = client::request(&channel, &prefix, message.as_deref(), script.length()).unwrap();
    query.datagram = script.packet(&request, channel.ticket.len(), &channel.key);
    let admissions = [Admission::Fresh, Admission::Stale, Admission::Replay];
    query.inputs.admission = admissions[script.mostly_first(3)];
    query.inputs.answer = script.answer();
}

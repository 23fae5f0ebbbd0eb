//! Requests for the server's target, with all that a replay filter may say of them.

use super::script::Script;
use crate::comparison::Query;
use crate::runs::{ISSUER, Run};
use mctiny_reference::expand;
use mctiny_reference::session::{self, message, open, session_keys};
use mctiny_spec::endpoint::{Admission, Suite};
use mctiny_spec::session::client::{self, Channel};
use mctiny_spec::session::server::{Keys, Randomness, reply};
use mctiny_spec::session::{Answer, NO_PSK, TicketKind};

/// The spec's reply from the process of this name, with one of a few serial numbers.
fn replied(
    script: &mut Script,
    keys: &Keys,
    process: &str,
    request: &[u8],
    answer: &Answer,
) -> Vec<u8> {
    let grant = session::inputs(process, &script.choose(64).to_string()).grant;
    let drawn = Randomness { cookie_prefix: [1; _], reply_prefix: [2; _] };
    reply(keys, &open(keys, request).unwrap(), &grant, &drawn, answer)
}

/// A first ticket, or a later one of the server's process or of another.
fn channel(script: &mut Script, keys: &Keys, run: &Run) -> Channel {
    let is_plain = run.client.suite() == Suite::Plain;
    let kind = if is_plain { TicketKind::Plain } else { TicketKind::Hybrid };
    let first = client::start(&run.outcome.session, kind, &run.client.psk.unwrap_or(NO_PSK));
    let process = match script.mostly_first(3) {
        0 => Query::PROCESS,
        1 => "another",
        _ => return first,
    };
    let keep_alive = client::request(&first, &[0; _], None, 0).unwrap();
    let reply = replied(script, keys, process, &keep_alive, &Answer::Empty);
    client::accept(&first, &[0; _], &reply).unwrap().0
}

/// Makes `query` a request after a run.
pub fn fill_in(script: &mut Script, run: &Run, query: &mut Query) {
    let keys = &session_keys(&run.clients, &ISSUER);
    let (channel, prefix) =
        (channel(script, keys, run), query.inputs.randomness.prefix.map(|it| !it));
    let label = hex::encode(prefix);
    let sent = (script.choose(4) > 0).then(|| message(&expand("message", script.length()), &label));
    let room = script.length();
    let request = client::request(&channel, &prefix, sent.as_ref(), room).unwrap();
    query.datagram = script.packet(&request, channel.ticket.len(), &channel.key);
    query.inputs.answer = script.answer();
    query.inputs.admission = match script.choose(8) {
        0..3 => Admission::Fresh,
        3 => Admission::Working,
        4 => Admission::Lost,
        5 => Admission::Forgotten,
        _ => {
            // An earlier request under the ticket, which may have had more room, or another R.
            let (prefix, room) = (*script.pick(&[prefix, prefix, [8; _]]), script.length());
            let earlier = client::request(&channel, &prefix, sent.as_ref(), room).unwrap();
            let mut kept = replied(script, keys, Query::PROCESS, &earlier, &query.inputs.answer);
            (0..script.mostly_first(2)).for_each(|_| script.change(&mut kept));
            Admission::Kept(kept)
        }
    };
}

//! The handler on its own, with batches that an endpoint would not give it or seldom does. The
//! driver's tests compare whole servers with the spec.

mod identities;
mod opening;
pub mod parties;

use crate::encryption::toy_sets;
use crate::seeded;
use mctiny_kernels::handler::{
    Cheap, Costly, Fault, Prefix, Query, Refusal, Server, Streams, Ticket,
};
use mctiny_kernels::params::workspace::LANES;
use mctiny_kernels::params::{
    COOKIE0_BYTES, DEFAULT, MAX_DATAGRAM_BYTES, NONCE_BYTES, Params, REQUEST_OVERHEAD, SETS,
    TICKET_BYTES,
};
use mctiny_kernels::{Backend, Handler, Key};
use mctiny_reference::{expand_array, flip_bit, inputs, session};
use mctiny_spec::cookie::{Secrets, seal_cookie0};
use mctiny_spec::endpoint::{self, Suite};
use mctiny_spec::packet::{Kind, takes_leading_solution};
use mctiny_spec::psk;
use mctiny_spec::rotation::only;
use mctiny_spec::server::Randomness;
use mctiny_spec::session::TicketKind;
use parties::{KINDS, Parties, seal_query, solved};
use proptest::prelude::*;

/// A reply, or the name of the reason for a silence.
type Verdict = Result<Vec<u8>, String>;

/// A datagram, and the spec's verdict on it.
struct Case {
    datagram: Vec<u8>,
    fresh: Prefix,
    expected: Verdict,
}

impl Case {
    fn new(parties: &Parties, datagram: Vec<u8>) -> Case {
        let fresh = expand_array(&format!("{:?}", &datagram[..16]));
        let inputs = inputs(Randomness { seed: [0; _], prefix: fresh });
        let reply = endpoint::respond_or_drop(&parties.params, &parties.keys, &inputs, &datagram);
        Case { datagram, fresh, expected: reply.map_err(|reason| format!("{reason:?}")) }
    }

    fn good(parties: &Parties, datagram: Vec<u8>) -> Case {
        let case = Case::new(parties, datagram);
        assert!(case.expected.is_ok(), "{:?}", case.expected);
        case
    }
}

fn handlers(set: &Params) -> Vec<(Backend, Handler)> {
    Backend::available().map(|backend| (backend, Handler::new(set, backend).unwrap())).collect()
}

/// Requires the spec's verdict in each place of one batch.
fn check(handlers: &mut [(Backend, Handler)], parties: &Parties, step: Cheap, batch: &[&Case]) {
    let queries =
        Vec::from_iter(batch.iter().map(|it| Query { datagram: &it.datagram, fresh: &it.fresh }));
    for (backend, handler) in handlers {
        let mut verdicts = vec![None; batch.len()];
        handler.answer(&parties.server(), step, &queries, &mut |index, outcome| {
            let verdict = outcome.map(|it| it.datagram.to_vec()).map_err(|it| format!("{it:?}"));
            assert_eq!(verdicts[index].replace(verdict), None, "reported twice");
        });
        handler.wipe();
        for (place, (verdict, case)) in verdicts.iter().zip(batch).enumerate() {
            assert_eq!(
                verdict.as_ref(),
                Some(&case.expected),
                "{backend}, {step:?}, place {place}"
            );
        }
    }
}

/// Runs a kind's steps as far as they judge a datagram, and returns the verdict.
pub fn judge(
    handler: &mut Handler,
    parties: &Parties,
    kind: Kind,
    datagram: &[u8],
) -> Result<(), Fault> {
    let server = &parties.server();
    let (query, mut verdict) = (Query { datagram, fresh: &[5; _] }, None);
    let mut cheap = |handler: &mut Handler, step| {
        handler.answer(server, step, &[query], &mut |_, it| verdict = Some(it.map(drop)));
        verdict.unwrap()
    };
    let costly_at = |handler: &mut Handler, server: &Server, step| {
        let question = handler.ask(server, step, datagram).map_err(|refusal| match refusal {
            Refusal::Fault(fault) => fault,
            other => panic!("{other:?}"),
        })?;
        let draw_seed =
            |_: &mut dyn Streams, seed: &mut Key| *seed = Key::from(&parties.secrets.seed);
        let answered = question.compute().unwrap().answer(query.fresh, draw_seed);
        assert_eq!(answered.err(), None, "the second call judges as the first did");
        Ok(())
    };
    let costly = |handler: &mut Handler, step| costly_at(handler, server, step);
    let request = |handler: &mut Handler, ticket| {
        let mut verdict = None;
        handler
            .open_requests(server, ticket, &[datagram], &mut |_, it| verdict = Some(it.map(drop)));
        verdict.unwrap()
    };
    match kind {
        Kind::Block(..) => cheap(handler, Cheap::Block),
        Kind::Piece(_) => cheap(handler, Cheap::Piece),
        Kind::Finish => cheap(handler, Cheap::Finish),
        Kind::Open => {
            let [plain, hybrid] = mctiny_kernels::params::Suite::ALL
                .map(|suite| costly_at(handler, &parties.server_of(suite), Costly::Open));
            assert_eq!(plain, hybrid);
            plain
        }
        Kind::Reopen => costly(handler, Costly::Reopen),
        Kind::Offer => costly(handler, Costly::Offer),
        Kind::Deposit => costly(handler, Costly::Deposit),
        Kind::Combine => costly(handler, Costly::Combine),
        Kind::Request(TicketKind::Plain) => request(handler, Ticket::Plain),
        Kind::Request(TicketKind::Hybrid) => request(handler, Ticket::Hybrid),
        Kind::Request(TicketKind::Cookie) => request(handler, Ticket::Later),
        Kind::Chunk | Kind::Tunnel => unreachable!("the handler has no step for it"),
    }
}

#[test]
fn a_step_takes_its_own_kind_of_datagram_and_no_other() {
    for set in [&SETS[0], DEFAULT] {
        let parties = &Parties::new(set, "kinds");
        let queries = KINDS.map(|kind| (kind, parties.query(kind)));
        for (backend, handler) in &mut handlers(set) {
            for (step, (kind, query)) in
                KINDS.iter().flat_map(|step| queries.iter().map(move |it| (step, it)))
            {
                let expected = if step == kind { Ok(()) } else { Err(Fault::Malformed) };
                assert_eq!(
                    judge(handler, parties, *step, query),
                    expected,
                    "{backend}, {step:?}, {kind:?}"
                );
                handler.wipe();
            }
        }
    }
}

/// The authentic query is still in the handler each time, for a step that would read past its own.
#[test]
fn a_datagram_of_the_wrong_length_is_malformed() {
    let parties = &Parties::new(DEFAULT, "lengths");
    for (backend, handler) in &mut handlers(DEFAULT) {
        for (kind, query) in KINDS.map(|kind| (kind, parties.query(kind))) {
            let (len, is_request) = (query.len(), matches!(kind, Kind::Request(_)));
            let mut lengths = vec![0, 1, 2, NONCE_BYTES, 127, 128, REQUEST_OVERHEAD - 1];
            lengths.extend([MAX_DATAGRAM_BYTES + 1, 1280, 1281, 65535, len + 65536]);
            lengths.extend(
                [len - 6, len - 1, len + 1, len + 5, len + 7, len + 12]
                    .iter()
                    .filter(|_| !is_request),
            );
            let padded = [&vec![0; 70_000], &query[..]].concat();
            for length in lengths {
                assert_eq!(judge(handler, parties, kind, &query), Ok(()));
                let verdict = judge(handler, parties, kind, &padded[padded.len() - length..]);
                assert_eq!(verdict, Err(Fault::Malformed), "{backend}, {kind:?}, {length}");
            }
            let verdict = judge(handler, parties, kind, &solved(&query));
            assert_eq!(verdict.is_ok(), takes_leading_solution(kind), "{backend}, {kind:?}");
            handler.wipe();
        }
    }
}

#[test]
fn a_good_and_a_bad_query_get_their_own_verdicts_in_every_place_of_a_batch() {
    let (parties, handlers) = (&Parties::new(DEFAULT, "places"), &mut handlers(DEFAULT));
    let steps = [
        (Cheap::Block, Kind::Block(3, 2)),
        (Cheap::Piece, Kind::Piece(1)),
        (Cheap::Finish, Kind::Finish),
    ];
    for (step, kind) in steps {
        let good = &Case::good(parties, parties.query(kind));
        // The tag, the body's end, C0's tag, N, and the first position byte.
        let source = good.datagram.len() - NONCE_BYTES - COOKIE0_BYTES;
        let bytes = [0, source - 1, source, source + COOKIE0_BYTES, good.datagram.len() - 2];
        let mut bad =
            Vec::from_iter(bytes.map(|at| Case::new(parties, flip_bit(&good.datagram, 8 * at))));
        if step != Cheap::Block {
            // The last block cookie's tag, or the syndrome's padding, inside an authentic box.
            let mut body = parties.body(Suite::Plain, kind);
            *body.iter_mut().nth_back(if step == Cheap::Piece { 5 } else { 0 }).unwrap() ^= 0x80;
            let (cookie, key) =
                (&good.datagram[source..][..COOKIE0_BYTES], &parties.secrets.packet_key);
            bad.push(Case::new(parties, seal_query(kind, &body, cookie, &parties.prefix, key)));
        }
        assert!(bad.iter().all(|case| case.expected.is_err()));
        for place in 0..LANES {
            let one_good =
                (0..LANES).map(|at| if at == place { good } else { &bad[at % bad.len()] });
            check(handlers, parties, step, &Vec::from_iter(one_good));
            // The portable handler has no lanes, and its pieces are slow.
            let handlers = handlers.split_last_mut().unwrap().1;
            let one_bad =
                (0..LANES).map(|at| if at == place { &bad[at % bad.len()] } else { good });
            check(handlers, parties, step, &Vec::from_iter(one_bad));
        }
    }
}

/// Each of these blocks is sealed under the right S, so a lane that took over its neighbour's work
/// would answer it, or answer it wrongly.
#[test]
fn only_equal_cookies_share_work() {
    let (parties, handlers) = (&Parties::new(DEFAULT, "sharing"), &mut handlers(DEFAULT));
    let (kind, key) = (Kind::Block(1, 1), &parties.secrets.packet_key);
    let (ring, body) =
        (endpoint::cookie_keys(&parties.keys, Suite::Plain), parties.body(Suite::Plain, kind));
    let block = |cookie: &[u8], prefix: &Prefix| {
        Case::new(parties, seal_query(kind, &body, cookie, prefix, key))
    };
    let cookie = seal_cookie0(&ring, &parties.prefix, &parties.secrets);
    let good = &Case::good(parties, parties.query(kind));

    let both = [&cookie[..], &parties.prefix].concat();
    let mut others = Vec::from_iter((0..both.len()).map(|at| {
        let changed = flip_bit(&both, 8 * at + at % 8);
        block(&changed[..COOKIE0_BYTES], changed.last_chunk().unwrap())
    }));
    assert!(others.iter().all(|case| case.expected.is_err()));
    let (older, another_seed) =
        (only(ring.slots[0].unwrap()), Secrets { seed: [7; _], ..parties.secrets });
    let answered = [
        block(&seal_cookie0(&older, &parties.prefix, &parties.secrets), &parties.prefix),
        block(&seal_cookie0(&ring, &parties.prefix, &another_seed), &parties.prefix),
        Case::new(parties, parties.query_in(Suite::Hybrid, kind)),
        Case::new(parties, parties.query(Kind::Block(1, 2))),
        Case::new(parties, parties.query(Kind::Block(2, 1))),
    ];
    assert!(answered.iter().all(|case| case.expected.is_ok()));
    others.extend(answered);
    for other in &others {
        check(handlers, parties, Cheap::Block, &[good, other, other, good]);
    }
    // More than a call takes, in runs of every length up to its lanes.
    let runs = (0..others.len()).flat_map(|at| [vec![good; at % 5], vec![&others[at]; at % 3]]);
    let long_runs = [vec![&others[0]; LANES], vec![good; LANES + 1]];
    check(
        handlers,
        parties,
        Cheap::Block,
        &Vec::from_iter(long_runs.into_iter().chain(runs).flatten()),
    );
}

/// The last row and column of blocks reach past the matrix, and the last piece may have filler.
fn check_edges(set: &Params, handlers: &mut [(Backend, Handler)]) {
    let parties = &Parties::new(set, set.name);
    let (row, column, piece) = (set.block_rows() - 1, set.block_columns() - 1, set.pieces() - 1);
    let blocks = (0..=column)
        .map(|it| Kind::Block(row, it))
        .chain([Kind::Block(0, column), Kind::Block(0, 0)]);
    let pieces = [piece, 0, piece.saturating_sub(1), piece].map(Kind::Piece);
    for (step, kinds) in [(Cheap::Block, blocks.collect()), (Cheap::Piece, pieces.to_vec())] {
        let in_suites =
            |kind: Kind| [Suite::Plain, Suite::Hybrid].map(|it| parties.query_in(it, kind));
        let cases = kinds.into_iter().flat_map(in_suites).map(|query| Case::good(parties, query));
        check(handlers, parties, step, &Vec::from_iter(&Vec::from_iter(cases)));
    }
    check(handlers, parties, Cheap::Finish, &[&Case::good(parties, parties.query(Kind::Finish))]);
    for (step, kind, first) in [
        (Cheap::Block, Kind::Block(row, 0), true),
        (Cheap::Block, Kind::Block(0, column), false),
        (Cheap::Piece, Kind::Piece(piece), true),
    ] {
        let mut past = parties.query(kind);
        let [twice_row, column] = past.last_chunk_mut().unwrap();
        let (byte, stride) = if first { (twice_row, 2) } else { (column, 1) };
        let Some(next) = byte.checked_add(stride) else { continue };
        *byte = next;
        let case = Case { expected: Err("Malformed".into()), ..Case::new(parties, past) };
        check(handlers, parties, step, &[&case]);
    }
}

#[test]
fn the_edges_of_every_sets_matrix_get_the_specs_replies() {
    SETS.iter().for_each(|set| check_edges(set, &mut handlers(set)));
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn the_edges_of_toy_sets_get_them_from_the_portable_handler(set in toy_sets()) {
        let handler = Handler::new(&set, Backend::Portable).unwrap();
        check_edges(&set, &mut [(Backend::Portable, handler)]);
    }
}

#[test]
fn requests_of_mixed_lengths_are_each_opened_as_the_spec_opens_them() {
    let parties = &Parties::new(DEFAULT, "requests");
    let keys = &endpoint::session_keys(&parties.keys);
    // Its tickets open, but the server no longer has its pre-shared key.
    let mut revoked = Parties::new(DEFAULT, "requests");
    revoked.client.0 = Key::from(&[7; _]);
    revoked.keys.clients = psk::Clients::Named(vec![[7; _]]);
    let tickets = [
        (Ticket::Plain, TicketKind::Plain),
        (Ticket::Hybrid, TicketKind::Hybrid),
        (Ticket::Later, TicketKind::Cookie),
    ];
    for (ticket, kind) in tickets {
        let longest = MAX_DATAGRAM_BYTES - REQUEST_OVERHEAD;
        // Lanes of one length lie apart in the first group, and no two are alike in the second.
        let lengths = (0..LANES).map(|at| [0, 1, 64, longest][at % 4]).chain(2..LANES + 11);
        let batch = Vec::from_iter(lengths.enumerate().map(|(at, length)| {
            let request = parties.request(kind, length);
            let ticket = request.len() - NONCE_BYTES - TICKET_BYTES;
            match at % 9 {
                0 => flip_bit(&request, 8 * (ticket + at)),
                2 => flip_bit(&request, 8 * (at % ticket)),
                4 => revoked.request(kind, length),
                6 if at % 2 == 0 => request[request.len() - (REQUEST_OVERHEAD - 1)..].to_vec(),
                6 => [vec![0; MAX_DATAGRAM_BYTES + 1 - request.len()], request].concat(),
                _ => request,
            }
        }));
        let expected = Vec::from_iter(batch.iter().map(|datagram| {
            let request = session::open(keys, datagram).map_err(|it| format!("{it:?}"))?;
            let message = request.message.unwrap();
            Ok((request.holder.stamp, request.reply_key, [message.id, message.bytes].concat()))
        }));
        for reason in ["Malformed", "BadCookie", "UnknownClient", "BadRequest"] {
            assert!(expected.contains(&Err(reason.into())), "{ticket:?}, {reason}");
        }
        assert!(expected.iter().flatten().count() > LANES);
        for (backend, handler) in &mut handlers(DEFAULT) {
            let mut verdicts = vec![Err(String::new()); batch.len()];
            let datagrams = Vec::from_iter(batch.iter().map(Vec::as_slice));
            handler.open_requests(&parties.server(), ticket, &datagrams, &mut |index, outcome| {
                verdicts[index] = outcome.map_err(|it| format!("{it:?}")).map(|it| {
                    let length = usize::from(u16::from_le_bytes([it.body[1], it.body[2]]));
                    (it.stamp.map(Vec::from), *it.reply_key, it.body[3..][..16 + length].to_vec())
                });
            });
            assert_eq!(verdicts, expected, "{backend}, {ticket:?}");
            handler.wipe();
        }
    }
}

//! The driver's challenges and solutions, against the spec's.

use mctiny::{Backend, Key, Suite};
use mctiny_core::client::{Config, Connection, DEFAULT_RENEWAL, DEFAULT_TIMEOUT, Event};
use mctiny_core::kernels::Hasher;
use mctiny_core::puzzle;
use mctiny_core::server::{DropReason, Nature};
use mctiny_spec::nonce::{Prefix, prefix_at};
use mctiny_spec::packet::{Kind, SOLUTION_BYTES, classify};
use mctiny_spec::puzzle::{
    Challenge, SUBJECT_BYTES, accept_challenge, challenge_reply, is_costly, solves,
};
use mctiny_testkit::comparison::{Comparison, Query};
use mctiny_testkit::json::{Fields, Value};
use mctiny_testkit::puzzle::{COSTLY, candidate, solutions, with_solution};
use mctiny_testkit::runs::{ISSUER, RUNS, Run};
use mctiny_testkit::vectors::{self, PUZZLES, cases};
use mctiny_testkit::{Identity, SMALL, driver, expand_array, flip_bit};
use std::{net::SocketAddr, time::Duration};

fn drivers(terms: &Challenge, kind: Kind, prefix: Prefix) -> puzzle::Challenge {
    let &Challenge { salt, epoch, bits } = terms;
    puzzle::Challenge { salt, epoch, bits, kind: driver::position(kind).kind, prefix }
}

fn of_case(case: &Value) -> puzzle::Challenge {
    drivers(&vectors::challenge(case), vectors::kind(case), case.array("prefix"))
}

fn hashers() -> impl Iterator<Item = Hasher> {
    Backend::available().map(|backend| Hasher::new(backend).unwrap())
}

#[test]
fn the_vectors_are_read_written_checked_and_found() {
    let file = vectors::file(PUZZLES);
    for case in cases(&file, "challenges") {
        let (challenge, datagram) = (of_case(case), case.array("datagram"));
        assert_eq!(
            (puzzle::Challenge::parse(&datagram), challenge.to_bytes()),
            (Some(challenge), datagram)
        );
        for mut hasher in hashers() {
            assert_eq!(
                challenge.search(&mut hasher, 0..1 << 20),
                Some(case.array("first_solution"))
            );
        }
    }
    for case in cases(&file, "not_challenges") {
        let own = (driver::position(vectors::kind(case)).kind, case.array("prefix"));
        let parsed = puzzle::Challenge::parse(&case.bytes("datagram"));
        assert_ne!(parsed.map(|it| (it.kind, it.prefix)), Some(own), "{}", case["name"]);
    }
    for case in cases(&file, "solutions") {
        let digest = of_case(case).check(&case.array("solution"));
        assert_eq!(digest.is_some(), case.flag("valid"), "{}", case["name"]);
    }
}

#[test]
fn a_changed_challenge_is_parsed_as_the_spec_parses_it() {
    for case in cases(&vectors::file(PUZZLES), "challenges") {
        let real = case.bytes("datagram");
        for datagram in (0..8 * real.len()).map(|bit| flip_bit(&real, bit)) {
            let prefix = prefix_at(&datagram, real.len() - 24);
            let accept =
                |kind| Some(drivers(&accept_challenge(kind, &prefix, &datagram)?, kind, prefix));
            assert_eq!(puzzle::Challenge::parse(&datagram), COSTLY.into_iter().find_map(accept));
        }
        assert!((0..real.len()).all(|length| puzzle::Challenge::parse(&real[..length]).is_none()));
    }
}

#[test]
fn every_range_of_a_search_gives_the_specs_first_solution_in_it() {
    let (terms, prefix) =
        (Challenge { salt: expand_array("salt"), epoch: 9, bits: 3 }, expand_array("N"));
    // The second range runs over the end of the five bytes.
    for (kind, base) in [(Kind::Open, 0), (Kind::Combine, (1 << 40) - 20)] {
        let challenge = drivers(&terms, kind, prefix);
        let is_solution = |solution: &Vec<u8>| solves(&terms, kind, &prefix, solution);
        let checked =
            Vec::from_iter((0..40).map(|at| Some(candidate(9, base + at)).filter(is_solution)));
        assert!(checked.iter().flatten().count() > 1);
        for mut hasher in hashers() {
            for (start, end) in (0..=40).flat_map(|start| (start..=40).map(move |end| (start, end)))
            {
                let found = challenge.search(&mut hasher, base + start as u64..base + end as u64);
                assert_eq!(
                    found.map(Vec::from).as_ref(),
                    checked[start..end].iter().flatten().next()
                );
            }
        }
    }
}

/// A server of both suites whose budgets the hybrid run has emptied, and its challenges for query 0 and
/// for the hybrid steps.
fn overloaded(runs: &[Run; 2]) -> (Comparison, [Challenge; 2]) {
    let identities = Suite::ALL.map(|suite| Identity::in_suite(SMALL, suite));
    let mut server =
        Comparison::new(SMALL, Backend::available(), &identities, &runs[0].clients, &ISSUER);
    server.limit();
    let packets = &runs[1].outcome.packets;
    let [open, offer] = [0, 2].map(|at| server.exhaust(&query(packets[at].1[0].clone())).unwrap());
    // With one salt, a flood of solutions for one budget would end the other's challenges too.
    assert_ne!(open.salt, offer.salt);
    (server, [open, offer])
}

fn query(datagram: Vec<u8>) -> Query {
    Query::seeded(&Identity::hybrid(SMALL).spec, "puzzles", datagram)
}

fn is_challenged(server: &mut Comparison, query: &Query) -> bool {
    let answered = server.compare(std::slice::from_ref(query)).remove(0).unwrap();
    matches!(answered.nature, Nature::Challenge { .. })
}

#[test]
fn under_load_a_costly_query_is_served_once_for_each_of_the_specs_solutions() {
    for runs in RUNS.iter() {
        let (mut server, challenges) = overloaded(runs);
        for run in runs {
            for (kind, [honest, _]) in run.samples.iter().map(|&at| &run.outcome.packets[at]) {
                assert_eq!(is_challenged(&mut server, &query(honest.clone())), is_costly(*kind));
                if !is_costly(*kind) {
                    continue;
                }
                let terms = &challenges[usize::from(*kind != Kind::Open)];
                let (params, key) = (&run.client.params, &run.keys(*kind)[0]);
                let prefix = classify(params, honest).unwrap().prefix;
                let with = |solution: &[u8]| query(with_solution(params, solution, honest, key));
                let mut candidates = (0..).map(|number| candidate(terms.epoch, number));
                let wrong = candidates.find(|it| !solves(terms, *kind, &prefix, it)).unwrap();
                // Another source has a small share of its own to use up, and another salt.
                let mut elsewhere = query(honest.clone());
                elsewhere.source = [192, 0, 2, 2].into();
                let others = server.exhaust(&elsewhere).unwrap();
                assert_ne!(others.salt, terms.salt);
                let own = solutions(terms, *kind, &prefix);
                let mut own = own.filter(|it| !solves(&others, *kind, &prefix, it));
                // The two suites' runs can have one R, so each takes a solution of its own.
                let solved = with(&own.nth(run.client.suite() as usize).unwrap());
                let from_elsewhere = elsewhere.with(solved.datagram.clone());
                let verdicts = [with(&wrong), from_elsewhere, solved.clone(), solved];
                assert_eq!(
                    verdicts.map(|it| is_challenged(&mut server, &it)),
                    [true, true, false, true],
                    "{kind:?}"
                );
            }
        }
    }
}

/// The spec would allow a challenge to a forged hybrid step, but the driver opens it first.
#[test]
fn under_load_a_forged_hybrid_step_or_an_unknown_identity_gets_no_challenge() {
    let (mut server, _) = overloaded(&RUNS[0]);
    let packets = RUNS[0][1].outcome.packets.iter().filter(|(kind, _)| is_costly(*kind));
    for (kind, [honest, _]) in packets {
        let (bit, reason) = match kind {
            Kind::Open => (
                8 * classify(&server.params, honest).unwrap().sealed.len(),
                DropReason::UnknownIdentity,
            ),
            _ => (0, DropReason::BadQuery),
        };
        assert_eq!(server.compare(&[query(flip_bit(honest, bit))]), [Err(reason)]);
    }
}

/// The reply of a server that serves a run's costly queries only with a solution. Each query must be
/// the spec's, byte for byte.
fn strict_reply(run: &Run, datagram: &[u8], solved: &mut Vec<Kind>) -> Vec<u8> {
    let (params, terms) = (&run.client.params, Challenge { salt: [7; _], epoch: 200, bits: 6 });
    let packet = classify(params, datagram).unwrap();
    let (kind, [honest, reply]) =
        run.outcome.packets.iter().find(|it| it.0 == packet.kind).unwrap();
    if datagram == honest {
        return if is_costly(*kind) { challenge_reply(&terms, &packet) } else { reply.clone() };
    }
    let solution = if *kind == Kind::Open {
        &packet.prefix[SUBJECT_BYTES..]
    } else {
        &datagram[..SOLUTION_BYTES]
    };
    assert!(solves(&terms, *kind, &packet.prefix, solution), "{kind:?}");
    assert_eq!(datagram, with_solution(params, solution, honest, &run.keys(*kind)[0]));
    solved.push(*kind);
    reply.clone()
}

/// Returns the queries that came with a solution, once the client has the run's Z.
fn connect(run: &Run) -> Vec<Kind> {
    let (backend, psk) = (Backend::best(), run.client.psk.map(|psk| Key::from(&psk).into()));
    let (timeout, renewal, download) = (DEFAULT_TIMEOUT, DEFAULT_RENEWAL, None);
    let mut client =
        Connection::<_, ()>::new(Config { backend, timeout, renewal, psk, download }).unwrap();
    let (server, mut now) = (SocketAddr::from(([192, 0, 2, 9], 1)), Duration::ZERO);
    let mut solved = Vec::new();
    loop {
        client.handle_timeout(now);
        match client.poll_event() {
            Some(Event::LookUp) => {
                client.handle_addresses(now, Ok::<_, &str>(vec![server])).unwrap()
            }
            Some(Event::Prepare) => {
                let exchange = driver::exchange(SMALL, backend, &run.client);
                client.handle_exchange(now, Ok::<_, &str>(exchange)).unwrap();
            }
            Some(Event::Progress { .. }) => {}
            Some(Event::Connected(_, session)) => {
                assert_eq!(*session.key.expose(), run.outcome.session.key);
                return solved;
            }
            Some(other) => panic!("{other:?}"),
            None => match client.poll_transmit(now, &expand_array("random")) {
                Some(sent) => client.handle_datagram(
                    now,
                    server,
                    &strict_reply(run, &sent.datagram, &mut solved),
                ),
                None => now = now.max(client.poll_timeout().unwrap()),
            },
        }
    }
}

#[test]
fn the_client_answers_each_of_the_specs_challenges_with_the_specs_bytes() {
    for [plain, hybrid] in RUNS.iter() {
        assert_eq!([connect(plain), connect(hybrid)], [&COSTLY[..1], &COSTLY]);
    }
}

//! Challenges, and queries with a solution.

use super::*;
use mctiny_reference::flip_bit;
use mctiny_reference::puzzle::{COSTLY, candidate, solve};
use mctiny_spec::nonce::prefix_at;
use mctiny_spec::puzzle::{Challenge, accept_challenge, solved_prefix, solved_query, solves};

const CHALLENGE: Challenge = Challenge { salt: [7; _], epoch: 200, bits: 5 };

fn respond_busily(keys: &Keys, datagram: &[u8]) -> Result<Vec<u8>, DropReason> {
    respond_or_drop(&TOY, keys, &Inputs { challenge: Some(CHALLENGE), ..drawn() }, datagram)
}

/// Every query of both suites, a request and a chunk query.
fn queries(keys: &Keys) -> Vec<(Kind, Vec<u8>)> {
    let ((plain, first), (_, second)) = (run_plain(keys, None), run_hybrid(keys, None));
    let channel = start(&plain.session, TicketKind::Plain, &NO_PSK);
    let chunk = download::query(&hash(&keys.public_keys[0]), 0, &[0; _], 1232);
    let rest = vec![request(&channel, &[0; _], None, 1064).unwrap(), chunk];
    let with_kind = |query: Vec<u8>| (classify(&TOY, &query).unwrap().kind, query);
    [first, second, rest].concat().into_iter().map(with_kind).collect()
}

#[test]
fn only_a_costly_query_gets_a_challenge_and_that_is_the_manuals() {
    let keys = server(Clients::Anyone);
    for (kind, query) in queries(&keys) {
        let (prefix, position) = query[query.len() - 24..].split_at(22);
        let challenge = [&[7; 16][..], &[200, 5], position, prefix, &[1, 9]].concat();
        let reply = respond_busily(&keys, &query).unwrap();
        let accepted = accept_challenge(kind, &prefix_at(prefix, 0), &reply);
        if COSTLY.contains(&kind) {
            assert_eq!((&reply, accepted), (&challenge, Some(CHALLENGE)));
            assert_eq!(respond_busily(&keys, &reply), Err(Malformed));
        } else {
            assert_eq!((Ok(reply), accepted), (respond(&keys, &query), None));
        }
    }
}

#[test]
fn a_stranger_gets_no_challenge() {
    let keys = server(Clients::Anyone);
    let (plain, hybrid) = (run_plain(&keys, None).1, run_hybrid(&keys, None).1);
    for query in [&plain[0], &hybrid[0]] {
        assert_eq!(respond_busily(&keys, &flip_bit(query, 8 * 528)), Err(UnknownIdentity));
    }
    let plain_only = Keys { hybrid: vec![], ..keys };
    assert_eq!(respond_busily(&plain_only, &hybrid[0]), Err(UnknownIdentity));
    assert_eq!(respond_busily(&plain_only, &hybrid[1]), Err(Malformed));
}

#[test]
fn a_client_takes_only_the_challenge_for_its_own_query() {
    let real = [&[7; 16][..], &[200, 0], &[0, 3], &[4; 22], &[1, 9]].concat();
    let accept = |datagram: &[u8]| accept_challenge(Kind::Deposit, &[4; _], datagram);
    for bits in 0..=u8::MAX {
        let datagram = [&real[..17], &[bits], &real[18..]].concat();
        assert_eq!(accept(&datagram), (bits <= 24).then_some(Challenge { bits, ..CHALLENGE }));
    }
    assert!((8 * 18..8 * 44).all(|bit| accept(&flip_bit(&real, bit)).is_none()));
    assert!((0..44).all(|length| accept(&real[..length]).is_none()));
    assert_eq!(accept(&concat(&[0], &real)), None);
}

#[test]
fn a_solution_is_that_of_the_manual() {
    let prefix = expand_array("R");
    for (kind, position) in COSTLY.into_iter().zip([[0, 0], [0, 1], [0, 2], [0, 3], [254, 254]]) {
        for solution in (0..1000).map(|number| candidate(200, number)) {
            let digest = labelled("puzzle", &[&[7; 16], &expand("R", 16), &position, &solution]);
            let zeros = u32::from_le_bytes(*digest.first_chunk().unwrap()).trailing_zeros() as u8;
            let at = |bits| solves(&Challenge { bits, ..CHALLENGE }, kind, &prefix, &solution);
            assert_eq!([at(zeros), at(zeros + 1)], [true, false]);
        }
        let free = Challenge { bits: 0, ..CHALLENGE };
        for wrong in [&candidate(201, 0)[..], &[200; 5], &[200; 7], &[]] {
            assert!(!solves(&free, kind, &prefix, wrong));
        }
    }
}

#[test]
fn a_solution_in_r_keeps_the_name_and_changes_no_reply() {
    let keys = server(Clients::Named(PSKS.into()));
    for public_key in [&PAIR.public_key, &HYBRID.files.public_key] {
        let client = Client::new(&TOY, public_key, &PAIR, Some(PSKS[2]), "client");
        let solution = solve(&CHALLENGE, Kind::Open, &client.opening_prefix());
        let solver = Client { prefix: solved_prefix(&client.prefix, &solution), ..client.clone() };
        let sent = solver.opening_prefix();
        assert_eq!(sent, solved_prefix(&client.opening_prefix(), &solution));
        assert!(solves(&CHALLENGE, Kind::Open, &sent, &sent[16..]));
        let reply = |it: &Client| respond(&keys, &it.query(&it.start(), Kind::Open)).unwrap();
        assert_eq!(reply(&solver), reply(&client));
    }
}

#[test]
fn exactly_six_bytes_may_lead_exactly_the_four_hybrid_steps() {
    let keys = server(Clients::Anyone);
    for (kind, query) in queries(&keys) {
        let (usual, may_be_led) = (respond(&keys, &query), COSTLY[1..].contains(&kind));
        for count in 1..=13 {
            let expected = if may_be_led && count == 6 { usual.clone() } else { Err(Malformed) };
            let led = solved_query(&query, &expand("solution", count));
            assert_eq!(respond(&keys, &led), expected, "{kind:?} after {count}");
        }
    }
}

//! The packets of sessions and downloads, on both sides, and query 0 under named pre-shared keys.

use crate::parties::{self, Choices};
use crate::script::Script;
use crate::world::{PARAMS, POLICIES, RUNS, WORLD};
use crate::{driver, server};
use mctiny::Backend;
use mctiny_core::download::Chunk;
use mctiny_core::server::{Endpoint, Keys};
use mctiny_core::session::MAX_MESSAGE_BYTES;
use mctiny_reference::expand;
use mctiny_reference::session::{after_exchange, chunk, example_clients, open, session_keys};
use mctiny_spec::session::server::{Randomness, reply};
use mctiny_spec::session::{Answer, TicketKind, client, next_key};
use mctiny_spec::{download, endpoint, packet, psk::Clients, shake::hash};
use std::time::Duration;

const DRAWN: Randomness = Randomness { cookie_prefix: [1; _], reply_prefix: [2; _] };
const STAMP: [u8; 16] = [3; _];
const KINDS: [TicketKind; 2] = [TicketKind::Plain, TicketKind::Hybrid];

/// The driver must do with each datagram what the spec does, and no reply may be longer.
pub fn run(input: &[u8]) -> Vec<String> {
    let mut script = Script(input);
    let backends: Vec<_> = Backend::available().collect();
    let backend = backends[script.choose(backends.len())];
    match script.choose(8) {
        0..4 => requests(&mut script, backend, input),
        4..6 => vec![replies(&mut script, backend)],
        6 => downloads(&mut script),
        _ => vec![named_opening(&mut script, backend)],
    }
}

fn length(script: &mut Script) -> usize {
    let most = [4, 100, MAX_MESSAGE_BYTES][script.choose(3)];
    script.choose(most + 1)
}

fn answer(script: &mut Script) -> Answer {
    match script.choose(8) {
        0..5 => Answer::Message(expand("answer", length(script))),
        5 => Answer::Empty,
        6 => Answer::Stale,
        _ => Answer::TooLong(script.choose(1 << 17)),
    }
}

fn requests(script: &mut Script, backend: Backend, input: &[u8]) -> Vec<String> {
    let policy = example_clients()[script.choose(3)].clone();
    let (cookie_keys, answer) =
        (WORLD.cookie_keys[script.choose(6).saturating_sub(3)], answer(script));
    let (issuer, mut batch) = (session_keys(&policy, &WORLD.cookie_keys[0]), vec![input.to_vec()]);
    while !script.0.is_empty() && batch.len() < mctiny_core::server::BATCH {
        let (kind, psk) = (KINDS[script.choose(2)], &issuer.psks[script.choose(issuer.psks.len())]);
        let mut channel = client::start(&after_exchange(&issuer, kind, "client"), kind, psk);
        if script.choose(2) == 1 {
            let first =
                open(&issuer, &client::request(&channel, &[0; _], None, 0).unwrap()).unwrap();
            let reply = reply(&issuer, &first, &STAMP, &DRAWN, &Answer::Empty);
            channel = client::accept(&channel, &[0; _], &reply).unwrap().0;
        }
        let message = (script.choose(4) > 0).then(|| expand("message", length(script)));
        let prefix = [batch.len() as u8; _];
        let request =
            client::request(&channel, &prefix, message.as_deref(), length(script)).unwrap();
        batch.push(script.packet(&request, channel.ticket.len(), &channel.key));
    }

    let (keys, batch) =
        (session_keys(&policy, &cookie_keys), Vec::from_iter(batch.iter().map(Vec::as_slice)));
    let choices = Choices { stamp: STAMP, drawn: DRAWN, answer: &answer };
    let served = parties::serve(backend, &parties::ring(&cookie_keys, &policy), &choices, &batch);
    let compare = |(datagram, served): (&[u8], parties::Served)| {
        let expected = open(&keys, datagram).map(|request| {
            let asked = request.message.clone().filter(|_| answer != Answer::Stale);
            let is_given = asked.is_some() || answer == Answer::Stale;
            let answer = if is_given { &answer } else { &Answer::Empty };
            let reply = reply(&keys, &request, &STAMP, &DRAWN, answer);
            assert!(reply.len() <= datagram.len());
            (reply, asked.map(|message| (message, request.holder.client)))
        });
        let served = served.map_err(|why| format!("{why:?}"));
        assert_eq!(served, expected.map_err(|why| format!("{why:?}")));
        served.map_or_else(|why| why, |(_, asked)| format!("delivered: {}", asked.is_some()))
    };
    batch.into_iter().zip(served).map(compare).collect()
}

/// After a changed reply, the client must be in the spec's state, or still take the true reply.
fn replies(script: &mut Script, backend: Backend) -> String {
    let (keys, kind) =
        (session_keys(&Clients::Anyone, &WORLD.cookie_keys[0]), KINDS[script.choose(2)]);
    let (end, psk, now) = (after_exchange(&keys, kind, "client"), &keys.psks[0], Duration::ZERO);
    let (state, mut channel) =
        (client::start(&end, kind, psk), parties::channel(backend, kind, &end, psk));
    let room = length(script).min(channel.limit());
    let (_, request) = channel.request(now, &[5; _], Some(b""), room).unwrap();
    assert_eq!(Some(&request), client::request(&state, &[5; _], Some(b""), room).as_ref());

    let real = reply(&keys, &open(&keys, &request).unwrap(), &STAMP, &DRAWN, &answer(script));
    let changed =
        script.packet(&real, size_of_val(&DRAWN.reply_prefix), &next_key(&state.key, psk, &[5; _]));
    let is_taken = client::accept(&state, &[5; _], &changed).is_some();
    assert!(is_taken || channel.receive(&changed).is_none());
    let taken = if is_taken { &changed } else { &real };
    let (next, answer) = client::accept(&state, &[5; _], taken).unwrap();
    assert_eq!(parties::owned(channel.receive(taken).unwrap().answer()), answer);
    assert!(channel.receive(taken).is_none(), "a reply was taken twice");
    let request = channel.request(now, &[6; _], None, 0).unwrap().1;
    assert_eq!(Some(request), client::request(&next, &[6; _], None, 0));
    format!("reply taken: {is_taken}")
}

fn downloads(script: &mut Script) -> Vec<String> {
    let keys = [expand("key", 3000)];
    let length = packet::CHUNK_QUERY_BYTES + script.choose(1180);
    let mut query = download::query(&hash(&keys[0]), script.choose(3100), &[7; _], length);
    (0..script.choose(2)).for_each(|_| script.change(&mut query));
    let reply = parties::chunk(&keys[0], &query);
    assert_eq!(reply, chunk(&keys, &query));
    let mut outcomes = vec![format!("chunk sent: {}", reply.is_some())];
    if let Some(mut reply) = reply {
        assert!(reply.len() <= query.len());
        (0..script.choose(2)).for_each(|_| script.change(&mut reply));
        let chunk = Chunk::parse(&[7; _], length, &reply).map(|Chunk { total, offset, bytes }| {
            download::Chunk { total: total as usize, offset: offset as usize, bytes: bytes.into() }
        });
        assert_eq!(chunk, download::accept(&[7; _], length, &reply));
        outcomes.push(format!("chunk taken: {}", chunk.is_some()));
    }
    outcomes
}

fn named_opening(script: &mut Script, backend: Backend) -> String {
    let mut psks = [[1; 32], POLICIES[1].unwrap(), [2; 32]].to_vec();
    psks.rotate_left(script.choose(3));
    psks.truncate(3 - script.choose(4));
    let run = &RUNS[script.choose(RUNS.len())];
    let (key, clear_bytes) = run.query_form(run.packets[0].position);
    let query = script.packet(&run.packets[0].query, clear_bytes, &key);

    let ring = &parties::ring(&WORLD.cookie_keys[0], &Clients::Named(psks.clone()));
    let (mut own, keys) = (
        Endpoint::new(PARAMS, backend).unwrap(),
        Keys { identities: &server::IDENTITIES[0], ring },
    );
    let reply =
        driver::answer(&mut own, keys, WORLD.drawn, &[&query]).remove(0).ok().map(|it| it.0);
    let keys = server::spec_keys(0, None, WORLD.cookie_keys[0]);
    let keys = endpoint::Keys { clients: Clients::Named(psks), ..keys };
    assert_eq!(reply, endpoint::respond(&WORLD.params, &keys, &crate::inputs(WORLD.drawn), &query));
    format!("opened by name: {}", reply.is_some())
}

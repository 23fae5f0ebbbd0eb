//! The client's handling of a session's replies, and of chunks.

use super::script::Script;
use crate::driver;
use crate::runs::ISSUER;
use mctiny_core::download::Chunk;
use mctiny_reference::expand;
use mctiny_reference::session::{after_exchange, chunk, open, session_keys};
use mctiny_spec::session::server::{Grant, Randomness, reply};
use mctiny_spec::session::{
    Answer, ECHO_BYTES, MESSAGE_ID_BYTES, Message, TicketKind, client, reply_key,
};
use mctiny_spec::{download, packet, psk::Clients, shake::hash};
use std::time::Duration;

const GRANT: Grant = Grant { stamp: [3; _], life: 90 };

/// The driver must take from each datagram what the spec does.
pub fn run(input: &[u8]) -> Vec<String> {
    let script = &mut Script(input);
    Vec::from_iter(if script.choose(2) == 0 { Some(replies(script)) } else { chunks(script) })
}

/// After a changed reply, the client must be in the spec's state, or still take the true reply.
fn replies(script: &mut Script) -> String {
    let kind = *script.pick(&[TicketKind::Plain, TicketKind::Hybrid]);
    let keys = session_keys(&Clients::Anyone, &ISSUER);
    let (end, psk, now) = (after_exchange(&keys, kind, "client"), &keys.psks[0], Duration::ZERO);
    let state = client::start(&end, kind, psk);
    let mut channel = driver::channel(script.backend(), kind, &end, psk);
    let room = script.length().min(channel.limit());
    let (id, sent) = ([4; _], Message { id: vec![4; MESSAGE_ID_BYTES], bytes: vec![] });
    let (_, request) = channel.request(now, &[5; _], Some((&id, b"")), room).unwrap();
    assert_eq!(Some(&request), client::request(&state, &[5; _], Some(&sent), room).as_ref());

    let drawn = Randomness { cookie_prefix: [1; _], reply_prefix: [2; _] };
    let real = reply(&keys, &open(&keys, &request).unwrap(), &GRANT, &drawn, &script.answer());
    let key = reply_key(&state.key, &[5; _]);
    let changed = script.packet(&real, ECHO_BYTES, &key);
    let is_taken = client::accept(&state, &[5; _], &changed).is_some();
    assert!(is_taken || channel.receive(&changed).is_none());
    let taken = if is_taken { &changed } else { &real };
    let (next, answer) = client::accept(&state, &[5; _], taken).unwrap();
    assert_eq!(driver::owned(channel.receive(taken).unwrap().answer()), answer);
    assert!(channel.receive(taken).is_none(), "a reply was taken twice");
    // Only after a refusal can another process still answer, and its ticket is not taken.
    let drawn = Randomness { cookie_prefix: [7; _], reply_prefix: [8; _] };
    let second = reply(&keys, &open(&keys, &request).unwrap(), &GRANT, &drawn, &Answer::Empty);
    assert_eq!(channel.receive(&second).is_some(), answer == Answer::Elsewhere);
    let request = channel.request(now, &[6; _], None, 0).unwrap().1;
    assert_eq!(Some(request), client::request(&next, &[6; _], None, 0));
    format!("reply taken: {is_taken}")
}

/// It is short, so that many offsets are near its end.
pub(crate) fn offered_key() -> Vec<u8> {
    expand("key", 3000)
}

pub(crate) fn chunk_query(script: &mut Script) -> Vec<u8> {
    let length = packet::CHUNK_QUERY_BYTES + script.choose(1180);
    let mut query = download::query(&hash(&offered_key()), script.choose(3100), &[7; _], length);
    (0..script.choose(2)).for_each(|_| script.change(&mut query));
    query
}

fn chunks(script: &mut Script) -> Option<String> {
    let query = chunk_query(script);
    let mut reply = chunk(&[offered_key()], &query)?;
    (0..script.choose(2)).for_each(|_| script.change(&mut reply));
    let chunk =
        mctiny_core::packet::classify(crate::SMALL, mctiny_core::nonce::Direction::Reply, &reply)
            .ok();
    let chunk = chunk.and_then(|packet| Chunk::parse(&[7; _], query.len(), packet)).map(
        |Chunk { total, offset, bytes }| download::Chunk {
            total: total as usize,
            offset: offset as usize,
            bytes: bytes.into(),
        },
    );
    assert_eq!(chunk, download::accept(&[7; _], query.len(), &reply));
    Some(format!("chunk taken: {}", chunk.is_some()))
}

//! The driver's parties to a session or a download, from the spec's values.

use crate::driver;
use crate::world::PARAMS;
use mctiny::{Backend, Key, Suite};
use mctiny_core::client::{Channel, Session};
use mctiny_core::client_keys::ClientKeys;
use mctiny_core::cookie_keys::KeyRing;
use mctiny_core::download::Query;
use mctiny_core::kernels::{Hasher, hash_public};
use mctiny_core::nonce::Prefix;
use mctiny_core::server::Randomness;
use mctiny_core::session::{Admission, Answer, Gate, Origin, Refusal, Responder, Stamp};
use mctiny_reference::session::Policy;
use mctiny_spec::rotation::CookieKeys;
use mctiny_spec::session::{self as spec, TicketKind};
use std::sync::Arc;
use std::time::Duration;

/// The cookie keys of a server with this policy.
pub fn ring(keys: &CookieKeys, policy: &Policy) -> KeyRing {
    match policy {
        Policy::Open => driver::ring(keys, None),
        Policy::Shared(psk) => driver::ring(keys, Some(*psk)),
        Policy::Named(psks) => {
            let (psks, hasher) = (Vec::from_iter(psks.iter().map(Key::from)), &mut hasher());
            let members = ClientKeys::new(&Vec::from_iter(&psks), hasher);
            driver::fill(KeyRing::named(Arc::new(members)), keys)
        }
    }
}

fn hasher() -> Hasher {
    Hasher::new(Backend::best()).unwrap()
}

/// The same end of an exchange.
pub fn session(end: &mctiny_spec::client::Session) -> Session {
    let cookie = end.cookie[..].try_into().unwrap();
    Session { key: Key::from(&end.key), cookie, prefix: end.prefix }
}

/// A client whose session starts at the time 0.
pub fn channel(
    backend: Backend,
    kind: TicketKind,
    end: &mctiny_spec::client::Session,
    psk: &[u8; 32],
) -> Channel {
    let suite = if kind == TicketKind::Hybrid { Suite::Hybrid } else { Suite::Plain };
    let mut channel = Channel::new(PARAMS, suite, backend).unwrap();
    channel.start(Duration::ZERO, &session(end), Some(&Key::from(psk)));
    channel
}

/// The spec's form of an answer.
pub fn owned(answer: Answer) -> spec::Answer {
    match answer {
        Answer::Message(bytes) => spec::Answer::Message(bytes.into()),
        Answer::Empty => spec::Answer::Empty,
        Answer::Stale => spec::Answer::Stale,
        Answer::TooLong(length) => spec::Answer::TooLong(length),
    }
}

/// All that a server decides for one batch. It has no memory.
pub struct Choices<'a> {
    /// That of each new cookie.
    pub stamp: Stamp,
    /// The prefixes of each reply.
    pub drawn: spec::server::Randomness,
    /// The answer to each message. With [`spec::Answer::Stale`], keep-alives get that too.
    pub answer: &'a spec::Answer,
}

impl Gate for Choices<'_> {
    fn serves(&self, _client: usize) -> bool {
        true
    }

    fn admit(&self, _origin: &Origin, _prefix: &Prefix) -> Admission {
        if *self.answer == spec::Answer::Stale { Admission::Stale } else { Admission::Fresh }
    }

    fn stamp(&self) -> Stamp {
        self.stamp
    }
}

struct Alternating([Prefix; 2]);

impl Randomness for Alternating {
    fn nonce_prefix(&mut self) -> Option<Prefix> {
        self.0.reverse();
        Some(self.0[1])
    }

    fn seed(&mut self) -> Option<Key> {
        None
    }
}

/// A reply, with the message and the client's place if the application was asked.
pub type Served = Result<(Vec<u8>, Option<(Vec<u8>, usize)>), Refusal>;

/// What becomes of each datagram of a batch. Every other message is answered after the batch.
pub fn serve(backend: Backend, ring: &KeyRing, choices: &Choices, batch: &[&[u8]]) -> Vec<Served> {
    let mut responder = Responder::new(backend).unwrap();
    let mut served: Vec<Served> = vec![Ok((Vec::new(), None)); batch.len()];
    let mut random = Alternating([choices.drawn.cookie_prefix, choices.drawn.reply_prefix]);
    let datagrams = std::array::from_fn(|at| batch.get(at).copied());
    responder.replay(ring, choices, &mut random, &datagrams, |at, why| served[at] = Err(why));
    let answer = match choices.answer {
        spec::Answer::Message(bytes) => Answer::Message(bytes),
        spec::Answer::TooLong(length) => Answer::TooLong(*length),
        _ => Answer::Empty,
    };
    let (mut rooms, mut deferred) = (vec![([0; _], 0); batch.len()], Vec::new());
    for (at, served) in served.iter_mut().enumerate() {
        let Some(request) = responder.request(at) else { continue };
        served.as_mut().unwrap().1 = Some((request.message.into(), request.client));
        match at % 2 {
            0 => responder.answer(at, answer),
            _ => deferred.push((at, responder.defer(at).unwrap())),
        }
    }
    responder
        .finish(rooms.iter_mut().map(|(room, length): &mut ([u8; _], _)| (&mut room[..], length)));
    let mut boxes = mctiny_core::kernels::Boxes::new(backend).unwrap();
    for (at, pending) in deferred {
        rooms[at].1 = pending.reply(&mut boxes, answer, &mut rooms[at].0);
    }
    for (served, (room, length)) in served.iter_mut().zip(rooms) {
        match served {
            Ok((reply, _)) => *reply = room[..length].into(),
            Err(_) => assert_eq!(length, 0),
        }
    }
    served
}

/// The reply of a server that has the public key `key`.
pub fn chunk(key: &[u8], datagram: &[u8]) -> Option<Vec<u8>> {
    let query = Query::parse(datagram).filter(|query| *query.key_hash == hash_public(key))?;
    let mut reply = vec![0; datagram.len()];
    let length = query.answer(key.len() as u32, &mut reply, |chunk| {
        chunk.copy_from_slice(&key[query.offset as usize..][..chunk.len()]);
        true
    })?;
    Some(reply[..length].into())
}

//! The driver's parties to a session or a download, from the spec's values.

use crate::driver;
use crate::world::PARAMS;
use mctiny::{Backend, Key, Kind, Suite};
use mctiny_core::client::{Channel, Session};
use mctiny_core::client_keys::ClientKeys;
use mctiny_core::cookie_keys::KeyRing;
use mctiny_core::kernels::{Hasher, hash_public};
use mctiny_core::nonce::Prefix;
use mctiny_core::server::{
    Admission, BATCH, Dictated, DropReason, Endpoint, Filter, Host, Keys, Origin, Outcome, Pending,
    Request, Stamp,
};
use mctiny_core::session::Answer;
use mctiny_spec::psk::Clients;
use mctiny_spec::rotation::CookieKeys;
use mctiny_spec::session::{self as spec, TicketKind};
use std::sync::Arc;
use std::time::Duration;

/// The cookie keys of a server with this policy.
pub fn ring(keys: &CookieKeys, policy: &Clients) -> KeyRing {
    match policy {
        Clients::Anyone => driver::ring(keys, None),
        Clients::Shared(psk) => driver::ring(keys, Some(*psk)),
        Clients::Named(psks) => {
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

impl Filter for &Choices<'_> {
    fn admit(&mut self, _origin: &Origin, _prefix: &Prefix) -> Admission {
        if *self.answer == spec::Answer::Stale { Admission::Stale } else { Admission::Fresh }
    }

    fn stamp(&mut self) -> Stamp {
        self.stamp
    }
}

struct Recorder<'a> {
    choices: &'a Choices<'a>,
    answer: Answer<'a>,
    public_key: &'a [u8],
    served: Vec<Served>,
    deferred: Vec<(usize, Pending)>,
}

impl Host for Recorder<'_> {
    fn report(&mut self, place: usize, _kind: Option<Kind>, outcome: Outcome) {
        let asked = self.served[place].clone().unwrap().1;
        self.served[place] = outcome.map(|reply| (reply.datagram.into(), asked));
    }

    fn with_filter(&mut self, work: &mut dyn FnMut(&mut dyn Filter)) {
        work(&mut self.choices);
    }

    fn answer(&mut self, place: usize, request: Request) {
        self.served[place] = Ok((Vec::new(), Some((request.message.into(), request.client))));
        match place % 2 {
            0 => request.reply(self.answer),
            _ => self.deferred.push((place, request.defer())),
        }
    }

    fn read_public_key(&self, hash: &[u8; 32], offset: u32, room: &mut [u8]) -> Option<u32> {
        let rest = self.public_key.get(offset as usize..)?;
        room.iter_mut().zip(rest).for_each(|(to, from)| *to = *from);
        (*hash == hash_public(self.public_key)).then_some(self.public_key.len() as u32)
    }
}

/// A reply, with the message and the client's place if the application was asked.
pub type Served = Result<(Vec<u8>, Option<(Vec<u8>, usize)>), DropReason>;

/// What becomes of each datagram of a batch. Every other message is answered after the batch.
pub fn serve(backend: Backend, ring: &KeyRing, choices: &Choices, batch: &[&[u8]]) -> Vec<Served> {
    serve_with(backend, ring, choices, &[], batch)
}

fn serve_with(
    backend: Backend,
    ring: &KeyRing,
    choices: &Choices,
    public_key: &[u8],
    batch: &[&[u8]],
) -> Vec<Served> {
    let answer = match choices.answer {
        spec::Answer::Message(bytes) => Answer::Message(bytes),
        spec::Answer::TooLong(length) => Answer::TooLong(*length),
        _ => Answer::Empty,
    };
    let served = vec![Ok((Vec::new(), None)); batch.len()];
    let mut host = Recorder { choices, answer, public_key, served, deferred: Vec::new() };
    let mut endpoint = Endpoint::new(PARAMS, backend).unwrap();
    let (ticket_prefix, reply_prefix) = (choices.drawn.cookie_prefix, choices.drawn.reply_prefix);
    endpoint.dictate(vec![Dictated { ticket_prefix, reply_prefix, seeds: Vec::new() }; BATCH]);
    let keys = Keys { identities: &driver::identities(PARAMS, &[]), ring };
    endpoint.respond(keys, Key::default(), batch, &mut host);
    let mut boxes = mctiny_core::kernels::Boxes::new(backend).unwrap();
    for (place, pending) in host.deferred {
        let mut room = [0; _];
        let length = pending.reply(&mut boxes, answer, &mut room);
        host.served[place].as_mut().unwrap().0 = room[..length].into();
    }
    for (served, length) in host.served.iter().zip(endpoint.replies().lengths) {
        assert!(served.is_ok() || length == 0);
    }
    host.served
}

/// The reply of a server that has the public key `key`.
pub fn chunk(key: &[u8], datagram: &[u8]) -> Option<Vec<u8>> {
    let drawn = spec::server::Randomness { cookie_prefix: [0; _], reply_prefix: [0; _] };
    let choices = Choices { stamp: [0; _], drawn, answer: &spec::Answer::Empty };
    let ring = KeyRing::new(None, &mut hasher());
    Some(serve_with(Backend::best(), &ring, &choices, key, &[datagram]).remove(0).ok()?.0)
}

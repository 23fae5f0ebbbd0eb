//! The server's side of sessions, a batch at a time.

mod steps;

use super::pending::reply_bytes;
use super::{Answer, CONTENT_BYTES, HEADER_BYTES, MAX_DATAGRAM_BYTES, Pending, Stamp};
use crate::cookie_keys::KeyRing;
use crate::nonce::Prefix;
use crate::server::Randomness;
use crate::{Key, Secret};
use alloc::vec::Vec;
use mctiny_kernels::secrecy::{declassify, mark_secret, wipe};
use mctiny_kernels::{Backend, Boxes, Hasher, Stream, Unavailable};

/// Why a request gets no reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// Its position bytes or its length are not a request's.
    Malformed,
    /// Its ticket names a key that is not in the window.
    UnknownCookieKey,
    /// Its ticket is not authentic.
    BadCookie,
    /// The server does not hold its pre-shared key.
    UnknownClient,
    /// Its box is not authentic, or its header is wrong.
    BadRequest,
    /// It has been seen before.
    Replay,
    /// The server has no current cookie key.
    NoCurrentKey,
    /// The randomness passed to [`Responder::replay`] ran out.
    NoRandomness,
}

impl Refusal {
    /// Every reason, so that `ALL[reason as usize] == reason`.
    pub const ALL: [Refusal; 8] = {
        use Refusal::*;
        [
            Malformed,
            UnknownCookieKey,
            BadCookie,
            UnknownClient,
            BadRequest,
            Replay,
            NoCurrentKey,
            NoRandomness,
        ]
    };

    /// The name that the vectors and the metrics use.
    pub fn name(self) -> &'static str {
        match self {
            Refusal::Malformed => "malformed",
            Refusal::UnknownCookieKey => "unknown_cookie_key",
            Refusal::BadCookie => "bad_cookie",
            Refusal::UnknownClient => "unknown_client",
            Refusal::BadRequest => "bad_request",
            Refusal::Replay => "replay",
            Refusal::NoCurrentKey => "no_current_key",
            Refusal::NoRandomness => "no_randomness",
        }
    }
}

/// Where a ticket came from. It is the same each time that one request is seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin {
    /// What some [`Gate::stamp`] gave. A first ticket has none.
    pub stamp: Option<Stamp>,
    /// The slot of the cookie key that sealed it.
    pub slot: usize,
    /// Tells that key from others that have had the slot.
    pub key_name: u64,
}

/// What becomes of an authentic request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    /// It is new, and goes to the application.
    Fresh,
    /// Its ticket is too old to tell, and it gets [`Answer::Stale`].
    Stale,
    /// It is dropped.
    Replay,
}

/// The decisions that take a memory. It is asked only about authentic requests.
pub trait Gate {
    /// Whether the pre-shared key in this place is still served.
    fn serves(&self, client: usize) -> bool;
    /// Decides on the request with the prefix R, and remembers it.
    fn admit(&self, origin: &Origin, prefix: &Prefix) -> Admission;
    /// The stamp of a new cookie.
    fn stamp(&self) -> Stamp;
}

/// A message for the application.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request<'a> {
    /// What the client sent.
    pub message: &'a [u8],
    /// The place of its pre-shared key among the [members](crate::client_keys::ClientKeys).
    pub client: usize,
    /// The longest message that can be sent back.
    pub room: usize,
}

#[derive(Clone, Copy, Default)]
enum State {
    #[default]
    Free,
    /// The body holds a message of this length.
    Asked(usize),
    /// The body is the reply's, and has this length.
    Answered(usize),
}

/// The memory that one request is worked on in.
struct Place {
    state: State,
    client: usize,
    /// `K | id | stamp`: the ticket's, and then the new cookie's.
    content: Secret<CONTENT_BYTES>,
    body: [u8; MAX_DATAGRAM_BYTES],
    /// The length of the longest request since the last wipe, which no body exceeds.
    used: usize,
    pending: Pending,
}

/// A server's working memory for sessions. A batch takes three steps: [`open`](Responder::open),
/// [`answer`](Responder::answer) for each [`request`](Responder::request), and
/// [`finish`](Responder::finish). Only the first needs the cookie keys.
pub struct Responder {
    boxes: Boxes,
    hasher: Hasher,
    places: Vec<Place>,
}

impl Responder {
    /// The most requests in a batch. Each is known by its place in it.
    pub const PLACES: usize = 32;

    /// Fails if this machine lacks `backend`.
    pub fn new(backend: Backend) -> Result<Responder, Unavailable> {
        let place = |_| Place {
            state: State::Free,
            client: 0,
            content: Secret::default(),
            body: [0; _],
            used: 0,
            pending: Pending::default(),
        };
        let (boxes, hasher) = (Boxes::new(backend)?, Hasher::new(backend)?);
        Ok(Responder { boxes, hasher, places: (0..Self::PLACES).map(place).collect() })
    }

    /// Opens the datagram of each place that has one, and tells `refuse` of those that fail. They
    /// may be tried again under another ring. `entropy` must be fresh for each call.
    pub fn open(
        &mut self,
        ring: &KeyRing,
        gate: &dyn Gate,
        mut entropy: Key,
        datagrams: &[Option<&[u8]>; Self::PLACES],
        refuse: impl FnMut(usize, Refusal),
    ) {
        let mut pool = [Prefix::default(); 2 * Self::PLACES];
        let pool = &mut pool[..2 * datagrams.iter().flatten().count()];
        mark_secret(entropy.expose_mut());
        self.boxes.stream([Stream {
            key: entropy.expose(),
            nonce: [0; _],
            output: pool.as_flattened_mut(),
        }]);
        // Nonces are sent in the clear.
        declassify(pool.as_flattened_mut());
        self.replay(ring, gate, &mut Prefixes(pool.iter()), datagrams, refuse);
    }

    /// As [`Responder::open`], with each cookie's and then its reply's prefix dictated: for vectors.
    pub fn replay(
        &mut self,
        ring: &KeyRing,
        gate: &dyn Gate,
        random: &mut dyn Randomness,
        datagrams: &[Option<&[u8]>; Self::PLACES],
        mut refuse: impl FnMut(usize, Refusal),
    ) {
        self.take_steps(ring, gate, random, datagrams, &mut refuse);
    }

    /// The request in this place, if it awaits the application's answer.
    pub fn request(&self, place: usize) -> Option<Request<'_>> {
        let Place { state: State::Asked(length), client, body, pending, .. } =
            self.places.get(place)?
        else {
            return None;
        };
        let message = &body[HEADER_BYTES..][..*length];
        Some(Request { message, client: *client, room: pending.room })
    }

    /// Answers that request.
    pub fn answer(&mut self, place: usize, answer: Answer) {
        if let Some(place @ Place { state: State::Asked(_), .. }) = self.places.get_mut(place) {
            place.answer(answer);
        }
    }

    /// Takes that request out of the batch, to be answered later.
    pub fn defer(&mut self, place: usize) -> Option<Pending> {
        self.request(place)?;
        let place = &mut self.places[place];
        place.state = State::Free;
        Some(core::mem::take(&mut place.pending))
    }

    /// Writes each reply, and erases the batch. `rooms` gives each place a buffer as long as its
    /// request or longer, and a length, which is left alone if there is no reply.
    pub fn finish<'a>(&mut self, rooms: impl Iterator<Item = (&'a mut [u8], &'a mut usize)>) {
        let Responder { boxes, places, .. } = self;
        boxes.seal(places.iter().zip(rooms).filter_map(|(place, (datagram, length))| {
            let State::Answered(body_bytes) = place.state else { return None };
            *length = reply_bytes(body_bytes);
            Some(place.pending.job(&place.body[..body_bytes], datagram))
        }));
        boxes.wipe();
        for place in places.iter_mut().filter(|place| place.used > 0) {
            wipe(&mut place.body[..core::mem::take(&mut place.used)]);
            place.content.wipe();
            (place.state, place.client, place.pending) = Default::default();
        }
    }
}

/// The prefixes of one batch.
struct Prefixes<'a>(core::slice::Iter<'a, Prefix>);

impl Randomness for Prefixes<'_> {
    fn nonce_prefix(&mut self) -> Option<Prefix> {
        self.0.next().copied()
    }

    fn seed(&mut self) -> Option<Key> {
        None
    }
}

impl Place {
    fn answer(&mut self, answer: Answer) {
        self.state = State::Answered(self.pending.write_body(answer, &mut self.body));
    }
}

#[cfg(test)]
mod tests;

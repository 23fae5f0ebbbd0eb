//! From datagrams to requests and new cookies. The requests of a batch take each step together, so
//! that the kernels can fill their vector lanes.

use super::{Admission, Gate, Origin, Place, Refusal, Responder, State};
use crate::client_keys::{ClientKeys, ID_BYTES};
use crate::cookie_keys::{KeyRing, LiveKey, slot_of};
use crate::labels::{self, derive};
use crate::nonce::{self, Direction, SESSION_COOKIE};
use crate::packet::Position;
use crate::server::Randomness;
use crate::session::{
    Answer, COOKIE_BYTES, EMPTY, FIRST_TICKET_BYTES, HEADER_BYTES, MESSAGE, Parts, parse_header,
    xor_into,
};
use arrayvec::ArrayVec;
use core::cell::Cell;
use mctiny_kernels::secrecy::declassify;
use mctiny_kernels::{Hash, Hasher, Open, Seal};
use mctiny_params::Kind;
use mctiny_params::{
    KEY_BYTES, NONCE_BYTES, NONCE_PREFIX_BYTES, SESSION_COOKIE_BYTES, Suite, TAG_BYTES,
};

/// Where the stamp starts in a cookie's content.
const STAMP_AT: usize = KEY_BYTES + ID_BYTES;

/// One request on its way through the steps.
struct Lane<'a> {
    index: usize,
    parts: Parts<'a>,
    /// The key that the ticket names.
    cookie_key: &'a LiveKey,
    forged: Cell<bool>,
    /// The answer, if the application is not to be asked.
    answer: Option<Answer<'static>>,
    place: &'a mut Place,
}

impl Responder {
    pub(super) fn take_steps(
        &mut self,
        ring: &KeyRing,
        gate: &dyn Gate,
        random: &mut dyn Randomness,
        datagrams: &[Option<&[u8]>; Responder::PLACES],
        refuse: &mut dyn FnMut(usize, Refusal),
    ) {
        let Responder { boxes, hasher, places } = self;
        let given = datagrams.iter().zip(places).enumerate();
        let given =
            given.filter_map(|(index, (datagram, place))| Some((index, (*datagram)?, place)));
        let (Some(current), Some(members)) = (ring.window(Suite::Plain).current(), ring.members())
        else {
            return given.for_each(|(index, ..)| refuse(index, Refusal::NoCurrentKey));
        };
        let mut lanes = ArrayVec::<Lane, { Responder::PLACES }>::new();
        for (index, datagram, place) in given {
            match Lane::new(ring, index, datagram, place) {
                Ok(lane) => lanes.push(lane),
                Err(reason) => refuse(index, reason),
            }
        }
        let mut keep = |index, step: Result<(), _>| step.map_err(|why| refuse(index, why)).is_ok();

        boxes.open(lanes.iter_mut().map(Lane::ticket_job));
        lanes.retain(|lane| keep(lane.index, lane.recover_key(members, hasher)));
        boxes.open(lanes.iter_mut().map(Lane::request_job));
        lanes.retain(|lane| keep(lane.index, lane.admit(gate, random)));
        hasher.hash(lanes.iter_mut().map(|lane| Hash {
            parts: [
                labels::SESSION_STEP,
                &lane.place.content.expose()[..KEY_BYTES],
                members.keys()[lane.place.client].expose(),
                lane.parts.prefix,
            ],
            digest: lane.place.pending.key.expose_mut(),
        }));
        boxes.seal(lanes.iter_mut().map(|lane| lane.cookie_job(current, gate)));
        for lane in &mut lanes {
            lane.answer.into_iter().for_each(|answer| lane.place.answer(answer));
        }
        // The cookie keys must not stay while the application works.
        boxes.wipe();
        hasher.wipe();
    }
}

/// A ticket's box, that box's nonce, and the index byte of its key.
fn split_ticket<'a>(parts: &Parts<'a>) -> (&'a [u8], [u8; NONCE_BYTES], u8) {
    let prefix = |at: usize| parts.ticket[at..].first_chunk().expect("a ticket holds a prefix");
    let (start, end, nonce) = match parts.suite {
        Some(suite) => {
            let last = if suite == Suite::Plain {
                Position::of(Kind::Finish)
            } else {
                Position::of(Kind::Combine)
            };
            (0, SESSION_COOKIE_BYTES, last.nonce(prefix(SESSION_COOKIE_BYTES), Direction::Reply))
        }
        None => (NONCE_PREFIX_BYTES, COOKIE_BYTES, nonce::join(prefix(0), SESSION_COOKIE)),
    };
    (&parts.ticket[start..end - 1], nonce, parts.ticket[end - 1])
}

impl<'a> Lane<'a> {
    fn new(
        ring: &'a KeyRing,
        index: usize,
        datagram: &'a [u8],
        place: &'a mut Place,
    ) -> Result<Lane<'a>, Refusal> {
        let parts = Parts::of(datagram).ok_or(Refusal::Malformed)?;
        let window = ring.window(parts.suite.unwrap_or(Suite::Plain));
        let cookie_key =
            window.named_by(split_ticket(&parts).2).ok_or(Refusal::UnknownCookieKey)?;
        (place.state, place.used) = (State::Free, place.used.max(datagram.len()));
        Ok(Lane { index, parts, cookie_key, forged: Cell::new(false), answer: None, place })
    }

    fn ticket_job(&mut self) -> Open<'_> {
        let (sealed, nonce, _) = split_ticket(&self.parts);
        let plaintext = &mut self.place.content.expose_mut()[..sealed.len() - TAG_BYTES];
        Open {
            key: self.cookie_key.hashed.expose(),
            nonce,
            sealed,
            plaintext,
            forged: &self.forged,
        }
    }

    /// Finds the client. After a first ticket, the content is Z, and becomes K and the id.
    fn recover_key(&mut self, members: &ClientKeys, hasher: &mut Hasher) -> Result<(), Refusal> {
        if self.forged.get() {
            return Err(Refusal::BadCookie);
        }
        let (key, rest) = self.place.content.expose_mut().split_at_mut(KEY_BYTES);
        let id = rest.first_chunk_mut::<ID_BYTES>().expect("the content holds an id");
        if self.parts.suite.is_some() {
            id.copy_from_slice(&self.parts.ticket[FIRST_TICKET_BYTES - ID_BYTES..]);
            xor_into(id, derive(hasher, [labels::SESSION_MASK, key]).expose());
        }
        // An id is no key, and the application is told whose a request is.
        declassify(id);
        self.place.client = members.find(id).ok_or(Refusal::UnknownClient)?;
        if self.parts.suite.is_some() {
            let psk = members.keys()[self.place.client].expose();
            let first = derive(hasher, [labels::SESSION_START, key, psk]);
            key.copy_from_slice(first.expose());
        }
        Ok(())
    }

    fn request_job(&mut self) -> Open<'_> {
        let Parts { sealed, prefix, position, .. } = self.parts;
        Open {
            key: self.place.content.expose().first_chunk().expect("the content holds a key"),
            nonce: nonce::join(prefix, position),
            sealed,
            plaintext: &mut self.place.body[..sealed.len() - TAG_BYTES],
            forged: &self.forged,
        }
    }

    fn admit(&mut self, gate: &dyn Gate, random: &mut dyn Randomness) -> Result<(), Refusal> {
        let (place, parts) = (&mut *self.place, &self.parts);
        if self.forged.get() {
            return Err(Refusal::BadRequest);
        }
        // The message is the application's from here on, and that need not run in constant time.
        declassify(&mut place.body[..HEADER_BYTES + parts.room]);
        let (kind, length) = parse_header(&place.body);
        if !(kind == MESSAGE && length <= parts.room || kind == EMPTY && length == 0) {
            return Err(Refusal::BadRequest);
        }
        if !gate.serves(place.client) {
            return Err(Refusal::UnknownClient);
        }
        let stamp = &mut place.content.expose_mut()[STAMP_AT..];
        // A stamp is a count of the server's replies, which anyone on its link can make.
        declassify(stamp);
        let origin = Origin {
            stamp: stamp.first_chunk().copied().filter(|_| parts.suite.is_none()),
            slot: slot_of(self.cookie_key.index_byte),
            key_name: self.cookie_key.name,
        };
        self.answer = match gate.admit(&origin, parts.prefix) {
            Admission::Fresh => (kind == EMPTY).then_some(Answer::Empty),
            Admission::Stale => Some(Answer::Stale),
            Admission::Replay => return Err(Refusal::Replay),
        };
        let mut draw = || random.nonce_prefix().ok_or(Refusal::NoRandomness);
        let pending = &mut place.pending;
        pending.cookie.expose_mut()[..NONCE_PREFIX_BYTES].copy_from_slice(&draw()?);
        (pending.reply_prefix, pending.request_prefix) = (draw()?, *parts.prefix);
        (pending.room, place.state) = (parts.room, State::Asked(length));
        Ok(())
    }

    fn cookie_job<'b>(&'b mut self, current: &'b LiveKey, gate: &dyn Gate) -> Seal<'b> {
        let Place { content, pending, .. } = &mut *self.place;
        content.expose_mut()[..KEY_BYTES].copy_from_slice(pending.key.expose());
        content.expose_mut()[STAMP_AT..].copy_from_slice(&gate.stamp());
        let cookie = pending.cookie.expose_mut();
        cookie[COOKIE_BYTES - 1] = current.index_byte;
        let (prefix, sealed) =
            cookie[..COOKIE_BYTES - 1].split_first_chunk_mut().expect("a cookie holds a prefix");
        let nonce = nonce::join(prefix, SESSION_COOKIE);
        Seal { key: current.hashed.expose(), nonce, plaintext: content.expose(), sealed }
    }
}

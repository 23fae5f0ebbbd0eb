//! The whole server: one function from any datagram to a reply or to silence.
//!
//! A datagram is classified once, and its row in the [table](crate::packet) says what happens next.
//! With plain identities alone, and anyone served, an exchange goes exactly as in
//! [`crate::server`].

use crate::bytes::key_at;
use crate::cookie::{Secrets, open_cookie0};
use crate::download;
use crate::hybrid;
use crate::hybrid::schedule::exchange_prefix;
use crate::hybrid::server::{
    answer_combine, answer_deposit, answer_offer, find_identity, reply_to_open, reply_to_reopen,
};
use crate::nonce::Prefix;
use crate::packet::{KeySource, Kind, Packet, Suites, classify, open_query, row, seal_reply};
use crate::params::Params;
use crate::psk;
use crate::psk::Clients;
use crate::puzzle::{Challenge, challenge_reply, is_costly};
use crate::rotation::CookieKeys;
use crate::server::{
    DropReason, Identity, Randomness, answer_query0, answer_query1, answer_query2, answer_query3,
    decapsulate_query, open_cookie,
};
use crate::session;
use crate::session::Answer;
use crate::session::server::{Grant, Request};
use alloc::vec::Vec;

/// Everything that a server holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Keys {
    /// The long-term keys of the plain suite, which is served only if there is one.
    pub plain: Vec<Identity>,
    /// The same for the hybrid suite.
    pub hybrid: Vec<hybrid::identity::Identity>,
    /// The public keys that anyone may download.
    pub public_keys: Vec<Vec<u8>>,
    /// The service records that anyone may download.
    pub records: Vec<download::Named>,
    /// Who is served.
    pub clients: Clients,
    /// The short-lived keys, before any label.
    pub cookie_keys: CookieKeys,
}

/// What the replay filter says of a ticket that its own process has stamped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Admission {
    /// It has carried no message yet.
    Fresh,
    /// It has, and the application is still at work.
    Working,
    /// It has, and this was the reply.
    Kept(Vec<u8>),
    /// It has, and the reply is no longer held.
    Lost,
    /// It is too old to tell.
    Forgotten,
}

/// All that the reply to one datagram depends on, beside the keys. An exchange reads only
/// `randomness` and `challenge`, and a download reads nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inputs {
    /// The seed E, and the prefix of the reply's nonce.
    pub randomness: Randomness,
    /// What a costly query gets instead of its reply, if there is no budget for it.
    pub challenge: Option<Challenge>,
    /// The prefix of a session's next ticket, which is as fresh as the reply's.
    pub cookie_prefix: Prefix,
    /// What this process gives that ticket.
    pub grant: Grant,
    /// The replay filter's verdict on a message's ticket.
    pub admission: Admission,
    /// The application's answer, if the message is [delivered](is_delivered).
    pub answer: Answer,
}

/// The suite of one exchange.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Suite {
    /// The paper's.
    Plain,
    /// That of [`hybrid`].
    Hybrid,
}

/// The server. Outside its [tunnels](crate::tunnel), it sends nothing but what this returns.
pub fn respond(params: &Params, keys: &Keys, inputs: &Inputs, datagram: &[u8]) -> Option<Vec<u8>> {
    respond_or_drop(params, keys, inputs, datagram).ok()
}

/// [`respond`], with the reason for a silence.
pub fn respond_or_drop(
    params: &Params,
    keys: &Keys,
    inputs: &Inputs,
    datagram: &[u8],
) -> Result<Vec<u8>, DropReason> {
    let packet = classify(params, datagram)?;
    match row(packet.kind).source {
        KeySource::Ticket(_) => reply_to_request(keys, inputs, &packet),
        KeySource::Unsealed => download::reply(&keys.public_keys, &keys.records, &packet),
        KeySource::Chain => Err(DropReason::NoTunnel),
        _ => reply_in_exchange(params, keys, inputs, &packet),
    }
}

/// The cookie keys of a suite.
pub fn cookie_keys(keys: &Keys, suite: Suite) -> CookieKeys {
    let plain = psk::cookie_keys(&keys.clients, &keys.cookie_keys);
    match suite {
        Suite::Plain => plain,
        Suite::Hybrid => hybrid::cookie::cookie_keys(&plain),
    }
}

/// What sessions need of the keys. They need no identity, so they outlive a retired one.
pub fn session_keys(keys: &Keys) -> session::server::Keys {
    let psks = psk::session_psks(&keys.clients);
    session::server::Keys { cookie_keys: cookie_keys(keys, Suite::Plain), psks }
}

/// Whether an authentic request's message goes to the application.
pub fn is_delivered(inputs: &Inputs, request: &Request) -> bool {
    request.message.is_some()
        && session::server::is_own(request, &inputs.grant)
        && inputs.admission == Admission::Fresh
}

fn reply_in_exchange(
    params: &Params,
    keys: &Keys,
    inputs: &Inputs,
    packet: &Packet,
) -> Result<Vec<u8>, DropReason> {
    if !serves(keys, Suite::Plain) && !serves(keys, Suite::Hybrid) {
        return Err(DropReason::UnknownIdentity);
    }
    let suite = suite_of(keys, packet);
    if !serves(keys, suite) {
        return Err(DropReason::Malformed);
    }
    match &inputs.challenge {
        Some(challenge) => {
            if may_be_challenged(keys, packet) {
                Ok(challenge_reply(challenge, packet))
            } else {
                reply_in_suite(params, keys, suite, &inputs.randomness, packet)
            }
        }
        None => reply_in_suite(params, keys, suite, &inputs.randomness, packet),
    }
}

/// Whether a query is costly, and names one of the identities if it is a query 0.
fn may_be_challenged(keys: &Keys, packet: &Packet) -> bool {
    match row(packet.kind).source {
        KeySource::Identity => holds_identity(keys, &packet.key_source),
        _ => is_costly(packet.kind),
    }
}

fn holds_identity(keys: &Keys, source: &[u8]) -> bool {
    let id = key_at(source, 0);
    let mut found = find_identity(&keys.hybrid, &id).ok().is_some();
    for i in 0..keys.plain.len() {
        found = found || keys.plain[i].public_key_hash == id;
    }
    found
}

fn reply_in_suite(
    params: &Params,
    keys: &Keys,
    suite: Suite,
    randomness: &Randomness,
    packet: &Packet,
) -> Result<Vec<u8>, DropReason> {
    let ring = cookie_keys(keys, suite);
    match row(packet.kind).source {
        KeySource::Identity => reply_to_query0(params, keys, suite, randomness, packet),
        KeySource::OpeningCookie => reply_to_reopen(&keys.hybrid, &ring, &randomness.seed, packet),
        _ => reply_with_cookie0(params, &ring, suite, &randomness.prefix, packet),
    }
}

fn serves(keys: &Keys, suite: Suite) -> bool {
    match suite {
        Suite::Plain => !keys.plain.is_empty(),
        Suite::Hybrid => !keys.hybrid.is_empty(),
    }
}

/// No packet names its suite. Where the row leaves a choice, the key source decides.
fn suite_of(keys: &Keys, packet: &Packet) -> Suite {
    match row(packet.kind).suites {
        Suites::Plain => Suite::Plain,
        Suites::Hybrid => Suite::Hybrid,
        _ => {
            let plain = serves(keys, Suite::Plain)
                && (!serves(keys, Suite::Hybrid) || has_plain_source(keys, packet));
            if plain { Suite::Plain } else { Suite::Hybrid }
        }
    }
}

/// Whether query 0 names no hybrid identity, or a later query's C0 is the plain suite's.
fn has_plain_source(keys: &Keys, packet: &Packet) -> bool {
    let source = &packet.key_source;
    match row(packet.kind).source {
        KeySource::Identity => find_identity(&keys.hybrid, &key_at(source, 0)).ok().is_none(),
        _ => open_cookie0(&cookie_keys(keys, Suite::Plain), &packet.prefix, source).ok().is_some(),
    }
}

/// Query 0, of either suite and whoever is served.
fn reply_to_query0(
    params: &Params,
    keys: &Keys,
    suite: Suite,
    randomness: &Randomness,
    packet: &Packet,
) -> Result<Vec<u8>, DropReason> {
    let (ring, fresh, source) = (cookie_keys(keys, suite), &randomness.prefix, &packet.key_source);
    let kem_key = match suite {
        Suite::Plain => decapsulate_query(params, &keys.plain, source),
        Suite::Hybrid => hybrid::server::decapsulate_query(params, &keys.hybrid, source),
    }?;
    let key = psk::server_packet_key(&keys.clients, &kem_key, &packet.prefix)
        .ok_or(DropReason::BadQuery)?;
    let body = open_query(packet, &key)?;
    match suite {
        Suite::Plain => {
            let secrets = Secrets { packet_key: key, seed: randomness.seed };
            Ok(seal_reply(&answer_query0(&ring, &secrets, fresh), fresh, Kind::Open, &key))
        }
        Suite::Hybrid => reply_to_open(&keys.hybrid, &ring, fresh, source, &key, &body),
    }
}

/// Any query whose key is in C0, under its suite's cookie keys.
fn reply_with_cookie0(
    params: &Params,
    ring: &CookieKeys,
    suite: Suite,
    fresh: &Prefix,
    packet: &Packet,
) -> Result<Vec<u8>, DropReason> {
    let prefix = &packet.prefix;
    let secrets = open_cookie(ring, prefix, &packet.key_source)?;
    if suite == Suite::Hybrid && exchange_prefix(&secrets) != *prefix {
        return Err(DropReason::BadCookie);
    }
    let body = open_query(packet, &secrets.packet_key)?;
    let answer = match packet.kind {
        Kind::Block(i, j) => Ok(answer_query1(params, ring, &secrets, prefix, i, j, &body)),
        Kind::Piece(p) => answer_query2(params, ring, &secrets, prefix, p, &body),
        Kind::Finish => answer_query3(params, ring, &secrets, fresh, &body),
        Kind::Offer => Ok(answer_offer(&secrets)),
        Kind::Deposit => Ok(answer_deposit(ring, &secrets, prefix, fresh, &body)),
        Kind::Combine => answer_combine(params, ring, &secrets, prefix, fresh, &body),
        _ => Err(DropReason::Malformed),
    }?;
    Ok(seal_reply(&answer, fresh, packet.kind, &secrets.packet_key))
}

/// A request. A keep-alive leaves its ticket unused, and only a message that [`is_delivered`] gets
/// the application's answer.
fn reply_to_request(keys: &Keys, inputs: &Inputs, packet: &Packet) -> Result<Vec<u8>, DropReason> {
    let held = session_keys(keys);
    let request = session::server::open(&held, packet)?;
    if request.message.is_none() {
        return Ok(reply_with(&held, inputs, &request, &Answer::Empty));
    }
    if !session::server::is_own(&request, &inputs.grant) {
        return Ok(reply_with(&held, inputs, &request, &Answer::Elsewhere));
    }
    match &inputs.admission {
        Admission::Fresh => Ok(reply_with(&held, inputs, &request, &inputs.answer)),
        Admission::Working => Err(DropReason::Replay),
        Admission::Kept(kept) => {
            if session::server::fits(&request, kept) {
                Ok(kept.to_vec())
            } else {
                Ok(reply_with(&held, inputs, &request, &Answer::Lost))
            }
        }
        Admission::Lost => Ok(reply_with(&held, inputs, &request, &Answer::Lost)),
        Admission::Forgotten => Ok(reply_with(&held, inputs, &request, &Answer::Forgotten)),
    }
}

fn reply_with(
    held: &session::server::Keys,
    inputs: &Inputs,
    request: &Request,
    answer: &Answer,
) -> Vec<u8> {
    let (cookie_prefix, reply_prefix) = (inputs.cookie_prefix, inputs.randomness.prefix);
    let randomness = session::server::Randomness { cookie_prefix, reply_prefix };
    session::server::reply(held, request, &inputs.grant, &randomness, answer)
}

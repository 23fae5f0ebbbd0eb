//! A health probe that costs a server one small packet.

use super::clock::Clock;
use super::follower::Follower;
use super::sockets::{Sockets, wait_for};
use super::target::Host;
use crate::params::HASH_BYTES;
use crate::record::SignedRecord;
use crate::{Error, ErrorKind, Result, random};
use mctiny_core::client::{Ping, Pong};
use mctiny_core::nonce::Prefix;
use std::net::SocketAddr;
use std::time::Duration;

/// Asks each of `addresses` in turn for the first bytes of the key with this hash, until one answers.
///
/// A server answers if it holds that identity, has its public key's file, and has a cookie key to make
/// exchanges with. The reply is not authenticated, and says nothing of pre-shared keys, of load, or of
/// whether the path carries long datagrams.
pub fn ping(hash: &[u8; HASH_BYTES], addresses: &[SocketAddr], timeout: Duration) -> Result<Pong> {
    ping_any(&[*hash], Host::Fixed(addresses.into()), timeout)
}

/// The same for each identity of a service's record at each of its addresses. It returns the record too.
pub fn ping_service(follower: &Follower, timeout: Duration) -> Result<(SignedRecord, Pong)> {
    let listing = follower.valid_listing()?;
    let pong = ping_any(listing.signed.record().identities, listing.host()?, timeout)?;
    Ok((listing.signed.clone(), pong))
}

fn ping_any(identities: &[[u8; HASH_BYTES]], host: Host, timeout: Duration) -> Result<Pong> {
    let addresses = host.look_up()?;
    if addresses.is_empty() {
        return Err(Error::of(ErrorKind::Unreachable, "the server has no address"));
    }
    let (mut ping, mut sockets) = (Ping::new(identities, &addresses), Sockets::default());
    let (mut clock, mut prefix, mut complaint) = (Clock::new(), Prefix::default(), None);
    while clock.now() < timeout {
        random::fill(&mut prefix)?;
        let query = ping.poll_transmit(clock.now(), &prefix);
        sockets.send(query.as_slice(), |_, cause| complaint = Some(cause));
        wait_for(
            sockets.descriptors(),
            ping.poll_timeout().min(timeout).saturating_sub(clock.now()),
        );
        let mut pong = None;
        sockets.receive(|_, received| match received {
            Ok(datagram) => pong = pong.or(ping.handle_datagram(clock.now(), datagram)),
            Err(cause) => complaint = Some(cause),
        });
        if let Some(pong) = pong {
            return Ok(pong);
        }
    }
    let server = Vec::from_iter(addresses.iter().map(SocketAddr::to_string)).join(" or ");
    let complaint = String::from_iter(complaint.map(|it| format!(" (the network said: {it})")));
    let seconds = timeout.as_secs_f64();
    let text = format_args!(
        "timed out: no reply from {server} in {seconds} s{complaint}; either no server runs there, or \
         it lacks the identity, or it has no valid cookie key, or public/ of its state lacks the \
         key's file, in which case it still serves the clients that have the key"
    );
    Err(Error::of(ErrorKind::Timeout, text))
}

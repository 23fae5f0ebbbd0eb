//! Where a server is looked for.

use super::follower::Follower;
use crate::{Address, Error, ErrorKind, Result, udp};
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread;
use std::time::{Duration, Instant};

/// Addresses past these are not tried: the default timeout ends before their turn.
const MAX_ADDRESSES: usize = 16;
/// How long one of several names is waited for, if another has addresses.
const SLOW_LOOK_UP: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(crate) enum Host {
    Fixed(Vec<SocketAddr>),
    /// Wherever the name leads at each exchange, and where it last led.
    Named(Address, Arc<Mutex<Vec<SocketAddr>>>),
    /// All of these, in order of preference.
    Several(Vec<Host>),
    /// Wherever the newest record of a service says.
    Listed(Follower),
}

impl Host {
    pub fn named(name: Address) -> Host {
        Host::Named(name, Arc::default())
    }

    /// The addresses that there is a route to, each once. It fails if there is a route to none.
    pub fn look_up(self) -> Result<Vec<SocketAddr>> {
        match self {
            Host::Fixed(addresses) => routable(&addresses),
            Host::Named(name, last) => {
                let found = name.resolve();
                routable_or_last(found, &mut last.lock().unwrap_or_else(PoisonError::into_inner))
            }
            Host::Several(hosts) => look_up_all(&hosts),
            Host::Listed(follower) => follower.valid_listing()?.host()?.look_up(),
        }
    }

    /// The same on a thread of its own.
    pub fn look_up_aside(self, tell: impl Fn(Result<Vec<SocketAddr>>) + Clone + Send + 'static) {
        let (thread, answer) = (thread::Builder::new().name("look-up".into()), tell.clone());
        if let Err(cause) = thread.spawn(move || answer(self.look_up())) {
            tell(Err(Error::io("start a thread", cause).with_kind(ErrorKind::OutOfResources)));
        }
    }

    /// Where a name has last led.
    fn last(&self) -> Vec<SocketAddr> {
        match self {
            Host::Named(_, last) => last.lock().unwrap_or_else(PoisonError::into_inner).clone(),
            _ => Vec::new(),
        }
    }
}

/// The hosts take turns, so that one with many addresses crowds out no other.
fn look_up_all(hosts: &[Host]) -> Result<Vec<SocketAddr>> {
    let (sender, results) = mpsc::channel();
    for (place, (host, sender)) in hosts.iter().zip(vec![sender; hosts.len()]).enumerate() {
        host.clone().look_up_aside(move |found| _ = sender.send((place, found)));
    }
    let (mut found, mut failure) = (Vec::from_iter(hosts.iter().map(Host::last)), None);
    let end = Instant::now() + SLOW_LOOK_UP;
    while let Some((place, result)) = match found.iter().all(Vec::is_empty) {
        true => results.recv().ok(),
        false => results.recv_timeout(end.saturating_duration_since(Instant::now())).ok(),
    } {
        found[place] = result.map_err(|fault| failure = Some(fault)).unwrap_or_default();
    }
    let of_rank = |rank| found.iter().filter_map(move |all: &Vec<_>| all.get(rank).copied());
    let all = Vec::from_iter((0..MAX_ADDRESSES).flat_map(of_rank));
    failure.filter(|_| all.is_empty()).map_or_else(|| routable(&all), Err)
}

/// All of a name's addresses are kept for when its resolver fails, since by then the routes may be others.
fn routable_or_last(
    found: Result<Vec<SocketAddr>>,
    last: &mut Vec<SocketAddr>,
) -> Result<Vec<SocketAddr>> {
    match found {
        Ok(found) => *last = found,
        Err(fault) if last.is_empty() => return Err(fault),
        Err(_) => {}
    }
    routable(last)
}

fn routable(addresses: &[SocketAddr]) -> Result<Vec<SocketAddr>> {
    let (mut usable, mut failure) = (Vec::new(), None);
    for &address in addresses {
        if usable.len() < MAX_ADDRESSES && !usable.contains(&address) {
            match udp::connect(address) {
                Ok(_) => usable.push(address),
                Err(cause) => failure = Some(Error::io(format_args!("send to {address}"), cause)),
            }
        }
    }
    failure.filter(|_| usable.is_empty()).map_or(Ok(usable), |it| Err(it.of_network()))
}

#[test]
fn an_address_without_a_route_is_passed_over_and_kept_for_when_the_resolver_fails() {
    // No socket can be connected to a link-local address without its zone.
    let [routed, other] = ["127.0.0.1:7", "[fe80::1]:7"].map(|it| it.parse().unwrap());
    let (last, failed) = (&mut Vec::new(), Err(Error::new("no resolver")));
    assert_eq!(routable_or_last(failed.clone(), last), failed);
    for found in [Ok(vec![other, routed]), failed] {
        assert_eq!(
            (routable_or_last(found, last), &last[..]),
            (Ok(vec![routed]), &[other, routed][..])
        );
    }
}

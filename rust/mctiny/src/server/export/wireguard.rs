//! A WireGuard interface as the place that keys go to.

use super::queue::Exported;
use super::roster::Roster;
use super::store::{Store, Trouble};
use crate::peers::Peers;
use crate::server::clients::Version;
use crate::server::time::Every;
use crate::server::{Listeners, Server};
use crate::wireguard::{Interface, Link, MAX_LIFE, Peer, Way, rule_past};
use crate::{Error, Result, memory, udp};
use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::{Duration, SystemTime};

const ROUTE_INTERVAL: Duration = Duration::from_secs(5);
/// Addresses that only a default route leads to. Nothing is sent to them.
const FAR_AWAY: [IpAddr; 2] = [
    IpAddr::V4(Ipv4Addr::new(192, 0, 2, 1)),
    IpAddr::V6(Ipv6Addr::new(0x2001, 0xdb8, 0, 0, 0, 0, 0, 1)),
];
/// A file's date is too coarse to show a second change this soon after the first.
const SETTLING_SECONDS: i128 = 2;
/// So many are read again in a tick, so that no key waits for all of them.
const RECORDS_IN_A_TICK: usize = 2048;
/// How many records that cannot be read are named at a time.
const FAULTS_SHOWN: usize = 8;

/// The helper, and what it takes to ask it about the server's replies.
pub struct Keying {
    link: Link,
    /// That of the server's sockets.
    mark: u32,
}

impl Listeners {
    /// Reaches the interface's helper, and has replies routed as the interface's own packets are, and
    /// so past it. That takes a right which the server is about to give up. If it has none, it finds out
    /// whether one was needed.
    pub(crate) fn bypass(&self, interface: &Interface) -> Result<Keying> {
        let mut link = Link::open(interface)?;
        let mark = link.mark()?;
        let set = |socket| udp::set_mark(socket, mark).is_ok();
        let is_marked = mark != 0 && self.sockets.iter().flatten().all(set);
        Ok(Keying { link, mark: if is_marked { mark } else { 0 } })
    }
}

impl Keying {
    /// Shuts out each enrolled or revoked device at once, and from then on gives the interface their keys.
    pub fn attach(self, server: &mut Server) -> Result<()> {
        let Keying { link, mark } = self;
        let exporter = server.exporter.as_mut().expect("its options have it export keys");
        let roster = &exporter.roster;
        let mut store = WireGuard {
            link,
            mark,
            addresses: server.addresses.clone(),
            user: rustix::process::geteuid().as_raw(),
            is_only_store: exporter.stores.is_empty(),
            records: Peers::at(roster.folder()),
            records_version: None,
            peers: BTreeMap::new(),
            unread: memory::unlocked(|| roster.clients().map(String::from).collect()),
            backlog: Vec::new(),
            faults: BTreeMap::new(),
            to_shut_out: BTreeSet::new(),
            route_timer: Every::new(ROUTE_INTERVAL),
            route_warning: None,
        };
        memory::unlocked(|| {
            let revoked = store.records.revoked_wireguard_keys(|it| roster.mark(it).is_some());
            revoked.map(|keys| store.to_shut_out.extend(keys.iter().map(|key| key.0)))
        })?;
        store.upkeep(roster, &mut Vec::new())?;
        exporter.stores.push(Box::new(store));
        Ok(())
    }
}

struct WireGuard {
    link: Link,
    mark: u32,
    addresses: Vec<SocketAddr>,
    user: u32,
    /// Otherwise a client needs no WireGuard key.
    is_only_store: bool,
    records: Peers,
    /// That of their folder when the backlog was made, if it had settled by then.
    records_version: Option<Version>,
    /// Those of the clients that are served. A revoked client's record may be gone already.
    peers: BTreeMap<String, Peer>,
    /// The clients that have just come, and those whose records may have changed.
    unread: BTreeSet<String>,
    backlog: Vec<String>,
    faults: BTreeMap<String, Error>,
    to_shut_out: BTreeSet<Peer>,
    route_timer: Every,
    route_warning: Option<Error>,
}

impl WireGuard {
    /// If the client's record has changed, the old peer and the new one are both to be shut out.
    fn read_record(&mut self, client: &str) -> Result<Option<Peer>> {
        memory::unlocked(|| {
            self.faults.remove(client);
            let record = self.records.wireguard_key(client);
            let record = record.inspect_err(|it| _ = self.faults.insert(client.into(), it.clone()));
            let new = record?.map(|key| key.0);
            let old = match new {
                Some(new) => self.peers.insert(client.into(), new),
                None => self.peers.remove(client),
            };
            self.to_shut_out.extend([old, new].into_iter().flatten().filter(|_| old != new));
            Ok(new)
        })
    }

    fn follow_records(&mut self, roster: &Roster) {
        let found = Version::with_time(roster.folder(), Peers::WIREGUARD);
        let version = found.map(|(version, _)| version);
        if version != self.records_version && self.backlog.is_empty() {
            let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
            let is_settled = |changed: i128| (i128::from(now) - changed).abs() > SETTLING_SECONDS;
            self.records_version = found.filter(|it| is_settled(it.1)).map(|it| it.0);
            self.backlog = memory::unlocked(|| roster.clients().map(String::from).collect());
        }
        let share = self.backlog.split_off(self.backlog.len().saturating_sub(RECORDS_IN_A_TICK));
        let due = take(&mut self.unread).into_iter().chain(share);
        due.filter(|it| roster.mark(it).is_some()).for_each(|it| _ = self.read_record(&it));
    }

    fn shut_out(&mut self) -> Result<()> {
        while let Some(&peer) = self.to_shut_out.first() {
            self.link.shut_out(peer)?;
            self.to_shut_out.remove(&peer);
        }
        Ok(())
    }

    /// The warning, if a reply to this address would go into the interface.
    fn misrouting(&mut self, to: IpAddr, whom: &str) -> Option<Error> {
        let (mark, user, to) = (self.mark, self.user, SocketAddr::new(to, 1));
        let leads_inside = |&&from: &&SocketAddr| {
            from.is_ipv4() == to.is_ipv4()
                && !from.ip().is_loopback()
                && self.link.leads_inside(Way { from, to, mark, user }) == Ok(true)
        };
        let from = self.addresses.iter().find(leads_inside)?;
        let (interface, rule) = (&self.link.interface, rule_past(to, "sport", from.port()));
        Some(Error::new(format_args!(
            "replies to {whom} are routed into {interface}, which needs them for its keys; have \
             clients use an address outside the tunnel, and once {interface} is up, run `{rule}`"
        )))
    }
}

impl Store for WireGuard {
    fn enrol(&mut self, client: &str) {
        self.unread.insert(client.into());
    }

    fn revoke(&mut self, client: &str) {
        self.to_shut_out.extend(self.peers.remove(client));
        self.faults.remove(client);
    }

    fn upkeep(&mut self, roster: &Roster, warnings: &mut Vec<Error>) -> Result<()> {
        // A revocation does not wait for many records to be read.
        let revoked = self.shut_out();
        self.follow_records(roster);
        warnings.extend(self.faults.values().take(FAULTS_SHOWN).cloned());
        if self.route_timer.is_due() {
            let whom = "clients beyond the local networks";
            self.route_warning = FAR_AWAY.into_iter().find_map(|to| self.misrouting(to, whom));
        }
        warnings.extend(self.route_warning.clone());
        revoked.and_then(|()| self.shut_out())
    }

    fn put(&mut self, exported: &Exported, warn: &dyn Fn(&Error)) -> Result<(), Trouble> {
        let Exported { client, key, since, life, source, .. } = exported;
        let Some(peer) = self.read_record(client).map_err(Trouble::OfClient)? else {
            let fault = Error::new("no WireGuard key is recorded for that device")
                .advise("give it one with `mctiny peer set`");
            return if self.is_only_store { Err(Trouble::OfClient(fault)) } else { Ok(()) };
        };
        let until = *since + MAX_LIFE.min(*life);
        self.shut_out().and_then(|()| self.link.set(peer, key, until)).map_err(Trouble::OfStore)?;
        self.misrouting(*source, client).iter().for_each(warn);
        Ok(())
    }

    fn fatal_fault(&self) -> Option<Error> {
        self.link.require_helper().err()
    }
}

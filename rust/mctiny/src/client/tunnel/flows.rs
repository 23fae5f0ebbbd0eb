//! A client's flows: one for each source of the datagrams that come to a listener.

use crate::tunnel::FLOW_TIMEOUT;
use mctiny_tunnel::{Protocol, Reset, Shortage, StreamId, Tunnel};
use std::collections::{HashMap, VecDeque};
use std::io::ErrorKind;
use std::net::{SocketAddr, UdpSocket};
use std::time::Instant;

/// Beyond so many flows, each newcomer has two others looked at. A program that takes a new port for
/// each query would otherwise reach the limit with flows that nobody listens to any more.
const FEW: usize = 128;

/// The place of a listener, and the address that sends to it.
pub type Source = (usize, SocketAddr);

struct Flow {
    source: Source,
    is_local: bool,
    used: Instant,
}

#[derive(Default)]
pub struct Flows {
    by_source: HashMap<Source, StreamId>,
    all: HashMap<StreamId, Flow>,
    /// The order in which they are looked at. It may name some that are gone.
    turns: VecDeque<StreamId>,
    /// Whether the server has refused one. Its limit may be under [`FEW`], or shared with other tunnels.
    is_short_of_room: bool,
}

impl Flows {
    /// The source's flow, which is opened if it has none. `listener` is where its datagram has come to.
    pub fn of(
        &mut self,
        tunnel: &mut Tunnel,
        now: Instant,
        source: Source,
        (listener, name): (SocketAddr, &str),
    ) -> Result<StreamId, Shortage> {
        if let Some(&id) = self.by_source.get(&source) {
            self.source_of(id, now);
            return Ok(id);
        }
        if self.is_short_of_room || self.turns.len() >= FEW {
            self.review(tunnel, now, 2, true);
        }
        let id = tunnel.open(now, Protocol::Udp, name)?;
        let is_local = source.1.ip().is_loopback() || source.1.ip() == listener.ip();
        self.by_source.insert(source, id);
        self.all.insert(id, Flow { source, is_local, used: now });
        self.turns.push_back(id);
        Ok(id)
    }

    /// It counts as a use of the flow.
    pub fn source_of(&mut self, id: StreamId, now: Instant) -> Option<Source> {
        let flow = self.all.get_mut(&id)?;
        flow.used = now;
        Some(flow.source)
    }

    pub fn end(&mut self, tunnel: &mut Tunnel, id: StreamId) {
        self.all.remove(&id).inspect(|flow| _ = self.by_source.remove(&flow.source));
        tunnel.release(id, Some(Reset::Aborted));
    }

    /// Hears that the server is at its limit. From now on, no flow is kept long after its source has gone.
    pub fn make_room(&mut self, tunnel: &mut Tunnel, now: Instant) {
        if !std::mem::replace(&mut self.is_short_of_room, true) {
            self.review(tunnel, now, self.turns.len(), true);
        }
    }

    /// Ends each that has been idle for too long, unless its source is known to be still there.
    pub fn expire(&mut self, tunnel: &mut Tunnel, now: Instant) {
        self.review(tunnel, now, self.turns.len(), false);
    }

    fn review(&mut self, tunnel: &mut Tunnel, now: Instant, count: usize, is_crowded: bool) {
        for _ in 0..count {
            let Some(id) = self.turns.pop_front() else { break };
            let Some(flow) = self.all.get_mut(&id) else { continue };
            let is_idle = now - flow.used >= FLOW_TIMEOUT;
            match (flow.is_local && (is_idle || is_crowded))
                .then(|| is_bound(flow.source.1))
                .flatten()
            {
                Some(true) if is_idle => flow.used = now,
                is_bound if is_idle || is_bound == Some(false) => {
                    self.end(tunnel, id);
                    continue;
                }
                _ => {}
            }
            self.turns.push_back(id);
        }
    }
}

/// Whether a socket of this machine has that address, if that can be told.
fn is_bound(address: SocketAddr) -> Option<bool> {
    match UdpSocket::bind(address) {
        Ok(_) => Some(false),
        Err(cause) => (cause.kind() == ErrorKind::AddrInUse).then_some(true),
    }
}

#[test]
fn a_flow_lasts_while_its_source_does_and_otherwise_for_two_minutes() {
    use mctiny_tunnel::{Keeper, Limits};
    let now = Instant::now();
    let mut keeper = Keeper::new(Limits::CLIENT, FLOW_TIMEOUT, now);
    let (flows, listener) = (&mut Flows::default(), "127.0.0.1:53".parse().unwrap());
    let live = UdpSocket::bind("127.0.0.1:0").unwrap();
    let mut open = |source| flows.of(&mut keeper.tunnel, now, (0, source), (listener, "")).unwrap();
    let [live, remote] =
        [live.local_addr().unwrap(), "192.0.2.1:5".parse().unwrap()].map(&mut open);
    // No other test uses this address, so each of these ports stays closed.
    (0..10 * FEW as u16).for_each(|port| _ = open(([127, 3, 1, 4], 2000 + port).into()));
    assert!(flows.all.len() <= FEW + 2, "{}", flows.all.len());
    flows.expire(&mut keeper.tunnel, now + FLOW_TIMEOUT / 2);
    assert!(flows.all.contains_key(&remote));
    flows.expire(&mut keeper.tunnel, now + FLOW_TIMEOUT);
    assert_eq!(Vec::from_iter(flows.by_source.values().copied()), [live]);
}

//! Any number of tunnels to a real server, from any loopback addresses, for the cost of one exchange.

use crate::{PATIENCE, State, Wire};
use mctiny::client::{self, DEFAULT_RENEWAL, Options};
use mctiny::{Backend, random};
use mctiny_core::client::Channel;
use mctiny_core::session::{Answer, ORDER_ID, datagram_limit};
use mctiny_tunnel::packet::Packet;
use mctiny_tunnel::{
    Incoming, Keeper, Limits, Outgoing, Protocol, Reset, Side, Trouble, Tunnel, Workspace,
};
use std::net::{Ipv4Addr, SocketAddr};
use std::time::{Duration, Instant};

/// One session, which orders them all. Its server must have no pre-shared key.
pub struct Crowd {
    server: SocketAddr,
    channel: Channel,
    /// The longest datagram, and the cookie interval.
    terms: (usize, Duration),
    work: Workspace,
    packets: Outgoing,
}

/// A tunnel that the server has granted. It does nothing unless its crowd drives it.
pub struct Member {
    keeper: Keeper,
    wire: Wire,
}

impl Crowd {
    pub fn new(state: &State, server: SocketAddr) -> Crowd {
        let (params, key) = (state.params, state.public_identity());
        let exchange = client::exchange(&key, &[server], &Options::new(params), drop).unwrap();
        let mut channel = Channel::new(params, key.suite(), Backend::best()).unwrap();
        channel.start(Duration::ZERO, &exchange.session, None);
        let interval = Duration::from_secs(params.cookie_interval.into());
        let (terms, packets) =
            ((datagram_limit(params, key.suite()), interval), Default::default());
        Crowd { server, channel, terms, work: Workspace::new(Backend::best()).unwrap(), packets }
    }

    /// Asks for a tunnel as the client at `source`.
    pub fn order(&mut self, source: Ipv4Addr) -> Result<Member, Trouble> {
        let (now, wire) = (Instant::now(), Wire::between(source.into(), self.server));
        let mut keeper = Keeper::new(Limits::CLIENT, DEFAULT_RENEWAL, now);
        keeper.handle_exchange(now, self.terms.0, self.terms.1);
        let order = keeper.poll_order(now, random::secret().unwrap()).expect("an order is due");
        // This brings a ticket that can carry a message, however long the last has lain.
        self.ask(&wire, None);
        let verdict = self.ask(&wire, Some(order.expose()));
        keeper.handle_reply(&mut self.work, Instant::now(), verdict.as_deref())?;
        Ok(Member { keeper, wire })
    }

    fn ask(&mut self, wire: &Wire, order: Option<&[u8]>) -> Option<Vec<u8>> {
        let (mut prefix, message) = ([0; _], order.map(|it| (&ORDER_ID, it)));
        random::fill(&mut prefix).unwrap();
        wire.send(&self.channel.request(Duration::ZERO, &prefix, message, 0).unwrap().1);
        let reply =
            std::iter::repeat_with(|| wire.receive()).find_map(|it| self.channel.receive(&it));
        if let Answer::Message(verdict) = reply?.answer() { Some(verdict.into()) } else { None }
    }

    /// Sends a datagram in a flow of its own to the unnamed UDP service, and returns the first reply.
    pub fn ask_through(&mut self, member: &mut Member, datagram: &[u8]) -> Vec<u8> {
        let tunnel = &mut member.keeper.tunnel;
        let flow = tunnel.open(Instant::now(), Protocol::Udp, "").unwrap();
        assert!(tunnel.send(flow, datagram));
        let reply = self.drive(member, |tunnel| match tunnel.read(flow) {
            Incoming::Data(reply) => Some(reply.to_vec()),
            _ => None,
        });
        member.keeper.tunnel.release(flow, Some(Reset::Aborted));
        self.drive(member, |tunnel| tunnel.is_idle().then_some(()));
        reply
    }

    /// Closes its tunnel.
    pub fn dismiss(&mut self, mut member: Member) {
        self.drive(&mut member, |tunnel| tunnel.is_ready().then_some(()));
        member.keeper.tunnel.close(Instant::now());
        self.drive(&mut member, |_| Some(()));
    }

    fn drive<T>(&mut self, member: &mut Member, goal: impl Fn(&mut Tunnel) -> Option<T>) -> T {
        let (tunnel, work, start) = (&mut member.keeper.tunnel, &mut self.work, Instant::now());
        loop {
            let now = Instant::now();
            tunnel.handle_timeout(work, now);
            while tunnel.poll_event(now).is_some() {}
            while tunnel.poll_transmit(work, now, &mut self.packets).is_some() {
                self.packets.iter().for_each(|packet| member.wire.send(packet));
            }
            if let Some(outcome) = goal(tunnel) {
                return outcome;
            }
            assert!(tunnel.ending().is_none() && now - start < PATIENCE, "{:?}", tunnel.ending());
            let datagram = member.wire.receive_within(5).unwrap_or_default();
            let packet = Packet::parse(&datagram, Side::Server);
            tunnel.receive(work, Instant::now(), self.server, packet.as_slice());
        }
    }
}

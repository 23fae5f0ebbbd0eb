//! The real programs again, all at once, on a path that loses and reorders packets, behind a NAT that
//! keeps changing its ports, and for as long as it takes each tunnel to be renewed.

use crate::coap::{Coap, Observer};
use crate::dns::Dnsmasq;
use crate::mqtt::Broker;
use crate::ssh::Login;
use crate::web::Nginx;
use crate::*;
use mctiny_testkit::link::Faults;
use mctiny_testkit::relay::{self, Packet};
use mctiny_testkit::sshd::Sshd;
use mctiny_tunnel::Side;
use mctiny_tunnel::keys::Id;
use std::collections::{HashMap, HashSet};
use std::net::Ipv4Addr;
use std::sync::Mutex;

/// The tunnel's packets that a client sends from one port.
const PACKETS_PER_PORT: usize = 200;

#[derive(Default)]
struct Mapping {
    packets: usize,
    /// Those that the server has sent under. Within a cookie interval, only a renewal brings a second.
    ids: HashSet<Id>,
}

impl Mapping {
    fn changes(&self) -> usize {
        self.packets / PACKETS_PER_PORT
    }
}

/// By the client's port. A relay has a socket for each address that it takes for a client's, so this
/// puts the number of changes in the place of the host.
#[derive(Default)]
struct Nat(Mutex<HashMap<u16, Mapping>>);

impl Nat {
    fn pass(&self, mut packet: Packet) -> Option<Packet> {
        let (mut all, port) = (self.0.lock().unwrap(), packet.client.port());
        let mapping = all.entry(port).or_default();
        let sender = if packet.is_reply { Side::Server } else { Side::Client };
        let id = mctiny_tunnel::packet::Packet::parse(&packet.bytes, sender).map(|it| it.id);
        mapping.packets += usize::from(id.is_some() && !packet.is_reply);
        let outer = SocketAddr::from((Ipv4Addr::from_bits(mapping.changes() as u32), port));
        if !packet.is_reply {
            return Some(Packet { client: outer, ..packet });
        }
        mapping.ids.extend(id);
        let to = std::mem::replace(&mut packet.client, (Ipv4Addr::LOCALHOST, port).into());
        (to == outer).then_some(packet)
    }

    /// Whether a tunnel has been renewed, and has had three ports.
    fn has_seen_all(&self) -> bool {
        self.0.lock().unwrap().values().any(|it| it.ids.len() > 1 && it.changes() > 1)
    }

    /// Repeats `round` until then, and once more.
    fn repeat(&self, mut round: impl FnMut(usize)) {
        let start = Instant::now();
        for number in 0.. {
            let is_last = self.has_seen_all();
            round(number);
            if is_last {
                return;
            }
            assert!(start.elapsed() < 2 * PATIENCE, "no renewal, or no change of port");
            thread::sleep(ms(300));
        }
    }
}

/// Runs `client` with the address at which a new such path to `server` starts.
fn on_rough_path(server: SocketAddr, seed: u64, client: impl FnOnce(SocketAddr, &Nat)) {
    let faults = Faults { jitter: ms(3), ..Faults::round_trip(6).with_loss(0.05) };
    let nat = Nat::default();
    relay::impaired(server, faults, seed, |lossy| {
        relay::through(lossy, |packet| nat.pass(packet), |start| client(start, &nat));
    });
}

/// What needs `--stdio`, and so a tunnel of its own.
fn log_in_and_copy(sshd: &Sshd) {
    let gateway = Gateway::new(&format!("--forward tcp://{}", sshd.address));
    on_rough_path(gateway.server.address, 1, |path, nat| {
        let proxy = gateway.client_command(path, "--stdio --renewal 10");
        let login = Login::start(sshd, &proxy);
        nat.repeat(|round| login.assert_carries(round, 100));
        login.finish();
    });
}

#[test]
fn transfers_stay_whole_through_loss_reordering_a_renewal_and_changes_of_address() {
    let (sshd, nginx, broker) = (Sshd::start(), Nginx::start("", ""), Broker::start());
    let (dnsmasq, coap, own) = (Dnsmasq::start(), Coap::start(), BackEnds::new());
    let (mut forward, mut listen) = (own.flags(), format!("{LISTEN} --renewal 10"));
    let services = [
        nginx.as_ref().map(|it| ("web=tcp://", it.address)),
        broker.as_ref().map(|it| ("mqtt=tcp://", it.address)),
        coap.as_ref().map(|it| ("coap=", it.address)),
    ];
    let flags = services.into_iter().flatten().map(|(prefix, address)| {
        [format!("--forward {prefix}{address}"), format!("--listen {prefix}127.0.0.1:0")]
    });
    for [servers, clients] in flags.chain(dnsmasq.as_ref().map(Dnsmasq::flags)) {
        (forward, listen) = (format!("{forward} {servers}"), format!("{listen} {clients}"));
    }
    let gateway = Gateway::new(&forward);

    on_rough_path(gateway.server.address, 0, |path, nat| {
        let client = gateway.client_by(path, &listen);
        thread::scope(|scope| {
            scope.spawn(|| sshd.iter().for_each(log_in_and_copy));
            scope.spawn(|| {
                let Some(nginx) = &nginx else { return };
                nat.repeat(|round| nginx.assert_serves(client.at("web=tcp://"), round, 200_000));
            });
            scope.spawn(|| {
                let Some(broker) = &broker else { return };
                let entrance = client.at("mqtt=tcp://");
                let subscriber = broker.subscriber(entrance);
                nat.repeat(|round| broker.assert_delivers(entrance, &subscriber, round, 20_000));
            });
            scope.spawn(|| dnsmasq.iter().for_each(|it| nat.repeat(|_| it.assert_answers())));
            scope.spawn(|| {
                let Some(_) = &coap else { return };
                let observer = Observer::start(client.at("coap="));
                nat.repeat(|round| {
                    coap::assert_stores(client.at("coap="), round, 5000);
                    observer.assert_is_told(round);
                });
            });
            let ([near, far], wire) = (own.connection(&client), Wire::to(client.udp()));
            let source = own.assert_flows(&wire);
            nat.repeat(|round| {
                assert_passes(&near, &far, &noise(round, 30_000));
                wire.send(&noise(round, 65_507));
                let (message, from) = own.udp.receive();
                assert_whole(&message, &noise(round, 65_507));
                assert_eq!(from, source);
            });
        });
        assert!(gateway.server.count("exchange finished") > 1);
        assert_eq!(client.count("tunnel open"), 1, "{}", client.log());
    });
}

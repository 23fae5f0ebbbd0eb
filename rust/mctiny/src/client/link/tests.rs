//! Changes of route, which a test cannot make from outside.

use super::*;
use crate::server::Server;
use crate::state::{self, Rotation, Settings, StateDir};
use crate::{Backend, key_file, params};
use std::sync::atomic::Ordering::Relaxed;

#[test]
fn a_ticket_is_never_sent_from_two_addresses() {
    let (folder, params) = (tempfile::tempdir().unwrap(), &params::SETS[0]);
    let path = folder.path().join("state");
    let key = state::create(
        crate::Suite::Plain,
        &path,
        &Settings { params, rotation: Rotation::Fresh },
        &state::CookiePlace::Inside,
    )
    .unwrap();
    let (_, key) = key_file::read_public_key(&key, None).unwrap();
    let state = StateDir::open(&path).unwrap();
    let mut server = Server::bind(&state, "127.0.0.1", 0, Backend::best(), drop).unwrap();
    let (address, stop) = (server.local_addr(), AtomicBool::new(false));
    let (mut link, mut outcome) = std::thread::scope(|scope| {
        scope.spawn(|| server.run(&stop, |_| ()));
        let link = Link::<()>::open(&key, Target::fixed(&[address]), &Options::new(params), &stop);
        let both =
            link.and_then(|link| Ok((link.renewal.peer.exchange(Start::First, &stop)?, link)));
        stop.store(true, Relaxed);
        both.map(|(outcome, link)| (link, outcome)).unwrap()
    });
    link.follow_route(Duration::ZERO);
    assert!(link.channel.is_live());

    // An unconnected socket has another source than the route now gives.
    link.socket = UdpSocket::bind("0.0.0.0:0").ok();
    link.follow_route(TICK);
    assert!(!link.channel.is_live());
    assert_eq!(link.socket.as_ref().and_then(udp::source), Some(address.ip()));

    link.start(TICK, &outcome);
    assert!(link.channel.is_live());
    outcome.source = Some([192, 0, 2, 1].into());
    link.start(TICK, &outcome);
    assert!(!link.channel.is_live());
}

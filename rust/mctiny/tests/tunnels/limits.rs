//! At each limit the newcomer is refused and logged, others go on, and room that is freed is used.

use crate::*;
use mctiny_testkit::crowd::Crowd;
use mctiny_tunnel::Trouble;
use std::net::Ipv4Addr;

#[test]
fn a_client_has_64_tunnels_and_all_have_1024() {
    let back_ends = BackEnds::new();
    let gateway = Gateway::new(&back_ends.flags());
    let (server, mut crowd) = (&gateway.server, Crowd::new(&gateway.state, gateway.server.address));
    let mut members = Vec::from_iter((0..640).map_while(|_| crowd.order(Ipv4Addr::LOCALHOST).ok()));
    assert_eq!(members.len(), 64);
    server.logged("refused a client: the limit of 64 tunnels for one client is reached", 0);
    for _ in 64..640 {
        assert_eq!(crowd.order(Ipv4Addr::LOCALHOST).err(), Some(Trouble::Full));
    }

    let client = Entrance::of(gateway.client_command(server.address, LISTEN));
    client.logged("the server is at its limit of tunnels", 0);
    let mut other = crowd.order([127, 0, 0, 2].into()).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| back_ends.udp.answer(b"answer"));
        assert_eq!(crowd.ask_through(&mut other, b"question"), b"answer");
    });
    crowd.dismiss(members.pop().unwrap());
    client.logged("tunnel open to ", 0);
    let ends = back_ends.connection(&client);

    // A tunnel whose handshake never comes ends after 30 s, so a slow machine may be granted more.
    let sources = (0..).map(|number| Ipv4Addr::from_bits(0x7f00_0100 + number / 64));
    let more = sources.take(10_240).map_while(|source| crowd.order(source).ok()).count();
    assert!((1024 - 65..10_240).contains(&more), "{more}");
    eventually(|| {
        let _ = crowd.order([127, 0, 0, 3].into());
        (server.count("the limit of 1024 tunnels in all is reached") > 0).then_some(())
    })
    .expect("a line in the log");
    assert_talks(&ends);
    crowd.dismiss(other);
    wait_until(|| crowd.order([127, 0, 0, 4].into()).is_ok());
}

/// A server with few descriptors, and how many streams and flows it then gives one client.
fn cramped(back_ends: &BackEnds) -> (Gateway, [usize; 2]) {
    let (state, mut command) = with_names("127.0.0.1", &back_ends.flags());
    command.arg("--metrics").arg(state.beside("metrics"));
    let gateway = Gateway::by(state, after_shell("ulimit -n 400", &command));
    let line = gateway.server.logged("room for 1024 tunnels, ", 0);
    let shares =
        line.split(' ').filter_map(|word| word.parse::<usize>().ok()).map(|it| it.div_ceil(4));
    (gateway, Vec::from_iter(shares).try_into().unwrap())
}

#[test]
fn a_client_at_its_limit_of_streams_harms_no_other_and_recovers() {
    let back_ends = BackEnds::new();
    let (gateway, [limit, _]) = cramped(&back_ends);
    let [roof, cellar] = ["roof", "cellar"].map(|name| gateway.client(&named(&gateway, name)));
    let held = Vec::from_iter((0..limit).map(|_| back_ends.connection(&roof)));
    (0..9 * limit).for_each(|_| assert_is_turned_away(roof.tcp()));
    let line =
        format!("refused client roof: the limit of {limit} streams for one client is reached");
    gateway.server.logged(&line, 0);
    roof.logged("the server is at its limit", 0);

    back_ends.assert_reached_by(&cellar);
    back_ends.assert_flows(&Wire::to(roof.udp()));
    held.iter().for_each(assert_talks);
    for [near, far] in held {
        reset(near);
        assert_is_reset(far);
    }
    // The server has its last acknowledgements by the time that this has been there and back.
    back_ends.assert_flows(&Wire::to(roof.udp()));
    back_ends.connection(&roof);

    gateway.server.stop();
    let metrics = fs::read_to_string(gateway.state.beside("metrics")).unwrap();
    assert_says(&metrics, &[&format!("mctiny_tunnel_refusals_total {}\n", 9 * limit)]);
}

#[test]
fn a_client_at_its_limit_of_flows_harms_no_other_and_recovers() {
    let back_ends = BackEnds::new();
    let (gateway, [_, limit]) = cramped(&back_ends);
    let [roof, cellar] = ["roof", "cellar"].map(|name| gateway.client(&named(&gateway, name)));
    let address = roof.udp();
    let held = Vec::from_iter((0..limit).map(|_| Wire::to(address)));
    let sources = Vec::from_iter(held.iter().map(|wire| back_ends.assert_flows(wire)));
    (0..9 * limit).for_each(|_| Wire::to(address).send(b"refused"));
    let line = format!("refused client roof: the limit of {limit} flows for one client is reached");
    gateway.server.logged(&line, 0);
    roof.logged("the server is at its limit", 0);

    // The back end would hear a refused datagram before any of these.
    back_ends.assert_reached_by(&cellar);
    back_ends.connection(&roof);
    assert_eq!(Vec::from_iter(held.iter().map(|wire| back_ends.assert_flows(wire))), sources);

    drop(held);
    let wire = Wire::to(address);
    let heard = eventually(|| {
        wire.send(b"again");
        back_ends.udp.receive_within(100).filter(|(message, _)| message == b"again")
    });
    assert!(heard.is_some(), "flows whose sources are gone still take all the room");
}

#[test]
fn too_few_file_descriptors_are_refused_at_the_start() {
    let (state, back_ends) = (State::master(&[]), BackEnds::new());
    let command = Gateway::command(&state, "127.0.0.1", &back_ends.flags());
    fails(after_shell("ulimit -n 48", &command), &["open files", "ulimit -n"]);
}

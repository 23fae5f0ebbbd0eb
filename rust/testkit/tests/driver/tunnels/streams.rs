//! What streams and flows deliver, and how soon.

use super::{Duplex, seconds};
use mctiny_testkit::link::{Faults, ms};
use mctiny_testkit::tunnels::Tunnels;
use mctiny_tunnel::{
    Ending, Incoming, MAX_FLOW_DATAGRAM_BYTES, Protocol, Reset, Resource, Trouble,
};

#[test]
fn transfers_stay_whole_through_loss_reordering_and_copies_on_links_of_any_width() {
    for (seed, limit) in (0..).zip([1232, 1231, 680, 333]) {
        let faults =
            Faults { jitter: ms(15), duplication: 0.05, ..Faults::round_trip(40).with_loss(0.05) };
        let mut pair = Tunnels::new(faults, limit, seed);
        let mut both = [0, 1].map(|place| {
            let stream = Duplex::open(&mut pair, place, [150_000, 100_000]);
            assert!(pair.run(seconds(60), |pair| pair.accepted.len() > place));
            stream
        });
        assert!(
            pair.run(seconds(900), |pair| both
                .iter_mut()
                .fold(true, |all, it| it.pump(pair) & all))
        );
        both.iter().for_each(|stream| stream.release(&mut pair));
        assert!(pair.run(seconds(60), |pair| pair.keeper.tunnel.is_idle()));
        assert_eq!(pair.recording.iter().map(|it| it.packet.len()).max(), Some(limit));
        assert!(pair.troubles.is_empty() && pair.links[0].mishaps.iter().all(|&count| count > 0));
    }
}

#[test]
fn a_new_streams_first_reply_takes_one_round_trip() {
    let mut pair = Tunnels::open(100);
    let (start, mut stream) = (pair.time, Duplex::open(&mut pair, 0, [1000, 1000]));
    assert!(pair.run(seconds(1), |pair| stream.pump(pair)));
    assert_eq!(pair.time - start, ms(100));
}

#[test]
fn the_windows_grow_until_a_long_path_is_full_and_a_slow_one_gets_no_more_than_it_needs() {
    for (megabits, bytes, most_lent) in [(100.0, 40 << 20, 24 << 20), (0.1, 400_000, 0)] {
        let faults = Faults::round_trip(100).with_queue(megabits, ms(200));
        let mut pair = Tunnels::new(faults, 1232, 0);
        let mut stream = Duplex::open(&mut pair, 0, [bytes, 0]);
        assert!(pair.run(seconds(100), |pair| stream.pump(pair)));
        let least = 8.0 * bytes as f64 / (megabits * 1e6);
        assert!(pair.time.as_secs_f64() < 1.25 * least + 1.5, "{:?} for {least} s", pair.time);
        assert!(pair.hub.quota().lent(Resource::Bytes) <= most_lent);
    }
}

#[test]
fn losing_half_of_a_full_window_ends_nothing() {
    let mut pair = Tunnels::open(100);
    let mut stream = Duplex::open(&mut pair, 0, [usize::MAX, 0]);
    let run_to = |pair: &mut Tunnels, stream: &mut Duplex, bytes| {
        assert!(pair.run(seconds(600), |pair| stream.pump(pair) || stream.up.read > bytes));
    };
    run_to(&mut pair, &mut stream, 24 << 20);
    pair.links[0].faults.loss = 0.5;
    pair.run(ms(200), |pair| stream.pump(pair));
    pair.links[0].faults.loss = 0.0;
    run_to(&mut pair, &mut stream, 36 << 20);
}

#[test]
fn stalled_readers_hold_up_no_other_stream_and_lose_nothing() {
    let mut pair = Tunnels::open(10);
    let mut stalled =
        Vec::from_iter((0..100).map(|place| Duplex::open(&mut pair, place, [200_000; 2])));
    pair.run(seconds(10), |pair| stalled.iter_mut().map(|it| it.write(pair)).count() == 0);
    assert!(stalled.iter().all(|it| (it.up.written, it.down.written) == (1 << 16, 1 << 16)));
    let mut lively = Duplex::open(&mut pair, 100, [2 << 20; 2]);
    assert!(pair.run(seconds(2), |pair| lively.pump(pair)));
    assert!(
        pair.run(seconds(20), |pair| stalled.iter_mut().fold(true, |all, it| it.pump(pair) & all))
    );
}

#[test]
fn a_keystroke_passes_a_transfer_that_fills_a_slow_link() {
    let mut pair = Tunnels::new(Faults::round_trip(50).with_queue(0.2, ms(300)), 1232, 0);
    let mut bulk = Duplex::open(&mut pair, 0, [10 << 20, 0]);
    pair.run(seconds(20), |pair| bulk.pump(pair));
    let mut typed = Duplex::open(&mut pair, 1, [1, 1]);
    assert!(pair.run(seconds(1), |pair| bulk.pump(pair) | typed.pump(pair)));
}

#[test]
fn a_transfer_goes_on_within_seconds_of_an_outages_end() {
    for sizes in [[3 << 20, 0], [0, 3 << 20]] {
        let mut pair = Tunnels::new(Faults::round_trip(20).with_queue(20.0, ms(50)), 1232, 0);
        let mut stream = Duplex::open(&mut pair, 0, sizes);
        assert!(!pair.run(seconds(1), |pair| stream.pump(pair)));
        pair.set_loss(1.0);
        pair.run(seconds(100), |pair| stream.pump(pair));
        pair.set_loss(0.0);
        assert!(pair.run(seconds(5), |pair| stream.pump(pair)), "{sizes:?}");
    }
}

#[test]
fn a_reset_follows_the_data_and_is_no_end() {
    let mut pair = Tunnels::open(10);
    let stream = Duplex::open(&mut pair, 0, [0; 2]);
    pair.keeper.tunnel.write(stream.id, b"part");
    pair.keeper.tunnel.release(stream.id, Some(Reset::Aborted));
    pair.wait(seconds(1));
    let now = pair.now();
    let (tunnel, id) = pair.far_end(0).unwrap();
    assert_eq!(tunnel.read(id), Incoming::Data(b"part"));
    tunnel.consume(now, id, 4);
    assert_eq!((tunnel.reset(id), tunnel.read(id)), (Some(Reset::Aborted), Incoming::Nothing));
}

#[test]
fn a_flow_keeps_its_datagrams_apart_and_drops_only_what_is_over_a_limit() {
    let mut pair = Tunnels::new(Faults::round_trip(10).with_loss(0.05), 1232, 1);
    let now = pair.now();
    let tunnel = &mut pair.keeper.tunnel;
    let id = tunnel.open(now, Protocol::Udp, "").unwrap();
    assert!(!tunnel.send(id, &[0; MAX_FLOW_DATAGRAM_BYTES + 1]));
    let lengths = [0, MAX_FLOW_DATAGRAM_BYTES, 1, 0].into_iter().chain([1000; 10_000]);
    let offered = lengths.enumerate().map(|(number, length)| vec![number as u8; length]);
    let (sent, mut got) = (Vec::from_iter(offered.filter(|it| tunnel.send(id, it))), Vec::new());
    assert_eq!(sent.len(), 4 + ((1 << 20) - MAX_FLOW_DATAGRAM_BYTES - 21) / 1004);
    pair.run(seconds(100), |pair| {
        let now = pair.now();
        while let Some((tunnel, id)) = pair.far_end(0)
            && let Incoming::Data(datagram) = tunnel.read(id)
        {
            got.push(datagram.to_vec());
            tunnel.consume(now, id, got[got.len() - 1].len());
        }
        got.len() == sent.len()
    });
    assert!(got == sent);
}

#[test]
fn a_client_is_back_by_itself_after_a_crash_a_closing_and_a_long_outage() {
    let mut pair = Tunnels::open(10);
    let slot = pair.hub.slots()[0];
    pair.hub = mctiny_tunnel::Hub::new(mctiny_tunnel::Limits::SERVER, seconds(60));
    Duplex::open(&mut pair, 0, [0; 2]);
    pair.wait(seconds(2));
    assert!(pair.keeper.tunnel.is_ready());
    let now = pair.now();
    pair.hub.get(slot).unwrap().0.close(now);
    pair.wait(seconds(2));
    assert!(pair.keeper.tunnel.is_ready());
    pair.set_loss(1.0);
    assert!(pair.run(seconds(150), |pair| pair.troubles.len() == 3) && pair.hub.slots().is_empty());
    pair.set_loss(0.0);
    assert!(pair.run(seconds(20), |pair| pair.keeper.tunnel.is_ready()));
    let ended = [Ending::ClosedByPeer, Ending::Silent].map(Trouble::Ended);
    let troubles = Vec::from_iter(pair.troubles.iter().take(3).map(|it| it.1));
    assert_eq!(troubles, [Trouble::Forgotten, ended[0], ended[1]]);
}

/// A client that only acknowledges has nothing to repeat, and a server cannot find a new port by itself.
/// Nearly every stall is over in a second or two, and a keep-alive would take 20.
#[test]
fn a_transfer_never_stalls_for_long_behind_a_nat_that_keeps_changing_its_ports() {
    let faults = Faults { jitter: ms(3), ..Faults::round_trip(6).with_loss(0.05) };
    let sizes = [[0, 1 << 20], [1 << 20; 2], [1 << 20, 0]];
    for (seed, sizes) in (0..90).zip(sizes.into_iter().cycle()) {
        let mut pair = Tunnels::new(faults, 1232, seed);
        assert!(pair.run(seconds(30), |pair| pair.keeper.tunnel.is_ready()));
        pair.packets_per_port = 200;
        let (mut stream, mut is_done) = (Duplex::open(&mut pair, 0, sizes), false);
        while !is_done {
            let before = stream.up.read + stream.down.read;
            let has_gone_on = pair.run(seconds(19), |pair| {
                is_done = stream.pump(pair);
                is_done || stream.up.read + stream.down.read > before
            });
            assert!(has_gone_on, "seed {seed} has stalled at {:?}", pair.time);
        }
    }
}

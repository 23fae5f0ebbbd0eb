//! TCP connections, and each way that they can end while their tunnel lasts.

use crate::*;

#[test]
fn either_end_can_stop_writing_and_still_read() {
    let (back_ends, _gateway, client) = tunnel();
    for first in [0, 1] {
        let mut ends = back_ends.connection(&client);
        ends.rotate_left(first);
        for (from, to) in [(&ends[0], &ends[1]), (&ends[1], &ends[0])] {
            let bytes = noise(first, 3 << 20);
            thread::scope(|scope| {
                scope.spawn(|| {
                    { from }.write_all(&bytes).and(from.shutdown(Shutdown::Write)).unwrap()
                });
                assert_whole(&rest_of(to), &bytes);
            });
        }
    }
    client.assert_never_logged("will keep trying");
}

#[test]
fn all_that_was_written_before_a_close_reaches_a_reader_that_comes_late() {
    let (back_ends, _gateway, client) = tunnel();
    for writer in [0, 1] {
        let mut ends = back_ends.connection(&client);
        ends.rotate_left(writer);
        let ([mut from, to], bytes) = (ends, noise(writer, 1 << 20));
        to.shutdown(Shutdown::Write).unwrap();
        assert_eq!(rest_of(&from), b"");
        thread::scope(|scope| {
            let bytes = &bytes;
            scope.spawn(move || from.write_all(bytes).unwrap());
            thread::sleep(ms(300));
            assert_whole(&rest_of(&to), bytes);
        });
    }
}

#[test]
fn a_back_end_can_speak_first_and_a_connection_can_be_empty() {
    let (back_ends, _gateway, client) = tunnel();
    let near = connect(client.tcp());
    assert_passes(back_ends.accept(), &near, b"220 ready");
    assert_eq!(rest_of(&near), b"");
    drop(connect(client.tcp()));
    assert_eq!(rest_of(back_ends.accept()), b"");
}

#[test]
fn a_reset_at_either_end_is_a_reset_at_the_other() {
    let (back_ends, _gateway, client) = tunnel();
    let bystander = back_ends.connection(&client);
    for (resetter, bytes) in [(0, 0), (1, 0), (0, 30_000), (1, 30_000)] {
        let mut ends = back_ends.connection(&client);
        ends.rotate_left(resetter);
        let [mut from, to] = ends;
        from.write_all(&noise(0, bytes)).unwrap();
        reset(from);
        assert_is_reset(to);
    }
    assert_talks(&bystander);
}

#[test]
fn a_writer_learns_that_its_reader_has_gone() {
    let (back_ends, _gateway, client) = tunnel();
    for writer in [0, 1] {
        let mut ends = back_ends.connection(&client);
        ends.rotate_left(writer);
        let [mut from, to] = ends;
        drop(to);
        let fault = eventually(|| from.write_all(&[0; 1000]).err()).expect("a failure").kind();
        assert!(matches!(fault, ErrorKind::BrokenPipe | ErrorKind::ConnectionReset), "{fault}");
    }
}

/// Writes until nothing more is taken, and returns how much was.
fn fill(mut stream: &TcpStream, bytes: &[u8]) -> usize {
    stream.set_write_timeout(Some(ms(500))).unwrap();
    let mut written = 0;
    loop {
        assert!(written < bytes.len(), "nothing holds the writer back");
        match stream.write(&bytes[written..bytes.len().min(written + (1 << 16))]) {
            Ok(count) => written += count,
            Err(cause) if cause.kind() == ErrorKind::WouldBlock => return written,
            Err(cause) => assert_eq!(cause.kind(), ErrorKind::Interrupted),
        }
    }
}

#[test]
fn stalled_readers_hold_up_their_own_writers_and_no_other_stream() {
    let (back_ends, _gateway, client) = tunnel();
    let (stalled, bytes) = ([(); 4].map(|()| back_ends.connection(&client)), noise(0, 96 << 20));
    let ways = Vec::from_iter(stalled.iter().flat_map(|[near, far]| [(near, far), (far, near)]));
    let written = thread::scope(|scope| {
        let writers =
            Vec::from_iter(ways.iter().map(|(from, _)| scope.spawn(|| fill(from, &bytes))));
        Vec::from_iter(writers.into_iter().map(|writer| writer.join().unwrap()))
    });

    let [near, far] = back_ends.connection(&client);
    assert_passes(&near, &far, &bytes[..2 << 20]);
    assert_passes(&far, &near, &bytes[..2 << 20]);
    back_ends.assert_flows(&Wire::to(client.udp()));

    for ((from, to), count) in ways.into_iter().zip(written) {
        from.shutdown(Shutdown::Write).unwrap();
        assert_whole(&rest_of(to), &bytes[..count]);
    }
}

#[test]
fn hundreds_of_connections_at_once_each_keep_their_own_bytes() {
    let (back_ends, _gateway, client) = tunnel();
    let (address, count) = (client.tcp(), 300);
    let all = Vec::from_iter((0..count).map(|_| [connect(address), back_ends.accept()]));
    for way in [0, 1] {
        for (seed, ends) in all.iter().enumerate() {
            (&ends[way])
                .write_all(&noise(seed, 5000))
                .and(ends[way].shutdown(Shutdown::Write))
                .unwrap();
        }
        for (seed, ends) in all.iter().enumerate() {
            assert_whole(&rest_of(&ends[1 - way]), &noise(seed, 5000));
        }
    }
}

#[test]
fn a_client_reaches_only_the_names_and_protocols_that_the_server_gives() {
    let (back_ends, dns) = (BackEnds::new(), BackEnd::new());
    let gateway = Gateway::new(&format!("{} --forward dns={}", back_ends.flags(), dns.address()));
    let others = "--listen dns=tcp://127.0.0.1:0 --listen ntp=127.0.0.1:0 --listen dns=127.0.0.1:0";
    let client = gateway.client(&format!("{LISTEN} {others}"));

    assert_is_turned_away(client.at("dns=tcp://"));
    Wire::to(client.at("ntp=")).send(b"stray");
    for service in ["the TCP service \"dns\"", "the UDP service \"ntp\""] {
        assert_says(&client.logged(service, 0), &["forwards no service of this name"]);
        assert_says(&gateway.server.logged(service, 0), &["not forwarded"]);
    }
    Wire::to(client.at("dns=")).send(b"query");
    assert_eq!(dns.receive().0, b"query");
    back_ends.assert_reached_by(&client);
}

#[test]
fn a_back_end_that_is_down_is_a_reset_until_it_is_up() {
    let address = fixed_address();
    let gateway = Gateway::new(&format!("--forward tcp://{address}"));
    let client = gateway.client(LISTEN);
    assert_is_turned_away(client.tcp());
    client.logged("cannot reach its back end", 0);
    assert_says(&gateway.server.logged(&format!("cannot forward to {address}"), 0), &["refused"]);
    BackEnds::at(address).connection(&client);
}

#[test]
fn a_server_that_forwards_nothing_says_so() {
    let gateway = Gateway::new("");
    let client = Entrance::of(gateway.client_command(gateway.server.address, LISTEN));
    client.logged("offers no tunnels; start it with --forward", 0);
    assert_is_turned_away(client.tcp());
}

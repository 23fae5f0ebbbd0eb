//! A tunnel to a service whose record changes.

use crate::*;
use mctiny_testkit::directory::MockDirectory;
use mctiny_testkit::records::{Draft, Signer};

struct Fleet {
    signer: Signer,
    directory: MockDirectory,
}

impl Fleet {
    fn new() -> Fleet {
        Fleet { signer: Signer::new("ours"), directory: MockDirectory::new(&[]) }
    }

    fn publish(&self, serial: u64, identity: [u8; 32], server: SocketAddr) {
        let (identities, addresses) = (vec![identity], vec![server.to_string()]);
        let draft = Draft { serial, identities, addresses, ..Draft::default() };
        self.directory.hand_out(&self.signer.sign(&draft));
    }

    fn client(&self, state: &State, flags: &str) -> Entrance {
        let mut command = state.client(self.signer.authority.to_string(), self.directory.address);
        let client = Entrance::of(command.args(LISTEN.split(' ').chain(flags.split(' '))));
        client.logged("tunnel open to ", 0);
        client
    }
}

#[test]
fn a_tunnel_carries_nothing_under_a_withdrawn_identity_and_survives_if_its_server_has_the_next() {
    let (back_ends, fleet) = (BackEnds::new(), Fleet::new());
    let gateway = Gateway::new(&back_ends.flags());
    let (state, server) = (&gateway.state, &gateway.server);
    fleet.publish(1, state.identity().hash, server.address);
    let client = fleet.client(state, "--poll 1");
    let (ends, wire) = (back_ends.connection(&client), Wire::to(client.udp()));

    // The server does not have the new identity yet. What it still forwards has left the client before.
    let next = Identity::plain(SMALL, 0);
    fleet.publish(2, next.hash, server.address);
    client.logged("serial 2", 0);
    wait_until(|| {
        wire.send(b"datagram");
        back_ends.udp.receive_within(1000).is_none()
    });
    for mut end in &ends {
        end.write_all(b"held").unwrap();
    }
    thread::sleep(ms(1000));
    for mut end in &ends {
        end.set_nonblocking(true).unwrap();
        assert_eq!(end.read(&mut [0; 4]).unwrap_err().kind(), ErrorKind::WouldBlock);
        end.set_nonblocking(false).unwrap();
    }

    state.add(next);
    for mut end in &ends {
        let mut held = [0; 4];
        assert_eq!((end.read_exact(&mut held).unwrap(), &held), ((), b"held"));
    }
    assert_talks(&ends);
    assert_eq!(client.count("tunnel open to "), 1, "{}", client.log());
}

#[test]
fn a_client_whose_server_falls_silent_finds_the_next_long_before_its_next_poll() {
    let (back_ends, fleet) = ([BackEnds::new(), BackEnds::new()], Fleet::new());
    let [old, new] = back_ends.each_ref().map(|it| Gateway::new(&it.flags()));
    fleet.publish(1, old.state.identity().hash, old.server.address);
    let client = fleet.client(&old.state, "--poll 86400");
    back_ends[0].connection(&client);

    fleet.publish(2, new.state.identity().hash, new.server.address);
    old.server.stop();
    assert_eq!(client.logged("tunnel open to ", 1), new.server.address.to_string());
    back_ends[1].connection(&client);
}

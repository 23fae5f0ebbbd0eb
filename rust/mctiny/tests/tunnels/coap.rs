//! libcoap's client and server. CoAP ties each exchange to the address and the port of its peer.

use crate::*;
use std::collections::HashSet;

const CLIENT: &str = "coap-client-notls";

fn request(entrance: SocketAddr, method: &str, path: &str, flags: &[&str]) -> Command {
    let mut command = Command::new(CLIENT);
    command.args(["-m", method]).args(flags).arg(format!("coap://{entrance}/{path}"));
    command
}

pub struct Coap {
    _process: Process,
    pub address: SocketAddr,
}

impl Coap {
    pub fn start() -> Option<Coap> {
        let [server, _] = programs(["coap-server-notls", CLIENT])?;
        let (mut command, address) = (Command::new(server), fixed_address());
        command.args(["-A", "127.0.0.1", "-p", &address.port().to_string(), "-d", "4"]);
        Some(Coap { _process: serving(&mut command, address), address })
    }
}

/// Requires that a text of this size is stored in blocks, and comes back in blocks.
pub fn assert_stores(entrance: SocketAddr, seed: usize, bytes: usize) {
    let (text, file) =
        (hex::encode(noise(seed, bytes / 2)), tempfile::NamedTempFile::new().unwrap());
    fs::write(&file, &text).unwrap();
    succeeds(request(
        entrance,
        "put",
        "stored",
        &["-b", "1024", "-f", file.path().to_str().unwrap()],
    ));
    let printed = output_of(request(entrance, "get", "stored", &["-b", "1024"]));
    assert_whole(printed.trim_end().as_bytes(), text.as_bytes());
}

/// A client that has asked once to be told of each change to a resource.
pub struct Observer(Process, SocketAddr);

impl Observer {
    pub fn start(entrance: SocketAddr) -> Observer {
        succeeds(request(entrance, "put", "watched", &["-e", "first"]));
        let client =
            Process::start(request(entrance, "get", "watched", &["-s", "900", "-B", "900"]));
        wait_until(|| client.output().contains("first"));
        Observer(client, entrance)
    }

    pub fn assert_is_told(&self, number: usize) {
        let value = format!("value-{number}-");
        succeeds(request(self.1, "put", "watched", &["-e", &value]));
        wait_until(|| self.0.output().contains(&value));
    }
}

#[test]
fn block_wise_transfers_are_whole_and_an_observer_hears_of_each_change() {
    let Some(coap) = Coap::start() else { return };
    let gateway = Gateway::new(&format!("--forward {}", coap.address));
    let client = gateway.client(LISTEN);
    let observer = Observer::start(client.udp());
    for (round, bytes) in [2000, 10_000, 100_000].into_iter().enumerate() {
        assert_stores(client.udp(), round, bytes);
        observer.assert_is_told(round);
    }
}

/// A server knows a repeated request by its source and its message id (RFC 7252, section 4.5). The test
/// is that server, and leaves out the first acknowledgement.
#[test]
fn a_post_that_is_sent_again_runs_once() {
    let Some(_) = programs([CLIENT]) else { return };
    let (back_ends, _gateway, client) = tunnel();
    let post = Process::start(request(client.udp(), "post", "door", &["-e", "open"]));
    let heard = [(); 2].map(|()| back_ends.udp.receive());
    let runs =
        HashSet::<_>::from_iter(heard.iter().map(|(message, source)| (source, &message[2..4])));

    // An acknowledgement with the code 2.04, the request's id and token, and a payload.
    let (message, source) = &heard[1];
    let token = message[0] & 0x0f;
    let start = [&[0x60 | token, 0x44], &message[2..4 + usize::from(token)], &[0xff]].concat();
    let reply = [start, format!("runs: {}", runs.len()).into()].concat();
    back_ends.udp.0.send_to(&reply, source).unwrap();
    post.ends_with(0);
    assert_eq!(post.output().trim_end(), "runs: 1");
}

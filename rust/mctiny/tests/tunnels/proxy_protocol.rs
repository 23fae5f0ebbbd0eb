//! `--proxy-protocol`.

use crate::addresses::source_towards;
use crate::web::Nginx;
use crate::*;

/// A client of a wildcard server, with its own address and the one that it sends to.
fn client_of(flags: &str) -> (Gateway, Entrance, [SocketAddr; 2]) {
    let (state, command) = with_names("0.0.0.0", &format!("{flags} --proxy-protocol"));
    let gateway = Gateway::by(state, command);
    let server = SocketAddr::from(([127, 0, 0, 7], gateway.server.address.port()));
    let client = gateway.client_by(server, &named(&gateway, "roof"));
    (gateway, client, [eventually(|| source_towards(server)).unwrap(), server])
}

#[test]
fn nginx_learns_both_addresses_of_the_tunnel() {
    let reply = "return 200 '$proxy_protocol_addr:$proxy_protocol_port \
                 $proxy_protocol_server_addr:$proxy_protocol_server_port';";
    let Some(nginx) = Nginx::start("proxy_protocol", reply) else { return };
    let (_gateway, client, [from, to]) = client_of(&format!("--forward tcp://{}", nginx.address));
    assert_eq!(output_of(web::curl(client.tcp(), "")), format!("{from} {to}"));
}

#[test]
fn each_connection_and_each_datagram_starts_with_the_clients_name() {
    let back_ends = BackEnds::new();
    let (_gateway, client, [from, to]) = client_of(&back_ends.flags());
    let with_header = |transport: u8, data: &[u8]| {
        let start =
            [&b"\r\n\r\n\0\r\nQUIT\n\x21"[..], &[transport, 0, 19, 127, 0, 0, 1, 127, 0, 0, 7]];
        let ports = [from, to].map(|address| address.port().to_be_bytes());
        [&start.concat(), ports.as_flattened(), b"\xe0\0\x04roof", data].concat()
    };
    for data in [&b"hello"[..], b""] {
        connect(client.tcp()).write_all(data).unwrap();
        assert_eq!(rest_of(back_ends.accept()), with_header(0x11, data));
    }
    let wire = Wire::to(client.udp());
    for data in [&b"first"[..], b"second", b""] {
        wire.send(data);
        assert_eq!(back_ends.udp.answer(b"reply"), with_header(0x12, data));
        assert_eq!(wire.receive(), b"reply");
    }
}

//! Version 2 of the PROXY protocol, which tells a back end who its client is.

use mctiny_tunnel::Protocol;
use std::net::{IpAddr, SocketAddr};

const SIGNATURE: &[u8] = b"\r\n\r\n\0\r\nQUIT\n";
/// Version 2, for a connection that is relayed.
const COMMAND: u8 = 0x21;
/// The first of the types that the protocol leaves to applications.
const NAME_TYPE: u8 = 0xe0;

/// `addresses` are the client's and the server's.
pub fn header(protocol: Protocol, addresses: [SocketAddr; 2], name: Option<&str>) -> Vec<u8> {
    let (family, mut body) = match addresses.map(|address| address.ip()) {
        [IpAddr::V4(client), IpAddr::V4(server)] => {
            (0x10, [client.octets(), server.octets()].concat())
        }
        either => (0x20, either.map(|ip| as_ipv6(ip).octets()).concat()),
    };
    body.extend(addresses.iter().flat_map(|address| address.port().to_be_bytes()));
    if let Some(name) = name {
        body.push(NAME_TYPE);
        body.extend((name.len() as u16).to_be_bytes().into_iter().chain(name.bytes()));
    }
    let transport = if protocol == Protocol::Tcp { 1 } else { 2 };
    [SIGNATURE, &[COMMAND, family | transport], &(body.len() as u16).to_be_bytes(), &body].concat()
}

fn as_ipv6(address: IpAddr) -> std::net::Ipv6Addr {
    match address {
        IpAddr::V4(address) => address.to_ipv6_mapped(),
        IpAddr::V6(address) => address,
    }
}

#[test]
fn a_header_has_both_addresses_and_the_name() {
    let of = |protocol, addresses: [&str; 2], name| {
        hex::encode(&header(protocol, addresses.map(|it| it.parse().unwrap()), name)[12..])
    };
    let ipv4 = of(Protocol::Tcp, ["192.0.2.1:258", "192.0.2.2:3"], Some("roof"));
    assert_eq!(ipv4, "21110013c0000201c000020201020003e00004726f6f66");
    let ipv6 = of(Protocol::Udp, ["[::1]:1", "[::2]:2"], None);
    assert_eq!(ipv6, format!("21220024{:032x}{:032x}00010002", 1, 2));
}

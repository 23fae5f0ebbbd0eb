//! Asking the kernel whether a datagram would go into the interface. A server under its unit's sandbox
//! cannot ask for itself.

use super::netlink::{Netlink, attribute, find, number};
use crate::wireguard::{Interface, Way};
use std::io;
use std::net::IpAddr;

/// The length of `struct rtmsg`, and the attributes of `linux/rtnetlink.h`.
const HEADER_BYTES: usize = 12;
const RTA_DST: u16 = 1;
const RTA_SRC: u16 = 2;
const RTA_OIF: u16 = 4;
const RTA_MARK: u16 = 16;
const RTA_UID: u16 = 25;
const RTA_IP_PROTO: u16 = 27;
const RTA_SPORT: u16 = 28;
const RTA_DPORT: u16 = 29;

pub struct Routes {
    netlink: Netlink,
    interface: Interface,
}

impl Routes {
    pub fn new(interface: &Interface) -> io::Result<Routes> {
        Ok(Routes { netlink: Netlink::open(None)?, interface: interface.clone() })
    }

    /// Without the interface, or without any route, it does not.
    pub fn leads_inside(&mut self, Way { from, to, mark, user }: Way) -> bool {
        let mut body = vec![0; HEADER_BYTES];
        body[0] = if to.is_ipv4() { libc::AF_INET } else { libc::AF_INET6 } as u8;
        // The header has the number of bits in each address.
        for (bits_at, kind, address) in [(1, RTA_DST, to.ip()), (2, RTA_SRC, from.ip())] {
            let octets = match address {
                _ if address.is_unspecified() => continue,
                IpAddr::V4(address) => address.octets().to_vec(),
                IpAddr::V6(address) => address.octets().to_vec(),
            };
            body[bits_at] = 8 * octets.len() as u8;
            body.extend(attribute(kind, &octets));
        }
        body.extend(attribute(RTA_MARK, &mark.to_ne_bytes()));
        body.extend(attribute(RTA_UID, &user.to_ne_bytes()));
        body.extend(attribute(RTA_IP_PROTO, &[libc::IPPROTO_UDP as u8]));
        body.extend(attribute(RTA_SPORT, &from.port().to_be_bytes()));
        body.extend(attribute(RTA_DPORT, &to.port().to_be_bytes()));
        let mut exit = None;
        let _ = self.netlink.ask((libc::RTM_GETROUTE, 0), &body, |route| {
            exit = route.get(HEADER_BYTES..).and_then(|it| find(it, RTA_OIF)).and_then(number);
        });
        exit.is_some() && exit == self.netlink.index_of(&self.interface).ok()
    }
}

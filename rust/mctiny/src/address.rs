//! Hosts and ports as people write them, and the addresses that they stand for.

use crate::escape::shown;
use crate::{Error, Result};
use rustix::io::Errno;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::str::FromStr;
use std::{fmt, io};

/// A host and a UDP port. The host is a name, an IPv4 address, or an IPv6 address with or without a
/// zone, such as `fe80::1%eth0`.
///
/// It parses from `HOST:PORT`, where an IPv6 address is in brackets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    /// Without brackets.
    host: String,
    port: u16,
}

impl Address {
    /// An IPv6 address may be in brackets. Blanks around the host are dropped.
    pub fn new(host: &str, port: u16) -> Result<Address> {
        let given = host.trim();
        let bracketed = given.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        let bare = bracketed.unwrap_or(given);
        let is_name = |text: &str| {
            !text.is_empty() && text.chars().all(|it| it.is_alphanumeric() || "-._".contains(it))
        };
        let is_valid = match bare.split_once('%') {
            Some((ip, zone)) => ip.parse::<Ipv6Addr>().is_ok() && is_name(zone),
            None => bare.parse::<Ipv6Addr>().is_ok() || bracketed.is_none() && is_name(bare),
        };
        is_valid.then(|| Address { host: bare.into(), port }).ok_or_else(|| {
            Error::argument(format_args!("{} is not a host", shown(host)))
                .advise("give a name or an address without a port, such as example.org or ::1")
        })
    }

    /// The port.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// What the host stands for just now: at least one address, each once, and an IPv4 address always
    /// as such. The two families take turns, so that one that is broken is soon passed over.
    pub fn resolve(&self) -> Result<Vec<SocketAddr>> {
        let found = (self.host.as_str(), self.port).to_socket_addrs().map(in_turns);
        let found = found.and_then(|all| match all.is_empty() {
            true => Err(io::ErrorKind::NotFound.into()),
            false => Ok(all),
        });
        found.map_err(|cause| {
            Error::io(format_args!("find the host {}", shown(&self.host)), cause).of_network()
        })
    }

    /// Calls `bind` for each of the host's addresses, and passes over those that this machine does not
    /// have, unless that is all of them. `bind` returns the port that it got, which the rest share.
    pub(crate) fn bind_each(
        &self,
        addresses: &[SocketAddr],
        port: &mut u16,
        mut bind: impl FnMut(SocketAddr) -> io::Result<u16>,
    ) -> Result<()> {
        let mut outcome = Err(Errno::ADDRNOTAVAIL.into());
        for mut address in addresses.iter().copied() {
            address.set_port(*port);
            let is_group = address.ip().is_multicast() || address.ip() == Ipv4Addr::BROADCAST;
            match if is_group { Err(Errno::ADDRNOTAVAIL.into()) } else { bind(address) } {
                Ok(bound) => (outcome, *port) = (Ok(()), bound),
                Err(cause) if is_foreign(&cause) => outcome = outcome.or(Err(cause)),
                Err(cause) => {
                    outcome = Err(cause);
                    break;
                }
            }
        }
        outcome.map_err(|cause| {
            let advice = match cause.kind() {
                io::ErrorKind::PermissionDenied => "a port below 1024 needs CAP_NET_BIND_SERVICE",
                io::ErrorKind::InvalidInput => {
                    "a link-local address needs its zone, as in fe80::1%eth0"
                }
                _ => "give an address of this machine, and a port that is free",
            };
            Error::io(format_args!("listen on {} port {port}", shown(&self.host)), cause)
                .advise(advice)
        })
    }
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Address> {
        let parts = text.trim().rsplit_once(':');
        // Without brackets, the end of an IPv6 address could be taken for a port.
        let parts = parts.filter(|(host, _)| host.starts_with('[') || !host.contains(':'));
        parts.and_then(|(host, port)| Address::new(host, port.parse().ok()?).ok()).ok_or_else(
            || {
                Error::argument(format_args!("{} is not a host and a port", shown(text)))
                    .advise("give HOST:PORT, such as 127.0.0.1:53 or [::1]:53")
            },
        )
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.host.contains(':') {
            true => write!(f, "[{}]:{}", self.host, self.port),
            false => write!(f, "{}:{}", self.host, self.port),
        }
    }
}

/// Whether a bind failed because the address, or its family, is not this machine's.
fn is_foreign(cause: &io::Error) -> bool {
    matches!(Errno::from_io_error(cause), Some(Errno::ADDRNOTAVAIL | Errno::AFNOSUPPORT))
}

fn in_turns(found: impl Iterator<Item = SocketAddr>) -> Vec<SocketAddr> {
    let mut ranked: Vec<(usize, SocketAddr)> = Vec::new();
    for mut address in found {
        if let ip @ IpAddr::V4(_) = address.ip().to_canonical() {
            address.set_ip(ip);
        }
        if ranked.iter().all(|(_, known)| *known != address) {
            let family = ranked.iter().filter(|(_, known)| known.is_ipv4() == address.is_ipv4());
            ranked.push((family.count(), address));
        }
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, address)| address).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn addresses(list: &str) -> Vec<SocketAddr> {
        list.split(' ').map(|address| address.parse().unwrap()).collect()
    }

    #[test]
    fn a_host_means_the_same_alone_and_before_a_port() {
        let mut cases = vec![
            ("127.0.0.1", "127.0.0.1:7"),
            (" 127.0.0.1", "127.0.0.1:7"),
            ("[::1]", "[::1]:7"),
            ("[::ffff:0.0.0.0]", "0.0.0.0:7"),
            ("[fe80::1%1]", "[fe80::1%1]:7"),
        ];
        cases.extend(cfg!(target_os = "linux").then_some(("[fe80::1%lo]", "[fe80::1%1]:7")));
        for (host, expected) in cases {
            let bare = host.trim_matches(['[', ']']).to_owned() + "\r\n";
            let forms =
                [Address::new(host, 7), Address::new(&bare, 7), format!("{host}:7\r").parse()];
            for form in forms.map(Result::unwrap) {
                assert_eq!(form.resolve(), Ok(addresses(expected)), "{host}");
                assert_eq!(form.to_string().parse(), Ok(form));
            }
        }
    }

    #[test]
    fn what_is_no_host_is_refused_without_asking_a_resolver() {
        for host in
            ["", "[]", "[::1", "[a]", "a b", "a:1", "[::1]:7", "a%lo", "::1%", "udp://a", "a\0"]
        {
            assert!(!Address::new(host, 7).unwrap_err().may_pass(), "{host}");
        }
        for text in ["a", "a:", ":7", "::1:7", "[::1]", "a:65536", "a:-1", "a:dns"] {
            assert!(!text.parse::<Address>().unwrap_err().may_pass(), "{text}");
        }
    }

    #[test]
    fn the_families_take_turns_and_no_address_comes_twice() {
        let found = addresses("[::1]:7 [::2]:7 [::3]:7 [::1]:7 127.0.0.1:7 [::ffff:127.0.0.1]:7");
        assert_eq!(in_turns(found.into_iter()), addresses("[::1]:7 127.0.0.1:7 [::2]:7 [::3]:7"));
    }
}

//! Services as people write them.

use crate::escape::shown;
use crate::{Address, Error, Result};
use mctiny_tunnel::{MAX_NAME_BYTES, Protocol};
use std::fmt;
use std::str::FromStr;

/// One end of what a tunnel carries: where a client listens, or where a server forwards to.
///
/// It parses from `[NAME=][tcp://]HOST:PORT`. Without `tcp://` it is UDP, which can also be written
/// `udp://`. A client's service reaches the server's of the same name and protocol.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Service {
    name: String,
    protocol: Protocol,
    address: Address,
}

impl Service {
    /// A name has up to 64 ASCII letters, digits, `-`, `_` and `.`, and may be empty.
    pub fn new(name: &str, protocol: Protocol, address: Address) -> Result<Service> {
        check_name(name).map(|()| Service { name: name.into(), protocol, address })
    }

    /// Its name, which may be empty.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it carries.
    pub fn protocol(&self) -> Protocol {
        self.protocol
    }

    /// Where it is.
    pub fn address(&self) -> &Address {
        &self.address
    }

    /// What is written before its address.
    pub(crate) fn prefix(&self) -> String {
        let scheme = if self.protocol == Protocol::Tcp { "tcp://" } else { "" };
        if self.name.is_empty() { scheme.into() } else { format!("{}={scheme}", self.name) }
    }
}

pub(crate) fn check_name(name: &str) -> Result<()> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    (name.len() <= MAX_NAME_BYTES && name.bytes().all(is_plain)).then_some(()).ok_or_else(|| {
        Error::argument(format_args!("{} is not a service's name", shown(name)))
            .advise(format_args!("give up to {MAX_NAME_BYTES} ASCII letters, digits, -, _ and ."))
    })
}

impl FromStr for Service {
    type Err = Error;

    fn from_str(text: &str) -> Result<Service> {
        let (name, place) = text.split_once('=').unwrap_or(("", text));
        let (scheme, address) = place.trim().split_once("://").unwrap_or(("udp", place));
        let protocol = match scheme.to_ascii_lowercase().as_str() {
            "tcp" => Protocol::Tcp,
            "udp" => Protocol::Udp,
            _ => {
                return Err(Error::argument(format_args!("{} is not tcp or udp", shown(scheme)))
                    .advise("give [NAME=][tcp://]HOST:PORT, such as web=tcp://127.0.0.1:80"));
            }
        };
        Service::new(name.trim(), protocol, address.trim().trim_end_matches('/').parse()?)
    }
}

impl fmt::Display for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.prefix(), self.address)
    }
}

/// What a message calls the service with this protocol and name.
pub(crate) struct Title<'a>(pub Protocol, pub &'a str);

impl fmt::Display for Title<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Title(protocol, "") => write!(f, "the unnamed {protocol} service"),
            Title(protocol, name) => write!(f, "the {protocol} service {}", shown(name)),
        }
    }
}

#[test]
fn a_service_reads_as_it_is_typed_and_as_it_is_shown() {
    for (typed, shown) in [
        ("127.0.0.1:53", "127.0.0.1:53"),
        ("udp://[::1]:53\r", "[::1]:53"),
        ("dns=localhost:53", "dns=localhost:53"),
        ("tcp://a:1", "tcp://a:1"),
        (" web = TCP://example.org:80/ ", "web=tcp://example.org:80"),
    ] {
        let service: Service = typed.parse().unwrap();
        assert_eq!((service.to_string(), shown.parse()), (shown.into(), Ok(service)));
    }
    let long = format!("{}=a:1", "n".repeat(MAX_NAME_BYTES + 1));
    for text in
        ["", "a=", "http://a:80", "tcp://a", "tcp:a:1", "a b=c:1", "a=b=c:1", "é=a:1", &long]
    {
        assert_eq!(text.parse::<Service>().unwrap_err().kind(), crate::ErrorKind::BadArgument);
    }
}

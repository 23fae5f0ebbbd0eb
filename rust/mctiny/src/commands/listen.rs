//! `mctiny client --listen`.

use mctiny::client::{Options, Relay};
use mctiny::identity::PublicIdentity;
use mctiny::server::{Event, Log};
use mctiny::text::{quoted, resolve};
use mctiny::{Error, Result, console, memory, signals};
use std::net::{SocketAddr, UdpSocket};

pub fn bind(address: &str) -> Result<UdpSocket> {
    let addresses = resolve(address)?;
    if addresses.iter().any(|address| address.ip().is_unspecified()) {
        // A reply could leave by another address than was asked.
        return Err(Error::new(format_args!("cannot listen on the wildcard {}", quoted(address)))
            .advise("give one address of this machine"));
    }
    UdpSocket::bind(&addresses[..]).map_err(|cause| {
        Error::io(format_args!("listen on {}", quoted(address)), cause)
            .advise("give an address of this machine, and a port that is free")
    })
}

pub fn relay(
    socket: UdpSocket,
    server_key: &PublicIdentity,
    addresses: &[SocketAddr],
    options: &Options,
) -> Result<()> {
    let local = socket.local_addr().map_err(|cause| Error::io("set up a socket", cause))?;
    let mut relay = Relay::connect(socket, server_key, addresses, options)?;
    let (stop, log) = (signals::stop_on_termination(), Log::new(options.backend)?);
    memory::swap_warning().into_iter().for_each(console::warn);
    console::log(format_args!("carrying datagrams of up to {} bytes", relay.limit()));
    console::log(format_args!("listening on {local}"));
    super::service_manager::tell_ready().unwrap_or_else(console::warn);
    relay.run(stop, |fault| log.event(Event::Warning(&fault)));
    Ok(())
}

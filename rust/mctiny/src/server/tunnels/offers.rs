//! The services that a server offers, and all that a client can reach.

use super::back_end::BackEnd;
use crate::server::Options;
use crate::tunnel::{Title, check_name};
use crate::{Error, Protocol, Result, Stream};
use std::net::SocketAddr;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Mutex, PoisonError};

/// The streams that can wait to be accepted. One more is refused.
const BACKLOG: usize = 1024;

/// A stream that a client has opened.
#[derive(Debug)]
#[non_exhaustive]
pub struct Accepted {
    /// The stream.
    pub stream: Stream,
    /// The name of the client's key file, if the server has a [directory](Options::psk_dir) of them.
    pub client: Option<String>,
    /// The address that the client opened its tunnel from.
    pub address: SocketAddr,
}

/// The streams to one of a program's own services. It comes from [`Server::listen`](crate::server::Server::listen).
#[derive(Debug)]
pub struct StreamListener(Mutex<Receiver<Accepted>>);

impl StreamListener {
    /// Waits for the next stream. There is none once the server has been dropped.
    pub fn accept(&self) -> Option<Accepted> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).recv().ok()
    }
}

/// What stands behind a service.
pub enum Provider {
    BackEnd(BackEnd),
    Program(SyncSender<Accepted>),
}

pub struct Offer {
    pub protocol: Protocol,
    pub name: String,
    pub provider: Provider,
}

impl Offer {
    /// Its line for the log, if it has a back end.
    pub fn describe(&self) -> Option<String> {
        let Provider::BackEnd(back_end) = &self.provider else { return None };
        Some(format!("forwarding to {back_end} as {}", Title(self.protocol, &self.name)))
    }
}

#[derive(Default)]
pub struct Offers {
    pub(super) all: Vec<Offer>,
    pub(super) has_proxy_header: bool,
}

impl Offers {
    /// It looks each back end's name up, once.
    pub fn of(options: &Options) -> Result<Offers> {
        let mut offers = Offers { all: Vec::new(), has_proxy_header: options.proxy_protocol };
        if !options.forward.is_empty() {
            offers.add(Protocol::Udp, "", Provider::BackEnd(BackEnd::new(&options.forward)?))?;
        }
        for service in &options.services {
            let back_end = BackEnd::new(&service.address().resolve()?)?;
            offers.add(service.protocol(), service.name(), Provider::BackEnd(back_end))?;
        }
        Ok(offers)
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn listen(&mut self, name: &str) -> Result<StreamListener> {
        check_name(name)?;
        let (sender, receiver) = mpsc::sync_channel(BACKLOG);
        self.add(Protocol::Tcp, name, Provider::Program(sender))?;
        Ok(StreamListener(receiver.into()))
    }

    fn add(&mut self, protocol: Protocol, name: &str, provider: Provider) -> Result<()> {
        if self.find(protocol, name.as_bytes()).is_some() {
            return Err(Error::argument(format_args!("{} is given twice", Title(protocol, name)))
                .advise("give each a name of its own, as in web=tcp://127.0.0.1:80"));
        }
        self.all.push(Offer { protocol, name: name.into(), provider });
        Ok(())
    }

    pub(super) fn find(&self, protocol: Protocol, name: &[u8]) -> Option<usize> {
        self.all.iter().position(|it| it.protocol == protocol && it.name.as_bytes() == name)
    }

    pub(super) fn back_end(&mut self, place: usize) -> Option<&mut BackEnd> {
        if let Provider::BackEnd(it) = &mut self.all[place].provider { Some(it) } else { None }
    }
}

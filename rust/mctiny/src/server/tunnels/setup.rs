//! Giving a server its services. It has no forwarder until it has one.

use super::{Forwarder, Offers, StreamListener};
use crate::Result;
use crate::server::{Options, Server};
use mctiny_tunnel::Resource;

impl Server {
    /// Offers clients the TCP service with this name, which may be empty, and returns where its streams
    /// come. They do while the server [runs](Server::run), so accept them on another thread.
    pub fn listen(&mut self, name: &str) -> Result<StreamListener> {
        let mut offers = Offers::default();
        match &mut self.forwarder {
            Some(forwarder) => forwarder.offers().listen(name),
            None => offers.listen(name).and_then(|it| self.start_tunnels(offers).map(|()| it)),
        }
    }

    pub(in crate::server) fn with_services(mut self, options: &Options) -> Result<Server> {
        let offers = Offers::of(options)?;
        if offers.is_empty() { Ok(self) } else { self.start_tunnels(offers).map(|()| self) }
    }

    fn start_tunnels(&mut self, offers: Offers) -> Result<()> {
        let listeners = &self.workers[0].sockets;
        let (forwarder, tunnels) = Forwarder::new(offers, listeners, self.params(), self.backend)?;
        (self.forwarder, self.shared.tunnels) = (Some(forwarder.into()), Some(tunnels.into()));
        Ok(())
    }

    /// The lines for its log that say what it forwards, and how much of that.
    pub(crate) fn describe_tunnels(&mut self) -> Vec<String> {
        let (Some(forwarder), Some(tunnels)) = (&mut self.forwarder, &self.shared.tunnels) else {
            return Vec::new();
        };
        let [most, streams, flows, _] = Resource::ALL.map(|it| tunnels.quota.limit(it));
        let limits = format!("room for {most} tunnels, {streams} streams and {flows} flows");
        forwarder.offers().all.iter().filter_map(|it| it.describe()).chain([limits]).collect()
    }
}

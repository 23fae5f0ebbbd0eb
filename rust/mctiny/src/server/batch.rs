//! What a worker's endpoint has around it for one batch: the application, the counters, the clock.

use super::budget_clock::Clock;
use super::clients::KeyFiles;
use super::contacts::Moment;
use super::event::Event;
use super::metrics::Counters;
use super::shared::Context;
use super::socket::Route;
use crate::params::{HASH_BYTES, MESSAGE_ID_BYTES};
use crate::{Error, Kind, memory};
use mctiny_core::kernels::handler::Places;
use mctiny_core::kernels::secrecy::wipe_uninit;
use mctiny_core::server::{self, DropReason, Filter, Host, Outcome};
use mctiny_core::session::{Answer, EXPORT_ID, ORDER_ID};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

const UNFORWARDED: &str = "a client has sent a message, which is not forwarded; only a tunnel reaches a back end, so upgrade that client";

/// A client's message, as the application gets it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Request<'a> {
    /// What the client sent.
    pub message: &'a [u8],
    /// What the client drew for this message. One process never gets it twice. After a restart, or at
    /// another replica, the same client and id mean the same message. [The end of all
    /// sessions](Event::SessionsEnded) counts as a restart.
    pub id: [u8; MESSAGE_ID_BYTES],
    /// The name of its key's file, if the server has a [directory](super::Options::psk_dir) of them.
    pub client: Option<&'a str>,
    /// The longest reply that the client left room for. It is told only the length of a longer one.
    pub room: usize,
}

/// What answers the messages.
#[derive(Clone, Copy)]
pub enum Application<'a> {
    /// Each is answered as a keep-alive is.
    Nothing,
    Function(&'a (dyn Fn(Request) -> Vec<u8> + Sync)),
}

pub struct Batch<'a> {
    pub context: &'a Context<'a>,
    pub application: Application<'a>,
    pub counters: &'a Counters,
    /// One for each of its datagrams.
    pub routes: &'a [&'a Route],
    pub clock: &'a mut Clock,
    /// The clock is read once, and only if a budget is charged.
    pub now: Option<Duration>,
    /// The same for the time of its contacts.
    pub moment: Option<Moment>,
    /// The files of the named keys that its requests were opened under. They hold no key, so a slow
    /// application keeps none in memory.
    pub clients: Option<Arc<KeyFiles>>,
    /// That of the cookie keys that they were opened under.
    pub generation: u64,
    /// Those of its datagrams that have the form of a tunnel's packet.
    pub of_tunnels: Places,
}

impl Host for Batch<'_> {
    fn report(&mut self, place: usize, kind: Option<Kind>, outcome: Outcome) {
        if matches!(outcome, Err(DropReason::NoTunnel)) {
            return self.of_tunnels.insert(place);
        }
        self.counters.count(kind, outcome);
        if let Some(key) = outcome.ok().and_then(|reply| reply.session_key) {
            self.counters.count_exchange();
            (self.context.report)(Event::SessionKey(key));
        }
    }

    fn arrival(&mut self, place: usize) -> (Duration, IpAddr) {
        (*self.now.get_or_insert_with(|| self.clock.read()), self.routes[place].source())
    }

    fn prefetch(&self, client: usize) {
        if let Some(files) = &self.clients {
            std::hint::black_box((
                files.version_read(client),
                files.names.get(client).bytes().next(),
            ));
            files.contacts.of(client).inspect(|contact| contact.prefetch());
        }
    }

    fn serves(&self, client: usize) -> bool {
        self.clients.as_ref().is_none_or(|files| files.serves(client))
    }

    fn with_filter(&mut self, work: &mut dyn FnMut(&mut dyn Filter)) {
        work(&mut *self.context.shared.filter());
    }

    fn answer(&mut self, place: usize, request: server::Request) {
        // Only a request that the replay filter has taken as fresh comes here.
        if let Some(contact) = self.clients.as_ref().and_then(|it| it.contacts.of(request.client)) {
            contact.note(*self.moment.get_or_insert_with(Moment::now), self.routes[place].sender());
        }
        let tunnels = self.context.shared.tunnels.as_ref();
        match self.application {
            _ if *request.id == EXPORT_ID => super::export::answer(self, place, request),
            _ if *request.id == ORDER_ID => {
                tunnels
                    .into_iter()
                    .zip([request])
                    .for_each(|(it, order)| it.answer(self, place, order));
            }
            Application::Nothing if tunnels.is_some() => {
                self.context.warn(&Error::new(UNFORWARDED));
            }
            Application::Nothing => {}
            Application::Function(function) => {
                let client = self.clients.as_ref().map(|files| files.names.get(request.client));
                let (message, id, room) = (request.message, *request.id, request.room);
                let mut reply = memory::briefly(|| function(Request { message, id, client, room }));
                request.reply(Answer::Message(&reply));
                reply.clear();
                wipe_uninit(reply.spare_capacity_mut());
            }
        }
    }

    fn read_chunk(&self, hash: &[u8; HASH_BYTES], offset: u32, room: &mut [u8]) -> Option<u32> {
        let shared = self.context.shared;
        let of_key = {
            // A key's chunk is a ping's answer, so a server that can make no exchange gives none.
            let identities = shared.identities.get();
            let can_serve = shared.ring.get().keys.can_serve(&*identities);
            can_serve.then(|| identities.read_public_key(hash, offset, room)).flatten()
        };
        of_key.or_else(|| shared.records.get().read(hash, offset, room))
    }
}

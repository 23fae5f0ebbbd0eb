//! A worker's part in sessions: from a batch's requests, through the application, to the replies.

use super::clients::Clients;
use super::datagrams::{BATCH, Datagrams};
use super::forward::Inbox;
use super::metrics::{Counters, Outcome};
use super::replay::Filter;
use super::shared::Shared;
use super::socket::Socket;
use crate::{Backend, Result, random};
use mctiny_core::nonce::Prefix;
use mctiny_core::session::{
    Admission, Answer, Gate, Origin, Refusal, Responder, Stamp, is_request,
};
use std::sync::Arc;
use zeroize::Zeroizing;

/// A client's message, as the application gets it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Request<'a> {
    /// What the client sent.
    pub message: &'a [u8],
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
    Forwarder(&'a Inbox),
}

pub struct Sessions {
    responder: Responder,
    /// Those that the batch was opened under.
    clients: Option<Arc<Clients>>,
}

struct Door<'a> {
    filter: &'a Filter,
    clients: Option<&'a Clients>,
    counters: &'a Counters,
}

impl Gate for Door<'_> {
    fn serves(&self, client: usize) -> bool {
        self.clients.is_none_or(|clients| clients.files[client].is_current())
    }

    fn admit(&self, origin: &Origin, prefix: &Prefix) -> Admission {
        let admission = self.filter.admit(origin, prefix);
        match admission {
            Admission::Fresh => self.counters.count(Outcome::Fresh),
            Admission::Stale => self.counters.count(Outcome::Stale),
            Admission::Replay => {}
        }
        admission
    }

    fn stamp(&self) -> Stamp {
        self.filter.stamp()
    }
}

impl Sessions {
    pub fn new(backend: Backend) -> Result<Sessions> {
        Ok(Sessions { responder: Responder::new(backend)?, clients: None })
    }

    /// Opens the requests among `queries`. It leaves cookie keys on the stack.
    pub fn open(
        &mut self,
        queries: &Datagrams,
        shared: &Shared,
        counters: &Counters,
    ) -> Result<()> {
        let rings = shared.rings();
        self.clients = rings.clients.clone();
        let door = Door { filter: &shared.filter, clients: self.clients.as_deref(), counters };
        let mut waiting: [_; BATCH] =
            std::array::from_fn(|at| Some(queries.get(at)).filter(|query| is_request(query)));
        for (ring, is_last) in rings.in_turn() {
            let batch = std::mem::take(&mut waiting);
            if batch.iter().all(Option::is_none) {
                break;
            }
            self.responder.open(
                ring,
                &door,
                random::secret()?,
                &batch,
                |at, reason| match reason {
                    Refusal::UnknownCookieKey if !is_last => waiting[at] = batch[at],
                    Refusal::BadCookie if !is_last && rings.ambiguous => waiting[at] = batch[at],
                    _ => counters.count_refused_request(reason),
                },
            );
        }
        Ok(())
    }

    /// Asks the application, writes the replies, and erases the batch. `socket` is the one that the
    /// batch came by, and its place among the server's addresses.
    pub fn answer(
        &mut self,
        application: Application,
        socket: (usize, &Socket),
        replies: &mut Datagrams,
        counters: &Counters,
    ) {
        let clients = self.clients.take();
        for place in 0..BATCH {
            let Some(request) = self.responder.request(place) else { continue };
            match application {
                Application::Nothing => self.responder.answer(place, Answer::Empty),
                Application::Function(function) => {
                    let client =
                        clients.as_ref().map(|clients| &*clients.files[request.client].name);
                    let request = Request { message: request.message, client, room: request.room };
                    let reply = Zeroizing::new(function(request));
                    self.responder.answer(place, Answer::Message(&reply));
                }
                Application::Forwarder(inbox) => {
                    if !inbox.take(&mut self.responder, place, socket.0, socket.1.route(place)) {
                        counters.count(Outcome::Unforwarded);
                        self.responder.answer(place, Answer::Empty);
                    }
                }
            }
        }
        self.responder.finish(replies.rooms());
    }
}

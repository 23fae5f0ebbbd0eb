//! The spec's session client on a socket.

use crate::{State, Wire};
use mctiny_reference::expand_array;
use mctiny_reference::session::{self, after_exchange, session_keys};
use mctiny_spec::export;
use mctiny_spec::nonce::Prefix;
use mctiny_spec::psk::Clients;
use mctiny_spec::session::client::{self, Channel};
use mctiny_spec::session::{Answer, Message, TicketKind};
use mctiny_spec::tunnel::control::{self, Order};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub struct Sent {
    pub prefix: Prefix,
    pub datagram: Vec<u8>,
}

pub struct Talker(pub Channel);

impl Talker {
    /// As after a plain exchange with a server of `state`, by a client with no pre-shared key.
    pub fn new(state: &State, label: &str) -> Talker {
        Talker::under(&Clients::Anyone, state, label)
    }

    /// The same by one with a named key.
    pub fn named(state: &State, psk: [u8; 32]) -> Talker {
        Talker::under(&Clients::Named(vec![psk]), state, "client")
    }

    fn under(policy: &Clients, state: &State, label: &str) -> Talker {
        let keys = session_keys(policy, &state.current());
        let end = after_exchange(&keys, TicketKind::Plain, label);
        Talker(client::start(&end, TicketKind::Plain, &keys.psks[0]))
    }

    /// With a ticket that this server has stamped, and so one that can carry a message.
    pub fn ready(mut self, wire: &Wire) -> Talker {
        self.keep_alive(wire);
        self
    }

    /// Each call has a prefix R and a message id of its own.
    pub fn request(&self, message: Option<&[u8]>, room: usize) -> Sent {
        self.request_as(None, message, room)
    }

    pub fn order(&self, order: &Order) -> Sent {
        self.request_as(Some(control::message_id()), Some(&control::write_order(order)), 0)
    }

    /// A message of an export, with room for its reply.
    pub fn export(&self, message: &[u8]) -> Sent {
        self.request_as(Some(export::message_id()), Some(message), export::REPLY_BYTES)
    }

    fn request_as(&self, id: Option<Vec<u8>>, message: Option<&[u8]>, room: usize) -> Sent {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let label = format!("R {}", COUNT.fetch_add(1, Relaxed));
        let prefix = expand_array(&label);
        let message = message.map(|it| session::message(it, &label));
        let message = message.map(|it| Message { id: id.unwrap_or(it.id), ..it });
        Sent {
            prefix,
            datagram: client::request(&self.0, &prefix, message.as_ref(), room).unwrap(),
        }
    }

    #[track_caller]
    pub fn accept(&mut self, sent: &Sent, reply: &[u8]) -> Answer {
        assert!(reply.len() <= sent.datagram.len());
        let answer;
        (self.0, answer) =
            client::accept(&self.0, &sent.prefix, reply).expect("this request's reply");
        answer
    }

    #[track_caller]
    pub fn ask(&mut self, wire: &Wire, message: Option<&[u8]>) -> Answer {
        let sent = self.request(message, 0);
        self.accept(&sent, &wire.ask(&sent.datagram))
    }

    #[track_caller]
    pub fn keep_alive(&mut self, wire: &Wire) -> Answer {
        self.ask(wire, None)
    }

    /// Requires silence. Replies to keep-alives come in order, so no time-out is needed.
    #[track_caller]
    pub fn assert_dropped(&mut self, wire: &Wire, datagram: &[u8]) {
        wire.send(datagram);
        self.keep_alive(wire);
    }
}

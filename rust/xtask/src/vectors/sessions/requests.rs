//! Single requests, and what a server makes of each.

use super::served::Server;
use crate::vectors::format::{self, merge};
use mctiny_reference::session::{inputs, message, session_keys};
use mctiny_reference::theft::{Ticket, with_ticket};
use mctiny_reference::{expand, flip_bit};
use mctiny_spec::bytes::concat;
use mctiny_spec::client::Session;
use mctiny_spec::endpoint::{Admission, Inputs};
use mctiny_spec::hybrid::cookie::{cookie_keys, seal_session_cookie};
use mctiny_spec::nonce::{Direction, NONCE_BYTES, Prefix};
use mctiny_spec::packet::{self, Kind};
use mctiny_spec::poly1305::TAG_BYTES;
use mctiny_spec::psk::Clients;
use mctiny_spec::rotation::WINDOW;
use mctiny_spec::secretbox::seal;
use mctiny_spec::server::DropReason::{self, *};
use mctiny_spec::session::client::{self, Channel};
use mctiny_spec::session::{Answer, NO_PSK, OVERHEAD_BYTES, TICKET_BYTES, TicketKind, header};
use serde_json::{Value, json};

const PREFIX: Prefix = [4; _];

/// The cases under one ticket.
struct Cases<'a> {
    server: Server<'a>,
    channel: &'a Channel,
    list: Vec<Value>,
}

/// The cases after a hybrid exchange, with its first ticket and with the one that followed.
pub fn generate(server: Server, end: &Session, channels: [&Channel; 2]) -> Vec<Value> {
    let [mut first, mut later] = channels.map(|channel| Cases { server, channel, list: vec![] });
    first.damaged();
    first.first_tickets(end);
    later.damaged();
    later.admissions();
    later.thefts();
    [first.list, later.list].concat()
}

fn hello(channel: &Channel, prefix: &Prefix, room: usize) -> Vec<u8> {
    client::request(channel, prefix, Some(&message(b"hello", "hello")), room).expect("it fits")
}

/// Those of the process that made the later ticket.
fn usual() -> Inputs {
    Inputs { answer: Answer::Message(b"welcome".into()), ..inputs("first", "case") }
}

impl Cases<'_> {
    fn add(
        &mut self,
        name: &str,
        server: Server,
        inputs: &Inputs,
        request: &[u8],
    ) -> Result<Vec<u8>, DropReason> {
        let ticket = if self.channel.kind == TicketKind::Cookie { "later" } else { "first" };
        let name = format!("{ticket} ticket: {name}");
        let (served, outcome) = server.serve(inputs, request);
        self.list
            .push(merge([json!({"name": name, "server": format::clients(server.policy)}), served]));
        outcome
    }

    fn dropped(&mut self, reason: DropReason, name: &str, request: &[u8]) {
        self.dropped_at(self.server, reason, name, request);
    }

    fn dropped_at(&mut self, server: Server, reason: DropReason, name: &str, request: &[u8]) {
        assert_eq!(self.add(name, server, &usual(), request), Err(reason), "{name}");
    }

    /// Returns the reply to a request under [`PREFIX`].
    fn answered(
        &mut self,
        expected: Answer,
        name: &str,
        inputs: &Inputs,
        request: &[u8],
    ) -> Vec<u8> {
        let reply = self.add(name, self.server, inputs, request).expect(name);
        let accepted = client::accept(self.channel, &PREFIX, &reply);
        assert_eq!(accepted.map(|(_, answer)| answer), Some(expected), "{name}");
        reply
    }

    fn damaged(&mut self) {
        let (server, channel, real) = (self.server, self.channel, hello(self.channel, &PREFIX, 0));
        let (end, ticket_at) = (real.len(), real.len() - NONCE_BYTES - TICKET_BYTES);
        let with_header = |kind, length| {
            let nonce = packet::nonce(&PREFIX, Kind::Request(channel.kind), Direction::Query);
            let mut body = header(kind, length);
            body.resize(ticket_at - TAG_BYTES, 0);
            concat(&seal(&body, &nonce, &channel.key), &real[ticket_at..])
        };
        self.dropped(Malformed, "too short", &real[end + 1 - OVERHEAD_BYTES..]);
        self.dropped(Malformed, "a reply's position", &flip_bit(&real, 8 * (end - 2)));
        let later = Server { rotations: WINDOW, ..server };
        self.dropped_at(later, UnknownCookieKey, "after 8 rotations", &real);
        self.dropped(BadCookie, "a changed ticket", &flip_bit(&real, 8 * ticket_at));
        let stranger = Server { policy: &Clients::Shared([9; _]), ..server };
        self.dropped_at(stranger, BadCookie, "at a server with another key", &real);
        self.dropped(BadRequest, "a changed tag", &flip_bit(&real, 0));
        self.dropped(BadRequest, "a changed R", &flip_bit(&real, 8 * (end - 3)));
        self.dropped(BadRequest, "a length past the room", &with_header(0, 6));
        self.dropped(BadRequest, "a keep-alive with a length", &with_header(1, 1));
        self.dropped(BadRequest, "a reply's kind", &with_header(2, 0));
        if let Clients::Named(keys) = server.policy {
            let without =
                Server { policy: &Clients::Named(keys[..keys.len() - 1].into()), ..server };
            self.dropped_at(without, UnknownClient, "a removed key", &real);
            self.dropped_at(
                without,
                UnknownClient,
                "a removed key, and a changed tag",
                &flip_bit(&real, 0),
            );
        }
    }

    fn first_tickets(&mut self, end: &Session) {
        let (channel, real) = (self.channel, hello(self.channel, &PREFIX, 0));
        self.answered(Answer::Elsewhere, "a message", &usual(), &real);
        let altered = flip_bit(&channel.ticket, 8 * TICKET_BYTES - 1);
        self.dropped(BadCookie, "an altered name", &with_ticket(&real, &altered));
        let unknown = client::start(end, channel.kind, &[9; _]);
        self.dropped(UnknownClient, "the name of an unknown key", &hello(&unknown, &PREFIX, 0));
        let crossed = Channel { kind: TicketKind::Plain, ..channel.clone() };
        self.dropped(BadCookie, "sent as the other suite's", &hello(&crossed, &PREFIX, 0));

        // A replayed Combine gives the same Z under another M.
        let ring = session_keys(self.server.policy, &self.server.rings[0]).cookie_keys;
        let (key, prefix) = (end.key, [5; _]);
        let cookie = seal_session_cookie(&cookie_keys(&ring), &prefix, &key);
        let second = client::start(&Session { key, cookie, prefix }, channel.kind, &channel.psk);
        let joined = with_ticket(&real, &second.ticket);
        self.dropped(BadRequest, "a recorded box with another ticket for its Z", &joined);
    }

    fn admissions(&mut self) {
        let (channel, welcome) = (self.channel, usual().answer);
        let (real, room) = (hello(channel, &PREFIX, 7), 7);
        let reply = self.answered(welcome.clone(), "unused", &usual(), &real);
        let again = |admission| Inputs { admission, ..inputs("first", "again") };
        let (kept, working) = (again(Admission::Kept(reply.clone())), again(Admission::Working));
        assert_eq!(self.add("at work", self.server, &working, &real), Err(Replay));
        assert_eq!(self.answered(welcome, "a kept reply", &kept, &real), reply);
        let short = hello(channel, &PREFIX, room - 1);
        self.answered(Answer::Lost, "a kept reply that is too long", &kept, &short);
        let mut for_another = reply;
        for_another[real.len() - NONCE_BYTES - 1] ^= 1;
        let for_another = again(Admission::Kept(for_another));
        self.answered(Answer::Lost, "a kept reply for another R", &for_another, &real);
        self.answered(Answer::Lost, "lost", &again(Admission::Lost), &real);
        self.answered(Answer::Forgotten, "forgotten", &again(Admission::Forgotten), &real);
        self.answered(Answer::Elsewhere, "another process's", &inputs("second", "case"), &real);

        let keep_alive = client::request(channel, &PREFIX, None, room).expect("it fits");
        for (name, inputs) in [
            ("a keep-alive while at work", working),
            ("a keep-alive with a kept reply", kept),
            ("a keep-alive at another process", inputs("second", "case")),
        ] {
            self.answered(Answer::Empty, name, &inputs, &keep_alive);
        }
    }

    fn thefts(&mut self) {
        let (channel, real) = (self.channel, hello(self.channel, &PREFIX, 0));
        let keys = session_keys(self.server.policy, &self.server.rings[0]);
        let stolen = &keys.cookie_keys.current;
        let ticket = Ticket::open(stolen, &channel.ticket);
        assert_eq!(ticket.channel(stolen, &channel.psk).key, channel.key);

        let twin = Ticket { prefix: [6; _], ..ticket.clone() }.seal(stolen);
        let name = "a recorded box with another ticket for its K";
        self.dropped(BadRequest, name, &with_ticket(&real, &twin));
        let stamp = concat(&ticket.stamp[..8], &expand("an unused serial number", 8));
        let stamped = Ticket { stamp, ..ticket.clone() }.seal(stolen);
        let name = "a recorded box, and its ticket with a new stamp";
        self.dropped(BadRequest, name, &with_ticket(&real, &stamped));
        if channel.psk != NO_PSK {
            let forged = hello(&ticket.channel(stolen, &NO_PSK), &PREFIX, 0);
            self.dropped(BadRequest, "made from K without the PSK", &forged);
        }
        if keys.psks[0] != channel.psk {
            let forged = hello(&ticket.channel(stolen, &keys.psks[0]), &PREFIX, 0);
            self.dropped(BadRequest, "made from K with another client's PSK", &forged);
        }
    }
}

//! Taking a running server with named keys along each path of an opening, a request and a puzzle.

use mctiny::Suite;
use mctiny::params::{NONCE_BYTES, TICKET_BYTES};
use mctiny_spec::nonce::Direction;
use mctiny_spec::packet::{Kind, SOLUTION_BYTES};
use mctiny_spec::puzzle::{Challenge, accept_challenge, solved_prefix, solved_query, solves};
use mctiny_spec::session::{Answer, TicketKind, client};
use mctiny_spec::tunnel::control::{Order, OrderKind, Status, parse_verdict};
use mctiny_spec::tunnel::{NAME_BYTES, id_of};
use mctiny_testkit::exchange::{Client, Outcome};
use mctiny_testkit::relay::{self, Packet};
use mctiny_testkit::{
    BackEnd, Daemon, PATIENCE, State, Talker, Wire, expand_array, flip_bit, wait_until,
};
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{fs, thread, time::Duration};

/// More keys than share a bucket of the server's index.
const CLIENTS: usize = 12;

fn key(name: &str) -> [u8; 32] {
    expand_array(&format!("key of {name}"))
}

/// The folder for `--psk-dir`. One of its files is a copy.
pub fn folder(state: &State) -> PathBuf {
    for name in (0..CLIENTS).map(|number| format!("client{number}")) {
        state.psk_folder(&[(&name, &key(&name))]);
    }
    state.psk_folder(&[("copy", &key("client0"))])
}

/// A client that has finished an exchange with the server under test.
pub struct Visitor<'a> {
    state: &'a State,
    server: &'a Daemon,
    wire: Wire,
    client: Client<'a>,
    exchange: Outcome,
    talker: Talker,
}

impl<'a> Visitor<'a> {
    pub fn new(state: &'a State, server: &'a Daemon) -> Visitor<'a> {
        let (wire, client) = (server.wire(), state.identity().client(Some(key("client3"))));
        let exchange = client.run(|_, query| wire.ask(&query));
        let is_hybrid = state.identity().suite() == Suite::Hybrid;
        let kind = if is_hybrid { TicketKind::Hybrid } else { TicketKind::Plain };
        let talker = Talker(client::start(&exchange.session, kind, &key("client3")));
        Visitor { state, server, wire, client, exchange, talker }
    }

    /// A first ticket, a keep-alive, an order for a tunnel, and each way of repeating that.
    pub fn talk(&mut self, has_tunnels: bool) {
        let Visitor { talker, wire, server, .. } = self;
        assert_eq!(talker.ask(wire, Some(b"too early")), Answer::Elsewhere);
        assert_eq!(talker.keep_alive(wire), Answer::Empty);
        assert_eq!(talker.ask(wire, Some(b"ping")), Answer::Empty);
        let mut before = Talker(talker.0.clone());
        let (kind, name) = (OrderKind::Open, vec![0; NAME_BYTES]);
        let sent = talker.order(&Order { kind, name, secret: expand_array("c"), limit: 1232 });
        // The copy comes in the same batch, and so before the first has its reply.
        let hasty = server.wire();
        hasty.send_run(&sent.datagram.repeat(2), sent.datagram.len());
        let reply = hasty.receive();
        let status = match talker.accept(&sent, &reply) {
            Answer::Message(verdict) => parse_verdict(&verdict).map(|it| it.status),
            _ => None,
        };
        assert_eq!(status, has_tunnels.then_some(Status::Granted));
        assert_eq!(wire.ask(&sent.datagram), reply, "the kept reply");
        assert_eq!(before.ask(wire, Some(b"another")), Answer::Lost);
        assert_eq!(talker.keep_alive(wire), Answer::Empty);
    }

    /// `mctiny client` carries datagrams through a tunnel, until both ends have renewed its keys.
    pub fn use_a_tunnel(&self, back_end: &BackEnd) {
        let (state, mut ids) = (self.state, BTreeSet::new());
        let is_renewed = AtomicBool::new(false);
        let watch = |packet: Packet| {
            ids.extend(id_of(Direction::Reply, &packet.bytes));
            is_renewed.store(ids.len() > 1, Relaxed);
            Some(packet)
        };
        relay::through(self.server.address, watch, |address| {
            let mut command = state.client(state.beside(&state.identity().name), address);
            command.args(["--params", state.params.name, "--listen", "127.0.0.1:0"]);
            command.args(["--renewal", "20", "--timeout", &PATIENCE.as_secs().to_string()]);
            let client =
                Daemon::of(command.arg("--psk").arg(state.psk_file("psk", key("client4"))));
            let wire = client.wire();
            wait_until(|| {
                wire.send(b"ping");
                assert_eq!(
                    (back_end.answer(b"pong"), wire.receive()),
                    (b"ping".into(), b"pong".into())
                );
                thread::sleep(Duration::from_millis(500));
                is_renewed.load(Relaxed)
            });
            client.stop();
        });
    }

    /// Openings and requests of an unknown client, and of a known one with each tag wrong.
    pub fn send_bad_datagrams(&mut self) {
        let opening = |name| {
            let client = Client { psk: Some(key(name)), ..self.client.clone() };
            client.query(&client.start(), Kind::Open)
        };
        let first = |name| Talker::named(self.state, key(name)).request(None, 0).datagram;
        let mut bad =
            vec![opening("stranger"), flip_bit(&opening("client5"), 0), first("stranger")];
        for request in [first("client7"), self.talker.request(None, 0).datagram] {
            let ticket_end = 8 * (request.len() - NONCE_BYTES);
            let bits = [0, ticket_end - 8 * TICKET_BYTES, ticket_end - 9];
            bad.extend(bits.map(|bit| flip_bit(&request, bit)));
        }
        bad.iter().for_each(|datagram| self.talker.assert_dropped(&self.wire, datagram));
    }

    /// A key comes and goes, so that the server makes new tables, and meets a later ticket of a client
    /// that it no longer knows.
    pub fn add_and_remove_a_key(&mut self) {
        let folder = self.state.psk_folder(&[("guest", &key("guest"))]);
        let mut guest = Talker::named(self.state, key("guest"));
        self.server.wire().insist(|| guest.request(None, 0).datagram);
        guest.keep_alive(&self.wire);
        fs::remove_file(folder.join("guest")).unwrap();
        self.talker.assert_dropped(&self.wire, &guest.request(None, 0).datagram);
        self.server.logged("no longer serving client guest", 0);
        // The workers have the new table by the time that they have this key.
        self.state.rotate_under(self.server);
        self.talker.assert_dropped(&self.wire, &guest.request(None, 0).datagram);
    }

    /// Repeats a costly query until it is challenged, and then has solutions answered.
    pub fn solve_puzzles(&self, kind: Kind) {
        let (_, [query, _]) = self.exchange.packets.iter().find(|it| it.0 == kind).unwrap();
        let prefix = query[query.len() - NONCE_BYTES..].first_chunk().unwrap();
        let challenged = |_| accept_challenge(kind, prefix, &self.wire.ask(query));
        let challenge: Challenge = (0..1000).find_map(challenged).expect("the budget runs out");
        let attempt = |number: u32| {
            let mut solution = [challenge.epoch; SOLUTION_BYTES];
            solution[1..5].copy_from_slice(&number.to_le_bytes());
            solution
        };
        let solutions = (0..).map(attempt).filter(|it| solves(&challenge, kind, prefix, it));
        // They come faster than the budget fills, so they are answered for their solutions.
        for solution in solutions.take(8) {
            let prefix = solved_prefix(&self.client.prefix, &solution);
            let solved = match kind {
                Kind::Open => Client { prefix, ..self.client.clone() }.query(&self.exchange, kind),
                _ => solved_query(query, &solution),
            };
            let reply = self.wire.ask(&solved);
            assert_eq!(self.client.accept(&mut self.exchange.clone(), kind, &reply), Ok(()));
        }
    }
}

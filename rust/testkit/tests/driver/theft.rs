//! What the thief of a cookie key gets from the driver's endpoint.

use mctiny::{Backend, Suite};
use mctiny_core::server::DropReason::{self, *};
use mctiny_spec::cookie::{Secrets, open_cookie0};
use mctiny_spec::hybrid::schedule::exchange_prefix;
use mctiny_spec::psk::{Clients, psk_id};
use mctiny_spec::rotation::{CookieKeys, WINDOW, rotate_fresh};
use mctiny_spec::session::client::{self, Channel};
use mctiny_spec::session::{NO_PSK, TicketKind};
use mctiny_spec::{endpoint, packet::Kind};
use mctiny_testkit::comparison::{Comparison, Query, Verdict};
use mctiny_testkit::runs::{ISSUER, RUNS};
use mctiny_testkit::session::{message, session_keys};
use mctiny_testkit::theft::{OWN_SECRETS, Ticket, forged_query, read_cookie0, with_ticket};
use mctiny_testkit::{Identity, SMALL, expand_array, server_keys};

/// The replay filter calls every ticket unused, so only the keys stand in the thief's way.
fn ask(server: &mut Comparison, datagram: Vec<u8>) -> Verdict {
    server.answer(&[Query::seeded(&server.params, "theft", datagram)]).remove(0)
}

fn order(channel: &Channel) -> Vec<u8> {
    client::request(channel, &[1; _], Some(&message(b"open the door", "order")), 0).unwrap()
}

#[test]
fn a_stolen_cookie_key_and_a_recorded_ticket_deliver_nothing_as_a_named_client() {
    let run = &RUNS[2][0];
    let Clients::Named(psks) = &run.clients else { panic!("these runs have named keys") };
    let server = &mut Comparison::new(SMALL, Backend::available(), &[], &run.clients, &ISSUER);
    let first = client::start(&run.outcome.session, TicketKind::Plain, &psks[1]);
    let reply = ask(server, client::request(&first, &[0; _], None, 0).unwrap()).unwrap().reply;
    let victim = client::accept(&first, &[0; _], &reply).unwrap().0;
    let mut delivered_as = |request| ask(server, request).map(|it| it.asked.map(|it| it.client));
    let recorded = order(&victim);
    assert_eq!(delivered_as(recorded.clone()), Ok(Some(1)));

    let stolen = &session_keys(&run.clients, &ISSUER).cookie_keys.current;
    let ticket = Ticket::open(stolen, &victim.ticket);
    assert_eq!(ticket.id, psk_id(&psks[1]));
    let mut restamped = ticket.clone();
    restamped.stamp[15] ^= 1;
    let own_key = Ticket { key: [7; _], ..restamped.clone() };
    for ticket in [&ticket, &restamped, &own_key] {
        // The thief may be another client, with a key of its own.
        for psk in [NO_PSK, psks[0]] {
            assert_eq!(delivered_as(order(&ticket.channel(stolen, &psk))), Err(BadRequest));
        }
        let with_k = Channel { key: ticket.key, ..ticket.channel(stolen, &NO_PSK) };
        assert_eq!(delivered_as(order(&with_k)), Err(BadRequest));
        // So the victim's key is all that these forgeries lack.
        assert_eq!(delivered_as(order(&ticket.channel(stolen, &psks[1]))), Ok(Some(1)));
    }
    assert_eq!(delivered_as(with_ticket(&recorded, &restamped.seal(stolen))), Err(BadRequest));
}

/// Steals the first cookie key, overhears an exchange after some fresh rotations, and has a forged C0
/// renewed. That is under the exchange's N, or else under the one that the forged C0 gives. Returns
/// whether the thief then reads the exchange's S and E.
fn reads_later_exchange(
    suite: Suite,
    rotations: usize,
    kind: Kind,
    takes_its_n: bool,
) -> Result<bool, DropReason> {
    let identity = Identity::in_suite(SMALL, suite);
    let (client, params) = (identity.client(None), &identity.spec);
    let labelled = |ring: &CookieKeys| {
        endpoint::cookie_keys(&server_keys(Clients::Anyone, ring), client.suite())
    };
    let rotate = |ring, round| rotate_fresh(&ring, &expand_array(&format!("rotation {round}")));
    let ring = (0..rotations).fold(*ISSUER, rotate);
    let server =
        &mut Comparison::new(SMALL, Backend::available(), &[identity], &Clients::Anyone, &ring);
    let mut victim = client.start();
    for &step in &[Kind::Open, Kind::Reopen][..1 + suite as usize] {
        let reply = ask(server, client.query(&victim, step)).unwrap().reply;
        client.accept(&mut victim, step, &reply).unwrap();
    }
    // Each of the victim's later queries shows these two.
    let (prefix, overheard) = (victim.connection.prefix, victim.connection.cookie);
    let secrets: Secrets = open_cookie0(&labelled(&ring), &prefix, &overheard).unwrap();

    let prefix = if takes_its_n { prefix } else { exchange_prefix(&OWN_SECRETS) };
    let reply = ask(server, forged_query(params, &labelled(&ISSUER).current, &prefix, kind))?.reply;
    Ok(read_cookie0(params, kind, &reply, &overheard) == secrets)
}

#[test]
fn a_stolen_old_cookie_key_does_not_open_a_hybrid_exchange_under_a_later_key() {
    for rotations in [1, WINDOW - 1] {
        for kind in [Kind::Block(0, 0), Kind::Deposit] {
            assert_eq!(reads_later_exchange(Suite::Hybrid, rotations, kind, true), Err(BadCookie));
            assert_eq!(reads_later_exchange(Suite::Hybrid, rotations, kind, false), Ok(false));
        }
    }
}

/// The plain suite is the paper's, byte for byte, and so has its first finding.
#[test]
fn a_stolen_old_cookie_key_opens_a_plain_exchange_until_it_is_erased() {
    let reads = |rotations| reads_later_exchange(Suite::Plain, rotations, Kind::Block(0, 0), true);
    assert_eq!([1, WINDOW - 1, WINDOW].map(reads), [Ok(true), Ok(true), Err(UnknownCookieKey)]);
}

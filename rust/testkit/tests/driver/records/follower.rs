//! The client's follower against the vectors of records, with the spec as the directory.

use mctiny_core::client::{
    DEFAULT_POLL_INTERVAL, DEFAULT_TIMEOUT, Finding, Follower, FollowerEvent,
};
use mctiny_core::record::Record;
use mctiny_spec::download::Named;
use mctiny_spec::record::{self, Client, Refusal};
use mctiny_testkit::json::Fields;
use mctiny_testkit::session::record_chunk;
use mctiny_testkit::{expand_array, record as cases, vectors};
use std::net::SocketAddr;
use std::time::Duration;

/// What a client finds at a directory that hands these bytes out under the name that it asks for.
fn look(client: &Client, held: Option<Record>, bytes: Vec<u8>) -> Finding {
    let directory = [Named { name: record::name(&client.authority, &client.service), bytes }];
    let (address, service) =
        (SocketAddr::from(([127, 0, 0, 1], 9)), str::from_utf8(&client.service));
    let follower =
        Follower::new(&client.authority, service.unwrap(), DEFAULT_POLL_INTERVAL, DEFAULT_TIMEOUT);
    let (mut follower, mut now) = (follower.unwrap(), Duration::ZERO);
    follower.set_clock(client.now);
    held.inspect(|held| follower.hold(held));
    for turn in 0..1000 {
        follower.handle_timeout(now, 0);
        while let Some(event) = follower.poll_event() {
            match event {
                FollowerEvent::LookUp => follower.handle_addresses(now, true, &[address]),
                FollowerEvent::Part(..) => {}
                FollowerEvent::Found { finding, .. } => return finding,
            }
        }
        let query = follower.poll_transmit(now, &expand_array(&format!("R/{turn}")));
        match query.and_then(|query| record_chunk(&directory, &query.datagram)) {
            Some(reply) => follower.handle_datagram(now, address, &reply),
            None => now += Duration::from_millis(100),
        }
    }
    panic!("the follower has found nothing");
}

#[test]
fn a_follower_takes_a_record_exactly_when_the_spec_does() {
    let file = vectors::file(vectors::RECORDS);
    for case in file.list("client_cases") {
        let (client, body) =
            (cases::client(case), file["records"][case.number("record")].bytes("body"));
        let held = client.held.map(|serial| Record { serial, ..Record::parse(&body).unwrap() });
        let finding = look(&client, held, cases::given(&file, case));
        let agrees = match cases::refusal(case) {
            None => finding == Finding::Newer,
            Some(Refusal::NotNewer) => matches!(finding, Finding::Same | Finding::Older(_)),
            Some(Refusal::NotYetValid | Refusal::Expired) => {
                matches!(finding, Finding::OutOfTime(_))
            }
            // A server is silent for a record of no bytes.
            Some(_) if case.number("length") == 0 => finding == Finding::Silent,
            Some(_) => matches!(finding, Finding::Bad(_)),
        };
        assert!(agrees, "{}: {finding:?}", case["name"]);
    }
}

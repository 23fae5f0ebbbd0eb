//! Downloading a server's key, in virtual time.

use mctiny::client::DEFAULT_TIMEOUT;
use mctiny::params::NONCE_BYTES;
use mctiny_core::client::Failure;
use mctiny_testkit::link::{Faults, ms};
use mctiny_testkit::pair::{Pair, address};
use mctiny_testkit::{Identity, SMALL};

fn downloading(reply_loss: f64) -> Pair {
    let mut pair = Pair::new(SMALL, Faults::round_trip(40), 0);
    (pair.downloads, pair.down.faults.loss) = (true, reply_loss);
    pair.with_client();
    pair
}

/// The number of the chunk that a query or a reply is for.
fn chunk(datagram: &[u8]) -> u32 {
    u32::from_le_bytes(*datagram[..datagram.len() - NONCE_BYTES].last_chunk().unwrap()) / 1200
}

#[test]
fn a_download_recovers_from_loss_and_its_exchange_needs_no_second_look_up() {
    let key = &Identity::plain(SMALL, 0).files.public_key;
    let chunks = key.len().div_ceil(1200);
    for (loss, most) in [(0.0, chunks), (0.1, chunks * 5 / 4), (0.36, chunks * 2)] {
        let mut pair = downloading(loss);
        pair.run_until(|it| it.client().key.is_some());
        let (time, sent) = (pair.now, pair.client().sent.len());
        assert!(pair.client().key.as_ref() == Some(key), "at a loss of {loss}");
        assert!(sent <= most && time < DEFAULT_TIMEOUT, "{sent} queries in {time:?}");
        assert_eq!((pair.finish()[0].result, pair.client().look_ups), (Ok(()), 1));
    }
}

#[test]
fn no_forgery_gives_a_key() {
    let wrong_byte: fn(&mut [u8]) = |reply| reply[0] ^= u8::from(chunk(reply) == 9);
    let huge_length: fn(&mut [u8]) = |reply| reply[reply.len() - NONCE_BYTES - 5] ^= 0x40;
    for (forge, failure) in [(wrong_byte, Failure::WrongHash), (huge_length, Failure::Silent)] {
        let mut pair = downloading(0.0);
        pair.forge = forge;
        assert_eq!((pair.finish()[0].result, &pair.client().key), (Err(failure), &None));
    }
}

#[test]
fn a_silent_server_is_probed_with_back_off_until_the_timeout() {
    let mut pair = downloading(1.0);
    let run = pair.finish()[0];
    // At 0, 0.25 and 0.75 s, and then each second.
    let long = pair.client().sent.iter().filter(|(_, query)| query.len() == 1232).count();
    assert_eq!((run.result, run.time, long), (Err(Failure::Silent), DEFAULT_TIMEOUT, 17));
}

#[test]
fn a_second_reply_for_a_chunk_that_was_given_up_delays_the_next_loss() {
    for (copies, next) in [(1, 3), (2, 5)] {
        let mut pair = downloading(0.0);
        pair.step(ms(0));
        let Pair { server, clients, .. } = &mut pair;
        let (mut queries, connection) =
            (vec![clients[0].sent[0].1.clone()], &mut clients[0].connection);
        let script: [(u64, &[u32], u32); _] = [
            (80, &[0], 1),
            (90, &[], 2),
            (170, &[2], 1),
            (180, &[], 3),
            (190, &[], 4),
            (270, &[1, 1, 4][2 - copies..], next),
        ];
        for (now, answered, asked) in script {
            for &number in answered {
                let query = queries.iter().find(|query| chunk(query) == number).unwrap();
                connection.handle_datagram(ms(now), address(1), &server.answer(query).unwrap());
            }
            queries.push(connection.poll_transmit(ms(now), &[0; _]).unwrap().datagram);
            assert_eq!(chunk(queries.last().unwrap()), asked, "at {now} ms");
        }
    }
}

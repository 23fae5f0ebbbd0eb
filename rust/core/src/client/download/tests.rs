use super::*;
use crate::ms;
use mctiny_params::DEFAULT;

const TIMEOUT: Duration = Duration::from_secs(15);

fn key() -> Vec<u8> {
    (0..Suite::Plain.public_key_bytes(&SETS[0])).map(|at| (at % 251) as u8).collect()
}

fn start(key: &[u8]) -> Download {
    Download::new(ms(0), hash_public(key), [7; _], None, TIMEOUT)
}

/// What a server whose key has `total` bytes says of that offset.
fn reply(key: &[u8], total: usize, offset: usize) -> Vec<u8> {
    let (offset, length) = (offset as u32, MAX_DATAGRAM_BYTES);
    let query = Query { key_hash: &[0; _], offset, prefix: &[7; _], length };
    let (query, mut reply) = (query.to_bytes(), vec![0; length]);
    let length = crate::download::answer(&query, &mut reply, |_, _, room| {
        room.iter_mut().zip(&key[offset as usize..]).for_each(|(to, from)| *to = *from);
        Some(total as u32)
    });
    reply[..length.unwrap()].to_vec()
}

fn offset_of(query: &[u8]) -> u32 {
    u32::from_le_bytes(*query[..query.len() - mctiny_params::NONCE_BYTES].last_chunk().unwrap())
}

/// Runs against a server that answers `answered` queries at once. Also gives the time and the queries.
fn run(mut download: Download, key: &[u8], answered: usize) -> (Progress, Duration, usize) {
    let (mut now, mut queries) = (ms(0), 0);
    for _ in 0..10_000 {
        match download.poll(now) {
            Progress::Send(query) => {
                let offset = offset_of(&query) as usize;
                queries += 1;
                assert!(
                    queries > answered || download.receive(now, &reply(key, key.len(), offset))
                );
            }
            Progress::WaitUntil(time) => now = time,
            end => return (end, now, queries),
        }
    }
    panic!("the download does not end");
}

#[test]
fn each_chunk_is_asked_for_once_and_the_whole_must_have_the_hash() {
    let (key, mut other) = (key(), key());
    let (end, _, queries) = run(start(&key), &key, usize::MAX);
    assert_eq!((end, queries), (Progress::Done(key.clone()), key.len().div_ceil(1200)));
    other[5000] ^= 1;
    assert_eq!(run(start(&key), &other, usize::MAX).0, Progress::WrongHash);
}

#[test]
fn a_silent_server_is_probed_with_back_off_until_the_timeout() {
    // At 0, 0.25 and 0.75 s, and then each second.
    assert_eq!(run(start(&key()), &key(), 0), (Progress::TimedOut, TIMEOUT, 17));
}

#[test]
fn only_a_first_chunk_that_was_asked_for_and_fits_a_known_size_counts() {
    let key = key();
    let (mut download, total) = (start(&key), key.len());
    let larger = Suite::Hybrid.public_key_bytes(DEFAULT);
    assert!(!download.receive(ms(0), &reply(&key, total, 0)), "nothing was asked");
    download.poll(ms(0));
    for (total, offset) in [(total + 1, 0), (total, 1), (total, 1200)] {
        assert!(!download.receive(ms(0), &reply(&key, total, offset)) && !download.has_begun());
    }
    assert!(download.receive(ms(0), &reply(&key, total, 0)) && download.has_begun());
    assert!(!download.receive(ms(0), &reply(&key, total, 0)));
    download.poll(ms(0));
    assert!(!download.receive(ms(0), &reply(&key, larger, 1200)));
    assert!(download.receive(ms(0), &reply(&key, total, 1200)));
}

#[test]
fn a_second_reply_for_a_chunk_that_was_given_up_delays_the_next_loss() {
    let key = key();
    let ask = |download: &mut Download, now| match download.poll(ms(now)) {
        Progress::Send(query) => offset_of(&query) / 1200,
        other => panic!("{other:?} at {now} ms"),
    };
    let take = |download: &mut Download, now, chunk: usize| {
        download.receive(ms(now), &reply(&key, key.len(), chunk * 1200))
    };
    for (copies, next) in [(1, 3), (2, 5)] {
        let download = &mut start(&key);
        assert_eq!((ask(download, 0), take(download, 80, 0)), (0, true));
        assert_eq!([80, 90].map(|now| ask(download, now)), [1, 2]);
        assert!(take(download, 170, 2));
        assert_eq!([170, 180, 190].map(|now| ask(download, now)), [1, 3, 4]);
        assert_eq!((0..copies).filter(|_| take(download, 250, 1)).count(), 1);
        assert!(take(download, 270, 4));
        assert_eq!(ask(download, 270), next);
    }
}

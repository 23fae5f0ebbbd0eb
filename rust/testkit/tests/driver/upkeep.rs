//! The client's sessions and downloads in virtual time, against the spec's server.

use mctiny::params::SETS;
use mctiny::{Backend, Suite};
use mctiny_core::client::{Channel, Download, LIFETIME, NotSent, Progress};
use mctiny_core::session::{MAX_MESSAGE_BYTES, OVERHEAD_BYTES};
use mctiny_spec::psk::Clients;
use mctiny_spec::rotation::{CookieKeys, first_keys, rotate_fresh};
use mctiny_spec::session::server::{self, Randomness};
use mctiny_spec::session::{Answer, NO_PSK, TicketKind};
use mctiny_spec::shake::hash;
use mctiny_testkit::driver;
use mctiny_testkit::session::{after_exchange, session_keys};
use mctiny_testkit::{expand, expand_array, flip_bit};
use std::time::Duration;

const INTERVAL: Duration = Duration::from_secs(60);

struct Pair {
    channel: Channel,
    ring: CookieKeys,
    now: Duration,
    draws: usize,
}

impl Pair {
    fn new() -> Pair {
        let ring = first_keys(&expand_array("s"));
        let end =
            after_exchange(&session_keys(&Clients::Anyone, &ring), TicketKind::Plain, "first");
        let channel = driver::channel(Backend::best(), TicketKind::Plain, &end, &NO_PSK);
        Pair { channel, ring, now: Duration::ZERO, draws: 0 }
    }

    fn draw<const N: usize>(&mut self) -> [u8; N] {
        self.draws += 1;
        expand_array(&self.draws.to_string())
    }

    fn exchange(&mut self) {
        let (keys, label) = (session_keys(&Clients::Anyone, &self.ring), format!("{:?}", self.now));
        let end = after_exchange(&keys, TicketKind::Plain, &label);
        self.channel.start(self.now, &driver::session(&end), None);
    }

    fn request(&mut self, message: Option<&[u8]>) -> Result<Vec<u8>, NotSent> {
        let prefix = self.draw();
        self.channel.request(self.now, &prefix, message, 0).map(|(_, datagram)| datagram)
    }

    /// The reply, and the key that the request was under.
    fn echo(&mut self, request: &[u8]) -> (Vec<u8>, [u8; 32]) {
        let keys = session_keys(&Clients::Anyone, &self.ring);
        let request = mctiny_testkit::session::open(&keys, request).unwrap();
        let drawn = Randomness { cookie_prefix: self.draw(), reply_prefix: self.draw() };
        let answer = request.message.clone().map_or(Answer::Empty, Answer::Message);
        (server::reply(&keys, &request, &[0; _], &drawn, &answer), request.holder.key)
    }

    fn round_trip(&mut self) -> [Vec<u8>; 2] {
        let request = self.request(Some(b"hello")).unwrap();
        let (reply, _) = self.echo(&request);
        self.channel.receive(&reply).unwrap();
        [request, reply]
    }
}

#[test]
fn over_an_idle_and_lossy_day_no_key_serves_for_an_interval_and_no_exchange_for_an_hour() {
    let (mut pair, tick) = (Pair::new(), Duration::from_millis(250));
    let (mut key, mut key_since, mut exchanged, mut exchanges) = ([0; 32], pair.now, pair.now, 0);
    while pair.now < 24 * LIFETIME {
        pair.now += tick;
        if pair.now.as_millis().is_multiple_of(INTERVAL.as_millis()) {
            let random = pair.draw();
            pair.ring = rotate_fresh(&pair.ring, &random);
        }
        pair.channel.expire(pair.now);
        assert!(pair.channel.is_live() && pair.now - exchanged < LIFETIME);
        assert!(pair.now - key_since < INTERVAL, "at {:?}", pair.now);
        if pair.channel.wants_exchange(pair.now) {
            pair.exchange();
            (exchanged, key_since, exchanges) = (pair.now, pair.now, exchanges + 1);
        }
        if pair.channel.next_keep_alive().unwrap() <= pair.now {
            let request = pair.request(None).unwrap();
            let (reply, used) = pair.echo(&request);
            assert_ne!(used, key, "a key served on after its reply");
            // A fifth are lost.
            if pair.draw::<1>()[0] >= 51 {
                pair.channel.receive(&reply).unwrap();
                (key, key_since) = (used, pair.now);
            }
        }
    }
    assert!((24..=27).contains(&exchanges), "{exchanges}");
}

#[test]
fn a_session_that_has_lapsed_or_gets_no_replies_asks_for_an_exchange() {
    let mut pair = Pair::new();
    pair.now = 7 * INTERVAL;
    assert_eq!(pair.request(Some(b"late")), Err(NotSent::NoSession));
    assert!(!pair.channel.is_live() && pair.channel.wants_exchange(pair.now));

    pair.exchange();
    let start = pair.now;
    pair.request(Some(b"unheard")).unwrap();
    while !pair.channel.wants_exchange(pair.now) {
        pair.now = pair.channel.next_keep_alive().unwrap();
        pair.request(None).unwrap();
    }
    assert_eq!(pair.now - start, Duration::from_secs(5));
}

#[test]
fn a_reply_is_awaited_for_less_than_30_seconds() {
    for (waited, is_taken) in [(29_999, true), (30_000, false)] {
        let mut pair = Pair::new();
        let request = pair.request(None).unwrap();
        let (reply, _) = pair.echo(&request);
        pair.channel.expire(Duration::from_millis(waited));
        assert_eq!(pair.channel.receive(&reply).is_some(), is_taken);
    }
}

#[test]
fn a_message_has_at_most_1064_bytes_or_what_a_small_sets_longest_query_leaves() {
    let mut pair = Pair::new();
    assert_eq!(pair.request(Some(&[0; MAX_MESSAGE_BYTES])).unwrap().len(), 1232);
    let refusal = pair.request(Some(&[0; 1065])).unwrap_err();
    assert_eq!(refusal.to_string(), "a message of 1065 bytes is over the limit of 1064");

    let small = mctiny::Params { x: 248, y: 18, v: 2, ..SETS[0] };
    let channel = Channel::new(&small, Suite::Plain, Backend::best()).unwrap();
    assert_eq!(channel.limit() + OVERHEAD_BYTES, small.max_query_bytes());
}

#[test]
fn replies_in_any_order_reach_their_requests_and_never_bring_back_an_older_key() {
    let mut pair = Pair::new();
    let requests = [0, 1, 2, 3].map(|n| pair.request(Some(&[n])).unwrap());
    let replies = requests.map(|request| pair.echo(&request).0);
    let mut tickets = Vec::new();
    for n in [1, 0, 3, 2] {
        let received = pair.channel.receive(&replies[n]).unwrap();
        let expected = (n as u64, Answer::Message(vec![n as u8]));
        assert_eq!((received.number, driver::owned(received.answer())), expected);
        let probe = pair.request(None).unwrap();
        tickets.push(pair.echo(&probe).1);
    }
    assert!(tickets[0] == tickets[1] && tickets[1] != tickets[2] && tickets[2] == tickets[3]);
}

#[test]
fn after_a_move_nothing_that_was_seen_is_sent() {
    let mut pair = Pair::new();
    let seen = [pair.round_trip(), pair.round_trip()].concat().concat();
    pair.channel.moved();
    let request = pair.request(Some(b"hello")).unwrap();
    assert!(!request.windows(5).any(|part| seen.windows(5).any(|old| old == part)));
    pair.echo(&request);

    // That ticket has now been seen, and a first one holds the M of the exchange's last reply.
    for mut pair in [pair, Pair::new()] {
        pair.channel.moved();
        assert_eq!(pair.request(Some(b"hello")), Err(NotSent::NoSession));
    }
}

/// Downloads at a round trip of 40 ms. `path` gets each reply's number, and may change or lose it.
fn download(
    key: &[u8],
    path: impl Fn(usize, Vec<u8>) -> Option<Vec<u8>>,
) -> (Progress, Duration, usize) {
    let (mut now, mut sent, key_hash) = (Duration::ZERO, 0, hash(key));
    let mut download = Download::new(now, key_hash, [1; _], None, Duration::from_secs(15));
    let mut under_way = std::collections::VecDeque::new();
    loop {
        match download.poll(now) {
            Progress::Send(query) => {
                let reply = mctiny_testkit::session::chunk(&[key.to_vec()], &query).unwrap();
                under_way.extend(path(sent, reply).map(|it| (now + Duration::from_millis(40), it)));
                sent += 1;
            }
            Progress::WaitUntil(time) => now = under_way.front().map_or(time, |it| time.min(it.0)),
            end => return (end, now, sent),
        }
        while under_way.front().is_some_and(|(time, _)| *time <= now) {
            download.receive(now, &under_way.pop_front().unwrap().1);
        }
    }
}

#[test]
fn a_download_recovers_from_loss_and_no_forgery_gives_a_key() {
    let key = expand("key", SETS[0].kem.public_key_bytes());
    let chunks = key.len().div_ceil(1200);
    for (loss, most) in [(0, chunks), (26, chunks * 5 / 4), (92, chunks * 2)] {
        let arrives = |number| expand_array::<1>(&format!("loss {number}"))[0] >= loss;
        let (end, time, sent) = download(&key, |number, reply| arrives(number).then_some(reply));
        assert!(end == Progress::Done(key.clone()), "at a loss of {loss} in 256");
        assert!(sent <= most && time < Duration::from_secs(15), "{sent} queries in {time:?}");
    }
    let forged =
        |number, reply: Vec<u8>| Some(if number == 9 { flip_bit(&reply, 0) } else { reply });
    assert_eq!(download(&key, forged).0, Progress::WrongHash);
    // A length that no key has.
    let huge = |_, reply: Vec<u8>| Some(flip_bit(&reply, 8 * 1203 + 6));
    assert_eq!(download(&key, huge).0, Progress::TimedOut);
}

//! Looking for a service's record, in virtual time.

use crate::seconds;
use mctiny::client::{DEFAULT_POLL_INTERVAL, DEFAULT_TIMEOUT};
use mctiny_core::client::{Finding, Follower, FollowerEvent, Transmit};
use mctiny_core::record::{Fault, verify};
use mctiny_testkit::directory::{chunk_of, offset_of, with_serial};
use mctiny_testkit::flip_bit;
use mctiny_testkit::link::{Dice, Faults, Link, ms};
use mctiny_testkit::pair::address;
use mctiny_testkit::records::{A_YEAR_LATER, FAR_AHEAD, FURTHER_AHEAD, Sample};
use std::collections::{HashMap, HashSet};
use std::time::Duration;

const DIRECTORY: u16 = 1;
const SERVER: u16 = 2;

/// The reply to a query at some time, if any.
type Source = Box<dyn FnMut(Duration, &[u8]) -> Option<Vec<u8>>>;

/// A follower, a directory and the service's own address.
struct World {
    now: Duration,
    clock: Option<u64>,
    follower: Follower,
    sources: HashMap<u16, Source>,
    links: [Link<u16>; 2],
    dice: Dice,
    parts: HashMap<u16, Vec<u8>>,
    /// The records that it has taken.
    taken: Vec<Vec<u8>>,
    findings: Vec<(u16, Finding)>,
    looks: Vec<Duration>,
    sent: Vec<(u16, Vec<u8>)>,
}

impl World {
    fn new(held: Option<Sample>, faults: Faults, seed: u64) -> World {
        let name = held.unwrap_or(Sample::First).service_name();
        let authority = name.authority().public_key();
        let mut follower =
            Follower::new(authority, name.service(), DEFAULT_POLL_INTERVAL, DEFAULT_TIMEOUT)
                .unwrap();
        held.into_iter().for_each(|held| follower.hold(&verify(&held.bytes()).unwrap()));
        let (now, sources, parts, taken, findings, looks, sent) = Default::default();
        let (links, dice) = ([0, 1].map(|way| Link::new(faults, 2 * seed + way)), Dice(seed));
        let clock = Some(A_YEAR_LATER + 1);
        World { now, clock, follower, sources, links, dice, parts, taken, findings, looks, sent }
    }

    fn holding(held: Option<Sample>) -> World {
        World::new(held, Faults::round_trip(40), 0)
    }

    fn serving(&mut self, port: u16, bytes: Vec<u8>) -> &mut World {
        self.sources.insert(port, Box::new(move |_, query| chunk_of(&bytes, query)));
        self
    }

    /// Does all that is due now, and goes on to the next event or to `latest`.
    fn step(&mut self, latest: Duration) {
        let World { now, follower, links: [up, down], .. } = self;
        follower.set_clock(self.clock);
        while let Some((port, query)) = up.receive(*now) {
            let reply = self.sources.get_mut(&port).and_then(|source| source(*now, &query));
            reply.into_iter().for_each(|reply| down.send(*now, port, &reply));
        }
        while let Some((port, reply)) = down.receive(*now) {
            follower.handle_datagram(*now, address(port), &reply);
        }
        loop {
            self.follower.handle_timeout(self.now, self.dice.next() as u16);
            if let Some(event) = self.follower.poll_event() {
                self.attend(event);
            } else if let Some(it) = self.follower.poll_transmit(self.now, &self.dice.bytes()) {
                let Transmit { to, datagram } = it;
                self.links[0].send(self.now, to.port(), &datagram);
                self.sent.push((to.port(), datagram));
            } else {
                break;
            }
        }
        let due = self.follower.poll_timeout().expect("it never stops looking");
        assert!(due > self.now, "the follower would spin");
        self.now = self.links.iter().filter_map(Link::next_arrival).fold(due.min(latest), Ord::min);
    }

    fn attend(&mut self, event: FollowerEvent) {
        match event {
            FollowerEvent::LookUp => {
                self.looks.push(self.now);
                self.follower.handle_addresses(self.now, true, &[address(DIRECTORY)]);
                self.follower.handle_addresses(self.now, false, &[address(SERVER)]);
                self.follower.handle_last_host();
            }
            FollowerEvent::Part(from, offset, bytes) => {
                let part = self.parts.entry(from.port()).or_default();
                assert!(offset == 0 || offset == part.len(), "a part out of order");
                part.splice(offset.., bytes);
            }
            FollowerEvent::Found { from, finding, .. } => {
                let bytes = self.parts.remove(&from.port());
                self.taken.extend(bytes.filter(|_| finding == Finding::Newer));
                self.findings.push((from.port(), finding));
            }
        }
    }

    /// Returns the time at which `stop` first held.
    fn run_until(&mut self, stop: impl Fn(&World) -> bool) -> Duration {
        let end = self.now + seconds(3600);
        loop {
            let now = self.now;
            assert!(now < end, "the run does not end: {:?}", self.findings);
            self.step(end);
            if stop(self) {
                return now;
            }
        }
    }

    fn run_for(&mut self, time: Duration) {
        let end = self.now + time;
        while self.now < end {
            self.step(end);
        }
    }

    fn next_finding(&mut self, port: u16) -> Finding {
        self.findings.clear();
        let of_port = |world: &World| world.findings.iter().find(|it| it.0 == port).map(|it| it.1);
        self.run_until(|world| of_port(world).is_some());
        of_port(self).unwrap()
    }

    fn sent_to(&self, port: u16) -> Vec<&[u8]> {
        self.sent.iter().filter(|it| it.0 == port).map(|it| &it.1[..]).collect()
    }
}

#[test]
fn a_record_comes_whole_over_a_path_that_loses_repeats_reorders_or_crawls() {
    let (record, clean) = (Sample::First.bytes(), Faults::round_trip(100));
    let chunks = record.len().div_ceil(516);
    let rough = Faults { jitter: ms(60), duplication: 0.1, ..clean.with_loss(0.2) };
    // The mean of the time, and of the queries.
    let cases = [
        (clean, ms(400), 1 + chunks),
        (clean.with_loss(0.2), seconds(4), 5 * chunks),
        (rough, seconds(9), 7 * chunks),
        (Faults::round_trip(4000), seconds(20), 2 * chunks),
        (clean.with_queue(0.0024, seconds(30)), seconds(70), 2 * chunks),
    ];
    for (faults, longest, most) in cases {
        let (mut time, mut queries, runs) = (Duration::ZERO, 0, 30);
        for seed in 0..runs {
            let mut world = World::new(None, faults, seed.into());
            time +=
                world.serving(DIRECTORY, record.clone()).run_until(|it| it.follower.is_settled());
            assert!(world.taken == [record.clone()], "{faults:?}: {:?}", world.findings);
            queries += world.sent_to(DIRECTORY).len();
            assert!(world.sent.iter().all(|(_, query)| query.len() <= 548));
        }
        let (time, queries) = (time / runs, queries / runs as usize);
        println!("{time:?} and {queries} queries: {faults:?}");
        assert!(time <= longest && queries <= most, "{time:?} and {queries} queries");
    }
}

#[test]
fn a_look_costs_one_short_query_at_each_address_and_comes_within_the_interval() {
    let mut world = World::holding(Some(Sample::First));
    world.serving(DIRECTORY, Sample::First.bytes()).serving(SERVER, Sample::First.bytes());
    world.run_until(|it| it.findings.len() == 100);
    assert!(world.findings.iter().all(|it| it.1 == Finding::Same));
    assert!(world.sent.len() == 100 && world.sent.iter().all(|it| it.1.len() == 122));
    let gaps = Vec::from_iter(world.looks.windows(2).map(|it| (it[1] - it[0]).as_secs()));
    assert!(gaps.iter().all(|gap| (45..60).contains(gap)), "{gaps:?}");
    assert!(gaps.iter().any(|&gap| gap < 48) && gaps.iter().any(|&gap| gap > 56), "{gaps:?}");
}

#[test]
fn no_two_queries_have_anything_in_common_that_is_the_clients_own() {
    let mut worlds = [(None, 1), (Some(Sample::First), 2)].map(|(held, seed)| {
        let mut world = World::new(held, Faults::round_trip(40).with_loss(0.2), seed);
        world.serving(DIRECTORY, Sample::Second.bytes()).run_for(seconds(300));
        world
    });
    let queries = Vec::from_iter(worlds.iter_mut().flat_map(|it| it.sent.drain(..)));
    let name = Sample::First.service_name().record_name();
    let prefix = |(_, query): &(u16, Vec<u8>)| {
        let prefix: [u8; 22] = *query[query.len() - 24..].first_chunk().unwrap();
        assert_eq!(
            *query,
            mctiny_spec::download::query(&name, offset_of(query), &prefix, query.len())
        );
        prefix
    };
    assert_eq!(HashSet::<_>::from_iter(queries.iter().map(prefix)).len(), queries.len());
}

#[test]
fn a_bad_record_changes_nothing_and_a_good_one_is_still_taken_after_it() {
    let second = Sample::Second.bytes();
    let claiming = |sample: Sample| with_serial(&sample.bytes(), 9);
    let cases = [
        (flip_bit(&second, 8 * 5000), Finding::Bad(Fault::Forged)),
        (claiming(Sample::First), Finding::Bad(Fault::Forged)),
        (second[..second.len() - 1].into(), Finding::Bad(Fault::Cut)),
        (second[..100].into(), Finding::Bad(Fault::Cut)),
        ([&second[..], &[0]].concat(), Finding::Bad(Fault::TooLong)),
        ([&second[..], &[0; 1 << 20]].concat(), Finding::Bad(Fault::TooLong)),
        (claiming(Sample::Mail), Finding::Bad(Fault::OtherService)),
        (claiming(Sample::Theirs), Finding::Bad(Fault::OtherAuthority)),
        (vec![7; 9000], Finding::Bad(Fault::NotARecord)),
    ];
    for (bytes, expected) in cases {
        let mut world = World::holding(Some(Sample::First));
        assert_eq!(world.serving(DIRECTORY, bytes).next_finding(DIRECTORY), expected);
        assert!(world.taken.is_empty() && world.sent.len() < 40);
        assert_eq!(
            world.serving(DIRECTORY, second.clone()).next_finding(DIRECTORY),
            Finding::Newer
        );
    }
}

#[test]
fn it_never_goes_back_even_from_an_expired_record_or_on_a_false_claim() {
    let (first, claim) = (Sample::First.bytes(), with_serial(&Sample::First.bytes(), 9));
    for held in [Sample::Second, Sample::Expired] {
        let mut world = World::holding(Some(held));
        assert_eq!(
            world.serving(DIRECTORY, first.clone()).next_finding(DIRECTORY),
            Finding::Older(1)
        );
        let (first, claim) = (first.clone(), claim.clone());
        let liar =
            move |_, query: &[u8]| chunk_of(if query.len() < 548 { &claim } else { &first }, query);
        world.sources.insert(DIRECTORY, Box::new(liar));
        assert_eq!(world.next_finding(DIRECTORY), Finding::Older(1));
        assert!(world.taken.is_empty() && world.sent.iter().any(|it| it.1.len() == 548));
    }
    let mut world = World::holding(Some(Sample::Second));
    assert_eq!(
        world.serving(DIRECTORY, Sample::Twin.bytes()).next_finding(DIRECTORY),
        Finding::Same
    );
}

#[test]
fn a_record_out_of_its_time_is_downloaded_once_and_taken_when_its_time_comes() {
    for (sample, serial) in [(Sample::Expired, 3), (Sample::Early, 4)] {
        let mut world = World::holding(Some(Sample::First));
        world.serving(DIRECTORY, sample.bytes());
        let sent = [(); 3].map(|()| {
            let finding = world.next_finding(DIRECTORY);
            assert!(matches!(finding, Finding::OutOfTime(terms) if terms.serial == serial));
            world.sent_to(DIRECTORY).len()
        });
        assert_eq!(sent, [17, 18, 19]);
        // Its serial number has not become the one to beat.
        world.serving(SERVER, Sample::Second.bytes()).run_until(|it| !it.taken.is_empty());

        world.run_for(seconds(5));
        world.clock = (sample == Sample::Early).then_some(FAR_AHEAD);
        let changed = world.now;
        assert!(world.run_until(|it| it.taken.len() == 2) < changed + seconds(1));
        assert!(world.taken == [Sample::Second.bytes(), sample.bytes()]);
    }
}

#[test]
fn a_record_that_is_replaced_in_the_middle_of_its_download_is_fetched_again() {
    for change in [ms(70), ms(110)] {
        let [old, new] = [Sample::First, Sample::Second].map(Sample::bytes);
        let mut world = World::holding(None);
        let source =
            move |now, query: &[u8]| chunk_of(if now < change { &old } else { &new }, query);
        world.sources.insert(DIRECTORY, Box::new(source));
        assert_eq!(world.next_finding(DIRECTORY), Finding::Newer);
        assert!(world.taken == [Sample::Second.bytes()] && world.looks.len() == 1);
    }
}

#[test]
fn a_directory_that_drips_a_high_claim_holds_up_neither_the_start_nor_another_address() {
    for held in [Sample::First, Sample::Expired] {
        let (claim, mut allowed) = (with_serial(&held.bytes(), u64::MAX), 0);
        let drip = move |now: Duration, query: &[u8]| {
            allowed = allowed.max(now.as_secs() as usize / 14 * 516);
            chunk_of(&claim, query).filter(|_| offset_of(query) <= allowed)
        };
        let mut world = World::holding(Some(held));
        world.sources.insert(DIRECTORY, Box::new(drip));
        world.clock = Some(FAR_AHEAD);
        world.serving(SERVER, Sample::Early.bytes());
        assert!(world.run_until(|it| !it.taken.is_empty()) < ms(1300));
        assert_eq!(world.run_until(|it| it.follower.is_settled()), seconds(5));
        assert_eq!(world.next_finding(DIRECTORY), Finding::Bad(Fault::Forged));
        let polls = world.sent_to(SERVER).iter().filter(|query| query.len() < 548).count();
        assert_eq!((polls, world.taken.len()), (world.looks.len(), 1));
        assert!(polls >= 4, "the other address is still asked meanwhile");
    }
}

#[test]
fn a_start_waits_for_the_directory_only_briefly_if_there_is_a_valid_record() {
    let settles = |held, directory: Option<Sample>| {
        let mut world = World::holding(held);
        directory.into_iter().for_each(|it| _ = world.serving(DIRECTORY, it.bytes()));
        world.run_until(|it| it.follower.is_settled())
    };
    assert_eq!(settles(Some(Sample::First), Some(Sample::First)), ms(40));
    assert_eq!(settles(Some(Sample::First), Some(Sample::Second)), ms(160));
    assert_eq!(settles(Some(Sample::First), None), seconds(2));
    assert_eq!(settles(Some(Sample::Expired), Some(Sample::Expired)), seconds(2));
    assert_eq!(settles(Some(Sample::Expired), None), DEFAULT_TIMEOUT);
    assert_eq!(settles(None, None), DEFAULT_TIMEOUT);
}

#[test]
fn a_silent_server_or_an_expired_record_brings_looks_at_once_and_then_with_back_off() {
    for expires in [false, true] {
        let mut world = World::holding(Some(Sample::First));
        world.serving(DIRECTORY, Sample::First.bytes()).run_for(seconds(30));
        for _ in 0..2 {
            let (start, clock) = (world.now, world.clock);
            world.looks.clear();
            while world.looks.len() < 7 {
                if expires {
                    world.clock = Some(FURTHER_AHEAD)
                } else {
                    world.follower.hurry()
                }
                world.run_for(ms(100));
            }
            assert_eq!(world.looks[0], start);
            for (pair, most) in world.looks.windows(2).zip([2, 4, 8, 15, 15, 15].map(seconds)) {
                assert!((most * 3 / 4..=most).contains(&(pair[1] - pair[0])), "{pair:?}");
            }
            // Once the trouble is over, the looks are rare again, and the next trouble starts afresh.
            world.clock = clock;
            world.run_until(|it| it.looks.len() == 9);
            assert!(world.looks[8] - world.looks[7] >= seconds(45));
            world.run_for(seconds(2));
        }
    }
}

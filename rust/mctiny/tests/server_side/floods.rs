//! A bounded flood of query 0s on loopback.

use crate::*;
use mctiny::client::{self, Options};
use std::net::IpAddr;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Instant;

/// The most that a flood sends.
const LIMIT: u64 = 2_000_000;

#[derive(Default)]
struct Flood {
    sent: AtomicU64,
    started: AtomicBool,
    over: AtomicBool,
}

impl Flood {
    /// Runs `act` while, from the moment that it starts the flood, about 25,000 queries a second
    /// come from `sources`. A core can decapsulate about 4,000.
    fn during(
        server: SocketAddr,
        sources: impl Iterator<Item = IpAddr>,
        act: impl FnOnce(&Flood) + Send,
    ) {
        let flood = Flood::default();
        let wires: Vec<_> = sources.map(|source| Wire::between(source, server)).collect();
        let query = Identity::plain(DEFAULT, 0).query0("flood");
        thread::scope(|scope| {
            let acting = scope.spawn(|| act(&flood));
            let mut wires = wires.iter().cycle();
            while !acting.is_finished() && flood.sent.load(Relaxed) < LIMIT {
                if flood.started.load(Relaxed) {
                    wires.by_ref().take(32).for_each(|wire| wire.send(&query));
                    flood.sent.fetch_add(32, Relaxed);
                }
                thread::sleep(Duration::from_millis(1));
            }
            flood.over.store(true, Relaxed);
        });
    }

    fn start(&self) {
        self.started.store(true, Relaxed);
        wait_until(|| self.sent.load(Relaxed) >= 5000);
    }

    /// A real client's exchange, which starts the flood after its first reply.
    fn outlast(&self, server: SocketAddr) {
        let key = Identity::plain(DEFAULT, 0).public.clone().into();
        client::exchange(&key, &[server], &Options::new(DEFAULT), |_| self.start()).unwrap();
        assert!(!self.over.load(Relaxed), "the exchange finished only after the flood");
    }
}

#[test]
fn one_sender_stops_neither_an_exchange_under_way_nor_a_new_client() {
    let state = State::with_keys(&[Identity::plain(DEFAULT, 0)]);
    let metered = Metered::start(&state, &[]);
    let address = metered.server.address;
    Flood::during(address, [[127, 0, 0, 2].into()].into_iter(), |flood| {
        flood.outlast(address);
        flood.outlast(address);
    });
    let metrics = metered.finish();
    assert!(metrics["drops_total{reason=\"source_budget\"}"] > 0.0);
    // So the reserve was never used up, and no new client was turned away.
    assert_eq!(metrics["drops_total{reason=\"overall_budget\"}"], 0.0);
}

#[test]
fn many_sources_get_only_the_overall_budget_and_stop_no_exchange_under_way() {
    let (state, start) = (State::with_keys(&[Identity::plain(DEFAULT, 0)]), Instant::now());
    let metered = Metered::start(&state, &["--query0-rate", "200"]);
    let address = metered.server.address;
    let sources = (0..250).map(|last| [127, 1, 0, last].into());
    Flood::during(address, sources, |flood| flood.outlast(address));
    let metrics = metered.finish();
    assert!(metrics["drops_total{reason=\"overall_budget\"}"] > 0.0);
    assert!(metrics["packets_total{phase=\"0\"}"] <= 97.0 + 200.0 * start.elapsed().as_secs_f64());
}

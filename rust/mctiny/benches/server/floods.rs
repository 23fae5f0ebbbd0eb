//! Real clients against a server that is flooded with query 0s, all on loopback.

use crate::process::{Placement, Program};
use anyhow::{Context, Result, anyhow};
use mctiny::Backend;
use mctiny::client::{self, Options};
use mctiny::identity::PublicIdentity;
use mctiny::params::{DEFAULT, SOLUTION_BYTES};
use mctiny::server::Server;
use mctiny::state::StateDir;
use mctiny_core::kernels::Hasher;
use mctiny_core::puzzle::Challenge;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};

/// The flood's rate, in budgets.
const TIMES: u32 = 10;
const CLIENTS: usize = 20;
const TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq)]
enum Senders {
    /// They read no reply, as if their addresses were forged.
    Deaf,
    /// Beside that flood, a thread solves puzzles for their addresses as fast as it can.
    Solving,
}

struct Flood<'a> {
    server: SocketAddr,
    query: &'a [u8],
    sources: u32,
    stop: AtomicBool,
}

/// Returns the targets that were missed.
pub fn report(state: &Path, key: &PublicIdentity, query: &[u8]) -> Result<Vec<String>> {
    let files = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: files, maximum: files })?;
    // It is measured here, and given to each server, so that the flood is an exact multiple.
    let default = Server::bind(&StateDir::open(state)?, "127.0.0.1", 0, Backend::best(), drop)?;
    let budget = default.query0_rate().get();
    drop(default);
    let program = Program::ours_with(&["--query0-rate", &budget.to_string()]);

    println!(
        "\n{CLIENTS} new clients in turn, under {TIMES} times the default budget of {budget} query 0s a second"
    );
    println!(
        "{:>8} {:>9} {:>9} {:>8} {:>11} {:>7} {:>9} {:>5}",
        "sources", "finished", "median s", "worst s", "query 0s/s", "server", "solved/s", "bits"
    );
    let mut missed = Vec::new();
    for (sources, senders, target) in [
        (0, Senders::Deaf, None),
        (1, Senders::Deaf, Some(1.0)),
        (2000, Senders::Deaf, Some(1.0)),
        (2000, Senders::Solving, Some(5.0)),
    ] {
        let server = program.start(state, Placement::TwoCores)?;
        let options = Options { timeout: TIMEOUT, ..Options::new(DEFAULT) };
        let exchange = |_| {
            let start = Instant::now();
            let outcome = client::exchange(key, &[server.address], &options, drop);
            outcome.ok().map(|_| start.elapsed().as_secs_f64())
        };
        // The first exchange waits for the server to check its key.
        exchange(0);
        let flood = Flood { server: server.address, query, sources, stop: false.into() };
        let (before, start) = (server.cpu()?, Instant::now());
        let (mut times, sent, solved) = thread::scope(|scope| {
            let sending = scope.spawn(|| flood.send((TIMES * budget).into()));
            let solving = (senders == Senders::Solving).then(|| scope.spawn(|| flood.solve()));
            thread::sleep(Duration::from_millis(500));
            let times = Vec::from_iter((0..CLIENTS).filter_map(exchange));
            flood.stop.store(true, Relaxed);
            anyhow::Ok((times, join(sending)?, solving.map(join).transpose()?.unwrap_or_default()))
        })?;
        let seconds = start.elapsed().as_secs_f64();
        let busy = 100.0 * server.cpu()?.since(before).total() / seconds;
        times.sort_by(f64::total_cmp);
        let [median, worst] =
            [times.get(times.len() / 2), times.last()].map(|it| *it.unwrap_or(&f64::NAN));
        let (finished, sent, solutions) =
            (times.len(), sent / seconds, solved.len() as f64 / seconds);
        let (first, most) = (solved.first().unwrap_or(&0), solved.iter().max().unwrap_or(&0));
        println!(
            "{sources:8} {finished:9} {median:9.2} {worst:8.2} {sent:11.0} {busy:6.0}% {solutions:9.0} {most:5}"
        );
        let Some(target) = target else { continue };
        if finished < CLIENTS || worst > target {
            missed.push(format!(
                "under {sources} sources, {finished} clients finish, in up to {worst:.2} s"
            ));
        }
        if sent < 0.98 * f64::from(TIMES * budget) {
            missed
                .push(format!("the flood from {sources} sources reached only {sent:.0} a second"));
        }
        if senders == Senders::Solving && most <= first {
            missed.push(format!("puzzles stayed at {first} bits"));
        }
    }
    Ok(missed)
}

fn join<T>(thread: ScopedJoinHandle<Result<T>>) -> Result<T> {
    thread.join().map_err(|_| anyhow!("the flood panicked"))?
}

impl Flood<'_> {
    fn sockets(&self) -> Result<Vec<UdpSocket>> {
        let first = Ipv4Addr::new(127, 1, 0, 1).to_bits();
        let bind = |offset| UdpSocket::bind((Ipv4Addr::from(first + offset), 0));
        (0..self.sources)
            .map(bind)
            .collect::<Result<_, _>>()
            .context("cannot open the flood's sockets")
    }

    fn turns<'a>(&'a self, sockets: &'a [UdpSocket]) -> impl Iterator<Item = &'a UdpSocket> {
        sockets.iter().cycle().take_while(|_| !self.stop.load(Relaxed))
    }

    /// Sends `rate` queries a second, and returns how many it sent.
    fn send(&self, rate: f64) -> Result<f64> {
        let (start, sockets, mut sent) = (Instant::now(), self.sockets()?, 0.0);
        for socket in self.turns(&sockets) {
            if sent > rate * start.elapsed().as_secs_f64() {
                thread::sleep(Duration::from_micros(500));
            }
            socket.send_to(self.query, self.server)?;
            sent += 1.0;
        }
        Ok(sent)
    }

    /// Sends queries with solutions, whose boxes fail only after the decapsulation. Returns the bits of
    /// each.
    fn solve(&self) -> Result<Vec<u8>> {
        /// A challenge serves for so many, which spares the solver most of its waits.
        const SOLUTIONS: u64 = 16;
        let (sockets, hasher) = (self.sockets()?, &mut Hasher::new(Backend::best())?);
        let (mut solved, mut query, mut reply) = (Vec::new(), self.query.to_vec(), [0; 2048]);
        let place = query.len() - 2 - SOLUTION_BYTES..query.len() - 2;
        for socket in self.turns(&sockets) {
            socket.set_read_timeout(Some(Duration::from_millis(20)))?;
            socket.send_to(self.query, self.server)?;
            let Ok(length) = socket.recv(&mut reply) else { continue };
            let Some(challenge) = Challenge::parse(&reply[..length]) else { continue };
            for start in (0..SOLUTIONS).map(|number| number << 32) {
                let solution = challenge.search(hasher, start..u64::MAX).context("no solution")?;
                query[place.clone()].copy_from_slice(&solution);
                socket.send_to(&query, self.server)?;
                solved.push(challenge.bits);
            }
            // What its solved queries got is of no use in its next turn.
            socket.set_nonblocking(true)?;
            while socket.recv(&mut reply).is_ok() {}
            socket.set_nonblocking(false)?;
        }
        Ok(solved)
    }
}

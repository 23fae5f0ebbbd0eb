//! Real clients against a server that is flooded with query 0s, all on loopback.

use crate::process::{Placement, Program};
use anyhow::{Result, anyhow};
use mctiny::client::{self, Options};
use mctiny::identity::PublicIdentity;
use mctiny::params::DEFAULT;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

/// Queries a second: many times what a core can decapsulate.
const RATE: f64 = 50_000.0;
const CLIENTS: usize = 5;
const TIMEOUT: Duration = Duration::from_secs(3);

pub fn report(state: &Path, key: &PublicIdentity, query: &[u8]) -> Result<()> {
    println!(
        "\n{CLIENTS} new clients in turn, under {RATE} query 0s a second; each gives up after {TIMEOUT:?}"
    );
    println!(
        "{:>8} {:>9} {:>10} {:>12} {:>8}",
        "sources", "finished", "median s", "query 0s/s", "server"
    );
    for (sources, program, note) in [
        (0, Program::ours_with(&[]), "no flood"),
        (1, Program::ours_with(&[]), ""),
        (16, Program::ours_with(&[]), ""),
        (500, Program::ours_with(&[]), ""),
        (1, Program::ours(), "no budget"),
    ] {
        let server = program.start(state, Placement::TwoCores)?;
        let options = Options { timeout: TIMEOUT, ..Options::new(DEFAULT) };
        let exchange = |_| {
            let start = Instant::now();
            client::exchange(key, &[server.address], &options, drop).ok().map(|_| start.elapsed())
        };
        // The first exchange waits for the server to check its key.
        exchange(0);
        let (stop, before, start) = (AtomicBool::new(false), server.cpu()?, Instant::now());
        let (mut times, sent) = thread::scope(|scope| {
            let flooding = scope.spawn(|| flood(server.address, sources, query, &stop));
            thread::sleep(Duration::from_millis(500));
            let times: Vec<_> = (0..CLIENTS).filter_map(exchange).collect();
            stop.store(true, Relaxed);
            flooding.join().map_err(|_| anyhow!("the flood panicked"))?.map(|sent| (times, sent))
        })?;
        let seconds = start.elapsed().as_secs_f64();
        let busy = 100.0 * server.cpu()?.since(before).total() / seconds;
        times.sort();
        let median = times.get(times.len() / 2).map_or(f64::NAN, Duration::as_secs_f64);
        println!(
            "{sources:8} {:9} {median:10.2} {:12.0} {busy:7.0}%  {note}",
            times.len(),
            sent / seconds
        );
    }
    Ok(())
}

/// Returns how many queries it sent.
fn flood(server: SocketAddr, sources: u32, query: &[u8], stop: &AtomicBool) -> Result<f64> {
    let first = Ipv4Addr::new(127, 1, 0, 1).to_bits();
    let sockets = (0..sources).map(|offset| UdpSocket::bind((Ipv4Addr::from(first + offset), 0)));
    let (sockets, start, mut sent) = (sockets.collect::<Result<Vec<_>, _>>()?, Instant::now(), 0.0);
    for socket in sockets.iter().cycle().take_while(|_| !stop.load(Relaxed)) {
        if sent > RATE * start.elapsed().as_secs_f64() {
            thread::sleep(Duration::from_micros(500));
        }
        socket.send_to(query, server)?;
        sent += 1.0;
    }
    Ok(sent)
}

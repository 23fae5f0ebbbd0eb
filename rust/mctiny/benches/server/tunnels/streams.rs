//! TCP: one long transfer, many connections at once, and a new connection on a long path.

use super::back_ends::{ECHO, SINK, SOURCE, drain, pour};
use super::{Table, median, ssh};
use anyhow::{Result, ensure};
use mctiny_testkit::gateway::Gateway;
use mctiny_testkit::link::{Faults, ms};
use mctiny_testkit::sshd::Sshd;
use mctiny_testkit::{PATIENCE, relay};
use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::time::Instant;

const ROUNDS: usize = 5;
const STREAMS: usize = 1000;
const STREAM_BYTES: usize = 16 << 10;
const ROUND_TRIP_MS: u64 = 100;
const MOST_ROUND_TRIPS: f64 = 1.1;

/// The median of the seconds that `task` takes at each entrance. They take turns, so that a change in the
/// machine's speed meets them both.
fn seconds(
    entrances: [SocketAddr; 2],
    task: impl Fn(SocketAddr) -> Result<()>,
) -> Result<[f64; 2]> {
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        for (times, entrance) in times.iter_mut().zip(entrances) {
            let start = Instant::now();
            task(entrance)?;
            times.push(start.elapsed().as_secs_f64());
        }
    }
    Ok(times.map(median))
}

fn open(entrance: SocketAddr, wanted: u8) -> Result<TcpStream> {
    let mut stream = TcpStream::connect(entrance)?;
    stream.set_read_timeout(Some(PATIENCE)).and(stream.set_write_timeout(Some(PATIENCE)))?;
    stream.set_nodelay(true).and(stream.write_all(&[wanted]))?;
    Ok(stream)
}

/// A new connection whose first byte has come back.
pub fn echoed(entrance: SocketAddr) -> Result<TcpStream> {
    let mut stream = open(entrance, ECHO)?;
    stream.read_exact(&mut [0])?;
    Ok(stream)
}

pub fn bulk(table: &mut Table, entrances: [SocketAddr; 2], bytes: usize) -> Result<()> {
    let upward = seconds(entrances, |entrance| {
        let (mut stream, mut arrived) = (open(entrance, SINK)?, [0; _]);
        pour(&stream, bytes).and(stream.shutdown(Shutdown::Write))?;
        stream.read_exact(&mut arrived)?;
        ensure!(usize::from_le_bytes(arrived) == bytes, "an upload was cut short");
        Ok(())
    })?;
    let downward = seconds(entrances, |entrance| {
        let mut stream = open(entrance, SOURCE)?;
        stream.write_all(&bytes.to_le_bytes())?;
        ensure!(drain(&stream)? == bytes, "a download was cut short");
        Ok(())
    })?;
    for (way, times) in [("to", upward), ("from", downward)] {
        let rates = times.map(|seconds| bytes as f64 / 1e6 / seconds);
        let name = format!("{} MiB {way} the back end, MB/s", bytes >> 20);
        table.row(&name, &rates, Some(("at least ssh's", rates[0] >= rates[1])));
    }
    Ok(())
}

/// It fails unless all are open at once, and each then gets its own bytes back.
pub fn many(table: &mut Table, entrances: [SocketAddr; 2]) -> Result<()> {
    let message = |number: usize| (number as u16).to_le_bytes().repeat(STREAM_BYTES / 2);
    let times = seconds(entrances, |entrance| {
        // ssh lets only 128 wait to be accepted, and one more would be tried again a second later.
        let mut streams = Vec::new();
        while streams.len() < STREAMS {
            let group = (0..100).map(|_| open(entrance, ECHO)).collect::<Result<Vec<_>>>()?;
            group.iter().try_for_each(|mut stream| stream.read_exact(&mut [0]))?;
            streams.extend(group);
        }
        for (number, stream) in streams.iter_mut().enumerate() {
            stream.write_all(&message(number)).and(stream.shutdown(Shutdown::Write))?;
        }
        for (number, stream) in streams.iter_mut().enumerate() {
            let mut echo = Vec::new();
            stream.read_to_end(&mut echo)?;
            ensure!(echo == message(number), "a stream has not got its own bytes back");
        }
        Ok(())
    })?;
    let name = format!("{STREAMS} streams at once, each echoing {} KiB, s", STREAM_BYTES >> 10);
    table.row(&name, &times, None);
    Ok(())
}

pub fn first_echo(
    table: &mut Table,
    gateway: &Gateway,
    sshd: &Sshd,
    back_end: SocketAddr,
) -> Result<()> {
    let ssh =
        ssh::Forward::start(sshd, ssh::delayed(sshd.address, ms(ROUND_TRIP_MS) / 2)?, back_end)?;
    let times =
        relay::impaired(gateway.server.address, Faults::round_trip(ROUND_TRIP_MS), 0, |path| {
            let client = gateway.client_by(path, "--listen tcp://127.0.0.1:0");
            seconds([client.tcp(), ssh.address], |entrance| echoed(entrance).map(drop))
        })?;
    let round_trips = times.map(|seconds| seconds / ms(ROUND_TRIP_MS).as_secs_f64());
    let name = format!("a new connection's first echo, in round trips of {ROUND_TRIP_MS} ms");
    let goal = format!("at most {MOST_ROUND_TRIPS}");
    table.row(&name, &round_trips, Some((&goal, round_trips[0] <= MOST_ROUND_TRIPS)));
    Ok(())
}

//! A server with 100,000 named keys, beside one with a single key.

use crate::process::{Placement, Program, Running};
use crate::workload::{BURST, connect};
use anyhow::{Context, Result, ensure};
use mctiny_spec::packet::Kind;
use mctiny_spec::psk::Clients;
use mctiny_spec::session::{TicketKind, client};
use mctiny_testkit::exchange::Client;
use mctiny_testkit::session::{after_exchange, session_keys};
use mctiny_testkit::{
    State, Talker, Wire, numbered_key, roomy_folder, write_numbered_keys, write_secret,
};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, thread};

const KEYS: usize = 100_000;
const MOST_RATIO: f64 = 1.1;
const MOST_DELAY: Duration = Duration::from_secs(1);
/// Each client of the large folder sends requests, and so many of them send query 0.
const OPENERS: usize = 8 * BURST;
/// Servers take turns this often, so that a change in the machine's speed meets them both.
const ROUNDS: usize = 10;
/// It shares no factor with `KEYS`, so its multiples visit every key, in no order that helps a cache.
const STRIDE: usize = 7919;

struct Fleet {
    folder: PathBuf,
    server: Running,
    /// Query 0s, and keep-alives under later tickets. A server answers both again and again, and no
    /// request costs less than a keep-alive, so the keys' share is largest there.
    datagrams: [Vec<Vec<u8>>; 2],
}

impl Fleet {
    fn start(state: &State, parent: &Path, keys: usize) -> Result<Fleet> {
        let folder = parent.join(format!("keys-{keys}"));
        write_numbered_keys(&folder, 0..keys);
        let path = folder.to_str().context("a path is not UTF-8")?;
        let program = Program::ours_with(&["--query0-rate", "1000000000", "--psk-dir", path]);
        let server = program.start(&state.path, Placement::OneCore)?;

        let psks = || (0..KEYS).map(|at| numbered_key(at * STRIDE % keys));
        let opener = state.identity().client(None);
        let open =
            |psk| Client { psk: Some(psk), ..opener.clone() }.query(&opener.start(), Kind::Open);
        let ring = session_keys(&Clients::Named(Vec::new()), &state.current());
        let (end, wire) =
            (after_exchange(&ring, TicketKind::Plain, "client"), Wire::to(server.address));
        let keep_alive = |psk| {
            let mut talker = Talker(client::start(&end, TicketKind::Plain, &psk));
            talker.keep_alive(&wire);
            talker.request(None, 0).datagram
        };
        let datagrams =
            [psks().take(OPENERS).map(open).collect(), psks().map(keep_alive).collect()];
        Ok(Fleet { folder, server, datagrams })
    }

    /// Sends so many bursts of one kind. It fails unless each datagram gets a reply.
    fn replay(&self, kind: usize, bursts: std::ops::Range<usize>) -> Result<()> {
        let sockets = (0..BURST).map(|_| connect(self.server.address));
        let (sockets, mut reply) = (sockets.collect::<Result<Vec<_>>>()?, [0; 2048]);
        for burst in self.datagrams[kind].chunks(BURST).cycle().take(bursts.end).skip(bursts.start)
        {
            sockets.iter().zip(burst).try_for_each(|(socket, it)| socket.send(it).map(drop))?;
            sockets.iter().rev().try_for_each(|socket| socket.recv(&mut reply).map(drop))?;
        }
        Ok(())
    }

    /// The time from `change` until these keys are served, and the most memory that was seen meanwhile.
    fn follow(
        &self,
        state: &State,
        keys: &[usize],
        change: impl FnOnce(&Path) -> std::io::Result<()>,
    ) -> Result<(Duration, f64)> {
        let request = |&key| Talker::named(state, numbered_key(key)).request(None, 0).datagram;
        let (requests, mut peak) = (Vec::from_iter(keys.iter().map(request)), 0.0);
        change(&self.folder)?;
        let start = Instant::now();
        for request in requests {
            let wire = Wire::to(self.server.address);
            loop {
                ensure!(start.elapsed() < 60 * MOST_DELAY, "a new key is not served");
                peak = self.server.kib("RssAnon")?.max(peak);
                wire.send(&request);
                if wire.receive_within(2).is_some() {
                    break;
                }
            }
        }
        Ok((start.elapsed(), peak))
    }
}

/// Returns the targets that were missed.
pub fn report(state: &State, exchanges: usize) -> Result<Vec<String>> {
    let (parent, mut missed) = (roomy_folder(), Vec::new());
    let start = |keys| Fleet::start(state, parent.path(), keys);
    let fleets = [start(1)?, start(KEYS)?];
    println!("\nNamed keys: microseconds of a worker's CPU, with the clients spread over the keys");
    println!("{:>8} {:>8} {KEYS:>8} {:>8}", "keys", 1, "ratio");
    let kinds = [("query 0", exchanges.div_ceil(12)), ("request", 3 * exchanges)];
    for (kind, (name, bursts)) in kinds.into_iter().enumerate() {
        let spent = || fleets.each_ref().map(|fleet| fleet.server.thread_seconds("worker"));
        let before = spent();
        for round in 0..ROUNDS {
            let bursts = round * bursts..(round + 1) * bursts;
            fleets.iter().try_for_each(|fleet| fleet.replay(kind, bursts.clone()))?;
        }
        let ([one_after, many_after], [one, many]) = (spent(), before);
        let [one, many] = [one_after? - one?, many_after? - many?]
            .map(|seconds| 1e6 * seconds / (ROUNDS * bursts * BURST) as f64);
        let ratio = many / one;
        println!("{name:>8} {one:8.2} {many:8.2} {ratio:8.3}");
        if ratio > MOST_RATIO || !ratio.is_finite() {
            missed.push(format!("with {KEYS} keys, a {name} costs {ratio:.3} times as much"));
        }
    }
    missed.extend(changes(state, &fleets[0].server, &fleets[1])?);
    Ok(missed)
}

/// What the large folder costs at rest, and when it changes.
fn changes(state: &State, single: &Running, fleet: &Fleet) -> Result<Option<String>> {
    const REST: Duration = Duration::from_secs(20);
    let (server, before) = (&fleet.server, fleet.server.thread_seconds("monitor")?);
    thread::sleep(REST);
    let share = (server.thread_seconds("monitor")? - before) / REST.as_secs_f64();
    println!("At rest, following {KEYS} keys takes {:.1}% of a core.", 100.0 * share);

    let (base, at_rest, mut results) = (single.kib("RssAnon")?, server.kib("RssAnon")?, Vec::new());
    for round in 0..ROUNDS {
        let [added, renamed, written] = [0, 1, 2].map(|at| KEYS + 3 * round + at);
        let put = |name: String, key| {
            move |folder: &Path| {
                write_secret(&folder.join(name), &numbered_key(key));
                Ok(())
            }
        };
        let name = format!("new-{round}");
        results.push(fleet.follow(state, &[added], put(name.clone(), added))?);
        results.push(fleet.follow(state, &[renamed], put(name.clone(), renamed))?);
        let write = |folder: &Path| fs::write(folder.join(name), numbered_key(written));
        results.push(fleet.follow(state, &[written], write)?);
    }
    let slowest = results.iter().map(|it| it.0).max().unwrap_or_default();
    let peak = results.iter().map(|it| it.1).fold(0.0, f64::max);
    println!(
        "Of {} keys that were added or replaced, the slowest took {slowest:.2?}.",
        results.len()
    );

    let aside = fleet.folder.with_file_name("aside");
    fs::rename(&fleet.folder, &aside)?;
    thread::sleep(3 * MOST_DELAY);
    let (emptied, samples) = (server.kib("RssAnon")?, Vec::from_iter((0..KEYS).step_by(997)));
    let (bulk, _) = fleet.follow(state, &samples, |folder| fs::rename(&aside, folder))?;
    println!("All {KEYS} at once took {bulk:.2?}.");

    println!("{:>10} {:>10}", "RssAnon", "bytes/key");
    println!("{base:6} KiB {:10}  one key", "");
    for (kib, when) in [
        (at_rest, "at rest"),
        (peak, "the most that was seen while one key changed"),
        (server.kib("VmHWM")? - server.kib("RssFile")?, "the most ever, with all of them changed"),
        (emptied, "with all of them removed"),
    ] {
        println!("{kib:6} KiB {:10.0}  {when}", 1024.0 * (kib - base) / KEYS as f64);
    }
    Ok((slowest > MOST_DELAY).then(|| format!("a change among {KEYS} keys took {slowest:.2?}")))
}

//! Requests a second, beside a plain UDP echo.

use crate::process::{Placement, Program, Running};
use crate::workload::{BURST, connect};
use anyhow::{Context, Result, ensure};
use mctiny::client::{self, Options};
use mctiny::identity::PublicIdentity;
use mctiny::memory::{self, ErasingAllocator};
use mctiny::params::DEFAULT;
use mctiny::server::Server;
use mctiny::state::StateDir;
use mctiny::{Backend, Suite};
use mctiny_core::client::Channel;
use mctiny_core::session::Answer;
use std::net::UdpSocket;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

/// A message's bytes, and the least share of the echo's rate. That is four fifths of the share that
/// release 0.1.0 gets on a machine with fast system calls, where the share is lowest.
const TARGETS: [(usize, f64); 2] = [(64, 0.39), (1000, 0.27)];
/// Servers take turns this often, so that a change in the machine's speed meets them all.
const ROUNDS: usize = 10;

#[global_allocator]
static ALLOCATOR: ErasingAllocator = ErasingAllocator;

/// Becomes one of the two servers, if this program was started as that.
pub fn play_server() -> Result<()> {
    let arguments: Vec<_> = std::env::args().collect();
    let [_, role, state, host, port] = &arguments[..] else { return Ok(()) };
    if role == "--as-echo" {
        let (socket, mut buffer) = (UdpSocket::bind((host.as_str(), port.parse()?))?, [0; 2048]);
        loop {
            let (length, source) = socket.recv_from(&mut buffer)?;
            socket.send_to(&buffer[..length], source)?;
        }
    } else if role == "--as-application" {
        memory::protect()?;
        let state = StateDir::open(state.as_ref())?;
        let mut server = Server::bind(&state, host, port.parse()?, Backend::best(), drop)?;
        server.serve(&AtomicBool::new(false), |_| (), |request| request.message.to_vec())?;
    }
    Ok(())
}

/// Returns the targets that were missed.
pub fn report(state: &Path, key: &PublicIdentity, exchanges: usize) -> Result<Vec<String>> {
    let start = |role| Program::this_one(role)?.start(state, Placement::OneCore);
    let (echo, server) = (start("--as-echo")?, start("--as-application")?);
    let session = client::exchange(key, &[server.address], &Options::new(DEFAULT), drop)?.session;
    let mut channels = Vec::new();
    for _ in 0..BURST {
        channels.push(Channel::new(DEFAULT, Suite::Plain, Backend::best())?);
        channels.last_mut().into_iter().for_each(|it| it.start(Duration::ZERO, &session, None));
    }

    // A first ticket carries no message.
    talk(&server, &mut channels, None, 1)?;

    println!("\nRequests for each second of the server's CPU, from {BURST} clients");
    println!("{:>8} {:>10} {:>10} {:>8}", "bytes", "sessions", "echo", "share");
    let mut missed = Vec::new();
    for (bytes, target) in TARGETS {
        let (message, bursts) = (vec![1; bytes], 2 * exchanges);
        let before = [server.cpu()?, echo.cpu()?];
        for _ in 0..ROUNDS {
            talk(&server, &mut channels, Some(&message), bursts)?;
            bounce(&echo, &message, bursts)?;
        }
        let spent = [server.cpu()?.since(before[0]), echo.cpu()?.since(before[1])];
        let [ours, theirs] = spent.map(|cpu| (ROUNDS * bursts * BURST) as f64 / cpu.total());
        let share = ours / theirs;
        println!("{bytes:8} {ours:10.0} {theirs:10.0} {:7.0}%", 100.0 * share);
        if share < target {
            missed.push(format!("{bytes}-byte messages get {share:.2} of the echo's rate"));
        }
    }
    Ok(missed)
}

/// Fails unless each request's message comes back.
fn talk(
    server: &Running,
    channels: &mut [Channel],
    message: Option<&[u8]>,
    bursts: usize,
) -> Result<()> {
    let sockets = (0..BURST).map(|_| connect(server.address)).collect::<Result<Vec<_>>>()?;
    let (mut reply, mut prefixes) = ([0; 2048], [[0; _]; BURST]);
    for _ in 0..bursts {
        mctiny::random::fill(prefixes.as_flattened_mut())?;
        let requests = channels.iter_mut().zip(&prefixes);
        let requests = requests.map(|(it, prefix)| {
            it.request(Duration::ZERO, prefix, message.map(|it| (&[0; _], it)), 0)
        });
        for ((_, request), socket) in requests.collect::<Result<Vec<_>, _>>()?.iter().zip(&sockets)
        {
            socket.send(request)?;
        }
        for (channel, socket) in channels.iter_mut().zip(&sockets).rev() {
            let length = socket.recv(&mut reply)?;
            let received = channel.receive(&reply[..length]).context("a reply is not authentic")?;
            let expected = message.map_or(Answer::Empty, Answer::Message);
            ensure!(received.answer() == expected, "a message did not come back");
        }
    }
    Ok(())
}

fn bounce(echo: &Running, message: &[u8], bursts: usize) -> Result<()> {
    let sockets = (0..BURST).map(|_| connect(echo.address)).collect::<Result<Vec<_>>>()?;
    let mut reply = [0; 2048];
    for _ in 0..bursts {
        sockets.iter().try_for_each(|socket| socket.send(message).map(drop))?;
        for socket in sockets.iter().rev() {
            ensure!(socket.recv(&mut reply)? == message.len(), "the echo cut a message");
        }
    }
    Ok(())
}

//! Recording queries, and sending them again.

use crate::process::{Cpu, Running};
use anyhow::{Context, Result, anyhow, ensure};
use arrayvec::ArrayVec;
use mctiny::client::{self, Options};
use mctiny::identity::PublicIdentity;
use mctiny::params::DEFAULT;
use mctiny::udp::offload;
use mctiny::udp::runs::{MAX_MESSAGE_BYTES, Segments};
use mctiny::{Kind, Suite};
use mctiny_core::packet::Position;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::time::Duration;

/// Queries that are sent before any reply is read.
pub const BURST: usize = 32;
/// Long enough for the start of a server under valgrind.
const PATIENCE: Duration = Duration::from_secs(120);

/// The queries of one exchange, in order.
pub type Recording = Vec<(Kind, Vec<u8>)>;

pub fn connect(server: SocketAddr) -> Result<UdpSocket> {
    let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
    socket.connect(server)?;
    socket.set_read_timeout(Some(PATIENCE))?;
    Ok(socket)
}

/// Runs one exchange. Its queries suit any server on the same state directory.
pub fn record(server_key: &PublicIdentity, server: SocketAddr) -> Result<Recording> {
    let mut exchange = client::prepare(server_key, &Options::new(DEFAULT))?;
    let (rows, columns) = (DEFAULT.block_rows() as u8, DEFAULT.block_columns() as u8);
    let blocks =
        (0..rows).flat_map(|row| (0..columns).map(move |column| Position::block(row, column)));
    let pieces = (0..DEFAULT.pieces() as u8).map(Position::piece);
    let (socket, mut reply) = (connect(server)?, vec![0; DEFAULT.max_query_bytes()]);
    let mut recording = Recording::new();
    let mut rounds = [
        vec![Position::of(Kind::Open)],
        vec![],
        blocks.collect(),
        pieces.collect(),
        vec![Position::of(Kind::Finish)],
    ];
    if server_key.suite() == Suite::Hybrid {
        rounds[1].push(Position::of(Kind::Reopen));
        rounds[2].push(Position::of(Kind::Offer));
        rounds[3].push(Position::of(Kind::Deposit));
        rounds[4] = vec![Position::of(Kind::Combine)];
    }
    for phase in rounds {
        for burst in phase.chunks(BURST) {
            for &position in burst {
                let query = exchange.query(position).context("a query is not ready")?;
                socket.send(&query)?;
                recording.push((position.kind, query));
            }
            for _ in burst {
                let len = socket.recv(&mut reply)?;
                exchange
                    .accept(&reply[..len])
                    .map_err(|refusal| anyhow!("bad reply: {refusal:?}"))?;
            }
        }
    }
    Ok(recording)
}

pub struct Workload<'a> {
    /// In the order of sending, each with the client that sends it from a port of its own.
    queries: Vec<(usize, &'a (Kind, Vec<u8>))>,
    /// Whether the clients use `UDP_SEGMENT` and `UDP_GRO`.
    is_segmented: bool,
}

impl<'a> Workload<'a> {
    /// Every client's first query, then every client's second, and so on.
    pub fn interleaved(clients: &'a [Recording]) -> Self {
        let step = |step: usize| clients.iter().map(move |queries| &queries[step]).enumerate();
        Workload { queries: (0..clients[0].len()).flat_map(step).collect(), is_segmented: false }
    }

    /// The same, where a client's queries of one length in a burst leave as one message.
    pub fn segmented(self) -> Self {
        Workload { is_segmented: true, ..self }
    }

    /// One query of `phase` from each client.
    pub fn flood(clients: &'a [Recording], phase: Kind) -> Self {
        let first = |queries: &'a Recording| queries.iter().find(|query| query.0 == phase);
        Workload {
            queries: clients.iter().filter_map(first).enumerate().collect(),
            is_segmented: false,
        }
    }

    pub fn clients(&self) -> usize {
        self.queries.iter().map(|(client, _)| client + 1).max().unwrap_or(0)
    }

    /// Fails unless every query gets a reply, and the replies' lengths add up.
    pub fn replay(&self, server: &Running, repeats: usize) -> Result<()> {
        let sockets = (0..self.clients()).map(|_| connect(server.address));
        let sockets = sockets.collect::<Result<Vec<_>>>()?;
        ensure!(
            !self.is_segmented || sockets.iter().all(offload::coalesce),
            "this kernel has no UDP_GRO"
        );
        let (mut room, mut ahead) = (vec![0; MAX_MESSAGE_BYTES], vec![0; sockets.len()]);
        for burst in (0..repeats).flat_map(|_| self.queries.chunks(BURST)) {
            for run in burst.chunk_by(|a, b| self.is_segmented && (a.0, a.1.0) == (b.0, b.1.0)) {
                let queries = ArrayVec::<_, BURST>::from_iter(run.iter().map(|(_, it)| &it.1[..]));
                match queries[..] {
                    [query] => sockets[run[0].0].send(query).map(drop)?,
                    _ => offload::send(&sockets[run[0].0], &queries)?,
                }
            }
            let expected: usize = burst.iter().map(|(_, it)| DEFAULT.reply_bytes(it.0)).sum();
            let mut received = 0;
            // The last first: this process then sleeps through the burst, and not once a reply.
            for &(client, _) in burst.iter().rev() {
                if ahead[client] == 0 {
                    let (length, step) = offload::receive(&sockets[client], &mut room)
                        .with_context(|| format!("{} left a query unanswered", server.name))?;
                    ahead[client] = Segments::new(0..length, step).len();
                    received += length;
                }
                ahead[client] -= 1;
            }
            ensure!(received == expected, "{} sent replies of the wrong length", server.name);
        }
        Ok(())
    }
}

/// What each server spends on one replay of its workload, over about `repeats` of them.
pub fn measure(pairs: &[(&Running, &Workload)], repeats: usize) -> Result<Vec<Cpu>> {
    /// Servers take turns this often, so that a change in the machine's speed meets them all.
    const ROUNDS: usize = 10;
    let (per_round, mut before) = (repeats.div_ceil(ROUNDS), Vec::new());
    for (server, workload) in pairs {
        workload.replay(server, 1)?;
        before.push(server.cpu()?);
    }
    for _ in 0..ROUNDS {
        for (server, workload) in pairs {
            workload.replay(server, per_round)?;
        }
    }
    let spent = |((server, _), before): (&(&Running, _), Cpu)| {
        Ok(server.cpu()?.since(before).per(ROUNDS * per_round))
    };
    pairs.iter().zip(before).map(spent).collect()
}

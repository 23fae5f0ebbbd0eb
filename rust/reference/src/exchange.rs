//! The spec's client, run through a whole exchange in order and without loss.

use mctiny_spec::Params;
use mctiny_spec::client::{self, Connection, Session};
use mctiny_spec::kem::KeyPair;
use mctiny_spec::nonce::{Position, Prefix};
use mctiny_spec::partial::{Encapsulation, join_pieces};
use std::collections::VecDeque;

/// What a client has before it sends anything.
pub struct Client<'a> {
    /// The server's long-term public key.
    pub server_public_key: &'a [u8],
    /// The encapsulation of S to that key.
    pub opening: &'a Encapsulation,
    /// R.
    pub prefix: Prefix,
    /// The short-term key.
    pub key_pair: &'a KeyPair,
    /// How many queries go out after a reply before its C0 is used, as when several are in flight.
    pub cookie_delay: usize,
}

/// What the client has seen by the end.
pub struct Outcome {
    /// The connection, with the C0 of query 3.
    pub connection: Connection,
    /// The block cookies, row by row.
    pub block_cookies: Vec<Vec<u8>>,
    /// c.
    pub syndrome: Vec<u8>,
    /// Z, CZ and M.
    pub session: Session,
}

/// Every position of an exchange, in the order that [`run`] takes them.
pub fn positions(params: &Params) -> Vec<Position> {
    let row = |i| (0..params.block_columns()).map(move |j| Position::Block(i, j));
    let blocks = (0..params.block_rows()).flat_map(row);
    let pieces = (0..params.pieces()).map(Position::Piece);
    [Position::Open].into_iter().chain(blocks).chain(pieces).chain([Position::Finish]).collect()
}

/// Runs an exchange, with `server` turning each query into its reply. Panics if the client refuses
/// one.
pub fn run(
    params: &Params,
    client: &Client,
    mut server: impl FnMut(Position, Vec<u8>) -> Vec<u8>,
) -> Outcome {
    let query = client::query0(client.server_public_key, client.opening, &client.prefix);
    let reply = server(Position::Open, query);
    let opened = client::accept_reply0(params, &client.opening.key, &reply);
    let pending = vec![opened.expect("reply 0 is accepted"); client.cookie_delay + 1];
    let (connection, block_cookies, syndrome) =
        send_key(params, pending.into(), &client.key_pair.public_key, &mut server);
    let reply = server(Position::Finish, client::query3(&connection, &syndrome));
    let secret_key = &client.key_pair.secret_key;
    let session = client::accept_reply3(params, &connection, secret_key, &syndrome, &reply)
        .expect("reply 3 is accepted");
    Outcome { connection, block_cookies, syndrome, session }
}

/// Phases 1 and 2, which both suites share: the last connection, the block cookies, and c. The
/// front of `pending` serves the next query, and each reply adds to the back.
pub(crate) fn send_key(
    params: &Params,
    mut pending: VecDeque<Connection>,
    public_key: &[u8],
    mut server: impl FnMut(Position, Vec<u8>) -> Vec<u8>,
) -> (Connection, Vec<Vec<u8>>, Vec<u8>) {
    let mut block_cookies = Vec::new();
    for i in 0..params.block_rows() {
        for j in 0..params.block_columns() {
            let query = client::query1(params, &pending[0], public_key, i, j);
            let reply = server(Position::Block(i, j), query);
            let (renewed, cookie) = client::accept_reply1(params, &pending[0], i, j, &reply)
                .expect("reply 1 is accepted");
            pending.pop_front();
            pending.push_back(renewed);
            block_cookies.push(cookie);
        }
    }

    let mut pieces = Vec::new();
    for p in 0..params.pieces() {
        let query = client::query2(params, &pending[0], &block_cookies, p);
        let reply = server(Position::Piece(p), query);
        let (renewed, piece) =
            client::accept_reply2(params, &pending[0], p, &reply).expect("reply 2 is accepted");
        pending.pop_front();
        pending.push_back(renewed);
        pieces.push(piece);
    }
    (pending[0].clone(), block_cookies, join_pieces(params, &pieces))
}

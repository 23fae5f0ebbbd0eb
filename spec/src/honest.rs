//! A whole exchange of either suite, in which every packet arrives once and in order.
//!
//! This is the order in which a client uses its steps. A run gives `None` as soon as the server is
//! silent or the client refuses a reply, and `proofs/completion` shows that neither happens.

use crate::bytes::Key;
use crate::client::{
    Connection, Session, accept_reply0, accept_reply1, accept_reply2, accept_reply3, query0,
    query1, query2, query3,
};
use crate::endpoint::{Inputs, Keys, respond};
use crate::hybrid::client::{
    accept_combine, accept_deposit, accept_offer, accept_open, accept_reopen, query_combine,
    query_deposit, query_offer, query_open, query_reopen,
};
use crate::hybrid::identity::PublicIdentity;
use crate::kem::encapsulate;
use crate::kem::keygen::KeyPair;
use crate::mlkem;
use crate::nonce::Prefix;
use crate::params::Params;
use crate::partial::join_pieces;
use crate::psk;
use alloc::vec::Vec;

/// A server, with all that it draws during one exchange.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Server {
    /// Its keys, which do not rotate during the run.
    pub keys: Keys,
    /// What it draws for each query, in order.
    pub inputs: Vec<Inputs>,
}

/// What a client of either suite holds and draws.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Client {
    /// P, if it has one.
    pub psk: Option<Key>,
    /// The short-term McEliece keys K and k.
    pub key_pair: KeyPair,
    /// The random bytes of its encapsulation to the server's McEliece key.
    pub random: Vec<u8>,
    /// The fresh bytes of R.
    pub prefix: Prefix,
}

/// What a hybrid client draws besides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HybridRandomness {
    /// The scalar of X1.
    pub opening_scalar: Key,
    /// The random bytes of its encapsulation to the long-term ML-KEM key.
    pub reopening_random: Key,
    /// The same for the short-term key.
    pub deposit_random: Key,
    /// The scalar of X2.
    pub combining_scalar: Key,
}

/// The connection, and what the replies of a phase have brought so far.
type Progress = Option<(Connection, Vec<Vec<u8>>)>;

/// Queries in phases 1 and 2. A plain exchange has two more, and a hybrid one five.
pub fn upload_queries(params: &Params) -> usize {
    params.block_rows() * params.block_columns() + params.pieces()
}

/// The session that a plain client ends with.
pub fn plain(
    params: &Params,
    server: &Server,
    public_key: &[u8],
    client: &Client,
) -> Option<Session> {
    let sent = encapsulate(params, public_key, &client.random).ok()?;
    let opening = psk::opening(client.psk, &sent);
    let prefix = psk::opening_prefix(client.psk, &sent.key, &client.prefix);
    let reply = ask(params, server, 0, &query0(public_key, &opening, &prefix))?;
    let connection = accept_reply0(params, &opening.key, &reply)?;

    let (connection, syndrome) =
        upload(params, server, 1, connection, &client.key_pair.public_key)?;

    let reply = ask(params, server, 1 + upload_queries(params), &query3(&connection, &syndrome))?;
    accept_reply3(params, &connection, &client.key_pair.secret_key, &syndrome, &reply).ok()
}

/// The session that a hybrid client ends with.
pub fn hybrid(
    params: &Params,
    server: &Server,
    identity: &PublicIdentity,
    client: &Client,
    drawn: &HybridRandomness,
) -> Option<Session> {
    let connection = open_hybrid(params, server, identity, client, drawn)?;

    let reply = ask(params, server, 2, &query_offer(&connection))?;
    let deposit = accept_offer(params, &connection, &drawn.deposit_random, &reply).ok()?;
    let reply = ask(params, server, 3, &query_deposit(&connection, &deposit))?;
    let (connection, cookie) = accept_deposit(params, &connection, &reply)?;

    let (pair, scalar) = (&client.key_pair, &drawn.combining_scalar);
    let (connection, syndrome) = upload(params, server, 4, connection, &pair.public_key)?;

    let query = query_combine(&connection, &syndrome, &pair.public_key, scalar, &cookie);
    let reply = ask(params, server, 4 + upload_queries(params), &query)?;
    accept_combine(params, &connection, &syndrome, pair, scalar, &deposit, &reply).ok()
}

/// The connection that a hybrid client has after Open and Reopen.
pub fn open_hybrid(
    params: &Params,
    server: &Server,
    identity: &PublicIdentity,
    client: &Client,
    drawn: &HybridRandomness,
) -> Option<Connection> {
    let sent = encapsulate(params, &identity.mceliece, &client.random).ok()?;
    let opening = psk::opening(client.psk, &sent);
    let prefix = psk::opening_prefix(client.psk, &sent.key, &client.prefix);
    let query = query_open(identity, &opening, &drawn.opening_scalar, &prefix);
    let reply = ask(params, server, 0, &query)?;
    let opened = accept_open(params, identity, &opening, &drawn.opening_scalar, &reply)?;

    let long_term = mlkem::encaps(&identity.mlkem, &drawn.reopening_random).ok()?;
    let reply = ask(params, server, 1, &query_reopen(&opened, &long_term))?;
    accept_reopen(params, &opened, &long_term, &reply)
}

/// The server's reply to the query with this number.
fn ask(params: &Params, server: &Server, number: usize, query: &[u8]) -> Option<Vec<u8>> {
    respond(params, &server.keys, &server.inputs[number], query)
}

/// Phases 1 and 2, from the query with the number `first`: the connection and the syndrome.
fn upload(
    params: &Params,
    server: &Server,
    first: usize,
    connection: Connection,
    public_key: &[u8],
) -> Option<(Connection, Vec<u8>)> {
    let blocks = params.block_rows() * params.block_columns();
    let mut sent = Some((connection, Vec::new()));
    for k in 0..blocks {
        sent = send_block(params, server, first + k, public_key, k, sent);
    }
    let (connection, cookies) = sent?;
    let mut fetched = Some((connection, Vec::new()));
    for p in 0..params.pieces() {
        fetched = fetch_piece(params, server, first + blocks + p, &cookies, p, fetched);
    }
    let (connection, pieces) = fetched?;
    Some((connection, join_pieces(params, &pieces)))
}

/// Adds the cookie of block k, counting along the block rows.
fn send_block(
    params: &Params,
    server: &Server,
    number: usize,
    public_key: &[u8],
    k: usize,
    so_far: Progress,
) -> Progress {
    let (connection, mut cookies) = so_far?;
    let (i, j) = (k / params.block_columns(), k % params.block_columns());
    let reply = ask(params, server, number, &query1(params, &connection, public_key, i, j))?;
    let (renewed, cookie) = accept_reply1(params, &connection, i, j, &reply)?;
    cookies.push(cookie);
    Some((renewed, cookies))
}

/// Adds piece p.
fn fetch_piece(
    params: &Params,
    server: &Server,
    number: usize,
    cookies: &[Vec<u8>],
    p: usize,
    so_far: Progress,
) -> Progress {
    let (connection, mut pieces) = so_far?;
    let reply = ask(params, server, number, &query2(params, &connection, cookies, p))?;
    let (renewed, piece) = accept_reply2(params, &connection, p, &reply)?;
    pieces.push(piece);
    Some((renewed, pieces))
}

//! Hybrid identities, and the spec's client run through a whole hybrid exchange without loss.

use crate::exchange::send_key;
use crate::{encapsulate, expand_array};
use mctiny_spec::bytes::Key;
use mctiny_spec::client::{Connection, Session};
use mctiny_spec::hybrid::client::{self, Deposit};
use mctiny_spec::hybrid::identity::{self, Identity, PublicIdentity};
use mctiny_spec::kem::KeyPair;
use mctiny_spec::nonce::{Position, Prefix};
use mctiny_spec::packet::Kind as Step;
use mctiny_spec::partial::Encapsulation;
use mctiny_spec::{Params, mlkem, psk};
use std::collections::VecDeque;

/// A hybrid identity in each of its forms.
#[derive(Clone, Debug)]
pub struct Server {
    /// The bytes of the public and the secret file.
    pub files: KeyPair,
    /// What a client holds.
    pub public: PublicIdentity,
    /// What the server holds.
    pub secret: Identity,
}

impl Server {
    /// Adds the ML-KEM and X25519 keys that a label stands for to a McEliece key pair.
    pub fn new(params: &Params, mceliece: &KeyPair, label: &str) -> Server {
        let seed = expand_array(&format!("{label}/mlkem"));
        let scalar = expand_array(&format!("{label}/x25519"));
        Server::from_files(params, identity::key_pair(mceliece, &seed, &scalar))
    }

    /// The identity with these files.
    pub fn from_files(params: &Params, files: KeyPair) -> Server {
        let public = identity::parse_public_key(params, &files.public_key);
        let public = public.expect("a hybrid public key");
        let secret = identity::parse_secret_key(params, &public.public_key_hash, &files.secret_key);
        Server { secret: secret.expect("a hybrid secret key"), public, files }
    }
}

/// What a client has before it sends anything.
#[derive(Clone, Debug)]
pub struct Client<'a> {
    /// The server's long-term public keys.
    pub server: &'a PublicIdentity,
    /// P.
    pub psk: Option<Key>,
    /// The encapsulation to the server's McEliece key, before P is mixed in.
    pub opening: Encapsulation,
    /// R.
    pub prefix: Prefix,
    /// The scalar of X1.
    pub opening_scalar: Key,
    /// The random bytes of the encapsulation to the server's long-term ML-KEM key.
    pub reopening_random: Key,
    /// The random bytes of the encapsulation to ek.
    pub deposit_random: Key,
    /// The scalar of X2.
    pub combining_scalar: Key,
    /// The short-term McEliece key.
    pub key_pair: &'a KeyPair,
    /// How many renewals of C0 arrive after one before it is used, as when several are in flight.
    pub cookie_delay: usize,
}

impl<'a> Client<'a> {
    /// A client with the randomness that a label stands for, and no delay.
    pub fn new(
        params: &Params,
        server: &'a PublicIdentity,
        key_pair: &'a KeyPair,
        psk: Option<Key>,
        label: &str,
    ) -> Client<'a> {
        let draw = |name: &str| expand_array(&format!("{label}/{name}"));
        Client {
            server,
            psk,
            opening: encapsulate(params, &server.mceliece, &format!("{label}/encapsulation")).1,
            prefix: expand_array(&format!("{label}/client prefix")),
            opening_scalar: draw("opening scalar"),
            reopening_random: draw("reopening random"),
            deposit_random: draw("deposit random"),
            combining_scalar: draw("combining scalar"),
            key_pair,
            cookie_delay: 0,
        }
    }

    /// The first query.
    pub fn query_open(&self) -> Vec<u8> {
        let opening = psk::opening(self.psk, &self.opening);
        client::query_open(self.server, &opening, &self.opening_scalar, &self.prefix)
    }

    /// S1, A and CA, if the datagram answers the first query.
    pub fn accept_open(&self, params: &Params, datagram: &[u8]) -> Option<Connection> {
        let opening = psk::opening(self.psk, &self.opening);
        client::accept_open(params, self.server, &opening, &self.opening_scalar, datagram)
    }

    /// The encapsulation that Reopen carries.
    pub fn reopening(&self) -> Encapsulation {
        mlkem::encaps(&self.server.mlkem, &self.reopening_random).expect("a checked key")
    }
}

/// What the client has seen by the end.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// S1, A and CA.
    pub opened: Connection,
    /// S, N and the C0 of Combine.
    pub connection: Connection,
    /// The ciphertext for ek, and W.
    pub deposit: Deposit,
    /// CW.
    pub deposit_cookie: Vec<u8>,
    /// The block cookies, row by row.
    pub block_cookies: Vec<Vec<u8>>,
    /// c.
    pub syndrome: Vec<u8>,
    /// Z, CZ and M.
    pub session: Session,
}

/// Every step of an exchange, in the order that [`run`] takes them.
pub fn steps(params: &Params) -> Vec<Step> {
    let row = |i| (0..params.block_columns()).map(move |j| Step::Block(i, j));
    let blocks = (0..params.block_rows()).flat_map(row);
    let pieces = (0..params.pieces()).map(Step::Piece);
    let first = [Step::Open, Step::Reopen, Step::Offer, Step::Deposit];
    first.into_iter().chain(blocks).chain(pieces).chain([Step::Combine]).collect()
}

/// Runs an exchange, with `server` turning each query into its reply. Panics if the client refuses
/// one.
pub fn run(
    params: &Params,
    client: &Client,
    mut server: impl FnMut(Step, Vec<u8>) -> Vec<u8>,
) -> Outcome {
    let reply = server(Step::Open, client.query_open());
    let opened = client.accept_open(params, &reply).expect("the Open reply is accepted");
    let reopening = client.reopening();
    let reply = server(Step::Reopen, client::query_reopen(&opened, &reopening));
    let first = client::accept_reopen(params, &opened, &reopening, &reply)
        .expect("the Reopen reply is accepted");

    let reply = server(Step::Offer, client::query_offer(&first));
    let deposit = client::accept_offer(params, &first, &client.deposit_random, &reply)
        .expect("the Offer reply is accepted");
    let reply = server(Step::Deposit, client::query_deposit(&first, &deposit));
    let (renewed, deposit_cookie) =
        client::accept_deposit(params, &first, &reply).expect("the Deposit reply is accepted");
    let mut pending = VecDeque::from(vec![first; client.cookie_delay]);
    pending.push_back(renewed);
    let as_step = |position, query| match position {
        Position::Block(i, j) => server(Step::Block(i, j), query),
        Position::Piece(p) => server(Step::Piece(p), query),
        Position::Open | Position::Finish => unreachable!("the key goes in blocks and pieces"),
    };
    let (connection, block_cookies, syndrome) =
        send_key(params, pending, &client.key_pair.public_key, as_step);

    let (pair, scalar) = (client.key_pair, &client.combining_scalar);
    let query =
        client::query_combine(&connection, &syndrome, &pair.public_key, scalar, &deposit_cookie);
    let reply = server(Step::Combine, query);
    let session =
        client::accept_combine(params, &connection, &syndrome, pair, scalar, &deposit, &reply)
            .expect("the Combine reply is accepted");
    Outcome { opened, connection, deposit, deposit_cookie, block_cookies, syndrome, session }
}

//! The spec's client, for either suite, and a whole exchange in order and without loss.

use crate::{encapsulate, expand_array};
use mctiny_spec::bytes::Key;
use mctiny_spec::client::{self as plain, Connection, Session};
use mctiny_spec::endpoint::Suite;
use mctiny_spec::hybrid::client::Refusal::{self, *};
use mctiny_spec::hybrid::client::{self as hybrid, Deposit};
use mctiny_spec::hybrid::identity::{PublicIdentity, parse_public_key};
use mctiny_spec::kem::KeyPair;
use mctiny_spec::nonce::Prefix;
use mctiny_spec::packet::Kind::{self, *};
use mctiny_spec::partial::{Encapsulation, join_pieces};
use mctiny_spec::{Params, mlkem, psk};
use std::collections::VecDeque;

/// Every packet of an exchange, in the order that [`Client::run`] takes them.
pub fn kinds(params: &Params, suite: Suite) -> Vec<Kind> {
    let (first, last) = match suite {
        Suite::Plain => (vec![Open], Finish),
        Suite::Hybrid => (vec![Open, Reopen, Offer, Deposit], Combine),
    };
    let row = |i| (0..params.block_columns()).map(move |j| Block(i, j));
    let blocks = (0..params.block_rows()).flat_map(row);
    first.into_iter().chain(blocks).chain((0..params.pieces()).map(Piece)).chain([last]).collect()
}

/// What a client has before it sends anything.
#[derive(Clone, Debug)]
pub struct Client<'a> {
    /// The parameter set.
    pub params: Params,
    /// The server's public key file.
    pub server: &'a [u8],
    /// Its parts, if it is a hybrid identity's. That decides the suite.
    pub hybrid: Option<PublicIdentity>,
    /// P.
    pub psk: Option<Key>,
    /// The encapsulation to the server's McEliece key, before P is mixed in.
    pub opening: Encapsulation,
    /// The fresh bytes of R.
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

/// What a client has learnt. A field is empty until a reply fills it.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// What the first reply gives: in the hybrid suite S1, A and CA.
    pub opened: Connection,
    /// S, N and the C0 of the next query.
    pub connection: Connection,
    /// The renewals that are not yet in use.
    delayed: VecDeque<Connection>,
    /// The ciphertext for ek, and W.
    pub deposit: Deposit,
    /// CW.
    pub deposit_cookie: Vec<u8>,
    /// The block cookies, row by row.
    pub block_cookies: Vec<Vec<u8>>,
    pieces: Vec<Vec<u8>>,
    /// c.
    pub syndrome: Vec<u8>,
    /// Z, CZ and M.
    pub session: Session,
    /// Each query and its reply, in order.
    pub packets: Vec<(Kind, [Vec<u8>; 2])>,
}

impl<'a> Client<'a> {
    /// A client with the randomness that a label stands for, and no delay.
    pub fn new(
        params: &Params,
        server: &'a [u8],
        key_pair: &'a KeyPair,
        psk: Option<Key>,
        label: &str,
    ) -> Client<'a> {
        let draw = |name: &str| expand_array(&format!("{label}/{name}"));
        let (mceliece, added) = server.split_at(params.public_key_bytes());
        let parts = || parse_public_key(params, server).expect("a hybrid public key");
        Client {
            params: *params,
            server,
            hybrid: (!added.is_empty()).then(parts),
            psk,
            opening: encapsulate(params, mceliece, &format!("{label}/encapsulation")).1,
            prefix: expand_array(&format!("{label}/client prefix")),
            opening_scalar: draw("opening scalar"),
            reopening_random: draw("reopening random"),
            deposit_random: draw("deposit random"),
            combining_scalar: draw("combining scalar"),
            key_pair,
            cookie_delay: 0,
        }
    }

    /// The suite of the server's identity.
    pub fn suite(&self) -> Suite {
        if self.hybrid.is_some() { Suite::Hybrid } else { Suite::Plain }
    }

    /// R, which names the pre-shared key if there is one.
    pub fn opening_prefix(&self) -> Prefix {
        psk::opening_prefix(self.psk, &self.opening.key, &self.prefix)
    }

    /// The encapsulation that Reopen carries.
    pub fn reopening(&self) -> Encapsulation {
        let server = self.hybrid.as_ref().expect("a hybrid identity");
        mlkem::encaps(&server.mlkem, &self.reopening_random).expect("a checked key")
    }

    /// What the client knows before any reply.
    pub fn start(&self) -> Outcome {
        let connection = Connection { packet_key: [0; _], prefix: [0; _], cookie: vec![] };
        Outcome {
            opened: connection.clone(),
            connection,
            delayed: VecDeque::new(),
            deposit: Deposit { ciphertext: vec![], key: [0; _] },
            deposit_cookie: vec![],
            block_cookies: vec![vec![]; self.params.block_rows() * self.params.block_columns()],
            pieces: vec![vec![]; self.params.pieces()],
            syndrome: vec![],
            session: Session { key: [0; _], cookie: vec![], prefix: [0; _] },
            packets: vec![],
        }
    }

    /// A query, once the replies that it builds on are in `known`.
    pub fn query(&self, known: &Outcome, kind: Kind) -> Vec<u8> {
        let (params, key, scalar) = (&self.params, &self.key_pair.public_key, &self.opening_scalar);
        let Outcome { connection, syndrome, deposit_cookie: cookie, .. } = known;
        let opening = || psk::opening(self.psk, &self.opening);
        match (kind, &self.hybrid) {
            (Open, None) => plain::query0(self.server, &opening(), &self.opening_prefix()),
            (Open, Some(server)) => {
                hybrid::query_open(server, &opening(), scalar, &self.opening_prefix())
            }
            (Reopen, _) => hybrid::query_reopen(&known.opened, &self.reopening()),
            (Offer, _) => hybrid::query_offer(connection),
            (Deposit, _) => hybrid::query_deposit(connection, &known.deposit),
            (Block(i, j), _) => plain::query1(params, connection, key, i, j),
            (Piece(p), _) => plain::query2(params, connection, &known.block_cookies, p),
            (Finish, _) => plain::query3(connection, syndrome),
            (Combine, _) => {
                hybrid::query_combine(connection, syndrome, key, &self.combining_scalar, cookie)
            }
            (Request(_) | Chunk | Tunnel, _) => panic!("an exchange has no {kind:?}"),
        }
    }

    /// Adds the reply to a query to `known`, which a refusal leaves as it was.
    pub fn accept(&self, known: &mut Outcome, kind: Kind, reply: &[u8]) -> Result<(), Refusal> {
        let (params, pair, own) = (&self.params, self.key_pair, &known.connection.clone());
        let mut renew = |accepted: Option<(Connection, Vec<u8>)>| {
            let (renewed, rest) = accepted.ok_or(NotAReply)?;
            known.delayed.push_back(renewed);
            if known.delayed.len() > self.cookie_delay {
                known.connection = known.delayed.pop_front().expect("one was just added");
            }
            Ok(rest)
        };
        match kind {
            Open => {
                let (sent, scalar) = (psk::opening(self.psk, &self.opening), &self.opening_scalar);
                let opened = match &self.hybrid {
                    None => plain::accept_reply0(params, &sent.key, reply),
                    Some(server) => hybrid::accept_open(params, server, &sent, scalar, reply),
                };
                known.opened = opened.ok_or(NotAReply)?;
                known.connection = known.opened.clone();
            }
            Reopen => {
                let first = hybrid::accept_reopen(params, &known.opened, &self.reopening(), reply);
                known.connection = first.ok_or(NotAReply)?;
            }
            Offer => {
                known.deposit = hybrid::accept_offer(params, own, &self.deposit_random, reply)?
            }
            Deposit => known.deposit_cookie = renew(hybrid::accept_deposit(params, own, reply))?,
            Block(i, j) => {
                let cookie = renew(plain::accept_reply1(params, own, i, j, reply))?;
                known.block_cookies[i * params.block_columns() + j] = cookie;
            }
            Piece(p) => {
                known.pieces[p] = renew(plain::accept_reply2(params, own, p, reply))?;
                if !known.pieces.iter().any(Vec::is_empty) {
                    known.syndrome = join_pieces(params, &known.pieces);
                }
            }
            Finish => {
                let end =
                    plain::accept_reply3(params, own, &pair.secret_key, &known.syndrome, reply);
                known.session = end.map_err(|refusal| match refusal {
                    plain::Refusal::NotAReply => NotAReply,
                    plain::Refusal::WrongSyndrome => WrongSyndrome,
                    plain::Refusal::BadCiphertext => BadCiphertext,
                })?;
            }
            Combine => {
                let (c, scalar, deposit) =
                    (&known.syndrome, &self.combining_scalar, &known.deposit);
                known.session =
                    hybrid::accept_combine(params, own, c, pair, scalar, deposit, reply)?;
            }
            Request(_) | Chunk | Tunnel => panic!("an exchange has no {kind:?}"),
        }
        Ok(())
    }

    /// Runs an exchange, in which `transport` turns each query into its reply. Panics if the client
    /// refuses one.
    pub fn run(&self, mut transport: impl FnMut(Kind, Vec<u8>) -> Vec<u8>) -> Outcome {
        let mut known = self.start();
        for kind in kinds(&self.params, self.suite()) {
            let query = self.query(&known, kind);
            let reply = transport(kind, query.clone());
            assert_eq!(self.accept(&mut known, kind, &reply), Ok(()), "the reply to {kind:?}");
            known.packets.push((kind, [query, reply]));
        }
        known
    }
}

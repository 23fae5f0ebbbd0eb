//! The steps that need a public-key operation. Each of the theorem's premises about them is a type,
//! which only this module can make, and which borrows the server, the datagram and the handler.
//!
//! | type | premise | is made only by |
//! |---|---|---|
//! | [`Question`] | `is_prepared` | [`Handler::ask`], which decapsulates a query 0's own ciphertext |
//! | [`Computed`] | `holds_results` | [`Question::compute`], from the arguments that the handler left |

use super::portable::Packet;
use super::{AllSteps, Answered, Fault, Handler, Prefix, Server, Streams};
use crate::secrecy::{declassify, wipe};
use crate::{Curve, Decapsulator, Key, Secret};
use mctiny_params::{
    HASH_BYTES, KEY_BYTES, Kind, MLKEM_KEY_BYTES, MLKEM_SEED_BYTES, NONCE_BYTES, Params, Suite,
    X25519_BYTES,
};

/// A step of an exchange that needs a public-key operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Costly {
    /// Phase 0, in the suite of the identity that the query names.
    Open,
    /// The hybrid suite's step of that name, as are the rest.
    Reopen,
    /// It fetches the short-term ML-KEM key.
    Offer,
    /// It brings a ciphertext for that key.
    Deposit,
    /// It ends the exchange.
    Combine,
}

/// Why a costly query gets no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// It has failed one of the handler's checks.
    Fault(Fault),
    /// It is for an identity that is not served.
    UnknownIdentity,
    /// Classic McEliece has refused its ciphertext.
    BadCiphertext,
}

/// A costly query, as a back end is given it.
#[derive(Clone, Copy)]
pub(super) struct Prepared<'a> {
    pub server: &'a Server<'a>,
    pub step: Costly,
    pub datagram: &'a [u8],
    pub suite: Suite,
    /// In query 0, the identity that it names, and that identity's McEliece key.
    identity: &'a [u8; HASH_BYTES],
    pub mceliece_key: Option<&'a Decapsulator>,
}

/// What a back end is given beside it, to answer it.
#[derive(Default)]
pub(super) struct Results {
    /// E.
    pub seed: Key,
    /// What ML-KEM has decapsulated.
    pub kem_key: Key,
    /// What X25519 has agreed on.
    pub shared: Key,
    /// The short-term X25519 key Y.
    pub server_key: [u8; X25519_BYTES],
    /// The short-term ML-KEM key.
    pub mlkem_key: Secret<MLKEM_KEY_BYTES>,
}

impl Results {
    pub fn wipe(&mut self) {
        let Results { seed, kem_key, shared, server_key, mlkem_key } = self;
        [seed, kem_key, shared].into_iter().for_each(Key::wipe);
        wipe(server_key);
        mlkem_key.wipe();
    }
}

/// The McEliece ciphertext in a query 0 of the right length.
pub(super) fn ciphertext_of<'a>(params: &Params, datagram: &'a [u8]) -> &'a [u8] {
    let end = datagram.len() - NONCE_BYTES;
    &datagram[end - params.kem.ciphertext_bytes()..end]
}

/// An authentic costly query, on which no ML-KEM or X25519 has been spent yet.
#[doc = include_str!("costly/misuses.md")]
pub struct Question<'a> {
    query: Prepared<'a>,
    params: &'a Params,
    curve: Curve,
    steps: &'a mut dyn AllSteps,
    results: &'a mut Results,
}

/// The same query with the results of those operations.
pub struct Computed<'a>(Question<'a>);

impl Handler {
    /// Authenticates a costly query. For query 0 that takes a McEliece decapsulation.
    pub fn ask<'a>(
        &'a mut self,
        server: &'a Server<'a>,
        step: Costly,
        datagram: &'a [u8],
    ) -> Result<Question<'a>, Refusal> {
        let Handler { params, curve, results, steps } = self;
        results.wipe();
        let (mut suite, mut identity, mut mceliece_key) = (Suite::Hybrid, &[0; HASH_BYTES], None);
        if step == Costly::Open {
            let packet = Packet::parse(params, Kind::Open, datagram).map_err(Refusal::Fault)?;
            identity = packet.key_source.first_chunk().expect("it has a hash");
            let identities = server.identities;
            let served = identities.suite_of(identity).filter(|&it| server.served[it as usize]);
            suite = served.ok_or(Refusal::UnknownIdentity)?;
            let key = identities.mceliece_key(identity).filter(|key| *key.kem() == params.kem);
            mceliece_key = Some(key.ok_or(Refusal::UnknownIdentity)?);
        }
        let query = Prepared { server, step, datagram, suite, identity, mceliece_key };
        steps.ask(query)?;
        Ok(Question { query, params, curve: *curve, steps: &mut **steps, results })
    }

    /// Whether any result of the last costly query is left. It is for tests, and not constant-time.
    #[doc(hidden)]
    pub fn holds_operands(&self) -> bool {
        let Results { seed, kem_key, shared, server_key, mlkem_key } = &*self.results;
        let keys = [seed, kem_key, shared].map(Key::expose);
        keys.into_iter().flatten().chain(server_key).chain(mlkem_key.expose()).any(|&it| it != 0)
    }
}

impl<'a> Question<'a> {
    /// Runs ML-KEM and X25519 on the arguments that the handler has left.
    pub fn compute(self) -> Result<Computed<'a>, Refusal> {
        let Results { kem_key, shared, server_key, mlkem_key, seed: _ } = self.results;
        let (shared, mlkem_key) = (shared.expose_mut(), mlkem_key.expose_mut());
        let (identities, (subject, body)) = (self.query.server.identities, self.steps.arguments());
        let secrets_of = |hash| identities.added_secrets(hash).ok_or(Refusal::UnknownIdentity);
        match self.query.step {
            Costly::Open if self.query.suite == Suite::Plain => {}
            Costly::Open => {
                let scalar = &secrets_of(self.query.identity)?.scalar;
                self.curve.agree(scalar.expose(), at(body, 0), shared);
            }
            Costly::Reopen => {
                let seed = &secrets_of(public(subject, KEY_BYTES))?.seed;
                *kem_key = identities.mlkem().decapsulate(seed, public(body, 0), mlkem_key);
            }
            Costly::Offer => {
                identities.mlkem().public_key(&Secret::from(&*at(subject, 0)), mlkem_key);
            }
            Costly::Deposit => {
                let seed = &Secret::from(&*at(subject, 0));
                *kem_key = identities.mlkem().decapsulate(seed, public(body, 0), mlkem_key);
            }
            Costly::Combine => {
                let scalar = at(subject, MLKEM_SEED_BYTES);
                let client_key = at(body, self.params.kem.syndrome_bytes() + HASH_BYTES);
                *server_key = self.curve.public_key(scalar);
                self.curve.agree(scalar, client_key, shared);
            }
        }
        Ok(Computed(self))
    }
}

impl<'a> Computed<'a> {
    /// The handler's keystreams, to stretch randomness with. Its other steps are out of reach,
    /// since nothing is proved of what they do to the key of a query 0.
    pub fn streams(&mut self) -> &mut dyn Streams {
        self.0.steps
    }

    /// Answers the query. If its step chooses E, `draw_seed` must write one for which
    /// [`Streams::seed_is_valid`] holds.
    pub fn answer(
        self,
        fresh: &Prefix,
        draw_seed: impl FnOnce(&mut dyn Streams, &mut Key),
    ) -> Result<Answered<'a>, Refusal> {
        let Question { query, steps, results, .. } = self.0;
        if matches!((query.step, query.suite), (Costly::Open, Suite::Plain) | (Costly::Reopen, _)) {
            draw_seed(steps, &mut results.seed);
        }
        steps.answer_costly(query, fresh, results).map_err(Refusal::Fault)
    }
}

fn at<const N: usize>(bytes: &mut [u8], start: usize) -> &mut [u8; N] {
    bytes[start..].first_chunk_mut().expect("each step leaves its arguments whole")
}

fn public<const N: usize>(bytes: &mut [u8], start: usize) -> &[u8; N] {
    let argument = at(bytes, start);
    // The client chose a ciphertext, and the KEM's security does not rest on hiding it. The query
    // that CA answered named the identity in the clear.
    declassify(argument);
    argument
}

//! What each of the hybrid suite's own steps computes. Each needs a public-key operation, so
//! nothing is gained by taking a group's queries together.

use super::group::{Group, Lane, split_cookie, start_cookie};
use super::reason::DropReason;
use crate::cookie_keys::{KeyRing, LiveKey};
use crate::hybrid::{self, AddedSecrets, MlKemCiphertext, Transcript};
use crate::labels::derive;
use crate::nonce::{Direction, SHORT_TERM_NONCE};
use crate::packet::Position;
use crate::{Key, Secret};
use core::cell::Cell;
use mctiny_kernels::secrecy::declassify;
use mctiny_kernels::{Kernels, Open, Seal, Stream};
use mctiny_params::Kind;
use mctiny_params::{
    COOKIE0_BYTES, DEPOSIT_COOKIE_BYTES, HASH_BYTES, MLKEM_KEY_BYTES, MLKEM_SEED_BYTES,
    NONCE_PREFIX_BYTES, SESSION_COOKIE_BYTES, Suite, X25519_BYTES,
};

const ROOM: &str = "the scratch has room for every kind";

impl Group<'_> {
    /// For the queries of this suite: mixes the long-term X25519 secret into S0, and replies with CA
    /// under the result, S1.
    pub fn answer_hybrid_open(&mut self) {
        let (identities, current) = (self.keys.identities, self.current);
        self.each(|lane, kernels| {
            if lane.suite != Suite::Hybrid {
                return Ok(());
            }
            let source = lane.key_source.split_first_chunk();
            let (identity, ciphertext) = source.ok_or(DropReason::Malformed)?;
            let secrets = identities.added_secrets(identity).ok_or(DropReason::UnknownIdentity)?;
            let scratch = &mut *lane.scratch;
            let client_key = scratch.query_body.first_chunk().expect(ROOM);
            let mut shared = Key::default();
            kernels.curve.agree(secrets.scalar.expose(), client_key, shared.expose_mut());
            let (source, kem_key) = ([identity, ciphertext], scratch.packet_key.expose());
            let key =
                hybrid::opening_key(&mut kernels.hasher, source, client_key, kem_key, &shared);
            let [first, second] = scratch.cookie.halves();
            (*first, *second, scratch.packet_key) = (*key.expose(), *identity, key);
            kernels.boxes.seal([Seal {
                key: current.opening.expose(),
                nonce: Position::of(Kind::Open).nonce(&lane.reply_prefix, Direction::Reply),
                plaintext: scratch.cookie.as_ref(),
                sealed: start_cookie(&mut scratch.reply_body[..COOKIE0_BYTES], current),
            }]);
            Ok(())
        });
    }

    /// Mixes the long-term ML-KEM secret into S1, and goes on as phase 0 does with the result, S.
    pub fn answer_reopen(&mut self) {
        let (identities, mlkem) = (self.keys.identities, self.keys.identities.mlkem());
        self.each(|lane, kernels| {
            let mut identity = lane.scratch.cookie.halves()[1];
            // The query that CA answered named the identity in the clear.
            declassify(&mut identity);
            let secrets = identities.added_secrets(&identity).ok_or(DropReason::UnknownIdentity)?;
            let scratch = &mut *lane.scratch;
            let ciphertext = public_ciphertext(&mut scratch.query_body);
            let secret = mlkem.decapsulate(&secrets.seed, ciphertext, &mut [0; MLKEM_KEY_BYTES]);
            let opening_key = scratch.packet_key.expose();
            scratch.packet_key =
                hybrid::packet_key(&mut kernels.hasher, opening_key, ciphertext, &secret);
            Ok(())
        });
        self.answer_query0(Suite::Hybrid);
    }

    /// Replies with the short-term ML-KEM key.
    pub fn answer_offer(&mut self) {
        let mlkem = self.keys.identities.mlkem();
        self.each(|lane, kernels| {
            let secrets = short_term_secrets(lane, kernels);
            mlkem.public_key(&secrets.seed, lane.scratch.reply_body.first_chunk_mut().expect(ROOM));
            Ok(())
        });
    }

    /// Decapsulates with the short-term ML-KEM key, and replies with C0 and CW.
    pub fn answer_deposit(&mut self) {
        let mlkem = self.keys.identities.mlkem();
        let current = self.current;
        self.each(|lane, kernels| {
            let secrets = short_term_secrets(lane, kernels);
            let cookie_key = deposit_cookie_key(lane, kernels, current);
            let (scratch, mut key) = (&mut *lane.scratch, [0; MLKEM_KEY_BYTES]);
            let ciphertext = public_ciphertext(&mut scratch.query_body);
            let secret = mlkem.decapsulate(&secrets.seed, ciphertext, &mut key);
            let deposit_key = hybrid::deposit_key(&mut kernels.hasher, &key, ciphertext, &secret);
            // Under a nonce that repeats, whoever knows S could deposit a W of their own, and XOR
            // the two cookies.
            let cookie = &mut scratch.reply_body[COOKIE0_BYTES..][..DEPOSIT_COOKIE_BYTES];
            let (prefix, cookie) = cookie.split_at_mut(NONCE_PREFIX_BYTES);
            prefix.copy_from_slice(&lane.reply_prefix);
            kernels.boxes.seal([Seal {
                key: cookie_key.expose(),
                nonce: Position::of(Kind::Deposit).nonce(&lane.reply_prefix, Direction::Reply),
                plaintext: deposit_key.expose(),
                sealed: start_cookie(cookie, current),
            }]);
            Ok(())
        });
        self.refresh_cookie0();
    }

    /// Derives Z from all three short-term secrets, and replies with CZ, (c, C) and Y.
    pub fn answer_combine(&mut self) {
        let (kem, ring) = (self.params.kem, self.keys.ring);
        self.finalise();
        self.each(|lane, kernels| {
            let keys_end = kem.syndrome_bytes() + HASH_BYTES + X25519_BYTES;
            let deposit_key = open_deposit_cookie(lane, kernels, ring, keys_end)?;
            let scalar = short_term_secrets(lane, kernels).scalar;
            let scratch = &mut *lane.scratch;
            let keys = scratch.query_body[kem.syndrome_bytes()..keys_end].split_last_chunk();
            let (mceliece_key_hash, client_key) = keys.expect(ROOM);
            let mut shared = Key::default();
            kernels.curve.agree(scalar.expose(), client_key, shared.expose_mut());
            let reply = &mut scratch.reply_body[SESSION_COOKIE_BYTES..];
            let (mceliece_ciphertext, rest) = reply.split_at_mut(kem.ciphertext_bytes());
            let server_key = &mut rest[..X25519_BYTES];
            server_key.copy_from_slice(&kernels.curve.public_key(scalar.expose()));
            let transcript = Transcript {
                packet_key: scratch.packet_key.expose(),
                prefix: lane.packet.prefix,
                mceliece_key_hash,
                mceliece_ciphertext,
                mceliece_secret: &scratch.session_key,
                deposit_key: &deposit_key,
                client_key,
                server_key,
                shared: &shared,
            };
            scratch.session_key = transcript.session_key(&mut kernels.hasher);
            Ok(())
        });
        self.seal_session_cookie();
    }
}

fn public_ciphertext(body: &mut [u8]) -> &MlKemCiphertext {
    let ciphertext = body.first_chunk_mut().expect(ROOM);
    // The client chose it, and the KEM's security does not rest on hiding a ciphertext.
    declassify(ciphertext);
    ciphertext
}

fn short_term_secrets(lane: &Lane, kernels: &mut Kernels) -> AddedSecrets {
    let mut stream = Secret::<{ MLKEM_SEED_BYTES + X25519_BYTES }>::default();
    let (key, output) = (lane.scratch.seed.expose(), stream.expose_mut());
    kernels.boxes.stream([Stream { key, nonce: SHORT_TERM_NONCE, output }]);
    let (seed, scalar) = stream.expose().split_at(MLKEM_SEED_BYTES);
    let mut secrets = AddedSecrets::default();
    secrets.seed.expose_mut().copy_from_slice(seed);
    secrets.scalar.expose_mut().copy_from_slice(scalar);
    secrets
}

/// H(s, S, N).
fn deposit_cookie_key(lane: &Lane, kernels: &mut Kernels, key: &LiveKey) -> Key {
    derive(
        &mut kernels.hasher,
        [key.secret(Suite::Hybrid).expose(), lane.scratch.packet_key.expose(), lane.packet.prefix],
    )
}

/// W, from the CW that lies at `start` of the query's body.
fn open_deposit_cookie(
    lane: &mut Lane,
    kernels: &mut Kernels,
    ring: &KeyRing,
    start: usize,
) -> Result<Key, DropReason> {
    // A nonce, a sealed box and an index byte, which the server gave out itself.
    declassify(&mut lane.scratch.query_body[start..][..DEPOSIT_COOKIE_BYTES]);
    let cookie = &lane.scratch.query_body[start..][..DEPOSIT_COOKIE_BYTES];
    let (prefix, cookie) = cookie.split_first_chunk().expect(ROOM);
    let (sealed, index_byte) = split_cookie(cookie);
    let mut reason = DropReason::UnknownCookieKey;
    for key in ring.named_by(index_byte) {
        let key = deposit_cookie_key(lane, kernels, key);
        let (mut content, forged) = (Key::default(), Cell::new(false));
        kernels.boxes.open([Open {
            key: key.expose(),
            nonce: Position::of(Kind::Deposit).nonce(prefix, Direction::Reply),
            sealed,
            plaintext: content.expose_mut(),
            forged: &forged,
        }]);
        if !forged.get() {
            return Ok(content);
        }
        reason = DropReason::BadBlockCookie;
    }
    Err(reason)
}

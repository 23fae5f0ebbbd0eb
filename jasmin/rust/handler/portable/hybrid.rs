//! The hybrid suite's own steps.

use super::InTurn;
use super::cookies::{Exchange, key_at, open_cookie, seal_cookie};
use super::exchange::Finalised;
use super::packet::{Packet, reply_nonce};
use super::primitives::{hash, stream};
use crate::handler::costly::Results;
use crate::handler::keys::LiveKey;
use crate::handler::{Answered, Costly, Fault, Query, Server};
use crate::secrecy::declassify;
use crate::{Key, labels};
use mctiny_params::{
    COOKIE_OVERHEAD, COOKIE0_BYTES, DEPOSIT_COOKIE_BYTES, HASH_BYTES, KEY_BYTES, Kind,
    MLKEM_CIPHERTEXT_BYTES, Suite, X25519_BYTES,
};

impl InTurn {
    /// Mixes the long-term X25519 secret into S0, and replies with CA under the result, S1.
    pub(super) fn reply_with_opening_cookie(
        &mut self,
        server: &Server,
        query: Query,
        packet: &Packet,
        first_key: &Key,
        results: &Results,
    ) -> Answered<'_> {
        let key = hash(&[
            labels::HYBRID_OPENING_KEY,
            packet.key_source,
            &self.body[..X25519_BYTES],
            first_key.expose(),
            results.shared.expose(),
        ]);
        let (nonce, identity) = (packet.reply_nonce(query.fresh), &packet.key_source[..HASH_BYTES]);
        let cookie = self.reply.clear().next(COOKIE0_BYTES);
        seal_cookie(server, &server.current.opening, &nonce, &[key.expose(), identity], cookie);
        self.reply.seal(&key, &nonce, None)
    }

    /// Opens CA into `subject`, and then the query, which it returns with S1.
    pub(super) fn open_reopen<'a>(
        &mut self,
        server: &Server,
        datagram: &'a [u8],
    ) -> Result<(Packet<'a>, Key), Fault> {
        let packet = Packet::parse(&self.params, Kind::Reopen, datagram)?;
        if !server.served[Suite::Hybrid as usize] {
            return Err(Fault::Malformed);
        }
        let cookie = (packet.key_source, &reply_nonce(packet.prefix, Kind::Open, [0, 0]));
        let derive = |key: &LiveKey| key.opening.clone();
        open_cookie(server, derive, cookie, self.subject.expose_mut(), Fault::BadCookie)?;
        let key = key_at(self.subject.expose(), 0);
        packet.open(&key, &mut self.body)?;
        Ok((packet, key))
    }

    /// Mixes the long-term ML-KEM secret into S1, and goes on as phase 0 does with the result, S.
    pub(super) fn answer_reopen(
        &mut self,
        server: &Server,
        query: Query,
        results: &Results,
    ) -> Result<Answered<'_>, Fault> {
        let (packet, key) = self.open_reopen(server, query.datagram)?;
        let (ciphertext, secret) = (&self.body[..MLKEM_CIPHERTEXT_BYTES], results.kem_key.expose());
        let packet_key = hash(&[labels::HYBRID_PACKET_KEY, key.expose(), ciphertext, secret]);
        let exchange = Exchange::hybrid(packet_key, results.seed.clone());
        exchange.start_answer(server, &mut self.reply);
        Ok(self.reply.seal(&exchange.packet_key, &packet.reply_nonce(&exchange.prefix), None))
    }

    /// Opens a step that has C0, and fills `subject` from its E, under another nonce than that of e.
    pub(super) fn expand_short_term_secrets(
        &mut self,
        server: &Server,
        step: Costly,
        datagram: &[u8],
    ) -> Result<(), Fault> {
        let kind = match step {
            Costly::Offer => Kind::Offer,
            Costly::Deposit => Kind::Deposit,
            _ => Kind::Combine,
        };
        let (_, exchange) = self.open_exchange(server, kind, datagram)?;
        let nonce = core::array::from_fn(|at| u8::from(at == 0));
        stream(&exchange.seed, &nonce, self.subject.expose_mut());
        Ok(())
    }

    /// Replies with the short-term ML-KEM key.
    pub(super) fn answer_offer(
        &mut self,
        server: &Server,
        query: Query,
        results: &Results,
    ) -> Result<Answered<'_>, Fault> {
        let (packet, exchange) = self.open_exchange(server, Kind::Offer, query.datagram)?;
        self.reply.clear().push(results.mlkem_key.expose());
        Ok(self.reply.seal(&exchange.packet_key, &packet.reply_nonce(query.fresh), None))
    }

    /// Replies with C0 and CW.
    pub(super) fn answer_deposit(
        &mut self,
        server: &Server,
        query: Query,
        results: &Results,
    ) -> Result<Answered<'_>, Fault> {
        let (packet, exchange) = self.open_exchange(server, Kind::Deposit, query.datagram)?;
        let deposit_key = hash(&[
            labels::HYBRID_DEPOSIT,
            hash(&[results.mlkem_key.expose()]).expose(),
            hash(&[&self.body[..MLKEM_CIPHERTEXT_BYTES]]).expose(),
            results.kem_key.expose(),
        ]);
        exchange.start_answer(server, &mut self.reply);
        // Under a nonce that repeats, whoever knows S could deposit a W of their own, and XOR the
        // two cookies.
        self.reply.push(query.fresh);
        let (key, nonce) =
            (exchange.deposit_cookie_key(server.current), packet.reply_nonce(query.fresh));
        let cookie = self.reply.next(COOKIE_OVERHEAD + KEY_BYTES);
        seal_cookie(server, &key, &nonce, &[deposit_key.expose()], cookie);
        Ok(self.reply.seal(&exchange.packet_key, &nonce, None))
    }

    /// Derives Z from all three short-term secrets, and replies with CZ, (c, C) and Y.
    pub(super) fn answer_combine(
        &mut self,
        server: &Server,
        query: Query,
        results: &Results,
    ) -> Result<Answered<'_>, Fault> {
        let (packet, exchange) = self.open_exchange(server, Kind::Combine, query.datagram)?;
        let Finalised { confirmation, session_key: mceliece_secret } = self.finalise(&exchange)?;
        let confirmation = &confirmation[..self.params.kem.confirmation_bytes()];
        let (syndrome, rest) = self.body.split_at_mut(self.params.kem.syndrome_bytes());
        let (mceliece_key_hash, rest) = rest.split_at_mut(HASH_BYTES);
        let (client_key, rest) = rest.split_at_mut(X25519_BYTES);
        let cookie = &mut rest[..DEPOSIT_COOKIE_BYTES];
        // A nonce, a sealed box and an index byte, which the server gave out itself.
        declassify(cookie);
        let (prefix, cookie) = cookie.split_first_chunk().ok_or(Fault::Malformed)?;
        let (cookie, mut deposit_key) =
            ((cookie, &reply_nonce(prefix, Kind::Deposit, [0, 0])), Key::default());
        let derive = |key: &_| exchange.deposit_cookie_key(key);
        open_cookie(server, derive, cookie, deposit_key.expose_mut(), Fault::BadBlockCookie)?;

        let session_key = hash(&[
            labels::HYBRID_SESSION_KEY,
            exchange.packet_key.expose(),
            packet.prefix,
            mceliece_key_hash,
            syndrome,
            confirmation,
            mceliece_secret.expose(),
            deposit_key.expose(),
            client_key,
            &results.server_key,
            results.shared.expose(),
        ]);
        let nonce = packet.reply_nonce(query.fresh);
        exchange.start_last_answer(server, &nonce, &session_key, &mut self.reply);
        [syndrome, confirmation, &results.server_key]
            .into_iter()
            .for_each(|part| self.reply.push(part));
        Ok(self.reply.seal(&exchange.packet_key, &nonce, Some(session_key)))
    }
}

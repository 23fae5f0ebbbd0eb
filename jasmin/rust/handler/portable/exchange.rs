//! The paper's four phases (its Figure 1).

use super::InTurn;
use super::cookies::{Exchange, open_cookie};
use super::packet::{Packet, reply_nonce};
use super::primitives::{hash, seal, stream};
use crate::handler::costly::Results;
use crate::handler::{Access, Answered, Fault, Query, Server};
use crate::secrecy::declassify;
use crate::{Key, Secret, labels};
use mctiny_params::{HASH_BYTES, ID_BYTES, Kind, Suite, TAG_BYTES};

/// The result of a plain exchange.
pub struct Finalised {
    /// C, which a KEM without confirmation leaves out.
    pub confirmation: [u8; HASH_BYTES],
    /// Z.
    pub session_key: Key,
}

impl InTurn {
    /// Opens query 0, and returns it with the key of its box.
    pub(super) fn open_query0<'a>(
        &mut self,
        server: &Server,
        datagram: &'a [u8],
    ) -> Result<(Packet<'a>, Key), Fault> {
        let kem_key = &self.kem_key;
        let packet = Packet::parse(&self.params, Kind::Open, datagram)?;
        let (mut client, mut id) = (0, None);
        if server.access == Access::NamedKeys {
            let mask = hash(&[labels::PSK_NAME, kem_key.expose()]);
            let name = core::array::from_fn(|at| packet.prefix[at] ^ mask.expose()[at]);
            client = server.clients.nearest(&name).ok_or(Fault::BadQuery)?;
            id = Some(Secret::<ID_BYTES>::from(&name));
        }
        let key = match server.access {
            Access::Anyone => kem_key.clone(),
            _ => {
                let (psk, _) = server.clients.key_and_id(client);
                hash(&[labels::PSK_PACKET_KEY, psk.expose(), kem_key.expose()])
            }
        };
        packet.open(&key, &mut self.body)?;
        // Anyone can make a query 0 with any id, so only an authentic one may show whether it is known.
        let is_known = id.is_none_or(|id| id.equals(server.clients.key_and_id(client).1));
        is_known.then_some((packet, key)).ok_or(Fault::BadQuery)
    }

    /// Opens C0 and then the query. No packet names its suite, so the key that opens C0 decides.
    pub(super) fn open_exchange<'a>(
        &mut self,
        server: &Server,
        kind: Kind,
        datagram: &'a [u8],
    ) -> Result<(Packet<'a>, Exchange), Fault> {
        let packet = Packet::parse(&self.params, kind, datagram)?;
        let mut opened = Err(Fault::Malformed);
        for &suite in kind.row().suites.iter().filter(|&&suite| server.served[suite as usize]) {
            opened =
                opened.or_else(|_| Exchange::open(server, suite, packet.prefix, packet.key_source));
        }
        let exchange = opened?;
        packet.open(&exchange.packet_key, &mut self.body)?;
        Ok((packet, exchange))
    }

    pub(super) fn expand_seed(&mut self, seed: &Key) {
        stream(seed, &[0; _], &mut self.seed_stream);
    }

    /// Replies with C0, or in the hybrid suite with CA.
    pub(super) fn answer_query0(
        &mut self,
        server: &Server,
        query: Query,
        suite: Suite,
        results: &Results,
    ) -> Result<Answered<'_>, Fault> {
        let (packet, packet_key) = self.open_query0(server, query.datagram)?;
        if suite == Suite::Hybrid {
            return Ok(self.reply_with_opening_cookie(
                server,
                query,
                &packet,
                &packet_key,
                results,
            ));
        }
        let exchange =
            Exchange { suite, prefix: *query.fresh, packet_key, seed: results.seed.clone() };
        exchange.start_answer(server, &mut self.reply);
        Ok(self.reply.seal(&exchange.packet_key, &packet.reply_nonce(query.fresh), None))
    }

    /// Multiplies the block by its slice of e, and replies with C0 and the block cookie.
    pub(super) fn answer_block(
        &mut self,
        server: &Server,
        query: Query,
    ) -> Result<Answered<'_>, Fault> {
        let (packet, exchange) = self.open_exchange(server, Kind::Block, query.datagram)?;
        self.expand_seed(&exchange.seed);
        let (params, [_, column]) = (&self.params, packet.position);
        let (start, slice) =
            (params.kem.rows() + column * params.x, &mut self.operand[..params.x / 8]);
        self.encryption.error_slice(&self.seed_stream, start, params.x, slice);

        exchange.start_answer(server, &mut self.reply);
        let sealed = self.reply.next(TAG_BYTES + params.partial_bytes());
        let block = &self.body[..params.block_bytes()];
        self.encryption.block_product(block, slice, &mut sealed[TAG_BYTES..]);
        seal(
            &exchange.block_cookie_key(server.current),
            &packet.reply_nonce(packet.prefix),
            sealed,
        );
        self.reply.push(&[server.current.index_byte]);
        Ok(self.reply.seal(&exchange.packet_key, &packet.reply_nonce(query.fresh), None))
    }

    /// Opens the block cookies, adds them to e's identity part, and replies with C0 and the piece.
    pub(super) fn answer_piece(
        &mut self,
        server: &Server,
        query: Query,
    ) -> Result<Answered<'_>, Fault> {
        let (packet, exchange) = self.open_exchange(server, Kind::Piece, query.datagram)?;
        self.expand_seed(&exchange.seed);
        let (params, [piece, _]) = (&self.params, packet.position);
        let (first_row, columns) = (piece * params.v, params.block_columns());
        let cookies = &mut self.body[..params.query_body_bytes(Kind::Piece)];
        // Block cookies are sealed boxes and index bytes, which the server gave out itself.
        declassify(cookies);
        let cookies = cookies.chunks_exact(params.block_cookie_bytes());
        let partials = &mut self.operand[..cookies.len() * params.partial_bytes()];
        // The rest is filler for block rows past the matrix.
        let count = params.v.min(params.block_rows() - first_row) * columns;
        let pairs = cookies.zip(partials.chunks_exact_mut(params.partial_bytes())).take(count);
        for (at, (cookie, partial)) in pairs.enumerate() {
            let nonce =
                reply_nonce(packet.prefix, Kind::Block, [first_row + at / columns, at % columns]);
            let derive = |key: &_| exchange.block_cookie_key(key);
            open_cookie(server, derive, (cookie, &nonce), partial, Fault::BadBlockCookie)?;
        }

        exchange.start_answer(server, &mut self.reply);
        let room = self.reply.next(params.piece_bytes());
        self.encryption.assemble_piece(&self.seed_stream, piece, partials, room);
        Ok(self.reply.seal(&exchange.packet_key, &packet.reply_nonce(query.fresh), None))
    }

    /// C and Z, for the syndrome that starts the query's body.
    pub(super) fn finalise(&mut self, exchange: &Exchange) -> Result<Finalised, Fault> {
        self.expand_seed(&exchange.seed);
        let kem = self.params.kem;
        let syndrome = &mut self.body[..kem.syndrome_bytes()];
        // The client chose c, and the KEM's security does not rest on hiding a ciphertext.
        declassify(syndrome);
        if !kem.rows().is_multiple_of(8) && syndrome[kem.rows() / 8] >> (kem.rows() % 8) != 0 {
            return Err(Fault::BadSyndrome);
        }
        let mut result = Finalised { confirmation: [0; _], session_key: Key::default() };
        let confirmation = &mut result.confirmation[..kem.confirmation_bytes()];
        let session_key = result.session_key.expose_mut();
        self.encryption.finalise(&self.seed_stream, syndrome, confirmation, session_key);
        Ok(result)
    }

    /// Derives Z, and replies with CZ and the ciphertext (c, C).
    pub(super) fn answer_finish(
        &mut self,
        server: &Server,
        query: Query,
    ) -> Result<Answered<'_>, Fault> {
        let (packet, exchange) = self.open_exchange(server, Kind::Finish, query.datagram)?;
        let Finalised { confirmation, session_key } = self.finalise(&exchange)?;
        let (kem, nonce) = (self.params.kem, packet.reply_nonce(query.fresh));
        exchange.start_last_answer(server, &nonce, &session_key, &mut self.reply);
        self.reply.push(&self.body[..kem.syndrome_bytes()]);
        self.reply.push(&confirmation[..kem.confirmation_bytes()]);
        Ok(self.reply.seal(&exchange.packet_key, &nonce, Some(session_key)))
    }
}

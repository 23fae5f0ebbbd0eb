//! Cookies: a box, and the index byte of its key.

use super::packet::{Reply, reply_nonce};
use super::primitives::{Nonce, hash, open, seal};
use crate::handler::keys::LiveKey;
use crate::handler::{Fault, Prefix, Server};
use crate::{Key, Secret, labels};
use mctiny_params::{COOKIE_OVERHEAD, COOKIE0_BYTES, KEY_BYTES, Kind, Suite, TAG_BYTES};

/// Opens a cookie into the start of `content`, under what `derive` makes of a key that it names.
/// No tag covers the index byte, so all of it must match: otherwise a stranger could alter a query
/// and still have it answered.
pub fn open_cookie(
    server: &Server,
    derive: impl Fn(&LiveKey) -> Key,
    (cookie, nonce): (&[u8], &Nonce),
    content: &mut [u8],
    if_forged: Fault,
) -> Result<(), Fault> {
    let (index_byte, sealed) = cookie.split_last().ok_or(Fault::Malformed)?;
    let mut fault = Fault::UnknownCookieKey;
    for key in server.ring.iter().flatten().filter(|key| key.index_byte == *index_byte) {
        if open(&derive(key), nonce, sealed, content) {
            return Ok(());
        }
        fault = if_forged;
    }
    Err(fault)
}

/// Fills `cookie` with the parts of its content, sealed under `key`, which must come from the
/// current cookie key.
pub fn seal_cookie(server: &Server, key: &Key, nonce: &Nonce, parts: &[&[u8]], cookie: &mut [u8]) {
    let mut end = TAG_BYTES;
    for part in parts {
        cookie[end..][..part.len()].copy_from_slice(part);
        end += part.len();
    }
    assert_eq!(end + 1, cookie.len(), "cookie of the wrong length");
    seal(key, nonce, &mut cookie[..end]);
    cookie[end] = server.current.index_byte;
}

/// The key in `bytes` from `start` on.
pub fn key_at(bytes: &[u8], start: usize) -> Key {
    Key::from(bytes[start..].first_chunk().expect("it has room for a key"))
}

/// What C0 holds, and the exchange that it is of.
pub struct Exchange {
    pub suite: Suite,
    /// N.
    pub prefix: Prefix,
    /// S.
    pub packet_key: Key,
    /// E.
    pub seed: Key,
}

impl Exchange {
    /// The hybrid suite's N follows from S and E.
    pub fn hybrid(packet_key: Key, seed: Key) -> Exchange {
        let digest = hash(&[labels::HYBRID_PREFIX, packet_key.expose(), seed.expose()]);
        let prefix = *digest.expose().first_chunk().expect("a prefix is shorter than a hash");
        Exchange { suite: Suite::Hybrid, prefix, packet_key, seed }
    }

    /// Opens C0 under the keys of one suite.
    pub fn open(
        server: &Server,
        suite: Suite,
        prefix: &Prefix,
        cookie: &[u8],
    ) -> Result<Exchange, Fault> {
        let (nonce, mut content) =
            (reply_nonce(prefix, Kind::Open, [0, 0]), Secret::<{ 2 * KEY_BYTES }>::default());
        let derive = |key: &LiveKey| key.hashed[suite as usize].clone();
        open_cookie(server, derive, (cookie, &nonce), content.expose_mut(), Fault::BadCookie)?;
        let [packet_key, seed] = [0, KEY_BYTES].map(|start| key_at(content.expose(), start));
        if suite == Suite::Plain {
            return Ok(Exchange { suite, prefix: *prefix, packet_key, seed });
        }
        // Otherwise the thief of an old cookie key could have the current one seal its own secrets
        // under another exchange's nonce.
        let exchange = Exchange::hybrid(packet_key, seed);
        let is_own = Secret::from(&exchange.prefix).equals(&prefix.into());
        is_own.then_some(exchange).ok_or(Fault::BadCookie)
    }

    /// Starts an answer with C0 under the current key.
    pub fn start_answer(&self, server: &Server, reply: &mut Reply) {
        let key = &server.current.hashed[self.suite as usize];
        let nonce = reply_nonce(&self.prefix, Kind::Open, [0, 0]);
        let content: [&[u8]; _] = [self.packet_key.expose(), self.seed.expose()];
        seal_cookie(server, key, &nonce, &content, reply.clear().next(COOKIE0_BYTES));
    }

    /// Starts an answer with CZ.
    pub fn start_last_answer(&self, server: &Server, nonce: &Nonce, z: &Key, reply: &mut Reply) {
        let cookie = reply.clear().next(COOKIE_OVERHEAD + KEY_BYTES);
        seal_cookie(
            server,
            &server.current.hashed[self.suite as usize],
            nonce,
            &[z.expose()],
            cookie,
        );
    }

    /// H(s, S). A client can send two blocks for one position, and so have two cookies sealed under
    /// one nonce. This key keeps the damage to that client.
    pub fn block_cookie_key(&self, key: &LiveKey) -> Key {
        hash(&[key.secrets[self.suite as usize].expose(), self.packet_key.expose()])
    }

    /// H(s, S, N).
    pub fn deposit_cookie_key(&self, key: &LiveKey) -> Key {
        hash(&[key.secrets[self.suite as usize].expose(), self.packet_key.expose(), &self.prefix])
    }
}

//! The vectors of the key download. Any bytes serve as the key.

use hex::encode as hex;
use mctiny_reference::session::chunk;
use mctiny_reference::{expand, expand_array};
use mctiny_spec::download::{accept, query};
use mctiny_spec::packet::CHUNK_QUERY_BYTES;
use mctiny_spec::session::MAX_DATAGRAM_BYTES;
use mctiny_spec::shake::hash;
use serde_json::{Value, json};

pub fn generate() -> Value {
    let keys = [expand("download", 1500)];
    let (known, prefix) = (hash(&keys[0]), expand_array("download/R"));
    // The last number is the length of the chunk, if there is a reply.
    let cases = [
        ("the first chunk", known, 0, MAX_DATAGRAM_BYTES, Some(1200)),
        ("the last chunk", known, 1200, MAX_DATAGRAM_BYTES, Some(300)),
        ("no padding", known, 7, CHUNK_QUERY_BYTES, Some(28)),
        ("the last byte", known, 1499, CHUNK_QUERY_BYTES, Some(1)),
        ("past the end", known, 1500, CHUNK_QUERY_BYTES, None),
        ("the greatest offset", known, u32::MAX as usize, CHUNK_QUERY_BYTES, None),
        ("another hash", [0; _], 0, CHUNK_QUERY_BYTES, None),
        ("too long", known, 0, MAX_DATAGRAM_BYTES + 1, None),
    ];
    let cases = cases.map(|(name, key_hash, offset, length, expected)| {
        let query = query(&key_hash, offset, &prefix, length);
        let reply = chunk(&keys, &query);
        let chunk =
            reply.as_ref().map(|reply| accept(&prefix, length, reply).expect("a real reply"));
        assert_eq!(chunk.map(|chunk| chunk.bytes.len()), expected, "{name}");
        json!({
            "name": name, "hash": hex(key_hash), "offset": offset, "prefix": hex(prefix),
            "query": hex(query), "reply": reply.map(hex),
        })
    });
    json!({"public_key": hex(&keys[0]), "downloads": cases})
}

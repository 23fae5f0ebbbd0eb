//! The sizes that no parameter changes.

/// Bytes in a symmetric key or a seed.
pub const KEY_BYTES: usize = 32;
/// Bytes in a hash.
pub const HASH_BYTES: usize = 32;
/// Bytes in a box's authenticator.
pub const TAG_BYTES: usize = 16;
/// Bytes in the random part of a nonce (R, N or M).
pub const NONCE_PREFIX_BYTES: usize = 22;
/// Bytes in a nonce: the random part and two position bytes.
pub const NONCE_BYTES: usize = NONCE_PREFIX_BYTES + 2;
/// Bytes in query 0's extension field.
pub const EXTENSION_BYTES: usize = 512;
/// Bytes that a cookie adds to its content: the authenticator and the key's index byte.
pub const COOKIE_OVERHEAD: usize = TAG_BYTES + 1;
/// Bytes in the cookie C0, which holds S and E.
pub const COOKIE0_BYTES: usize = COOKIE_OVERHEAD + 2 * KEY_BYTES;
/// Bytes in the cookie CZ, which holds Z.
pub const SESSION_COOKIE_BYTES: usize = COOKIE_OVERHEAD + KEY_BYTES;
/// Cookie keys that a server holds at a time.
pub const COOKIE_KEY_WINDOW: usize = 8;

/// Bytes in an X25519 scalar or public key.
pub const X25519_BYTES: usize = 32;
/// Bytes in the seed of an ML-KEM key pair.
pub const MLKEM_SEED_BYTES: usize = 64;
/// Bytes in an ML-KEM-768 public key.
pub const MLKEM_KEY_BYTES: usize = 1184;
/// Bytes in an ML-KEM-768 ciphertext.
pub const MLKEM_CIPHERTEXT_BYTES: usize = 1088;
/// Bytes in the cookie CW: the random part of its nonce, and W as a cookie.
pub const DEPOSIT_COOKIE_BYTES: usize = NONCE_PREFIX_BYTES + COOKIE_OVERHEAD + KEY_BYTES;

/// The longest datagram outside an exchange: what an MTU of 1280 leaves over IPv6.
pub const MAX_DATAGRAM_BYTES: usize = 1232;
/// Bytes in the id of a pre-shared key.
pub const ID_BYTES: usize = 16;
/// Bytes that tell one server process from all others.
pub const PROCESS_BYTES: usize = 8;
/// Bytes in a ticket's stamp: its process, and a serial number.
pub const STAMP_BYTES: usize = PROCESS_BYTES + size_of::<u64>();
/// Bytes in a ticket: the random part of its nonce, and `K | id | stamp` as a cookie. A session's
/// first, `CZ | M | AE(id)`, is as long.
pub const TICKET_BYTES: usize =
    NONCE_PREFIX_BYTES + COOKIE_OVERHEAD + KEY_BYTES + ID_BYTES + STAMP_BYTES;
const _: () =
    assert!(TICKET_BYTES == SESSION_COOKIE_BYTES + NONCE_PREFIX_BYTES + TAG_BYTES + ID_BYTES);
/// Bytes that start a reply's body: the new ticket, its process and its life.
pub const GRANT_BYTES: usize = TICKET_BYTES + PROCESS_BYTES + 1;
/// Bytes before a message: what it is, and its length.
pub const MESSAGE_HEADER_BYTES: usize = 3;
/// Bytes in a message's id, which follows that in a request.
pub const MESSAGE_ID_BYTES: usize = 16;
/// The bytes of a request's prefix that its reply repeats.
pub const ECHO_BYTES: usize = 13;
/// Bytes in a session's reply beside its message. No request is shorter.
pub const REQUEST_OVERHEAD: usize =
    TAG_BYTES + GRANT_BYTES + MESSAGE_HEADER_BYTES + ECHO_BYTES + NONCE_BYTES;
/// The longest message, in either direction.
pub const MAX_MESSAGE_BYTES: usize = MAX_DATAGRAM_BYTES - REQUEST_OVERHEAD;
/// Bytes in a query for a chunk beside its padding: the key's hash, an offset and the nonce.
pub const CHUNK_QUERY_OVERHEAD: usize = HASH_BYTES + size_of::<u32>() + NONCE_BYTES;
/// Bytes in its reply beside the chunk: the key's length, the offset and the nonce.
pub const CHUNK_REPLY_OVERHEAD: usize = 2 * size_of::<u32>() + NONCE_BYTES;

/// Bytes in the id that tells a tunnel's receiver which key a packet is under.
pub const TUNNEL_ID_BYTES: usize = 8;
/// Bytes in the counter of the packets under one such key.
pub const TUNNEL_COUNTER_BYTES: usize = 6;
/// Bytes in the secret name by which a client renews or probes its tunnel.
pub const TUNNEL_NAME_BYTES: usize = 16;
/// Bytes in a tunnel's packet beside its payload: the authenticator, the id, the counter and the
/// position bytes.
pub const TUNNEL_OVERHEAD: usize =
    TAG_BYTES + TUNNEL_ID_BYTES + TUNNEL_COUNTER_BYTES + (NONCE_BYTES - NONCE_PREFIX_BYTES);
/// The longest payload, in either direction.
pub const MAX_TUNNEL_PAYLOAD_BYTES: usize = MAX_DATAGRAM_BYTES - TUNNEL_OVERHEAD;

/// Bytes in a puzzle's salt.
pub const SALT_BYTES: usize = 16;
/// Bytes in its solution.
pub const SOLUTION_BYTES: usize = 6;
/// Bytes in a challenge: the salt, its epoch, the difficulty, the query's position bytes, and a nonce.
pub const CHALLENGE_BYTES: usize = SALT_BYTES + 4 + NONCE_BYTES;

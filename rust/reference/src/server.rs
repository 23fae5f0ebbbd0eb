//! What the spec's server holds and is given.

use mctiny_spec::endpoint::{self, Admission, Inputs, Keys, Suite};
use mctiny_spec::server::{Identity, Randomness};
use mctiny_spec::{bytes::Key, cookie, hybrid, kem::KeyPair, nonce::Prefix, psk::Clients};
use mctiny_spec::{rotation::CookieKeys, session::Answer, session::server::Grant, shake::hash};

/// A key pair as a server holds it.
pub fn identity(pair: &KeyPair) -> Identity {
    Identity { public_key_hash: hash(&pair.public_key), secret_key: pair.secret_key.clone() }
}

/// A server without identities, given its cookie keys before any label.
pub fn server_keys(clients: Clients, ring: &CookieKeys) -> Keys {
    let (public_keys, records) = (vec![], vec![]);
    Keys { plain: vec![], hybrid: vec![], public_keys, records, clients, cookie_keys: *ring }
}

/// The inputs for a query of an exchange at a server that has time for it. A request would be
/// fresh, and get an empty answer.
pub fn inputs(randomness: Randomness) -> Inputs {
    let (admission, answer) = (Admission::Fresh, Answer::Empty);
    let grant = Grant { stamp: [0; _], life: 0 };
    Inputs { randomness, challenge: None, cookie_prefix: [0; _], grant, admission, answer }
}

/// The Z that a server finds in a CZ of this suite, given M.
pub fn session_key(keys: &Keys, suite: Suite, prefix: &Prefix, sealed: &[u8]) -> Option<Key> {
    let open = match suite {
        Suite::Plain => cookie::open_session_cookie,
        Suite::Hybrid => hybrid::cookie::open_session_cookie,
    };
    open(&endpoint::cookie_keys(keys, suite), prefix, sealed).ok()
}

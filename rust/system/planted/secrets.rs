//! For each place where the product marks a secret, one byte that the real server computed from
//! that secret and from no other marked one. Nothing here marks anything itself.

use crate::heap;
use mctiny::params::{HASH_BYTES, KEY_BYTES};
use mctiny::{Backend, Key, Secret, Suite, kem, mlkem::MlKem768};
use mctiny_core::client_keys::ClientKeys;
use mctiny_core::cookie_keys::{CookieKey, KeyRing};
use mctiny_core::hybrid::{AddedSecrets, MlKem};
use mctiny_core::kernels::{Decapsulator, Hasher};
use mctiny_core::server::{Endpoint, Identities, Keys, Outcome, Reply};
use mctiny_reference::keyless;
use mctiny_spec::client::{Connection, accept_reply0, query0, query3};
use mctiny_spec::nonce::{Direction, Position, nonce};
use mctiny_spec::{partial::Encapsulation, psk::psk_id, secretbox, shake::hash};
use mctiny_testkit::{SMALL, expand_array, spec_params};

/// S as it leaves the KEM.
pub fn from_long_term_key() -> u8 {
    let seed = |label| Key::from(&expand_array(label));
    let (public, secret) = kem::generate(&SMALL.kem, &seed("pair")).unwrap();
    let (ciphertext, _) = public.encapsulate(&seed("encapsulation")).unwrap();
    secret.prepare().decapsulate(&ciphertext).unwrap().expose()[0]
}

/// S, as the handler holds it once it has decapsulated a query 0.
pub fn from_shared_key(backend: Backend) -> u8 {
    Watched::new(backend).ask(&opening_query(), |_| heap::find(&shared_key()))
}

/// The seed E, which the XSalsa20 kernel has drawn from the batch's entropy. The endpoint's
/// own copies of both come first in its memory, before any that the handler marks.
pub fn from_entropy(backend: Backend) -> u8 {
    let mut watched = Watched::new(backend);
    let Connection { cookie, prefix, .. } = watched.connect();
    let nonce = nonce(&prefix, Position::Open, Direction::Reply);
    let key = hash(&watched.stored_cookie_key.expose()[..KEY_BYTES]);
    let content = secretbox::open(&cookie[..cookie.len() - 1], &nonce, &key).unwrap();
    // The same entropy gives the same seed again.
    watched.ask(&opening_query(), |_| heap::find(&content[KEY_BYTES..]))
}

/// The session key Z. C0 has been on the wire, so in the portable handler the mark can only have come
/// from the cookie key: through its hash, the opening of C0, the seed's keystream, e, and the final
/// hashes. The Jasmin handler's whole workspace is marked when it returns.
pub fn from_cookie_key(backend: Backend) -> u8 {
    let mut watched = Watched::new(backend);
    let query = query3(&watched.connect(), &vec![0; SMALL.kem.syndrome_bytes()]);
    watched.ask(&query, |reply| reply.session_key.unwrap().expose()[0])
}

/// The id of a named key, as the server's table holds it. A search by id would branch on this.
pub fn from_named_key(backend: Backend) -> u8 {
    let (psk, mut hasher) = (expand_array("psk"), Hasher::new(backend).unwrap());
    let _table = heap::watch(|| ClientKeys::new(&[&Key::from(&psk)], &[1; _], &mut hasher));
    heap::find(&psk_id(&psk))
}

/// It is made here, so the client's side of it carries no mark.
fn encapsulation() -> Encapsulation {
    keyless::encapsulation(&spec_params(SMALL), "S")
}

fn shared_key() -> [u8; KEY_BYTES] {
    encapsulation().key
}

fn opening_query() -> Vec<u8> {
    query0(&[], &encapsulation(), &expand_array("R"))
}

struct PlainIdentity(Decapsulator);

impl Identities for PlainIdentity {
    fn serves(&self, suite: Suite) -> bool {
        suite == Suite::Plain
    }

    fn suite_of(&self, _: &[u8; 32]) -> Option<Suite> {
        Some(Suite::Plain)
    }

    fn mlkem(&self) -> &dyn MlKem {
        &MlKem768
    }

    fn added_secrets(&self, _: &[u8; 32]) -> Option<&AddedSecrets> {
        None
    }

    fn mceliece_key(&self, _: &[u8; HASH_BYTES]) -> Option<&Decapsulator> {
        Some(&self.0)
    }
}

struct Watched {
    server: Endpoint,
    identity: PlainIdentity,
    ring: KeyRing,
    stored_cookie_key: Secret<{ KEY_BYTES + 1 }>,
}

impl Watched {
    fn new(backend: Backend) -> Watched {
        let stored_cookie_key = Secret::from(&expand_array("cookie key"));
        let mut ring = KeyRing::new(None, &mut Hasher::new(Backend::best()).unwrap());
        let key = CookieKey::from_bytes(&stored_cookie_key).unwrap();
        ring.advance(&key, &mut Hasher::new(backend).unwrap());
        let server = heap::watch(|| Endpoint::new(SMALL, backend).unwrap());
        let key = keyless::secret_key(&spec_params(SMALL));
        let identity = PlainIdentity(Decapsulator::new(&SMALL.kem, backend, &key).unwrap());
        Watched { server, identity, ring, stored_cookie_key }
    }

    /// Runs `look` as the reply is delivered, before the server wipes its memory.
    fn ask<T>(&mut self, query: &[u8], look: impl Fn(Reply) -> T) -> T {
        let keys = Keys { identities: &self.identity, ring: &self.ring };
        let (entropy, mut seen) = (Key::from(&expand_array("entropy")), None);
        self.server.respond(keys, entropy, &[query], &mut |_, reply: Outcome| {
            seen = Some(look(reply.unwrap()))
        });
        seen.unwrap()
    }

    fn connect(&mut self) -> Connection {
        let reply = self.ask(&opening_query(), |reply| reply.datagram.to_vec());
        accept_reply0(&spec_params(SMALL), &shared_key(), &reply).unwrap()
    }
}

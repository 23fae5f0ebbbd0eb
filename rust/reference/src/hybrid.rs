//! Hybrid identities.

use crate::expand_array;
use mctiny_spec::hybrid::identity::{self, Identity, PublicIdentity};
use mctiny_spec::{Params, kem::KeyPair};

/// A hybrid identity in each of its forms.
#[derive(Clone, Debug)]
pub struct Server {
    /// The bytes of the public and the secret file.
    pub files: KeyPair,
    /// What a client holds.
    pub public: PublicIdentity,
    /// What the server holds.
    pub secret: Identity,
}

impl Server {
    /// Adds the ML-KEM and X25519 keys that a label stands for to a McEliece key pair.
    pub fn new(params: &Params, mceliece: &KeyPair, label: &str) -> Server {
        let seed = expand_array(&format!("{label}/mlkem"));
        let scalar = expand_array(&format!("{label}/x25519"));
        Server::from_files(params, identity::key_pair(mceliece, &seed, &scalar))
    }

    /// The identity with these files.
    pub fn from_files(params: &Params, files: KeyPair) -> Server {
        let public = identity::parse_public_key(params, &files.public_key);
        let public = public.expect("a hybrid public key");
        let secret = identity::parse_secret_key(params, &public.public_key_hash, &files.secret_key);
        Server { secret: secret.expect("a hybrid secret key"), public, files }
    }
}

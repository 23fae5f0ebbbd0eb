//! The keys of a set's vectors, and the servers that hold them.

use hex::encode as hex;
use mctiny_reference::vectors::cookie_key_bytes;
use mctiny_reference::{expand_array, hybrid, identity, server_keys};
use mctiny_spec::bytes::Key;
use mctiny_spec::endpoint::Keys;
use mctiny_spec::kem::{Form, KeyPair, generate_key_pair};
use mctiny_spec::rotation::{CookieKeys, WINDOW, first_keys, rotate_fresh};
use mctiny_spec::{Params, psk, server::Identity, shake::hash};
use serde_json::{Value, json};

const KEY_NAMES: [&str; 2] = ["server", "client"];

/// The labels of the other keys at a server with named ones.
pub const NEIGHBOURS: [&str; 2] = ["first named key", "last named key"];

/// How a server is set up.
#[derive(Clone, Copy)]
pub struct Server {
    /// The suites in which it has the `server` key. With `None` it is the server of `<set>.json`,
    /// to which the client's key is a second plain identity.
    pub suites: Option<&'static [&'static str]>,
    pub psk: Option<Key>,
    /// Whether `psk` is the second of three named keys, and not the only one.
    pub is_named: bool,
    pub rotations: usize,
}

pub const PAPERS: Server = Server { suites: None, psk: None, is_named: false, rotations: 0 };
pub const BOTH: Server = Server { suites: Some(&["plain", "hybrid"]), ..PAPERS };

/// Every key that a set's packets use.
pub struct Parties {
    pub params: Params,
    form: Form,
    pub server: KeyPair,
    pub client: KeyPair,
    pub hybrid: hybrid::Server,
    identities: [Identity; 2],
    /// The cookie keys after each number of rotations.
    windows: Vec<CookieKeys>,
}

fn key_seed(name: &str) -> Key {
    expand_array(&format!("key/{name}"))
}

impl Parties {
    pub fn new(params: Params) -> Parties {
        let fast_form = Form::SemiSystematic;
        let form = if fast_form.fits(&params) { fast_form } else { Form::Systematic };
        let [server, client] = KEY_NAMES
            .map(|name| generate_key_pair(&params, form, &key_seed(name)).expect("the form fits"));
        let mut windows = vec![first_keys(&expand_array("cookie key/0"))];
        for rotation in 1..=WINDOW {
            let random = expand_array(&format!("cookie key/{rotation}"));
            windows.push(rotate_fresh(&windows[rotation - 1], &random));
        }
        let hybrid = hybrid::Server::new(&params, &server, "key/hybrid");
        let identities = [&server, &client].map(identity);
        Parties { params, form, server, client, hybrid, identities, windows }
    }

    pub fn keys(&self, server: Server) -> Keys {
        let [before, after] = NEIGHBOURS.map(expand_array);
        let clients = match server.psk {
            Some(psk) if server.is_named => psk::Clients::Named(vec![before, psk, after]),
            psk => psk::holders(psk),
        };
        let mut keys = server_keys(clients, &self.windows[server.rotations]);
        let Some(suites) = server.suites else {
            return Keys { plain: self.identities.to_vec(), ..keys };
        };
        keys.plain.extend(suites.contains(&"plain").then(|| self.identities[0].clone()));
        keys.hybrid.extend(suites.contains(&"hybrid").then(|| self.hybrid.secret.clone()));
        keys
    }

    pub fn describe(&self) -> Value {
        let keys = KEY_NAMES.iter().zip([&self.server, &self.client]).map(|(name, pair)| {
            json!({
                "name": name,
                "seed": hex(key_seed(name)),
                "semi_systematic": self.form == Form::SemiSystematic,
                "public_key_hash": hex(hash(&pair.public_key)),
                "secret_key_hash": hex(hash(&pair.secret_key)),
            })
        });
        let cookie_keys = self.windows.iter().map(|keys| hex(cookie_key_bytes(&keys.current)));
        json!({"keys": keys.collect::<Vec<_>>(), "cookie_keys": cookie_keys.collect::<Vec<_>>()})
    }

    pub fn describe_hybrid(&self) -> Value {
        json!({
            "mlkem_seed": hex(self.hybrid.secret.mlkem),
            "x25519_scalar": hex(self.hybrid.secret.x25519),
            "public_key_hash": hex(self.hybrid.public.public_key_hash),
            "secret_key_hash": hex(hash(&self.hybrid.files.secret_key)),
        })
    }
}

//! The secrets that valid queries are made from.

use mctiny::params::SETS;
use mctiny::{Backend, Params, Suite};
use mctiny_spec::rotation::{CookieKey, CookieKeys, WINDOW, first_keys, only, rotate_fresh};
use mctiny_spec::{cookie::Secrets, hybrid, nonce::Prefix, psk::Clients};
use mctiny_testkit::comparison::Comparison;
use mctiny_testkit::{Identity, expand_array, seeds_until_valid, spec_params};

pub const CLIENTS: usize = 4;
/// The ages of the keys that the server holds: its window, and the chain's next key.
pub const LIVE_KEYS: usize = WINDOW + 1;
/// With two more, which have left the window.
pub const KEY_HISTORY: usize = LIVE_KEYS + 2;

pub struct Client {
    /// The KEM ciphertext.
    pub ciphertext: Vec<u8>,
    /// Its packet key serves in every phase, so also as S0 and S1 of the hybrid suite.
    pub secrets: Secrets,
    /// The hybrid suite's N, which serves as every other prefix too.
    pub prefix: Prefix,
}

pub struct Parties {
    pub set: Params,
    pub params: mctiny_spec::Params,
    /// One of each suite. They share their McEliece key.
    pub identities: [&'static Identity; 2],
    pub clients: [Client; CLIENTS],
    /// The cookie keys at the next rotation, now, one rotation ago, and so on.
    keys_by_age: Vec<CookieKeys>,
}

impl Parties {
    pub fn new(set: &Params) -> Parties {
        let built_in = SETS.iter().find(|it| it.kem == set.kem).unwrap();
        let (params, identities) =
            (spec_params(set), Suite::ALL.map(|it| Identity::in_suite(built_in, it)));
        let clients = std::array::from_fn(|number| {
            let opening = identities[0].opening(&format!("S {number}"));
            let seed = seeds_until_valid(&params, &format!("E {number}")).pop().unwrap();
            let secrets = Secrets { packet_key: opening.key, seed };
            let prefix = hybrid::schedule::exchange_prefix(&secrets);
            Client { ciphertext: opening.ciphertext, secrets, prefix }
        });
        let mut keys = vec![first_keys(&expand_array("s 0"))];
        for number in 2..KEY_HISTORY {
            keys.insert(0, rotate_fresh(&keys[0], &expand_array(&format!("s {number}"))));
        }
        // It has the index byte of the oldest key, as happens in one interval of 32.
        let next =
            CookieKey { secret: expand_array("next"), index: keys[WINDOW - 1].current.index };
        keys[0].next = Some(next);
        keys.insert(0, only(next));
        Parties { set: *set, params, identities, clients, keys_by_age: keys }
    }

    pub fn server(&self, suites: &[Suite], on: impl IntoIterator<Item = Backend>) -> Comparison {
        let served = Vec::from_iter(suites.iter().map(|&suite| self.identities[suite as usize]));
        Comparison::new(&self.set, on, &served, &Clients::Anyone, &self.keys_by_age[1])
    }

    pub fn cookie_keys(&self, suite: Suite, age: usize) -> CookieKeys {
        match suite {
            Suite::Plain => self.keys_by_age[age],
            Suite::Hybrid => hybrid::cookie::cookie_keys(&self.keys_by_age[age]),
        }
    }
}

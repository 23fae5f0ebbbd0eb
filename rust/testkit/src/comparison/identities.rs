//! The driver's long-term keys.

use crate::{Identity, SMALL};
use mctiny::Backend;
use mctiny::identity::SecretIdentity;
use mctiny::state::LongTermKeys;

pub fn long_term_keys(identities: &[&Identity]) -> LongTermKeys {
    let prepare = |it: &&Identity| {
        let secret = SecretIdentity::from_bytes(it.params, &it.files.secret_key).unwrap();
        (it.hash, secret.prepare(Backend::best()).into())
    };
    let params = identities.first().map_or(SMALL, |identity| identity.params);
    LongTermKeys::new(params, identities.iter().map(prepare).collect())
}

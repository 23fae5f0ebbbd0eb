//! Holding the driver's answers to the spec's.

use super::queries::{Case, Recipe};
use super::world::{Answer, World};
use mctiny::{Kind, Suite};
use mctiny_core::server::{DropReason, Endpoint};
use mctiny_spec::bytes::Key;
use mctiny_spec::cookie::open_cookie0;
use mctiny_spec::hybrid::{self, schedule};
use mctiny_spec::nonce::{NONCE_BYTES, Prefix, prefix_at};
use mctiny_spec::packet::{self, Kind as Step};
use mctiny_spec::params::SESSION_COOKIE_BYTES;
use mctiny_spec::partial::{Encapsulation, finalise};
use mctiny_spec::seed::{error_vector, seed_is_valid};
use mctiny_spec::server::{self as plain, Randomness};
use mctiny_spec::{endpoint, mlkem};
use mctiny_testkit::inputs;
use std::collections::HashSet;

/// What a datagram was answered as, or why it was not.
pub type Verdict = Result<Case, DropReason>;

impl World {
    /// Requires every server to treat `recipes`, as one batch, as the spec does.
    pub fn compare(&self, servers: &mut [Endpoint], recipes: &[Recipe]) -> Vec<Verdict> {
        let batch: Vec<_> = recipes.iter().map(|recipe| recipe.datagram(self)).collect();
        let outcomes = self.answer(&mut servers[0], &batch);
        for server in &mut servers[1..] {
            assert_eq!(self.answer(server, &batch), outcomes, "the back ends differ");
        }
        let mut draws = HashSet::new();
        let judge = |(index, outcome): (usize, Result<Answer, DropReason>)| {
            let (suite, query) = (recipes[index].suite, &batch[index]);
            let respond = |drawn| {
                endpoint::respond_or_drop(&self.params, &self.spec_keys, &inputs(drawn), query)
            };
            let answer = outcome.inspect_err(|reason| {
                let expected = respond(Randomness { seed: [0; _], prefix: [0; _] }).err();
                assert_eq!(format!("{:?}", Some(reason)), format!("{expected:?}"));
            })?;
            let reply = &answer.datagram;
            let prefix = prefix_at(reply, reply.len() - NONCE_BYTES);
            assert!(draws.insert(prefix.to_vec()), "a nonce is repeated");
            let seed = self.seed_behind(suite, query, &answer);
            if let Some(seed) = seed {
                assert!(seed_is_valid(&self.params, &seed));
                assert!(draws.insert(seed.to_vec()), "a seed is repeated");
            }
            let drawn = Randomness { seed: seed.unwrap_or_default(), prefix };
            assert_eq!(respond(drawn).as_ref(), Ok(reply));
            assert_eq!(answer.session_key, self.session_key(query, &answer));
            Ok((suite, answer.phase))
        };
        outcomes.into_iter().enumerate().map(judge).collect()
    }

    /// The seed that the driver drew for a reply, read back from the reply's C0.
    fn seed_behind(&self, suite: Suite, query: &[u8], answer: &Answer) -> Option<Key> {
        let (step, keys) = match (suite, answer.phase) {
            (Suite::Plain, Kind::Open) => (Step::Open, self.packet_keys()),
            (Suite::Hybrid, Kind::Reopen) => (Step::Reopen, vec![self.reopened_key(query)]),
            _ => return None,
        };
        let (prefix, cookie) = self.open_reply(&keys, step, answer);
        Some(open_cookie0(&self.cookie_keys(suite, 0), &prefix, &cookie).unwrap().seed)
    }

    /// The S that a Reopen query leads to.
    fn reopened_key(&self, query: &[u8]) -> Key {
        let query = packet::classify(&self.params, query).unwrap();
        let open = |key: Key| Some((key, packet::open_query(&query, &key).ok()?));
        let (opening_key, ciphertext) = self.packet_keys().into_iter().find_map(open).unwrap();
        let pair = mlkem::key_gen(&self.spec_keys.hybrid[0].mlkem);
        let key = mlkem::decaps_internal(&pair.decapsulation_key, &ciphertext);
        schedule::packet_key(&opening_key, &Encapsulation { ciphertext, key })
    }

    /// The spec's Z, if the query ends an exchange.
    fn session_key(&self, query: &[u8], answer: &Answer) -> Option<Key> {
        match answer.phase {
            Kind::Finish => {
                let query = plain::classify(&self.params, query).unwrap();
                let secrets = plain::open_cookie(
                    &self.spec_keys.cookie_keys,
                    &query.prefix,
                    &query.key_source,
                )
                .unwrap();
                let syndrome = plain::open_query(&query, &secrets.packet_key).unwrap();
                let error = error_vector(&self.params, &secrets.seed);
                Some(finalise(&self.params, &error, &syndrome).key)
            }
            // The reply equals the spec's, so its CZ holds the spec's key.
            Kind::Combine => {
                let (prefix, body) = self.open_reply(&self.packet_keys(), Step::Combine, answer);
                let (keys, cookie) =
                    (self.cookie_keys(Suite::Hybrid, 0), &body[..SESSION_COOKIE_BYTES]);
                Some(hybrid::cookie::open_session_cookie(&keys, &prefix, cookie).unwrap())
            }
            _ => None,
        }
    }

    fn packet_keys(&self) -> Vec<Key> {
        self.clients.iter().map(|client| client.secrets.packet_key).collect()
    }

    /// The prefix and body of a reply under one of `keys`. Open has one form in both suites.
    fn open_reply(&self, keys: &[Key], step: Step, answer: &Answer) -> (Prefix, Vec<u8>) {
        let open = |key| hybrid::client::open_reply(&self.params, key, step, &answer.datagram);
        keys.iter().find_map(open).expect("a client's reply")
    }
}

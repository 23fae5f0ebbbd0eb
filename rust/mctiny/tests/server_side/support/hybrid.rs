//! Hybrid identities, and the spec's client for them.

use super::state::{State, write_secret};
use super::{Pair, pair};
use mctiny::Params;
use mctiny_spec::kem::KeyPair;
use mctiny_spec::packet::Kind as Step;
use mctiny_testkit::hybrid::{self, Client, Outcome, Server};
use mctiny_testkit::spec_params;
use std::fs;

fn spec_pair(pair: &Pair) -> KeyPair {
    KeyPair {
        public_key: pair.public.as_bytes().to_vec(),
        secret_key: pair.secret.expose().to_vec(),
    }
}

pub struct Identity {
    pub params: mctiny_spec::Params,
    pub keys: Server,
    /// The name of both key files.
    pub name: String,
    short_term: KeyPair,
}

impl Identity {
    /// Its McEliece key is that of the set's first plain identity.
    pub fn new(params: &Params) -> Identity {
        Identity::of(
            params,
            Server::new(&spec_params(params), &spec_pair(pair(params, 0)), "identity"),
        )
    }

    /// The only identity of `state`.
    pub fn read(params: &Params, state: &State) -> Identity {
        let name = state.key_name();
        let [public_key, secret_key] =
            [state.public(&name), state.secret(&name)].map(|path| fs::read(path).unwrap());
        Identity::of(
            params,
            Server::from_files(&spec_params(params), KeyPair { public_key, secret_key }),
        )
    }

    fn of(params: &Params, keys: Server) -> Identity {
        let name = hex::encode(keys.public.public_key_hash);
        Identity { params: spec_params(params), keys, name, short_term: spec_pair(pair(params, 1)) }
    }

    pub fn add_to(&self, state: &State) {
        fs::write(state.public(&self.name), &self.keys.files.public_key).unwrap();
        write_secret(&state.secret(&self.name), &self.keys.files.secret_key);
    }

    /// A state directory with this identity and these plain ones.
    pub fn state_with(&self, pairs: &[&Pair]) -> State {
        let state = State::with_keys(pairs);
        self.add_to(&state);
        state
    }

    pub fn client(&self, psk: Option<[u8; 32]>) -> Client<'_> {
        Client::new(&self.params, &self.keys.public, &self.short_term, psk, "client")
    }

    pub fn exchange(
        &self,
        psk: Option<[u8; 32]>,
        ask: impl FnMut(Step, Vec<u8>) -> Vec<u8>,
    ) -> Outcome {
        hybrid::run(&self.params, &self.client(psk), ask)
    }
}

//! A set's hybrid identity, and whole exchanges with it.

use super::{psk_field, step_fields};
use crate::vectors::exchanges::Parties;
use crate::vectors::format::{hex_list, merge};
use hex::encode as hex;
use mctiny_reference::hybrid::{Client, Outcome, Server, run};
use mctiny_reference::hybrid_vectors::{kind, step_digests};
use mctiny_reference::inputs;
use mctiny_reference::vectors::reply_prefix;
use mctiny_reference::{encapsulate, identity, seeds_until_valid};
use mctiny_spec::bytes::Key;
use mctiny_spec::packet::Kind as Step;
use mctiny_spec::server::Randomness;
use mctiny_spec::shake::hash;
use mctiny_spec::{endpoint, psk};
use serde_json::{Value, json};

/// The suites of a server that has an identity of each.
pub const BOTH: &[&str] = &["plain", "hybrid"];

/// A set's keys, and the hybrid identity that is built on the server's.
pub struct Setting<'a> {
    pub parties: &'a Parties,
    server: Server,
    plain: mctiny_spec::server::Identity,
}

/// A query and its reply.
pub struct Packet {
    pub step: Step,
    pub query: Vec<u8>,
    pub reply: Vec<u8>,
}

/// An exchange without loss, and what each side drew for it.
pub struct Exchange<'a> {
    name: &'static str,
    /// The numbers of the packets that a rotation comes just before.
    rotations: Vec<usize>,
    encapsulation_random: Vec<u8>,
    pub client: Client<'a>,
    /// The server's draws for E, of which only the last is valid.
    pub seeds: Vec<Key>,
    packets: Vec<Packet>,
    pub outcome: Outcome,
}

impl<'a> Setting<'a> {
    pub fn new(parties: &'a Parties) -> Setting<'a> {
        let server = Server::new(&parties.params, &parties.server, "key/hybrid");
        Setting { parties, server, plain: identity(&parties.server) }
    }

    pub fn describe(&self) -> Value {
        json!({
            "mlkem_seed": hex(self.server.secret.mlkem),
            "x25519_scalar": hex(self.server.secret.x25519),
            "public_key_hash": hex(self.server.public.public_key_hash),
            "secret_key_hash": hex(hash(&self.server.files.secret_key)),
        })
    }

    pub fn server_keys(
        &self,
        suites: &[&str],
        psk: Option<Key>,
        rotations: usize,
    ) -> endpoint::Keys {
        endpoint::Keys {
            plain: Vec::from_iter(suites.contains(&"plain").then(|| self.plain.clone())),
            hybrid: Vec::from_iter(suites.contains(&"hybrid").then(|| self.server.secret.clone())),
            public_keys: Vec::new(),
            clients: psk::holders(psk),
            cookie_keys: self.parties.server_keys(rotations).cookie_keys,
        }
    }

    pub fn exchange(
        &self,
        name: &'static str,
        psk: Option<Key>,
        rotations: Vec<usize>,
    ) -> Exchange<'_> {
        let (params, public) = (&self.parties.params, &self.server.public);
        let (encapsulation_random, opening) =
            encapsulate(params, &public.mceliece, &format!("{name}/encapsulation"));
        let client =
            Client { opening, ..Client::new(params, public, &self.parties.client, psk, name) };
        let seeds = seeds_until_valid(params, &format!("{name}/seeds"));
        let mut packets = Vec::new();
        let outcome = run(params, &client, |step, query| {
            let number = packets.len();
            let rotated = rotations.iter().filter(|&&at| at <= number).count();
            let keys = self.server_keys(BOTH, psk, rotated);
            let randomness =
                Randomness { seed: seeds[seeds.len() - 1], prefix: reply_prefix(name, number) };
            let reply = endpoint::respond(params, &keys, &inputs(randomness), &query)
                .expect("an honest query");
            packets.push(Packet { step, query, reply: reply.clone() });
            reply
        });
        Exchange { name, rotations, encapsulation_random, client, seeds, packets, outcome }
    }
}

impl Exchange<'_> {
    pub fn packet(&self, step: Step) -> &Packet {
        self.packets.iter().find(|packet| packet.step == step).expect("a legal step")
    }

    pub fn describe(&self) -> Value {
        let (client, outcome) = (&self.client, &self.outcome);
        let queries = self.packets.iter().map(|packet| (packet.step, &packet.query[..]));
        let replies = self.packets.iter().map(|packet| (packet.step, &packet.reply[..]));
        let samples = self.packets.chunk_by(|a, b| kind(a.step) == kind(b.step)).map(|packets| {
            let Packet { step, query, reply } = &packets[0];
            merge([step_fields(*step), json!({"query": hex(query), "reply": hex(reply)})])
        });
        let fields = json!({
            "encapsulation_random": hex(&self.encapsulation_random),
            "opening_ciphertext": hex(&client.opening.ciphertext),
            "client_prefix": hex(client.prefix),
            "opening_scalar": hex(client.opening_scalar),
            "reopening_random": hex(client.reopening_random),
            "deposit_random": hex(client.deposit_random),
            "combining_scalar": hex(client.combining_scalar),
            "seeds": hex_list(&self.seeds),
            "rotations": self.rotations,
            "first_key": hex(psk::packet_key(client.psk, &client.opening.key)),
            "opening_key": hex(outcome.opened.packet_key),
            "packet_key": hex(outcome.connection.packet_key),
            "deposit_key": hex(outcome.deposit.key),
            "packets": self.packets.len(),
            "query_bytes": queries.clone().map(|(_, bytes)| bytes.len()).sum::<usize>(),
            "reply_bytes": replies.clone().map(|(_, bytes)| bytes.len()).sum::<usize>(),
            "query_hashes": hex_list(&step_digests(queries)),
            "reply_hashes": hex_list(&step_digests(replies)),
            "syndrome": hex(&outcome.syndrome),
            "session_key": hex(outcome.session.key),
            "session_cookie": hex(&outcome.session.cookie),
            "samples": samples.collect::<Vec<_>>(),
        });
        merge([json!({"name": self.name}), psk_field(client.psk), fields])
    }
}

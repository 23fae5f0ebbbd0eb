//! Whole exchanges, in either suite.

use super::format::{self, hex_list, merge};
use super::parties::{BOTH, Parties, Server};
use hex::encode as hex;
use mctiny_reference::exchange::{Client, Outcome};
use mctiny_reference::vectors::{digests, reply_prefix};
use mctiny_reference::{encapsulate, inputs, seeds_until_valid};
use mctiny_spec::endpoint::{Suite, respond};
use mctiny_spec::{bytes::Key, packet::Kind, psk, server::Randomness};
use serde_json::{Value, json};
use std::mem::discriminant;

/// An exchange without loss, and what each side drew for it.
pub struct Exchange<'a> {
    name: &'static str,
    /// The numbers of the packets that a rotation comes just before.
    rotations: Vec<usize>,
    pub parties: &'a Parties,
    pub client: Client<'a>,
    /// The server's draws for E, of which only the last is valid.
    pub seeds: Vec<Key>,
    pub seed: Key,
    pub outcome: Outcome,
}

impl<'a> Exchange<'a> {
    pub fn run(
        parties: &'a Parties,
        name: &'static str,
        suite: Suite,
        psk: Option<Key>,
        rotations: Vec<usize>,
    ) -> Exchange<'a> {
        let params = &parties.params;
        let server = if suite == Suite::Plain { &parties.server } else { &parties.hybrid.files };
        let client = Client::new(params, &server.public_key, &parties.client, psk, name);
        let seeds = seeds_until_valid(params, &format!("{name}/seeds"));
        let (seed, mut number) = (seeds[seeds.len() - 1], 0);
        let outcome = client.run(|_, query| {
            let rotations = rotations.iter().filter(|&&at| at <= number).count();
            let keys = parties.keys(Server { psk, rotations, ..BOTH });
            let inputs = inputs(Randomness { seed, prefix: reply_prefix(name, number) });
            number += 1;
            respond(params, &keys, &inputs, &query).expect("an honest query")
        });
        Exchange { name, rotations, parties, client, seeds, seed, outcome }
    }

    /// A query and its reply.
    pub fn packet(&self, kind: Kind) -> &[Vec<u8>; 2] {
        &self.outcome.packets.iter().find(|packet| packet.0 == kind).expect("a legal kind").1
    }

    pub fn query(&self, kind: Kind) -> Vec<u8> {
        self.packet(kind)[0].clone()
    }

    pub fn describe(&self) -> Value {
        let (client, outcome, packets) = (&self.client, &self.outcome, &self.outcome.packets);
        let is_plain = client.suite() == Suite::Plain;
        // The first packet of each kind, and in the plain suite also the last.
        let samples = packets.chunk_by(|a, b| discriminant(&a.0) == discriminant(&b.0));
        let samples =
            samples.flat_map(|run| run.iter().step_by((run.len() - usize::from(is_plain)).max(1)));
        let samples = samples.map(|(kind, [query, reply])| {
            let datagrams = json!({"query": hex(query), "reply": hex(reply)});
            merge([format::kind(client.suite(), *kind), datagrams])
        });
        let label = format!("{}/encapsulation", self.name);
        let (random, _) = encapsulate(&client.params, &self.parties.server.public_key, &label);
        let opening = json!({
            "encapsulation_random": hex(random),
            "opening_ciphertext": hex(&client.opening.ciphertext),
        });
        let bytes = |side: usize| packets.iter().map(|it| it.1[side].len()).sum::<usize>();
        let [query_hashes, reply_hashes] = digests(packets);
        let results = json!({
            "packets": packets.len(),
            "query_bytes": bytes(0),
            "reply_bytes": bytes(1),
            "query_hashes": hex_list(&query_hashes),
            "reply_hashes": hex_list(&reply_hashes),
            "syndrome": hex(&outcome.syndrome),
            "session_key": hex(outcome.session.key),
            "session_cookie": hex(&outcome.session.cookie),
            "samples": samples.collect::<Vec<_>>(),
        });
        let (name, psk) = (json!({"name": self.name}), format::clients(&psk::holders(client.psk)));
        let (key, prefix) = (hex(outcome.connection.packet_key), hex(client.prefix));
        let server = json!({"seeds": hex_list(&self.seeds), "rotations": self.rotations});
        if is_plain {
            let drawn = json!({"packet_key": key, "client_prefix": prefix});
            return merge([name, opening, drawn, server, results, psk]);
        }
        let drawn = json!({
            "client_prefix": prefix,
            "opening_scalar": hex(client.opening_scalar),
            "reopening_random": hex(client.reopening_random),
            "deposit_random": hex(client.deposit_random),
            "combining_scalar": hex(client.combining_scalar),
        });
        let keys = json!({
            "first_key": hex(psk::packet_key(client.psk, &client.opening.key)),
            "opening_key": hex(outcome.opened.packet_key),
            "packet_key": key,
            "deposit_key": hex(outcome.deposit.key),
        });
        merge([name, psk, opening, drawn, server, keys, results])
    }
}

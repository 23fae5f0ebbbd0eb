//! The keys of a set's vectors, and whole exchanges between them.

use super::format::{hex_list, position};
use hex::encode as hex;
use mctiny_reference::exchange::{self, Client, Outcome};
use mctiny_reference::inputs;
use mctiny_reference::vectors::{cookie_key_bytes, phase_digests, reply_prefix};
use mctiny_reference::{encapsulate, expand_array, identity, seeds_until_valid};
use mctiny_spec::bytes::Key;
use mctiny_spec::kem::{Form, KeyPair, generate_key_pair};
use mctiny_spec::nonce::{Position, Prefix};
use mctiny_spec::partial::Encapsulation;
use mctiny_spec::rotation::{CookieKeys, WINDOW, first_keys, rotate_fresh};
use mctiny_spec::server::{Identity, Keys, Randomness};
use mctiny_spec::shake::hash;
use mctiny_spec::{Params, endpoint, psk};
use serde_json::{Value, json};
use std::mem::discriminant;

const KEY_NAMES: [&str; 2] = ["server", "client"];

/// Every key that a set's packets use.
pub struct Parties {
    pub params: Params,
    form: Form,
    pub server: KeyPair,
    pub client: KeyPair,
    identities: Vec<Identity>,
    /// The cookie keys after each number of rotations.
    windows: Vec<CookieKeys>,
}

/// A query and its reply.
pub struct Packet {
    pub position: Position,
    pub query: Vec<u8>,
    pub reply: Vec<u8>,
}

/// An exchange without loss, and what each side drew for it.
pub struct Exchange {
    name: &'static str,
    /// The numbers of the packets that a rotation comes just before.
    rotations: Vec<usize>,
    encapsulation_random: Vec<u8>,
    pub opening: Encapsulation,
    pub client_prefix: Prefix,
    /// The server's draws for E, of which only the last is valid.
    pub seeds: Vec<Key>,
    packets: Vec<Packet>,
    pub outcome: Outcome,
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
        let identities = vec![identity(&server), identity(&client)];
        Parties { params, form, server, client, identities, windows }
    }

    /// What the server holds after some rotations. The client's key doubles as a second identity.
    pub fn server_keys(&self, rotations: usize) -> Keys {
        Keys { identities: self.identities.clone(), cookie_keys: self.windows[rotations] }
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

    pub fn plain_exchange(&self) -> Exchange {
        self.exchange("plain", Vec::new(), None)
    }

    /// As many rotations as the first block cookie can outlive, and one more before query 3.
    pub fn rotating_exchange(&self) -> Exchange {
        let blocks = self.params.block_rows() * self.params.block_columns();
        let last = 1 + blocks + self.params.pieces();
        let among_blocks = (0..WINDOW - 2).map(|step| 2 + step * blocks / (WINDOW - 2));
        self.exchange("rotating", among_blocks.chain([blocks + 1, last]).collect(), None)
    }

    pub fn exchange(
        &self,
        name: &'static str,
        rotations: Vec<usize>,
        psk: Option<Key>,
    ) -> Exchange {
        let params = &self.params;
        let server_public_key = &self.server.public_key;
        let (encapsulation_random, opening) =
            encapsulate(params, server_public_key, &format!("{name}/encapsulation"));
        let opening = psk::opening(psk, &opening);
        let client_prefix = expand_array(&format!("{name}/client prefix"));
        let seeds = seeds_until_valid(params, &format!("{name}/seeds"));
        let client = Client {
            server_public_key,
            opening: &opening,
            prefix: client_prefix,
            key_pair: &self.client,
            cookie_delay: 0,
        };
        let mut packets = Vec::new();
        let outcome = exchange::run(params, &client, |position, query| {
            let number = packets.len();
            let Keys { identities: plain, cookie_keys } =
                self.server_keys(rotations.iter().filter(|&&at| at <= number).count());
            let keys = endpoint::Keys {
                plain,
                hybrid: Vec::new(),
                public_keys: Vec::new(),
                clients: psk::holders(psk),
                cookie_keys,
            };
            let randomness =
                Randomness { seed: seeds[seeds.len() - 1], prefix: reply_prefix(name, number) };
            let reply = endpoint::respond(params, &keys, &inputs(randomness), &query)
                .expect("an honest query");
            packets.push(Packet { position, query, reply: reply.clone() });
            reply
        });
        Exchange {
            name,
            rotations,
            encapsulation_random,
            opening,
            client_prefix,
            seeds,
            packets,
            outcome,
        }
    }
}

impl Exchange {
    pub fn packet(&self, position: Position) -> &Packet {
        self.packets.iter().find(|packet| packet.position == position).expect("a legal position")
    }

    /// The first and the last packet of each phase.
    pub fn samples(&self) -> impl Iterator<Item = &Packet> {
        let same_phase =
            |a: &Packet, b: &Packet| discriminant(&a.position) == discriminant(&b.position);
        self.packets
            .chunk_by(same_phase)
            .flat_map(|phase| phase.iter().step_by((phase.len() - 1).max(1)))
    }

    pub fn describe(&self) -> Value {
        let queries = self.packets.iter().map(|packet| (packet.position, &packet.query[..]));
        let replies = self.packets.iter().map(|packet| (packet.position, &packet.reply[..]));
        let samples = self.samples().map(|packet| {
            json!({
                "position": position(packet.position),
                "query": hex(&packet.query),
                "reply": hex(&packet.reply),
            })
        });
        json!({
            "name": self.name,
            "encapsulation_random": hex(&self.encapsulation_random),
            "opening_ciphertext": hex(&self.opening.ciphertext),
            "packet_key": hex(self.opening.key),
            "client_prefix": hex(self.client_prefix),
            "seeds": hex_list(&self.seeds),
            "rotations": self.rotations,
            "packets": self.packets.len(),
            "query_bytes": queries.clone().map(|(_, bytes)| bytes.len()).sum::<usize>(),
            "reply_bytes": replies.clone().map(|(_, bytes)| bytes.len()).sum::<usize>(),
            "query_hashes": hex_list(&phase_digests(queries)),
            "reply_hashes": hex_list(&phase_digests(replies)),
            "syndrome": hex(&self.outcome.syndrome),
            "session_key": hex(self.outcome.session.key),
            "session_cookie": hex(&self.outcome.session.cookie),
            "samples": samples.collect::<Vec<_>>(),
        })
    }
}

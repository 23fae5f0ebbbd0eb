//! The vectors of the hybrid suite and of pre-shared keys.

mod client;
mod exchanges;
pub mod primitives;
mod server;

use super::exchanges::{Exchange, Parties};
use super::format::merge;
use exchanges::Setting;
use hex::encode as hex;
use mctiny_reference::expand_array;
use mctiny_reference::hybrid_vectors::{KINDS, kind};
use mctiny_spec::bytes::Key;
use mctiny_spec::packet::Kind as Step;
use serde_json::{Value, json};

/// A set's file, but for its header. `plain` is the exchange of that name.
pub fn generate(parties: &Parties, plain: &Exchange) -> Value {
    let (setting, psk) = (Setting::new(parties), Some(expand_array("psk")));
    let hybrid = setting.exchange("hybrid", None, Vec::new());
    // Before Reopen, Deposit and the second block, so that each kind of cookie outlives a key.
    let hybrid_psk = setting.exchange("hybrid-psk", psk, vec![1, 3, 5]);
    let plain_psk = parties.exchange("plain-psk", Vec::new(), psk);
    merge([
        parties.describe(),
        json!({
            "identity": setting.describe(),
            "hybrid_exchanges": [hybrid.describe(), hybrid_psk.describe()],
            "plain_exchanges": [merge([plain_psk.describe(), psk_field(psk)])],
            "server_cases": server::generate(&setting, [&hybrid, &hybrid_psk], [plain, &plain_psk]),
            "client_cases": client::generate(&parties.params, &hybrid),
        }),
    ])
}

fn psk_field(psk: Option<Key>) -> Value {
    psk.map_or(json!({}), |psk| json!({"psk": hex(psk)}))
}

fn step_fields(step: Step) -> Value {
    let name = KINDS[kind(step)];
    match step {
        Step::Block(i, j) => json!({"step": name, "i": i, "j": j}),
        Step::Piece(p) => json!({"step": name, "p": p}),
        _ => json!({"step": name}),
    }
}

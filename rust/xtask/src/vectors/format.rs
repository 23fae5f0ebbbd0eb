//! JSON with one case to a line, so that a diff shows which cases changed.

use mctiny_reference::vectors::LABELS;
use mctiny_spec::{endpoint::Suite, packet::Kind, psk::Clients};
use serde_json::{Map, Value, json};

/// The text of a file, from an object.
pub fn render(file: &Value) -> String {
    let fields = file.as_object().into_iter().flatten().map(|(name, value)| match value {
        Value::Array(cases) => {
            let lines: Vec<_> = cases.iter().map(|case| format!("    {case}")).collect();
            format!("  \"{name}\": [\n{}\n  ]", lines.join(",\n"))
        }
        _ => format!("  \"{name}\": {value}"),
    });
    format!("{{\n{}\n}}\n", fields.collect::<Vec<_>>().join(",\n"))
}

/// One object with the fields of several, in order.
pub fn merge(objects: impl IntoIterator<Item = Value>) -> Value {
    let fields = objects.into_iter().flat_map(|object| match object {
        Value::Object(fields) => fields,
        _ => Map::new(),
    });
    Value::Object(fields.collect())
}

/// A list of byte strings.
pub fn hex_list(items: &[impl AsRef<[u8]>]) -> Vec<String> {
    items.iter().map(hex::encode).collect()
}

/// What the name of a hybrid case calls a kind of packet.
pub fn label(kind: Kind) -> String {
    let listed = LABELS.iter().find(|(listed, _)| *listed == kind);
    listed.map_or(format!("{kind:?}"), |(_, label)| label.to_string())
}

/// The fields that name a packet: a `position` in the plain suite, and a `step` in the hybrid one.
pub fn kind(suite: Suite, kind: Kind) -> Value {
    match (suite, kind) {
        (Suite::Plain, Kind::Open) => json!({"position": [0]}),
        (Suite::Plain, Kind::Block(i, j)) => json!({"position": [1, i, j]}),
        (Suite::Plain, Kind::Piece(p)) => json!({"position": [2, p]}),
        (Suite::Plain, _) => json!({"position": [3]}),
        (Suite::Hybrid, Kind::Block(i, j)) => json!({"step": "block", "i": i, "j": j}),
        (Suite::Hybrid, Kind::Piece(p)) => json!({"step": "piece", "p": p}),
        (Suite::Hybrid, _) => json!({"step": label(kind).to_lowercase()}),
    }
}

/// The fields that say whom a server serves.
pub fn clients(clients: &Clients) -> Value {
    match clients {
        Clients::Anyone => json!({}),
        Clients::Shared(key) => json!({"psk": hex::encode(key)}),
        Clients::Named(keys) => json!({"named": hex_list(keys)}),
    }
}

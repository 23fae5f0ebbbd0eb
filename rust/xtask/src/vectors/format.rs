//! JSON with one case to a line, so that a diff shows which cases changed.

use mctiny_spec::nonce::Position;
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

/// A position: the phase, then the indices that it has.
pub fn position(position: Position) -> Value {
    match position {
        Position::Open => json!([0]),
        Position::Block(i, j) => json!([1, i, j]),
        Position::Piece(p) => json!([2, p]),
        Position::Finish => json!([3]),
    }
}

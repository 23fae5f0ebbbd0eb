//! Typed access to the fields of a JSON object whose byte strings are hex.

pub use serde_json::Value;

/// Each method panics, naming the field, if it is absent or of another type.
pub trait Fields {
    /// A string.
    fn text(&self, field: &str) -> &str;
    /// A whole number.
    fn number(&self, field: &str) -> usize;
    /// A boolean.
    fn flag(&self, field: &str) -> bool;
    /// A list.
    fn list(&self, field: &str) -> &[Value];
    /// A list of whole numbers.
    fn numbers(&self, field: &str) -> Vec<usize>;
    /// A byte string.
    fn bytes(&self, field: &str) -> Vec<u8>;
    /// A byte string of fixed length.
    fn array<const N: usize>(&self, field: &str) -> [u8; N];
    /// A list of byte strings.
    fn byte_strings(&self, field: &str) -> Vec<Vec<u8>>;
    /// A list of byte strings of fixed length.
    fn arrays<const N: usize>(&self, field: &str) -> Vec<[u8; N]>;
}

fn expect<T>(value: Option<T>, field: &str, kind: &str) -> T {
    value.unwrap_or_else(|| panic!("the field `{field}` should hold {kind}"))
}

fn decode(value: &Value, field: &str) -> Vec<u8> {
    expect(value.as_str().and_then(|text| hex::decode(text).ok()), field, "hex")
}

fn whole(value: &Value, field: &str) -> usize {
    expect(value.as_u64().and_then(|n| n.try_into().ok()), field, "a whole number")
}

fn sized<const N: usize>(bytes: Vec<u8>, field: &str) -> [u8; N] {
    expect(bytes.try_into().ok(), field, &format!("{N} bytes"))
}

impl Fields for Value {
    fn text(&self, field: &str) -> &str {
        expect(self[field].as_str(), field, "a string")
    }

    fn number(&self, field: &str) -> usize {
        whole(&self[field], field)
    }

    fn flag(&self, field: &str) -> bool {
        expect(self[field].as_bool(), field, "a boolean")
    }

    fn list(&self, field: &str) -> &[Value] {
        expect(self[field].as_array(), field, "a list").as_slice()
    }

    fn numbers(&self, field: &str) -> Vec<usize> {
        self.list(field).iter().map(|value| whole(value, field)).collect()
    }

    fn bytes(&self, field: &str) -> Vec<u8> {
        decode(&self[field], field)
    }

    fn array<const N: usize>(&self, field: &str) -> [u8; N] {
        sized(self.bytes(field), field)
    }

    fn byte_strings(&self, field: &str) -> Vec<Vec<u8>> {
        self.list(field).iter().map(|value| decode(value, field)).collect()
    }

    fn arrays<const N: usize>(&self, field: &str) -> Vec<[u8; N]> {
        self.byte_strings(field).into_iter().map(|bytes| sized(bytes, field)).collect()
    }
}

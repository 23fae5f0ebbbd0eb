//! Refusing arguments without repeating what could be a secret, or could steer a terminal.

use clap::error::{ContextKind, ContextValue};
use mctiny::text::{Escaped, HIDDEN, may_be_a_key};
use mctiny::{Error, PresharedKey, Result};
use std::ffi::OsString;

/// Fails if an argument is a pre-shared key. No command takes one, and as a name it would reach a
/// message, a file system or a resolver.
pub fn refuse_keys(arguments: &[OsString]) -> Result<()> {
    let is_key = |text: &str| {
        let value = text.strip_prefix("--").and_then(|flag| flag.split_once('='));
        PresharedKey::is_spelled_by(value.map_or(text, |(_, value)| value))
    };
    if arguments.iter().filter_map(|argument| argument.to_str()).any(is_key) {
        return Err(Error::new(
            "an argument is a key itself, which every user of this machine could see",
        )
        .advise("make a new key, keep it in a file of mode 600, and give that file's name"));
    }
    Ok(())
}

/// The parser's message, with the arguments that it repeats hidden or escaped.
pub fn message(mut refusal: clap::Error) -> String {
    let context: Vec<_> = refusal.context().map(|(kind, value)| (kind, value.clone())).collect();
    let mut secrets = Vec::new();
    for (kind, value) in context {
        let ContextValue::String(text) = value else { continue };
        let escaped = Escaped(&text).to_string();
        if escaped != text || may_be_a_key(&text) {
            // A tip would repeat the argument as it was.
            refusal.remove(ContextKind::Suggested);
            refusal.insert(kind, ContextValue::String(escaped));
            secrets.extend(may_be_a_key(&text).then(|| text.trim().to_owned()));
        }
    }
    // The cause that a value's own parser gives can repeat it too.
    secrets.iter().fold(refusal.to_string(), |message, secret| message.replace(secret, HIDDEN))
}

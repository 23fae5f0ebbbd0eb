//! Refusing arguments without repeating what could be a secret, or could steer a terminal.

use crate::escape::{Escaped, HIDDEN, may_be_a_key};
use crate::text::trimmed;
use crate::{Error, PresharedKey, Result};
use clap::error::{ContextKind, ContextValue};
use std::ffi::OsString;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::Path;
use std::str::FromStr;

/// Fails if an argument holds a pre-shared key. No command takes one, and as a name it would reach a
/// message, a file system or a resolver.
pub fn refuse_keys(arguments: &[OsString]) -> Result<()> {
    let is_key = |text: &str| PresharedKey::is_spelled_in(text) && !Path::new(text).exists();
    // A WireGuard public key has the same form, and is no secret.
    let is_public = |at: usize| {
        let is_flag = |text: &str| ["--wireguard", "--client-wireguard"].contains(&text);
        let own_flag = arguments[at].to_str().and_then(|text| text.split_once('='));
        own_flag.is_some_and(|(flag, _)| is_flag(flag))
            || at > 0 && arguments[at - 1].to_str().is_some_and(is_flag)
    };
    let others = (0..arguments.len()).filter(|&at| !is_public(at));
    if others.filter_map(|at| arguments[at].to_str()).any(is_key) {
        return Err(Error::argument(
            "an argument holds a key itself, which every user of this machine could see",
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

/// The parser of a number in `range`.
pub fn within<T>(range: RangeInclusive<T>) -> impl Fn(&str) -> Result<T> + Clone
where
    T: FromStr + PartialOrd + Display + Clone,
{
    move |text| {
        let (least, most) = (range.start(), range.end());
        let fault =
            || Error::argument(format!("give a number from {least} to {most}, without a unit"));
        text.parse().ok().filter(|number| range.contains(number)).ok_or_else(fault)
    }
}

/// A port of at least `LEAST`, without what a file or a terminal leaves around it.
pub fn port<const LEAST: u16>(text: &str) -> Result<u16> {
    let port = trimmed(text).parse().ok().filter(|&port| port >= LEAST);
    port.ok_or_else(|| {
        Error::argument(format_args!("a port is a number from {LEAST} to {}", u16::MAX))
    })
}

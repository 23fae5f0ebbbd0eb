//! Summarises a full recording of the authors' programs, for `spec/tests/recordings`.
//!
//! It only copies and hashes what was recorded. No part of the protocol runs here.

use anyhow::{Context, Result, bail};
use mctiny_params::{KEY_BYTES, Kind, NONCE_BYTES, Params};
use mctiny_reference::recordings::{Event, Packet, Recording};
use mctiny_spec::kem::KeyPair;
use serde_json::{Value, json};
use std::io::{self, Write};

#[derive(clap::Args)]
pub struct Arguments {
    /// The parameter set of the exchange, such as mctiny6960119
    set: String,
}

/// Runs `cargo xtask recording`.
pub fn run(Arguments { set }: Arguments) -> Result<()> {
    let params =
        mctiny_params::by_name(&set).with_context(|| format!("no parameter set {set:?}"))?;
    let text = io::read_to_string(io::stdin())
        .context("standard input is not text; pass a compressed recording through zcat")?;
    Ok(io::stdout().write_all(summarise(params, &text)?.as_bytes())?)
}

fn summarise(params: &'static Params, text: &str) -> Result<String> {
    let (mut lines, mut events) = (Vec::new(), Vec::new());
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        let at_line = || format!("line {number}");
        let line: Value = serde_json::from_str(line).with_context(at_line)?;
        events.extend(event(&line).with_context(at_line)?);
        lines.push(line);
    }
    let only = |kind: &str| {
        let line = lines.iter().find(|line| line["type"] == kind);
        line.with_context(|| format!("the recording has no `{kind}` line"))
    };
    let (server, client) = (only("server_keys")?, only("client_keys")?);
    let recording = Recording {
        params,
        server: key_pair(server)?,
        client: key_pair(client)?,
        packet_key: field(client, "S")?,
        client_prefix: field(client, "R")?,
        events,
        session_key: field(only("result")?, "Z")?,
    };
    let attempts: Vec<Vec<u8>> = list(client, "encap_random")?;
    let seed = |line| field::<[u8; KEY_BYTES]>(line, "keygen_seed").map(hex::encode);
    let head = json!({
        "set": params.name,
        "digests": recording.digests(),
        "server_key_seed": seed(server)?,
        "client_key_seed": seed(client)?,
        "encapsulation_random": Vec::from_iter(attempts.iter().map(hex::encode)),
        "client_prefix": hex::encode(recording.client_prefix),
        "cookie_delay": cookie_delay(&recording),
    });
    // An event a line keeps the file short enough to read.
    let events = Vec::from_iter(recording.events.iter().map(|it| event_summary(it).to_string()));
    let (head, events) = (serde_json::to_string_pretty(&head)?, events.join(",\n    "));
    Ok(format!("{},\n  \"events\": [\n    {events}\n  ]\n}}\n", head.trim_end_matches("\n}")))
}

fn decode<T: TryFrom<Vec<u8>>>(value: &Value) -> Option<T> {
    hex::decode(value.as_str()?).ok()?.try_into().ok()
}

fn field<T: TryFrom<Vec<u8>>>(line: &Value, name: &str) -> Result<T> {
    decode(&line[name]).with_context(|| format!("`{name}` is not hex of the right length"))
}

fn list<T: TryFrom<Vec<u8>>>(line: &Value, name: &str) -> Result<Vec<T>> {
    let items = line[name].as_array().and_then(|items| items.iter().map(decode).collect());
    items.with_context(|| format!("`{name}` is not a list of hex of the right length"))
}

fn key_pair(line: &Value) -> Result<KeyPair> {
    Ok(KeyPair { public_key: field(line, "pk")?, secret_key: field(line, "sk")? })
}

fn event(line: &Value) -> Result<Option<Event>> {
    match line["type"].as_str() {
        Some("cookie_key") => Ok(Some(Event::CookieKey(field(line, "file")?))),
        Some("packet") => Ok(Some(Event::Packet(packet(line)?))),
        Some("server_keys" | "client_keys" | "result") => Ok(None),
        _ => bail!("its `type` is not one that docs/testing.md lists"),
    }
}

fn packet(line: &Value) -> Result<Packet> {
    let phase = Kind::PLAIN.into_iter().find(|&phase| line["phase"] == phase.row().number);
    let phase = phase.context("`phase` is not 0, 1, 2 or 3")?;
    let (seeds, prefix) = match phase {
        Kind::Open => ([list(line, "rejected_E")?, vec![field(line, "E")?]].concat(), "N"),
        _ => (Vec::new(), "M"),
    };
    Ok(Packet {
        phase,
        injected: line["injected"] == true,
        seeds,
        prefix: field(line, prefix)?,
        query: field(line, "query")?,
        reply: field(line, "reply")?,
    })
}

fn event_summary(event: &Event) -> Value {
    match event {
        Event::CookieKey(file) => json!({"cookie_key": hex::encode(file)}),
        Event::Packet(Packet { phase: Kind::Open, injected, seeds, prefix, .. }) => {
            let seeds = Vec::from_iter(seeds.iter().map(hex::encode));
            json!({"prefix": hex::encode(prefix), "injected": injected, "seeds": seeds})
        }
        Event::Packet(packet) => json!({"prefix": hex::encode(packet.prefix)}),
    }
}

/// The recorded client had many queries in flight. This is how many more it sent with the old C0
/// after the first query that the server answered with a new one.
fn cookie_delay(recording: &Recording) -> usize {
    let (mut current, mut stale) = (0, 0_usize);
    for event in &recording.events {
        match event {
            Event::CookieKey(file) => current = file[KEY_BYTES],
            Event::Packet(Packet { phase: Kind::Open, .. }) => {}
            Event::Packet(Packet { query, .. }) => {
                stale += usize::from(query.iter().nth_back(NONCE_BYTES) != Some(&current));
            }
        }
    }
    stale.saturating_sub(1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use mctiny_reference::recordings;

    /// The rebuilt exchange stands in for the full recording, whose bytes it has.
    #[test]
    fn a_full_recording_gives_its_committed_summary() {
        let name = "6960119-rotate";
        let (summary, recording) = (recordings::summary(name), recordings::load(name));
        let keys = |side: &str, pair: &KeyPair| {
            json!({
                "type": format!("{side}_keys"),
                "pk": hex::encode(&pair.public_key),
                "sk": hex::encode(&pair.secret_key),
                "keygen_seed": summary[format!("{side}_key_seed")],
                "encap_random": summary["encapsulation_random"],
                "S": hex::encode(recording.packet_key),
                "R": hex::encode(recording.client_prefix),
            })
        };
        let mut lines = vec![keys("server", &recording.server), keys("client", &recording.client)];
        lines.extend(recording.events.iter().map(|event| match event {
            Event::CookieKey(file) => json!({"type": "cookie_key", "file": hex::encode(file)}),
            Event::Packet(packet) => {
                let mut seeds = Vec::from_iter(packet.seeds.iter().map(hex::encode));
                let (valid, prefix) = (seeds.pop(), hex::encode(packet.prefix));
                json!({
                    "type": "packet", "phase": packet.phase.row().number, "injected": packet.injected,
                    "rejected_E": seeds, "E": valid, "N": prefix, "M": prefix,
                    "query": hex::encode(&packet.query), "reply": hex::encode(&packet.reply),
                })
            }
        }));
        lines.push(json!({"type": "result", "Z": hex::encode(recording.session_key)}));
        let text: String = lines.iter().map(|line| format!("{line}\r\n")).collect();
        let again = summarise(recording.params, &text).unwrap();
        assert_eq!(serde_json::from_str::<Value>(&again).unwrap(), summary);
    }

    #[test]
    fn a_damaged_recording_is_refused_with_the_cause() {
        for (text, cause) in [
            ("", "no `server_keys` line"),
            ("\n{", "line 2: EOF"),
            ("[]", "line 1: its `type`"),
            (r#"{"type": "packet", "phase": 4}"#, "line 1: `phase`"),
            (r#"{"type": "cookie_key", "file": "00"}"#, "line 1: `file`"),
        ] {
            let said = format!("{:#}", summarise(mctiny_params::DEFAULT, text).unwrap_err());
            assert!(said.contains(cause), "{said}");
        }
    }
}

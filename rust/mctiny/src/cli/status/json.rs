//! A server's report as JSON, whose fields `docs/status.md` lists.

use serde_json::{Value, json};

/// It passes over what it does not know, since the server may be of another version.
pub fn server(report: &str) -> Value {
    let mut server = json!({
        "addresses": [], "process": null, "version": null, "backend": null, "workers": null,
        "uptime_seconds": null, "set": null, "identities": [], "rotation": null,
        "cookie_key_age_seconds": null, "serves": null, "counts": {}, "held": null, "records": [],
        "devices": [],
    });
    let number = |text: &str| json!(text.parse::<u64>().ok());
    for line in report.lines() {
        let (field, value) = match Vec::from_iter(line.split('\t'))[..] {
            ["address", address, ..] => ("addresses", json!(address)),
            ["process", id, ..] => ("process", number(id)),
            ["back end", name, ..] => ("backend", json!(name)),
            ["workers", count, ..] => ("workers", number(count)),
            ["uptime", seconds, ..] => ("uptime_seconds", number(seconds)),
            ["cookie key", seconds, ..] => ("cookie_key_age_seconds", number(seconds)),
            [field @ ("version" | "set" | "rotation" | "serves"), name, ..] => (field, json!(name)),
            ["identity", hash, suite, ..] => ("identities", json!({"hash": hash, "suite": suite})),
            ["record", service, serial, end, ..] => (
                "records",
                json!({"service": service, "serial": number(serial), "not_after": number(end)}),
            ),
            ["device", name, contact, address, export, ..] => (
                "devices",
                json!({
                    "name": name,
                    "last_contact_age_seconds": number(contact),
                    "last_address": Some(address).filter(|it| !it.is_empty()),
                    "exported_key_age_seconds": number(export),
                }),
            ),
            [table @ ("counts" | "held"), name, count, ..] => {
                server[table][name] = number(count);
                continue;
            }
            _ => continue,
        };
        match &mut server[field] {
            Value::Array(list) => list.push(value),
            single => *single = value,
        }
    }
    server
}

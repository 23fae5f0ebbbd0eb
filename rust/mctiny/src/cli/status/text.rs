//! A server's report for a person.

use crate::escape::Escaped;
use crate::record::Date;
use serde_json::Value;

pub fn server(server: &Value) -> String {
    let word = |field: &str| plain(&server[field]);
    let list = |field: &str| server[field].as_array().into_iter().flatten();
    let count = |name: &str| &server["counts"][name];
    let addresses = Vec::from_iter(list("addresses").map(plain)).join(", ");
    let mut text = format!("server: {addresses}\n");
    let mut add = |name: &str, value: String| text += &format!("  {name}: {value}\n");

    let (process, version, backend) = (word("process"), word("version"), word("backend"));
    let workers = many(&server["workers"], "worker");
    add("process", format!("{process}, version {version}, {backend} back end, {workers}"));
    add("uptime", span(&server["uptime_seconds"]).unwrap_or_default());
    add("set", word("set"));
    for identity in list("identities") {
        add("identity", format!("{} ({})", plain(&identity["hash"]), plain(&identity["suite"])));
    }
    let age = span(&server["cookie_key_age_seconds"]).map_or("none".into(), |age| age + " old");
    add("cookie key", format!("{age}, {} rotation", word("rotation")));
    let served = match server["serves"].as_str() {
        Some("devices") => many(&list("devices").count().into(), "device"),
        Some("shared_key") => "the holders of one pre-shared key".into(),
        _ => word("serves"),
    };
    add("serves", served);
    let answered = [("exchanges", "exchange"), ("requests", "request"), ("chunks", "chunk")];
    add("answered", answered.map(|(name, thing)| many(count(name), thing)).join(", "));
    add("dropped", many(count("dropped"), "datagram"));
    if let held @ Value::Object(_) = &server["held"] {
        let [streams, flows] = ["stream", "flow"].map(|it| many(&held[format!("{it}s")], it));
        add("tunnels", format!("{} open, with {streams} and {flows}", held["tunnels"]));
    }
    for record in list("records") {
        let (service, end) = (plain(&record["service"]), record["not_after"].as_u64());
        let end = Date(end.unwrap_or_default());
        add("record", format!("{service}, serial {}, until {end}", record["serial"]));
    }
    text + &String::from_iter(list("devices").map(device))
}

fn device(device: &Value) -> String {
    let contact = match span(&device["last_contact_age_seconds"]) {
        Some(age) => format!("{age} ago, from {}", plain(&device["last_address"])),
        None => "none since the server started".into(),
    };
    let key = span(&device["exported_key_age_seconds"]);
    let key = key.map(|age| format!("  exported key: {age} old\n")).unwrap_or_default();
    format!("\ndevice: {}\n  last contact: {contact}\n{key}", plain(&device["name"]))
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), |text| Escaped(text).to_string())
}

fn many(count: &Value, thing: &str) -> String {
    format!("{count} {thing}{}", if *count == 1 { "" } else { "s" })
}

/// In its largest unit, and the next.
fn span(seconds: &Value) -> Option<String> {
    let all = seconds.as_u64()?;
    let counts = [all / 86_400, all / 3600 % 24, all / 60 % 60, all % 60];
    let parts = counts.into_iter().zip(["day", "hour", "minute", "second"]);
    let parts = parts.skip_while(|(count, _)| *count == 0).take(2).filter(|(count, _)| *count > 0);
    let parts = Vec::from_iter(parts.map(|(count, unit)| many(&count.into(), unit)));
    Some(if parts.is_empty() { "0 seconds".into() } else { parts.join(", ") })
}

#[test]
fn a_span_has_its_largest_unit_and_the_next() {
    for (seconds, text) in [
        (0, "0 seconds"),
        (61, "1 minute, 1 second"),
        (120, "2 minutes"),
        (3659, "1 hour"),
        (2 * 86_400 + 7199, "2 days, 1 hour"),
    ] {
        assert_eq!(span(&seconds.into()).unwrap(), text);
    }
}

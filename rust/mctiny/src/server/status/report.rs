//! What a server says of itself. It is made in parts, so that a large folder of clients costs no more
//! memory than a small one. Nothing in it is secret.

use crate::Backend;
use crate::server::clients::Clients;
use crate::server::contacts::Moment;
use crate::server::metrics::totals;
use crate::server::shared::Shared;
use crate::state::Rotation;
use crate::status::END;
use std::fmt::Display;
use std::net::SocketAddr;

const DEVICES_IN_A_PART: usize = 256;

/// What stays the same while a server runs.
pub struct Settled {
    pub process: u32,
    pub started: Moment,
    pub addresses: Vec<SocketAddr>,
    pub backend: Backend,
    pub rotation: Rotation,
    pub has_shared_key: bool,
}

/// What comes next.
#[derive(Default)]
pub enum Report {
    #[default]
    Server,
    /// Those whose names come after this one. A place would not do, since the table can change.
    Devices(String),
    Nothing,
}

impl Report {
    pub fn next_part(&mut self, settled: &Settled, shared: &Shared) -> Option<String> {
        let mut lines = Lines::default();
        *self = match self {
            Report::Nothing => return None,
            Report::Server => {
                describe_server(&mut lines, settled, shared);
                Report::Devices(String::new())
            }
            Report::Devices(after) => {
                let clients = shared.clients.get();
                match clients.as_ref().and_then(|it| describe_devices(&mut lines, it, after)) {
                    Some(last) => Report::Devices(last),
                    None => {
                        lines.0 += END;
                        Report::Nothing
                    }
                }
            }
        };
        Some(lines.0)
    }
}

#[derive(Default)]
struct Lines(String);

impl Lines {
    fn add(&mut self, name: &str, values: &[&dyn Display]) {
        self.0 += name;
        values.iter().for_each(|value| self.0 += &format!("\t{value}"));
        self.0.push('\n');
    }
}

fn describe_server(lines: &mut Lines, settled: &Settled, shared: &Shared) {
    let (params, identities) = {
        let keys = shared.identities.get();
        (keys.params(), keys.list())
    };
    lines.add("process", &[&settled.process]);
    lines.add("version", &[&env!("CARGO_PKG_VERSION")]);
    lines.add("uptime", &[&Moment::now().seconds_since(settled.started)]);
    settled.addresses.iter().for_each(|address| lines.add("address", &[address]));
    lines.add("set", &[&params.name]);
    lines.add("back end", &[&settled.backend]);
    lines.add("workers", &[&shared.counters.len()]);
    identities
        .iter()
        .for_each(|it| lines.add("identity", &[&hex::encode(it.hash), &it.suite.name()]));
    lines.add("rotation", &[&settled.rotation]);
    shared.key_age().into_iter().for_each(|age| lines.add("cookie key", &[&age.as_secs()]));
    let serves = match shared.clients.get().is_some() {
        true => "devices",
        false if settled.has_shared_key => "shared_key",
        false => "anyone",
    };
    lines.add("serves", &[&serves]);
    totals(&shared.counters).iter().for_each(|(name, count)| lines.add("counts", &[name, count]));
    let tunnels = shared.tunnels.as_ref().map(|it| it.counts()).unwrap_or_default();
    tunnels.held.iter().for_each(|(name, count)| lines.add("held", &[name, count]));
    for signed in shared.records.get().iter() {
        let record = signed.record();
        lines.add("record", &[&signed.service_name(), &record.serial, &record.not_after]);
    }
}

/// Returns the last name that it has looked at, unless there was none.
fn describe_devices(lines: &mut Lines, clients: &Clients, after: &str) -> Option<String> {
    let (files, now) = (&clients.files, Moment::now());
    let start = files.names.count_before(after) + usize::from(files.names.find(after).is_some());
    let places = start..files.names.len().min(start + DEVICES_IN_A_PART);
    let text = |value: Option<String>| value.unwrap_or_default();
    let age = |then: Option<Moment>| text(then.map(|then| now.seconds_since(then).to_string()));
    for place in places.clone() {
        let Some(history) = files.contacts.of(place).map(|it| it.history()) else { continue };
        let (when, source) = history.contact().unzip();
        let source = text(source.map(|it| it.to_string()));
        lines.add("device", &[&files.names.get(place), &age(when), &source, &age(history.export)]);
    }
    places.last().map(|place| files.names.get(place).into())
}

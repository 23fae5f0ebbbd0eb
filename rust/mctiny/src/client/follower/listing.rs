//! A record in use, and where its hosts' names have led.

use crate::client::target::Host;
use crate::record::SignedRecord;
use crate::{Address, Error, Result};

pub struct Listing {
    pub signed: SignedRecord,
    hosts: Vec<(Address, Host)>,
}

impl Listing {
    /// A name keeps the addresses that it had under the `earlier` record, for when its resolver fails.
    pub fn new(signed: SignedRecord, earlier: Option<&Listing>) -> Listing {
        let host = |name: Address| {
            let known = earlier.and_then(|it| it.hosts.iter().find(|(known, _)| *known == name));
            known.cloned().unwrap_or_else(|| (name.clone(), Host::named(name)))
        };
        let names = signed.record().addresses.into_iter().filter_map(|text| text.parse().ok());
        let hosts = names.map(host).collect();
        Listing { signed, hosts }
    }

    pub fn serial(&self) -> u64 {
        self.signed.record().serial
    }

    /// Those of its addresses that are a host and a port.
    pub fn hosts(&self) -> impl Iterator<Item = Host> {
        self.hosts.iter().map(|(_, host)| host.clone())
    }

    /// All of them as one host. It fails if there is none.
    pub fn host(&self) -> Result<Host> {
        if self.hosts.is_empty() {
            self.signed.record().addresses[0].parse::<Address>().map_err(|it| self.blame(it))?;
        }
        Ok(Host::Several(self.hosts().collect()))
    }

    /// Lays a failure to this record. A client can get past it by waiting, since a new record can mend it.
    pub fn blame(&self, fault: Error) -> Error {
        fault
            .within(format_args!("cannot use the record with serial {}", self.serial()))
            .of_network()
    }
}

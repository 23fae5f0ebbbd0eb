//! The three ways of saying which server is meant, and the flags that go with an authority.

use crate::client::{
    DEFAULT_POLL_INTERVAL, Fetch, Follower, Host, LEAST_POLL_INTERVAL, RecordEvent, ServerKey,
    default_cache,
};
use crate::params::HASH_BYTES;
use crate::record::ServiceName;
use crate::text::{parse_hash, trimmed};
use crate::{Address, Error, Params, Result, console, key_file};
use mctiny_core::client::WantedKey;
use std::path::Path;
use std::time::Duration;

const MOST_POLL_SECONDS: u64 = 24 * 60 * 60;

pub enum ServerName<'a> {
    File(&'a Path),
    Hash([u8; HASH_BYTES]),
    Service(ServiceName),
}

impl ServerName<'_> {
    /// A file of that name comes first.
    pub fn parse(name: &Path) -> Result<ServerName<'_>> {
        let text = name.to_str().filter(|_| name.symlink_metadata().is_err());
        text.and_then(ServerName::written).unwrap_or(Ok(ServerName::File(name)))
    }

    /// What `text` is meant for, unless that is a file. A long run of hex digits is meant for a hash.
    pub fn written(text: &str) -> Option<Result<ServerName<'_>>> {
        let is_hex = |text: &str| text.bytes().all(|byte| byte.is_ascii_hexdigit());
        match trimmed(text) {
            text if ServiceName::is_meant_by(text) => Some(text.parse().map(ServerName::Service)),
            text if is_hex(text) && text.len() >= HASH_BYTES => {
                Some(parse_hash(text).map(ServerName::Hash))
            }
            _ => None,
        }
    }
}

#[derive(clap::Args)]
pub struct RecordFlags {
    /// With an authority: ignore each record's dates, on a machine without a right clock. Only serial
    /// numbers then keep an old record from being accepted
    #[arg(long)]
    pub no_clock: bool,
    #[arg(long, value_name = "SECONDS", allow_negative_numbers = true)]
    #[arg(value_parser = super::usage::within(LEAST_POLL_INTERVAL.as_secs()..=MOST_POLL_SECONDS))]
    #[arg(help = format!(
        "With an authority: look for a newer record at least this often [default: {}]",
        DEFAULT_POLL_INTERVAL.as_secs()
    ))]
    pub poll: Option<u64>,
}

impl RecordFlags {
    /// A client's key and host. A record names the set, so `params` is not used with an authority.
    pub fn server(
        &self,
        (name, params): (&Path, Option<&'static Params>),
        address: Address,
        timeout: Duration,
    ) -> Result<(ServerKey, Host)> {
        let name = ServerName::parse(name)?;
        self.require_fitting(&name)?;
        let key = match name {
            ServerName::File(path) => key_file::read_public_key(path, params)
                .map(|(set, key)| ServerKey::Known(set, key.into()))?,
            ServerName::Hash(hash) => {
                ServerKey::by_hash(WantedKey { hash, params }, default_cache())?
            }
            ServerName::Service(service) => {
                let follower = self.follow(&service, &address, timeout)?;
                return Ok((ServerKey::Listed, Host::Listed(follower)));
            }
        };
        Ok((key, Host::named(address)))
    }

    pub fn require_fitting(&self, name: &ServerName) -> Result<()> {
        let flag = self.no_clock.then_some("--no-clock").or(self.poll.map(|_| "--poll"));
        match flag.filter(|_| !matches!(name, ServerName::Service(_))) {
            Some(flag) => Err(Error::argument(format_args!("{flag} is only for service records"))
                .advise("leave it out, or give an authority in place of the key")),
            None => Ok(()),
        }
    }

    pub fn follow(
        &self,
        service: &ServiceName,
        directory: &Address,
        timeout: Duration,
    ) -> Result<Follower> {
        let poll_interval = self.poll.map_or(DEFAULT_POLL_INTERVAL, Duration::from_secs);
        let fetch = Fetch { timeout, poll_interval, has_clock: !self.no_clock, ..Fetch::default() };
        if fetch.cache.is_none() {
            console::warn(
                "records are not kept, so after a restart this client may accept an older one; set \
                 XDG_CACHE_HOME or HOME",
            );
        }
        // A log that nobody reads must not keep a client from a new record.
        fetch.follow(service, directory, |event| match event {
            _ if !console::log_has_room() => {}
            RecordEvent::Newer(record) => console::log(format_args!("new record of {record}")),
            RecordEvent::Warning(fault) => console::warn(fault),
        })
    }
}

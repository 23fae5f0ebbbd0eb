//! `mctiny authority sign`.

use crate::cli::server_name::ServerName;
use crate::cli::usage::within;
use crate::console::{self, log};
use crate::error::optional;
use crate::escape::{quoted, shown};
use crate::new_file::{self, PUBLIC, parent, sync_directory, unique_draft, write_durably};
use crate::params::{self, HASH_BYTES};
use crate::record::signing::SigningKey;
use crate::record::{DEFAULT_SERVICE, Date, Record, ServiceName, SignedRecord};
use crate::text::parse_set;
use crate::{Address, Error, Params, Result, key_file};
use mctiny_core::record::{MAX_ADDRESS_BYTES, MAX_ADDRESSES, MAX_IDENTITIES};
use std::fs::{self, File};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

/// How long before its signing a record is valid. A clock that keeps local time is off by less.
const BACKDATING: u64 = Date::DAY;

#[derive(clap::Args)]
pub struct Arguments {
    /// The signing key
    key_file: PathBuf,
    /// The service's identities, each a hash or a public key's file, with the preferred one first
    #[arg(long, value_name = "HASH|FILE", required = true, num_args = 1..)]
    identity: Vec<PathBuf>,
    /// Where clients reach the service
    #[arg(long, value_name = "HOST:PORT", required = true, num_args = 1.., value_parser = parse_address)]
    address: Vec<String>,
    /// The service's name, which clients give as NAME@AUTHORITY
    #[arg(long, value_name = "NAME", default_value = DEFAULT_SERVICE)]
    service: String,
    /// The identities' parameter set [default: that of a public key's file, or else that of `master`]
    #[arg(long, value_name = "NAME", value_parser = parse_set)]
    params: Option<&'static Params>,
    /// The serial number [default: the milliseconds since 1970, and more than the record in FILE has]
    #[arg(long, value_name = "N")]
    serial: Option<u64>,
    /// For how many days it is valid
    #[arg(long, value_name = "N", default_value = "90", value_parser = within(1..=36_500_u64))]
    days: u64,
    /// When it becomes valid, as 2030-01-31, 2030-01-31T12:00:00Z or @SECONDS [default: a day ago]
    #[arg(long, value_name = "TIME")]
    not_before: Option<Date>,
    /// When it expires, in place of --days
    #[arg(long, value_name = "TIME", conflicts_with = "days")]
    not_after: Option<Date>,
    /// The file for the record, which must be new or hold an earlier record of this service
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let (key_file, out, now) = (&arguments.key_file, &arguments.out, Date::now());
    let key = SigningKey::of_file(key_file, &super::read(key_file)?)?.ok_or_else(|| {
        Error::key(key_file, "is not the signing key of an authority")
            .advise("give the file that `mctiny authority new` made")
    })?;
    let name = ServiceName::new(key.authority(), &arguments.service)?;
    let (not_before, not_after) = validity(&arguments, now)?;
    let (set, identities) = identities(&arguments.identity, arguments.params)?;
    let addresses = arguments.address.iter().map(String::as_str);
    let record = Record {
        authority: name.authority().public_key(),
        serial: serial(arguments.serial, out, &name)?,
        not_before: not_before.0,
        not_after: not_after.0,
        service: name.service(),
        set: set.unwrap_or(params::DEFAULT).name,
        identities: &identities,
        addresses: distinct(addresses, MAX_ADDRESSES, "addresses")?.into_iter().collect(),
    };
    let signed = key.sign(&record)?;
    drop(key);

    let fill = |file: &File| write_durably(file, signed.as_bytes());
    let written = unique_draft(out).and_then(|draft| new_file::replace(out, &draft, PUBLIC, fill));
    written.map_err(Error::cannot("write the record to", out))?;
    sync_directory(parent(out))?;
    log(format!("signed {}: give it to each server with `mctiny record add`", quoted(out)));
    if set.is_none() {
        log(format!("a hash does not tell its set: give --params unless that is {}", record.set));
    }
    if not_after <= now {
        console::warn("this record has expired already, so no server or client will take it");
    }
    console::print(super::describe(&signed))
}

fn validity(arguments: &Arguments, now: Date) -> Result<(Date, Date)> {
    let start = arguments.not_before.unwrap_or(now).max(now);
    let end = Date(start.0.saturating_add(arguments.days * Date::DAY));
    let (not_before, not_after) = (arguments.not_before, arguments.not_after.unwrap_or(end));
    if not_after <= not_before.unwrap_or(now) {
        let (start, end) = (not_before.unwrap_or(now), not_after);
        let fault = format_args!("a record cannot be valid from {start} until {end}");
        return Err(Error::argument(fault).advise("give a later time for --not-after"));
    }
    Ok((not_before.unwrap_or(Date(now.0.saturating_sub(BACKDATING))), not_after))
}

/// The hashes, and the set if it was given or a file tells it. All files must be of that set.
fn identities(
    given: &[PathBuf],
    mut set: Option<&'static Params>,
) -> Result<(Option<&'static Params>, Vec<[u8; HASH_BYTES]>)> {
    let hash_of = |path: &PathBuf| match ServerName::parse(path)? {
        ServerName::Hash(hash) => Ok(hash),
        ServerName::File(path) => key_file::read_public_key(path, set).map(|(found, key)| {
            set = Some(found);
            key.hash()
        }),
        ServerName::Service(_) => Err(Error::argument("an authority is not an identity")
            .advise("give --identity a hash from `mctiny identity list`")),
    };
    let hashes = given.iter().map(hash_of).collect::<Result<Vec<_>>>()?;
    Ok((set, distinct(hashes, MAX_IDENTITIES, "identities")?))
}

/// Each item once, in the order given.
fn distinct<T: PartialEq>(
    items: impl IntoIterator<Item = T>,
    most: usize,
    what: &str,
) -> Result<Vec<T>> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(&item) {
            kept.push(item);
        }
        if kept.len() > most {
            return Err(Error::argument(format_args!("a record holds at most {most} {what}")));
        }
    }
    Ok(kept)
}

/// Milliseconds keep apart two records that are signed one after the other into different files.
fn serial(given: Option<u64>, out: &Path, name: &ServiceName) -> Result<u64> {
    let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_millis().try_into().unwrap_or(u64::MAX);
    let Some(old) = replaced_serial(out, name)? else { return Ok(given.unwrap_or(now)) };
    let serial = given.unwrap_or(now.max(old.saturating_add(1)));
    (serial > old).then_some(serial).ok_or_else(|| {
        Error::file(
            out,
            format_args!("has the serial number {old}, so clients would ignore {serial}"),
        )
        .advise("give a higher one, or leave --serial out")
    })
}

/// That of the record in `out`. Nothing else is replaced: a slip of the hand must not cost the key.
fn replaced_serial(out: &Path, name: &ServiceName) -> Result<Option<u64>> {
    let advice = "choose another file for the record";
    if out.as_os_str() == "-" {
        return Err(Error::argument("a record cannot go to standard output").advise(advice));
    }
    fs::metadata(parent(out)).map_err(Error::cannot("write the record to", out))?;
    let head = optional(super::read(out)).map_err(|fault| fault.advise(advice))?;
    let Some(head) = head.filter(|head| head.length > 0) else { return Ok(None) };
    let fault = match SignedRecord::from_bytes(&head.bytes) {
        Ok(old) if old.service_name() == *name => return Ok(Some(old.record().serial)),
        Ok(old) => format!("is the record of {}", old.service_name()),
        Err(fault) => fault.to_string(),
    };
    Err(Error::file(out, format_args!("exists, and {fault}")).advise(advice))
}

/// An address that a client could reach, in the form that a record holds.
fn parse_address(given: &str) -> Result<String> {
    let address: Address = given.parse()?;
    let text = address.to_string();
    let fault = match text.parse::<SocketAddr>() {
        _ if address.port() == 0 => "has the port 0; give the one that the server listens on",
        Ok(it) if it.ip().to_canonical().is_unspecified() => {
            "names no machine; give the name or address by which clients reach the server"
        }
        _ if !text.is_ascii() => "is not ASCII; give the name in its form with xn--",
        _ if text.len() > MAX_ADDRESS_BYTES => "is too long for a record",
        _ => return Ok(text),
    };
    Err(Error::argument(format_args!("{} {fault}", shown(given))))
}

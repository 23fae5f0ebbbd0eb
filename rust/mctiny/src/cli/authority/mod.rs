//! `mctiny authority`.

mod sign;

use crate::console::{self, log};
use crate::escape::quoted;
use crate::new_file::{PRIVATE, create, parent, sync_directory, write_durably};
use crate::record::signing::SigningKey;
use crate::record::{Date, SignedRecord};
use crate::small_file::{self, Head};
use crate::{Error, Result, psk};
use mctiny_core::record::MAX_RECORD_BYTES;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a signing key, and print the string that clients take in place of a hash
    New {
        /// The file for the key, which must not exist. Keep it off the servers
        file: PathBuf,
    },
    /// Sign a record of a service's identities and addresses
    Sign(sign::Arguments),
    /// Print a key's string, or what a record says; fail if the record is not valid now
    Show {
        /// A signing key or a record
        file: PathBuf,
    },
}

pub fn run(arguments: Arguments) -> Result<()> {
    match arguments.action {
        Action::New { file } => new(&file),
        Action::Sign(arguments) => sign::run(arguments),
        Action::Show { file } => show(&file),
    }
}

fn new(path: &Path) -> Result<()> {
    if path.as_os_str() == "-" {
        let fault = Error::argument("a signing key cannot go to standard output");
        return Err(fault.advise("give a file's name"));
    }
    let key = SigningKey::generate()?;
    let file = create(path, PRIVATE).map_err(|cause| match cause.kind() {
        ErrorKind::AlreadyExists => {
            Error::file(path, "exists, and is left as it is").advise("choose another name")
        }
        _ => Error::cannot("write the key to", path)(cause),
    })?;
    let written = write_durably(&file, &key.to_file()).inspect_err(|_| drop(fs::remove_file(path)));
    written.map_err(Error::cannot("write the key to", path))?;
    sync_directory(parent(path))?;
    log(format!("made the signing key {}: keep it off the servers, with a backup", quoted(path)));
    log("clients take this string in place of a hash");
    console::print(format_args!("{}\n", key.authority()))
}

fn show(path: &Path) -> Result<()> {
    let head = read(path)?;
    if let Some(key) = SigningKey::of_file(path, &head)? {
        return console::print(format_args!("{}\n", key.authority()));
    }
    let (signed, now) = (SignedRecord::of_file(path, &head.bytes)?, Date::now());
    let record = signed.record();
    let (status, is_valid) = match now.0 {
        now if now >= record.not_after => ("expired", false),
        now if now < record.not_before => ("not valid yet", false),
        _ => ("valid", true),
    };
    console::print(format_args!("{}{:13}{status}\n", describe(&signed), "status:"))?;
    let fault = || Error::file(path, format_args!("is {status}: this machine's clock says {now}"));
    is_valid.then_some(()).ok_or_else(fault)
}

/// Reads a key or a record.
fn read(path: &Path) -> Result<Head> {
    small_file::read(path, MAX_RECORD_BYTES)
        .map_err(|fault| psk::unless_it_looks_like_a_key(path, "read the file", fault))
}

/// A line for each thing that a record says.
fn describe(signed: &SignedRecord) -> String {
    let record = signed.record();
    let mut lines = vec![
        ("service:", signed.service_name().to_string()),
        ("serial:", record.serial.to_string()),
        ("not before:", Date(record.not_before).to_string()),
        ("not after:", Date(record.not_after).to_string()),
        ("set:", record.set.into()),
    ];
    lines.extend(record.identities.iter().map(|hash| ("identity:", hex::encode(hash))));
    lines.extend(record.addresses.iter().map(|address| ("address:", address.to_string())));
    lines.iter().map(|(name, value)| format!("{name:13}{value}\n")).collect()
}

//! `mctiny record`.

use super::flags::become_owner;
use crate::console::{self, log};
use crate::escape::{quoted, shown};
use crate::new_file::{self, PUBLIC, make_directory, parent, sync_directory, write_durably};
use crate::record::{Date, Record, ServiceName, SignedRecord};
use crate::state::StateDir;
use crate::state::record_file::{outranked, require_unexpired};
use crate::state::record_files::{MAX_RECORDS, RecordFiles, crowded, list};
use crate::{Error, Result};
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Give a server a record to hand out, in place of that service's earlier ones
    Add {
        /// The state directory
        state: PathBuf,
        /// A file that `mctiny authority sign` wrote
        file: PathBuf,
    },
    /// Print the records that a server would hand out, and warn of the other files
    List {
        /// The state directory
        state: PathBuf,
    },
    /// Stop handing out a service's record
    Remove {
        /// The state directory
        state: PathBuf,
        /// The service as `list` prints it, or a file in STATE/records
        #[arg(value_name = "[SERVICE@]AUTHORITY|FILE")]
        name: PathBuf,
    },
}

pub fn run(Arguments { action }: Arguments) -> Result<()> {
    let (Action::Add { state, .. } | Action::List { state } | Action::Remove { state, .. }) =
        &action;
    let state = &StateDir::open(state)?;
    match &action {
        Action::Add { file, .. } => {
            // Root may have kept the file where the directory's owner cannot read it.
            let record = SignedRecord::read(file)?;
            become_owner(state).and_then(|_| add(&state.records(), file, &record))
        }
        Action::List { .. } => become_owner(state).and_then(|_| print(state)),
        Action::Remove { name, .. } => {
            become_owner(state).and_then(|_| remove(&state.records(), name))
        }
    }
}

fn add(folder: &Path, source: &Path, new: &SignedRecord) -> Result<()> {
    let (Record { serial, not_before, service, .. }, now) = (new.record(), Date::now());
    require_unexpired(source, new, now)?;
    let paths = list(folder, MAX_RECORDS + 1)?;
    if paths.len() > MAX_RECORDS {
        return Err(crowded(folder));
    }
    let others = records_of(&new.service_name(), &paths);
    let stands_in_the_way = |other: &SignedRecord| {
        let Record { serial: its_serial, not_before: its_start, .. } = other.record();
        other != new && (its_serial == serial || its_serial > serial && its_start <= now.0)
    };
    if let Some((_, other)) = others.iter().find(|(_, other)| stands_in_the_way(other)) {
        return Err(outranked(source, new, other));
    }
    // A record whose time has not come replaces none that clients still accept.
    let is_replaced = |old: &SignedRecord| {
        let old = old.record();
        old.serial < serial && (not_before <= now.0 || old.not_after <= now.0)
    };
    let replaced: Vec<_> = others.iter().filter(|(_, old)| is_replaced(old)).collect();
    if others.iter().all(|(_, other)| other != new) {
        if paths.len() - replaced.len() >= MAX_RECORDS {
            return Err(crowded(folder));
        }
        // With the serial number in the name, no command that runs meanwhile can overwrite a newer record.
        let name = format!("{}-{service}-{serial}", hex::encode(&new.record_name()[..8]));
        store(&folder.join(name), new)?;
    }
    replaced.into_iter().try_for_each(|(path, _)| delete(path))?;
    if now.0 < not_before {
        console::warn(format_args!("clients refuse this record until {}", Date(not_before)));
    }
    console::print(format_args!("{new}\n"))
}

fn store(path: &Path, record: &SignedRecord) -> Result<()> {
    let folder = parent(path);
    match make_directory(folder, 0o755) {
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {}
        made => made.map_err(Error::cannot("create", folder))?,
    }
    let fill = |file: &File| write_durably(file, record.as_bytes());
    let write = |draft: PathBuf| new_file::replace(path, &draft, PUBLIC, fill);
    new_file::unique_draft(path).and_then(write).map_err(Error::cannot("write", path))?;
    [folder, parent(folder)].into_iter().try_for_each(sync_directory)
}

fn print(state: &StateDir) -> Result<()> {
    let now = Date::now();
    let mut files = RecordFiles::load(state, now);
    let mut served = Vec::from_iter(files.served().iter());
    served.sort_by_cached_key(|record| record.service_name());
    served.iter().try_for_each(|record| console::print(format_args!("{record}\n")))?;
    files.new_warnings(usize::MAX, now).into_iter().for_each(console::warn);
    Ok(())
}

fn remove(folder: &Path, name: &Path) -> Result<()> {
    let mut paths = list(folder, usize::MAX)?;
    let is_in_folder = name.parent() == Some(Path::new(""))
        || parent(name).canonicalize().ok() == folder.canonicalize().ok();
    let is_named = |path: &PathBuf| is_in_folder && path.file_name() == name.file_name();
    match name.to_str().filter(|text| ServiceName::is_meant_by(text)) {
        Some(text) if !paths.iter().any(is_named) => {
            paths = records_of(&text.parse()?, &paths).into_iter().map(|(path, _)| path).collect();
        }
        _ => paths.retain(is_named),
    }
    if paths.is_empty() {
        let name = shown(&name.to_string_lossy());
        return Err(Error::file(folder, format_args!("has no record or file {name}"))
            .advise("give a name that `mctiny record list` prints"));
    }
    paths.iter().try_for_each(|path| delete(path))?;
    sync_directory(folder)
}

/// Those of the files that hold a record of this service, whatever its times.
fn records_of(service: &ServiceName, paths: &[PathBuf]) -> Vec<(PathBuf, SignedRecord)> {
    let read = |path: &PathBuf| {
        let record = SignedRecord::read(path).ok()?;
        (record.service_name() == *service).then(|| (path.clone(), record))
    };
    paths.iter().filter_map(read).collect()
}

fn delete(path: &Path) -> Result<()> {
    crate::error::optional(fs::remove_file(path).map_err(Error::cannot("remove", path)))?;
    log(format_args!("removed {}", quoted(path)));
    Ok(())
}

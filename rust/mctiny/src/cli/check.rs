//! `mctiny check`.

use super::flags::KeyFlags;
use crate::escape::quoted;
use crate::record::Date;
use crate::server::inspection::Inspection;
use crate::state::StateDir;
use crate::state::cookie_files::Caller;
use crate::state::cookie_folder::{linked_folder, on_disk, strays};
use crate::state::count::Count;
use crate::state::record_files::RecordFiles;
use crate::state::retired::Retired;
use crate::state::schedule::stale_warning;
use crate::{Backend, Error, Result, console};
use std::path::PathBuf;
use std::time::SystemTime;

#[derive(clap::Args)]
pub struct Arguments {
    /// The state directory
    state: PathBuf,
    #[command(flatten)]
    pub keys: KeyFlags,
}

pub fn run(Arguments { state, keys }: Arguments, backend: Backend) -> Result<()> {
    let directory = StateDir::open(&state)?;
    let (options, user) = keys.load(&directory, backend)?;
    let Inspection { mut store, identities, clients, faults, warnings, mut remarks } =
        *Inspection::of(&directory, &options)?;
    let (files, mut lines) = (store.read(), vec![("user", user.to_string())]);
    if let Some(identities) = identities.params().map(|params| identities.keys(params)) {
        lines.push(("set", identities.params().name.to_owned()));
        lines.extend(identities.list().iter().map(|it| ("identity", it.to_string())));
    }
    lines.push(("rotation", store.rotation().to_string()));
    let count = store.settings.map(|_| Count::read(&directory));
    lines.extend(count.iter().flatten().map(|count| ("rotations", count.number.to_string())));
    lines.push(("cookie keys", files.keys.iter().flatten().count().to_string()));
    if let Ok(current) = &files.current {
        let (slot, age) = (current.key.slot(), current.written.elapsed().unwrap_or_default());
        lines.push(("current key", format!("slot {slot}, {} s old", age.as_secs())));
        remarks.extend(identities.params().and_then(|params| stale_warning(age, params)));
        // A takeover would bear with a chain that is behind the clock.
        store.caller = Caller::Command;
        remarks.extend(store.due(&files, SystemTime::now()).err().or(store.warnings.pop()));
    }
    lines.extend(linked_folder(&directory).map(|folder| ("kept in", quoted(folder))));
    match clients.map_or(Ok(Vec::new()), |it| it.clients().few_names()) {
        Ok(names) => lines.extend(names.into_iter().map(|name| ("client", name))),
        Err(count) => lines.push(("clients", count.to_string())),
    }
    let mut records = RecordFiles::load(&directory, Date::now());
    lines.extend(records.served().iter().map(|record| ("record", record.to_string())));
    remarks.extend(records.new_warnings(usize::MAX, Date::now()));
    remarks.extend(store.unwanted_chain(&files).into_iter().chain(Retired::read(&directory).err()));
    remarks
        .extend(strays(&directory).chain(on_disk(&directory)).chain(count.and_then(Result::err)));
    lines.extend(warnings.iter().chain(&remarks).map(|warning| ("warning", warning.to_string())));
    lines.extend(faults.iter().map(|fault| ("FAULT", fault.to_string())));
    for (name, value) in lines {
        console::print(format_args!("{:13}{value}\n", format!("{name}:")))?;
    }
    let refusal =
        |fault: Error| fault.within(format_args!("a server would refuse {}", quoted(state)));
    faults.into_iter().next().map(refusal).map_or(Ok(()), Err)
}

//! Whether a server can start on its keys. `mctiny check` gets the same verdict from here.

use super::Options;
use super::client_files::ClientFiles;
use crate::state::{self, IdentityFiles, Report, Settings, StateDir};
use crate::{Error, Result, memory};
use std::net::SocketAddr;

/// Checks every key that a server with these options would read, and changes nothing.
/// [`Server::new`](super::Server::new) fails on the report's first fault. This fails only if the
/// settings cannot be read.
pub fn check(state: &StateDir, options: &Options) -> Result<Report> {
    Inspection::of(state, options).map(|inspection| inspection.report)
}

/// A report, and the files that it is of.
pub struct Inspection {
    pub report: Report,
    pub settings: Option<Settings>,
    pub identities: IdentityFiles,
    pub clients: Option<ClientFiles>,
}

impl Inspection {
    pub fn of(state: &StateDir, options: &Options) -> Result<Inspection> {
        if options.psk.is_some() && options.psk_dir.is_some() {
            return Err(Error::argument(
                "a server has one pre-shared key or a directory of them, not both",
            ));
        }
        let settings = Settings::read(state)?;
        let (mut report, identities) = memory::erased_after(|| {
            state::inspect(state, settings, options.backend, options.rotate)
        })?;
        let follow = |folder| ClientFiles::new(folder, options.backend);
        let mut clients = options.psk_dir.as_deref().map(follow).transpose()?;
        if let Some(clients) = &mut clients {
            memory::erased_after(|| clients.reload());
            let fault = clients.reason_not_to_start();
            report
                .warnings
                .extend(clients.warnings().into_iter().filter(|it| Some(it) != fault.as_ref()));
            report.faults.extend(fault);
            report.clients = Some(clients.names());
        }
        Ok(Inspection { report, settings, identities, clients })
    }
}

/// The hash of an identity is in every query 0, and is all that a client without a pre-shared key needs.
pub fn require_guarded_back_end(addresses: &[SocketAddr], options: &Options) -> Result<()> {
    let is_guarded = options.psk.is_some() || options.psk_dir.is_some();
    let is_open = !options.forward.is_empty() && !is_guarded && !options.allow_anyone;
    match addresses.iter().find(|address| is_open && !address.ip().is_loopback()) {
        Some(address) => Err(Error::argument(format_args!(
            "forwarding from {} without a pre-shared key would open the back end to anyone who has \
             seen one packet",
            address.ip()
        ))
        .advise(
            "give --psk or --psk-dir, or --allow-anyone if the back end is meant to be public",
        )),
        None => Ok(()),
    }
}

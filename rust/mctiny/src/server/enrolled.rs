//! A state directory with `secret/peers` is for the devices that are enrolled there, and no one else.

use super::Options;
use super::client_files::ClientFiles;
use super::clients::MAX_CLIENTS;
use super::event::Event;
use super::shared::Context;
use crate::peers::Peers;
use crate::state::StateDir;
use crate::{Backend, Error, Result};
use std::path::Path;

impl Options {
    /// Takes the enrolled devices of `state` for [`Options::psk_dir`], unless these options name keys
    /// of their own. It fails if those would leave an enrolled device out.
    pub(crate) fn with_enrolled(mut self, state: &StateDir) -> Result<Options> {
        let peers = Peers::of(state);
        if self.psk.is_none() && self.psk_dir.is_none() {
            self.psk_dir = peers.exists().then(|| peers.folder().into());
        }
        let has_keys = self.psk.is_some() || self.psk_dir.is_some();
        left_out(&peers, self.psk_dir.as_deref()).filter(|_| has_keys).map_or(Ok(self), Err)
    }
}

/// The fault of a server that has one pre-shared key or the folder `served`, beside enrolled devices.
fn left_out(peers: &Peers, served: Option<&Path>) -> Option<Error> {
    (!served.is_some_and(|folder| peers.is_at(folder)) && peers.has_any()).then(|| {
        let flag = if served.is_some() { "--psk-dir" } else { "--psk" };
        let fault = format_args!("holds enrolled devices, which a server with {flag} leaves out");
        Error::file(peers.folder(), fault).advise(format_args!(
            "start it without {flag}, or revoke them with `mctiny peer remove`"
        ))
    })
}

/// Looks out for the first device that is enrolled under a running server.
pub struct Enrolled {
    peers: Peers,
    backend: Backend,
    has_psk: bool,
    told: Vec<Error>,
}

impl Enrolled {
    pub fn new(state: &StateDir, options: &Options) -> Enrolled {
        let (backend, has_psk) = (options.backend, options.psk.is_some());
        Enrolled { peers: Peers::of(state), backend, has_psk, told: Vec::new() }
    }

    /// Gives a server that serves anyone its `clients`. One with other keys is warned.
    pub fn follow(&mut self, clients: &mut Option<Box<ClientFiles>>, context: &Context) {
        let served = clients.as_ref().map(|it| &*it.clients().files.folder);
        let fault = if self.has_psk || served.is_some() {
            left_out(&self.peers, served).map(|it| it.note("until then, it will not start again"))
        } else if self.peers.exists() {
            let files = ClientFiles::unwatched(self.peers.folder(), self.backend, MAX_CLIENTS);
            let serve = |files: ClientFiles| {
                context.shared.clients.set(Some(files.clients().clone()));
                *clients = Some(Box::new(files));
                (context.report)(Event::OnlyEnrolled);
            };
            files.map(serve).err()
        } else {
            None
        };
        context.warn_of_new(&mut self.told, Vec::from_iter(fault));
    }
}

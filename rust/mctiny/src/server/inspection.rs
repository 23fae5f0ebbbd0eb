//! Looking a server's keys over, without changing them. A starting server and `mctiny check` get the
//! same verdict from here.

use super::Options;
use super::client_files::ClientFiles;
use super::clients::MAX_CLIENTS;
use crate::peers::Peers;
use crate::state::cookie_files::{Caller, CookieFiles, CookieStore};
use crate::state::cookie_folder::FolderStatus;
use crate::state::identity_files::IdentityFiles;
use crate::state::{Settings, StateDir};
use crate::{Error, Result, memory};

/// The files that a server goes on with, and what is wrong with them.
pub struct Inspection {
    pub store: CookieStore,
    pub identities: IdentityFiles,
    pub clients: Option<Box<ClientFiles>>,
    /// What a server refuses to start on.
    pub faults: Vec<Error>,
    /// What it warns of as it starts.
    pub warnings: Vec<Error>,
    /// What it mends by itself, or leaves to its operator.
    pub remarks: Vec<Error>,
}

impl Inspection {
    /// Checks every key that a server with these options would read. It fails only if the options
    /// conflict, or the settings cannot be read.
    pub fn of(state: &StateDir, options: &Options) -> Result<Box<Inspection>> {
        if options.psk.is_some() && options.psk_dir.is_some() {
            let fault = "a server has one pre-shared key or a directory of them, not both";
            return Err(Error::argument(fault));
        }
        let settings = Settings::read(state)?;
        let caller = if options.rotate { Caller::Server } else { Caller::Takeover };
        let follow = |folder| ClientFiles::new(folder, options.backend, MAX_CLIENTS).map(Box::new);
        let mut inspection = Box::new(Inspection {
            store: CookieStore::new(state, settings, options.backend, caller)?,
            identities: IdentityFiles::new(state, settings.map(|it| it.params), options.backend),
            clients: options.psk_dir.as_deref().map(follow).transpose()?,
            faults: Vec::new(),
            warnings: Vec::new(),
            remarks: Vec::new(),
        });
        for check in [Self::check_identities, Self::check_cookie_keys, Self::check_clients] {
            memory::erased_after(|| check(&mut inspection));
        }
        Ok(inspection)
    }

    fn check_identities(&mut self) {
        let listed = self.identities.scan();
        self.identities.load_changed(&mut |warning| self.warnings.push(warning));
        self.faults = listed.map_or_else(|it| vec![it], |()| self.identities.faults().collect());
        self.warnings.extend(self.identities.orphans());
    }

    fn check_cookie_keys(&mut self) {
        let (status, files) = (FolderStatus::of(&self.store.state), self.store.read());
        // A reboot takes a tmpfs away, and a kill can leave the first key without `latest`.
        let starts_anew = !self.store.is_chain() && (files.latest_is_missing() || files.is_foreign);
        let CookieFiles { current, faults, .. } = files;
        self.faults.extend(current.err().filter(|_| !starts_anew).into_iter().chain(faults));
        match status.require_writable(&self.store.state) {
            Err(it) if starts_anew || self.store.caller == Caller::Server => self.faults.push(it),
            Err(it) => self.remarks.push(it.note("a server can only follow these cookie keys")),
            Ok(()) => {}
        }
        if let (FolderStatus::Foreign { fault, .. }, true) = (status, self.faults.is_empty()) {
            self.remarks.push(fault.note("a server will keep its cookie keys in a new folder"));
        }
    }

    fn check_clients(&mut self) {
        let Some(clients) = &mut self.clients else { return };
        clients.load();
        let fault = clients.reason_not_to_start();
        self.warnings
            .extend(clients.warnings().into_iter().filter(|it| Some(it) != fault.as_ref()));
        let peers = Peers::of(&self.store.state);
        if fault.is_none() && peers.is_at(&clients.clients().files.folder) && !peers.has_any() {
            let fault = Error::file(peers.folder(), "holds no device, so no client is served");
            self.warnings.push(fault.advise("enrol one with `mctiny peer add`"));
        }
        self.faults.extend(fault);
    }
}

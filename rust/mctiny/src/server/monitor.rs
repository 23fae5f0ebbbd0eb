//! The server's slower duties: following the identities and the clients' keys, the metrics, and the alarms.

use super::client_files::ClientFiles;
use super::clients::Clients;
use super::enrolled::Enrolled;
use super::event::Event;
use super::metrics::{self, MetricsFile};
use super::records::RecordFollower;
use super::shared::Context;
use super::status::Answerer;
use super::time::{Every, TICK};
use crate::state::identity_files::IdentityFiles;
use crate::state::schedule::stale_warning;
use crate::{Error, Params, memory};
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

const IDENTITIES_INTERVAL: Duration = Duration::from_millis(500);
const METRICS_INTERVAL: Duration = Duration::from_secs(5);
/// An alarm is repeated this often while its cause lasts.
const ALARM_INTERVAL: Duration = Duration::from_secs(60);

pub struct Monitor {
    params: &'static Params,
    files: IdentityFiles,
    clients: Option<Box<ClientFiles>>,
    enrolled: Enrolled,
    records: RecordFollower,
    metrics: Option<MetricsFile>,
    pub status: Option<Answerer>,
    identities_timer: Every,
    metrics_timer: Every,
    stale_timer: Every,
    swap_timer: Every,
    identity_faults: Vec<Error>,
    client_warnings: Vec<Error>,
    metrics_faults: Vec<Error>,
}

impl Monitor {
    pub fn new(
        files: IdentityFiles,
        clients: Option<Box<ClientFiles>>,
        enrolled: Enrolled,
        records: RecordFollower,
        metrics: Option<MetricsFile>,
        params: &'static Params,
    ) -> Monitor {
        Monitor {
            // The server has told of these as it started.
            client_warnings: clients.as_deref().map(ClientFiles::warnings).unwrap_or_default(),
            params,
            files,
            clients,
            enrolled,
            records,
            metrics,
            status: None,
            identities_timer: Every::new(IDENTITIES_INTERVAL),
            metrics_timer: Every::new(METRICS_INTERVAL),
            stale_timer: Every::new(ALARM_INTERVAL),
            swap_timer: Every::new(ALARM_INTERVAL),
            identity_faults: Vec::new(),
            metrics_faults: Vec::new(),
        }
    }

    pub fn step(&mut self, context: &Context) {
        let stale = context.shared.key_age().and_then(|age| stale_warning(age, self.params));
        if let Some(warning) = stale.filter(|_| self.stale_timer.is_due()) {
            context.warn(&warning);
        }
        if let Some(warning) = memory::swap_warning().filter(|_| self.swap_timer.is_due()) {
            context.warn(&warning);
        }
        if self.metrics_timer.is_due() {
            self.write_metrics(context);
        }
        let is_behind = self.clients.as_deref().is_some_and(ClientFiles::is_behind);
        let rest = if is_behind || self.records.is_behind() { Duration::ZERO } else { TICK };
        match &mut self.status {
            Some(status) => status.attend(context.shared, rest),
            None => thread::sleep(rest),
        }
        self.enrolled.follow(&mut self.clients, context);
        if self.clients.is_some() {
            memory::erased_after(|| self.follow_clients(context));
        }
        self.records.step(context);
        if self.identities_timer.is_due() {
            memory::erased_after(|| self.follow_identities(context));
        }
    }

    pub fn write_metrics(&mut self, context: &Context) {
        let Some(file) = &self.metrics else { return };
        let faults = self.identity_faults.len()
            + self.clients.as_ref().map_or(0, |clients| clients.fault_count())
            + context.shared.cookie_faults.load(Relaxed);
        let (shared, identities) = (context.shared, context.shared.identities.get().list().len());
        let tunnels = shared.tunnels.as_ref().map(|it| it.counts()).unwrap_or_default();
        let text = metrics::render(&shared.counters, shared.key_age(), identities, faults, tunnels);
        let written = file.write(&(text + &self.records.metrics()));
        context.warn_of_new(&mut self.metrics_faults, Vec::from_iter(written.err()));
    }

    fn follow_clients(&mut self, context: &Context) {
        let Some(files) = &mut self.clients else { return };
        let publish = |clients: &Clients| context.shared.clients.set(Some(clients.clone()));
        if files.reload(publish, context.report) {
            context.warn_of_new(&mut self.client_warnings, files.warnings());
        }
    }

    /// A removal takes effect before the check of a new key, which takes a key generation.
    fn follow_identities(&mut self, context: &Context) {
        let listed = self.files.scan();
        self.publish(context);
        self.files.load_changed(&mut |warning| context.warn(&warning));
        self.publish(context);
        let faults = listed.err().into_iter().chain(self.files.faults()).collect();
        context.warn_of_new(&mut self.identity_faults, faults);
    }

    fn publish(&self, context: &Context) {
        let (published, keys) = (&context.shared.identities, self.files.keys(self.params));
        if published.get().is_same_as(&keys) {
            return;
        }
        let (old, new) = (published.get().list(), keys.list());
        published.set(keys);
        let removed =
            old.iter().filter(|it| !new.contains(it)).map(|it| Event::IdentityRemoved(&it.hash));
        let added = new.iter().filter(|it| !old.contains(it)).map(|&it| Event::IdentityAdded(it));
        removed.chain(added).for_each(context.report);
    }
}

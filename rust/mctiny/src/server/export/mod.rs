//! A server's exported keys, as its workers see them. They keep the challenges and queue the keys, and
//! a thread of its own, the exporter, does all that can be slow.

// Some of this has no reader but WireGuard.
#![cfg_attr(not(target_os = "linux"), allow(dead_code))]

mod exporter;
mod folder;
mod queue;
mod roster;
mod store;
#[cfg(feature = "cli")]
#[cfg_attr(not(target_os = "linux"), path = "no_wireguard.rs")]
mod wireguard;

pub use exporter::Exporter;

use super::batch::Batch;
use crate::system_clock;
use crate::{Backend, Error, ErrorKind, Result, random};
use mctiny_core::client_keys::Blinding;
use mctiny_core::export::{Challenges, Message, Reply, Status, exported_key};
use mctiny_core::kernels::Hasher;
use mctiny_core::server::Request;
use mctiny_core::session::Answer;
use queue::{Exported, Queue};
use std::net::IpAddr;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// The most clients with an open challenge, and the most with a key that waits to be stored.
const MAX_UNDER_WAY: usize = 4096;

pub struct Exports {
    tables: Mutex<Tables>,
    has_key: Condvar,
    blinding: Blinding,
}

/// They have one lock, so that keys are queued in the order in which their challenges were consumed.
struct Tables {
    challenges: Challenges,
    queue: Queue,
    hasher: Hasher,
}

/// Replies to an export's message in a request that is authentic and fresh.
pub fn answer(batch: &Batch, place: usize, request: Request) {
    let Some(message) = Message::parse(request.message) else { return };
    let shared = batch.context.shared;
    let reply = match shared.exports.as_ref().zip(batch.clients.as_ref()) {
        None => Ok(Status::NotOffered.into()),
        Some((exports, files)) => {
            let name = files.names.get(request.client);
            let version = files.version_read(request.client);
            match roster::mark_of(shared, exports.blinding, name, version) {
                Some(mark) => exports.reply(name, mark, batch.routes[place].source(), &message),
                // The client's key has changed just now.
                None => Ok(Status::Unable.into()),
            }
        }
    };
    let reply = reply.unwrap_or_else(|fault| {
        batch.context.warn(&fault);
        Status::Unable.into()
    });
    request.reply(Answer::Message(reply.write().expose()));
}

impl Exports {
    fn new(backend: Backend) -> Result<Exports> {
        let (challenges, queue) = (Challenges::new(MAX_UNDER_WAY), Queue::new(MAX_UNDER_WAY));
        Ok(Exports {
            tables: Mutex::new(Tables { challenges, queue, hasher: Hasher::new(backend)? }),
            has_key: Condvar::new(),
            blinding: Blinding::new(random::secret()?.expose()),
        })
    }

    fn tables(&self) -> MutexGuard<'_, Tables> {
        self.tables.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn reply(&self, client: &str, mark: u64, source: IpAddr, message: &Message) -> Result<Reply> {
        let no_room = |what| {
            let fault = format_args!("refused a key to {client}: {MAX_UNDER_WAY} others {what}");
            Err(Error::of(ErrorKind::OutOfResources, fault))
        };
        let fresh = random::secret()?;
        let Tables { challenges, queue, hasher } = &mut *self.tables();
        let now = system_clock::steady();
        match message {
            Message::Ask if queue.cannot_store(client) => Ok(Status::Unable.into()),
            Message::Ask if !challenges.open(now, client, &fresh) => no_room("have a challenge"),
            Message::Ask => Ok(Reply { status: Status::Done, challenge: fresh }),
            Message::Confirm { challenge, .. } if !challenges.consume(now, client, challenge) => {
                Ok(Status::Unknown.into())
            }
            Message::Confirm { .. } if queue.cannot_store(client) => Ok(Status::Unable.into()),
            Message::Confirm { challenge, share, life } => {
                let (key, life) =
                    (exported_key(hasher, challenge, share), Duration::from_secs((*life).into()));
                let client = client.into();
                if !queue.push(Box::new(Exported { client, mark, source, key, since: now, life })) {
                    return no_room("wait to be stored");
                }
                self.has_key.notify_one();
                Ok(Status::Done.into())
            }
        }
    }

    /// The key that has waited longest, or one that comes within `patience`.
    fn take(&self, patience: Duration) -> Option<Box<Exported>> {
        let waited =
            self.has_key.wait_timeout_while(self.tables(), patience, |it| it.queue.is_empty());
        waited.unwrap_or_else(PoisonError::into_inner).0.queue.pop()
    }
}

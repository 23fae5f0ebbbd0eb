//! Exporting a key that the server gets too.

use super::driver::Driver;
use crate::{Backend, Error, ErrorKind, Key, Result, memory, random};
use mctiny_core::client::Event;
use mctiny_core::export::{Attempt, REPLY_BYTES, Refusal, Step};
use mctiny_core::kernels::Hasher;
use mctiny_core::session::EXPORT_ID;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use zeroize::Zeroizing;

/// Asks and confirms. `request` sends a message under [`EXPORT_ID`], and waits for its reply.
pub(super) fn export(
    life: u32,
    backend: Backend,
    mut request: impl FnMut(Zeroizing<Vec<u8>>) -> Result<Vec<u8>>,
) -> Result<Box<Key>> {
    let (mut attempt, mut hasher) = (Box::new(Attempt::new(life)), Hasher::new(backend)?);
    loop {
        let message = memory::erased_after(|| attempt.message().write());
        let reply = request(message).map(Zeroizing::new);
        let step = || {
            let bytes = reply.as_ref().ok().map(|bytes| &bytes[..]);
            match attempt.on_reply(&mut hasher, bytes, random::secret()?) {
                Step::Send => Ok(None),
                Step::Key(key) => Ok(Some(Box::new(key))),
                Step::Refused(refusal) => Err(explain(refusal, reply.as_ref().err())),
            }
        };
        if let Some(key) = memory::erased_after(step)? {
            return Ok(key);
        }
    }
}

fn explain(refusal: Refusal, failure: Option<&Error>) -> Error {
    match (refusal, failure) {
        (_, Some(failure)) if failure.kind() != ErrorKind::NoReply => failure.clone(),
        (Refusal::Unknown, _) => {
            Error::of(ErrorKind::Unconfirmed, "the server knew none of the challenges that it gave")
                .advise("check that no other client has this pre-shared key, and that a balancer keeps a client on one replica")
        }
        (Refusal::Unable, _) => Error::new("the server cannot store this client's key just now")
            .advise("its log says why"),
        (Refusal::NotOffered | Refusal::Unanswered, _) => Error::new("the server exports no keys")
            .advise("start it with --key-dir or --wireguard"),
    }
}

impl Driver<()> {
    /// Makes an exchange, and exports a key in its session. It gives up once `stop` is set. Beside the
    /// key it returns when its confirmation left, on the [steady clock](crate::system_clock::steady).
    pub fn export(
        &mut self,
        life: u32,
        stop: &AtomicBool,
        warn: fn(Error),
    ) -> Result<(Box<Key>, Duration)> {
        let next = |driver: &mut Driver<()>| match stop.load(Relaxed) {
            true => Err(Error::new("stopped")),
            false => driver.turn(&[], warn),
        };
        while !matches!(next(self)?, Some(Event::Connected(..))) {}
        let (backend, mut sent) = (self.target.backend, Duration::ZERO);
        let key = export(life, backend, |message| {
            sent = crate::system_clock::steady();
            self.send((), EXPORT_ID, message, Some(REPLY_BYTES));
            loop {
                // An exchange that fails meanwhile leaves the message under way, and its reply must not
                // be taken for the next one's.
                match next(self) {
                    Ok(Some(Event::Reply((), reply))) => return Ok(reply?),
                    Err(fault) if stop.load(Relaxed) => return Err(fault),
                    _ => {}
                }
            }
        })?;
        Ok((key, sent))
    }
}

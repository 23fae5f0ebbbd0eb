//! The type of failures.

use crate::text::{Escaped, quoted};
use mctiny_core::kernels::Unavailable;
use std::path::Path;
use std::{fmt, io};

/// The result of anything that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, told for the person who can mend it: the file or value, the cause, and the way
/// out. It displays as one line without control characters, whatever went into it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    message: String,
    io_kind: Option<io::ErrorKind>,
    cause: Cause,
}

/// The causes that are dealt with alike, whatever was being done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Cause {
    Other,
    /// A file's owner or mode.
    Rights,
    /// The process is out of descriptors or memory.
    Shortage,
    /// A name, a path or a peer.
    Network,
}

impl Error {
    /// A failure with this message.
    pub fn new(message: impl fmt::Display) -> Error {
        let message = Escaped(&message.to_string()).to_string();
        Error { message, io_kind: None, cause: Cause::Other }
    }

    /// A fault of a file. `fault` continues the sentence that its name begins: "is empty".
    pub fn file(path: &Path, fault: impl fmt::Display) -> Error {
        Error::new(format_args!("{} {fault}", quoted(path)))
    }

    /// A refusal by the operating system. `action` follows the word "cannot".
    pub fn io(action: impl fmt::Display, cause: impl Into<io::Error>) -> Error {
        let cause = cause.into();
        let error = Error {
            io_kind: Some(cause.kind()),
            ..Error::new(format_args!("cannot {action}: {cause}"))
        };
        let advice = match cause.raw_os_error() {
            Some(libc::EMFILE) => "raise the limit on open files (`ulimit -n`)",
            Some(libc::ENFILE) => "raise the system's limit on open files",
            Some(libc::ENOMEM) => "give this process more memory",
            _ => return error,
        };
        Error { cause: Cause::Shortage, ..error.note(advice) }
    }

    /// For `map_err`: the operating system refused to do `verb` to `path`.
    pub fn cannot<E: Into<io::Error>>(verb: &str, path: &Path) -> impl FnOnce(E) -> Error {
        move |cause| match Error::io(format_args!("{verb} {}", quoted(path)), cause) {
            error if error.io_kind == Some(io::ErrorKind::PermissionDenied) => {
                error.of_rights(format_args!(
                    "this runs as user {}, so check the owner and the mode of that and of the \
                     folders above it (`chown`, `chmod`)",
                    rustix::process::geteuid().as_raw()
                ))
            }
            error => error,
        }
    }

    /// Adds the way out, unless the cause is one of rights or resources. That has its own already,
    /// and says nothing against a file's content.
    pub fn advise(self, advice: impl fmt::Display) -> Error {
        match self.cause {
            Cause::Rights | Cause::Shortage => self,
            Cause::Other | Cause::Network => self.note(advice),
        }
    }

    /// Adds what holds whatever the cause was.
    pub fn note(self, note: impl fmt::Display) -> Error {
        Error { message: Error::new(format_args!("{self}; {note}")).message, ..self }
    }

    /// Whether the same call may succeed later, with nothing changed on this machine: the server, or
    /// its name, may not be there yet.
    pub fn may_pass(&self) -> bool {
        matches!(self.cause, Cause::Shortage | Cause::Network)
    }

    /// Lays it to a file's owner or mode, which `advice` says how to mend.
    pub(crate) fn of_rights(self, advice: impl fmt::Display) -> Error {
        Error { cause: Cause::Rights, ..self.note(advice) }
    }

    /// Lays it to the network, unless it has a cause already.
    pub(crate) fn of_network(self) -> Error {
        if self.cause == Cause::Other { Error { cause: Cause::Network, ..self } } else { self }
    }

    pub(crate) fn is_of_rights(&self) -> bool {
        self.cause == Cause::Rights
    }

    pub(crate) fn is_shortage(&self) -> bool {
        self.cause == Cause::Shortage
    }

    /// What the operating system said, if the failure came from there.
    pub fn io_kind(&self) -> Option<io::ErrorKind> {
        self.io_kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<Unavailable> for Error {
    fn from(cause: Unavailable) -> Error {
        Error::new(cause)
    }
}

/// Makes a file's absence no failure.
pub(crate) fn optional<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.io_kind == Some(io::ErrorKind::NotFound) => Ok(None),
        other => other.map(Some),
    }
}

//! The type of failures.

use crate::escape::{Escaped, quoted};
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
    kind: ErrorKind,
}

/// What a program can tell failures apart by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The server did not answer in time.
    Timeout,
    /// The server's name is not known, no path leads to it, or what answers there is of no use.
    Unreachable,
    /// The server's application got the message, and gave no reply.
    NoReply,
    /// The server's application got the message, but its reply was lost, and the server holds it no more.
    ReplyLost,
    /// The server's application may have got the message, and the client cannot find out. It was not
    /// repeated, since that could have delivered it twice.
    Unconfirmed,
    /// The reply did not fit the room that the request left for it.
    ReplyTooLong {
        /// The reply's bytes.
        length: usize,
    },
    /// The message, or the room for its reply, does not fit a request. Nothing was sent.
    MessageTooLong {
        /// The most bytes that fit.
        limit: usize,
    },
    /// A key is malformed, damaged, or not the one that was named.
    BadKey,
    /// Another file or folder is not what it must be.
    BadFile,
    /// An argument or an option is invalid, alone or beside another.
    BadArgument,
    /// A file's owner or mode allows too little, or too much.
    Permission,
    /// The process is out of descriptors or memory, or a connection has so many messages under way
    /// that this one was not sent.
    OutOfResources,
    /// The operating system refused for another reason, which [`Error::io_kind`] may give.
    Io,
    /// None of the above.
    Other,
}

impl Error {
    /// A failure of this kind.
    pub fn of(kind: ErrorKind, message: impl fmt::Display) -> Error {
        Error::saying(kind, &message)
    }

    /// Hundreds of places make an error, and share this one copy.
    #[cold]
    #[inline(never)]
    fn saying(kind: ErrorKind, message: &dyn fmt::Display) -> Error {
        Error { message: Escaped(&message.to_string()).to_string(), kind, io_kind: None }
    }

    /// A failure of the kind [`ErrorKind::Other`].
    pub fn new(message: impl fmt::Display) -> Error {
        Error::of(ErrorKind::Other, message)
    }

    /// A fault of an argument or an option.
    pub fn argument(message: impl fmt::Display) -> Error {
        Error::of(ErrorKind::BadArgument, message)
    }

    /// A fault of a file. `fault` continues the sentence that its name begins: "is empty".
    pub fn file(path: &Path, fault: impl fmt::Display) -> Error {
        Error::of(ErrorKind::BadFile, format_args!("{} {fault}", quoted(path)))
    }

    /// The same for a file that should hold a key.
    pub(crate) fn key(path: &Path, fault: impl fmt::Display) -> Error {
        Error::file(path, fault).with_kind(ErrorKind::BadKey)
    }

    /// A refusal by the operating system. `action` follows the word "cannot".
    pub fn io(action: impl fmt::Display, cause: impl Into<io::Error>) -> Error {
        Error::refused(&action, cause.into())
    }

    #[cold]
    #[inline(never)]
    fn refused(action: &dyn fmt::Display, cause: io::Error) -> Error {
        let error = Error {
            io_kind: Some(cause.kind()),
            ..Error::of(ErrorKind::Io, format_args!("cannot {action}: {cause}"))
        };
        let advice = match cause.raw_os_error() {
            Some(libc::EMFILE) => "raise the limit on open files (`ulimit -n`)",
            Some(libc::ENFILE) => "raise the system's limit on open files",
            Some(libc::ENOMEM) => "give this process more memory",
            _ => return error,
        };
        Error { kind: ErrorKind::OutOfResources, ..error.note(advice) }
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
        if self.is_local() { self } else { self.note(advice) }
    }

    /// Adds what holds whatever the cause was.
    pub fn note(self, note: impl fmt::Display) -> Error {
        Error { message: Error::new(format_args!("{self}; {note}")).message, ..self }
    }

    /// Whether a client may get past it by waiting: the server, or its name, may not be there yet.
    pub(crate) fn may_pass(&self) -> bool {
        matches!(self.kind, ErrorKind::OutOfResources | ErrorKind::Timeout | ErrorKind::Unreachable)
    }

    /// What kind of failure this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Gives it another kind, unless the cause is one of rights or resources.
    pub(crate) fn with_kind(self, kind: ErrorKind) -> Error {
        if self.is_local() { self } else { Error { kind, ..self } }
    }

    /// Lays it to a file's owner or mode, which `advice` says how to mend.
    pub(crate) fn of_rights(self, advice: impl fmt::Display) -> Error {
        Error { kind: ErrorKind::Permission, ..self.note(advice) }
    }

    /// Lays it to the network, unless it has a cause already.
    pub(crate) fn of_network(self) -> Error {
        if self.may_pass() { self } else { self.with_kind(ErrorKind::Unreachable) }
    }

    /// Puts `context` before the message.
    pub(crate) fn within(self, context: impl fmt::Display) -> Error {
        Error { message: Error::new(format_args!("{context}: {self}")).message, ..self }
    }

    fn is_local(&self) -> bool {
        matches!(self.kind, ErrorKind::Permission | ErrorKind::OutOfResources)
    }

    pub(crate) fn is_shortage(&self) -> bool {
        self.kind == ErrorKind::OutOfResources
    }

    pub(crate) fn is_not_found(&self) -> bool {
        self.io_kind == Some(io::ErrorKind::NotFound)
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
        Error::argument(cause)
    }
}

/// Makes a file's absence no failure.
pub(crate) fn optional<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.is_not_found() => Ok(None),
        other => other.map(Some),
    }
}

#[test]
fn a_shortage_or_a_timeout_keeps_its_kind_on_the_network() {
    let shortage = Error::io("open it", rustix::io::Errno::MFILE).of_network().advise("wait");
    assert_eq!(shortage.kind(), ErrorKind::OutOfResources);
    assert_eq!(Error::of(ErrorKind::Timeout, "late").of_network().kind(), ErrorKind::Timeout);
}

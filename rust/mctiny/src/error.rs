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
}

impl Error {
    /// A failure with this message.
    pub fn new(message: impl fmt::Display) -> Error {
        Error { message: Escaped(&message.to_string()).to_string(), io_kind: None }
    }

    /// A fault of a file. `fault` continues the sentence that its name begins: "is empty".
    pub fn file(path: &Path, fault: impl fmt::Display) -> Error {
        Error::new(format_args!("{} {fault}", quoted(path)))
    }

    /// A refusal by the operating system. `action` follows the word "cannot".
    pub fn io(action: impl fmt::Display, cause: impl Into<io::Error>) -> Error {
        let cause = cause.into();
        Error {
            io_kind: Some(cause.kind()),
            ..Error::new(format_args!("cannot {action}: {cause}"))
        }
    }

    /// For `map_err`: the operating system refused to do `verb` to `path`.
    pub fn cannot<E: Into<io::Error>>(verb: &str, path: &Path) -> impl FnOnce(E) -> Error {
        move |cause| Error::io(format_args!("{verb} {}", quoted(path)), cause)
    }

    /// Adds the way out.
    pub fn advise(self, advice: impl fmt::Display) -> Error {
        Error { io_kind: self.io_kind, ..Error::new(format_args!("{self}; {advice}")) }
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

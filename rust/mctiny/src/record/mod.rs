//! Service records, by which a client that knows one [`Authority`] finds a service's identities and
//! addresses. `docs/records.md` describes them, and [`mctiny_core::record`] has their format.

mod date;
mod names;
mod signed;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod signing;

#[doc(hidden)]
pub use date::Date;
pub use mctiny_core::record::Record;
pub use names::{Authority, DEFAULT_SERVICE, ServiceName};
pub use signed::SignedRecord;

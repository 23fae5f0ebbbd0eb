//! The state directory, which holds a server's keys. `docs/state-directory.md` describes it.

pub(crate) mod cookie_files;
pub(crate) mod cookie_folder;
pub(crate) mod count;
mod create;
mod dir;
pub(crate) mod identities;
pub(crate) mod identity_changes;
mod identity_check;
pub(crate) mod identity_files;
pub(crate) mod identity_list;
pub(crate) mod install;
pub(crate) mod lock;
mod public_file;
pub(crate) mod record_file;
pub(crate) mod record_files;
pub(crate) mod records;
pub(crate) mod retire;
pub(crate) mod retired;
pub(crate) mod rotate;
pub(crate) mod schedule;
mod settings;
mod staging;

pub use cookie_folder::CookiePlace;
pub use create::create;
pub use dir::StateDir;
#[cfg(feature = "testing")]
pub use record_files::{FILES_PER_STEP, RecordFiles};
pub use rotate::rotate;
pub use settings::{Rotation, Settings};
#[cfg(feature = "testing")]
pub use {cookie_files::CookieFiles, identities::LongTermKeys, lock::WhenLocked, rotate::catch_up};

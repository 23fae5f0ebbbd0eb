//! Authorities and service records. A signature takes seconds, so a test that does not need its own
//! identities and addresses takes a [`Sample`].

mod ram;

pub use ram::assert_small_verification;

use crate::{SMALL, expand_array, workspace_root, write_secret};
use mctiny::record::signing::SigningKey;
use mctiny::record::{Authority, DEFAULT_SERVICE, Record, ServiceName};
use std::fs;
use std::path::{Path, PathBuf};

/// The starts of the years 2020, 2021, 2190 and 2200.
pub const LONG_AGO: u64 = 1_577_836_800;
pub const A_YEAR_LATER: u64 = 1_609_459_200;
pub const FAR_AHEAD: u64 = 6_942_585_600;
pub const FURTHER_AHEAD: u64 = 7_258_118_400;

/// What a record is to say. The default is valid, of the small set, and names no real server.
#[derive(Clone, Debug)]
pub struct Draft {
    pub service: String,
    pub serial: u64,
    pub not_before: u64,
    pub not_after: u64,
    pub set: String,
    pub identities: Vec<[u8; 32]>,
    pub addresses: Vec<String>,
}

impl Default for Draft {
    fn default() -> Draft {
        Draft {
            service: DEFAULT_SERVICE.into(),
            serial: 1,
            not_before: LONG_AGO,
            not_after: FURTHER_AHEAD,
            set: SMALL.name.into(),
            identities: vec![[1; 32]],
            addresses: vec!["127.0.0.1:9".into()],
        }
    }
}

impl Draft {
    pub fn record<'a>(&'a self, authority: &'a Authority) -> Record<'a> {
        Record {
            authority: authority.public_key(),
            serial: self.serial,
            not_before: self.not_before,
            not_after: self.not_after,
            service: &self.service,
            set: &self.set,
            identities: &self.identities,
            addresses: self.addresses.iter().map(String::as_str).collect(),
        }
    }
}

/// An authority with its secret key.
pub struct Signer {
    key: SigningKey,
    pub authority: Authority,
}

impl Signer {
    /// The same label gives the same key.
    pub fn new(label: &str) -> Signer {
        let key = SigningKey::from_seeds(&expand_array(&format!("authority {label}")));
        Signer { authority: key.authority(), key }
    }

    pub fn service(&self, service: &str) -> ServiceName {
        ServiceName::new(self.authority, service).unwrap()
    }

    /// A whole record, which is the same for the same draft.
    pub fn sign(&self, draft: &Draft) -> Vec<u8> {
        let body = draft.record(&self.authority).to_body().unwrap();
        [&body[..], &self.key.signature(&body, None)].concat()
    }

    /// Writes the file that `mctiny authority sign` takes.
    pub fn write_key(&self, path: &Path) {
        write_secret(path, &self.key.to_file());
    }
}

/// The records in `rust/testkit/records/`. Unless it says otherwise, each is valid and of the default
/// service of `Signer::new("ours")`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sample {
    /// Serial 1.
    First,
    /// Serial 2.
    Second,
    /// Serial 2 as well, with another identity.
    Twin,
    /// Serial 3, valid in 2020 only.
    Expired,
    /// Serial 4, valid from 2190.
    Early,
    /// Of the service `mail`.
    Mail,
    /// Of `Signer::new("theirs")`.
    Theirs,
    /// Of a service with the longest name, with the most of everything in the longest body.
    Longest,
}

impl Sample {
    pub const ALL: [Sample; 8] = {
        use Sample::*;
        [First, Second, Twin, Expired, Early, Mail, Theirs, Longest]
    };

    pub fn path(self) -> PathBuf {
        workspace_root().join("rust/testkit/records").join(format!("{self:?}").to_lowercase())
    }

    pub fn bytes(self) -> Vec<u8> {
        fs::read(self.path()).unwrap()
    }

    pub fn service_name(self) -> ServiceName {
        let authority = <[u8; 32]>::try_from(&self.bytes()[32..64]).unwrap();
        ServiceName::new(authority.into(), &self.draft().service).unwrap()
    }

    pub fn signer(self) -> Signer {
        Signer::new(if self == Sample::Theirs { "theirs" } else { "ours" })
    }

    pub fn draft(self) -> Draft {
        let first = Draft::default();
        match self {
            Sample::First | Sample::Theirs => first,
            Sample::Second => Draft { serial: 2, ..first },
            Sample::Twin => Draft { serial: 2, identities: vec![[2; 32]], ..first },
            Sample::Expired => Draft { serial: 3, not_after: A_YEAR_LATER, ..first },
            Sample::Early => Draft { serial: 4, not_before: FAR_AHEAD, ..first },
            Sample::Mail => Draft { service: "mail".into(), ..first },
            Sample::Longest => Draft {
                service: "s".repeat(64),
                set: "S".repeat(64),
                identities: (0..8).map(|number| [number; 32]).collect(),
                addresses: [245, 33, 30, 30, 30, 30, 30, 30]
                    .map(|length| "a".repeat(length) + ".invalid:9")
                    .into(),
                ..first
            },
        }
    }
}

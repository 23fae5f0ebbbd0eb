//! Choosing a back end at run time.

use crate::code::{Decapsulation, Encryption, Symmetric};
use crate::portable::Portable;
use core::fmt;
use mctiny_params::{KemParams, Params};

/// An implementation of the kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    /// Jasmin, for x86-64 with AVX2.
    Avx2,
    /// Jasmin, for any x86-64.
    Scalar,
    /// Rust, for any machine.
    Portable,
}

impl Backend {
    /// Every back end, fastest first.
    pub const ALL: [Backend; 3] = [Backend::Avx2, Backend::Scalar, Backend::Portable];

    /// The back ends that run on this machine, fastest first.
    pub fn available() -> impl Iterator<Item = Backend> {
        Backend::ALL.into_iter().filter(|backend| backend.is_available())
    }

    /// The fastest back end that runs on this machine.
    pub fn best() -> Backend {
        Backend::available().next().unwrap_or(Backend::Portable)
    }

    /// Whether this back end runs on this machine.
    pub fn is_available(self) -> bool {
        self.symmetric().is_ok()
    }

    /// The name that `mctiny --version` prints.
    pub fn name(self) -> &'static str {
        match self {
            Backend::Avx2 => "jasmin-avx2",
            Backend::Scalar => "jasmin-scalar",
            Backend::Portable => "portable",
        }
    }

    /// The back end of that [`name`](Backend::name).
    pub fn by_name(name: &str) -> Option<Backend> {
        Backend::ALL.into_iter().find(|backend| backend.name() == name)
    }

    pub(crate) fn symmetric(self) -> Result<&'static dyn Symmetric, Unavailable> {
        let code = match self {
            Backend::Portable => Some(&Portable as _),
            #[cfg(jasmin)]
            _ => crate::native::symmetric(self == Backend::Avx2),
            #[cfg(not(jasmin))]
            _ => None,
        };
        code.ok_or(Unavailable::OnThisMachine(self))
    }

    /// The result must only be given arrays of the layout of `set`.
    pub(crate) fn encryption(self, set: &Params) -> Result<&'static dyn Encryption, Unavailable> {
        let code = match self {
            Backend::Portable => Some(&Portable as _),
            #[cfg(jasmin)]
            _ => crate::native::encryption(set, self == Backend::Avx2),
            #[cfg(not(jasmin))]
            _ => None,
        };
        code.ok_or(Unavailable::ForSet(self, set.name))
    }

    /// Only AVX2 has a decapsulator of its own.
    #[cfg_attr(not(jasmin), allow(unused_variables))]
    pub(crate) fn decapsulation(self, kem: &KemParams) -> &'static dyn Decapsulation {
        #[cfg(jasmin)]
        if let (Backend::Avx2, Some(kernel)) =
            (self, crate::native::decapsulation::Kernel::find(kem))
        {
            return kernel;
        }
        &Portable
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Why a back end cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unavailable {
    /// The processor or operating system cannot run it.
    OnThisMachine(Backend),
    /// Its kernels were not compiled for the parameter set of this name.
    ForSet(Backend, &'static str),
}

impl fmt::Display for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Unavailable::OnThisMachine(backend) => {
                write!(f, "the {backend} back end does not run here; use {}", Backend::best())
            }
            Unavailable::ForSet(backend, set) => {
                write!(f, "this build has no {backend} kernels for {set}")
            }
        }
    }
}

impl core::error::Error for Unavailable {}

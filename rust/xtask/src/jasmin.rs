//! Compiling the Jasmin kernels, and checking them.

mod asm;
mod boxes;
mod builds;
mod check;
mod ct;
mod decapsulation;
mod faults;
mod handler;
mod lint;
mod permutation;
mod safety;
pub mod tools;
mod tree;

pub use asm::run as asm;
pub use builds::Arguments;
pub use ct::{CtArguments, run as ct};

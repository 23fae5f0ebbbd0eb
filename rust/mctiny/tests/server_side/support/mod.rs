//! Ways to look into a child, and to change its surroundings, that only Linux has.

#![cfg(target_os = "linux")]

pub mod memory;
pub mod services;
pub mod trace;

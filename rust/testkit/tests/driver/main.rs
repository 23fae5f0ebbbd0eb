//! The driver against the spec in both suites. They are one program, because linking is slow.

mod batches;
mod decapsulation;
mod exports;
mod kem;
mod puzzles;
mod records;
mod seeded;
mod session_vectors;
mod theft;
mod tunnels;
mod vectors;

//! The client: its steps, its transport in virtual time, and the whole of it over real sockets.

mod commands;
mod download;
mod hybrid;
mod recordings;
mod sockets;
mod steps;
mod transport;
mod upkeep;

//! Without the feature `tunnel`: the interface of `tunnels/`, with types that have no values.

use super::batch::Batch;
use super::metrics::TunnelCounts;
use super::shared::Context;
use super::socket::Route;
use mctiny_core::server::Request;

pub enum Tunnels {}

impl Tunnels {
    pub fn take<'a>(&self, _: usize, _: impl Iterator<Item = (&'a Route, &'a [u8])>) -> usize {
        match *self {}
    }

    pub fn answer(&self, _: &Batch, _: usize, _: Request) {
        match *self {}
    }

    pub fn counts(&self) -> TunnelCounts {
        match *self {}
    }
}

pub enum Forwarder {}

impl Forwarder {
    pub fn run(&mut self, _: &Context) {
        match *self {}
    }
}

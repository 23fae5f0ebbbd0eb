//! CUBIC, with a way to send one packet past a full window.
//!
//! QUIC doubles its wait after each unanswered probe, without a bound. A transfer would then stay
//! stalled after an outage for as long again as the outage has lasted.

use quinn_proto::RttEstimator;
use quinn_proto::congestion::{Controller, ControllerFactory, CubicConfig};
use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

#[derive(Clone, Default)]
pub struct Nudge(Arc<AtomicBool>);

impl Nudge {
    /// Runs `work` with no limit on what is in flight.
    pub fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        self.0.store(true, Relaxed);
        let result = work();
        self.0.store(false, Relaxed);
        result
    }
}

impl ControllerFactory for Nudge {
    fn build(self: Arc<Self>, now: Instant, mtu: u16) -> Box<dyn Controller> {
        Box::new(Nudged(Arc::new(CubicConfig::default()).build(now, mtu), Nudge::clone(&self)))
    }
}

struct Nudged(Box<dyn Controller>, Nudge);

impl Controller for Nudged {
    fn window(&self) -> u64 {
        if self.1.0.load(Relaxed) { u64::MAX } else { self.0.window() }
    }

    fn on_ack(&mut self, now: Instant, sent: Instant, bytes: u64, idle: bool, rtt: &RttEstimator) {
        self.0.on_ack(now, sent, bytes, idle, rtt);
    }

    fn on_congestion_event(&mut self, now: Instant, sent: Instant, lasting: bool, bytes: u64) {
        self.0.on_congestion_event(now, sent, lasting, bytes);
    }

    fn on_mtu_update(&mut self, mtu: u16) {
        self.0.on_mtu_update(mtu);
    }

    fn clone_box(&self) -> Box<dyn Controller> {
        Box::new(Nudged(self.0.clone_box(), self.1.clone()))
    }

    fn initial_window(&self) -> u64 {
        self.0.initial_window()
    }

    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }
}

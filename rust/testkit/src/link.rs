//! One direction of a network path, with seeded faults. It knows no clock, so the simulator runs
//! it in virtual time and the relay in real time.

use std::collections::BTreeMap;
use std::time::Duration;

/// IPv6 and UDP.
pub const HEADER_BYTES: usize = 48;

pub const fn ms(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}

/// What a link does to packets. The default does nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Faults {
    pub delay: Duration,
    /// Each packet takes up to this much longer, which reorders them.
    pub jitter: Duration,
    pub loss: f64,
    pub duplication: f64,
    /// The share of packets that take `lateness` longer.
    pub late: f64,
    pub lateness: Duration,
    pub bottleneck: Option<Bottleneck>,
}

/// A link of limited rate, which drops a packet that would wait longer than `queue`.
#[derive(Clone, Copy, Debug)]
pub struct Bottleneck {
    pub megabits: f64,
    pub queue: Duration,
    /// A policer passes at once what a queue would hold back.
    pub polices: bool,
}

impl Faults {
    /// Each way of a clean path with this round trip.
    pub fn round_trip(milliseconds: u64) -> Faults {
        Faults { delay: ms(milliseconds) / 2, ..Faults::default() }
    }

    pub fn with_loss(self, loss: f64) -> Faults {
        Faults { loss, ..self }
    }

    pub fn with_queue(self, megabits: f64, queue: Duration) -> Faults {
        Faults { bottleneck: Some(Bottleneck { megabits, queue, polices: false }), ..self }
    }

    pub fn with_policer(self, megabits: f64, burst: Duration) -> Faults {
        Faults { bottleneck: Some(Bottleneck { megabits, queue: burst, polices: true }), ..self }
    }
}

/// SplitMix64.
pub struct Dice(pub u64);

impl Dice {
    #[allow(clippy::should_implement_trait, reason = "it never ends")]
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    /// Uniform in [0, 1).
    pub fn fraction(&mut self) -> f64 {
        (self.next() >> 11) as f64 / (1u64 << 53) as f64
    }

    pub fn bytes<const N: usize>(&mut self) -> [u8; N] {
        std::array::from_fn(|_| self.next() as u8)
    }
}

/// Carries datagrams, each with a label that says whose it is.
pub struct Link<L> {
    pub faults: Faults,
    dice: Dice,
    /// When the bottleneck will have sent all that it has accepted.
    busy_until: Duration,
    /// By arrival, and then by the order of sending.
    travelling: BTreeMap<(Duration, usize), (L, Vec<u8>)>,
    launched: usize,
    /// Packets that the bottleneck had no room for.
    pub overflows: usize,
    /// The longest that a packet has waited at the bottleneck.
    pub longest_wait: Duration,
    /// The packets that it has lost at random, that it has doubled, and that have overtaken another.
    pub mishaps: [usize; 3],
}

impl<L: Clone> Link<L> {
    pub fn new(faults: Faults, seed: u64) -> Link<L> {
        Link {
            faults,
            dice: Dice(Dice(seed).next()),
            busy_until: Duration::ZERO,
            travelling: BTreeMap::new(),
            launched: 0,
            overflows: 0,
            longest_wait: Duration::ZERO,
            mishaps: [0; _],
        }
    }

    pub fn send(&mut self, now: Duration, label: L, datagram: &[u8]) {
        // Random loss comes after the bottleneck, so a lost packet has used its share of it.
        let Some(departure) = self.pass_bottleneck(now, datagram.len()) else { return };
        let (faults, dice) = (self.faults, &mut self.dice);
        if dice.fraction() < faults.loss {
            self.mishaps[0] += 1;
            return;
        }
        for copy in 0..1 + usize::from(dice.fraction() < faults.duplication) {
            let lateness = faults.lateness * u32::from(dice.fraction() < faults.late);
            let delay = faults.delay + faults.jitter.mul_f64(dice.fraction()) + lateness;
            let last = self.travelling.keys().next_back();
            self.mishaps[1] += copy;
            self.mishaps[2] += usize::from(last.is_some_and(|last| departure + delay < last.0));
            self.launched += 1;
            let packet = (label.clone(), datagram.to_vec());
            self.travelling.insert((departure + delay, self.launched), packet);
        }
    }

    pub fn next_arrival(&self) -> Option<Duration> {
        self.travelling.keys().next().map(|&(time, _)| time)
    }

    /// A datagram that has arrived by `now`.
    pub fn receive(&mut self, now: Duration) -> Option<(L, Vec<u8>)> {
        self.travelling.first_entry().filter(|first| first.key().0 <= now).map(|it| it.remove())
    }

    fn pass_bottleneck(&mut self, now: Duration, bytes: usize) -> Option<Duration> {
        let Some(Bottleneck { megabits, queue, polices }) = self.faults.bottleneck else {
            return Some(now);
        };
        let wait = self.busy_until.saturating_sub(now);
        if wait > queue {
            self.overflows += 1;
            return None;
        }
        self.longest_wait = self.longest_wait.max(wait);
        let bits = 8 * (bytes + HEADER_BYTES);
        self.busy_until = now + wait + Duration::from_secs_f64(bits as f64 / (megabits * 1e6));
        Some(if polices { now } else { self.busy_until })
    }
}

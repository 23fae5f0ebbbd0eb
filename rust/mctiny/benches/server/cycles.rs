//! Cycles, as the time-stamp counter counts them: at a fixed rate, whatever the core's clock does.

use std::time::{Duration, Instant};

#[allow(unsafe_code)]
pub fn now() -> u64 {
    // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
    unsafe { std::arch::x86_64::_rdtsc() }
}

pub fn per_second() -> f64 {
    let (start, first) = (Instant::now(), now());
    std::thread::sleep(Duration::from_millis(100));
    (now() - first) as f64 / start.elapsed().as_secs_f64()
}

/// The median cost of `work`, over batches of calls.
pub fn of(mut work: impl FnMut()) -> f64 {
    const CALLS: u32 = 16;
    let mut batches = [0; 201].map(|_| {
        let start = now();
        (0..CALLS).for_each(|_| work());
        now() - start
    });
    batches.sort_unstable();
    batches[batches.len() / 2] as f64 / f64::from(CALLS)
}

/// The median cost of each piece of slow work. They take turns, so that all meet the same machine.
pub fn in_turn<const N: usize>(mut works: [&mut dyn FnMut(); N]) -> [f64; N] {
    const CALLS: u32 = 4;
    let rounds = [(); 201].map(|()| {
        works.each_mut().map(|work| {
            // This call fills the caches again.
            work();
            let start = now();
            (0..CALLS).for_each(|_| work());
            now() - start
        })
    });
    std::array::from_fn(|which| {
        let mut batches = rounds.map(|round| round[which]);
        batches.sort_unstable();
        batches[batches.len() / 2] as f64 / f64::from(CALLS)
    })
}

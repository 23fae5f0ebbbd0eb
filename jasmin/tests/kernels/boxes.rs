//! Keystreams and boxes against the spec, on every back end.

use crate::{Filling, UNWRITTEN, seeded};
use mctiny_kernels::params::layout::BOX_LANES;
use mctiny_kernels::params::{KEY_BYTES, NONCE_BYTES, TAG_BYTES};
use mctiny_kernels::{Backend, Boxes, MAX_BOX_BYTES, Open, Seal, Stream};
use mctiny_reference::flip_bit;
use mctiny_spec::{salsa20::xsalsa20, secretbox};
use proptest::prelude::*;
use proptest::sample::Index;
use std::cell::Cell;

/// One member of a job list, with the spec's answers.
#[derive(Clone)]
struct Job {
    key: [u8; KEY_BYTES],
    nonce: [u8; NONCE_BYTES],
    plaintext: Vec<u8>,
    stream: Vec<u8>,
    sealed: Vec<u8>,
    /// The box to open: `sealed`, or a forgery.
    received: Vec<u8>,
}

impl Job {
    fn new(filling: Filling, len: usize) -> Job {
        let (key, nonce) = (filling.array("key"), filling.array("nonce"));
        let plaintext = filling.bytes("plaintext", len);
        let sealed = secretbox::seal(&plaintext, &nonce, &key);
        let stream = xsalsa20(&key, &nonce, len);
        Job { key, nonce, plaintext, stream, received: sealed.clone(), sealed }
    }

    fn forged(self, bit: usize) -> Job {
        let received = flip_bit(&self.sealed, bit);
        assert_eq!(secretbox::open(&received, &self.nonce, &self.key), None);
        Job { received, ..self }
    }
}

/// One `Boxes` serves all the lists, so what one leaves in its arrays can spoil the next.
fn check_all(lists: &[Vec<Job>]) {
    for backend in Backend::available() {
        let mut boxes = Boxes::new(backend).unwrap();
        lists.iter().for_each(|jobs| check(backend, &mut boxes, jobs));
    }
}

fn check(backend: Backend, boxes: &mut Boxes, jobs: &[Job]) {
    let buffers = |extra| -> Vec<_> {
        jobs.iter().map(|job| vec![UNWRITTEN; job.plaintext.len() + extra]).collect()
    };
    let (mut streams, mut sealed, mut opened) = (buffers(0), buffers(TAG_BYTES), buffers(0));
    let refused = vec![Cell::new(false); jobs.len()];
    boxes.stream(jobs.iter().zip(&mut streams).map(|(job, output)| Stream {
        key: &job.key,
        nonce: job.nonce,
        output,
    }));
    boxes.seal(jobs.iter().zip(&mut sealed).map(|(job, sealed)| Seal {
        key: &job.key,
        nonce: job.nonce,
        plaintext: &job.plaintext,
        sealed,
    }));
    boxes.open(jobs.iter().zip(&mut opened).zip(&refused).map(|((job, plaintext), forged)| Open {
        key: &job.key,
        nonce: job.nonce,
        sealed: &job.received,
        plaintext,
        forged,
    }));
    for (at, job) in jobs.iter().enumerate() {
        let (len, forged) = (job.plaintext.len(), job.received != job.sealed);
        let context = format_args!("{backend}: job {at} of {}, {len} bytes", jobs.len());
        assert_eq!(streams[at], job.stream, "{context}");
        assert_eq!(sealed[at], job.sealed, "{context}");
        assert_eq!(refused[at].get(), forged, "{context}");
        let expected = if forged { &vec![UNWRITTEN; len] } else { &job.plaintext };
        assert_eq!(&opened[at], expected, "{context}");
    }
}

/// Jobs of one length, each with a key of its own.
fn run_of(count: usize, len: usize) -> Vec<Job> {
    (0..count).map(|lane| Job::new(Filling::Random((len * count + lane) as u32), len)).collect()
}

#[test]
fn every_length_up_to_an_ethernet_frame() {
    // Long boxes come first, so that short ones meet their remains.
    let lengths = (0..=1500).rev();
    check_all(&lengths.map(|len| run_of(1 + len % (BOX_LANES + 1), len)).collect::<Vec<_>>());
}

#[test]
fn lengths_at_which_the_lanes_just_fit() {
    let mut lists = Vec::new();
    for lanes in 1..=BOX_LANES {
        let longest = (MAX_BOX_BYTES + KEY_BYTES) / lanes / 64 * 64 - KEY_BYTES;
        let lengths = [longest - 64, longest - 1, longest, (longest + 1).min(MAX_BOX_BYTES)];
        lists.extend(lengths.map(|len| run_of(lanes + 1, len)));
    }
    assert_eq!(lists[2][0].plaintext.len(), MAX_BOX_BYTES);
    check_all(&lists);
}

#[test]
fn every_tag_bit_counts_in_every_lane() {
    let honest = run_of(BOX_LANES, 2);
    let mut lists = Vec::new();
    for lane in 0..BOX_LANES {
        for bit in 0..8 * TAG_BYTES {
            let mut jobs = honest.clone();
            jobs[lane] = honest[lane].clone().forged(bit);
            lists.push(jobs);
        }
    }
    check_all(&lists);
}

/// Lists of 1 to 40 jobs, in which neighbours often share a length and a quarter are forged.
fn job_lists() -> impl Strategy<Value = Vec<(usize, Filling, Option<Index>)>> {
    let length = prop_oneof![8 => 0..100usize, 8 => 0..1400usize, 1 => 0..=MAX_BOX_BYTES];
    let job = (length, 0..4, Filling::any(), prop::option::weighted(0.25, any::<Index>()));
    prop::collection::vec(job, 1..=40).prop_map(|jobs| {
        let mut len = jobs[0].0;
        let in_runs = jobs.into_iter().map(|(fresh, repeat, filling, forgery)| {
            len = if repeat == 0 { fresh } else { len };
            (len, filling, forgery)
        });
        in_runs.collect()
    })
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn mixed_lists_with_forged_members(lists in [job_lists(), job_lists()]) {
        let job = |(len, filling, forgery): (usize, Filling, Option<Index>)| match forgery {
            Some(bit) => Job::new(filling, len).forged(bit.index(8 * (TAG_BYTES + len))),
            None => Job::new(filling, len),
        };
        check_all(&lists.map(|list| list.into_iter().map(job).collect()));
    }
}

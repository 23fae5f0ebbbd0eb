//! What a worker asks of the heap, counted by the allocator.

#![allow(unsafe_code)]

use mctiny::client::{Connection, Fetch, Options};
use mctiny::server::{Event, Log, Role};
use mctiny::{Backend, params};
use mctiny_testkit::records::Sample;
use mctiny_testkit::relay::{self, Packet};
use mctiny_testkit::{LiveServer, State, Wire, assert_says, mctiny, succeeds};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

thread_local!(static IS_WORKER: Cell<bool> = const { Cell::new(false) });
static BLOCKS: AtomicUsize = AtomicUsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if IS_WORKER.get() {
            BLOCKS.fetch_add(1, SeqCst);
        }
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}

/// Asks for a query's reply after sending a damaged copy, and checks that neither allocates.
fn ask(wire: &Wire, query: &[u8]) -> Vec<u8> {
    let mut damaged = query.to_vec();
    // A query for a chunk starts with padding, so its hash is damaged too.
    damaged[0] ^= 1;
    damaged[query.len() - 30] ^= 1;
    wire.send(&damaged);
    let reply = wire.ask(query);
    assert_eq!(BLOCKS.load(SeqCst), 1, "{} bytes", query.len());
    reply
}

#[test]
fn no_packet_makes_a_worker_allocate() {
    let plain = params::SETS.iter().map(|params| (params, &[][..]));
    for (params, flags) in plain.chain([(params::DEFAULT, &["--hybrid"][..])]) {
        let log = Log::new(Backend::best()).unwrap();
        let report = move |event: Event| match event {
            Event::Started(role) => {
                IS_WORKER.set(role == Role::Worker);
                // This one block shows that the allocator does see the worker.
                drop(std::hint::black_box(Box::new(0)));
            }
            event => log.event(event),
        };
        BLOCKS.store(0, SeqCst);
        let state = State::made(params, flags);
        succeeds(mctiny("record", "add").arg(&state.path).arg(Sample::First.path()));
        let mut server = LiveServer::on(state, <_>::default(), None, report);
        let (wire, record) = (Wire::to(server.address), Sample::First.service_name().record_name());
        ask(&wire, &mctiny_spec::download::query(&record, 0, &[1; _], 1232));
        let one_at_a_time = |packet: Packet| Some(packet.answered(ask(&wire, &packet.bytes)));
        let refusal = relay::through(server.address, one_at_a_time, |via| {
            let fetch = Fetch { params: Some(params), cache: None, ..Fetch::default() };
            let (_, key) = fetch.key(&server.key.hash(), &[via], drop).unwrap();
            Connection::connect(&key, &[via], &Options::new(params)).unwrap().request(b"hello", 0)
        });
        assert_says(&refusal.unwrap_err().to_string(), &["no reply from its application"]);
        server.stop();
    }
}

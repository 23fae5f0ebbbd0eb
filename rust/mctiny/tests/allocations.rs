//! What a worker asks of the heap, counted by the allocator.

#![allow(unsafe_code)]

use mctiny::client::{Connection, Fetch, Options};
use mctiny::server::{Event, Log, Role, Server};
use mctiny::state::{self, Rotation, Settings, StateDir};
use mctiny::{Backend, Params, Suite, key_file, params};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::net::{SocketAddr, UdpSocket};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;

thread_local!(static IS_WORKER: Cell<bool> = const { Cell::new(false) });
static BLOCKS: AtomicUsize = AtomicUsize::new(0);
static LIVE_BYTES: AtomicUsize = AtomicUsize::new(0);
static PEAK_BYTES: AtomicUsize = AtomicUsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if IS_WORKER.get() {
            BLOCKS.fetch_add(1, SeqCst);
            PEAK_BYTES
                .fetch_max(LIVE_BYTES.fetch_add(layout.size(), SeqCst) + layout.size(), SeqCst);
        }
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if IS_WORKER.get() {
            LIVE_BYTES.fetch_sub(layout.size(), SeqCst);
        }
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}

/// Relays a client's queries one at a time, each after a damaged copy, and checks what each cost.
fn relay(front: &UdpSocket, server: SocketAddr, params: &Params, is_done: impl Fn() -> bool) {
    let back = UdpSocket::bind("127.0.0.1:0").unwrap();
    back.connect(server).unwrap();
    back.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
    front.set_read_timeout(Some(std::time::Duration::from_millis(20))).unwrap();
    let mut packet = vec![0; 1 << 16];
    while !is_done() {
        let Ok((length, client)) = front.recv_from(&mut packet) else { continue };
        let (before, is_opening) = (BLOCKS.load(SeqCst), packet[..length].ends_with(&[0, 0]));
        for _ in ["damaged", "whole"] {
            // A query for a chunk starts with padding, so its hash is damaged too.
            packet[0] ^= 1;
            packet[length - 30] ^= 1;
            back.send(&packet[..length]).unwrap();
        }
        let length = back.recv(&mut packet).unwrap();
        // Query 0 is the control: the allocator does see the worker.
        assert_eq!(BLOCKS.load(SeqCst) > before, is_opening, "{}: {length} bytes", params.name);
        assert_eq!(LIVE_BYTES.load(SeqCst), 0);
        front.send_to(&packet[..length], client).unwrap();
    }
}

#[test]
fn only_query_0_allocates_and_its_scratch_is_bounded() {
    let plain = params::SETS.iter().map(|params| (params, Suite::Plain));
    for (params, suite) in plain.chain([(params::DEFAULT, Suite::Hybrid)]) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("state");
        let key = state::create(
            suite,
            &path,
            &Settings { params, rotation: Rotation::Fresh },
            &state::CookiePlace::Inside,
        )
        .unwrap();
        let (_, key) = key_file::read_public_key(&key, Some(params)).unwrap();
        let state = StateDir::open(&path).unwrap();
        let mut server = Server::bind(&state, "127.0.0.1", 0, Backend::best(), drop).unwrap();
        let (address, front) = (server.local_addr(), UdpSocket::bind("127.0.0.1:0").unwrap());
        let (stop, log) = (AtomicBool::new(false), Log::new(Backend::best()).unwrap());
        let report = |event: Event| match event {
            Event::Started(role) => IS_WORKER.set(role == Role::Worker),
            event => log.event(event),
        };
        LIVE_BYTES.store(0, SeqCst);
        thread::scope(|scope| {
            scope.spawn(|| server.run(&stop, report).unwrap());
            let (via, options) = ([front.local_addr().unwrap()], Options::new(params));
            let client = scope.spawn(move || {
                let fetch = Fetch { params: Some(params), cache: None, ..Fetch::default() };
                let (_, key) = fetch.key(&key.hash(), &via, drop).unwrap();
                let refusal =
                    Connection::connect(&key, &via, &options).unwrap().request(b"hello", 0);
                assert!(refusal.unwrap_err().to_string().contains("no reply from its application"));
            });
            let front = &front;
            let relayed = scope.spawn(move || {
                relay(front, address, params, || client.is_finished());
                client.join().unwrap();
            });
            let outcome = relayed.join();
            stop.store(true, SeqCst);
            outcome.unwrap();
        });
        let peak = PEAK_BYTES.swap(0, SeqCst);
        println!("{}: {peak} bytes of scratch", params.name);
        assert!(peak <= 64 << 10, "{}: {peak} bytes", params.name);
    }
}

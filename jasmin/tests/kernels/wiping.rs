//! After `wipe`, and when they are freed, the kernels' arrays are all zeros, and so are the handler's.
//!
//! The arrays are found by watching the allocator, so one that is added later is covered too.

#![allow(unsafe_code)]

use crate::decapsulation::{SMALL, Size};
use crate::handler::judge;
use crate::handler::parties::{KINDS, Parties};
use crate::{Filling, seeded};
use arrayvec::ArrayVec;
use mctiny_kernels::params::layout::{BOX_LANES, HASH_STRIDE};
use mctiny_kernels::params::{Params, SETS, TAG_BYTES};
use mctiny_kernels::{
    Backend, Boxes, Decapsulator, Encryption, Handler, Hash, Hasher, MAX_BOX_BYTES, Open, Seal,
    Stream,
};
use proptest::prelude::*;
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::ptr;

type Blocks = ArrayVec<*const [u8], 64>;

// None has a destructor, so that the allocator can use them at any time.
thread_local! {
    static WATCHING: Cell<bool> = const { Cell::new(false) };
    static WATCHED: RefCell<ManuallyDrop<Blocks>> =
        const { RefCell::new(ManuallyDrop::new(Blocks::new_const())) };
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
    static FREED_DIRTY: Cell<usize> = const { Cell::new(0) };
}

struct Watcher;

#[global_allocator]
static ALLOCATOR: Watcher = Watcher;

// SAFETY: the system's allocator does the work, under the caller's promises.
unsafe impl GlobalAlloc for Watcher {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above. Zeroed, so that even a struct's padding can be read.
        let block = unsafe { System.alloc_zeroed(layout) };
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        if WATCHING.get() {
            let bytes = ptr::slice_from_raw_parts(block.cast_const(), layout.size());
            WATCHED.with_borrow_mut(|blocks| blocks.push(bytes));
        }
        block
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        WATCHED.with_borrow_mut(|blocks| {
            if let Some(at) = blocks.iter().position(|&watched| ptr::addr_eq(watched, block)) {
                FREED_DIRTY.set(FREED_DIRTY.get() + dirty_bytes(blocks.remove(at)));
            }
        });
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}

fn dirty_bytes(block: *const [u8]) -> usize {
    // SAFETY: a block leaves the list when it is freed, and its owner is not running.
    unsafe { &*block }.iter().filter(|&&byte| byte != 0).count()
}

fn dirty_bytes_in_arrays() -> usize {
    WATCHED.with_borrow(|blocks| blocks.iter().copied().map(dirty_bytes).sum())
}

type Kernels = (Boxes, Hasher, Encryption);

/// Calls one of the kernels' entry points on `lanes` inputs of up to `len` bytes.
fn work(kernels: &mut Kernels, params: &Params, (step, lanes, len): (u8, usize, usize)) {
    let (boxes, hasher, encryption) = kernels;
    let ones = |len| vec![0xff; len];
    let (key, nonce, text, forged) = (&[0xff; _], [0xff; _], &ones(len), &Cell::new(false));
    let outputs = |len| vec![ones(len); lanes];
    let stream = &Filling::Random(len as u32).bytes("stream", params.kem.seed_stream_bytes());
    let (kem, block) = (params.kem, &ones(params.block_bytes()));
    let partials = ones(params.v * params.block_columns() * params.partial_bytes());
    let (partial, piece) = (&mut ones(params.partial_bytes()), &mut ones(params.piece_bytes()));
    let (syndrome, confirmation) =
        (&ones(kem.syndrome_bytes()), &mut ones(kem.confirmation_bytes()));
    let (parts, sealed) = ([&text[..len % HASH_STRIDE]], &ones(TAG_BYTES + len));
    match step {
        0 => boxes.stream(outputs(len).iter_mut().map(|output| Stream { key, nonce, output })),
        1 => boxes.seal(outputs(sealed.len()).iter_mut().map(|sealed| Seal {
            key,
            nonce,
            plaintext: text,
            sealed,
        })),
        2 => boxes.open(outputs(len).iter_mut().map(|plaintext| Open {
            key,
            nonce,
            sealed,
            plaintext,
            forged,
        })),
        3 => hasher.hash(vec![[0; _]; lanes].iter_mut().map(|digest| Hash { parts, digest })),
        4 => drop(encryption.seed_is_valid(stream)),
        5 => encryption.error_slice(stream, lanes, len, &mut ones(len.div_ceil(8))),
        6 => encryption.block_product(block, &ones(params.x / 8), partial),
        7 => encryption.assemble_piece(stream, len % params.pieces(), &partials, piece),
        _ => encryption.finalise(stream, syndrome, confirmation, &mut [0; _]),
    }
}

/// A few calls. The types wipe only as far as they were used, so short runs matter most.
fn calls() -> impl Strategy<Value = Vec<(u8, usize, usize)>> {
    let len = prop_oneof![4 => 0..200usize, 4 => 0..1400usize, 1 => 0..=MAX_BOX_BYTES];
    prop::collection::vec((prop_oneof![0..4u8, 0..9u8], 1..=BOX_LANES + 1, len), 1..4)
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn wiping_and_dropping_leave_only_zeros(
        params in prop::sample::select(SETS),
        before_wipe in calls(),
        before_drop in calls(),
    ) {
        for backend in Backend::available() {
            WATCHING.set(true);
            let (boxes, hasher) = (Boxes::new(backend).unwrap(), Hasher::new(backend).unwrap());
            let mut kernels = (boxes, hasher, Encryption::new(&params, backend).unwrap());
            WATCHING.set(false);

            before_wipe.iter().for_each(|&call| work(&mut kernels, &params, call));
            prop_assert_ne!(dirty_bytes_in_arrays(), 0, "the test does not see the arrays");
            kernels.0.wipe();
            kernels.1.wipe();
            kernels.2.wipe();
            prop_assert_eq!(dirty_bytes_in_arrays(), 0, "{} after wipe", backend);

            before_drop.iter().for_each(|&call| work(&mut kernels, &params, call));
            drop(kernels);
            prop_assert_eq!(FREED_DIRTY.take(), 0, "{} when dropped", backend);
        }
    }
}

/// A handler has some addresses and sizes beside its arrays, so it is compared with a new one.
#[test]
fn nothing_of_any_step_outlasts_the_handlers_wipe_or_the_handler() {
    for (set, backend) in SETS.iter().flat_map(|set| Backend::available().map(move |it| (set, it)))
    {
        let parties = &Parties::new(set, "wiping");
        for kind in KINDS {
            WATCHING.set(true);
            let mut handler = Handler::new(set, backend).unwrap();
            WATCHING.set(false);
            let (when_new, query) = (dirty_bytes_in_arrays(), parties.query(kind));

            judge(&mut handler, parties, kind, &query).unwrap();
            assert!(dirty_bytes_in_arrays() > when_new + 32, "the test does not see the arrays");
            handler.wipe();
            assert_eq!(dirty_bytes_in_arrays(), when_new, "{backend}, {kind:?}, after wipe");

            judge(&mut handler, parties, kind, &query).unwrap();
            drop(handler);
            assert_eq!(FREED_DIRTY.take(), when_new, "{backend}, {kind:?}, when dropped");
        }
    }
}

#[test]
fn a_decapsulator_allocates_only_when_it_is_made_and_frees_only_zeros() {
    let Size { kem, pair, .. } = &*SMALL;
    let ciphertext = vec![1; kem.ciphertext_bytes()];
    for backend in Backend::available() {
        WATCHING.set(true);
        let key = Decapsulator::new(kem, backend, &pair.secret_key).unwrap();
        WATCHING.set(false);
        assert!(dirty_bytes_in_arrays() > pair.secret_key.len());
        let before = ALLOCATIONS.get();
        key.decapsulate(&ciphertext).unwrap();
        assert!(before > 0 && ALLOCATIONS.get() == before, "{backend}");
        drop(key);
        assert_eq!((WATCHED.with_borrow(|blocks| blocks.len()), FREED_DIRTY.get()), (0, 0));
    }
}

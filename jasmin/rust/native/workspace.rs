//! The Jasmin packet handler's workspace, and the calls that work in it.
//!
//! The handler stays within the bytes that [`Layout`] gives, whatever they hold and whatever its
//! other arguments are.

use super::decapsulation::Kernel;
use super::{ENCRYPTION, Encryption, SYMMETRIC, Symmetric, call};
use crate::arrays::{BLOCK_BYTES, STREAM_BYTES};
use crate::secrecy::{declassify, declassify_byte, mark_secret, wipe};
use crate::{Backend, Decapsulator, Key, Unavailable};
use alloc::{boxed::Box, vec};
use core::arch::x86_64::{__m128i, __m256i, _mm_setzero_si128, _mm256_setzero_si256};
use core::ops::Range;
use mctiny_params::layout::{BOX_LANES, SEED_STREAM_BYTES};
use mctiny_params::workspace::{Step, Workspace as Layout};
use mctiny_params::{KEY_BYTES, NONCE_BYTES, Params};

struct Handler {
    avx2: bool,
    shape: [usize; 6],
    handle: unsafe extern "C" fn(*mut u8, u32, u64, u64, u32) -> u32,
}

macro_rules! handler {
    ($build:literal, $avx2:literal, $shape:expr) => {
        Handler {
            avx2: $avx2,
            shape: $shape,
            handle: export!($build, handle(*mut u8, u32, u64, u64, u32) -> u32),
        }
    };
}

static HANDLERS: &[Handler] = &include!(concat!(env!("OUT_DIR"), "/handlers.rs"));

const VECTOR_BYTES: usize = size_of::<__m256i>();

/// The workspace starts at a cache line.
const ALIGNMENT: usize = 64;

pub struct Workspace {
    layout: Layout,
    memory: Box<[u8]>,
    /// At least the layout's bytes follow this offset.
    start: usize,
    handler: &'static Handler,
    symmetric: &'static Symmetric,
    encryption: &'static Encryption,
    /// Only AVX2 has one.
    decapsulator: Option<&'static Kernel>,
}

impl Workspace {
    /// `backend` is one of Jasmin's.
    pub fn new(params: &Params, backend: Backend) -> Result<Workspace, Unavailable> {
        backend.symmetric()?;
        let (avx2, layout) = (backend == Backend::Avx2, Layout::of(params));
        let wanted = (avx2, params.shape());
        let (Some(handler), Some(symmetric), Some(encryption)) = (
            HANDLERS.iter().find(|code| (code.avx2, code.shape) == wanted),
            SYMMETRIC.iter().find(|code| code.avx2 == avx2),
            ENCRYPTION.iter().find(|code| (code.avx2, code.shape) == wanted),
        ) else {
            return Err(Unavailable::ForSet(backend, params.name));
        };
        // Plain bytes come zeroed from the allocator, so a page that no lane reaches is never touched.
        let memory: Box<[u8]> = vec![0; layout.bytes() + ALIGNMENT - 1].into();
        let start = memory.as_ptr().addr().wrapping_neg() % ALIGNMENT;
        let decapsulator = Kernel::find(&params.kem).filter(|_| avx2);
        Ok(Workspace { layout, memory, start, handler, symmetric, encryption, decapsulator })
    }

    #[inline]
    pub fn view(&self) -> &[u8] {
        &self.memory[self.start..]
    }

    #[inline]
    pub fn bytes(&mut self) -> &mut [u8] {
        &mut self.memory[self.start..]
    }

    /// Takes `lanes` through a step, and returns those that pass.
    pub fn handle(&mut self, lanes: u32, step: Step, length: usize, flags: u32) -> u32 {
        let (code, bytes) = (self.handler, self.bytes());
        // The handler branches on its verdicts, and cannot tell valgrind that they are public.
        // `make ct` shows that it branches on nothing else.
        declassify(bytes);
        // SAFETY: see the module's comment.
        let passed = call(code.avx2, || unsafe {
            (code.handle)(bytes.as_mut_ptr(), lanes, step as u64, length as u64, flags)
        });
        mark_secret(bytes);
        passed
    }

    /// Decapsulates the query 0 in the first lane into its slot `KemKey`, and returns whether the
    /// padding is zero. It gives `None` if the back end has no decapsulator.
    pub fn decapsulate(&mut self, key: &Decapsulator) -> Option<bool> {
        let (kernel, layout) = (self.decapsulator?, self.layout);
        Some(kernel.decapsulate_query(key, self.bytes(), layout))
    }

    /// The first `len` bytes of a keystream, which are made in the staging area.
    pub fn stream(&mut self, key: &Key, nonce: &[u8; NONCE_BYTES], len: usize) -> &mut [u8] {
        #[repr(C, align(64))]
        struct Arguments([[[u8; KEY_BYTES]; BOX_LANES]; 2]);

        let Arguments([keys, nonces]) = &mut Arguments([[[0; _]; _]; _]);
        keys[0] = *key.expose();
        nonces[0][..NONCE_BYTES].copy_from_slice(nonce);
        let (code, start, blocks) =
            (self.symmetric, self.layout.staging(), len.div_ceil(BLOCK_BYTES));
        let (input, output) = self.bytes()[start..][..2 * STREAM_BYTES].split_at_mut(STREAM_BYTES);
        input[..blocks * BLOCK_BYTES].fill(0);
        let (key, nonce) = (keys.as_ptr().cast(), nonces.as_ptr().cast());
        // SAFETY: each array has the size that the kernel was compiled for.
        call(code.avx2, || unsafe {
            (code.xsalsa20_xor)(output.as_mut_ptr(), input.as_ptr(), key, nonce, blocks, blocks)
        });
        wipe(&mut keys[0]);
        &mut output[..len]
    }

    pub fn seed_is_valid(&mut self, seed: &Key) -> bool {
        let (code, stream) = (self.encryption, self.stream(seed, &[0; _], SEED_STREAM_BYTES));
        // SAFETY: the array has the size that the kernel was compiled for.
        let valid = call(code.avx2, || unsafe { (code.seed_is_valid)(stream.as_ptr()) });
        // An invalid seed is thrown away, and of a valid one this tells only that it is valid.
        declassify_byte(valid as u8) == 1
    }

    /// Erases `range`, and its `count - 1` repeats that are `stride` bytes apart. It may erase some
    /// bytes around each too.
    pub fn wipe(&mut self, range: Range<usize>, count: usize, stride: usize) {
        assert!(stride.is_multiple_of(VECTOR_BYTES));
        let (avx2, bytes) = (self.handler.avx2, self.bytes());
        let range = range.start / VECTOR_BYTES..range.end.div_ceil(VECTOR_BYTES);
        let runs = Runs {
            start: range.start,
            units: range.len().div_ceil(UNIT),
            count,
            stride: stride / VECTOR_BYTES,
        };
        // SAFETY: a workspace is for AVX2 only if the processor has that. Its start is aligned.
        call(avx2, || unsafe {
            match avx2 {
                true => fill_with_avx2(bytes, runs),
                false => fill::<[__m128i; 2]>(bytes, runs, [_mm_setzero_si128(); 2]),
            }
        })
    }
}

/// The vectors that one pass of the loop stores.
const UNIT: usize = 8;

/// `count` runs of so many `units`. The other two are numbers of vectors.
struct Runs {
    start: usize,
    stride: usize,
    units: usize,
    count: usize,
}

/// # Safety
/// As for [`fill`], and the processor must have AVX2.
#[target_feature(enable = "avx2")]
unsafe fn fill_with_avx2(bytes: &mut [u8], runs: Runs) {
    // SAFETY: the caller's promise is passed on.
    unsafe { fill(bytes, runs, _mm256_setzero_si256()) }
}

/// Volatile stores are not removed, and do not become a call of `memset` for each short run.
///
/// # Safety
/// `V` must be integer vectors of [`VECTOR_BYTES`] in all, and `bytes` must be aligned to that.
#[inline(always)]
unsafe fn fill<V: Copy>(bytes: &mut [u8], Runs { start, stride, units, count }: Runs, zero: V) {
    // SAFETY: any bytes are such vectors.
    let (_, vectors, _) = unsafe { bytes.align_to_mut::<V>() };
    let last = vectors.len() - units * UNIT;
    for index in 0..count {
        let run = &mut vectors[last.min(start + index * stride)..][..units * UNIT];
        for unit in run.as_chunks_mut::<UNIT>().0 {
            // SAFETY: it is a reference.
            unit.iter_mut().for_each(|vector| unsafe { core::ptr::write_volatile(vector, zero) });
        }
    }
}

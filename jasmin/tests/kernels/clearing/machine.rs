//! Calling a function on painted registers and a painted stack, and seeing what it leaves there.

use std::arch::{global_asm, is_x86_feature_detected};
use std::array;
use std::mem::offset_of;

/// The general registers in [`Machine::general`]: the six arguments, the other caller-saved
/// registers, and those that the callee must preserve.
pub const GENERAL: [&str; 15] = [
    "rdi", "rsi", "rdx", "rcx", "r8", "r9", "rax", "r10", "r11", "rbx", "rbp", "r12", "r13", "r14",
    "r15",
];
pub const FIRST_CALLEE_SAVED: usize = 9;
/// What every word of the stack and of the vector registers holds before a call.
pub const PAINT: u64 = 0x5a5a_c3c3_9696_0f0f;
/// Several times the deepest frame.
const STACK_WORDS: usize = 4096;

pub type Function = unsafe extern "C" fn();

#[repr(C, align(64))]
pub struct Machine {
    /// Without AVX, only the first half of each is used.
    pub vector: [[u64; 4]; 16],
    /// The Jasmin compiler can spill to these.
    pub mmx: [u64; 8],
    /// The words below the return address, lowest first.
    pub stack: [u64; STACK_WORDS - 1],
    return_address: u64,
    /// The callee's stack pointer starts and ends here, where the trampoline keeps `self`.
    stack_top: u64,
    pub general: [u64; GENERAL.len()],
    pub flags: u64,
    own_stack: u64,
    has_avx: u64,
}

global_asm!(
    include_str!("trampoline.s"),
    vector = const offset_of!(Machine, vector),
    mmx = const offset_of!(Machine, mmx),
    stack_top = const offset_of!(Machine, stack_top),
    general = const offset_of!(Machine, general),
    flags = const offset_of!(Machine, flags),
    own_stack = const offset_of!(Machine, own_stack),
    has_avx = const offset_of!(Machine, has_avx),
    options(att_syntax),
);

unsafe extern "C" {
    fn trampoline(machine: *mut Machine, function: Function);
}

/// What general register `index` holds before a call, unless it is an argument.
pub fn general_paint(index: usize) -> u64 {
    PAINT + 1 + index as u64
}

impl Machine {
    pub fn new() -> Box<Machine> {
        // SAFETY: the machine is plain integers.
        Box::new(unsafe { std::mem::zeroed() })
    }

    /// # Safety
    /// The processor must be able to run `function`, and `arguments` must suit it.
    pub unsafe fn call(&mut self, function: Function, arguments: &[u64]) {
        self.vector = [[PAINT; _]; _];
        self.mmx.fill(PAINT);
        self.stack.fill(PAINT);
        self.general = array::from_fn(general_paint);
        self.general[..arguments.len()].copy_from_slice(arguments);
        self.has_avx = is_x86_feature_detected!("avx").into();
        // SAFETY: the trampoline restores all that the C convention asks, whatever `function` did.
        unsafe { trampoline(self, function) };
        let spare = &self.stack[..STACK_WORDS / 4];
        assert!(spare == [PAINT; STACK_WORDS / 4], "the private stack is too small");
    }
}

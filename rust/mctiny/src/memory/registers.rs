//! Clearing the vector registers, through which `memcpy` and the KEMs move whole keys. A thread
//! that then waits would keep them for as long as it does.

#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
pub fn clear() {
    use std::arch::{asm, is_x86_feature_detected};
    // SAFETY: each instruction runs only where it exists, and a C call may change these registers.
    unsafe {
        if is_x86_feature_detected!("avx512vl") {
            asm!(
                ".irp n,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31",
                "vpxord xmm\\n, xmm\\n, xmm\\n",
                ".endr",
                clobber_abi("C")
            );
        }
        if is_x86_feature_detected!("avx") {
            asm!("vzeroall", clobber_abi("C"));
        } else {
            asm!(
                ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15",
                "pxor xmm\\n, xmm\\n",
                ".endr",
                clobber_abi("C")
            );
        }
    }
}

#[cfg(target_arch = "aarch64")]
pub fn clear() {
    // SAFETY: every vector register is declared as changed.
    unsafe {
        std::arch::asm!(
            ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31",
            "movi v\\n\\().2d, #0",
            ".endr",
            clobber_abi("C")
        );
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
pub fn clear() {}

//! The release builds on other processors, under qemu-user.

use crate::process::{Running, TWIN, output_of, shipped_binary};
use std::env;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;

/// The first x86-64, and a later one that has AVX but not AVX2.
const WITHOUT_AVX2: [&str; 2] = ["qemu64", "SandyBridge"];
const SIGILL: i32 = 4;

fn emulate(emulator: &str, cpu: &str, program: impl AsRef<Path>) -> Command {
    let mut command = Command::new("sh");
    // A fault that is expected should leave no core file.
    command.args(["-c", "ulimit -c 0 && exec \"$@\"", "sh", emulator, "-cpu", cpu]);
    command.arg(program.as_ref()).env_remove("MCTINY_BACKEND");
    command
}

fn expect_exchange_on(backend: &str, mctiny: impl Fn() -> Command) {
    let version = output_of(mctiny().arg("--version"));
    assert!(version.contains(&format!("({backend} back end)")), "{version}");
    let demo = output_of(mctiny().arg("demo"));
    assert!(demo.contains(&format!("{backend} back end")), "{demo}");
    assert!(demo.contains("Client and server hold the same key"), "{demo}");

    let mut forced = mctiny();
    forced.arg("demo").env("MCTINY_BACKEND", "jasmin-avx2");
    let (status, refusal) = Running::start(&mut forced).finish();
    assert!(status.code() == Some(111) && refusal.contains("does not run on"), "{refusal}");
}

#[test]
fn without_avx2_the_scalar_kernels_run() {
    for cpu in WITHOUT_AVX2 {
        expect_exchange_on("jasmin-scalar", || emulate("qemu-x86_64", cpu, shipped_binary()));
    }
}

#[test]
fn without_avx2_a_twin_that_calls_an_avx2_kernel_faults() {
    for cpu in WITHOUT_AVX2 {
        let (status, output) =
            Running::start(emulate("qemu-x86_64", cpu, TWIN).arg("avx2")).finish();
        assert_eq!(status.signal(), Some(SIGILL), "{cpu}: {output}");
        assert!(output.contains("calling the kernel"), "{cpu}: {output}");
    }
    // The processor model is at fault, and not the call or the emulator.
    let output = output_of(emulate("qemu-x86_64", "Haswell", TWIN).arg("avx2"));
    assert!(output.contains("the kernel returned 255"), "{output}");
}

#[test]
fn on_aarch64_the_portable_back_end_runs() {
    let binary = env::var_os("MCTINY_AARCH64").expect("`make test-system` names the binary");
    expect_exchange_on("portable", || {
        // The processor of a Raspberry Pi 4, and the libraries of Debian's cross compiler.
        let mut command = emulate("qemu-aarch64", "cortex-a72", &binary);
        command.env("QEMU_LD_PREFIX", "/usr/aarch64-linux-gnu");
        command
    });
}

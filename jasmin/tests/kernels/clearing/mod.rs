//! Every exported kernel of every build clears its stack and registers before it returns.
//!
//! Each is called on the same addresses and counts with many secrets. Each word of the stack and
//! of the vector registers must then be zero or untouched. A general register or a flag may keep
//! an address or a count, so those must come out the same for every secret.

#![allow(unsafe_code)]

mod handler;
mod machine;

use machine::{FIRST_CALLEE_SAVED, Function, GENERAL, Machine, PAINT, general_paint};
use mctiny_kernels::Backend;
use mctiny_kernels::params::SETS;
use mctiny_kernels::params::layout::{
    BOX_LANES, Build, HASH_LANES, HASH_STRIDE, Part, STREAM_BLOCKS,
};
use mctiny_kernels::params::workspace::Workspace;
use mctiny_reference::{expand, report_skipped};
use std::collections::BTreeSet;
use std::sync::LazyLock;

/// A function's name and address.
macro_rules! symbol {
    ($name:literal) => {{
        unsafe extern "C" {
            #[link_name = $name]
            fn function();
        }
        ($name, function as Function)
    }};
}

/// The build script lists the global symbols of all the assembly that it assembles.
const EXPORTS: &[(&str, Function)] = &include!(concat!(env!("OUT_DIR"), "/exports.rs"));

/// Room for the longest array of any kernel, which is the boxes' staging area.
const ARRAY_BYTES: usize = 2 * 64 * STREAM_BLOCKS;
const MAX_ARRAYS: usize = 4;

/// The arrays' contents. With 24 random ones, a single leaked bit hides once in 2^23.
static SECRETS: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let len = MAX_ARRAYS * ARRAY_BYTES;
    let random = (0..24).map(|number| expand(&format!("secret {number}"), len));
    random.chain([vec![0; len], vec![0xff; len]]).collect()
});

/// How to call a function: first the addresses of its arrays, then its counts.
struct Signature {
    arrays: usize,
    /// One list for each call. Between them they take each of the kernel's paths.
    counts: Vec<Vec<usize>>,
    /// The bits of rax that hold the result.
    result: u64,
}

fn signature_of(kernel: &str) -> Signature {
    let pairs = |first: &[usize], second: &[usize]| -> Vec<_> {
        first.iter().flat_map(|&a| second.iter().map(move |&b| vec![a, b])).collect()
    };
    // Kernels cut a count down to what their arrays hold.
    let most = usize::MAX;
    let boxes = || pairs(&[0, 1, 3, BOX_LANES, most], &[0, 5, 32, 45, 1105, most]);
    let (arrays, counts, result) = match kernel {
        "xsalsa20_xor" => {
            (4, pairs(&[0, 1, 3, BOX_LANES, 18, most], &[1, 2, 18, STREAM_BLOCKS]), 0)
        }
        "poly1305" => (2, boxes(), 0),
        "seal" => (4, boxes(), 0),
        "open" => (4, boxes(), (1 << BOX_LANES) - 1),
        "shake256" => (2, pairs(&[0, 1, 2, HASH_LANES], &[0, 33, 64, 136, HASH_STRIDE - 1]), 0),
        "finalise" => (2, vec![vec![0, 0, 0], vec![436, 96, 0], vec![most, most, most]], 0),
        "seed_is_valid" => (1, vec![vec![]], 1),
        "error_slice" => (2, pairs(&[0, 1547], &[0, 91, 680, most]), 0),
        "block_product" => (3, vec![vec![]], 0),
        "assemble_piece" => (2, vec![vec![0], vec![1], vec![most]], 0),
        _ => panic!("say here how to call the new kernel {kernel}"),
    };
    Signature { arrays, counts, result }
}

/// The arguments of one call.
struct Call {
    arrays: Vec<Vec<u8>>,
    counts: Vec<u64>,
    /// The lanes that the handler must pass.
    verdict: Option<u32>,
}

impl Signature {
    /// For each list of counts, one call for each secret.
    fn calls(&self) -> impl Iterator<Item = Vec<Call>> {
        self.counts.iter().map(|counts| {
            let call = |secret: &Vec<u8>| Call {
                arrays: secret.chunks(ARRAY_BYTES).take(self.arrays).map(Vec::from).collect(),
                counts: counts.iter().map(|&count| count as u64).collect(),
                verdict: None,
            };
            SECRETS.iter().map(call).collect()
        })
    }
}

/// Calls without and with confirmation. The work area and the key each fit in half of a secret.
fn decapsulations() -> impl Iterator<Item = Vec<Call>> {
    (0..2).map(|confirmed| {
        let call = |secret: &Vec<u8>| Call {
            arrays: secret.chunks(secret.len() / 2).map(Vec::from).collect(),
            counts: vec![confirmed],
            verdict: None,
        };
        SECRETS.iter().map(call).collect()
    })
}

/// The same in a handler's workspace, with sizes of a long slot that are kept and that are cut.
fn query_decapsulations() -> impl Iterator<Item = Vec<Call>> {
    let workspace = Workspace { long_bytes: HASH_STRIDE }.bytes();
    [[0, 0], [HASH_STRIDE as u64, 0], [2048, 1], [u64::MAX, 1]].into_iter().map(move |counts| {
        let call = |secret: &Vec<u8>| {
            let mut arrays = Vec::from_iter(secret.chunks(secret.len() / 2).map(Vec::from));
            arrays.push(secret.repeat(workspace.div_ceil(secret.len())));
            Call { arrays, counts: counts.into(), verdict: None }
        };
        SECRETS.iter().map(call).collect()
    })
}

/// The places that `function` fails to clear or to preserve. The calls in each list differ only in
/// their secrets, and `result` has the bits of rax that may depend on those.
///
/// # Safety
/// The processor must be able to run `function`, and the calls must suit it.
unsafe fn faults_of(
    function: Function,
    lists: impl Iterator<Item = Vec<Call>>,
    result: u64,
) -> BTreeSet<String> {
    let (mut machine, mut faults) = (Machine::new(), BTreeSet::new());
    for calls in lists {
        let (mut first, mut arrays) = (None, calls[0].arrays.clone());
        for call in calls {
            arrays.iter_mut().zip(call.arrays).for_each(|(to, from)| to.copy_from_slice(&from));
            let addresses = arrays.iter_mut().map(|array| array.as_mut_ptr() as u64);
            let arguments: Vec<_> = addresses.chain(call.counts).collect();
            // SAFETY: the arrays are long enough, and a kernel is safe on any counts.
            unsafe { machine.call(function, &arguments) };
            let rax = machine.general[GENERAL.iter().position(|&name| name == "rax").unwrap()];
            assert_eq!(call.verdict.unwrap_or(rax as u32), rax as u32, "{arguments:?}");

            faults.extend(uncleared(&machine));
            let (general, flags) = *first.get_or_insert((machine.general, machine.flags));
            for (index, name) in GENERAL.into_iter().enumerate() {
                let public = if name == "rax" { !result } else { u64::MAX };
                if (machine.general[index] ^ general[index]) & public != 0 {
                    faults.insert(format!("{name} depends on a secret"));
                }
                if index >= FIRST_CALLEE_SAVED && machine.general[index] != general_paint(index) {
                    faults.insert(format!("{name} is not preserved"));
                }
            }
            if machine.flags != flags {
                faults.insert("a flag depends on a secret".into());
            }
        }
    }
    faults
}

fn uncleared(machine: &Machine) -> impl Iterator<Item = String> {
    let dirty = |words: &[u64]| words.iter().any(|&word| word != 0 && word != PAINT);
    let vector = (0..16).filter(move |&n| dirty(&machine.vector[n])).map(|n| format!("ymm{n}"));
    let mmx = (0..8).filter(move |&n| dirty(&[machine.mmx[n]])).map(|n| format!("mm{n}"));
    let stack = dirty(&machine.stack).then(|| "the stack".into());
    vector.chain(mmx).chain(stack).map(|place| format!("{place} is not cleared"))
}

#[test]
fn every_export_clears_its_stack_and_registers() {
    let mut unclaimed = EXPORTS.len();
    for build in Build::all(SETS) {
        let prefix = format!("{build}__");
        let exports: Vec<_> =
            EXPORTS.iter().filter(|(name, _)| name.starts_with(&prefix)).collect();
        assert!(!exports.is_empty(), "no export of {build} was listed");
        unclaimed -= exports.len();
        if build.backend == "avx2" && !Backend::Avx2.is_available() {
            report_skipped(&format!("this machine cannot run {build}"));
            continue;
        }
        for (name, function) in exports {
            // SAFETY: the processor was checked, and the signature goes by the kernel's name.
            let faults = unsafe {
                match (build.part, &name[prefix.len()..]) {
                    (Part::Handler(set), "handle") => {
                        faults_of(*function, handler::calls(set, &SECRETS), 0)
                    }
                    (_, kernel) => {
                        let signature = signature_of(kernel);
                        faults_of(*function, signature.calls(), signature.result)
                    }
                }
            };
            assert!(faults.is_empty(), "{name}: {faults:?}");
        }
    }
    for (name, function) in EXPORTS.iter().filter(|(name, _)| name.contains("__decapsulate")) {
        unclaimed -= 1;
        if !Backend::Avx2.is_available() {
            report_skipped(&format!("this machine cannot run {name}"));
            continue;
        }
        // SAFETY: the processor was checked, and any bytes will do for a key.
        let faults = unsafe {
            match name.ends_with("_query") {
                true => faults_of(*function, query_decapsulations(), u8::MAX.into()),
                false => faults_of(*function, decapsulations(), 0),
            }
        };
        assert!(faults.is_empty(), "{name}: {faults:?}");
    }
    assert_eq!(unclaimed, 0, "a symbol is outside its build's namespace");
}

std::arch::global_asm!(include_str!("faults.s"), options(att_syntax));

#[test]
fn each_planted_fault_is_found() {
    let mut planted = vec![
        (symbol!("fault_general_register"), "r10 depends on a secret"),
        (symbol!("fault_result_register"), "rax depends on a secret"),
        (symbol!("fault_flag"), "a flag depends on a secret"),
        (symbol!("fault_vector_register"), "ymm13 is not cleared"),
        (symbol!("fault_mmx_register"), "mm3 is not cleared"),
        (symbol!("fault_stack"), "the stack is not cleared"),
        (symbol!("fault_callee_saved_register"), "r12 is not preserved"),
    ];
    if Backend::Avx2.is_available() {
        planted.push((symbol!("fault_upper_half"), "ymm5 is not cleared"));
    }
    for ((name, function), fault) in planted {
        let signature = signature_of("seed_is_valid");
        // SAFETY: each function reads a few bytes of one array, as `seed_is_valid` does.
        let faults = unsafe { faults_of(function, signature.calls(), signature.result) };
        assert_eq!(Vec::from_iter(faults), [fault], "{name}");
    }
}

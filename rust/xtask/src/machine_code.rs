//! Checking that a binary holds exactly the machine code and the constants of `jasmin/asm`.
//!
//! The linker moves each section of an object file in one piece. So the functions of a file must
//! all agree on where its code is, and the references to its constants on where those are.

use anyhow::{Context, Result, bail, ensure};
use mctiny_reference::workspace_root;
use object::{
    Architecture, File, Object, ObjectSection, ObjectSegment, ObjectSymbol, Relocation,
    RelocationKind, RelocationTarget, SectionIndex, SymbolKind,
};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The width of a reference relative to the instruction pointer.
const REFERENCE_BYTES: usize = 4;

#[derive(clap::Args)]
pub struct Arguments {
    /// An x86-64 Linux build of mctiny, with its symbols
    binary: PathBuf,
}

/// One assembled file.
struct Kernel {
    name: String,
    object: Vec<u8>,
}

/// What was compared of one kernel.
#[derive(Default)]
struct Compared {
    functions: usize,
    code_bytes: usize,
    data_bytes: usize,
    /// The offset in the binary of one byte of each kind, and the complaint if it changes.
    samples: Vec<(usize, &'static str)>,
}

const CODE_DIFFERS: &str = "the code differs";
const DATA_DIFFERS: &str = "the constants differ";
const REFERENCE_DIFFERS: &str = "the constants";

pub fn run(Arguments { binary: path }: Arguments) -> Result<()> {
    let mut binary = fs::read(&path).with_context(|| format!("cannot read {path:?}"))?;
    let kernels = assemble_all()?;
    let refuse = || format!("{path:?} does not hold the code of jasmin/asm");
    refuse_other_kernels(&binary, &kernels).with_context(refuse)?;

    let (mut total, mut planted) = (Compared::default(), 0);
    for kernel in &kernels {
        let compared = compare(&binary, kernel).context(kernel.name.clone());
        let compared = compared.with_context(refuse)?;
        total.functions += compared.functions;
        total.code_bytes += compared.code_bytes;
        total.data_bytes += compared.data_bytes;
        for (offset, complaint) in compared.samples {
            binary[offset] ^= 1;
            let fault = compare(&binary, kernel).err().map(|fault| format!("{fault:#}"));
            ensure!(
                fault.is_some_and(|fault| fault.contains(complaint)),
                "{}: a fault planted at byte {offset} is not refused for its reason",
                kernel.name
            );
            binary[offset] ^= 1;
            planted += 1;
        }
    }
    let Compared { functions, code_bytes, data_bytes, .. } = total;
    println!(
        "{} files, {functions} functions, {code_bytes} bytes of code and {data_bytes} of constants \
         match jasmin/asm; {planted} planted faults of one byte each are refused",
        kernels.len()
    );
    Ok(())
}

fn assemble_all() -> Result<Vec<Kernel>> {
    let folder = workspace_root().join("jasmin/asm");
    let entries = fs::read_dir(&folder).with_context(|| format!("cannot list {folder:?}"))?;
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<BTreeSet<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "s"));
    ensure!(!paths.is_empty(), "{folder:?} holds no assembly");
    paths.iter().map(|path| assemble(path)).collect()
}

fn assemble(source: &Path) -> Result<Kernel> {
    let scratch = tempfile::tempdir()?;
    let object = scratch.path().join("kernel.o");
    let status = Command::new("as").arg("--64").arg("-o").arg(&object).arg(source).status();
    let status = status.context("cannot run `as`: install binutils")?;
    ensure!(status.success(), "cannot assemble {source:?}");
    let name = source.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    Ok(Kernel { name, object: fs::read(object)? })
}

/// Kernels export `FILE__FUNCTION`. A build for a custom set has some that are not committed.
fn refuse_other_kernels(binary: &[u8], kernels: &[Kernel]) -> Result<()> {
    let binary = File::parse(binary).context("it is not an ELF file")?;
    ensure!(binary.architecture() == Architecture::X86_64, "it is not for x86-64");
    for symbol in binary.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text) {
        let name = symbol.name()?;
        if let Some((file, _)) = name.split_once("__").filter(|_| name.starts_with("mctiny")) {
            ensure!(kernels.iter().any(|kernel| kernel.name == file), "it also holds {name:?}");
        }
    }
    Ok(())
}

fn compare(bytes: &[u8], kernel: &Kernel) -> Result<Compared> {
    let (binary, object) = (File::parse(bytes)?, File::parse(&kernel.object[..])?);
    let text = object.section_by_name(".text").context("it has no code")?;
    let (address, functions) = locate(&binary, &object, text.index())?;
    let mut code = text.data()?.to_vec();
    let (start, found) = loaded(&binary, address, code.len())?;
    let mut compared = Compared { functions, code_bytes: code.len(), ..Compared::default() };
    compared.samples.push((start + code.len() - 1, CODE_DIFFERS));

    let mut constants = None;
    for (offset, relocation) in text.relocations() {
        let field = offset as usize..offset as usize + REFERENCE_BYTES;
        let (section, within) = referent(&object, &relocation)?;
        let distance = i32::from_le_bytes(found[field.clone()].try_into()?);
        let place = (address + offset).wrapping_add_signed(i64::from(distance) - within);
        ensure!(
            *constants.get_or_insert((section, place)) == (section, place),
            "the references to the constants disagree, at byte {offset} of the code"
        );
        code[field.clone()].copy_from_slice(&found[field]);
    }
    require_equal(&code, found).context(CODE_DIFFERS)?;

    if let (Some((section, place)), Some((first, _))) = (constants, text.relocations().next()) {
        let section = object.section_by_index(section)?;
        ensure!(section.relocations().next().is_none(), "the constants hold addresses");
        let data = section.data()?;
        ensure!(!data.is_empty(), "the constants are empty");
        let (data_start, found) = loaded(&binary, place, data.len()).context(DATA_DIFFERS)?;
        require_equal(data, found).context(DATA_DIFFERS)?;
        compared.data_bytes = data.len();
        compared.samples.push((data_start + data.len() - 1, DATA_DIFFERS));
        compared.samples.push((start + first as usize, REFERENCE_DIFFERS));
    }
    Ok(compared)
}

/// The address of the object's code in the binary, and the number of functions that it exports.
fn locate(binary: &File, object: &File, text: SectionIndex) -> Result<(u64, usize)> {
    let (mut address, mut functions) = (None, 0);
    for function in object.symbols().filter(|symbol| symbol.is_global()) {
        let name = function.name()?;
        ensure!(function.section_index() == Some(text), "{name} is not in its code");
        let found: Vec<_> = binary.symbols().filter(|symbol| symbol.name() == Ok(name)).collect();
        let [found] = &found[..] else { bail!("{} symbols are named {name}", found.len()) };
        let start = found.address().wrapping_sub(function.address());
        ensure!(*address.get_or_insert(start) == start, "{name} is out of place");
        functions += 1;
    }
    Ok((address.context("it exports nothing")?, functions))
}

/// The section that a reference leads to, and what the linker adds to that section's address.
fn referent(object: &File, relocation: &Relocation) -> Result<(SectionIndex, i64)> {
    let is_relative = relocation.kind() == RelocationKind::Relative
        && usize::from(relocation.size()) == 8 * REFERENCE_BYTES;
    let (true, RelocationTarget::Symbol(index)) = (is_relative, relocation.target()) else {
        bail!("cannot follow the relocation {relocation:?}");
    };
    let symbol = object.symbol_by_index(index)?;
    let section = symbol.section_index().context("it refers to another file")?;
    Ok((section, symbol.address() as i64 + relocation.addend()))
}

/// The bytes that the loader puts at an address, and their offset in the file.
fn loaded<'a>(binary: &File<'a>, address: u64, length: usize) -> Result<(usize, &'a [u8])> {
    for segment in binary.segments() {
        if let Some(bytes) = segment.data_range(address, length as u64)? {
            return Ok(((segment.file_range().0 + (address - segment.address())) as usize, bytes));
        }
    }
    bail!("nothing is loaded at {address:#x}")
}

fn require_equal(expected: &[u8], found: &[u8]) -> Result<()> {
    match expected.iter().zip(found).position(|(expected, found)| expected != found) {
        Some(at) => bail!("byte {at} is {:#04x}, not {:#04x}", found[at], expected[at]),
        None => Ok(()),
    }
}

//! Splits the decapsulator's safety check, since the checker's time doubles with each further loop.
//!
//! Each function that is not inline is checked alone, on any arguments. Those that it calls give
//! way to stand-ins, which read every argument and touch both ends of each buffer. So does
//! `shake256_lanes`, whose own export is checked with the symmetric kernels.

use super::{FOLDER, Size, WORK_BYTES, factors};
use crate::files::files_under;
use crate::jasmin::handler::tokens;
use crate::jasmin::safety::{Loops, check_function};
use crate::jasmin::tree::Tree;
use anyhow::{Context, Result, bail, ensure};
use mctiny_params::layout::HASH_STRIDE;
use mctiny_params::workspace::Workspace;
use std::fs;
use std::path::{Path, PathBuf};

pub const EXPORTS: [&str; 2] = ["decapsulate", "decapsulate_query"];

/// The arguments that are the address of one batch.
const BATCHES: [&str; 6] = ["target", "source", "a", "b", "c", "d"];

const HASHING: &str = "fn shake256_lanes(
  reg ptr u64[HASH_LANES * DIGEST_WORDS] digests,
  reg u64 messages lanes len
) -> reg ptr u64[HASH_LANES * DIGEST_WORDS] {
  inline int i;
  for i = 0 to HASH_LANES * DIGEST_WORDS { lanes ^= digests[i]; }
  [:u8 messages] = (8u) lanes;
  [:u8 messages + (HASH_LANES * HASH_STRIDE - 1)] = (8u) len;
  return digests;
}
";

/// The checker cannot hold an array as large as `FACTORS`. These edits have `add_product` read it
/// at the same offsets from an address, whose range is then checked against the table's size.
const TABLE_EDITS: [[&str; 2]; 3] = [
    [
        "fn add_product(reg u64 target source row)",
        "fn add_product(reg u64 target source row factors)",
    ],
    ["reg ptr u256[FACTOR_ROWS * M] factors = FACTORS;", ""],
    ["factors.[:u256 offset + 32 * i]", "[:u256 factors + (offset + 32 * i)]"],
];

/// The checker loses track of an address once an argument is added to it. With this edit,
/// `value_batch` touches both ends of the batch that it has found, and then returns the first one.
const BATCH_EDIT: [&str; 2] = [
    "address += offset;",
    "[:u8 address + offset] = 0; [:u8 address + (offset + (BATCH_BYTES - 1))] = 0;",
];

/// A function that is not inline.
pub struct Function {
    pub name: String,
    arguments: Vec<String>,
    file: PathBuf,
}

/// The exports, and every function in the decapsulator's folder that is not inline.
pub fn functions(sources: &Path) -> Result<Vec<Function>> {
    let mut found = Vec::new();
    for file in
        files_under(&sources.join(FOLDER))?.into_iter().chain([sources.join("decapsulation.jazz")])
    {
        let text = fs::read_to_string(&file)?;
        let tokens = tokens(&text);
        for at in 0..tokens.len() {
            if tokens[at] != "fn" || tokens[..at].ends_with(&["inline"]) {
                continue;
            }
            // Nothing calls an export, so it needs no stand-in, and may have a result.
            let end = if tokens[..at].ends_with(&["export"]) { ")" } else { "{" };
            let head = tokens[at..].split_inclusive(|token| *token == end).next();
            let head = head.map(|head| head.strip_suffix(&["{"]).unwrap_or(head));
            let Some(["fn", name, "(", "reg", "u64", arguments @ .., ")"]) = head else {
                bail!(
                    "{}: a function must take only `reg u64`, and only an export may have a result",
                    file.display()
                );
            };
            let arguments = arguments.iter().map(|it| it.to_string()).collect();
            found.push(Function { name: name.to_string(), arguments, file: file.clone() });
        }
    }
    Ok(found)
}

/// The bytes behind the argument of this name, if it is an address. The handler's workspace is the
/// smallest that a set can have.
fn bytes_at(argument: &str, size: Size) -> Option<usize> {
    match argument {
        "work" => Some(WORK_BYTES),
        "workspace" => Some(Workspace { long_bytes: HASH_STRIDE }.bytes()),
        "key" => Some(size.key_bytes()),
        "factors" => Some(factors::bytes(size.m)),
        _ => BATCHES.contains(&argument).then_some(32 * size.m),
    }
}

fn touch_ends(address: &str, bytes: usize) -> String {
    format!("[:u8 {address}] = 0; [:u8 {address} + {}] = 0;\n", bytes - 1)
}

fn edit(path: &Path, [old, new]: [&str; 2]) -> Result<()> {
    let text = fs::read_to_string(path)?;
    ensure!(text.matches(old).count() == 1, "{} must have one `{old}`", path.display());
    Ok(fs::write(path, text.replace(old, new))?)
}

impl Function {
    /// Puts a stand-in under this function's name.
    fn give_way(&self, size: Size) -> Result<()> {
        let (name, first) = (&self.name, &self.arguments[0]);
        let statement = |argument: &String| match bytes_at(argument, size) {
            Some(bytes) => touch_ends(argument, bytes),
            None => format!("[:u8 {first}] = (8u) {argument};\n"),
        };
        let (arguments, body) =
            (self.arguments.join(" "), String::from_iter(self.arguments.iter().map(statement)));
        let new = format!("\nfn {name}(reg u64 {arguments}) {{\n{body}}}\nfn unused_{name}(");
        edit(&self.file, [&format!("\nfn {name}("), &new])
    }
}

/// Checks that the function of this name stays within the buffers that it is given.
pub fn check(tree: &Tree, size: Size, name: &str) -> Result<()> {
    let (copy, scratch) = tree.copy()?;
    let functions = functions(&copy.sources)?;
    let function = functions.iter().find(|it| it.name == name).context("no such function")?;
    fs::write(copy.sources.join("avx2/shake256.jinc"), HASHING)?;
    edit(&copy.sources.join(FOLDER).join("transform.jinc"), BATCH_EDIT)?;
    let mut passed = function.arguments.clone();
    let mut others =
        functions.iter().filter(|it| it.name != name && !EXPORTS.contains(&it.name.as_str()));
    if name == "add_product" {
        // Its callers would no longer fit it, so only the files before them are read.
        let files = ["common/bounds", "decapsulation/layout", "decapsulation/field"];
        let text = files.map(|file| format!("require \"{file}.jinc\"\n")).concat();
        fs::write(copy.sources.join("decapsulation.jazz"), text)?;
        TABLE_EDITS.into_iter().try_for_each(|change| edit(&function.file, change))?;
        passed.push("factors".into());
    } else {
        others.try_for_each(|other| other.give_way(size))?;
    }

    // One address stands for all batches. That keeps the checker quick, and its range holds each
    // one's.
    for argument in passed.iter_mut().filter(|it| BATCHES.contains(&it.as_str())) {
        *argument = BATCHES[0].into();
    }
    let mut declared = passed.clone();
    declared.dedup();
    let buffers =
        Vec::from_iter(declared.iter().filter_map(|it| Some((&it[..], bytes_at(it, size)?))));
    // The checker takes a range that grows in a loop's first passes to go on growing. So the ends
    // of each buffer are touched first, which can only widen what is reported.
    let ends =
        String::from_iter(buffers.iter().map(|&(address, bytes)| touch_ends(address, bytes)));
    let (declared, passed) = (declared.join(" "), passed.join(", "));
    let (export, caller) = if EXPORTS.contains(&name) {
        (name, String::new())
    } else {
        ("alone", format!("export fn alone(reg u64 {declared}) {{\n{ends}{name}({passed});\n}}\n"))
    };

    // Under one name, the sizes for which the program is the same share a kept report.
    let text = fs::read_to_string(tree.generated.join(format!("{size}.jazz")))?;
    let text = text.replace(&size.to_string(), "any").replace("\n}", &format!("\n{caller}}}"));
    let root = scratch.path().join("alone.jazz");
    fs::write(&root, text)?;
    check_function(&copy.sources, &root, &format!("any::{export}"), &buffers, &[], Loops::MustEnd)
}

//! Running jasmin2ec on a build's root file, as it is or with names in place of its numbers.

use super::Tree;
use super::template::{Table, look_up};
use crate::jasmin::tools::write_files;
use anyhow::{Context, Result};
use std::collections::BTreeSet;
use std::fmt::Display;
use std::fs;
use std::path::Path;

/// A generic extraction gets this and the following numbers as its parameters. They and the
/// array sizes that follow differ from each other, and from all constants of the sources.
const FIRST_PLACEHOLDER: usize = 900_001;
/// The parameters of the symmetric kernels, which are the same for every set.
const FIXED: [&str; 4] = ["BOX_LANES", "STREAM_BLOCKS", "HASH_LANES", "HASH_STRIDE"];

/// A build's root file.
#[derive(Clone)]
pub struct Root {
    pub name: String,
    pub text: String,
    /// The parameters that depend on the set.
    pub params: Vec<(String, usize)>,
}

impl Root {
    /// A file in `tree.custom` is taken before one in `jasmin/asm`.
    pub fn read(tree: &Tree, build: impl Display) -> Result<Root> {
        let file = format!("{build}.jazz");
        let path = tree.custom.as_ref().map(|folder| folder.join(&file));
        let path = path.filter(|path| path.exists());
        let path = path.unwrap_or_else(|| tree.root.join("jasmin/asm").join(file));
        let context = || format!("cannot read {}; `make asm` writes it", path.display());
        let text = fs::read_to_string(&path).with_context(context)?;
        let lines = text.lines().filter_map(|line| line.trim().strip_prefix("param int "));
        let params = lines.map(|line| {
            let (name, value) = line.strip_suffix(';')?.split_once(" = ")?;
            Some((name.to_owned(), value.parse().ok()?))
        });
        let mut params = params.collect::<Option<Vec<_>>>().with_context(context)?;
        params.retain(|(name, _)| !FIXED.contains(&name.as_str()));
        Ok(Root { name: build.to_string(), text, params })
    }

    /// The same with a number of its own for each parameter.
    pub fn with_placeholders(&self) -> Root {
        let (mut text, mut params) = (self.text.clone(), Vec::new());
        for ((name, old), new) in self.params.iter().zip(FIRST_PLACEHOLDER..) {
            text = text.replace(&format!(" {name} = {old};"), &format!(" {name} = {new};"));
            params.push((name.clone(), new));
        }
        Root { name: self.name.clone(), text, params }
    }

    /// Each array whose size depends on the parameters: its name in the proofs, and the name of
    /// jasmin2ec's theory of that many bytes.
    pub fn arrays(&self) -> Result<Table> {
        let param = |wanted: &str| {
            let found = self.params.iter().find(|(name, _)| name == wanted);
            found.map(|&(_, value)| value).with_context(|| format!("{} has no {wanted}", self.name))
        };
        let (y, candidates) = (param("Y")?, 2 * param("T")?);
        let sizes = [
            ("StreamArray", param("SEED_STREAM_ARRAY")?),
            ("ErrorArray", param("ERROR_ARRAY")?),
            ("BlockArray", param("BLOCK_ARRAY")?),
            ("SliceArray", param("SLICE_ARRAY")?),
            ("PartialArray", y.div_ceil(8)),
            ("PartialsArray", param("PARTIALS_ARRAY")?),
            ("PieceArray", param("PIECE_ARRAY")?),
            ("WordSumArray", 8 * y.div_ceil(64)),
            ("VectorSumArray", 32 * y.div_ceil(256)),
            ("PositionArray", 2 * candidates),
            ("PaddedArray", 2 * candidates.next_multiple_of(16)),
            ("OffsetArray", 4 * candidates.next_multiple_of(16)),
            ("PassArray", 32 * param("PASS_VECTORS")?),
        ];
        Ok(sizes.map(|(name, bytes)| (name.to_owned(), format!("BArray{bytes}"))).into())
    }

    /// Writes jasmin2ec's output, unedited, as this theory. Those of its arrays go beside it.
    pub fn write_theory(&self, tree: &Tree, theory: &str) -> Result<()> {
        Ok(fs::write(tree.out.join(format!("{theory}.ec")), self.extract(tree, &tree.out)?)?)
    }

    /// jasmin2ec's output with a name for each parameter and each of [`Root::arrays`], and without
    /// the build's namespace. The theories of the other arrays go to `tree.out`.
    pub fn extract_generic(&self, tree: &Tree) -> Result<String> {
        let root = self.with_placeholders();
        root.extract_named(tree, root.arrays()?)
    }

    /// The same for a root that has its placeholders, and for these arrays.
    pub fn extract_named(&self, tree: &Tree, arrays: Table) -> Result<String> {
        let scratch = tempfile::tempdir()?;
        let numbers = self.params.iter();
        let numbers = numbers.map(|(name, value)| (value.to_string(), name.to_lowercase()));
        let arrays = arrays.into_iter().map(|(name, theory)| (theory, name));
        let text = self.extract(tree, scratch.path())?.replace(&format!("{}__", self.name), "");
        let text = rename(&text, &numbers.chain(arrays).collect());
        for theory in fixed_arrays(&text) {
            let file = format!("{theory}.ec");
            fs::write(tree.out.join(&file), fs::read(scratch.path().join(&file))?)?;
        }
        Ok(text)
    }

    /// An abstract theory of a `body` that comes from [`Root::extract_generic`]. It declares those
    /// of the parameters and arrays whose names are `wanted`.
    pub fn generic_theory(&self, body: &str, wanted: impl Fn(&str) -> bool) -> Result<String> {
        Ok(self.theory_over(self.arrays()?, body, wanted))
    }

    /// The same for a `body` that comes from [`Root::extract_named`].
    pub fn theory_over(&self, arrays: Table, body: &str, wanted: impl Fn(&str) -> bool) -> String {
        let mut text = String::from(
            "(* Generated from jasmin/src by `cargo xtask proofs`. *)\n\
             require import AllCore IntDiv CoreMap List Distr.\n\
             from Jasmin require import JModel_x86 JByte_array.\n\
             import SLH64.\n",
        );
        text.extend(fixed_arrays(body).iter().map(|name| format!("require import {name}.\n")));
        let numbers = self.params.iter().map(|(name, _)| name.to_lowercase());
        text.extend(numbers.filter(|name| wanted(name)).map(|name| format!("op {name} : int.\n")));
        let arrays = arrays.into_iter().filter(|(name, _)| wanted(name));
        text.extend(arrays.map(|(name, _)| format!("clone ByteArray as {name}.\n")));
        format!("{text}\n{body}")
    }

    fn extract(&self, tree: &Tree, arrays: &Path) -> Result<String> {
        let scratch = tempfile::tempdir()?;
        let input = scratch.path().join(format!("{}.jazz", self.name));
        fs::write(&input, &self.text)?;
        let flags = ["--arch", "x86-64", "--array-model", "barray"];
        let outputs = [("--output-array", ""), ("-o", "Root.ec")];
        let sources = tree.root.join("jasmin/src");
        let mut files = write_files("jasmin2ec", &sources, &input, &flags, &outputs)?;
        let text = files.remove("Root.ec").context("jasmin2ec wrote no theory")?;
        files.iter().try_for_each(|(name, text)| fs::write(arrays.join(name), text))?;
        Ok(text)
    }
}

/// The theories of byte arrays that the code in a generic text uses under their own names.
fn fixed_arrays(text: &str) -> BTreeSet<&str> {
    let code = text.find("module ").map_or(text, |start| &text[start..]);
    words(code).filter(|word| word.starts_with("BArray")).collect()
}

pub fn capitalised(name: &str) -> String {
    let mut letters = name.chars();
    letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect()
}

/// The names and numbers of a text, and each other character by itself.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let ends_word = |c: char| !c.is_ascii_alphanumeric() && c != '_';
    text.split_inclusive(ends_word).flat_map(move |piece| {
        let (word, end) = piece.split_at(piece.find(ends_word).unwrap_or(piece.len()));
        [word, end]
    })
}

fn rename(text: &str, table: &Table) -> String {
    words(text).map(|word| look_up(table, word).unwrap_or(word)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use mctiny_params::SETS;
    use mctiny_params::layout::{Build, JASMIN_BACKENDS, Part};

    #[test]
    fn only_whole_words_are_renamed() {
        assert_eq!(
            rename("(12 + 112) B12 12", &vec![("12".into(), "n".into())]),
            "(n + 112) B12 n"
        );
    }

    #[test]
    fn placeholders_tell_all_arrays_apart() {
        for part in [Part::Encryption(&SETS[0]), Part::Handler(&SETS[0])] {
            let build = Build { backend: JASMIN_BACKENDS[0], part };
            let root = Root::read(&Tree::of_workspace("unused".into()), build).unwrap();
            let arrays = root.with_placeholders().arrays().unwrap();
            let theories = Vec::from_iter(arrays.into_iter().map(|(_, theory)| theory));
            assert_eq!(BTreeSet::from_iter(&theories).len(), theories.len());
        }
    }
}

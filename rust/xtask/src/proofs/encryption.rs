//! Generates the theories about `encryption.jazz`.
//!
//! The proofs are about `GenericKernels`, an extraction with names in place of the parameters.
//! Nothing trusts it: the theorems are stated of each build's own extraction, which EasyCrypt
//! finds equivalent to an instance of the generic one.

use super::Tree;
use super::template::{self, Table, look_up};
use crate::jasmin::tools::{jasmin, require, run};
use crate::translate;
use anyhow::{Context, Result, ensure};
use mctiny_params::layout::{Build, JASMIN_BACKENDS, Part};
use mctiny_params::{Params, SETS};
use mctiny_reference::workspace_root;
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

/// The theory that requires all the others.
pub const THEOREMS: &str = "EncryptionTheorems";
/// The theory of statements that is repeated for each build.
pub const STATEMENTS: &str = "EncryptionStatements";

/// The generic extraction gets this and the following numbers as its parameters. They and the
/// array sizes that follow differ from each other, and from all constants of the sources.
const FIRST_PLACEHOLDER: usize = 900_001;

/// Writes the extractions and the theorems' proofs, and fills in the statements, which must be in
/// `tree.out`. A root file in `custom` is taken before one in `jasmin/asm`.
pub fn generate(tree: &Tree, custom: Option<&Path>) -> Result<()> {
    require("jasmin2ec")?;
    let root_of = |params: &Params, backend| {
        let name = Build { backend, part: Part::Encryption(params) }.to_string();
        let file = format!("{name}.jazz");
        let path = custom.map(|folder| folder.join(&file)).filter(|path| path.exists());
        Root::read(name, &path.unwrap_or_else(|| tree.root.join("jasmin/asm").join(file)))
    };
    let mut sets: Vec<_> = Build::all(SETS).filter_map(|build| build.params()).collect();
    sets.dedup();

    let (mut generic, mut tables) = (None, Vec::new());
    for &params in &sets {
        let roots = JASMIN_BACKENDS.map(|backend| root_of(params, backend));
        let roots = roots.into_iter().collect::<Result<Vec<_>>>()?;
        let mut builds = Vec::new();
        for (root, backend) in roots.iter().zip(JASMIN_BACKENDS) {
            let file = tree.out.join(format!("{}.ec", capitalised(&root.name)));
            fs::write(file, extract(tree, &root.text, &tree.out)?)?;
            builds.push(Table::from_iter(
                names("build", &root.name).chain(names("backend", backend)),
            ));
        }
        tables.push((set_table(params, &roots[0])?, builds));
        generic.get_or_insert(roots);
    }
    let generic = generic_theory(tree, &generic.context("there are no parameter sets")?)?;
    fs::write(tree.out.join("GenericKernels.eca"), generic)?;

    let shapes: Vec<_> = sets.iter().map(|params| shape(params)).collect();
    let shapes = vec![("shapes".to_owned(), format!("[{}]", shapes.join("; ")))];
    let statements = tree.out.join(format!("{STATEMENTS}.ec"));
    let theorems = workspace_root().join(format!("proofs/encryption/{THEOREMS}.ec.in"));
    for (name, path) in [(STATEMENTS, statements), (THEOREMS, theorems)] {
        let text = fs::read_to_string(&path).map_err(anyhow::Error::from);
        let text = text.and_then(|text| template::expand(&text, &shapes, &tables));
        let text = text.with_context(|| format!("cannot fill in {}", path.display()))?;
        fs::write(tree.out.join(format!("{name}.ec")), text)?;
    }
    Ok(())
}

/// A build's root file.
struct Root {
    name: String,
    text: String,
    params: Vec<(String, usize)>,
}

impl Root {
    fn read(name: String, path: &Path) -> Result<Root> {
        let context = || format!("cannot read {}; `make asm` writes it", path.display());
        let text = fs::read_to_string(path).with_context(context)?;
        let lines = text.lines().filter_map(|line| line.trim().strip_prefix("param int "));
        let params = lines.map(|line| {
            let (name, value) = line.strip_suffix(';')?.split_once(" = ")?;
            Some((name.to_owned(), value.parse().ok()?))
        });
        let params = params.collect::<Option<_>>().with_context(context)?;
        Ok(Root { name, text, params })
    }

    fn with_placeholders(&self) -> Root {
        let (mut text, mut params) = (self.text.clone(), Vec::new());
        for ((name, old), new) in self.params.iter().zip(FIRST_PLACEHOLDER..) {
            text = text.replace(&format!(" {name} = {old};"), &format!(" {name} = {new};"));
            params.push((name.clone(), new));
        }
        Root { name: self.name.clone(), text, params }
    }

    /// Each array whose size depends on the parameters: its name in the proofs, and the name of
    /// jasmin2ec's theory of that many bytes.
    fn arrays(&self) -> Result<Table> {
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
}

/// jasmin2ec's output for a root file. The theories of its arrays go to the folder `arrays`.
fn extract(tree: &Tree, root: &str, arrays: &Path) -> Result<String> {
    let scratch = tempfile::tempdir()?;
    let (input, output) = (scratch.path().join("root.jazz"), scratch.path().join("Root.ec"));
    fs::write(&input, root)?;
    let mut command = jasmin("jasmin2ec", &tree.root.join("jasmin/src"), &input);
    command.args(["--arch", "x86-64", "--array-model", "barray", "--output-array"]).arg(arrays);
    let said = run(command.arg("-o").arg(&output))?;
    ensure!(said.success && said.text.is_empty(), "jasmin2ec on\n{root}says:\n{}", said.text);
    Ok(fs::read_to_string(output)?)
}

/// One abstract theory, with a module for each back end.
fn generic_theory(tree: &Tree, roots: &[Root]) -> Result<String> {
    let (mut declarations, mut modules) = (String::new(), String::new());
    for (root, backend) in roots.iter().zip(JASMIN_BACKENDS) {
        let root = root.with_placeholders();
        let mut renamed = vec![("M".to_owned(), capitalised(backend))];
        declarations.clear();
        for (name, value) in &root.params {
            declarations += &format!("op {} : int.\n", name.to_lowercase());
            renamed.push((value.to_string(), name.to_lowercase()));
        }
        for (name, theory) in root.arrays()? {
            declarations += &format!("clone ByteArray as {name}.\n");
            renamed.push((theory, name));
        }
        let text = extract(tree, &root.text, tempfile::tempdir()?.path())?;
        let text = rename(&text.replace(&format!("{}__", root.name), ""), &renamed);
        let is_body = |line: &&str| line.starts_with("abbrev ") || line.starts_with("module ");
        modules.extend(text.split_inclusive('\n').skip_while(|line| !is_body(line)));
    }
    let fixed: BTreeSet<_> = words(&modules).filter(|word| word.starts_with("BArray")).collect();
    Ok(format!(
        "(* Generated from jasmin/src by `cargo xtask proofs`. *)\n\
         require import AllCore IntDiv CoreMap List Distr.\n\
         from Jasmin require import JModel_x86 JByte_array.\n\
         import SLH64.\n\
         require import {}.\n\n{declarations}\n{modules}",
        Vec::from_iter(fixed).join(" ")
    ))
}

/// What the templates may say of a set.
fn set_table(params: &Params, root: &Root) -> Result<Table> {
    let mut table = root.arrays()?;
    let theories: BTreeSet<_> = table.iter().map(|(_, theory)| theory.as_str()).collect();
    let theories = Vec::from_iter(theories).join(" ");
    let numbers = root.params.iter();
    let numbers = numbers.map(|(name, value)| format!("op {} <- {value}", name.to_lowercase()));
    let arrays = table.iter().map(|(name, theory)| format!("theory {name} <- {theory}"));
    let values = Vec::from_iter(numbers.chain(arrays)).join(",\n  ");
    let Params { kem, x, y, v, .. } = *params;
    let (m, n, t, confirmation) = (kem.m, kem.n, kem.t, kem.confirmation);
    let record = translate::params(&mctiny_spec::Params { m, n, t, confirmation, x, y, v });
    let rest =
        [("arrays", theories), ("values", values), ("shape", shape(params)), ("params", record)];
    table.extend(rest.map(|(key, value)| (key.to_owned(), value)));
    table.extend(names("set", root.name.rsplit_once('_').map_or("", |(set, _backend)| set)));
    Ok(table)
}

fn shape(params: &Params) -> String {
    format!("({})", params.shape().map(|number| number.to_string()).join(", "))
}

/// A name as that of a lemma, and under the capitalised key as that of a theory.
fn names(key: &str, name: &str) -> impl Iterator<Item = (String, String)> + use<> {
    [(key.to_owned(), name.to_owned()), (capitalised(key), capitalised(name))].into_iter()
}

fn capitalised(name: &str) -> String {
    let mut letters = name.chars();
    letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect()
}

/// The names and numbers of a text, and each other character by itself.
fn words(text: &str) -> impl Iterator<Item = &str> {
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

    #[test]
    fn only_whole_words_are_renamed() {
        assert_eq!(
            rename("(12 + 112) B12 12", &vec![("12".into(), "n".into())]),
            "(n + 112) B12 n"
        );
    }

    #[test]
    fn placeholders_tell_all_arrays_apart() {
        let build = Build { backend: JASMIN_BACKENDS[0], part: Part::Encryption(&SETS[0]) };
        let path = workspace_root().join(format!("jasmin/asm/{build}.jazz"));
        let arrays = Root::read(build.to_string(), &path).unwrap().with_placeholders().arrays();
        let theories = Vec::from_iter(arrays.unwrap().into_iter().map(|(_, theory)| theory));
        assert_eq!(BTreeSet::from_iter(&theories).len(), theories.len());
    }
}

//! Generates the theories about `decapsulation.jazz`.
//!
//! The proofs are about `GenericDecapsulator`, an extraction with names in place of the parameters
//! and of the field's table. Nothing trusts it: the theorem is stated of each build's own
//! extraction, which EasyCrypt finds equivalent to an instance of the generic one.

use super::extraction::{Root, capitalised};
use super::sets::names;
use super::template::{self, Table};
use super::{Recipe, Tree};
use anyhow::{Context, Result};
use mctiny_params::KemParams;
use std::collections::BTreeSet;
use std::fs;

/// The theory of statements that is repeated for each build.
pub const STATEMENTS: &str = "DecapsulatorBuildStatements";
const THEOREMS: &str = "DecapsulatorTheorems";
const GENERIC: &str = "GenericDecapsulator";
/// Placeholders for m, the table's rows and the modulus. Two are small, so that a table of that
/// size can be written out.
const PLACEHOLDERS: [usize; 3] = [67, 71, 800_001];
/// The constants that depend on the parameters, with their types.
const VARYING: [(&str, &str); 2] = [("FACTORS", "FactorArray.t"), ("WANTED_WEIGHT", "W256.t")];

/// The name of one size's build.
pub fn build(n: usize, t: usize) -> String {
    format!("mctiny{n}{t}_decapsulation_avx2")
}

/// Writes the statements and their proofs, and returns the recipes for the extractions.
pub fn generate(tree: &Tree) -> Result<Vec<Recipe>> {
    let sizes = BTreeSet::from_iter(KemParams::standard().map(|kem| (kem.n, kem.t, kem.m)));
    let (mut roots, mut tables) = (Vec::new(), Vec::new());
    for (n, t, m) in sizes {
        let root = Root::read(tree, build(n, t))?;
        tables.push((table(tree, &root, m)?, vec![Table::new()]));
        roots.push(root);
    }
    let templates = [
        (STATEMENTS, template::statements_of(STATEMENTS)?),
        (THEOREMS, template::proofs_of("decapsulation", THEOREMS)?),
    ];
    for (name, text) in templates {
        let text = template::expand(&text, &Table::new(), &tables);
        let text = text.with_context(|| format!("cannot fill in {name}"))?;
        fs::write(tree.out.join(format!("{name}.ec")), text)?;
    }

    let first = roots.first().context("there are no decapsulators")?.clone();
    let generic = Recipe::new([GENERIC], move |tree| write_generic(tree, &first));
    let own = roots.into_iter().map(|root| Recipe::unedited(capitalised(&root.name), root));
    Ok(own.chain([generic]).collect())
}

/// What the templates may say of a build.
fn table(tree: &Tree, root: &Root, m: usize) -> Result<Table> {
    let file = format!("jasmin/src/decapsulation/factors{m}.jinc");
    let text = fs::read_to_string(tree.root.join(&file));
    let text = text.with_context(|| format!("cannot read {file}; `make asm` writes it"))?;
    let number = |start: &str, radix| {
        let digits = text.split_once(start).and_then(|(_, rest)| rest.split_once(';'));
        let number = digits.and_then(|(digits, _)| usize::from_str_radix(digits, radix).ok());
        number.with_context(|| format!("{file} has no number after {start:?}"))
    };
    let (modulus, rows) = (number("FIELD_MODULUS = 0x", 16)?, number("FACTOR_ROWS = ", 10)?);
    let params = root.params.iter().cloned().chain(field_params(modulus, rows));
    let mut table =
        Table::from_iter(params.map(|(name, value)| (name.to_lowercase(), value.to_string())));
    let operators = table.iter().map(|(name, value)| format!("op {name} <- {value}"));
    table.push(("values".into(), Vec::from_iter(operators).join(",\n  ")));
    table.extend(arrays(m, rows).into_iter().chain(names("build", &root.name)));
    Ok(table)
}

/// The parameters that come with the field's table.
fn field_params(modulus: usize, rows: usize) -> [(String, usize); 2] {
    [("FIELD_MODULUS".into(), modulus), ("FACTOR_ROWS".into(), rows)]
}

/// The arrays whose sizes depend on the field.
fn arrays(m: usize, rows: usize) -> Table {
    let sizes = [("BatchArray", 32 * m), ("FactorArray", 32 * m * rows)];
    sizes.map(|(name, bytes)| (name.to_owned(), format!("BArray{bytes}"))).into()
}

fn write_generic(tree: &Tree, root: &Root) -> Result<()> {
    let [m, rows, modulus] = PLACEHOLDERS;
    let mut root = root.with_placeholders();
    let (_, large) =
        root.params.iter_mut().find(|(name, _)| name == "M").context("a decapsulator has no M")?;
    root.text = root.text.replace(&format!(" M = {large};"), &format!(" M = {m};"));
    *large = m;
    root.params.extend(field_params(modulus, rows));
    let table = format!(
        "param int FIELD_MODULUS = {modulus}; param int FACTOR_ROWS = {rows};\n\
         u256[FACTOR_ROWS * M] FACTORS = {{{}}};",
        vec!["0"; m * rows].join(",")
    );
    let lines = root.text.lines().map(|line| if line.contains("/factors") { &table } else { line });
    root.text = Vec::from_iter(lines).join("\n");

    let text = root.extract_named(tree, arrays(m, rows))?;
    let start = text.find("abbrev ").context("jasmin2ec's output has no constants")?;
    let definitions = text[start..].split_inclusive(".\n").map(|definition| {
        let name = definition.split_whitespace().nth(1);
        let varying = VARYING.iter().find(|&&(constant, _)| Some(constant) == name);
        varying.map_or(definition.to_owned(), |(name, kind)| format!("\nop {name} : {kind}.\n"))
    });
    let body = String::from_iter(definitions);
    let theory = root.theory_over(arrays(m, rows), &body, |_| true);
    Ok(fs::write(tree.out.join(format!("{GENERIC}.eca")), theory)?)
}

//! Loads all theories together, ties each statement to its proof, and asks for the axioms.
//!
//! Loading also fails on a file that ends inside a proof, which EasyCrypt accepts by itself.

use super::easycrypt::{JASMIN_VERSION, SOLVERS, VERSION, check_alone};
use super::library::Library;
use super::theory::Theory;
use anyhow::{Context, Result, ensure};
use std::collections::{BTreeMap, BTreeSet};

/// Printed between the libraries' axioms and the list that includes ours.
const MARKER: &str = "end_of_the_libraries";

/// Returns the report on what is proved and what is assumed.
pub fn run(theories: &[Theory]) -> Result<String> {
    let ours: Vec<_> = theories.iter().map(Theory::name).collect();
    let mut required: BTreeSet<_> = theories.iter().flat_map(Theory::required).collect();
    required.retain(|(library, name)| library.is_some() || !ours.iter().any(|own| own == name));
    let mut text = String::new();
    for (library, name) in required {
        let from = library.map_or(String::new(), |library| format!("from {library} "));
        text += &format!("{from}require {name}.\n");
    }
    let arrays = theories.iter().filter(|theory| is_array_type(theory));
    text.extend(arrays.map(|theory| format!("require {}.\n", theory.name())));
    text += &format!("print axiom.\nop {MARKER} = true.\nprint {MARKER}.\n");
    text += &format!("require {}.\nprint axiom.\n", ours.join(" "));
    let mut report = String::from("\nProved:\n");
    for (i, (statement, lemma)) in ties(theories)?.iter().enumerate() {
        text += &format!("lemma tie{i} : {statement}. proof. exact {lemma}. qed.\n");
        report += &format!("  {statement}, by {lemma}\n");
    }

    let audit = Theory { path: "Audit.ec".into(), text };
    let library = Library::new(theories.iter().chain([&audit]));
    let printed = check_alone(&library, &audit)?.map_err(|refusal| {
        let line = refusal.line.and_then(|line| audit.text.lines().nth(line.checked_sub(1)?));
        anyhow::Error::new(refusal).context(format!("the audit fails at {:?}", line.unwrap_or("")))
    })?;
    let (before, after) = printed.split_once(MARKER).context("EasyCrypt printed no axioms")?;
    let library_axioms = only_library_axioms(before, after)?;
    Ok(format!(
        "{report}\nAssumed:\n  \
         no axiom of this project's\n  \
         the libraries of EasyCrypt {VERSION} and Jasmin {JASMIN_VERSION}: their lemmas, and \
         {library_axioms} axioms, those of Jasmin's arrays counted at each size\n  \
         that EasyCrypt, Why3, {} are sound\n  \
         that the generated files mean what their sources do (see proofs/README.md)\n",
        SOLVERS.join(" and ")
    ))
}

/// Each `theorem_NAME` of a file of statements, with the one lemma called NAME.
pub fn ties(theories: &[Theory]) -> Result<Vec<(String, String)>> {
    let mut lemmas: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for theory in theories {
        for (name, _) in theory.declared(&["lemma"]) {
            lemmas.entry(name).or_default().push(theory.name());
        }
    }
    let mut ties = Vec::new();
    for theory in theories.iter().filter(|theory| theory.name().ends_with("Statements")) {
        for (statement, line) in theory.declared(&["op", "pred", "abbrev", "const"]) {
            let Some(name) = statement.strip_prefix("theorem_") else { continue };
            let homes = lemmas.get(name).map_or(&[][..], Vec::as_slice);
            let (title, count) = (theory.title(), homes.len());
            ensure!(
                count == 1,
                "{title}:{line}: this needs one lemma called {name}, and has {count}"
            );
            ties.push((format!("{}.{statement}", theory.name()), format!("{}.{name}", homes[0])));
        }
    }
    ensure!(!ties.is_empty(), "no file states a theorem");
    Ok(ties)
}

/// Whether a theory is nothing but one of Jasmin's array theories at a literal size, as an extraction
/// writes it. Its axioms are then the library's, and that the size is not negative.
pub fn is_array_type(theory: &Theory) -> bool {
    let words: Vec<_> = theory.tokens().into_iter().map(|(word, _)| word).collect();
    let [start @ .., size, "."] = &words[..] else { return false };
    let forms = [
        format!("JArray . clone export PolyArray as Array{size} with op size < -"),
        format!("JWord_array . clone export WArray as WArray{size} with op size < -"),
        "JByte_array . clone include ByteArray with op size < =".into(),
    ];
    let is_form = |form: &String| start.join(" ") == format!("from Jasmin require import {form}");
    size.parse::<u32>().is_ok() && forms.iter().any(is_form)
}

/// Compares two outputs of `print axiom`, which must list the same axioms, and counts them.
pub fn only_library_axioms(before: &str, after: &str) -> Result<usize> {
    let (mut known, all) = (axioms(before), axioms(after));
    let count = known.len();
    ensure!(count > 0 && all.len() >= count, "cannot read EasyCrypt's list of axioms");
    let mut ours = Vec::new();
    for (name, statement) in all {
        if let Some(index) = known.iter().position(|(other, _)| *other == name) {
            known.swap_remove(index);
        } else {
            ours.push(format!("  {name}: {statement}"));
        }
    }
    ensure!(ours.is_empty(), "the proofs assume:\n{}", ours.join("\n"));
    Ok(count)
}

/// Each axiom's name, after its theory's, and its statement.
fn axioms(printed: &str) -> Vec<(String, String)> {
    let (mut theory, mut axioms) = ("", Vec::<(String, String)>::new());
    for line in printed.lines() {
        if line.starts_with("==========") {
            theory = line.trim_matches(['=', ' ']);
        } else if let Some(axiom) = line.strip_prefix("axiom ") {
            let (name, statement) = axiom.split_once(':').unwrap_or((axiom, ""));
            axioms.push((format!("{theory}.{name}"), statement.trim().to_owned()));
        } else if let (true, Some((_, statement))) = (line.starts_with(' '), axioms.last_mut()) {
            *statement += &format!(" {}", line.trim());
        }
    }
    axioms
}

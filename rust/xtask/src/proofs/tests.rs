//! The parts of `make proofs` that need no prover. The planted faults test the rest.

use super::theory::Theory;
use super::{Tree, audit, easycrypt, faults, generation, lint, template};
use mctiny_reference::workspace_root;
use std::collections::BTreeSet;
use std::path::Path;

fn theory(file: &str, text: &str) -> Theory {
    Theory { path: file.into(), text: text.to_owned() }
}

fn lint_error(theories: &[Theory]) -> String {
    let libraries = BTreeSet::from(["List".to_owned()]);
    lint::check(theories, &libraries).err().map_or(String::new(), |error| error.to_string())
}

#[test]
fn the_committed_proofs_pass_the_lint_and_cover_their_statements() {
    let mut theories = Theory::read_all(&workspace_root().join("proofs")).unwrap();
    theories.extend(template::statements().unwrap());
    assert_eq!(lint_error(&theories), "");
    // Those statements and their lemmas are generated, with jasmin2ec.
    theories.retain(|theory| !generation::TEMPLATES.contains(&theory.name().as_str()));
    let ties = audit::ties(&theories).unwrap();
    assert!(ties.contains(&("Statements.theorem_splitting".into(), "Splitting.splitting".into())));
}

#[test]
fn ways_around_a_proof_are_refused_with_file_and_line() {
    for text in [
        "proof. admit. qed.",
        "proof. by split;admit. qed.",
        "admitted.",
        "axiom a : false.",
        "exit.",
        "pragma Proofs:weak.",
        "prover [\"Other\"].",
        "by smt.",
        "rewrite a 1:#smt.",
        "(* (* nested *) *) admit.",
        "rename \"(*\" as \"a\". admit.",
    ] {
        let error = lint_error(&[theory("A.ec", &format!("(* one\ntwo *)\n{text}"))]);
        assert!(error.starts_with("A.ec:3: "), "{text} gave {error:?}");
    }
}

#[test]
fn comments_hypotheses_and_listed_lemmas_are_allowed() {
    let text = "(* admit (* exit *) axiom *) declare axiom a : p. lemma admits : p by smt(a).";
    assert_eq!(lint_error(&[theory("A.ec", text), theory("B.eca", "axiom b : 0 < n.")]), "");
}

#[test]
fn a_theory_may_not_hide_another() {
    assert!(
        lint_error(&[theory("a/A.ec", ""), theory("b/A.eca", "")]).starts_with("b/A.eca: another")
    );
    assert!(lint_error(&[theory("List.ec", "")]).starts_with("List.ec: another"));
}

#[test]
fn requirements_are_read_with_their_library() {
    let file =
        theory("A.ec", "require import B C.\nfrom Jasmin require export D. (* require E. *)");
    assert_eq!(file.required(), [(None, "B"), (None, "C"), (Some("Jasmin"), "D")]);
}

#[test]
fn a_statement_needs_exactly_one_lemma() {
    let statements = || theory("Statements.ec", "op helper = 1.\nop theorem_a = false.");
    let proof = |file| theory(file, "lemma a : true by done.");
    let error = |theories: &[Theory]| audit::ties(theories).unwrap_err().to_string();
    assert!(error(&[statements()]).starts_with("Statements.ec:2: "));
    assert!(error(&[statements(), proof("A.ec"), proof("B.ec")]).ends_with("has 2"));
}

#[test]
fn an_axiom_beyond_the_libraries_is_found() {
    let libraries = "========== Logic ==========\n\naxiom fun_ext ['a]:\n  forall f, p f.\n";
    let with = |axiom| {
        audit::only_library_axioms(
            libraries,
            &format!("{libraries}========== A ==========\n{axiom}"),
        )
    };
    assert_eq!(with("").unwrap(), 1);
    for axiom in ["axiom a: 0 < 0.", "axiom a: 0 <= 1\n  /\\ false.", "axiom fun_ext ['a]: false."]
    {
        assert!(with(axiom).unwrap_err().to_string().contains("  A."), "{axiom}");
    }
    assert!(audit::only_library_axioms("", "").is_err());
}

#[test]
fn only_a_bare_array_type_of_jasmins_counts_as_the_librarys() {
    let is_array =
        |text: &str| audit::is_array_type(&Theory { path: "A.ec".into(), text: text.into() });
    let text =
        "from Jasmin require import JArray.\nclone export PolyArray as Array8 with op size <- 8.";
    assert!(is_array(text));
    for (old, new) in
        [("- 8", "- -8"), ("8.", "8. clone Other."), ("8.", "8, op init <- f."), ("Poly", "Sub")]
    {
        assert!(!is_array(&text.replace(old, new)), "{new}");
    }
}

#[test]
fn other_tools_and_unchecked_folders_are_refused() {
    let config = "git-hash: r2026.06\nload-path:\n  Jasmin@/a\n  <system>@/b\nwhy3 configuration \
                  file\n  /c\nknown provers: CVC5@1.1.2, Z3@4.13.3\n";
    assert_eq!(easycrypt::library_folders(config).unwrap(), [Path::new("/a"), Path::new("/b")]);
    for (old, new) in [
        ("r2026.06", "r2026.07"),
        ("4.13.3", "4.13.30"),
        ("CVC5@1.1.2, ", ""),
        ("<system>", "<none>"),
        ("  Jasmin@/a\n", ""),
    ] {
        assert!(easycrypt::library_folders(&config.replace(old, new)).is_err(), "{old}");
    }
}

#[test]
fn every_fault_can_still_be_planted() {
    for fault in faults::ALL {
        let folder = tempfile::tempdir().unwrap();
        let (root, out) = (folder.path().to_owned(), folder.path().join("generated"));
        let tree = Tree { root, custom: None, out };
        fault.plant(&tree).unwrap();
        let text = std::fs::read_to_string(tree.root.join(fault.file)).unwrap();
        assert!(text.contains(fault.change.1), "{}", fault.name);
    }
}

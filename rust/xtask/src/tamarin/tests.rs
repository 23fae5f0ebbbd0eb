//! The checker must fail when it should. These tests feed it text in Tamarin's format and run no
//! prover, so they say nothing about the model.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use tempfile::TempDir;

use super::prover::{Prover, Tamarin};
use super::{Arguments, check, expected, prove, survey, trace};
use crate::kept::{self, Evidence};

const VERSIONS: &str = "Generated from:\nTamarin version 1.10.0\nMaude version 3.4\n";
const LIST: &str = "[a.spthy] # a comment\nhelper verified\n\nclaim verified\n";
const THEORY: &str = "theory A begin\n\nlemma helper_too:\n  \"F\"\n\n\
    lemma helper [use_induction,\n              reuse]:\n  \"F\"\n\n\
    lemma claim [heuristic={reuse}]:\n  \"F\"\n/*\nguarded formula\n*/\nsimplify\n\
    solve( A( x,\n     y ) @ #i )\n  case first\n  SOLVED // trace found\nqed\n";
const VERIFIED: &str = "verified (2 steps)";

/// Answers every request with the same text.
struct Transcript {
    versions: &'static str,
    text: String,
}

impl Prover for Transcript {
    fn version(&self) -> Result<String> {
        Ok(self.versions.to_owned())
    }
    fn load(&self, _: &Path, _: &[String]) -> Result<String> {
        Ok(self.text.clone())
    }
    fn prove(&self, _: &Path, _: &[String], _: &[&str]) -> Result<String> {
        Ok(self.text.clone())
    }
}

fn transcript(results: &[(&str, &str)]) -> Transcript {
    let mut text = format!("{THEORY}\nend\n\n====\nsummary of summaries:\n\nanalyzed: a.spthy\n\n");
    for (lemma, result) in results {
        text += &format!("  {lemma} (all-traces): {result}\n");
    }
    Transcript { versions: VERSIONS, text }
}

fn claim_is(result: &str) -> Transcript {
    transcript(&[("helper", VERIFIED), ("claim", result)])
}

fn folder(list: &str) -> (TempDir, Arguments) {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("verdicts.txt"), list).unwrap();
    fs::create_dir(folder.path().join("traces")).unwrap();
    let path = folder.path().to_owned();
    let arguments = Arguments {
        lemmas: Vec::new(),
        folder: path,
        jobs: None,
        timeout: 1,
        together: false,
        record: false,
    };
    (folder, arguments)
}

#[track_caller]
fn assert_fails<T>(outcome: Result<T>, reason: &str) {
    let Err(error) = outcome else { panic!("passed, instead of failing with {reason:?}") };
    let message = format!("{error:#}");
    assert!(message.contains(reason), "{message:?} does not mention {reason:?}");
}

/// The whole check fails, and the step that is to blame gives this reason.
#[track_caller]
fn assert_refused(list: &str, prover: &Transcript, reason: &str) {
    let (_folder, mut arguments) = folder(list);
    for together in [false, true] {
        arguments.together = together;
        assert!(check(prover, &arguments).is_err());
    }
    let variant = &expected::read(&arguments.folder.join("verdicts.txt")).unwrap()[0];
    let outcome = survey(prover, &arguments.folder, variant).and_then(|()| {
        let lemmas: Vec<_> = variant.lemmas.iter().collect();
        let report = prove(prover, &arguments, variant, &lemmas);
        report.into_iter().try_for_each(|(_, outcome)| outcome.map(drop))
    });
    assert_fails(outcome, reason);
}

#[test]
fn the_expected_verdicts_pass() {
    let (_folder, mut arguments) = folder(LIST);
    for together in [false, true] {
        arguments.together = together;
        check(&claim_is(VERIFIED), &arguments).unwrap();
    }
    let list = LIST.replace("claim verified", "claim falsified");
    for result in ["falsified - found trace (9 steps)", "falsified - no trace found (9 steps)"] {
        check(&claim_is(result), &folder(&list).1).unwrap();
    }
}

#[test]
fn a_wrong_verdict_fails() {
    assert_refused(LIST, &claim_is("falsified - found trace (9 steps)"), "expected verified");
    let list = LIST.replace("claim verified", "claim falsified");
    assert_refused(&list, &claim_is(VERIFIED), "expected falsified");
}

#[test]
fn a_result_that_is_no_verdict_fails() {
    for result in ["analysis incomplete (1 steps)", "not verified (2 steps)", "verified"] {
        assert_refused(LIST, &claim_is(result), "expected verified");
    }
    let cut_short = Transcript { versions: VERSIONS, text: THEORY.to_owned() };
    assert_refused(LIST, &cut_short, "no summary");
}

#[test]
fn a_missing_or_extra_lemma_fails() {
    assert_refused(LIST, &transcript(&[("helper", VERIFIED)]), "lists claim");
    assert_refused("[a.spthy]\nclaim verified", &claim_is(VERIFIED), "has a lemma helper");
}

#[test]
fn a_helper_may_not_be_expected_to_be_false() {
    let prover =
        transcript(&[("helper", "falsified - found trace (9 steps)"), ("claim", VERIFIED)]);
    let list = LIST.replace("helper verified", "helper falsified");
    assert_refused(&list, &prover, "later proofs assume helper");
}

#[test]
fn a_warning_fails() {
    let mut prover = claim_is(VERIFIED);
    prover.text += "  WARNING: 1 wellformedness check failed!\n";
    assert_refused(LIST, &prover, "wellformedness");
    assert_fails(shell("echo 'Deprecation Warning: typing' >&2"), "the prover warns");
}

#[test]
fn sorry_fails() {
    let (folder, arguments) = folder(LIST);
    fs::create_dir(folder.path().join("lemmas")).unwrap();
    fs::write(folder.path().join("lemmas/b.spthy"), "lemma claim: \"F\"\nby sorry\n").unwrap();
    assert_fails(check(&claim_is(VERIFIED), &arguments), "b.spthy:2");
}

#[test]
fn another_version_fails() {
    for versions in [
        "Tamarin version 1.8.0\nMaude version 3.4",
        "Tamarin version 1.10.0\nMaude version 3.4.1",
        "Tamarin version 1.10.0",
    ] {
        let prover = Transcript { versions, ..claim_is(VERIFIED) };
        assert_fails(check(&prover, &folder(LIST).1), "the proofs need");
    }
}

fn shell(script: &str) -> Result<String> {
    Tamarin::new("sh", Duration::from_secs(60)).run(&["-c".into(), script.into()])
}

#[test]
fn a_missing_prover_fails() {
    let prover = Tamarin::new("mctiny-no-such-program", Duration::from_secs(60));
    assert_fails(check(&prover, &folder(LIST).1), "cannot run mctiny-no-such-program");
}

#[test]
fn a_failed_run_fails_each_of_its_lemmas() {
    let (_folder, arguments) = folder(LIST);
    let variant = &expected::read(&arguments.folder.join("verdicts.txt")).unwrap()[0];
    let lemmas: Vec<_> = variant.lemmas.iter().collect();
    fs::write(arguments.folder.join("a.spthy"), THEORY).unwrap();
    let prover = Tamarin::new("false", Duration::from_secs(60));
    let report = prove(&prover, &arguments, variant, &lemmas);
    assert_eq!(report.len(), 2);
    for (_, outcome) in report {
        assert_fails(outcome, "false failed");
    }
}

#[test]
fn a_syntax_error_fails_with_the_provers_message() {
    assert_eq!(shell("echo summary; echo progress >&2").unwrap(), "summary\n");
    let script = "echo '\"a.spthy\" (line 19, column 22): unexpected \"-\"' >&2; exit 1";
    assert_fails(shell(script), "line 19, column 22");
}

#[test]
fn an_output_is_kept_until_a_flag_or_an_included_file_changes() {
    let folder = TempDir::new().unwrap();
    let (theory, part) = (folder.path().join("a.spthy"), folder.path().join("b.spthy"));
    fs::write(&theory, "#include \"b.spthy\"").unwrap();
    let echo = Tamarin::new("echo", Duration::from_secs(60));
    let run = |text: &str, flag: &str, lemma: &str| {
        fs::write(&part, text).unwrap();
        let prove = || echo.prove(&theory, &[flag.into()], &[lemma]);
        let (printed, evidence) = kept::check_in(&folder.path().join("kept"), prove);
        assert!(printed.unwrap().contains(&format!("--prove={lemma}")));
        evidence
    };
    assert_eq!([run("b", "F", "l"), run("b", "F", "l")], [Evidence::Fresh, Evidence::Kept]);
    assert_eq!([run("x", "F", "l"), run("b", "X", "l"), run("b", "F", "x")], [Evidence::Fresh; 3]);
}

#[test]
fn a_time_out_fails() {
    let sleeper = Tamarin::new("sleep", Duration::from_millis(50));
    assert_fails(sleeper.run(&["600".into()]), "timed out");
}

#[test]
fn a_malformed_list_fails() {
    for (list, reason) in [
        ("", "lists no theory"),
        ("[]", "names no theory"),
        ("[a.spthy]", "lists no lemma"),
        ("claim verified", "before the first heading"),
        ("[a.spthy]\nclaim", "verdicts.txt:2"),
        ("[a.spthy]\nclaim proved", "neither verified nor falsified"),
        ("[a.spthy]\nclaim* verified", "only letters"),
        ("[a.spthy]\nclaim verified\nclaim falsified", "listed twice"),
    ] {
        assert_fails(check(&claim_is(VERIFIED), &folder(list).1), reason);
    }
}

#[test]
fn naming_lemmas_checks_only_those() {
    let (_folder, mut arguments) = folder(LIST);
    let prover = claim_is("analysis incomplete (1 steps)");
    arguments.lemmas = vec!["helper".to_owned()];
    check(&prover, &arguments).unwrap();
    arguments.lemmas = vec!["misspelt".to_owned()];
    assert_fails(check(&prover, &arguments), "no lemma \"misspelt\"");
}

#[test]
fn a_trace_has_one_step_a_line() {
    let steps = trace::render(THEORY, "claim").unwrap();
    let wanted = "\n\nsimplify\nsolve( A( x, y ) @ #i )\n    case first\nSOLVED\n";
    assert!(steps.ends_with(wanted), "{steps}");
    assert_fails(trace::render(&THEORY.replace("SOLVED", "by contradiction"), "claim"), "no trace");
}

#[test]
fn a_missing_or_edited_trace_fails() {
    let list = LIST.replace("claim verified", "claim verified keep-trace");
    let prover = claim_is(VERIFIED);
    assert_refused(&list, &prover, "--record");

    let (folder, mut arguments) = folder(&list);
    arguments.record = true;
    check(&prover, &arguments).unwrap();
    arguments.record = false;
    check(&prover, &arguments).unwrap();
    fs::write(folder.path().join("traces/claim.txt"), "simplify\nSOLVED\n").unwrap();
    assert!(check(&prover, &arguments).is_err());
}

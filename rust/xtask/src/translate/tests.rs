//! What the translator writes for small crates, and what it refuses. `make proofs` also has
//! EasyCrypt evaluate the translation of the real spec.

use super::{spec, translate};
use anyhow::Result;
use mctiny_reference::workspace_root;
use std::fs;

/// The translation of `f` in a crate of these files, on one line.
fn crate_of(files: &[(&str, &str)]) -> Result<String> {
    let folder = tempfile::tempdir()?;
    files.iter().try_for_each(|(name, text)| fs::write(folder.path().join(name), text))?;
    Ok(translate(folder.path(), &["f"], &[])?.split_whitespace().collect::<Vec<_>>().join(" "))
}

#[track_caller]
fn assert_gives(source: &str, expected: &str) {
    let theory = crate_of(&[("lib.rs", source)]).unwrap();
    assert!(theory.contains(expected), "{theory}\nlacks\n{expected}");
}

/// The source is put on line 3.
#[track_caller]
fn assert_refused(source: &str, reason: &str) {
    let outcome = crate_of(&[("lib.rs", &format!("\n\n{source}"))]);
    let error = outcome.expect_err(source).to_string();
    assert!(error.contains("lib.rs:3: ") && error.contains(reason), "{source}\ngave {error}");
}

#[test]
fn the_spec_is_in_the_subset() {
    let theory = spec(&workspace_root().join("spec/src")).unwrap();
    assert!(theory.contains("op respond (") && theory.contains("op mlkem_encaps :"));
}

/// No theorem is about these, so `Spec.ec` leaves them out, and a change to them repeats no proof.
#[test]
fn so_are_records_and_exports() {
    let folder = workspace_root().join("spec/src");
    let roots = "record::take record::named export::answer export::take export::message_id \
        export::write_message export::parse_message export::write_reply export::parse_reply";
    let theory = translate(&folder, &Vec::from_iter(roots.split_whitespace()), &[]).unwrap();
    let proved = spec(&folder).unwrap();
    for module in ["(* slh_dsa::", "(* record::", "(* export::"] {
        assert!(theory.contains(module) && !proved.contains(module), "{module}");
    }
}

#[test]
fn a_cast_to_a_byte_keeps_the_low_bits() {
    assert_gives("fn f(i: usize) -> u8 { (2 * i + 1) as u8 }", "(W8.of_int ((2 * i) + 1))");
    assert_gives("fn f(w: u64) -> u8 { w as u8 }", "(W8.of_int (W64.to_uint w))");
}

#[test]
fn a_literal_takes_the_type_of_a_later_use() {
    assert_gives("fn f() -> u32 { let a = 1 << 31; a }", "(W32.(`<<<`) (W32.of_int 1) 31)");
    assert_gives("fn f() -> usize { let a = 1 << 31; a }", "let a = (2 ^ 31) in");
}

#[test]
fn the_lesser_of_two_and_a_test_for_a_value_are_easycrypts_own() {
    assert_gives("fn f(min: usize, b: usize) -> usize { min.min(b) }", "(min min' b)");
    assert_gives("fn f(a: Option<u8>) -> bool { a.is_some() }", "(a <> None)");
}

#[test]
fn rusts_precedence_is_kept() {
    assert_gives("fn f(a: u8, b: u8) -> bool { a | b & a == b }", "((W8.orw a (W8.andw b a)) = b)");
}

#[test]
fn a_loop_carries_just_the_outer_variables_that_it_assigns() {
    assert_gives(
        "fn f(n: usize) -> usize {
            let (mut a, mut b, mut c) = (n, n, n);
            c += 1;
            for i in 0..n { let mut d = i; d += 1; if d < 3 { b = d; } a += b; }
            a + c
        }",
        "let (a, b) = for_range 0 n (a, b) (fun i tuple'' => let (a, b) = tuple'' in \
         let d = i in let d = (d + 1) in \
         let b = if (d < 3) then ( let b = d in b) else ( b) in \
         let a = (a + b) in (a, b)) in (a + c).",
    );
}

#[test]
fn return_and_question_mark_skip_the_rest() {
    assert_gives(
        "fn f(a: Option<bool>) -> Option<bool> { let b = a?; if b { return None; } Some(b) }",
        "match a with None => None | Some b => if b then None else (Some b) end.",
    );
}

#[test]
fn a_variable_never_captures_a_function() {
    assert_gives(
        "struct S { a: usize }
         impl S { fn rows(&self) -> usize { self.a } }
         fn f(s: &S, rows: usize, size: &[u8]) -> usize { rows + s.rows() + size.len() }",
        "((rows' + (rows s)) + (size size'))",
    );
}

#[test]
fn two_functions_of_one_name_stay_apart() {
    let theory = crate_of(&[
        ("lib.rs", "mod a; mod b; use a::g; fn f() -> usize { g() + b::g() }"),
        ("a.rs", "pub fn g() -> usize { 1 }"),
        ("b.rs", "pub fn g() -> usize { super::a::g() + 2 }"),
    ]);
    let theory = theory.unwrap();
    assert!(theory.contains("op b_g : int = (a_g + 2).") && theory.ends_with("(a_g + b_g)."));
}

#[test]
fn a_qualified_module_leaves_other_names_alone() {
    let theory = crate_of(&[
        ("lib.rs", "mod psk; fn g() -> usize { 1 } fn f(h: usize) -> usize { g() + psk::h(h) }"),
        ("psk.rs", "fn g() -> usize { 2 } pub fn h(psk_g: usize) -> usize { psk_g + g() }"),
    ]);
    let theory = theory.unwrap();
    assert!(theory.contains("(psk_g' + psk_g).") && theory.ends_with("(g + (psk_h h))."));
}

#[test]
fn a_byte_string_is_its_bytes() {
    assert_gives(r#"fn f() -> Vec<u8> { b"a\0".to_vec() }"#, "[(W8.of_int 97); (W8.of_int 0)]");
}

#[test]
fn bodies_outside_the_subset_are_refused_with_file_and_line() {
    for (body, reason) in [
        ("let mut a = n; while a < 9 { a += 1; } a", "this statement"),
        ("let mut a = n; for i in 0..n { a += i; break; } a", "this statement"),
        ("let mut a = n; for i in 0..n { if i == 2 { return a; } a += i; } a", "this statement"),
        ("let mut a = n; for i in 0..=n { a += i; } a", "a range other than"),
        ("let mut a = n; for i in 0..9u8 { a += i as usize; } a", "not of `usize`"),
        ("let mut a = n; for i in 0..9 { a += ((i - 5) / 2) as usize; } a", "no stated type"),
        ("let mut a = n; if n < 1 { a = 2; let a = 3; } a", "shadowing a `mut`"),
        ("let mut a = n; let b = if n < 1 { a = 2; n } else { n }; a + b", "assigning to this"),
        ("let mut a = n; let b = &mut a; *b = 1; a", "this expression"),
        ("let g = |a| a; g(n)", "this expression"),
        ("n << 1", "this operation"),
        ("!n", "this operation"),
        ("n.wrapping_add(1)", "this method"),
        ("(n as i32) as usize", "this type"),
        ("(n as u128) as usize", "a cast of `u128`"),
        ("s[1..].len()", "a range other than"),
        ("s.iter().count()", "this method"),
        ("assert!(n < 1); n", "this statement"),
        ("match n { 0 => 1, _ => 2 }", "this pattern"),
        ("match Some(n) { Some(a) if a < 1 => a, _ => 2 }", "this pattern"),
        ("match Some(Some(n)) { Some(None) => 1, _ => 2 }", "this pattern"),
        ("usize::MAX", "this name"),
        ("f(n, s)", "recursion"),
        ("unsafe { n }", "this expression"),
        ("#[cfg(test)] let n = 1; n", "this attribute"),
    ] {
        assert_refused(&format!("fn f(n: usize, s: &[u8]) -> usize {{ {body} }}"), reason);
    }
}

#[test]
fn items_outside_the_subset_are_refused_with_file_and_line() {
    for (source, reason) in [
        ("fn f(a: &mut u8) -> u8 { *a }", "this type"),
        ("fn f<T>(a: T) -> T { a }", "generic"),
        ("fn f(a: u8) { }", "without a result"),
        ("fn f(a: Option<u8>) -> Option<u8> { Some(a? ^ 1) }", "leaving from here"),
        (
            "const a: u8 = 1; fn f(b: Option<u8>) -> u8 { match b { Some(a) => 1, _ => 2 } }",
            "pattern",
        ),
        ("struct S(u8); fn f(a: S) -> S { a }", "a tuple struct"),
        ("impl PartialEq for S { }", "this kind of item"),
        ("trait T { }", "this kind of item"),
        ("macro_rules! vec { () => { } }", "this kind of item"),
        ("use other::Vec; fn f(a: Vec<u8>) -> u8 { 1 }", "this type"),
        ("use other::*;", "a `use` with"),
        ("#[path = \"b.rs\"] mod a;", "this attribute"),
        ("struct f { } fn f() -> u8 { 1 }", "a second item"),
        ("fn f() -> u8 { let }", "expected"),
    ] {
        assert_refused(source, reason);
    }
}

//! The code around the workers: the export, all of `handler/`, and every inline function that
//! those reach. It may only compute on scalars, and hand the workspace on to the workers.

use super::source::{Item, Source, is_word, tokens, variables};
use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;

pub const EXPORT: &str = "handle";
/// Every other export calls this too, and is checked with it.
const CLEARING: &str = "clear_registers";
/// What the export, a function and a primitive call the address of the workspace.
const ADDRESSES: [&str; 3] = ["workspace", "work", "address"];

/// The outer functions, and the workers that they call.
fn reach(source: &Source) -> Result<(Vec<&Item>, Vec<&Item>)> {
    let own = |item: &&Item| item.file.starts_with("handler") && item.is_function();
    source.function(EXPORT)?;
    let mut pending: Vec<_> = source.0.values().filter(own).collect();
    let (mut outer, mut workers) = (BTreeMap::new(), BTreeMap::new());
    while let Some(item) = pending.pop() {
        if !item.is_inline() && !own(&item) {
            workers.insert(&item.name, item);
        } else if outer.insert(&item.name, item).is_none() {
            let clears = |callee: &Item| item.name == EXPORT && callee.name == CLEARING;
            let used = source.used_by(&item.text).into_iter();
            pending.extend(used.filter(|callee| callee.is_function() && !clears(callee)));
        }
    }
    Ok((outer.into_values().collect(), workers.into_values().collect()))
}

pub fn functions(source: &Source) -> Result<Vec<&Item>> {
    Ok(reach(source)?.0)
}

pub fn workers(source: &Source) -> Result<Vec<&Item>> {
    Ok(reach(source)?.1)
}

/// Fails unless all the outer code keeps to the rules.
pub fn check(source: &Source) -> Result<()> {
    functions(source)?.into_iter().try_for_each(|item| {
        check_operations(item)
            .and_then(|()| check_address(source, item))
            .with_context(|| format!("{} in {} is outside the workers", item.name, item.file))
    })
}

fn check_operations(item: &Item) -> Result<()> {
    ensure!(item.is_inline() || item.name == EXPORT, "it must be inline");
    let tokens = tokens(&item.text);
    for pair in tokens.windows(2) {
        ensure!(pair[0] != "#" || pair[1] == "init_msf", "it has a machine instruction");
        let constant = pair[1].starts_with(|c| matches!(c, 'A'..='Z' | '1'..='9'));
        ensure!(!["/", "%"].contains(&pair[0]) || constant, "it divides by what may be zero");
        ensure!(pair[0] != "[", "it touches memory or an array");
    }
    Ok(())
}

/// Requires that the address is only ever handed on, and as the first argument.
fn check_address(source: &Source, item: &Item) -> Result<()> {
    let takes_address = |name: &str| {
        let signature = source.function(name).and_then(Item::signature);
        signature.is_ok_and(|(parameters, _)| {
            variables(parameters).first().is_some_and(|first| ADDRESSES.contains(&first.name))
        })
    };
    let later = variables(item.signature()?.0).into_iter().skip(1);
    let misplaced = later.map(|parameter| parameter.name).any(|name| ADDRESSES.contains(&name));
    ensure!(!misplaced, "the address of the workspace must be its first parameter");

    let body = tokens(&item.text);
    let body = &body[body.iter().position(|token| *token == "{").unwrap_or_default()..];
    let mut rest = body;
    while !rest.is_empty() {
        let skip = match rest {
            ["address", "=", "work", "," | ";", ..] | ["work", "=", "workspace", ";", ..] => 3,
            ["stack", "u64", "work", next, ..] if is_word(next) => 3,
            [callee, "(", first, next, ..] if takes_address(callee) => {
                let given = ADDRESSES.contains(first) && [",", ")"].contains(next);
                ensure!(given, "{callee} is not given the workspace");
                3
            }
            _ => {
                ensure!(
                    !ADDRESSES.contains(&rest[0]),
                    "it may change the address of the workspace"
                );
                1
            }
        };
        rest = &rest[skip..];
    }
    Ok(())
}

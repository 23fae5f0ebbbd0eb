//! Which of this crate's source files a task runs, read from the source itself.
//!
//! One top-level module reaches another by a path through the crate's root. A module that is
//! reached counts whole, but for its test files.

use anyhow::{Context, Result, bail, ensure};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

pub const SOURCE: &str = "rust/xtask/src";
/// The module that runs every claim's task and judges it.
const JUDGE: &str = "verify";
const INCLUDES: [&str; 3] = ["include", "include_str", "include_bytes"];

/// What a top-level module's source says.
#[derive(Default)]
pub struct Module {
    /// The names that it takes from the crate's root.
    uses: BTreeSet<String>,
    /// Its submodules that only tests compile, from the root of the checkout, without `.rs`.
    pub tests: Vec<PathBuf>,
}

/// The top-level modules that `cargo xtask verify` runs for `task`, by name.
pub fn reached(root: &Path, task: &str) -> Result<BTreeMap<String, Module>> {
    let main = tokens(root, &Path::new(SOURCE).join("main.rs"))?;
    let declared = BTreeSet::from_iter(main.windows(2).filter_map(|pair| match pair {
        [keyword, name] if is(keyword, "mod") => Some(name.to_string()),
        _ => None,
    }));
    let mut arms = BTreeMap::new();
    find_arms(&main, &mut arms);
    let named = |words: &BTreeSet<String>| Vec::from_iter(words.intersection(&declared).cloned());
    let own = arms.get(&task.replace('-', "")).map(named).filter(|own| !own.is_empty());
    let mut queue = own.with_context(|| format!("main.rs gives the task {task:?} to no module"))?;

    // Every claim runs the judge and the dispatcher. The judge asks each task's module for the
    // version of its tool, which matters only to the claims whose own task reaches that module.
    let tasks = BTreeSet::from_iter(arms.values().flat_map(named));
    let (judge, mut dispatcher) = (read_module(root, JUDGE)?, BTreeSet::new());
    let items = main.split(|token| is(token, ";"));
    for item in items.filter(|item| !matches!(item, [.., keyword, _] if is(keyword, "mod"))) {
        add_words(item, &mut dispatcher);
    }
    let shared = judge.uses.iter().cloned().chain(named(&dispatcher));
    queue.extend(shared.filter(|name| !tasks.contains(name)));
    let mut modules = BTreeMap::from([(JUDGE.to_owned(), judge)]);
    while let Some(name) = queue.pop() {
        ensure!(declared.contains(&name), "cannot follow `crate::{name}`; name the module instead");
        if let Entry::Vacant(entry) = modules.entry(name) {
            let module = read_module(root, entry.key())?;
            queue.extend(entry.insert(module).uses.iter().cloned());
        }
    }
    Ok(modules)
}

/// Collects the words of each `Task::Name ... ,` under `name` in lower case.
fn find_arms(tokens: &[TokenTree], arms: &mut BTreeMap<String, BTreeSet<String>>) {
    let starts_arm = |at: usize| is(&tokens[at], "Task") && after_colons(tokens, at).is_some();
    for (at, token) in tokens.iter().enumerate() {
        if let TokenTree::Group(group) = token {
            find_arms(&Vec::from_iter(group.stream()), arms);
        } else if let Some(name) = after_colons(tokens, at).filter(|_| starts_arm(at)) {
            let end = (at + 1..tokens.len()).find(|&next| starts_arm(next));
            let arm = arms.entry(name.to_string().to_lowercase()).or_default();
            add_words(&tokens[at..end.unwrap_or(tokens.len())], arm);
        }
    }
}

fn add_words(tokens: &[TokenTree], words: &mut BTreeSet<String>) {
    for token in tokens {
        match token {
            TokenTree::Group(group) => add_words(&Vec::from_iter(group.stream()), words),
            _ => drop(words.insert(token.to_string())),
        }
    }
}

fn read_module(root: &Path, name: &str) -> Result<Module> {
    let mut module = Module::default();
    module.read_file(root, Path::new(name))?;
    Ok(module)
}

impl Module {
    /// Reads the module at `place`, which is its path in the crate with `/` for `::`.
    fn read_file(&mut self, root: &Path, place: &Path) -> Result<()> {
        let file = Path::new(SOURCE).join(place).with_extension("rs");
        self.read(root, place, &tokens(root, &file)?).with_context(|| file.display().to_string())
    }

    fn read(&mut self, root: &Path, place: &Path, mut rest: &[TokenTree]) -> Result<()> {
        use TokenTree::{Group, Ident};
        loop {
            rest = match rest {
                [] => return Ok(()),
                [_, Group(attribute), keyword, name, _, rest @ ..]
                    if is(keyword, "mod") && words_of(attribute) == "[cfg(test)]" =>
                {
                    self.tests.push(Path::new(SOURCE).join(place).join(name.to_string()));
                    rest
                }
                [keyword, Ident(name), body, rest @ ..] if is(keyword, "mod") => {
                    let place = place.join(name.to_string());
                    match body {
                        Group(body) => self.read(root, &place, &Vec::from_iter(body.stream()))?,
                        _ => self.read_file(root, &place)?,
                    }
                    rest
                }
                [hash, Group(attribute), ..]
                    if is(hash, "#") && words_of(attribute).starts_with("[path=") =>
                {
                    bail!("cannot follow `#[path]`")
                }
                [name, bang, ..]
                    if is(bang, "!") && INCLUDES.iter().any(|include| is(name, include)) =>
                {
                    bail!("cannot follow `{name}!`")
                }
                [Group(group), rest @ ..] => {
                    self.read(root, place, &Vec::from_iter(group.stream()))?;
                    rest
                }
                [_, after @ ..] => {
                    self.uses.extend(taken_from_root(rest, place.iter().count()));
                    after
                }
            }
        }
    }
}

/// If `tokens` start with a path through the crate's root, in a module `depth` levels below it,
/// what comes next in that path.
fn taken_from_root(tokens: &[TokenTree], depth: usize) -> Vec<String> {
    let climbs = tokens.iter().step_by(3).take_while(|token| is(token, "super")).count();
    let last = match climbs {
        0 if is(&tokens[0], "crate") => 0,
        _ if climbs == depth => 3 * (climbs - 1),
        _ => return Vec::new(),
    };
    match after_colons(tokens, last) {
        Some(TokenTree::Group(list)) if list.delimiter() == Delimiter::Brace => {
            let list = Vec::from_iter(list.stream());
            let paths = list.split(|token| is(token, ","));
            paths.filter_map(|path| Some(path.first()?.to_string())).collect()
        }
        Some(name) => vec![name.to_string()],
        // `pub(crate)` takes nothing, but `use crate as root` could take anything.
        None => Vec::from_iter(tokens.get(last + 1).map(|_| "*".to_owned())),
    }
}

/// The token after `tokens[at]` and `::`.
fn after_colons(tokens: &[TokenTree], at: usize) -> Option<&TokenTree> {
    match tokens.get(at + 1..)? {
        [first, second, next, ..] if is(first, ":") && is(second, ":") => Some(next),
        _ => None,
    }
}

fn is(token: &TokenTree, text: &str) -> bool {
    !matches!(token, TokenTree::Group(_)) && token.to_string() == text
}

fn words_of(group: &proc_macro2::Group) -> String {
    group.to_string().replace(' ', "")
}

fn tokens(root: &Path, file: &Path) -> Result<Vec<TokenTree>> {
    let text = fs::read_to_string(root.join(file));
    let text = text.with_context(|| format!("cannot read {}", file.display()))?;
    let stream = text.parse::<TokenStream>().ok();
    Ok(Vec::from_iter(stream.with_context(|| format!("{} is not Rust", file.display()))?))
}

//! The theories of one run, and which of them each one needs.

use super::theory::Theory;
use crate::kept;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// A theory that can be required.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Requirement {
    /// The sentence that loads it.
    pub command: String,
    /// Of its file's name and text. Empty if it comes with the tools.
    pub digest: String,
}

pub struct Library<'a> {
    entries: BTreeMap<String, Entry<'a>>,
}

struct Entry<'a> {
    theory: &'a Theory,
    digest: String,
    /// All that it requires, directly or not, as [`Theory::required`] names them.
    needs: BTreeSet<(Option<&'a str>, &'a str)>,
}

impl<'a> Library<'a> {
    pub fn new(theories: impl IntoIterator<Item = &'a Theory>) -> Library<'a> {
        let theories = Vec::from_iter(theories);
        let direct = BTreeMap::from_iter(theories.iter().map(|&it| (it.name(), it.required())));
        let entry = |theory: &'a Theory| {
            let (mut needs, mut wanted) = (BTreeSet::new(), direct[&theory.name()].clone());
            while let Some(required) = wanted.pop() {
                if needs.insert(required) {
                    wanted.extend(direct.get(required.1).into_iter().flatten());
                }
            }
            let digest = kept::digest(&[&theory.file(), &theory.text]);
            (theory.name(), Entry { theory, digest, needs })
        };
        Library { entries: theories.into_iter().map(entry).collect() }
    }

    /// All that one of the theories requires, directly or not, each with its file unless it comes
    /// with the tools. Those that more theories need come first, so each follows its own needs.
    pub fn needs(&self, theory: &Theory) -> Vec<(Requirement, Option<&'a Theory>)> {
        let mut needs = Vec::from_iter(&self.entries[&theory.name()].needs);
        needs.sort_by_cached_key(|need| {
            Reverse(self.entries.values().filter(|entry| entry.needs.contains(need)).count())
        });
        let describe = |&(library, name): &(Option<&str>, &str)| {
            let from = library.map_or(String::new(), |library| format!("from {library} "));
            let entry = self.entries.get(name);
            let digest = entry.map_or(String::new(), |entry| entry.digest.clone());
            let command = format!("{from}require {name}.");
            (Requirement { command, digest }, entry.map(|entry| entry.theory))
        };
        needs.into_iter().map(describe).collect()
    }

    /// A hash of the texts of one of the theories and of all that it requires.
    pub fn digest(&self, theory: &Theory) -> String {
        let own = &self.entries[&theory.name()];
        let needs = own.needs.iter().filter_map(|(_, name)| self.entries.get(*name));
        kept::digest(&Vec::from_iter([own].into_iter().chain(needs).map(|entry| &entry.digest)))
    }

    /// Puts side by side the theories that need the same.
    pub fn sort(&self, theories: &mut [&Theory]) {
        theories.sort_by_cached_key(|theory| {
            Vec::from_iter(self.needs(theory).into_iter().map(|(need, _)| need.command))
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn theories(texts: [&str; 4]) -> Vec<Theory> {
        let files = ["A.ec", "B.eca", "C.ec", "D.ec"].into_iter().zip(texts);
        files.map(|(path, text)| Theory { path: path.into(), text: text.into() }).collect()
    }

    #[test]
    fn a_theory_follows_what_it_needs() {
        let all = theories(["require B.", "require C.", "from Jasmin require Z.", "require A."]);
        let needs = Library::new(&all).needs(&all[0]);
        let commands = Vec::from_iter(needs.iter().map(|(need, _)| need.command.as_str()));
        assert_eq!(commands, ["from Jasmin require Z.", "require C.", "require B."]);
    }

    #[test]
    fn the_digest_covers_what_is_required_and_no_more() {
        let digest = |texts| {
            let all = theories(texts);
            Library::new(&all).digest(&all[0])
        };
        let first = digest(["require B.", "require C.", "c", "d"]);
        assert_eq!(first, digest(["require B.", "require C.", "c", "other"]));
        assert_ne!(first, digest(["require B.", "require C.", "other", "d"]));
        assert_ne!(first, digest(["require B. ", "require C.", "c", "d"]));
    }
}

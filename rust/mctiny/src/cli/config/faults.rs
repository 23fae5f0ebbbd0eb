//! Finding the lines of settings that conflict or lack something, which only the parser can tell.

use super::keys::{Setting, key_of};
use super::{Config, Line};
use crate::{Error, Result};
use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Arg, Command};

impl Config {
    /// Fails if the settings conflict, or lack something. Other faults are the command line's, and are
    /// left to the parser.
    pub(super) fn require_consistent(&self, command: &Command, line: &Line) -> Result<()> {
        let refusal_without = |key: Option<&str>| {
            let kept = self.settings.iter().filter(|it| Some(&*it.key) != key);
            command.clone().try_get_matches_from(line.with(command, kept)).err()
        };
        let Some(refusal) = refusal_without(None) else { return Ok(()) };
        let named = |refusal: &clap::Error, kind| named_in(refusal, kind, command);
        let invalid = named(&refusal, ContextKind::InvalidArg);
        match refusal.kind() {
            ErrorKind::ArgumentConflict => {
                self.conflict(&invalid, &named(&refusal, ContextKind::PriorArg), line)
            }
            ErrorKind::MissingRequiredArgument => {
                let mut missing = invalid.iter().filter(|it| self.setting_of(it).is_none());
                if let Some(key) = missing.find(|it| it.is_required_set()).and_then(|it| key_of(it))
                {
                    return Err(self.lacks(key));
                }
                // What asks for them is the setting without which fewer are missing.
                let cause = self.settings.iter().find_map(|setting| {
                    let rest = refusal_without(Some(&setting.key));
                    let rest =
                        rest.map(|it| named(&it, ContextKind::InvalidArg)).unwrap_or_default();
                    let needed = invalid.iter().filter(|it| !rest.contains(it));
                    let needed = Vec::from_iter(needed.filter_map(|it| key_of(it)));
                    (!needed.is_empty()).then_some((setting, needed))
                });
                cause.map_or(Ok(()), |(setting, needed)| {
                    let fault = format_args!("{} needs {}", setting.key, needed.join(" or "));
                    Err(self.table.fault(setting.line, fault))
                })
            }
            _ => Ok(()),
        }
    }

    pub(super) fn lacks(&self, key: &str) -> Error {
        let fault = format_args!("[{}] lacks the key {key}", self.table.name);
        self.table.fault(self.table.line, fault).advise("add it there, or to the command line")
    }

    /// Each side is one argument, or a group of which one is given.
    fn conflict(&self, one: &[&Arg], other: &[&Arg], line: &Line) -> Result<()> {
        let given = |side: &[&Arg]| {
            let in_file = side.iter().find_map(|it| self.setting_of(it)).map(Ok);
            in_file.or_else(|| side.iter().find(|it| line.gives(it)).map(|it| Err(it.to_string())))
        };
        let (setting, other) = match (given(one), given(other)) {
            (Some(Ok(a)), Some(Ok(b))) => {
                let (first, second) = if a.line <= b.line { (a, b) } else { (b, a) };
                (second, format!("{} on line {}", first.key, first.line))
            }
            (Some(Ok(setting)), Some(Err(flag))) | (Some(Err(flag)), Some(Ok(setting))) => {
                (setting, format!("{flag} on the command line"))
            }
            _ => return Ok(()),
        };
        let fault = format_args!("{} cannot be used with {other}", setting.key);
        Err(self.table.fault(setting.line, fault))
    }

    fn setting_of(&self, definition: &Arg) -> Option<&Setting> {
        self.settings.iter().find(|it| it.definition.get_id() == definition.get_id())
    }
}

/// The arguments in one part of the parser's refusal, which has them only as they are displayed.
fn named_in<'a>(refusal: &clap::Error, kind: ContextKind, command: &'a Command) -> Vec<&'a Arg> {
    let text = match refusal.get(kind) {
        Some(ContextValue::String(text)) => text.clone(),
        Some(ContextValue::Strings(texts)) => texts.join("\n"),
        _ => return Vec::new(),
    };
    let is_named = |definition: &&Arg| match definition.get_long() {
        Some(name) => text
            .split(|it: char| !it.is_alphanumeric() && it != '-')
            .any(|word| word.strip_prefix("--") == Some(name)),
        None => text.lines().any(|line| line == definition.to_string()),
    };
    command.get_arguments().filter(is_named).collect()
}

//! `--config`: a TOML file in place of arguments.
//!
//! The file's settings are added to the command line, and the one parser reads both. So a new flag is a
//! new key, with the same checks.

mod faults;
mod file;
mod keys;
mod origins;

pub use origins::Origins;

use crate::{Error, PresharedKey, Result, memory};
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command, Id, value_parser};
use file::{INLINE_KEY, Table};
use keys::{Setting, key_of};
use std::ffi::OsString;
use std::path::PathBuf;
use std::thread;

const FLAG: &str = "config";
/// The parser's stack stays in memory. The C library gives it to a server's thread only if it is under four
/// times as large as that asks for.
const STACK_BYTES: usize = 320 << 10;

/// The flag, for a command that reads this table.
pub fn flag(table: &str) -> Arg {
    Arg::new(FLAG).long(FLAG).value_name("FILE").value_parser(value_parser!(PathBuf)).help(format!(
        "Take the arguments that are not given here from the table [{table}] of this TOML file"
    ))
}

pub fn is_named_in(arguments: &[OsString]) -> bool {
    arguments.iter().any(|it| it.as_encoded_bytes().starts_with(b"--config"))
}

/// Runs the parser on a thread of its own. The C library keeps small blocks that a thread has freed for
/// that thread, and a file's would leave gaps in a server's heap for good.
pub fn apart<T: Send>(parse: impl FnOnce() -> T + Send) -> Result<T> {
    memory::protect()?;
    let work = || {
        memory::lock_stack();
        parse()
    };
    thread::scope(|scope| {
        let parser = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let parser = parser.map_err(|cause| Error::io("start a thread", cause))?;
        Ok(parser.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// What a file adds to a command line.
pub struct Config {
    table: Table,
    /// Those that the command line does not override.
    settings: Vec<Setting>,
}

impl Config {
    /// If `arguments` name a file, this reads it and adds its settings to them.
    pub fn apply(parser: &Command, arguments: &mut Vec<OsString>) -> Result<Option<Box<Config>>> {
        let name = arguments.get(1).filter(|_| is_named_in(arguments));
        let Some(command) = name.and_then(|name| built(parser, name.to_str()?)) else {
            return Ok(None);
        };
        // Whatever stops this reading stops the parser at the same place.
        let given = command.clone().ignore_errors(true).try_get_matches_from(&arguments[1..]).ok();
        let path = given.as_ref().and_then(|it| it.try_get_one::<PathBuf>(FLAG).ok()?);
        let Some((given, path)) = given.as_ref().zip(path) else { return Ok(None) };
        let line = Line::new(&arguments[1..], given);

        let name = if command.get_name() == "client" { "client" } else { "server" };
        let table = memory::erased_after(|| Table::read(path, name))?;
        // The rest is no secret, and pages that were locked for it would stay with a server.
        memory::unlocked(|| {
            let config = Config::checked(table, parser, &command, &line)?;
            arguments.splice(1.., line.with(&command, config.settings.iter()));
            Ok(Some(Box::new(config)))
        })
    }

    /// Gives `command` the key that the file holds, and returns what finds the line of a failure.
    pub fn complete(mut self, command: &mut super::Command) -> Origins {
        match command {
            super::Command::Server(it) => it.keys.inline_psk = self.take_key(),
            super::Command::Check(it) => it.keys.inline_psk = self.take_key(),
            super::Command::Client(it) => it.inline_psk = self.take_key(),
            _ => {}
        }
        Origins::of(self)
    }

    fn checked(table: Table, parser: &Command, command: &Command, line: &Line) -> Result<Config> {
        // `check` looks at the server's whole table, and then takes the part that it has flags for.
        let owner = (command.get_name() != table.name).then(|| built(parser, table.name)).flatten();
        let settings = keys::settings(&table, owner.as_ref().unwrap_or(command))?;
        let mut config = Config { table, settings };
        config.settings.retain(|it| !line.gives(&it.definition));
        if let Some(owner) = owner {
            let owner = owner.mut_args(|it| it.required(false));
            config.require_consistent(&owner, &Line::bare(config.table.name))?;
            let is_known = |id: &Id| command.get_arguments().any(|it| it.get_id() == id);
            config.settings.retain(|it| is_known(it.definition.get_id()));
        }
        config.require_consistent(command, line)?;
        config.require_no_gap(command, line).map(|()| config)
    }

    /// The pre-shared key in the file, unless the command line names another. `--psk` then has the name
    /// of the file, which is not to be read as a key.
    fn take_key(&mut self) -> Option<PresharedKey> {
        let is_used = self.settings.iter().any(|it| it.key == INLINE_KEY);
        self.table.inline_key.take().filter(|_| is_used).map(|(_, key)| key)
    }

    /// A positional argument cannot be given without those before it.
    fn require_no_gap(&self, command: &Command, line: &Line) -> Result<()> {
        let is_set =
            |it: &Arg| self.settings.iter().any(|set| set.definition.get_id() == it.get_id());
        let mut rest = command.get_positionals().skip_while(|it| line.gives(it) || is_set(it));
        match rest.next().and_then(key_of) {
            Some(missing) if rest.any(is_set) => Err(self.lacks(missing)),
            _ => Ok(()),
        }
    }
}

fn built(parser: &Command, name: &str) -> Option<Command> {
    let mut command = parser.find_subcommand(name)?.clone();
    command.build();
    Some(command)
}

/// A command line, from the subcommand's name on.
struct Line {
    /// What is before any `--`, and what is after it.
    words: [Vec<OsString>; 2],
    given: Vec<Id>,
}

impl Line {
    fn new(words: &[OsString], matches: &ArgMatches) -> Line {
        let mut parts = words.splitn(2, |word| word == "--");
        let is_given =
            |id: &&Id| matches.value_source(id.as_str()) == Some(ValueSource::CommandLine);
        Line {
            words: [(); 2].map(|()| parts.next().unwrap_or_default().to_vec()),
            given: matches.ids().filter(is_given).cloned().collect(),
        }
    }

    fn bare(name: &str) -> Line {
        Line { words: [vec![name.into()], Vec::new()], given: Vec::new() }
    }

    fn gives(&self, definition: &Arg) -> bool {
        self.given.contains(definition.get_id())
    }

    /// Its words with these settings. Positional ones end at the first that is missing.
    fn with<'a>(
        &self,
        command: &Command,
        settings: impl Iterator<Item = &'a Setting> + Clone,
    ) -> Vec<OsString> {
        let [before, after] = self.words.clone();
        let flags = settings.clone().filter(|it| !it.definition.is_positional());
        let positional =
            command.get_positionals().filter(|it| !self.gives(it)).map_while(|place| {
                settings.clone().find(|it| it.definition.get_id() == place.get_id())
            });
        let words = before.into_iter().chain(flags.map(Setting::word)).chain(["--".into()]);
        words.chain(after).chain(positional.map(Setting::word)).collect()
    }
}

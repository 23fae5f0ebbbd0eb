//! Turning a table's entries into arguments. The parser's definitions say which keys there are, and
//! what each takes.

use super::file::{Entry, INLINE_KEY, Table, Value};
use crate::cli::server_name::ServerName;
use crate::cli::usage;
use crate::escape::{may_be_a_key, shown};
use crate::{Address, Error, PresharedKey, Result};
use clap::builder::ValueParser;
use clap::error::ContextKind;
use clap::{Arg, ArgAction, Command};
use std::error::Error as _;
use std::ffi::OsString;
use std::path::Path;

/// The flag that [`INLINE_KEY`] stands for.
pub const KEY_FILE: &str = "psk";

/// An argument that the file gives. A list makes one of each item.
pub struct Setting {
    /// As the file has it.
    pub key: String,
    pub line: usize,
    pub definition: Arg,
    pub value: Option<OsString>,
}

impl Setting {
    /// As it would be typed.
    pub fn word(&self) -> OsString {
        let equals = if self.value.is_some() { "=" } else { "" };
        let flag = self.definition.get_long().map(|name| format!("--{name}{equals}"));
        let mut word = OsString::from(flag.unwrap_or_default());
        word.push(self.value.as_deref().unwrap_or_default());
        word
    }
}

/// The key that sets this argument, if any does.
pub fn key_of(definition: &Arg) -> Option<&str> {
    let key = definition.get_long().unwrap_or(definition.get_id().as_str());
    (!["help", "version", super::FLAG].contains(&key)).then_some(key)
}

/// The name that `typed` may be a slip for.
pub fn nearest<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let typed = typed.trim_start_matches('-').to_lowercase();
    let names = Vec::from_iter(names.into_iter().map(String::from));
    if names.contains(&typed) {
        return Some(typed);
    }
    let flags = names.into_iter().map(|name| Arg::new(&name).long(name));
    let parser = Command::new("").no_binary_name(true).disable_help_flag(true).args(flags);
    let refusal = parser.try_get_matches_from([format!("--{typed}")]).err()?;
    Some(refusal.get(ContextKind::SuggestedArg)?.to_string().trim_start_matches('-').into())
}

/// The arguments of `command` that `table` gives, each checked by itself.
pub fn settings(table: &Table, command: &Command) -> Result<Vec<Setting>> {
    let mut settings = Vec::new();
    for entry in &table.entries {
        let definition = definition(&entry.key, table, command, entry.line)?;
        for (line, text) in values(entry, definition, table)? {
            let value = text.as_deref().map(|text| located(text, definition, table));
            let within = |fault: Error| table.fault(line, format_args!("{}: {fault}", entry.key));
            let value = value.transpose().map_err(within)?;
            let setting =
                Setting { key: entry.key.clone(), line, definition: definition.clone(), value };
            check(&setting, command, &settings).map_err(within)?;
            settings.push(setting);
        }
    }
    if let Some(&(line, _)) = table.inline_key.as_ref() {
        if let Some(other) = settings.iter().find(|it| it.key == KEY_FILE) {
            let fault =
                format_args!("{INLINE_KEY} cannot be used with {KEY_FILE} on line {}", other.line);
            return Err(table.fault(line, fault));
        }
        // The parser gets the file's name for it, so that its rules about that flag hold.
        let definition = definition(KEY_FILE, table, command, line)?.clone();
        let value = Some(table.path.clone().into());
        settings.push(Setting { key: INLINE_KEY.into(), line, definition, value });
    }
    Ok(settings)
}

fn definition<'a>(key: &str, table: &Table, command: &'a Command, line: usize) -> Result<&'a Arg> {
    command.get_arguments().find(|it| key_of(it) == Some(key)).ok_or_else(|| {
        let (name, keys) = (table.name, command.get_arguments().filter_map(key_of));
        let advice = match nearest(key, keys.chain([INLINE_KEY])) {
            Some(guess) => format!("did you mean {guess}?"),
            None => format!("its keys are the names in `mctiny {name} --help`"),
        };
        table.fault(line, format_args!("[{name}] has no key {}", shown(key))).advise(advice)
    })
}

/// The value of each use of the argument that `entry` stands for, with its line.
fn values(entry: &Entry, definition: &Arg, table: &Table) -> Result<Vec<(usize, Option<String>)>> {
    let (line, is_switch) = (entry.line, !definition.get_action().takes_values());
    let is_text = is_path(definition) || has_type(definition, &ValueParser::string());
    let wrong_type = |line, value: &Value| {
        let wanted = match (is_switch, is_text) {
            (true, _) => "true or false, without quotes",
            (_, true) => "text in quotes",
            _ => "one number, or text in quotes",
        };
        table.fault(line, format_args!("{} takes {wanted}, not {}", entry.key, value.title()))
    };
    let single = |line, value: &Value| match value {
        Value::Text(text) if !is_switch => Ok(text.clone()),
        Value::Number(text) if !is_switch && !is_text => Ok(text.clone()),
        other => Err(wrong_type(line, other)),
    };
    let may_be_bare = definition.get_num_args().is_some_and(|range| range.min_values() == 0);
    match &entry.value {
        Value::Switch(is_on) if may_be_bare => Ok(Vec::from_iter(is_on.then_some((line, None)))),
        Value::List(items) if matches!(definition.get_action(), ArgAction::Append) => {
            items.iter().map(|(line, item)| Ok((*line, Some(single(*line, item)?)))).collect()
        }
        Value::List(items) if entry.key == "host" && table.name == "server" => {
            let hosts = items.iter().map(|(line, item)| single(*line, item));
            Ok(vec![(line, Some(hosts.collect::<Result<Vec<_>>>()?.join(",")))])
        }
        value => Ok(vec![(line, Some(single(line, value)?))]),
    }
}

fn has_type(definition: &Arg, like: &ValueParser) -> bool {
    definition.get_value_parser().type_id() == like.type_id()
}

fn is_path(definition: &Arg) -> bool {
    has_type(definition, &ValueParser::path_buf())
}

/// A relative path starts at the file's folder.
fn located(text: &str, definition: &Arg, table: &Table) -> Result<OsString> {
    if !is_path(definition) || text == "-" {
        return Ok(text.into());
    }
    if text.is_empty() {
        return Err(Error::argument("it is empty").advise("give a path, or delete the line"));
    }
    if text.starts_with("~/") {
        return Err(Error::argument("only a shell knows ~").advise("write the whole path"));
    }
    let path = table.path.parent().unwrap_or(Path::new("")).join(text);
    let is_there = |path: &Path| path.symlink_metadata().is_ok();
    let is_in_a_folder = || {
        let mut own_parts = path.ancestors().take(Path::new(text).iter().count());
        own_parts.any(|part| part.parent().is_some() && is_there(part))
    };
    match key_of(definition) {
        _ if is_there(&path) => Ok(path.into()),
        // This is refused as a secret by `check`.
        _ if PresharedKey::is_spelled_in(text) => Ok(text.into()),
        Some("key") if ServerName::written(text).transpose()?.is_some() => Ok(text.into()),
        Some(KEY_FILE) if !is_in_a_folder() => Err(Error::argument(
            "no file has that name, which is not shown in case it is a key itself",
        )
        .advise(format_args!("a key in base64 belongs under {INLINE_KEY}"))),
        _ => Ok(path.into()),
    }
}

/// Finds what is wrong with one value, whether the parser or the command would.
fn check(setting: &Setting, command: &Command, earlier: &[Setting]) -> Result<()> {
    let Some(value) = &setting.value else { return Ok(()) };
    usage::refuse_keys(&[setting.word()]).map_err(|_| {
        Error::argument("it holds a pre-shared key itself")
            .advise(format_args!("that belongs under {INLINE_KEY}"))
    })?;
    let parser = setting.definition.get_value_parser().clone();
    let alone = Command::new("").no_binary_name(true).arg(Arg::new("it").value_parser(parser));
    let text = value.to_string_lossy();
    alone.try_get_matches_from(["--".into(), value.clone()]).map_err(|refusal| {
        let cause = refusal.source().map(ToString::to_string).unwrap_or_default();
        let cause = if may_be_a_key(&text) { cause.replace(text.trim(), "") } else { cause };
        Error::argument(format_args!("{} is not valid", shown(&text))).advise(cause)
    })?;
    if setting.key == "host" {
        let is_list = command.get_name() == "server";
        text.split(|it| is_list && it == ',').try_for_each(|it| Address::new(it, 0).map(drop))?;
    }
    check_service(setting, earlier)
}

#[cfg(feature = "tunnel")]
fn check_service(setting: &Setting, earlier: &[Setting]) -> Result<()> {
    if setting.definition.get_value_names().is_none_or(|names| names != ["SERVICE"]) {
        return Ok(());
    }
    let parse = |it: &Setting| {
        it.value.as_deref().unwrap_or_default().to_string_lossy().parse::<crate::Service>()
    };
    let service = parse(setting)?;
    let is_same = |other: &&Setting| {
        other.key == "forward"
            && parse(other)
                .is_ok_and(|it| (it.name(), it.protocol()) == (service.name(), service.protocol()))
    };
    earlier.iter().find(is_same).map_or(Ok(()), |other| {
        let title = crate::tunnel::Title(service.protocol(), service.name());
        Err(Error::argument(format_args!("{title} is on line {} already", other.line))
            .advise("give each a name of its own, as in web=tcp://127.0.0.1:80"))
    })
}

#[cfg(not(feature = "tunnel"))]
fn check_service(_: &Setting, _: &[Setting]) -> Result<()> {
    Ok(())
}

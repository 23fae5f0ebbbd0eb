//! Reading one table of a TOML file. No message repeats a line, since any may hold a key.

use super::keys::nearest;
use crate::escape::{quoted, shown};
use crate::psk::unless_it_looks_like_a_key;
use crate::small_file::{self, Head};
use crate::{Error, PresharedKey, Result, console};
use std::fmt::Display;
use std::path::{Path, PathBuf};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

const MAX_BYTES: usize = 256 << 10;
const TABLES: [&str; 2] = ["server", "client"];
/// The one key that is no argument, since every user of the machine can see those.
pub const INLINE_KEY: &str = "preshared-key";

pub enum Value {
    Switch(bool),
    /// In decimal.
    Number(String),
    Text(String),
    /// Each with its line.
    List(Vec<(usize, Value)>),
    /// What no argument takes, by its name.
    Other(&'static str),
}

pub struct Entry {
    /// With `-` for any `_`.
    pub key: String,
    pub line: usize,
    pub value: Value,
}

/// One table of a file.
pub struct Table {
    pub path: PathBuf,
    pub name: &'static str,
    pub line: usize,
    /// In the order of their lines, and without [`INLINE_KEY`].
    pub entries: Vec<Entry>,
    pub inline_key: Option<(usize, PresharedKey)>,
}

impl Table {
    /// It leaves parts of the file on the stack.
    pub fn read(path: &Path, name: &'static str) -> Result<Table> {
        let head = small_file::read_or_inherit(path, MAX_BYTES)
            .map_err(|fault| unless_it_looks_like_a_key(path, "read the settings", fault))?;
        let mut table =
            Table { path: path.into(), name, line: 1, entries: Vec::new(), inline_key: None };
        let lines = Lines::of(&head.bytes);
        let text = table.text(&head, &lines)?;
        let document = DeTable::parse(text).map_err(|fault| {
            let line = lines.at(fault.span().map_or(0, |span| span.start));
            let hint = text.lines().nth(line - 1).and_then(typography).unwrap_or_default();
            table.fault(line, format_args!("this is not TOML: {}{hint}", fault.message()))
        })?;
        let mut own = None;
        for (key, value) in in_order(document.get_ref()) {
            let (line, key) = (lines.at(key.span().start), key.get_ref().as_ref());
            let entries = table.require_known_table(line, key, value.get_ref())?;
            if let Some(key) = entries.keys().find(|key| spelled(key.get_ref()) == INLINE_KEY) {
                PresharedKey::require_private(path, &head, console::warn).map_err(|fault| {
                    fault.within(format_args!("line {} holds a key", lines.at(key.span().start)))
                })?;
            }
            own = own.or((key == name).then_some((line, entries)));
        }
        let (line, entries) = own.ok_or_else(|| {
            Error::argument(format_args!("{} has no table [{name}]", quoted(path)))
                .advise(format_args!("put the line [{name}] above the {name}'s settings"))
        })?;
        table.line = line;
        in_order(entries).into_iter().try_for_each(|(key, value)| table.add(key, value, &lines))?;
        Ok(table)
    }

    pub fn fault(&self, line: usize, fault: impl Display) -> Error {
        Error::argument(fault).within(place(&self.path, line))
    }

    fn text<'a>(&self, head: &'a Head, lines: &Lines) -> Result<&'a str> {
        let bytes = &head.bytes[..];
        if bytes.len() > MAX_BYTES {
            let (path, most) = (quoted(&self.path), MAX_BYTES >> 10);
            return Err(Error::argument(format_args!("{path} has over {most} KiB"))
                .advise("give a file of settings"));
        }
        let fault = |at| {
            self.fault(lines.at(at), "this is not UTF-8, but perhaps UTF-16 or a Windows code page")
                .advise("save the file as UTF-8")
        };
        let text = str::from_utf8(bytes).map_err(|cause| fault(cause.valid_up_to()))?;
        text.find('\0').map_or(Ok(text), |at| Err(fault(at)))
    }

    fn require_known_table<'a, 'i>(
        &self,
        line: usize,
        name: &str,
        value: &'a DeValue<'i>,
    ) -> Result<&'a DeTable<'i>> {
        match value {
            DeValue::Table(entries) if TABLES.contains(&name) => Ok(entries),
            DeValue::Table(_) => {
                let guess = nearest(name, TABLES).map(|it| format!("did you mean [{it}]?"));
                Err(self
                    .fault(line, format_args!("{} is not a table that is read", shown(name)))
                    .advise(guess.as_deref().unwrap_or("there are [server] and [client]")))
            }
            _ if TABLES.contains(&name) => {
                Err(self.fault(line, format_args!("{name} must be one table, written [{name}]")))
            }
            _ => Err(self
                .fault(line, format_args!("{} is outside a table", shown(name)))
                .advise(format_args!("put the line [{}] above it", self.name))),
        }
    }

    fn add(&mut self, key: &Key, value: &Spanned<DeValue>, lines: &Lines) -> Result<()> {
        let (line, key) = (lines.at(key.span().start), spelled(key.get_ref()));
        let earlier = match &self.inline_key {
            Some((line, _)) if key == INLINE_KEY => Some(*line),
            _ => self.entries.iter().find(|entry| entry.key == key).map(|entry| entry.line),
        };
        if let Some(earlier) = earlier {
            let fault = format_args!("{} is set on line {earlier} already", shown(&key));
            return Err(self.fault(line, fault));
        }
        if key != INLINE_KEY {
            self.entries.push(Entry { key, line, value: Value::of(value.get_ref(), lines) });
            return Ok(());
        }
        let key =
            value.get_ref().as_str().and_then(PresharedKey::from_base64).ok_or_else(|| {
                self.fault(line, format_args!("{INLINE_KEY} is not a key"))
                    .advise("give 32 bytes in base64, not all zeros, or name a key's file with psk")
            })?;
        self.inline_key = Some((line, key));
        Ok(())
    }
}

impl Value {
    fn of(value: &DeValue, lines: &Lines) -> Value {
        match value {
            DeValue::Boolean(is_on) => Value::Switch(*is_on),
            DeValue::String(text) => Value::Text(text.to_string()),
            DeValue::Integer(it) => i128::from_str_radix(it.as_str(), it.radix())
                .map_or(Value::Other("so large a number"), |it| Value::Number(it.to_string())),
            DeValue::Float(number) => Value::Number(number.as_str().into()),
            DeValue::Array(items) => {
                let item =
                    |it: &Spanned<_>| (lines.at(it.span().start), Value::of(it.get_ref(), lines));
                Value::List(items.iter().map(item).collect())
            }
            DeValue::Datetime(_) => Value::Other("a date or a time"),
            DeValue::Table(_) => Value::Other("a table"),
        }
    }

    /// What a message calls its type.
    pub fn title(&self) -> &'static str {
        match self {
            Value::Switch(_) => "true or false",
            Value::Number(_) => "a number",
            Value::Text(_) => "text",
            Value::List(_) => "a list",
            Value::Other(title) => title,
        }
    }
}

/// What a message about this line starts with.
pub fn place(path: &Path, line: usize) -> String {
    format!("{}, line {line}", quoted(path))
}

type Key<'i> = Spanned<std::borrow::Cow<'i, str>>;

fn in_order<'a, 'i>(table: &'a DeTable<'i>) -> Vec<(&'a Key<'i>, &'a Spanned<DeValue<'i>>)> {
    let mut entries = Vec::from_iter(table);
    entries.sort_by_key(|(key, _)| key.span().start);
    entries
}

/// A hint, if this line has a sign that looks like one of TOML's.
fn typography(line: &str) -> Option<String> {
    let settings = line.trim_start_matches('\u{feff}').split('#').next()?;
    let sign = u32::from(settings.chars().find(|it| !it.is_ascii() && !it.is_alphanumeric())?);
    Some(format!(
        "; the line has the character U+{sign:04X}, perhaps a blank or a quote from a web page, so \
         type it again"
    ))
}

fn spelled(key: &str) -> String {
    key.replace('_', "-")
}

/// Where a file's lines end.
struct Lines(Vec<usize>);

impl Lines {
    fn of(bytes: &[u8]) -> Lines {
        Lines((0..bytes.len()).filter(|&at| bytes[at] == b'\n').collect())
    }

    /// The number of the line that has this byte.
    fn at(&self, offset: usize) -> usize {
        1 + self.0.partition_point(|&end| end < offset)
    }
}

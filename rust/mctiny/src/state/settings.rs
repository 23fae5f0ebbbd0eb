//! The settings file, which the authors' state directories do not have.

use super::StateDir;
use crate::error::optional;
use crate::escape::quoted;
use crate::text::parse_set;
use crate::{Error, Params, Result, authors, small_file};
use std::fmt;

const FORMAT: &str = "1";
const NAMES: [&str; 3] = ["format", "params", "rotation"];
const MAX_BYTES: usize = 4096;
/// How to mend a directory whose settings are lost.
pub(super) const ADVICE: &str = "restore the settings, or write the lines `format = 1`, \
    `params = NAME` and `rotation = fresh` (or `chain`) there";

/// Where the next cookie key comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rotation {
    /// From the operating system.
    Fresh,
    /// From a hash of the current key. Replicas stay in step, but one key gives all later ones.
    Chain,
}

impl fmt::Display for Rotation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Rotation::Fresh => "fresh",
            Rotation::Chain => "chain",
        })
    }
}

/// What is chosen when a state directory is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    /// The set of every long-term key.
    pub params: &'static Params,
    /// How cookie keys rotate.
    pub rotation: Rotation,
}

impl Settings {
    /// The settings of `state`, or `None` if the authors' tool made it.
    pub(crate) fn read(state: &StateDir) -> Result<Option<Settings>> {
        Settings::read_unadvised(state).map_err(|error| error.advise(ADVICE))
    }

    fn read_unadvised(state: &StateDir) -> Result<Option<Settings>> {
        let path = state.settings();
        let Some(head) = optional(small_file::read(&path, MAX_BYTES))? else {
            return authors::require_no_trace_of_ours(&path, &state.rotation_count())
                .map(|()| None);
        };
        if head.bytes.len() > MAX_BYTES {
            return Err(Error::file(&path, format_args!("is longer than {MAX_BYTES} bytes")));
        }
        let text = str::from_utf8(&head.bytes).map_err(|_| Error::file(&path, "is not text"))?;
        Settings::parse(text).map(Some).map_err(|fault| Error::file(&path, fault))
    }

    /// Nothing has a default, so that damage cannot pass for a choice.
    fn parse(text: &str) -> Result<Settings, String> {
        let mut values = [None; NAMES.len()];
        for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
            if line.trim().is_empty() || line.trim_start().starts_with('#') {
                continue;
            }
            let fault = |what: &str| format!("has {what} in line {number}: {}", quoted(line));
            let (name, value) = line.split_once('=').ok_or_else(|| fault("no `=`"))?;
            let (name, value) = (name.trim(), value.trim());
            // A later format may have other names, so this is said before they are refused.
            if name == "format" && value != FORMAT {
                return Err(fault("a format that this version of mctiny cannot read"));
            }
            let index = NAMES.iter().position(|&known| known == name);
            if values[index.ok_or_else(|| fault("an unknown name"))?].replace(value).is_some() {
                return Err(fault("a repeated name"));
            }
        }
        let [format, params, rotation] = std::array::from_fn(|index| {
            values[index].ok_or_else(|| format!("has no line for `{}`", NAMES[index]))
        });
        format?;
        let params = parse_set(params?).map_err(|error| format!("cannot be used: {error}"))?;
        let rotation = match rotation? {
            "fresh" => Rotation::Fresh,
            "chain" => Rotation::Chain,
            other => return Err(format!("has the unknown rotation {}", quoted(other))),
        };
        Ok(Settings { params, rotation })
    }
}

/// The file's content.
impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Settings { params, rotation } = self;
        writeln!(f, "format = {FORMAT}\nparams = {}\nrotation = {rotation}", params.name)
    }
}

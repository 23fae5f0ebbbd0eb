//! Finding the line that a command's failure comes from.

use super::Config;
use super::file::place;
use super::keys::Setting;
use crate::escape::quoted;
use crate::{Error, ErrorKind};
use std::path::PathBuf;

/// All that a running command keeps of its file.
pub struct Origins {
    path: PathBuf,
    table_line: usize,
    settings: Vec<Origin>,
}

struct Origin {
    line: usize,
    /// Its key, unless that is a common word such as `host`.
    flag: Option<String>,
    value: String,
}

impl Origins {
    pub fn of(Config { table, settings }: Config) -> Origins {
        let origin = |it: &Setting| Origin {
            line: it.line,
            flag: it.definition.get_long().map(String::from),
            value: it.value.as_deref().unwrap_or_default().to_string_lossy().into(),
        };
        let settings = settings.iter().map(origin).collect();
        Origins { path: table.path, table_line: table.line, settings }
    }

    /// Puts the line before a failure that names a setting's value, or that is a fault of the settings.
    pub fn explain(&self, fault: Error) -> Error {
        use ErrorKind::*;
        if !matches!(fault.kind(), BadArgument | BadFile | BadKey | Permission | Io | Unreachable) {
            return fault;
        }
        let message = fault.to_string();
        // The longest value counts, since one path can lie within another.
        let named = self.settings.iter().filter(|it| it.is_named_in(&message));
        let by_value = named.max_by_key(|it| it.value.len()).map(|it| it.line);
        let by_flag = || {
            let mention = |it: &Origin| Some((message.find(it.flag.as_ref()?)?, it.line));
            self.settings.iter().filter_map(mention).min().map_or(self.table_line, |it| it.1)
        };
        match by_value.or_else(|| (fault.kind() == BadArgument).then(by_flag)) {
            Some(line) => fault.within(place(&self.path, line)),
            None => fault,
        }
    }
}

impl Origin {
    /// Whether `message` quotes its value, a part of that such as a host, or a path below it.
    fn is_named_in(&self, message: &str) -> bool {
        let parts = [&*self.value].into_iter().chain(self.value.split([',', '=', ':']));
        parts.map(|it| it.trim().trim_end_matches('/')).filter(|it| !it.is_empty()).any(|part| {
            let name = quoted(part);
            message.contains(&name) || message.contains(&format!("{}/", &name[..name.len() - 1]))
        })
    }
}

//! Reading a custom parameter set from its TOML file.

use anyhow::{Context, Result, anyhow, bail, ensure};
use mctiny_params::{BUILT_IN, KemParams, Kind, Params, Violation};
use mctiny_reference::vectors::{PRIMITIVES, file_name};
use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

const KEYS: [&str; 7] = ["name", "kem", "x", "y", "v", "mtu", "cookie_interval"];
const MAX_FILE_BYTES: u64 = 64 << 10;
const MAX_NAME_BYTES: usize = 64;

/// A set that is valid and can be built.
pub fn read(path: &Path) -> Result<Params> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {path:?}"))?;
    parse(&bytes).map_err(|fault| anyhow!("{path:?}: {fault}"))
}

fn parse(bytes: &[u8]) -> Result<Params> {
    ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, "a set file has at most {MAX_FILE_BYTES} bytes");
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    // UTF-16 without a byte-order mark can be valid UTF-8, but has zeros.
    let text = match (str::from_utf8(bytes), bytes.iter().position(|&byte| byte == 0)) {
        (Ok(text), None) => text,
        (text, zero) => {
            let offset = text.err().map(|error| error.valid_up_to()).or(zero).unwrap_or(0);
            return Err(at(bytes, offset, "this is not UTF-8 text; save the file as UTF-8"));
        }
    };
    let table = DeTable::parse(text).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        let line = text.lines().nth(line_of(bytes, offset) - 1).unwrap_or_default();
        at(bytes, offset, format_args!("{line:.80?} is not TOML: {}", error.message()))
    })?;
    let file = SetFile { text, table: table.into_inner() };
    file.refuse_unknown_keys()?;

    let kem = file.required("kem", SetFile::string)?;
    let kem = KemParams::by_name(kem)
        .map_err(|cause| file.fault("kem", format_args!("kem is {kem:?}, but {cause}")))?;
    let [x, y, v] = ["x", "y", "v"].map(|key| file.required(key, SetFile::number));
    let mut set = Params::unnamed(kem, [x?, y?, v?]);
    set.cookie_interval = file.number("cookie_interval")?.unwrap_or(set.cookie_interval);
    let mtu = file.number("mtu")?.unwrap_or(usize::MAX);
    set.check_mtu(mtu)
        .and_then(|()| set.check_buildable())
        .map_err(|violation| file.fault(key_to_blame(violation), violation))?;

    let default =
        format!("mctiny{}-{}-{}-{}", &kem.to_string()["mceliece".len()..], set.x, set.y, set.v);
    set.name = file.string("name")?.map_or(default, String::from).leak();
    check_name(&set).map_err(|cause| file.fault("name", cause))?;
    Ok(set)
}

/// A name becomes a folder, a Rust string and an argument, so it is kept plain.
fn check_name(set: &Params) -> Result<()> {
    let name = set.name;
    let plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit();
    ensure!(
        name.len() <= MAX_NAME_BYTES
            && name.bytes().next().is_some_and(plain)
            && name.bytes().all(|byte| plain(byte) || b"-_".contains(&byte)),
        "name is {name:?}, but must be at most {MAX_NAME_BYTES} lowercase letters, digits, `-` \
         and `_`, starting with a letter or digit"
    );
    let taken = BUILT_IN.iter().any(|other| other.name == name) || file_name(set) == PRIMITIVES;
    ensure!(!taken, "the name {name:?} is taken; choose another");
    Ok(())
}

/// The key whose line a broken rule is reported at.
fn key_to_blame(violation: Violation) -> &'static str {
    use Violation::*;
    match violation {
        Zero { key } | Huge { key, .. } => key,
        BlockWidth { .. } | BlockColumns { .. } | Amplifies { .. } => "x",
        BlockRows { .. } => "y",
        OverDatagram { phase, .. } | OverBox { phase, .. } | OverMtu { phase, .. } => match phase {
            Kind::Block => "x",
            Kind::Piece => "v",
            _ => "mtu",
        },
        NoSetFits { .. } => "mtu",
        FieldSize { .. } | Weight { .. } | CodeTooLong { .. } | NoColumns { .. } => "kem",
        NotStandard { .. } | RareSeeds { .. } => "kem",
    }
}

struct SetFile<'a> {
    text: &'a str,
    table: DeTable<'a>,
}

impl<'a> SetFile<'a> {
    fn refuse_unknown_keys(&self) -> Result<()> {
        let unknown = self.table.keys().filter(|key| !KEYS.contains(&key.get_ref().as_ref()));
        let Some(key) = unknown.min_by_key(|key| key.span().start) else { return Ok(()) };
        let fault =
            format!("there is no key {:?}; the keys are {}", key.get_ref(), KEYS.join(", "));
        Err(at(self.text.as_bytes(), key.span().start, fault))
    }

    fn required<'s, T>(
        &'s self,
        key: &str,
        read: impl Fn(&'s Self, &str) -> Result<Option<T>>,
    ) -> Result<T> {
        match read(self, key)? {
            Some(value) => Ok(value),
            None => bail!("the key {key} is missing; `mctiny params --toml` prints a whole file"),
        }
    }

    fn string(&self, key: &str) -> Result<Option<&str>> {
        let value = self.table.get(key);
        let wrong = |value| self.wrong_value(key, value, "a text in quotes");
        value.map(|value| value.get_ref().as_str().ok_or_else(|| wrong(value))).transpose()
    }

    fn number<T: TryFrom<u64>>(&self, key: &str) -> Result<Option<T>> {
        let Some(value) = self.table.get(key) else { return Ok(None) };
        let Some(integer) = value.get_ref().as_integer() else {
            return Err(self.wrong_value(key, value, "a whole number, without quotes"));
        };
        let number = u64::from_str_radix(integer.as_str(), integer.radix()).ok();
        let range = format!("positive and below 2^{}", 8 * size_of::<T>());
        let number = number.and_then(|number| T::try_from(number).ok());
        number.map(Some).ok_or_else(|| self.wrong_value(key, value, &range))
    }

    fn wrong_value(&self, key: &str, value: &Spanned<DeValue>, wanted: &str) -> anyhow::Error {
        let written: String = self.text[value.span()].chars().take(80).collect();
        let written = written.escape_debug().to_string().replace("\\\"", "\"");
        self.fault(key, format_args!("{key} is {written}, but must be {wanted}"))
    }

    /// A fault at the line of `key`, if the file has that key.
    fn fault(&self, key: &str, message: impl Display) -> anyhow::Error {
        match self.table.get(key) {
            Some(value) => at(self.text.as_bytes(), value.span().start, message),
            None => anyhow!("{message}"),
        }
    }
}

fn line_of(bytes: &[u8], offset: usize) -> usize {
    1 + bytes.iter().take(offset).filter(|&&byte| byte == b'\n').count()
}

fn at(bytes: &[u8], offset: usize, message: impl Display) -> anyhow::Error {
    anyhow!("line {}: {message}", line_of(bytes, offset))
}

#[cfg(test)]
mod tests;

//! The client's configuration that a new device is given.

use crate::cli::every::parse_peer;
use crate::cli::server_name::ServerName;
use crate::cli::usage::port;
use crate::escape::shown;
use crate::params::DEFAULT;
use crate::state::StateDir;
use crate::state::identity_list::IdentityList;
use crate::text::trimmed;
use crate::{Address, Error, Result, Suite};
use zeroize::Zeroizing;

#[derive(clap::Args)]
#[command(next_help_heading = "What the device's configuration says")]
pub struct Configuration {
    /// The address or name at which the device finds the server
    #[arg(long)]
    host: Option<String>,
    /// The server's UDP port
    #[arg(long, value_parser = port::<1>, default_value = "12345")]
    port: u16,
    /// What the device trusts: an identity's hash, or an authority's string [default: the newest
    /// hybrid identity, or else the newest]
    #[arg(long, value_name = "HASH|AUTHORITY", value_parser = parse_word)]
    key: Option<String>,
    /// The client's --listen; it can be given more than once
    #[arg(long, value_name = "SERVICE", value_parser = parse_service)]
    listen: Vec<String>,
    /// The client's --wireguard: the device's interface, and the server's WireGuard public key
    #[arg(long, value_name = "IFACE:PEER", value_parser = parse_interface, requires = "wireguard")]
    #[arg(conflicts_with = "listen")]
    client_wireguard: Option<String>,
}

impl Configuration {
    /// The file's text, and what its reader should know about it.
    pub fn write(
        &self,
        state: &StateDir,
        list: &IdentityList,
        preshared_key: &str,
        has_wireguard: bool,
    ) -> Result<(Zeroizing<String>, Vec<String>)> {
        let mut hints = Vec::new();
        let key = self.trusted(state, list, &mut hints)?;
        let mut lines = vec!["[client]".into(), format!("key = {}", string(&key))];
        lines.push(match &self.host {
            Some(host) => {
                Address::new(host, self.port)?;
                format!("host = {}", string(host.trim()))
            }
            None => {
                hints.push("without --host, its line `host` is left for you to fill in".into());
                "# host = \"gateway.example\"".into()
            }
        });
        lines.push(format!("port = {}", self.port));
        if list.params != DEFAULT {
            lines.push(format!("params = {}", string(list.params.name)));
        }
        if !self.listen.is_empty() {
            let services = Vec::from_iter(self.listen.iter().map(|it| string(it)));
            lines.push(format!("listen = [{}]", services.join(", ")));
        }
        if let Some(interface) = &self.client_wireguard {
            lines.push(format!("wireguard = {}", string(interface)));
        } else if has_wireguard && self.listen.is_empty() {
            let hint =
                "without --client-wireguard, its line `wireguard` is left for you to fill in";
            hints.push(hint.into());
            lines.push("# wireguard = \"wg0:SERVERS_PUBLIC_KEY\"".into());
        }
        let text = [&lines.join("\n"), "\npreshared-key = \"", preshared_key, "\"\n"].concat();
        Ok((Zeroizing::new(text), hints))
    }

    fn trusted(
        &self,
        state: &StateDir,
        list: &IdentityList,
        hints: &mut Vec<String>,
    ) -> Result<String> {
        match &self.key {
            Some(text) => match ServerName::written(text).transpose()? {
                Some(ServerName::Service(_)) => Ok(text.clone()),
                Some(ServerName::Hash(hash)) => {
                    let is_served = list.identities.iter().any(|it| it.hash == hash);
                    is_served.then(|| hex::encode(hash)).ok_or_else(|| list.stranger(state, &hash))
                }
                _ => Err(Error::argument(format_args!(
                    "--key {} is neither a hash nor an authority's string",
                    shown(text)
                ))),
            },
            None => {
                // Of equals, this takes the last, which is the newest.
                let best = list.identities.iter().max_by_key(|it| it.suite == Suite::Hybrid);
                let best = best.expect("the list is not empty");
                if let count @ 2.. = list.identities.len() {
                    hints.push(format!("of {count} identities it names {best}; --key chooses"));
                }
                Ok(hex::encode(best.hash))
            }
        }
    }
}

/// A string of TOML. No text that comes here has a control character.
fn string(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

fn parse_word(text: &str) -> Result<String> {
    let word = trimmed(text);
    let is_word = !word.is_empty() && !word.contains(|it: char| it.is_control() || it == ' ');
    is_word
        .then(|| word.into())
        .ok_or_else(|| Error::argument(format_args!("{} is not one word", shown(text))))
}

fn parse_service(text: &str) -> Result<String> {
    #[cfg(feature = "tunnel")]
    text.parse::<crate::Service>()?;
    parse_word(text)
}

fn parse_interface(text: &str) -> Result<String> {
    parse_peer(text).map(|(interface, peer)| format!("{interface}:{peer}"))
}

//! `mctiny client`.

use super::every::EveryFlags;
use super::key_out::KeyOut;
use super::server_name::RecordFlags;
use crate::client::{DEFAULT_RENEWAL, DEFAULT_TIMEOUT, Driver, LEAST_RENEWAL, Outcome, Target};
use crate::fingerprint::Fingerprint;
use crate::text::parse_set;
use crate::{Address, Backend, Error, Params, PresharedKey, Result, console, memory};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use mctiny_core::kernels::Hasher;
use std::path::PathBuf;
use std::time::Duration;

#[derive(clap::Args)]
pub struct Arguments {
    /// The server's public key: a file from public/ of its state directory, or the hash that names
    /// that file, for the key to be downloaded. With [SERVICE@]AUTHORITY, HOST and PORT are a
    /// directory, whose record names the server
    #[arg(value_name = "PUBLIC_KEY_FILE|HASH|AUTHORITY")]
    key: PathBuf,
    /// The server's address or name
    host: String,
    /// The server's UDP port
    #[arg(value_parser = super::usage::port::<1>)]
    port: u16,
    /// Store the raw session key in FILE, with mode 0600; - is standard output. With --every,
    /// FILE gets each exported key instead
    #[arg(long, value_name = "FILE")]
    key_out: Option<PathBuf>,
    #[command(flatten)]
    every: EveryFlags,
    /// Give up after this long without progress
    #[arg(long, value_name = "SECONDS", value_parser = parse_timeout, allow_negative_numbers = true)]
    #[arg(default_value = DEFAULT_TIMEOUT.as_secs().to_string())]
    timeout: Duration,
    /// The server's parameter set [default: the usual one for the key's size]
    #[arg(long, value_name = "NAME", value_parser = parse_set)]
    params: Option<&'static Params>,
    /// The server's pre-shared key, in base64 as WireGuard stores it
    #[arg(long, value_name = "FILE")]
    psk: Option<PathBuf>,
    /// The key itself, if `psk` names a file of settings that holds it.
    #[arg(skip)]
    pub inline_psk: Option<PresharedKey>,
    #[command(flatten)]
    records: RecordFlags,
    #[cfg(feature = "tunnel")]
    #[command(flatten)]
    tunnel: TunnelFlags,
}

#[cfg(feature = "tunnel")]
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("carried").args(["listen", "stdio"])
    .conflicts_with_all(["key_out", "every", "wireguard"]))]
struct TunnelFlags {
    #[arg(long, value_name = "SERVICE")]
    #[arg(
        help = "Keep running, and carry what comes to [NAME=][tcp://]HOST:PORT to the server's \
                  service of the same name and protocol; it can be given more than once"
    )]
    listen: Vec<String>,
    /// Join standard input and output to the server's TCP service NAME, as ssh's ProxyCommand
    #[arg(long, value_name = "NAME", num_args = 0..=1, default_missing_value = "")]
    stdio: Option<String>,
    /// With --listen or --stdio, renew the keys by a new exchange after this long, which is at least 10
    #[arg(long, value_name = "SECONDS", value_parser = parse_renewal, allow_negative_numbers = true)]
    #[arg(default_value = DEFAULT_RENEWAL.as_secs().to_string(), requires = "carried")]
    renewal: Duration,
}

pub fn run(arguments: Arguments, backend: Backend) -> Result<()> {
    let Arguments { key, host, port, key_out, timeout, params, psk, .. } = arguments;
    let renewer = arguments.every.start(key_out.as_deref(), psk.as_deref())?;
    let read = || psk.map(|path| PresharedKey::read(&path, console::warn));
    let psk = arguments.inline_psk.map(Ok).or_else(read).transpose()?;
    let key_out = key_out.as_deref().map(KeyOut::check).transpose()?;
    let (key, host) =
        arguments.records.server((&key, params), Address::new(&host, port)?, timeout)?;
    let target = Target { key, host, backend, timeout, renewal: DEFAULT_RENEWAL, psk };
    if let Some(renewer) = renewer {
        return renewer.run(target);
    }
    #[cfg(feature = "tunnel")]
    match arguments.tunnel {
        TunnelFlags { stdio: Some(name), renewal, .. } => {
            return super::stdio::run(name.trim(), Target { renewal, ..target });
        }
        TunnelFlags { listen, renewal, .. } if !listen.is_empty() => {
            let services = listen.iter().map(|text| text.parse()).collect::<Result<Vec<_>>>()?;
            return super::listen::run(&services, Target { renewal, ..target });
        }
        _ => {}
    }

    let mut driver = Driver::new(target)?;
    let Outcome { session, server, traffic, time } = connect_with_progress(&mut driver)?;
    let ((params, server_key), seconds) = (driver.target.key.known()?, time.as_secs_f64());
    key_out.map(|file| file.write(&session.key)).transpose()?;
    memory::swap_warning().into_iter().for_each(console::warn);

    let fingerprint = Fingerprint::of(&session.key, &mut Hasher::new(backend)?);
    console::log(format_args!("exchange finished, key fingerprint {fingerprint}"));
    let (sent, received) = (traffic.sent(), traffic.received());
    console::log(format_args!(
        "{} ({}) with {server} in {seconds:.3} s: {} queries ({} bytes), {} replies ({} bytes); \
         retransmissions: {}, restarts: {}",
        params.name,
        server_key.suite().name(),
        sent.packets,
        sent.bytes,
        received.packets,
        received.bytes,
        traffic.retransmissions.packets,
        traffic.restarts,
    ));
    Ok(())
}

/// Runs an exchange, with a progress bar if standard error is a terminal.
pub fn connect_with_progress(driver: &mut Driver<()>) -> Result<Outcome> {
    let style =
        ProgressStyle::with_template("[{bar:40}] {pos}/{len} replies").map_err(Error::new)?;
    let bar = ProgressBar::no_length().with_style(style.progress_chars("=> "));
    let bar = bar.with_finish(ProgressFinish::AndClear);
    let show = |answered, total| match answered {
        0 => bar.update(|state| {
            state.set_len(total as u64);
            state.set_pos(0);
        }),
        _ => bar.set_position(answered as u64),
    };
    driver.connect(show, console::warn)
}

fn parse_renewal(text: &str) -> Result<Duration> {
    let least = LEAST_RENEWAL.as_secs();
    let renewal = text.parse().ok().filter(|&seconds| seconds >= least).map(Duration::from_secs);
    renewal
        .ok_or_else(|| Error::new(format_args!("give a whole number of seconds, at least {least}")))
}

pub fn parse_timeout(text: &str) -> Result<Duration> {
    let timeout = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    timeout
        .filter(|timeout| !timeout.is_zero())
        .ok_or_else(|| Error::new("give a positive number of seconds, such as 15 or 0.5"))
}

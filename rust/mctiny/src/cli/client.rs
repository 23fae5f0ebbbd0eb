//! `mctiny client`.

use super::server_key::ServerKey;
use crate::client::{self, DEFAULT_TIMEOUT, Fetch, KeyOut, Options, Outcome};
use crate::console;
use crate::fingerprint::Fingerprint;
use crate::identity::PublicIdentity;
use crate::text::parse_set;
use crate::{Address, Backend, Error, Params, PresharedKey, Result, memory};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use mctiny_core::kernels::Hasher;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

#[derive(clap::Args)]
pub struct Arguments {
    /// The server's public key: a file from public/ of its state directory, or the hash that names
    /// that file, for the key to be downloaded
    #[arg(value_name = "PUBLIC_KEY_FILE|HASH")]
    key: PathBuf,
    /// The server's address or name
    host: String,
    /// The server's UDP port
    #[arg(value_parser = super::usage::port::<1>)]
    port: u16,
    /// Store the raw session key in FILE, with mode 0600; - is standard output
    #[arg(long, value_name = "FILE")]
    key_out: Option<PathBuf>,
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
    /// Keep running, and carry the datagrams that come to this address to the server's back end
    #[arg(long, value_name = "HOST:PORT", conflicts_with = "key_out")]
    listen: Option<String>,
}

pub fn run(arguments: Arguments, backend: Backend) -> Result<()> {
    let Arguments { key, host, port, key_out, timeout, params, psk, listen } = arguments;
    let psk = psk.map(|path| PresharedKey::read(&path, console::warn)).transpose()?;
    let mut key = ServerKey::named(&key, Fetch { params, timeout, ..Fetch::default() })?;
    let key_out = key_out.as_deref().map(KeyOut::check).transpose()?;
    let server = Address::new(&host, port)?;
    let options = |params| Options { backend, timeout, psk: psk.clone(), ..Options::new(params) };
    if let Some(local) = listen {
        return super::listen::run(&local.parse()?, key, &server, backend, options);
    }

    let addresses = server.resolve()?;
    let (params, server_key) = key.get(&server, &AtomicBool::new(false))?;
    let start = Instant::now();
    let Outcome { session, server, traffic, .. } =
        exchange_with_progress(server_key, &addresses, &options(params))?;
    let seconds = start.elapsed().as_secs_f64();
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
pub fn exchange_with_progress(
    server_key: &PublicIdentity,
    addresses: &[SocketAddr],
    options: &Options,
) -> Result<Outcome> {
    let style =
        ProgressStyle::with_template("[{bar:40}] {pos}/{len} replies").map_err(Error::new)?;
    let bar = ProgressBar::new(server_key.suite().total_packets(options.params) as u64)
        .with_style(style.progress_chars("=> "))
        .with_finish(ProgressFinish::AndClear);
    bar.tick();
    client::exchange(server_key, addresses, options, |answered| bar.set_position(answered as u64))
}

fn parse_timeout(text: &str) -> Result<Duration> {
    let timeout = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    timeout
        .filter(|timeout| !timeout.is_zero())
        .ok_or_else(|| Error::new("give a positive number of seconds, such as 15 or 0.5"))
}

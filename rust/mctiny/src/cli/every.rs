//! `mctiny client --every` and `--wireguard`.

use super::key_out::KeyOut;
use super::usage::within;
use crate::client::{Driver, Target};
use crate::fingerprint::Fingerprint;
use crate::peers::WireGuardKey;
use crate::text::trimmed;
use crate::wireguard::{self, DeviceEnd, Interface};
use crate::{Error, Result, console, memory, random, small_file, system_clock};
use mctiny_core::export::Schedule;
use mctiny_core::kernels::Hasher;
use std::num::NonZeroU32;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

/// Up to a year.
const PERIODS: RangeInclusive<NonZeroU32> =
    NonZeroU32::MIN..=NonZeroU32::new(366 * 86_400).unwrap();
/// The longest sleep. It does not count a suspend, and no signal ends it.
const TICK: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("keyed").args(["key_out", "wireguard"]).multiple(true))]
pub struct EveryFlags {
    /// Keep running, and this often export a new key, which the server gets too
    #[arg(long, value_name = "SECONDS", value_parser = within(PERIODS), allow_negative_numbers = true)]
    #[arg(requires = "keyed")]
    every: Option<NonZeroU32>,
    /// Keep running, and make each such key the pre-shared key of this WireGuard interface's peer, named
    /// by its public key; --every is then 120 by default, and at most that
    #[arg(long, value_name = "IFACE:PEER", value_parser = parse_peer)]
    wireguard: Option<(Interface, WireGuardKey)>,
}

pub fn parse_peer(text: &str) -> Result<(Interface, WireGuardKey)> {
    let (interface, peer) = trimmed(text).split_once(':').ok_or_else(|| {
        Error::argument("give the interface, a colon, and the server's WireGuard public key")
    })?;
    Ok((interface.parse()?, peer.parse()?))
}

/// A client that keeps a key fresh, and where it puts each.
pub struct Renewer {
    schedule: Schedule,
    file: Option<KeyOut>,
    tunnel: Option<DeviceEnd>,
    /// The attempts that have failed since the last key.
    failures: usize,
}

impl EveryFlags {
    /// `None` without these flags.
    pub fn start(self, key_out: Option<&Path>, psk: Option<&Path>) -> Result<Option<Renewer>> {
        let most = self.wireguard.as_ref().and(NonZeroU32::new(wireguard::PERIOD));
        let Some(period) = self.every.or(most) else { return Ok(None) };
        if let Some(most) = most.filter(|&most| period > most) {
            return Err(Error::argument(format_args!(
                "with --wireguard, --every is at most {most}"
            )));
        }
        if psk.is_none() {
            return Err(Error::argument(
                "a server exports keys only to a client that it knows by name",
            )
            .advise("give --psk the key that `mctiny peer add` has made for this device"));
        }
        let file = key_out.map(|path| lasting_file(path, psk)).transpose()?;
        let tunnel = self.wireguard.map(|(interface, peer)| DeviceEnd::open(&interface, peer.0));
        let (schedule, tunnel) = (Schedule::new(period), tunnel.transpose()?);
        Ok(Some(Renewer { schedule, file, tunnel, failures: 0 }))
    }
}

fn lasting_file(path: &Path, psk: Option<&Path>) -> Result<KeyOut> {
    if path.as_os_str() == "-" {
        return Err(Error::argument("a key that is renewed cannot go to standard output")
            .advise("give --key-out the name of a file"));
    }
    if psk.is_some_and(|psk| small_file::is_same(path, psk)) {
        return Err(Error::file(path, "is this client's pre-shared key")
            .advise("choose another file for the key"));
    }
    KeyOut::check(path)
}

impl Renewer {
    /// Runs until a signal ends it. A server or a name that is not there is waited for.
    pub fn run(mut self, mut target: Target) -> Result<()> {
        let (stop, mut told) = (&*super::signals::stop_on_termination()?, None);
        target.timeout = self.schedule.timeout(target.timeout);
        // A fault in the arguments must not cost a tunnel the key that it has, so this comes last.
        self.shut_out()?;
        super::service_manager::tell_ready().unwrap_or_else(console::warn);
        let mut has_key = false;
        while !stop.load(Relaxed) {
            let began = system_clock::steady();
            if has_key && target.is_withdrawn() {
                has_key = false;
                self.shut_out()?;
            } else if began < self.schedule.due() {
                self.tunnel.as_ref().map_or(Ok(()), DeviceEnd::require_helper)?;
                thread::sleep(TICK.min(self.schedule.due() - began));
                continue;
            }
            let outcome;
            (target, outcome) = memory::erased_after(|| self.attempt(target, stop))?;
            match &outcome {
                Ok(fingerprint) => {
                    self.schedule.on_key(began);
                    (has_key, self.failures) = (true, 0);
                    log(format_args!("key exported, fingerprint {fingerprint}"));
                }
                Err(_) if stop.load(Relaxed) => {}
                Err(fault) => {
                    self.failures += 1;
                    let random = u16::from_le_bytes(*random::secret()?.expose());
                    self.schedule.on_failure(system_clock::steady(), random);
                    if told.as_ref() != Some(fault) {
                        log(format_args!("warning: will keep trying: {fault}"));
                    }
                }
            }
            told = outcome.err();
            memory::swap_warning().into_iter().for_each(|it| log(format_args!("warning: {it}")));
        }
        Ok(())
    }

    fn shut_out(&self) -> Result<()> {
        self.tunnel.as_ref().map_or(Ok(()), DeviceEnd::shut_out)
    }

    /// Each has an exchange of its own, whose session ends with it. The target comes back with what has
    /// been learnt of the server.
    fn attempt(&self, target: Target, stop: &AtomicBool) -> Result<(Target, Result<Fingerprint>)> {
        let (mut hasher, mut driver) =
            (Hasher::new(target.backend)?, Box::new(Driver::new(target)?));
        // A key is of use only at the server that has the other end, so each period starts with a record's
        // first identity. One that answers and exports nothing is passed over too.
        driver.start_at(self.failures);
        let life = self.schedule.life();
        let outcome = driver.export(life, stop, console::warn).and_then(|(key, since)| {
            let until = since + Duration::from_secs(life.into());
            let set = self.tunnel.as_ref().map_or(Ok(()), |tunnel| tunnel.set(&key, until));
            let written = self.file.as_ref().map_or(Ok(()), |file| file.write(&key));
            set.and(written).map(|()| Fingerprint::of(&key, &mut hasher))
        });
        Ok((driver.target, outcome))
    }
}

/// Waiting for a reader would stop the renewals.
fn log(line: std::fmt::Arguments) {
    if console::log_has_room() {
        console::log(line);
    }
}

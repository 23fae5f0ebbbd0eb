//! `mctiny peer add`.

use super::Device;
use super::configuration::Configuration;
use crate::console::log;
use crate::escape::quoted;
use crate::peers::{Peers, WireGuardKey};
use crate::state::identity_list::IdentityList;
use crate::{Error, Result, console, random};
use base64ct::{Base64, Encoding};
use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use zeroize::Zeroizing;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    device: Device,
    /// The device's WireGuard public key, in base64
    #[arg(long, value_name = "PUBLIC_KEY")]
    wireguard: Option<WireGuardKey>,
    #[command(flatten)]
    configuration: Configuration,
}

pub fn run(Arguments { device, wireguard, configuration }: Arguments) -> Result<()> {
    // That file is the caller's, so this comes before the change of user.
    let mut output = private_output()?;
    let (name, (state, peers)) = (&device.name, device.place.open()?);
    let identities = IdentityList::read(&state, console::warn)?;
    peers.require_room_for(name, wireguard)?;

    let secret: crate::Key = random::secret()?;
    let mut room = Zeroizing::new([0; crate::psk::BASE64_BYTES]);
    let key = Base64::encode(secret.expose(), &mut *room).map_err(Error::new)?;
    let (text, hints) = configuration.write(&state, &identities, key, wireguard.is_some())?;
    // A key that reaches no device is not enrolled. Unlike elsewhere, a reader that has left is a failure.
    let is_file = output.metadata().is_ok_and(|found| found.is_file());
    let written = output.write_all(text.as_bytes());
    written.and_then(|()| if is_file { output.sync_all() } else { Ok(()) }).map_err(|cause| {
        Error::io("write to standard output", cause).note("the device was not enrolled")
    })?;
    let is_first = !peers.has_any();
    peers
        .add(name, Zeroizing::new([key, "\n"].concat()).as_bytes(), wireguard)
        .map_err(|fault| fault.note("the configuration that was printed is of no use"))?;

    log(format_args!(
        "enrolled {name}: keep its configuration in a file of mode 600, and on the device run \
         `mctiny client --config FILE`"
    ));
    hints.into_iter().for_each(log);
    if !Peers::of(&state).is_at(peers.folder()) {
        log(format_args!("its server needs --psk-dir {}", quoted(peers.folder())));
    } else if is_first {
        log("this directory's servers now serve only enrolled devices; one that has --psk or \
             --psk-dir must be restarted without that flag");
    }
    Ok(())
}

/// Standard output without its buffer, which would keep a copy of the key. A file that is open to
/// every user is made private first.
fn private_output() -> Result<File> {
    let cannot = |cause| Error::io("write to standard output", cause);
    let output = File::from(io::stdout().as_fd().try_clone_to_owned().map_err(cannot)?);
    let is_open = || output.metadata().map(|it| it.is_file() && it.mode() & 0o006 != 0);
    if is_open().map_err(cannot)? {
        // Some file systems accept a mode without keeping it, so only a second look tells.
        let _ = output.set_permissions(Permissions::from_mode(0o600));
    }
    if is_open().map_err(cannot)? {
        let fault = "standard output is a file that is open to every user, and cannot be made \
                     private, so the device was not enrolled";
        return Err(Error::new(fault).advise("run `chmod 600` on it first"));
    }
    Ok(output)
}

//! `mctiny wireguard`.

use crate::Result;
use crate::wireguard::Interface;

#[derive(clap::Args)]
pub struct Arguments {
    /// The WireGuard interface
    #[arg(value_name = "IFACE")]
    interface: Interface,
}

pub fn run(Arguments { interface }: Arguments) -> Result<()> {
    #[cfg(target_os = "linux")]
    return crate::wireguard::helper::run(interface, &*super::signals::stop_on_termination()?);
    #[cfg(not(target_os = "linux"))]
    Err(crate::wireguard::refusal().within(interface))
}

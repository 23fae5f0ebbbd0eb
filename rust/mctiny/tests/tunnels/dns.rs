//! dig and dnsmasq.

use crate::*;

/// Each name, and its number of records. Their answers have about 1,100 and 3,200 bytes.
const NAMES: [(&str, usize); 2] = [("medium.test", 4), ("long.test", 12)];

fn text(place: usize) -> String {
    hex::encode(noise(place, 125))
}

pub struct Dnsmasq {
    _process: Process,
    address: SocketAddr,
    /// A client listens on one port for both protocols, since dig goes from one to the other.
    entrance: SocketAddr,
}

impl Dnsmasq {
    pub fn start() -> Option<Dnsmasq> {
        let [dnsmasq, _] = programs(["dnsmasq", "dig"])?;
        let (mut command, address) = (Command::new(dnsmasq), fixed_address());
        command.args(["--no-daemon", "--conf-file=/dev/null", "--no-resolv", "--no-hosts"]);
        command.args(["--bind-interfaces", "--listen-address=127.0.0.1", "--edns-packet-max=4096"]);
        command.arg(format!("--port={}", address.port()));
        for (name, records) in NAMES {
            command.args((0..records).map(|place| format!("--txt-record={name},{}", text(place))));
        }
        Some(Dnsmasq {
            _process: serving(&mut command, address),
            address,
            entrance: fixed_address(),
        })
    }

    /// Those of a server, and those of its client.
    pub fn flags(&self) -> [String; 2] {
        [("--forward", self.address), ("--listen", self.entrance)]
            .map(|(flag, address)| format!("{flag} dns={address} {flag} dns=tcp://{address}"))
    }

    /// Requires whole answers: by UDP, by TCP after one that is cut, and by UDP with a larger size.
    pub fn assert_answers(&self) {
        let [medium, long] = NAMES;
        for ((name, records), option, protocol, least) in [
            (medium, None, "(UDP)", 1065),
            (long, None, "(TCP)", 3000),
            (long, Some("+bufsize=4096"), "(UDP)", 3000),
        ] {
            let mut dig = Command::new("dig");
            dig.args(["-r", "@127.0.0.1", "-p", &self.entrance.port().to_string(), name, "TXT"]);
            let printed = output_of(dig.args(["+tries=1", "+time=50"]).args(option));
            (0..records).for_each(|place| assert_says(&printed, &[&text(place), protocol]));
            let size = printed.rsplit_once("rcvd: ").unwrap().1.trim().parse::<usize>().unwrap();
            assert!(size >= least, "{printed}");
        }
    }
}

#[test]
fn dig_gets_long_answers_at_the_first_try() {
    let Some(dnsmasq) = Dnsmasq::start() else { return };
    let [forward, listen] = dnsmasq.flags();
    let gateway = Gateway::new(&forward);
    let _client = gateway.client(&listen);
    dnsmasq.assert_answers();
}

//! curl and nginx.

use crate::*;

pub struct Nginx {
    _process: Process,
    pub address: SocketAddr,
    folder: TempDir,
}

impl Nginx {
    /// It serves its folder. `option` follows its address, and `more` are further directives.
    pub fn start(option: &str, more: &str) -> Option<Nginx> {
        let [nginx, _] = programs(["nginx", "curl"])?;
        let (folder, address) = (TempDir::new().unwrap(), fixed_address());
        let drafts = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
        let drafts = drafts.map(|kind| format!("{kind}_temp_path drafts;")).concat();
        let settings = format!(
            "daemon off; master_process off; pid pid; error_log stderr; events {{}}
             http {{ access_log off; {drafts} server {{ listen {address} {option}; root .; {more} }} }}"
        );
        fs::write(folder.path().join("settings"), settings).unwrap();
        let mut command = Command::new(nginx);
        command.args(["-e", "stderr", "-c", "settings", "-p"]).arg(folder.path());
        Some(Nginx { _process: serving(&mut command, address), address, folder })
    }

    /// Requires that curl fetches a file of this size whole.
    pub fn assert_serves(&self, entrance: SocketAddr, seed: usize, bytes: usize) {
        let (content, copy) = (noise(seed, bytes), self.folder.path().join("copy"));
        fs::write(self.folder.path().join("file"), &content).unwrap();
        succeeds(curl(entrance, "file").arg("--output").arg(&copy));
        assert_whole(&fs::read(copy).unwrap(), &content);
    }
}

pub fn curl(entrance: SocketAddr, path: &str) -> Command {
    let mut command = Command::new("curl");
    command.args(["--disable", "--silent", "--show-error", "--fail", "--noproxy", "*"]);
    command.arg(format!("http://{entrance}/{path}"));
    command
}

#[test]
fn curl_fetches_files_from_nginx() {
    let Some(nginx) = Nginx::start("", "") else { return };
    let gateway = Gateway::new(&format!("--forward web=tcp://{}", nginx.address));
    let client = gateway.client("--listen web=tcp://127.0.0.1:0");
    for bytes in [1, 10_000, 10_000_000] {
        nginx.assert_serves(client.at("web=tcp://"), bytes, bytes);
    }
}

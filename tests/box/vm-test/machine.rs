//! The arm64 VM that `tests/box/vm-image` makes.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use cell_agent::sim::{Client, Process, poll};

/// For an emulated CPU on a busy host.
pub const PATIENCE: Duration = Duration::from_secs(600);
/// The host's loopback, as the guest sees it.
pub const HOST: &str = "10.0.2.2";

/// Dropping it is a power cut: whatever the guest has not written to its disks is gone.
pub struct Machine {
    qemu: Process,
    shell_port: u16,
    /// The agent's API, at the guest's port 8080.
    pub api: Client,
}

impl Machine {
    /// Returns once the guest has a shell. Its `/dev/ttyS0` leads to `serial_line`.
    pub fn boot(image: &Path, serial_line: &Path) -> Self {
        let free = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [shell_port, api_port] = free.map(|listener| listener.local_addr().unwrap().port());
        let options = format!(
            "-M virt -cpu cortex-a53 -m 512 -nodefaults -display none -serial stdio -kernel kernel -initrd initrd
             -drive file=root,format=raw,if=virtio -drive file=data,format=raw,if=virtio
             -netdev user,id=net,ipv6=off,hostfwd=tcp:127.0.0.1:{shell_port}-:23,hostfwd=tcp:127.0.0.1:{api_port}-:8080
             -device virtio-net-pci,netdev=net,romfile= -device pci-serial,chardev=line"
        );
        let mut command = Command::new("qemu-system-aarch64");
        command.current_dir(image).args(options.split_whitespace());
        command.arg("-chardev").arg(format!("serial,id=line,path={}", serial_line.display()));
        command.args(["-append", "console=ttyAMA0 quiet net.ifnames=0 systemd.default_timeout_start_sec=600"]);
        let api = Client::new(&format!("http://127.0.0.1:{api_port}")).unwrap();
        let mut machine = Self { qemu: Process::spawn(command).unwrap(), shell_port, api };
        let ended = poll(PATIENCE, || match machine.qemu.ended() {
            Some(_) => Some(true),
            None => machine.try_shell("true").is_ok().then_some(false),
        });
        assert_eq!(ended, Some(false), "the VM did not boot");
        machine
    }

    /// Runs a script as root, which must succeed, and returns what it printed.
    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        self.try_shell(script).unwrap_or_else(|output| panic!("`{script}` failed:\n{output}"))
    }

    /// Runs a script until it prints `text`.
    #[track_caller]
    pub fn wait_for(&self, script: &str, text: &str) {
        // The guest does the polling, since each connection costs it a new service.
        let seconds = PATIENCE.as_secs() / 2;
        let found = format!("{script} | grep -qF -- '{text}'");
        self.shell(&format!("for _ in $(seq {seconds}); do {found} && exit; sleep 1; done; {script}; exit 1"));
    }

    /// A property of the agent's service.
    #[track_caller]
    pub fn service(&self, property: &str) -> String {
        self.shell(&format!("systemctl show cell-agent --value --property {property}"))
    }

    fn try_shell(&self, script: &str) -> Result<String, String> {
        let mut output = String::new();
        let mut talk = || {
            let mut shell = TcpStream::connect(("127.0.0.1", self.shell_port))?;
            shell.set_read_timeout(Some(PATIENCE))?;
            // To the left of `&&`, the shell would ignore `set -e`.
            let command = format!("(set -e\n{script}\n) </dev/null 2>&1; [ $? = 0 ] && printf SUCCEEDED; exit\n");
            shell.write_all(command.as_bytes())?;
            shell.read_to_string(&mut output)
        };
        talk().map_err(|error| error.to_string())?;
        output.strip_suffix("SUCCEEDED").map(|output| output.trim().to_owned()).ok_or(output)
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("---- console ----\n{}", self.qemu.log().tail(40));
            let journal = self.try_shell("journalctl --lines 60 --unit cell-agent");
            eprintln!("---- journal ----\n{}", journal.unwrap_or_else(|error| error));
        }
    }
}

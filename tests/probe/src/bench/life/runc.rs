//! A container of runc's, driven by the commands that containerd's shim gives.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::runtime::Container;
use crate::system;

pub(super) struct Runc {
    pub(super) container: Container,
    bundle: PathBuf,
    init: u32,
}

impl Runc {
    pub(super) fn start(container: Container, command: &[&str]) -> Self {
        let bundle = PathBuf::from(format!("/run/bundles/{}", container.id));
        fs::create_dir_all(bundle.join("rootfs")).unwrap();
        let mut config: Value = serde_json::from_str(include_str!("config.json")).unwrap();
        config["process"]["args"] = json!(command);
        config["linux"]["cgroupsPath"] = json!(container.cgroup.path());
        fs::write(bundle.join("config.json"), config.to_string()).unwrap();
        let mut runc = Self { container, bundle, init: 0 };
        // An initramfs cannot be pivoted away from.
        runc.call("create --no-pivot --pid-file pid", "");
        runc.init = runc.pid();
        runc.call("start", "");
        runc
    }

    /// Runs a probe, which must pass.
    pub(super) fn exec(&self, command: &str) {
        self.call("exec --detach --pid-file pid", command);
        assert!(system::reap(self.pid()).success(), "{command}");
    }

    pub(super) fn kill(&self, signal: &str) {
        self.call("kill", signal);
    }

    /// Waits for its end, and returns its exit code as Kubernetes gives it.
    pub(super) fn delete(self) -> i32 {
        let status = system::reap(self.init);
        self.call("delete", "");
        fs::remove_dir_all(&self.bundle).unwrap();
        status.code().unwrap_or_else(|| 128 + status.signal().unwrap())
    }

    fn pid(&self) -> u32 {
        fs::read_to_string(self.bundle.join("pid")).unwrap().parse().unwrap()
    }

    /// Runs runc with these words before the container's ID and after it.
    fn call(&self, before: &str, after: &str) {
        let mut runc = Command::new("runc");
        runc.args(["--log", "log"]).args(before.split(' ')).arg(self.container.id.to_string());
        runc.args(after.split_whitespace()).current_dir(&self.bundle).stdin(Stdio::null());
        let status = runc.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap();
        assert!(status.success(), "runc {before}: {:?}", fs::read_to_string(self.bundle.join("log")));
    }
}

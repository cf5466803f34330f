//! The API server and the hub. They are no part of a node, so they have a cgroup whose time is left out.

use std::fs;

use rcgen::{CertificateParams, KeyPair};
use serde_json::{Value, json};

use super::object::PodObject;
use crate::node::{self, SELF};
use crate::runtime::{self, Cgroup, Pids, Process};

pub(super) const API_ADDRESS: &str = "127.0.0.1:6443";
/// Both serve with this one.
pub(super) const CERTIFICATE: &str = "/tmp/tls.crt";
pub(super) const KEY: &str = "/tmp/tls.key";

pub(super) struct ControlPlane {
    cgroup: Cgroup,
    /// The API server comes first.
    processes: Vec<Process>,
}

impl ControlPlane {
    pub(super) fn start(has_hub: bool) -> Self {
        write_credentials();
        let cgroup = Cgroup::root().child("control-plane.slice");
        let spawn = |words: &[&str]| runtime::spawn(&cgroup, Pids::Host, words, true).unwrap();
        let mut processes = vec![spawn(&[SELF, "api-server"]).ready()];
        if has_hub {
            let flags = format!("--state-dir=/tmp/hub --tls-cert={CERTIFICATE} --tls-key={KEY}");
            let listeners = "--metrics-address=127.0.0.1:9450 --api-address=127.0.0.1:9451";
            let hub = format!("KUBECONFIG=/tmp/kubeconfig exec podvitals hub {flags} {listeners} >/tmp/hub.log 2>&1");
            processes.push(spawn(&["sh", "-c", &hub]));
            node::poll(|| ask_hub("/readyz").contains("ok").then_some(())).expect("the hub starts");
        }
        Self { cgroup, processes }
    }

    /// Sends an event to the node's watch.
    pub(super) fn tell(&mut self, event: &str, pod: &PodObject) {
        self.processes[0].tell(&json!({"type": event, "object": pod.0}).to_string());
    }

    pub(super) fn cpu_time(&self) -> u64 {
        self.cgroup.cpu_time()
    }

    /// Insists that the agent did its work: the hub has so many pods whole, and one of them has a finding, of this code.
    pub(super) fn expect_verdicts(&self, count: usize, code: &str) {
        let list: Value = ask_hub("/api/v1/pods").parse().unwrap();
        let uids = list["items"].as_array().unwrap().iter().map(|pod| pod["pod"]["uid"].as_str().unwrap());
        let pods: Vec<Value> = uids.map(|uid| ask_hub(&format!("/api/v1/pods/{uid}")).parse().unwrap()).collect();
        let is_whole = |pod: &&Value| pod["pod"]["removed"].is_string() && pod["gaps"] == json!([]);
        let findings = pods.iter().flat_map(|pod| pod["findings"].as_array().unwrap());
        let codes: Vec<_> = findings.filter(|it| it["severity"] != "info").map(|it| &it["code"]).collect();
        assert_eq!((pods.iter().filter(is_whole).count(), codes), (count, vec![&json!(code)]), "{list}");
    }
}

impl Drop for ControlPlane {
    fn drop(&mut self) {
        self.processes.drain(..).for_each(|process| _ = process.kill(libc::SIGKILL).wait());
    }
}

fn ask_hub(path: &str) -> String {
    node::shell(&format!("wget -q -O - http://127.0.0.1:9451{path} || true"))
}

fn write_credentials() {
    let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
    let certificate = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap().self_signed(&key).unwrap();
    let cluster = json!({"server": format!("https://{API_ADDRESS}"), "certificate-authority": CERTIFICATE});
    let kubeconfig = json!({
        "current-context": "bench",
        "contexts": [{"name": "bench", "context": {"cluster": "bench"}}],
        "clusters": [{"name": "bench", "cluster": cluster}],
    });
    fs::write(CERTIFICATE, certificate.pem()).unwrap();
    fs::write(KEY, key.serialize_pem()).unwrap();
    fs::write("/tmp/kubeconfig", kubeconfig.to_string()).unwrap();
    fs::write("/tmp/token", "agent").unwrap();
}

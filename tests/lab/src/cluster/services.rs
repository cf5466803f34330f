//! The programs that make up the lab. Each runs in the lab's directory and network namespace.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::options::Options;
use crate::qemu;

// The node's files under tests/lab/files/node hold these addresses too.
pub(super) const HOST: &str = "10.77.0.1";
pub(super) const NODE: &str = "10.77.0.2";
pub(super) const PODS: &str = "10.78.0.0/24";
pub(super) const API_SERVER: &str = "10.77.0.1:6443";
pub(super) const PROMETHEUS: &str = "127.0.0.1:9090";

#[derive(Serialize, Deserialize)]
pub(super) struct Service {
    pub(super) name: String,
    pub(super) command: Vec<String>,
    /// Otherwise it runs as the lab's owner.
    pub(super) as_root: bool,
}

impl Service {
    fn new(name: &str, words: &str) -> Self {
        Self { name: name.to_owned(), command: words.split_whitespace().map(str::to_owned).collect(), as_root: false }
    }
}

/// Both disks are snapshots: every lab starts clean, and a reboot of the node keeps what it wrote.
pub(super) fn node(options: &Options, kernel: &Path) -> Result<Service> {
    let hardware = "-smp 2 -m 3072 -display none -nodefaults -serial stdio -device nvme,id=disks,serial=lab
         -drive file=root.img,format=raw,if=none,id=root,snapshot=on -device nvme-ns,drive=root,nsid=1
         -drive file=share.img,format=raw,if=none,id=share,snapshot=on -device nvme-ns,drive=share,nsid=2
         -netdev tap,id=net,ifname=tap0,script=no,downscript=no -device virtio-net-pci,netdev=net,romfile=";
    // A node reboots when its kernel panics, as one that is starting can: see `Threads::PerCpu`.
    let kernel_arguments = format!(
        "root=PARTUUID={:08x}-01 rootwait rw console=ttyS0 net.ifnames=0 mitigations=off no_timer_check quiet \
         panic=-1 systemd.unit=lab.target {}",
        super::disks::ROOT_ID,
        options.kernel_arguments()
    );
    // Not every host lets its users open /dev/net/tun.
    let mut node = Service { as_root: true, ..Service::new("node", hardware) };
    node.command.splice(..0, qemu::amd64(qemu::Threads::PerCpu)?);
    node.command.extend(["-kernel".into(), kernel.display().to_string(), "-append".into(), kernel_arguments]);
    Ok(node)
}

pub(super) fn api_server() -> [Service; 2] {
    let api_server = format!(
        "bin/kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir certs
         --bind-address {HOST} --advertise-address {HOST} --service-cluster-ip-range 10.79.0.0/24
         --token-auth-file tokens.csv --client-ca-file users.crt
         --authorization-mode RBAC --service-account-issuer https://lab.invalid
         --service-account-key-file accounts.key --service-account-signing-key-file accounts.key
         --audit-policy-file audit.yaml --audit-log-path log/audit.log
         --allow-privileged --kubelet-preferred-address-types InternalIP"
    );
    [Service::new("etcd", "bin/etcd --data-dir etcd --unsafe-no-fsync"), Service::new("api-server", &api_server)]
}

/// These need the API server to be there already.
pub(super) fn clients() -> [Service; 4] {
    let alone = "--kubeconfig inside.kubeconfig --leader-elect=false --secure-port 0";
    let controllers = format!(
        "bin/kube-controller-manager {alone}
         --service-account-private-key-file accounts.key --root-ca-file certs/apiserver.crt"
    );
    let prometheus = format!(
        "prometheus/prometheus --config.file prometheus.yaml --storage.tsdb.path metrics
         --web.listen-address {PROMETHEUS} --web.enable-lifecycle"
    );
    [
        Service::new("scheduler", &format!("bin/kube-scheduler {alone}")),
        Service::new("controllers", &controllers),
        Service::new("dns", "bin/coredns -conf Corefile"),
        Service::new("prometheus", &prometheus),
    ]
}

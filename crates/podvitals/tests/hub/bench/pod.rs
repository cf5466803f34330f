//! The names of the simulated pods. They are as random as real ones, or they would compress better.

use std::iter::repeat_with;
use std::sync::LazyLock;

use fastrand::Rng;

pub(super) static NODES: LazyLock<usize> = LazyLock::new(|| super::size("PODVITALS_BENCH_AGENTS", 5000));
pub(super) static WORKLOADS: LazyLock<usize> = LazyLock::new(|| *NODES);
/// The pods of one revision of a workload.
const REPLICAS: usize = 30;
const WORKLOADS_PER_NAMESPACE: usize = 10;
const PRODUCTS: [&str; 7] = ["checkout", "catalog", "billing", "identity", "shipping", "ledger", "notifications"];
const PARTS: [&str; 5] = ["api", "worker", "gateway", "indexer", "frontend"];

pub(super) struct Pod {
    pub(super) number: usize,
    pub(super) workload_number: usize,
    pub(super) node_number: usize,
    pub(super) uid: String,
    pub(super) namespace: String,
    pub(super) name: String,
    pub(super) workload: String,
    pub(super) revision: String,
    pub(super) image: String,
    pub(super) image_digest: String,
}

impl Pod {
    /// The workloads take turns, so that pods which are alike are not stored side by side.
    pub(super) fn new(number: usize) -> Self {
        Self::of_workload(number, number % *WORKLOADS, number / *WORKLOADS / REPLICAS)
    }

    pub(super) fn of_workload(number: usize, workload_number: usize, revision: usize) -> Self {
        let mut own = Rng::with_seed(number as u64).fork();
        let mut shared = Rng::with_seed(!((workload_number << 32 | revision) as u64)).fork();
        let (product, part) = (PRODUCTS[workload_number % PRODUCTS.len()], PARTS[workload_number % PARTS.len()]);
        let (workload, revision) = (format!("{product}-{part}-{workload_number}"), suffix(&mut shared, 10));
        let [a, b, c, d, e] = [8, 4, 3, 3, 12].map(|digits| hex(&mut own, digits));
        Self {
            number,
            workload_number,
            node_number: own.usize(..*NODES),
            uid: format!("{a}-{b}-4{c}-{:x}{d}-{e}", own.u8(8..12)),
            namespace: format!("team-{}", workload_number / WORKLOADS_PER_NAMESPACE),
            name: format!("{workload}-{revision}-{}", suffix(&mut own, 5)),
            image: format!("containers.platform.eu-west-1.example.test/{workload}:{}", hex(&mut shared, 7)),
            image_digest: format!("sha256:{}", hex(&mut shared, 64)),
            workload,
            revision,
        }
    }

    /// One in ten, of every workload.
    pub(super) fn ends_badly(&self) -> bool {
        (self.number + self.number / *WORKLOADS).is_multiple_of(10)
    }
}

/// As EKS names them.
pub(super) fn node_name(number: usize) -> String {
    // An odd factor gives each number an address of its own.
    let [_, b, c, d] = ((number as u32).wrapping_mul(0x9e37_79b1) % (1 << 20)).to_be_bytes();
    format!("ip-10-{b}-{c}-{d}.eu-west-1.compute.internal")
}

fn hex(random: &mut Rng, digits: usize) -> String {
    repeat_with(|| random.digit(16)).take(digits).collect()
}

/// In the alphabet of Kubernetes' generated names.
fn suffix(random: &mut Rng, letters: usize) -> String {
    repeat_with(|| char::from(*random.choice(b"bcdfghjklmnpqrstvwxz2456789").unwrap())).take(letters).collect()
}

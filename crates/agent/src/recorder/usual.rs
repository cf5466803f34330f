//! The calls that fail in a workload's healthy runs too, and so are not why another run failed.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};

use podvitals_model::ContainerId;
use podvitals_model::observation::{FailedCall, FailedCalls, PodSpec};
use podvitals_model::timeline::Run;

use super::interest::YOUNG;

/// 64 KiB, and some hundreds of containers' worth.
const MAX_CALLS: usize = 4096;

/// A hash of each call with its workload and container, and the run that had it first. The oldest make room.
#[derive(Default)]
pub(super) struct Usual(VecDeque<(u64, ContainerId)>);

impl Usual {
    /// Takes only what a start lived through. What fails later may be an outage that the next start will die of.
    pub(super) fn learn(&mut self, spec: &PodSpec, run: &Run, id: ContainerId, report: &FailedCalls) {
        for call in report.calls.iter().filter(|call| call.first - run.start < YOUNG) {
            let hash = hash(spec, run, call);
            if self.0.iter().all(|(known, _)| *known != hash) {
                if self.0.len() == MAX_CALLS {
                    self.0.pop_front();
                }
                self.0.push_back((hash, id));
            }
        }
    }

    /// Whether another run than this one had the call and was healthy.
    pub(super) fn has(&self, spec: &PodSpec, run: &Run, id: ContainerId, call: &FailedCall) -> bool {
        let hash = hash(spec, run, call);
        self.0.iter().any(|(known, healthy)| *known == hash && *healthy != id)
    }
}

fn hash(spec: &PodSpec, run: &Run, call: &FailedCall) -> u64 {
    let mut hasher = DefaultHasher::new();
    (&spec.namespace, &spec.workload, &run.container).hash(&mut hasher);
    (call.call, call.errno, &call.target, &call.syscall).hash(&mut hasher);
    hasher.finish()
}

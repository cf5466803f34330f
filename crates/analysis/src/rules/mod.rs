//! The findings: one small file a rule, in folders named as in the reference page.

mod cpu;
mod crash;
mod draft;
mod memory;
mod node;
mod probe;
mod settings;
mod stop;
mod wait;

use std::cmp::Reverse;

use draft::Draft;

use crate::lifecycle::{Pod, Run};
use podvitals_model::Code;
use podvitals_model::observation::{ContainerKind, ContainerSpec};
use podvitals_model::timeline::Finding;

const OF_RUNS: &[fn(&Pod, &Run) -> Option<Draft>] = &[
    stop::signal_ignored::check,
    stop::too_slow::check,
    stop::children_killed::check,
    stop::prestop_failed::check,
    stop::prestop_overran::check,
    stop::sidecar_stopped_first::check,
    stop::exit_before_drain::check,
    stop::kill_stuck::check,
    memory::oom::check,
    memory::oom_child::check,
    crash::crashed::check,
    crash::killed_by_process::check,
    crash::exited_with_error::check,
    crash::start_failed::check,
    crash::worker_crashing::check,
    crash::zombies::check,
    probe::killed::check,
    probe::timeout::check,
    probe::not_ready::check,
    cpu::throttled::check,
    cpu::start_throttled::check,
    wait::poststart_blocked::check,
    wait::poststart_failed::check,
];

const OF_CONTAINERS: &[fn(&Pod, &ContainerSpec) -> Option<Draft>] =
    &[crash::crash_loop::check, crash::start_failed::check_creation, wait::image::check, wait::config::check];

const OF_PODS: &[fn(&Pod) -> Option<Draft>] = &[
    stop::force_deleted::check,
    stop::finalizer_blocking::check,
    node::evicted::check,
    node::preempted::check,
    node::deadline_exceeded::check,
    node::admission_rejected::check,
    node::lost::check,
    probe::readiness_gate::check,
    wait::scheduling::check,
    wait::quota::check,
    wait::sandbox::check,
    wait::init_blocked::check,
];

/// Every finding that the pod has not muted, the most telling first.
pub(crate) fn check(pod: &Pod) -> Vec<Finding> {
    // What becomes of someone's debugging shell is no fault of the pod's.
    let is_its_own = |spec: &ContainerSpec| spec.kind != ContainerKind::Ephemeral;
    let runs = pod.runs.iter().filter(|run| is_its_own(run.spec));
    let of_runs = runs.flat_map(|run| OF_RUNS.iter().filter_map(move |rule| rule(pod, run)));
    let containers = pod.spec.containers.iter().filter(|spec| is_its_own(spec));
    let of_containers = containers.flat_map(|spec| OF_CONTAINERS.iter().filter_map(move |rule| rule(pod, spec)));
    let drafts = of_runs.chain(of_containers).chain(OF_PODS.iter().filter_map(|rule| rule(pod)));
    let drafts = drafts.filter(|draft| !draft.is_spoilt_by_the_clock(pod));
    let mut findings: Vec<_> = drafts.map(Draft::finish).filter(|finding| !pod.mutes(finding.code)).collect();
    // A loop is the symptom. What ends each run says more.
    findings.sort_by_key(|f| (Reverse(f.severity), f.code == Code::CrashLoop, Reverse(f.time), f.code));
    findings
}

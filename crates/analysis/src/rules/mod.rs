//! The findings: one small file a rule, in a folder for each category. Their words are in `render::findings`.

pub(crate) mod cpu {
    pub(crate) mod start_throttled;
    pub(crate) mod throttled;
}
pub(crate) mod crash {
    pub(crate) mod crash_loop;
    pub(crate) mod crashed;
    pub(crate) mod exited_with_error;
    pub(crate) mod job_failed;
    pub(crate) mod killed_by_process;
    pub(crate) mod start_failed;
    pub(crate) mod unexplained_exit;
    pub(crate) mod worker_crashing;
    pub(crate) mod zombies;
}
pub(crate) mod memory {
    pub(crate) mod cause;
    pub(crate) mod oom;
    pub(crate) mod oom_child;
    pub(crate) mod thrashing;
}
pub(crate) mod node {
    pub(crate) mod admission_rejected;
    pub(crate) mod deadline_exceeded;
    pub(crate) mod evicted;
    pub(crate) mod lost;
    pub(crate) mod preempted;
}
pub(crate) mod probe {
    pub(crate) mod failing;
    pub(crate) mod killed;
    pub(crate) mod not_ready;
    pub(crate) mod readiness_gate;
    pub(crate) mod timeout;
}
pub(crate) mod stop {
    pub(crate) mod children_killed;
    pub(crate) mod drain_blocked;
    pub(crate) mod exit_before_drain;
    pub(crate) mod finalizer_blocking;
    pub(crate) mod force_deleted;
    pub(crate) mod kill_stuck;
    pub(crate) mod prestop_failed;
    pub(crate) mod prestop_overran;
    pub(crate) mod sidecar_holds_job;
    pub(crate) mod sidecar_stopped_first;
    pub(crate) mod signal_ignored;
    pub(crate) mod too_slow;
}
pub(crate) mod wait {
    pub(crate) mod config;
    pub(crate) mod image;
    pub(crate) mod init_blocked;
    pub(crate) mod poststart_blocked;
    pub(crate) mod poststart_failed;
    pub(crate) mod refused;
    pub(crate) mod rollout_blocked;
    pub(crate) mod sandbox;
    pub(crate) mod scheduling;
}

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write;

use podvitals_model::Code;
use podvitals_model::observation::{ContainerKind, ContainerSpec};
use podvitals_model::timeline::Finding;
use strum::IntoEnumIterator;

use crate::causes::peer;
use crate::draft::{Draft, Kind};
use crate::lifecycle::{Pod, Run};
use crate::past;

/// What a rule looks at, and whether it can find its code there more than once.
enum Rule {
    OnceInRun(for<'a> fn(&'a Pod<'a>, &'a Run<'a>) -> Option<Draft<'a>>),
    InRun(for<'a> fn(&'a Pod<'a>, &'a Run<'a>) -> Vec<Draft<'a>>),
    InContainer(for<'a> fn(&'a Pod<'a>, &'a ContainerSpec) -> Vec<Draft<'a>>),
    OnceInPod(for<'a> fn(&'a Pod<'a>) -> Option<Draft<'a>>),
    InPod(for<'a> fn(&'a Pod<'a>) -> Vec<Draft<'a>>),
    /// The rule above it chooses between their codes.
    Shared,
    /// It rests on other findings, so it runs after all these.
    OnOthers,
}

fn rule(code: Code) -> Rule {
    use Rule::{InContainer, InPod, InRun, OnOthers, OnceInPod, OnceInRun, Shared};

    match code {
        Code::StopSignalIgnored => OnceInRun(stop::signal_ignored::check),
        Code::StopTooSlow => OnceInRun(stop::too_slow::check),
        Code::ChildrenKilled => OnceInRun(stop::children_killed::check),
        Code::PrestopFailed => OnceInRun(stop::prestop_failed::check),
        Code::PrestopOverran => OnceInRun(stop::prestop_overran::check),
        Code::SidecarStoppedFirst => OnceInRun(stop::sidecar_stopped_first::check),
        Code::ExitBeforeDrain => OnceInRun(stop::exit_before_drain::check),
        Code::ForceDeleted => OnceInPod(stop::force_deleted::check),
        Code::FinalizerBlocking => OnceInPod(stop::finalizer_blocking::check),
        Code::KillStuck => OnceInRun(stop::kill_stuck::check),
        Code::DrainBlocked => InPod(stop::drain_blocked::check),
        Code::SidecarHoldsJob => InPod(stop::sidecar_holds_job::check),
        Code::OomLimit => OnceInRun(memory::oom::check),
        Code::OomTmpfs | Code::OomNode => Shared,
        Code::OomChild => InRun(memory::oom_child::check),
        Code::MemoryThrashing => InRun(memory::thrashing::check),
        Code::Evicted => OnceInPod(node::evicted::check),
        Code::Preempted => OnceInPod(node::preempted::check),
        Code::DeadlineExceeded => OnceInPod(node::deadline_exceeded::check),
        Code::AdmissionRejected => OnceInPod(node::admission_rejected::check),
        Code::NodeLost => InPod(node::lost::check),
        Code::Crashed => OnceInRun(crash::crashed::check),
        Code::KilledByProcess => OnceInRun(crash::killed_by_process::check),
        Code::ExitedWithError => OnceInRun(crash::exited_with_error::check),
        Code::UnexplainedExit => OnceInRun(crash::unexplained_exit::check),
        Code::StartFailed => InContainer(crash::start_failed::check),
        Code::CrashLoop => InContainer(crash::crash_loop::check),
        Code::WorkerCrashing => InRun(crash::worker_crashing::check),
        Code::Zombies => InRun(crash::zombies::check),
        Code::JobFailed => InPod(crash::job_failed::check),
        Code::CronjobFailing => Shared,
        Code::LivenessFailed => OnceInRun(probe::killed::check),
        Code::StartupFailed | Code::KilledWhileStarting => Shared,
        Code::ProbeFailing => InRun(probe::failing::check),
        Code::ProbeTimeout => InRun(probe::timeout::check),
        Code::ProbeThrottled => Shared,
        Code::NotReady => InRun(probe::not_ready::check),
        Code::ReadinessGate => InPod(probe::readiness_gate::check),
        Code::CpuThrottled => InRun(cpu::throttled::check),
        Code::StartThrottled => OnceInRun(cpu::start_throttled::check),
        Code::RolloutBlocked => OnOthers,
        Code::Unschedulable => OnceInPod(wait::scheduling::check),
        Code::SchedulingGated => OnceInPod(wait::scheduling::check_gates),
        Code::QuotaExceeded => InPod(wait::refused::check),
        Code::CreateRefused => Shared,
        Code::ImagePullFailed => InContainer(wait::image::check),
        Code::VolumeBlocked => InPod(wait::sandbox::check),
        Code::SandboxFailed => Shared,
        Code::ConfigMissing => InContainer(wait::config::check),
        Code::InitBlocked => InContainer(wait::init_blocked::check),
        Code::PoststartBlocked => OnceInRun(wait::poststart_blocked::check),
        Code::PoststartFailed => OnceInRun(wait::poststart_failed::check),
    }
}

/// Every finding that the pod has not muted: what is wrong now and then what is over, each the most telling first.
pub(crate) fn check<'a>(pod: &'a Pod<'a>) -> Vec<Draft<'a>> {
    let mut drafts = find(pod);
    drafts.retain(|draft| !pod.mutes(draft.finding.code));
    drafts.iter_mut().for_each(|draft| peer::follow(pod, draft));
    keep_loops_explained(&mut drafts);
    drafts.sort_by_key(|draft| draft.finding.time);
    let mut earlier = BTreeMap::<_, u32>::new();
    for Draft { finding, last_seen, .. } in &mut drafts {
        let place = earlier.entry((finding.code, finding.container.clone(), finding.attempt)).or_default();
        (finding.id, finding.end) = (id(finding, *place), (!finding.active).then_some(*last_seen));
        *place = place.saturating_add(finding.count);
    }
    // A loop is the symptom. What ends each run says more.
    drafts.sort_by_key(|Draft { finding: f, .. }| {
        (!f.active, Reverse(f.severity), f.code == Code::CrashLoop, Reverse((f.end, f.time)), f.code)
    });
    drafts
}

/// Every finding, in no order and without its id.
pub(crate) fn find<'a>(pod: &'a Pod<'a>) -> Vec<Draft<'a>> {
    // What becomes of someone's debugging shell is no fault of the pod's.
    let is_its_own = |spec: &ContainerSpec| spec.kind != ContainerKind::Ephemeral;
    let runs = || pod.runs.iter().filter(|run| is_its_own(run.spec));
    let containers = || pod.spec.containers.iter().filter(|spec| is_its_own(spec));
    let mut drafts = Vec::new();
    for code in Code::iter() {
        match rule(code) {
            Rule::OnceInRun(check) => drafts.extend(runs().filter_map(|run| check(pod, run))),
            Rule::InRun(check) => runs().for_each(|run| drafts.append(&mut check(pod, run))),
            Rule::InContainer(check) => containers().for_each(|spec| drafts.append(&mut check(pod, spec))),
            Rule::OnceInPod(check) => drafts.extend(check(pod)),
            Rule::InPod(check) => drafts.append(&mut check(pod)),
            Rule::Shared | Rule::OnOthers => {}
        }
    }
    let blocked = wait::rollout_blocked::check(pod, &mut drafts);
    drafts.extend(blocked);
    drafts.retain(|draft| !draft.is_spoilt_by_the_clock(pod));
    past::restore(pod, &mut drafts);
    drafts
}

/// While a crash loop lasts, what ended its last run is not over, even in the moments when the container runs. Its
/// cause is the loop's too.
fn keep_loops_explained(drafts: &mut [Draft]) {
    for place in 0..drafts.len() {
        let Draft { finding, last_seen: last_end, .. } = &drafts[place];
        if finding.code != Code::CrashLoop || !finding.active {
            continue;
        }
        let (container, last_end, mut cause) = (finding.container.clone(), *last_end, None);
        for death in drafts.iter_mut().filter(|draft| draft.kind == Kind::Once && draft.finding.code.traits().ends_run)
        {
            if death.finding.container == container && death.finding.time == last_end {
                death.finding.active = true;
                cause = cause.or_else(|| death.cause.clone().map(|cause| (cause, death.finding.origin.clone())));
            }
        }
        let (cause, origin) = cause.unzip();
        drafts[place].set_cause(cause);
        drafts[place].finding.origin = origin.flatten();
    }
}

/// Such as `not_ready/app/0#2`, for the third of its code in the first run of `app`.
fn id(finding: &Finding, earlier: u32) -> String {
    let mut id = finding.code.to_string();
    finding.container.iter().for_each(|container| _ = write!(id, "/{container}"));
    finding.attempt.iter().for_each(|attempt| _ = write!(id, "/{attempt}"));
    if earlier > 0 {
        _ = write!(id, "#{earlier}");
    }
    id
}

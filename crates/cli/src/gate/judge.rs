//! Which findings show that a release is bad, and which may yet pass.

use podvitals_model::observation::Revision;
use podvitals_model::timeline::{Finding, PodSummary};
use podvitals_model::workload::WorkloadReport;
use podvitals_model::{Category, CauseCode, Code, Severity, Span, Time};

use crate::recency;

/// For what is put right in moments if at all, such as a ConfigMap that the same `kubectl apply` creates.
const BRIEF: Span = Span::secs(20);
/// For what the cluster may provide, such as a new node or a volume that is being moved.
const LONG: Span = Span::secs(180);
/// The API server's times are cut to the second.
const SLACK: Span = Span::secs(1);

/// A finding, and the pod that has it unless it is the workload's own.
pub(super) type PodFinding<'a> = (Option<&'a PodSummary>, &'a Finding);

/// The findings of the new pods that are severe enough and lasted until `since`, the most telling first.
pub(super) fn of_pods<'a>(pods: &[&'a PodSummary], least: Severity, since: Time) -> Vec<PodFinding<'a>> {
    let mut found: Vec<PodFinding> = Vec::new();
    for &summary in pods {
        let since = since + summary.pod.clock_offset_seconds.unwrap_or_default();
        let counts = |finding: &&Finding| match finding.code {
            _ if finding.severity < least => false,
            // No release can cause these.
            Code::Preempted | Code::NodeLost | Code::DrainBlocked => false,
            _ if is_start_wait(summary, finding) => finding.active && summary.pod.deleted.is_none(),
            _ => recency::is_now(summary, finding) || recency::lasted(finding, Some(since)),
        };
        found.extend(summary.findings.iter().filter(counts).map(|finding| (Some(summary), finding)));
    }
    found.sort_by_key(|(_, it)| std::cmp::Reverse((it.severity, it.code != Code::CrashLoop, it.cause.is_some())));
    found
}

/// Whether it is a failure that a Job tries again after. Only the Job's status says that there were too many.
pub(super) fn is_retried(finding: &Finding) -> bool {
    let traits = finding.code.traits();
    let ends_try = [Code::CrashLoop, Code::UnexplainedExit, Code::AdmissionRejected, Code::DeadlineExceeded];
    traits.ends_run || traits.death.is_some() || ends_try.contains(&finding.code)
}

/// What a new pod that is not ready has, however mild, to explain a timeout with.
pub(super) fn of_waiting<'a>(pods: &[&'a PodSummary]) -> Option<PodFinding<'a>> {
    let waiting = pods.iter().copied().filter(|summary| summary.waiting.is_some() && summary.pod.deleted.is_none());
    let all = waiting.flat_map(|summary| summary.findings.iter().map(move |finding| (Some(summary), finding)));
    all.filter(|(_, finding)| finding.active).max_by_key(|(_, finding)| finding.severity)
}

/// Whether it is about what a pod waited for before it was first ready.
fn is_start_wait(summary: &PodSummary, finding: &Finding) -> bool {
    let traits = finding.code.traits();
    let is_unready = matches!(finding.code, Code::NotReady | Code::ReadinessGate);
    (traits.category == Category::Wait && !traits.ends_run)
        || (is_unready && summary.pod.ready.is_none_or(|ready| finding.time < ready))
}

/// Whether more waiting would not change the verdict. A slow start never is: only the timeout fails that.
pub(super) fn is_clear((summary, finding): PodFinding, now: Time) -> bool {
    let Some(summary) = summary.filter(|summary| is_start_wait(summary, finding)) else { return finding.settled };
    let tolerated = match (finding.code, finding.cause_code()) {
        (Code::ImagePullFailed | Code::ConfigMissing, _) => BRIEF,
        (_, Some(cause)) if is_mistake(cause) => BRIEF,
        (Code::Unschedulable | Code::VolumeBlocked | Code::SandboxFailed, _) => LONG,
        _ => return false,
    };
    now + summary.pod.clock_offset_seconds.unwrap_or_default() - finding.time >= tolerated
}

/// Whether only another spec ends a wait with this cause.
fn is_mistake(cause: CauseCode) -> bool {
    matches!(
        cause,
        CauseCode::ProbeWrongPort
            | CauseCode::ProbeLoopbackOnly
            | CauseCode::ProbeWrongScheme
            | CauseCode::ProbeCommandBroken
            | CauseCode::MemoryLimitUnit
            | CauseCode::ClaimMissing
            | CauseCode::StorageClassMissing
            | CauseCode::ConfigNotFound
            | CauseCode::KeyNotFound
    )
}

/// The workload's own findings that may be what holds the rollout.
pub(super) fn of_workload(report: &WorkloadReport, least: Severity) -> impl Iterator<Item = &Finding> {
    let holds = |finding: &Finding| matches!(finding.code.traits().category, Category::Wait | Category::Crash);
    // A StatefulSet that waits on a broken old pod has that finding on the old pod.
    let blocked = report.pods.iter().flat_map(|summary| &summary.findings).filter(|it| it.code == Code::RolloutBlocked);
    blocked.chain(&report.findings).filter(move |finding| finding.active && finding.severity >= least && holds(finding))
}

/// Whether it is a refusal that began before a Deployment made this revision, and so is another ReplicaSet's.
pub(super) fn is_earlier_refusal(finding: &Finding, report: &WorkloadReport, new: Option<&Revision>) -> bool {
    report.workload.kind == "Deployment"
        && matches!(finding.code, Code::QuotaExceeded | Code::CreateRefused)
        && new.and_then(|revision| revision.created).is_some_and(|created| finding.time + SLACK < created)
}

/// Whether one of those stops a rollout that has not moved for `stalled`.
pub(super) fn blocks(finding: &Finding, report: &WorkloadReport, new: &[&PodSummary], stalled: Span) -> bool {
    // A refusal stays active for a while after pods are created again, and an old pod that goes makes room.
    // So does a Job's pod that finishes.
    let is_job = matches!(report.workload.kind.as_str(), "Job" | "CronJob");
    let is_moving = new.iter().any(|summary| summary.waiting.is_some() || (is_job && summary.pod.stage.is_some()))
        || report.pods.iter().any(|summary| summary.pod.deleted.is_some() && summary.pod.stage.is_some());
    match finding.code {
        Code::QuotaExceeded => !is_moving && stalled >= BRIEF,
        Code::CreateRefused => !is_moving && stalled >= BRIEF * 0.25,
        Code::RolloutBlocked => stalled >= BRIEF,
        // A Job's own status says when it has given up.
        _ => false,
    }
}

//! What is so now and what is over, and what a window of time holds of the two.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use podvitals_model::observation::Gap;
use podvitals_model::timeline::{Finding, PodSummary};
use podvitals_model::{Code, Severity, Time, Timeline};

pub(crate) fn is_trouble(finding: &Finding) -> bool {
    finding.severity > Severity::Info
}

/// Whether it is active, or lasted into the window that starts at `since`.
pub(crate) fn lasted(finding: &Finding, since: Option<Time>) -> bool {
    Some(finding.lasted_until()) >= since
}

pub(crate) fn gap_lasted(gap: &Gap, since: Option<Time>) -> bool {
    gap.end.is_none() || gap.end >= since
}

/// Sorts what is over: trouble before remarks, a crash loop after what it was made of, and then the latest first.
pub(crate) fn order_of_past(finding: &Finding) -> impl Ord + use<> {
    (!is_trouble(finding), finding.code == Code::CrashLoop, Reverse(finding.lasted_until()))
}

/// Whether the finding is so of the pod now. How a pod ended is not.
pub(crate) fn is_now(summary: &PodSummary, finding: &Finding) -> bool {
    finding.active || (summary.pod.stage.is_some() && summary.is_current(finding))
}

/// Whether trouble may have gone unseen.
pub(crate) fn is_in_doubt(summary: &PodSummary) -> bool {
    !summary.assessment.gaps.is_empty() || summary.assessment.unexplained_end.is_some()
}

/// The start of the window on the clock of the pod's node, which its times are on.
fn on_its_clock(summary: &PodSummary, since: Option<Time>) -> Option<Time> {
    since.map(|since| since + summary.pod.clock_offset_seconds.unwrap_or_default())
}

/// Leaves out what was over before `since`.
pub(crate) fn narrow(summary: &mut PodSummary, since: Option<Time>) {
    let since = on_its_clock(summary, since);
    let kept = summary.findings.iter().filter(|finding| is_now(summary, finding) || lasted(finding, since));
    summary.findings = kept.cloned().collect();
    summary.assessment.gaps.retain(|gap| gap_lasted(gap, since));
    summary.assessment.unexplained_end.take_if(|end| Some(*end) < since);
}

/// Gives the pods' findings the counts that they have in `recent`, a list for a window.
pub(crate) fn take_counts(pods: &mut [PodSummary], recent: &[PodSummary]) {
    let recent: BTreeMap<_, _> = recent.iter().map(|summary| (&summary.pod.uid, &summary.findings)).collect();
    for summary in pods {
        let Some(counted) = recent.get(&summary.pod.uid) else { continue };
        for finding in &mut summary.findings {
            let same = counted.iter().find(|it| (it.kind(), it.severity) == (finding.kind(), finding.severity));
            finding.count = same.map_or(finding.count, |same| same.count);
        }
    }
}

/// Whether the pod is there now, or was at some time in the window.
pub(crate) fn was_there(summary: &PodSummary, since: Option<Time>) -> bool {
    let since = on_its_clock(summary, since);
    summary.pod.stage.is_some()
        || Some(summary.updated) >= since
        || summary.findings.iter().any(|finding| lasted(finding, since))
}

/// A pod's findings: those that its answer begins with, and those of the window that are over.
pub(crate) fn split(timeline: &Timeline, since: Option<Time>) -> (Vec<&Finding>, Vec<&Finding>) {
    let (mut current, mut over): (Vec<_>, Vec<_>) =
        timeline.findings.iter().partition(|finding| timeline.is_current(finding));
    current.sort_by_key(|finding| !is_trouble(finding));
    over.retain(|finding| lasted(finding, since));
    over.sort_by_key(|finding| order_of_past(finding));
    (current, over)
}

/// How much a pod needs looking at, the least first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Standing {
    Well,
    InDoubt,
    WasInTrouble,
    Waiting,
    InTrouble,
}

/// How a pod stands, and the finding that says most about that.
pub(crate) fn standing(summary: &PodSummary) -> (Standing, Option<&Finding>) {
    let troubles = || summary.findings.iter().filter(|finding| is_trouble(finding));
    let remark = summary.findings.iter().find(|finding| summary.is_current(finding));
    if let Some(finding) = troubles().find(|finding| is_now(summary, finding)) {
        return (Standing::InTrouble, Some(finding));
    }
    if summary.waiting.is_some() {
        return (Standing::Waiting, None);
    }
    match troubles().next() {
        Some(finding) => (Standing::WasInTrouble, Some(finding)),
        None if is_in_doubt(summary) => (Standing::InDoubt, remark),
        None => (Standing::Well, remark.or(summary.findings.first())),
    }
}

/// Sorts pods: trouble now, then waits, then trouble that is over, each with the gravest and the latest first.
pub(crate) fn order_of_pods(summary: &PodSummary) -> impl Ord + use<> {
    let (standing, finding) = standing(summary);
    Reverse((standing, finding.map(|finding| finding.severity), summary.pod.stage.is_some(), summary.updated))
}

//! Which pods fail, and which last worked.

use std::collections::BTreeSet;

use podvitals_model::change::{Baseline, BaselineState, Regression, Rollback, RollbackReason};
use podvitals_model::observation::{Phase, Revisions};
use podvitals_model::rollout::Rollout;
use podvitals_model::timeline::Finding;
use podvitals_model::{Category, Code, Name, PodHistory, Span, Stage, Time, Timeline};

use super::health::{self, Work};
use super::sources::{self, Sources};
use super::{fields, images, rollback};
use crate::render;

/// A pod, or a controller that could not create one.
type Member<'a> = (&'a PodHistory, &'a Timeline);

/// The pods of one revision that fail.
struct Failure<'a> {
    revision: Option<&'a Name>,
    /// Starting with that of `finding`. Empty if none could be created.
    pods: Vec<Member<'a>>,
    finding: &'a Finding,
    since: Time,
}

/// `pods` are sorted by creation, and `revision` is the one that they are now made from.
pub(crate) fn regression<'a>(
    (pods, refused): (&[Member<'a>], &[Member<'a>]),
    revision: Option<&'a Name>,
    rollouts: &[Rollout],
    sources: &Sources,
    now: Time,
) -> Option<Regression> {
    let failure = refusal(refused, sources).or_else(|| failure(pods, revision))?;
    let revision = failure.revision;
    let works: Vec<_> = pods.iter().map(|pod| (*pod, health::work(pod.1))).collect();
    let (before, own) = worked(&works, &failure, rollouts);
    let last_good = if own.is_empty() { &before } else { &own };
    let longest = |pods: &[(Member, Work)]| pods.iter().map(|(_, work)| work.length).max();

    let of_pods = before.last().and_then(|((_, last), _)| last.pod.revision.as_ref()).map(|hash| Baseline {
        revision: sources.revision(hash),
        state: state_of(hash, pods, failure.finding),
        worked_seconds: longest(&before),
    });
    let baseline = of_pods.or_else(|| unseen_baseline(sources.answer(revision?)?, |hash| sources.has_pods(hash)));
    let difference = match (revision, &baseline) {
        (Some(revision), Some(baseline)) => Some(sources.difference(&baseline.revision.hash, revision)),
        (Some(_), None) => None,
        (None, _) => {
            let [then, now] = [own.last().map(|(pod, _)| pod), failure.pods.first()].map(|pod| pod?.0.spec());
            then.zip(now).map(|(then, now)| fields::of(now).since(&fields::of(then)))
        }
    };
    let (changes, changes_complete) = render::change::changes(difference.unwrap_or_default());

    let failing: BTreeSet<_> = failure.pods.iter().map(|(_, timeline)| &timeline.pod.uid).collect();
    let siblings = pods.iter().map(|(_, timeline)| *timeline).filter(|it| it.pod.revision.as_ref() == revision);
    let well: Vec<_> = siblings.filter(|it| is_ready(it) && !failing.contains(&it.pod.uid)).collect();
    let node = failure.pods.first().and_then(|(_, first)| first.pod.node.clone()).filter(|node| {
        let is_there = |timeline: &Timeline| timeline.pod.node.as_ref() == Some(node);
        failure.pods.iter().all(|pod| is_there(pod.1)) && !well.is_empty() && !well.iter().any(|it| is_there(it))
    });
    let started: Vec<_> = last_good.iter().map(|((history, _), work)| (*history, work.start)).collect();
    let histories: Vec<_> = failure.pods.iter().map(|(history, _)| *history).collect();
    let count = |pods: usize| pods.try_into().unwrap_or(u32::MAX);
    let at_fault = failure.finding.origin.as_ref().and_then(|origin| origin.workload.clone());
    let mut regression = Regression {
        dependency: at_fault.filter(|other| failure.pods.iter().all(|(_, own)| own.pod.workload != *other)),
        revision: revision.map(|hash| sources.revision(hash)),
        code: failure.finding.code,
        pod: failure.pods.first().map(|(_, timeline)| timeline.pod.name.clone()),
        since: failure.since,
        failing_pods: count(failure.pods.len()),
        well_pods: count(well.len()),
        node,
        worked_seconds: longest(&own),
        last_good_start: started.iter().map(|(_, start)| *start).filter(|start| *start <= failure.since).max(),
        baseline,
        changes,
        changes_complete,
        images: images::changed(&started, &histories),
        config: None,
        summary: String::new(),
        evidence: Vec::new(),
        rollback: Rollback::Unknown,
        rollback_reason: RollbackReason::NoBaseline,
        rollback_summary: String::new(),
    };
    rollback::conclude(&mut regression, now);
    Some(regression)
}

/// A new revision whose pods the API server refuses.
fn refusal<'a>(refused: &[Member<'a>], sources: &Sources) -> Option<Failure<'a>> {
    refused.iter().rev().find_map(|&(history, timeline)| {
        let is_refusal =
            |finding: &&Finding| finding.active && matches!(finding.code, Code::QuotaExceeded | Code::CreateRefused);
        let (finding, (_, answer)) = (health::troubles(timeline).find(is_refusal)?, sources::answer(history)?);
        let failure = Failure { revision: Some(&answer.own.hash), pods: Vec::new(), finding, since: finding.time };
        (!sources.has_pods(&answer.own.hash)).then_some(failure)
    })
}

fn failure<'a>(pods: &[Member<'a>], revision: Option<&'a Name>) -> Option<Failure<'a>> {
    let newest = &pods.last()?.1.pod.uid;
    let candidates = pods.iter().filter(|(_, Timeline { pod, .. })| {
        let has_just_failed = pod.uid == *newest && pod.phase == Phase::Failed;
        pod.revision.as_ref() == revision && pod.deleted.is_none() && (pod.stage.is_some() || has_just_failed)
    });
    let mut found: Vec<_> = candidates.flat_map(|&pod| health::troubles(pod.1).map(move |it| (pod, it))).collect();
    // Many pods that work are throttled.
    let is_throttling = |finding: &Finding| finding.code.traits().category == Category::Cpu;
    if !found.iter().all(|(_, finding)| is_throttling(finding)) {
        found.retain(|(_, finding)| !is_throttling(finding));
    }
    let &(lead, finding) = found.iter().max_by_key(|(_, it)| (it.severity, it.code != Code::CrashLoop, it.time))?;
    // The deaths of a crash loop say when it first failed, and the loop only when it started.
    let since = found.iter().filter(|(_, it)| it.code != Code::CrashLoop).map(|(_, it)| it.time).min();
    let mut seen = BTreeSet::new();
    let pods = [lead].into_iter().chain(found.iter().map(|(pod, _)| *pod)).filter(|pod| seen.insert(&pod.1.pod.uid));
    Some(Failure { revision, pods: pods.collect(), finding, since: since.unwrap_or(finding.time) })
}

type Worked<'a> = Vec<(Member<'a>, Work)>;

/// The pods that worked of the last other revision that did, and those of the failing one since then.
fn worked<'a>(
    works: &[(Member<'a>, Option<Work>)],
    failure: &Failure,
    rollouts: &[Rollout],
) -> (Worked<'a>, Worked<'a>) {
    let has_worked = |work: &Option<Work>| work.is_some_and(|work| work.is_proven() || work.is_unbroken);
    let never_worked = works
        .iter()
        .filter(|(pod, work)| !has_worked(work) && pod.1.findings.iter().any(|finding| finding.code.traits().ends_run));
    let tainted: BTreeSet<_> = never_worked.map(|(pod, _)| &pod.1.pod.revision).collect();
    let good = || works.iter().filter(|(_, work)| has_worked(work)).filter_map(|(pod, work)| Some((*pod, (*work)?)));

    // A pod that was deleted before it could crash as its siblings did proves nothing.
    let last = good().rfind(|((_, Timeline { pod, .. }), work)| {
        let is_other = pod.revision.is_some() && pod.revision.as_ref() != failure.revision;
        is_other && (work.is_proven() || !tainted.contains(&pod.revision))
    });
    let last = last.map(|((_, timeline), _)| &timeline.pod);
    let before = good().filter(|(pod, _)| last.is_some_and(|last| last.revision == pod.1.pod.revision));

    let first_failing = failure.pods.iter().map(|(_, timeline)| timeline.pod.created).min().unwrap_or(failure.since);
    let returned = rollouts.iter().find(|it| Some(&it.revision) == failure.revision).map(|rollout| rollout.start);
    let own = good().filter(|((_, Timeline { pod, .. }), work)| {
        // Nor does one that is as young as those that fail.
        let is_older = pod.ready.unwrap_or(pod.created) <= first_failing + Span::secs(1) && pod.created < first_failing;
        let is_since = last.is_none_or(|last| pod.created > last.created)
            || returned.is_some_and(|start| pod.deleted.or(pod.removed).is_none_or(|end| end >= start));
        pod.revision.as_ref() == failure.revision && (work.is_proven() || is_older) && is_since
    });
    (before.collect(), own.collect())
}

fn is_ready(timeline: &Timeline) -> bool {
    timeline.pod.stage == Some(Stage::Ready) && timeline.pod.deleted.is_none()
}

fn state_of(hash: &Name, pods: &[Member], finding: &Finding) -> BaselineState {
    let own = pods.iter().map(|(_, timeline)| *timeline).filter(|it| it.pod.revision.as_ref() == Some(hash));
    let live = own.filter(|timeline| timeline.pod.stage.is_some() && timeline.pod.deleted.is_none());
    let is_alike = |other: &Finding| (other.code, &other.container) == (finding.code, &finding.container);
    let (alike, others): (Vec<_>, Vec<_>) = live.partition(|timeline| health::troubles(timeline).any(is_alike));
    let serving = others.into_iter().filter(|timeline| is_ready(timeline)).count();
    match (alike.len(), serving) {
        (0, 0) => BaselineState::Served,
        (failing, serving) if failing >= serving => BaselineState::Failing,
        _ => BaselineState::Serving,
    }
}

/// The baseline by the cluster's word alone. A revision that `has_pods` on record, none of which worked, is passed over.
pub(super) fn unseen_baseline(answer: &Revisions, has_pods: impl Fn(&Name) -> bool) -> Option<Baseline> {
    let earlier = answer.earlier.iter().filter(|it| !has_pods(&it.revision.hash)).min_by_key(|it| !it.is_serving)?;
    let state = if earlier.is_serving { BaselineState::Serving } else { BaselineState::Unseen };
    Some(Baseline { revision: earlier.revision.clone(), state, worked_seconds: None })
}

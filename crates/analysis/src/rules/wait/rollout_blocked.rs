use podvitals_model::observation::{
    Answer, Attempted, ClaimState, Holder, Inquiry, NodeFit, Question, Surge, UpdateState, VolumeKind, Workload,
};
use podvitals_model::timeline::Finding;
use podvitals_model::{Alert, Code, Name, Severity, Span, Time};

use crate::causes::placement::is_node_coming;
use crate::causes::refusal::{Excess, Quota, Refuser};
use crate::draft::Draft;
use crate::lifecycle::Pod;

/// A pod that may only be slow to start has had its chance by then.
const LONGEST_START: Span = Span::secs(5 * 60);

/// A new pod needs what an old one has, and the old one stays until the new one is ready.
pub(crate) struct HeldByOldPod<'a> {
    pub workload: &'a Workload,
    pub old_pod: &'a Name,
    pub held: Held<'a>,
    pub surge: &'a Surge,
}

#[derive(Clone, Copy)]
pub(crate) enum Held<'a> {
    HostPort(u16),
    /// With the topology's key.
    AntiAffinity(&'a Name),
    /// With the resource.
    Room(&'a Name),
    /// With its access mode.
    Claim(&'a Name, &'a Name),
    Quota(&'a str),
}

/// A StatefulSet replaces no pod while one is not ready, not even that one.
pub(crate) struct BrokenOldPod<'a> {
    pub revision: &'a Name,
    pub trouble: Code,
}

/// A rollout waits on its own old pod. The findings that may be part of that get the question about the workload.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>, drafts: &mut [Draft<'a>]) -> Option<Draft<'a>> {
    let found = drafts.iter_mut().filter_map(|draft| {
        let blocked = match draft.finding.code {
            Code::QuotaExceeded => of_quota(pod, draft),
            _ if pod.spec.workload.kind == "StatefulSet" => of_stateful_set(pod, draft),
            Code::Unschedulable | Code::VolumeBlocked => of_wait(pod, draft),
            _ => None,
        };
        Some(blocked?.settled(draft.finding.settled).needs_hub(true))
    });
    found.max_by_key(|draft| (draft.finding.active, draft.finding.severity, draft.last_seen))
}

fn of_wait<'a>(pod: &'a Pod<'a>, wait: &mut Draft<'a>) -> Option<Draft<'a>> {
    let workload = &pod.spec.workload;
    let is_old = |holder: &Holder| {
        holder.workload == *workload && holder.revision != pod.spec.revision && !holder.is_terminating
    };
    let of_nodes = || {
        pod.while_answered(&wait.inquiry(Question::Nodes), |answer| {
            let (holder, held) = match answer {
                Answer::Nodes(NodeFit::HostPort { port, holder, .. }) => (holder.as_ref()?, Held::HostPort(*port)),
                Answer::Nodes(NodeFit::AntiAffinity { topology, holder, .. }) => (holder, Held::AntiAffinity(topology)),
                Answer::Nodes(NodeFit::Room(lack)) => (lack.holder.as_ref()?, Held::Room(&lack.resource)),
                _ => return None,
            };
            is_old(holder).then_some((holder, held))
        })
    };
    let claims = pod.spec.volumes.iter().filter(|volume| volume.kind == VolumeKind::PersistentVolumeClaim);
    let of_claim = claims.filter_map(|volume| volume.source.as_ref()).find_map(|claim| {
        pod.while_answered(&wait.inquiry(Question::Claim(claim.clone())), |answer| {
            let Answer::Claim(ClaimState::Bound(bound)) = answer else { return None };
            Some((bound.holder.as_ref().filter(|it| is_old(it))?, Held::Claim(claim, bound.exclusive_mode.as_ref()?)))
        })
    });
    let ((holder, held), let_go) = of_claim.or_else(|| of_nodes().filter(|_| !is_node_coming(pod, wait.last_seen)))?;
    let (surge, went_on) = pod.while_answered(&ask(wait, workload), |answer| {
        let Answer::Update(UpdateState::Surge(surge)) = answer else { return None };
        // One old pod that goes makes room, but a claim is free only when all have gone.
        let needed = if matches!(held, Held::Claim(..)) { surge.replicas } else { 1 };
        (surge.max_unavailable < needed).then_some(surge)
    })?;
    let evidence = HeldByOldPod { workload, old_pod: &holder.name, held, surge };
    Some(Draft::of_state(Code::RolloutBlocked, wait.finding.severity, pod, span(wait, [let_go, went_on]), evidence))
}

fn of_quota<'a>(pod: &'a Pod<'a>, refused: &mut Draft<'a>) -> Option<Draft<'a>> {
    let refusal = pod.facts.refusals.iter().rfind(|refusal| refusal.time <= refused.last_seen)?.fact;
    let revision = refusal.revision().filter(|_| refusal.attempted == Attempted::Pod)?;
    let Refuser::Quota(Quota::Exceeded(quota, excesses)) = Refuser::of(&refusal.message) else { return None };
    let ((surge, old), went_on) = pod.while_answered(&ask(refused, &refusal.workload), |answer| {
        let Answer::Update(UpdateState::Surge(surge)) = answer else { return None };
        let old = surge.pods.iter().filter(|it| it.revision != revision).find(|old| {
            let fits_without_it = |&Excess { resource, requested, used, hard }: &Excess| {
                let name = resource.strip_prefix("count/").unwrap_or(resource);
                let freed = old.usage.get(name).or_else(|| old.usage.get(format!("requests.{name}").as_str()));
                freed.is_some_and(|freed| used.saturating_sub(*freed).saturating_add(requested) <= hard)
            };
            !excesses.is_empty() && excesses.iter().all(fits_without_it)
        });
        Some((surge, old.filter(|_| surge.max_unavailable == 0)?))
    })?;
    let evidence = HeldByOldPod { workload: &refusal.workload, old_pod: &old.name, held: Held::Quota(quota), surge };
    // An old pod that has just gone leaves the quota a moment later.
    (refused.finding.severity > Severity::Info)
        .then(|| Draft::of_state(Code::RolloutBlocked, Severity::Critical, pod, span(refused, [went_on]), evidence))
}

fn of_stateful_set<'a>(pod: &'a Pod<'a>, trouble: &mut Draft<'a>) -> Option<Draft<'a>> {
    let Finding { code, severity, time, .. } = trouble.finding;
    let keeps_it_unready = code == Code::CrashLoop || code.traits().alert == Some(Alert::StuckStarting);
    let is_overdue = code == Code::NotReady && trouble.last_seen - time >= LONGEST_START;
    if !keeps_it_unready || (severity == Severity::Info && !is_overdue) {
        return None;
    }
    let (own, ordinal) = (pod.spec.revision.as_ref()?, pod.spec.name.rsplit('-').next()?.parse::<u32>().ok()?);
    let inquiry = ask(trouble, &pod.spec.workload);
    let is_behind = |answer: &'a Answer| {
        let Answer::Update(UpdateState::Ordered { revision, partition }) = answer else { return None };
        (revision != own && ordinal >= *partition).then_some(revision)
    };
    let (revision, went_on) = pod.while_answered(&inquiry, is_behind)?;
    let start = pod.answers(&inquiry).find(|answer| is_behind(answer.fact).is_some())?.time;
    // A pod that is ready just now, or is being replaced, holds up nothing.
    let ready = pod.condition("Ready").filter(|it| it.holds && code != Code::CrashLoop).and_then(|it| it.since);
    let (_, end) = span(trouble, [went_on, ready, pod.gave_up()]);
    let evidence = BrokenOldPod { revision, trouble: code };
    end.is_none_or(|end| end > start)
        .then(|| Draft::of_state(Code::RolloutBlocked, severity.max(Severity::Warning), pod, (start, end), evidence))
}

/// The inquiry into the workload's update, which the hub answers while the finding lasts.
fn ask(draft: &mut Draft, workload: &Workload) -> Inquiry {
    let inquiry = draft.inquiry(Question::Update(workload.clone()));
    draft.inquiries.extend(draft.finding.active.then(|| inquiry.clone()));
    inquiry
}

/// The time of a finding, up to the first of these ends.
fn span<const N: usize>(draft: &Draft, ends: [Option<Time>; N]) -> (Time, Option<Time>) {
    let own = (!draft.finding.active).then_some(draft.last_seen);
    (draft.finding.time, ends.into_iter().chain([own]).flatten().min())
}

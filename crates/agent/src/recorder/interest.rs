//! Which runs have all their calls watched. That slows every system call on the node, so each reason runs out.

use std::time::Duration;

use podvitals_kernel::Interest;
use podvitals_model::observation::{ContainerKind, PodSpec};
use podvitals_model::timeline::Run;
use podvitals_model::{Span, Stage, Time, Timeline};

use super::trouble;

/// Most runs that fail do so within this time of their start.
pub(super) const YOUNG: Span = Span::secs(180);
/// After a run that ended badly, the next is watched for twice as long as that lived, up to this.
const LONGEST_RETRY: Span = Span::secs(3600);
/// Trouble is watched throughout for this long, and then for one [`TURN`] in each [`CYCLE`].
const FRESH: Span = Span::secs(300);
/// At round times, so that a node's pods share their turn. A pod is derived at least this often.
const TURN: Span = Span::secs(60);
const CYCLE: Span = Span::secs(600);

const WHILE_STOPPING: Duration = Duration::from_secs(1);
const WHILE_PROBED: Duration = Duration::from_secs(5);

/// What is wanted of the run from now on, if anything. An agent that has just started watches every run as young.
pub(super) fn of(run: &Run, timeline: &Timeline, spec: &PodSpec, agent_started: Time) -> Option<Interest> {
    let (now, container) = (timeline.as_of, spec.container(&run.container).filter(|_| run.end.is_none())?);
    let turn = now - Span::nanos(now.as_nanos().rem_euclid(CYCLE.as_nanos()));
    let trouble_since = |since: Time| if now - since < FRESH { now + TURN + TURN } else { turn + TURN };

    let previous = timeline.runs.iter().rfind(|other| other.container == run.container && other.attempt < run.attempt);
    let failed = previous.filter(|previous| trouble::state(previous, timeline).is_some());
    let retry = failed.and_then(|failed| Some(((failed.end? - failed.start) * 2.0).min(LONGEST_RETRY)));
    let young = run.start + retry.unwrap_or_default().max(YOUNG);

    let unready = trouble::stage(run, timeline).filter(|(stage, _)| *stage != Stage::Ready).map(|(_, since)| since);
    let waiting = unready.or((container.kind == ContainerKind::Init).then_some(run.start));
    let found = trouble::findings(run, timeline).filter(|finding| finding.active).map(|finding| finding.time).max();
    let troubled = waiting.max(found).map(trouble_since);
    let near_deadline =
        run.stop.as_ref().filter(|stop| (stop.deadline - now).abs() < TURN).map(|stop| stop.deadline + TURN);

    let inspected = troubled.max(near_deadline).max((!container.probes.is_empty()).then_some(young));
    let inspection =
        inspected.filter(|until| *until > now).map(|_| if run.stop.is_some() { WHILE_STOPPING } else { WHILE_PROBED });
    let until = inspected.unwrap_or(young).max(young).max(agent_started + YOUNG);
    let lasts = u64::try_from((until - now).as_nanos()).ok().filter(|_| container.kind != ContainerKind::Ephemeral)?;
    Some(Interest { lasts: Duration::from_nanos(lasts), inspection })
}

use podvitals_model::observation::OomScope;
use podvitals_model::{Code, Severity};

use super::cause::Cause;
use crate::draft::Draft;
use crate::lifecycle::{Episode, FOLLOW_UP, OomIncident, Pod, QUIET, Run, episodes};

pub(crate) struct OomChild<'a> {
    pub run: &'a Run<'a>,
    pub count: usize,
    pub last: OomIncident<'a>,
    pub cause: Cause<'a>,
}

/// The OOM killer took a process and the container lived on. A nested container's own limit is not the pod's affair.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>, run: &'a Run<'a>) -> Vec<Draft<'a>> {
    let kills =
        run.oom_incidents().into_iter().filter(|incident| !incident.is_fatal && incident.scope != OomScope::Nested);
    let draft = |mut episode: Episode<OomIncident<'a>>| {
        let (count, last) = (episode.parts.len(), episode.parts.pop()?);
        let evidence = OomChild { run, count, cause: Cause::of(pod, run, &last), last };
        let growth = evidence.cause.growth(run, &evidence.last);
        // Until then it may turn out to have been the main program.
        let settled =
            run.verdict.settled || pod.now - episode.start > if run.end.is_some() { QUIET } else { FOLLOW_UP };
        Some(
            Draft::of_episode(Code::OomChild, Severity::Warning, pod, run, &episode, evidence)
                .settled(settled)
                .because(growth),
        )
    };
    episodes(kills, |incident| (incident.time, incident.time)).into_iter().filter_map(draft).collect()
}

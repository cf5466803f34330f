use podvitals_model::observation::OomScope;
use podvitals_model::{Code, Confidence, Ending, Severity, Signal};

use super::cause::Cause;
use crate::causes::memory;
use crate::draft::Draft;
use crate::lifecycle::{OomIncident, Pod, Run};

pub(crate) struct OomKilled<'a> {
    pub run: &'a Run<'a>,
    pub incident: OomIncident<'a>,
    pub cause: Cause<'a>,
}

/// The status says only that there was an OOM kill. With a limit of its own, that is the likely one.
pub(crate) struct ReportedOom<'a> {
    pub run: &'a Run<'a>,
    pub limit: Option<u64>,
}

/// The OOM killer ended the run.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>, run: &'a Run<'a>) -> Option<Draft<'a>> {
    if !run.ended(Ending::OomKilled) {
        return None;
    }
    let Some(incident) = run.oom_incidents().pop().filter(|incident| incident.is_fatal) else {
        let limit = run.spec.resources.memory_limit.or(pod.spec.resources.memory_limit);
        let code = if limit.is_some() { Code::OomLimit } else { Code::OomNode };
        return Some(
            Draft::of_run(code, Severity::Critical, pod, run, ReportedOom { run, limit })
                .confidence(Confidence::Inferred)
                .because(memory::wrong_unit([run.spec])),
        );
    };
    let cause = Cause::of(pod, run, &incident);
    let code = match cause {
        Cause::Limit => Code::OomLimit,
        Cause::Tmpfs { .. } => Code::OomTmpfs,
        Cause::Node => Code::OomNode,
    };
    let is_inferred = run.verdict.exit_code.is_some_and(|code| code != Signal::KILL.exit_code())
        || incident.scope == OomScope::Unknown
        || matches!(cause, Cause::Tmpfs { measured: false, .. });
    let growth = memory::wrong_unit([run.spec]).or_else(|| cause.growth(run, &incident));
    let draft = Draft::of_run(code, Severity::Critical, pod, run, OomKilled { run, incident, cause });
    Some(draft.inferred_if(is_inferred).because(growth))
}

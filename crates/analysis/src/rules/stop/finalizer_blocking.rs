use podvitals_model::{Code, Name, Severity, Time};

use crate::draft::Draft;
use crate::lifecycle::Pod;

pub(crate) struct FinalizerBlocking<'a> {
    pub finalizers: &'a [Name],
    pub deleted: Time,
}

/// Every container was gone and a finalizer kept the API object.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>) -> Option<Draft<'a>> {
    let status = pod.facts.statuses.iter().rfind(|status| status.awaits_finalizers())?;
    let end = pod.facts.statuses.iter().map(|later| later.time).find(|time| *time > status.time).or(pod.gone());
    let deleted = pod.deleted()?;
    let since = pod.runs.iter().try_fold(deleted, |since, run| Some(since.max(run.end?)))?;
    let evidence = FinalizerBlocking { finalizers: &status.fact.finalizers, deleted };
    let draft = || Draft::of_state(Code::FinalizerBlocking, Severity::Warning, pod, (since, end), evidence);
    (end.unwrap_or(pod.now) - since >= pod.least_wait(Code::FinalizerBlocking)).then(draft)
}

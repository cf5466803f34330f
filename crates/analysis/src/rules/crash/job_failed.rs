use podvitals_model::observation::{
    Answer, ControllerChange, FailedRuns, Inquiry, JobFailure, JobOutcome, Question, Workload,
};
use podvitals_model::{Code, Severity, Span};

use crate::draft::Draft;
use crate::lifecycle::Pod;

/// The agents have told how the Job's pods ended by then.
const SETTLING: Span = Span::secs(30);
/// So many failed runs in a row are no accident.
const IN_A_ROW: u32 = 2;

#[derive(Clone, Copy)]
pub(crate) struct JobFailed<'a> {
    pub failure: &'a JobFailure,
    pub outcome: Option<&'a JobOutcome>,
}

pub(crate) struct CronJobFailing<'a> {
    pub workload: &'a Workload,
    pub runs: FailedRuns,
    pub last: JobFailed<'a>,
}

/// A Job has given up, and if it is a CronJob's, so may those before it have.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>) -> Vec<Draft<'a>> {
    let failed = pod.facts.controller_events.iter().find_map(|event| match &event.fact.change {
        ControllerChange::JobFailed(failure) => Some((event.time, &event.fact.workload, failure)),
        ControllerChange::PodCreated => None,
    });
    let Some((since, workload, failure)) = failed else { return Vec::new() };
    let settled = pod.now - since >= SETTLING;
    let of_job = Inquiry { question: Question::Job(failure.job.clone()), since, until: None };
    // A Job that is deleted when it ends takes its limits with it.
    let outcomes =
        || pod.answers(&of_job).filter_map(|it| if let Answer::Job(outcome) = it.fact { Some(outcome) } else { None });
    let outcome = outcomes().max_by_key(|outcome| (!outcome.troubles.is_empty(), !outcome.limits.is_empty()));
    let last = JobFailed { failure, outcome };
    let job = Draft::of_pod(Code::JobFailed, Severity::Critical, since, last).settled(settled).needs_hub(true);
    let job = job.asks((!settled || outcome.is_none()).then_some(of_job));
    if workload.kind != "CronJob" {
        return vec![job];
    }
    let of_cron = Inquiry { question: Question::CronJob(workload.name.clone()), since, until: None };
    let streak = pod.while_answered(&of_cron, |answer| {
        if let Answer::CronJob(runs) = answer { Some(*runs).filter(|runs| runs.in_a_row >= IN_A_ROW) } else { None }
    });
    let is_open = pod.answer(&of_cron).is_none() || streak.is_some_and(|(_, end)| end.is_none());
    let failing = streak.map(|(runs, end)| {
        let evidence = CronJobFailing { workload, runs, last };
        Draft::of_state(Code::CronjobFailing, Severity::Critical, pod, (since, end), evidence).needs_hub(true)
    });
    [job.asks(is_open.then_some(of_cron))].into_iter().chain(failing).collect()
}

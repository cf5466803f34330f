//! A Job that has given up or cannot end, in words.

use podvitals_model::observation::{JobLimit, PodTrouble};
use podvitals_model::timeline::Finding;
use podvitals_model::{Code, Ending};

use crate::draft::{Evidence, Explanation};
use crate::lifecycle::Pod;
use crate::render::amounts::count;
use crate::render::explanation::{lasted, tense};
use crate::rules::crash::job_failed::{CronJobFailing, JobFailed};
use crate::rules::stop::sidecar_holds_job::SidecarHoldsJob;

impl Evidence for SidecarHoldsJob<'_> {
    fn explain(&self, pod: &Pod, finding: &Finding) -> Explanation {
        let Self { sidecar, work, port } = *self;
        let (name, worker) = (&sidecar.spec.name, &work.spec.name);
        let status = work.verdict.exit_code.filter(|_| work.ended(Ending::Exited));
        Explanation::new(format!(
            "{worker} {}, and the regular container {name} {} the Job running for {}",
            status.map_or("ended".into(), |code| format!("exited {code}")),
            tense(finding, "has kept", "kept"),
            lasted(pod, finding)
        ))
        .start(sidecar)
        .end(work)
        .notes(port.map(|port| format!("{name} serves port {port}")))
        .note("a Job's pod completes only when all of its `containers` have exited")
        .fix(format!(
            "Make {name} a native sidecar: move it to initContainers, with restartPolicy: Always. Kubelet then stops \
             it when {worker} ends."
        ))
    }
}

impl JobFailed<'_> {
    fn troubles(&self) -> &[PodTrouble] {
        self.outcome.map_or(&[], |outcome| &outcome.troubles)
    }

    /// The limit, and then what went wrong in most of its pods.
    fn gave_up(&self) -> String {
        let limit = self.failure.limit;
        let field = match limit {
            JobLimit::BackoffLimit => "backoffLimit",
            JobLimit::BackoffLimitPerIndex => "backoffLimitPerIndex",
            JobLimit::MaxFailedIndexes => "maxFailedIndexes",
            JobLimit::ActiveDeadlineSeconds => "activeDeadlineSeconds",
            JobLimit::PodFailurePolicy => "podFailurePolicy",
        };
        let value = match self.failure.message.rsplit_once("FailJob rule at index ") {
            Some((_, index)) => Some(format!("'s rule {index}")),
            None => self.outcome.and_then(|it| it.limits.get(&limit)).map(|value| format!(" of {value}")),
        };
        let trouble = self.troubles().first().map(|first| format!(": {}", trouble(first)));
        format!("gave up at its {field}{}{}", value.unwrap_or_default(), trouble.unwrap_or_default())
    }

    fn explained(&self, summary: String, finding: &Finding) -> Explanation {
        let fix = match (self.failure.limit, self.troubles().first()) {
            (_, Some(PodTrouble { code, .. })) => {
                format!(
                    "Fix what made its pods fail ({code}), then run the Job again. A higher limit will not fix that."
                )
            }
            (JobLimit::ActiveDeadlineSeconds, None) => {
                "Raise activeDeadlineSeconds, which also counts the time spent waiting, or find what slows the work."
                    .into()
            }
            (_, None) => {
                "Find out why its pods failed, from their findings or else their logs, then run the Job again.".into()
            }
        };
        Explanation::new(summary)
            .at(finding.time, self.failure.message.as_str())
            .notes(self.troubles().iter().skip(1).map(|other| format!("also: {}", trouble(other))))
            .fix(fix)
    }
}

fn trouble(PodTrouble { code, cause, container, exit_code, pods }: &PodTrouble) -> String {
    let codes = cause.map_or(code.to_string(), |cause| format!("{code}/{cause}"));
    let (pods, container) = (count(*pods, "pod"), container.as_deref().unwrap_or("a container"));
    match (code, exit_code) {
        (Code::OomLimit | Code::OomTmpfs | Code::OomNode, _) => {
            format!("{container} was OOM-killed in {pods} ({codes})")
        }
        (Code::StartFailed, _) => format!("{container} could not start in {pods} ({codes})"),
        (_, Some(status)) => format!("{container} exited {status} in {pods} ({codes})"),
        (_, None) => format!("{pods} had {codes}"),
    }
}

impl Evidence for JobFailed<'_> {
    fn explain(&self, _: &Pod, finding: &Finding) -> Explanation {
        self.explained(format!("The Job {} {}", self.failure.job, self.gave_up()), finding)
    }
}

impl Evidence for CronJobFailing<'_> {
    fn explain(&self, _: &Pod, finding: &Finding) -> Explanation {
        let Self { workload, runs, last } = self;
        let (name, failed, times) = (&workload.name, tense(finding, "has failed", "failed"), runs.in_a_row);
        last.explained(
            format!("CronJob/{name} {failed} {times} runs in a row, and the last {}", last.gave_up()),
            finding,
        )
        .note(runs.last_success.map_or("no run has succeeded".into(), |time| format!("it last succeeded at {time}")))
    }
}

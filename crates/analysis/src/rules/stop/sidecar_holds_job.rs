use podvitals_model::observation::{ContainerKind, ContainerSpec, RestartPolicy};
use podvitals_model::{Code, Confidence, Severity, Span, Time};

use crate::draft::Draft;
use crate::lifecycle::{Pod, Run};

/// A sidecar that the work tells to quit has done so by then.
const LINGERING: Span = Span::secs(15);
/// A container that uses more of a core than this has work of its own.
const IDLE: f64 = 0.05;
/// Parts of the names and images of containers that only serve others, and never end by themselves.
const HELPERS: [&str; 12] = [
    "istio-proxy",
    "linkerd-proxy",
    "sql-proxy",
    "alloydb-auth-proxy",
    "envoy",
    "daprd",
    "vault-agent",
    "fluent-bit",
    "fluentd",
    "filebeat",
    "promtail",
    "opentelemetry-collector",
];

pub(crate) struct SidecarHoldsJob<'a> {
    pub sidecar: &'a Run<'a>,
    /// The last of the other containers to end.
    pub work: &'a Run<'a>,
    pub port: Option<u16>,
}

/// A Job's work has ended, and plain containers that only serve it keep the pod running.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>) -> Vec<Draft<'a>> {
    let is_jobs = pod.spec.restart_policy != RestartPolicy::Always
        && (matches!(pod.spec.workload.kind.as_str(), "Job" | "CronJob") || pod.spec.labels.contains_key("job-name"));
    is_jobs.then(|| held(pod)).flatten().unwrap_or_default()
}

fn held<'a>(pod: &'a Pod<'a>) -> Option<Vec<Draft<'a>>> {
    let apps = pod.spec.containers.iter().filter(|container| container.kind == ContainerKind::App);
    let runs: Vec<_> = apps.map(|app| pod.runs_of(&app.name).next_back()).collect::<Option<_>>()?;
    let (done, left): (Vec<_>, Vec<_>) =
        runs.into_iter().partition(|run| run.end.is_some() && run.stop.is_none() && !pod.restarts_after(run));
    let work = done.into_iter().filter(|run| !is_helper(run.spec)).max_by_key(|run| run.end)?;
    let (since, end) = (work.end?, pod.gave_up());
    let least = pod.threshold(Code::SidecarHoldsJob).map_or(LINGERING, Span::from);
    let only_serves = |run: &&Run| is_helper(run.spec) || (port(run).is_some() && is_idle(run, since));
    if end.unwrap_or(pod.now) - since < least || !left.iter().all(only_serves) {
        return None;
    }
    let draft = |sidecar: &'a Run<'a>| {
        let evidence = SidecarHoldsJob { sidecar, work, port: port(sidecar) };
        let draft = Draft::of_state(Code::SidecarHoldsJob, Severity::Warning, pod, (since, end), evidence);
        draft.in_container(&sidecar.spec.name).confidence(Confidence::Inferred)
    };
    Some(left.into_iter().map(draft).collect())
}

fn is_helper(container: &ContainerSpec) -> bool {
    let image = container.image.rsplit('/').next().unwrap_or_default();
    container.name.ends_with("sidecar")
        || container.program.as_ref().is_some_and(|program| program.rsplit('/').next() == Some("tail"))
        || HELPERS.iter().any(|known| container.name.contains(known) || image.contains(known))
}

fn port(run: &Run) -> Option<u16> {
    run.facts.listeners.first().map(|listener| listener.port).or(run.spec.ports.first().copied())
}

/// Whether it is known to have used almost no CPU since then.
fn is_idle(run: &Run, since: Time) -> bool {
    let later = || run.series().iter().filter(|interval| interval.end > since);
    let watched: Span = later().map(|interval| interval.end - interval.start).sum();
    watched > Span::ZERO && later().map(|interval| interval.cpu_seconds).sum::<Span>().share_of(watched) < IDLE
}

//! Advice from runs that were watched. Raising a value takes little evidence, and lowering one is left to the owner.

mod cpu;
mod grace;
mod memory;
mod pre_stop;
mod probe_timeout;
mod sidecar;
mod startup;

use podvitals_model::advice::Advice;
use podvitals_model::observation::{ContainerKind, ContainerSpec, PodSpec};
use podvitals_model::timeline::{Finding, Run, Usage};
use podvitals_model::{Code, PodHistory, Span, Stage, Timeline};

/// How many starts or stops it takes to call a setting sufficient.
const ENOUGH_RUNS: usize = 3;
/// How long one run must have been watched before a request is called too high.
const LONG_ENOUGH_TO_LOWER: Span = Span::secs(3600);

/// One container of the template, and what was seen of it.
struct Subject<'a> {
    pod: &'a PodSpec,
    spec: &'a ContainerSpec,
    /// Its runs in the current revision.
    runs: Vec<Sample<'a>>,
    /// Its runs in other revisions with the same image and program.
    alike: Vec<Sample<'a>>,
    /// A Service selects the pods.
    is_served: bool,
}

#[derive(Clone, Copy)]
struct Sample<'a> {
    history: &'a PodHistory,
    timeline: &'a Timeline,
    run: &'a Run,
}

pub(super) fn all(pod: &PodSpec, pods: &[(&PodHistory, &Timeline)], is_served: bool) -> Vec<Advice> {
    let containers = pod.containers.iter().filter(|spec| spec.kind != ContainerKind::Ephemeral);
    let subjects: Vec<_> = containers.map(|spec| Subject::new(pod, spec, pods, is_served)).collect();
    let mut advice = Vec::from_iter(grace::advise(pod, &subjects));
    for subject in &subjects {
        advice.extend(
            [pre_stop::advise, startup::advise, memory::advise, cpu::advise, sidecar::advise]
                .iter()
                .filter_map(|rule| rule(subject)),
        );
        advice.extend(subject.spec.probes.iter().filter_map(|probe| probe_timeout::advise(subject, probe)));
    }
    advice
}

impl<'a> Subject<'a> {
    fn new(
        pod: &'a PodSpec,
        spec: &'a ContainerSpec,
        pods: &[(&'a PodHistory, &'a Timeline)],
        is_served: bool,
    ) -> Self {
        let mut subject = Self { pod, spec, runs: Vec::new(), alike: Vec::new(), is_served };
        for &(history, timeline) in pods {
            let Some(theirs) = history.spec().and_then(|other| other.container(&spec.name)) else { continue };
            let runs = timeline.runs.iter().filter(|run| run.container == spec.name);
            let samples = runs.map(|run| Sample { history, timeline, run });
            // Jobs and bare pods have no revision, so their settings must tell.
            let budgets =
                |of: &ContainerSpec| of.probes.iter().map(|p| (p.kind, p.budget(), p.timeout)).collect::<Vec<_>>();
            let is_same_program = (&theirs.image, &theirs.program) == (&spec.image, &spec.program);
            let is_set_alike =
                || is_same_program && theirs.resources == spec.resources && budgets(theirs) == budgets(spec);
            if timeline.pod.revision == pod.revision && (pod.revision.is_some() || is_set_alike()) {
                subject.runs.extend(samples);
            } else if is_same_program {
                subject.alike.extend(samples);
            }
        }
        subject
    }

    /// Its finished stops. A revision's pods often stop only when the next replaces them, so alike ones stand in.
    fn stops(&self) -> (Vec<Sample<'a>>, Option<&'static str>) {
        let stopped = |runs: &[Sample<'a>]| {
            runs.iter().copied().filter(|sample| sample.stop_took().is_some()).collect::<Vec<_>>()
        };
        match (stopped(&self.runs), stopped(&self.alike)) {
            (own, alike) if own.is_empty() && !alike.is_empty() => {
                (alike, Some("No pod of this revision has stopped yet: these are of earlier ones with the same image."))
            }
            (own, _) => (own, None),
        }
    }

    fn usages(&self) -> impl Iterator<Item = &'a Usage> + Clone {
        self.runs.iter().filter_map(|sample| sample.run.usage.as_ref())
    }

    fn longest_watched(&self) -> Span {
        self.usages().map(|usage| usage.watched_seconds).max().unwrap_or_default()
    }

    /// Its runs that have a finding of one of these codes.
    fn runs_with(&self, codes: &[Code]) -> Vec<Sample<'a>> {
        self.runs.iter().copied().filter(|sample| sample.finding(codes).is_some()).collect()
    }
}

impl<'a> Sample<'a> {
    fn finding(&self, codes: &[Code]) -> Option<&'a Finding> {
        self.timeline.findings.iter().find(|finding| {
            codes.contains(&finding.code)
                && finding.container.as_ref() == Some(&self.run.container)
                && finding.attempt == Some(self.run.attempt)
        })
    }

    /// How long it was in a stage the first time.
    fn stage(&self, stage: Stage) -> Option<Span> {
        let span = self.timeline.stages.iter().find(|span| {
            span.stage == stage
                && span.container.as_ref() == Some(&self.run.container)
                && span.attempt == Some(self.run.attempt)
        });
        span.map(|span| span.seconds)
    }

    /// From the request to stop to its end.
    fn stop_took(&self) -> Option<Span> {
        Some((self.run.end? - self.run.stop.as_ref()?.requested).max(Span::ZERO))
    }
}

/// In seconds, up to the next multiple of `step`. A kill comes a moment after its deadline, and that is no step more.
fn round_up(span: Span, step: u32) -> u32 {
    (((span.as_secs() - 0.2) / f64::from(step)).ceil() as u32).max(1).saturating_mul(step)
}

/// Such as `median 3.1s, slowest 4s`.
fn spread(mut spans: Vec<Span>) -> String {
    spans.sort();
    match spans[..] {
        [] => String::new(),
        [only] => only.to_string(),
        [.., slowest] => format!("median {}, slowest {slowest}", spans[(spans.len() - 1) / 2]),
    }
}

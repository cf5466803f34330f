//! One container of a template, and the runs of it that were seen.

use podvitals_model::observation::{ContainerSpec, PodSpec, Resources};
use podvitals_model::timeline::{Finding, Run, Usage};
use podvitals_model::{Code, PodHistory, Span, Stage, Time, Timeline, Trigger};

use super::recommendation::Evidence;
use super::window::{Length, Window};

/// How many starts or stops it takes to call a setting sufficient.
pub(super) const ENOUGH_RUNS: usize = 3;
/// How long one run must have been watched before a request is called too high.
pub(super) const LONG_ENOUGH_TO_LOWER: Span = Span::secs(3600);

pub(super) struct Subject<'a> {
    pub pod: &'a PodSpec,
    pub spec: &'a ContainerSpec,
    /// A Service selects the pods.
    pub is_served: bool,
    /// Its runs in the current revision.
    pub runs: Vec<Sample<'a>>,
    pub stops: Stops<'a>,
    /// The pods of `runs`.
    pods: Vec<(&'a PodHistory, &'a Timeline)>,
    now: Time,
    /// When it last ran.
    latest: Time,
}

#[derive(Clone, Copy)]
pub(super) struct Sample<'a> {
    pub history: &'a PodHistory,
    pub timeline: &'a Timeline,
    pub run: &'a Run,
    /// Its pod's `terminationGracePeriodSeconds`.
    grace: Span,
}

/// The stops of the week up to the latest.
#[derive(Default)]
pub(super) struct Stops<'a> {
    /// Those that had their pod's grace period.
    pub samples: Vec<Sample<'a>>,
    /// How many did not.
    pub short: usize,
    are_earlier: bool,
}

impl<'a> Subject<'a> {
    pub(super) fn new(
        pod: &'a PodSpec,
        spec: &'a ContainerSpec,
        all: &[(&'a PodHistory, &'a Timeline)],
        is_served: bool,
        now: Time,
    ) -> Self {
        let (mut pods, mut runs, mut alike) = (Vec::new(), Vec::new(), Vec::new());
        for &(history, timeline) in all {
            let Some(other) = history.spec() else { continue };
            let Some(theirs) = other.container(&spec.name) else { continue };
            let samples = timeline.runs.iter().filter(|run| run.container == spec.name);
            let samples = samples.map(|run| Sample { history, timeline, run, grace: other.grace });
            // Jobs and bare pods have no revision, so their settings must tell.
            let budgets =
                |of: &ContainerSpec| of.probes.iter().map(|p| (p.kind, p.budget(), p.timeout)).collect::<Vec<_>>();
            let is_same_program = (&theirs.image, &theirs.program) == (&spec.image, &spec.program);
            let is_set_alike =
                || is_same_program && theirs.resources == spec.resources && budgets(theirs) == budgets(spec);
            if timeline.pod.revision == pod.revision && (pod.revision.is_some() || is_set_alike()) {
                pods.push((history, timeline));
                runs.extend(samples);
            } else if is_same_program {
                alike.extend(samples);
            }
        }
        // A revision's pods often stop only when the next replaces them, so those with the same image stand in.
        let stops = match (Stops::of(&runs), Stops::of(&alike)) {
            (own, alike) if own.samples.is_empty() && !alike.samples.is_empty() => Stops { are_earlier: true, ..alike },
            (own, _) => own,
        };
        let latest = runs.iter().map(|sample| sample.run.end.unwrap_or(now)).max().unwrap_or(now);
        Self { pod, spec, is_served, runs, stops, pods, now, latest }
    }

    pub(super) fn window(&self, length: Length) -> Window {
        Window { length, end: self.latest, idle: self.now - self.latest }
    }

    pub(super) fn runs_in(&self, window: Window) -> impl Iterator<Item = Sample<'a>> + Clone {
        self.runs.iter().copied().filter(move |sample| sample.run.end.is_none_or(|end| end >= window.start()))
    }

    /// What each run used within the window.
    pub(super) fn usages(&self, window: Window) -> Vec<Usage> {
        self.runs_in(window).filter_map(|sample| sample.run.usage_since(window.start())).collect()
    }

    /// How many of its runs in the window did their work and exited.
    pub(super) fn finished(&self, window: Window) -> usize {
        self.runs_in(window).filter(|sample| sample.run.exit_code == Some(0) && sample.run.stop.is_none()).count()
    }

    /// Its findings, but for those from under a lower `limit` than it has now: a pod can be resized within a revision.
    pub(super) fn findings_at_limit(&self, limit: fn(&Resources) -> Option<u64>) -> Vec<&'a Finding> {
        let limit_of = |spec: &ContainerSpec| limit(&spec.resources).unwrap_or(u64::MAX);
        let mut findings = Vec::new();
        for (history, timeline) in &self.pods {
            let limits = history.observations().iter().filter_map(|observation| {
                Some((observation.time, limit_of(observation.fact.as_spec()?.container(&self.spec.name)?)))
            });
            let limits: Vec<_> = limits.collect();
            let had_todays = |finding: &&Finding| {
                let then = limits.iter().rfind(|(since, _)| *since <= finding.time).or(limits.first());
                let last = limits.iter().rfind(|(since, _)| *since <= finding.lasted_until());
                then.into_iter().chain(last).any(|(_, limit)| *limit >= limit_of(self.spec))
            };
            let own = timeline.findings.iter().filter(|finding| finding.container.as_ref() == Some(&self.spec.name));
            findings.extend(own.filter(had_todays));
        }
        findings
    }
}

impl<'a> Stops<'a> {
    fn of(runs: &[Sample<'a>]) -> Self {
        let stopped = runs.iter().copied().filter(|sample| sample.stop_took().is_some());
        let (mut samples, short): (Vec<_>, Vec<_>) = stopped.partition(Sample::had_its_grace_period);
        let since = samples.iter().filter_map(|sample| sample.run.end).max().map(|last| last - Length::Week.span());
        samples.retain(|sample| sample.run.end >= since);
        Self { samples, short: short.len(), are_earlier: false }
    }

    pub(super) fn stand_ins(&self) -> Option<Evidence<'static>> {
        self.are_earlier.then_some(Evidence::EarlierRevisions)
    }
}

impl<'a> Sample<'a> {
    pub(super) fn finding(&self, codes: &[Code]) -> Option<&'a Finding> {
        self.timeline.findings.iter().find(|finding| {
            codes.contains(&finding.code)
                && finding.container.as_ref() == Some(&self.run.container)
                && finding.attempt == Some(self.run.attempt)
        })
    }

    /// How long it was in a stage the first time.
    pub(super) fn stage(&self, stage: Stage) -> Option<Span> {
        let span = self.timeline.stages.iter().find(|span| {
            span.stage == stage
                && span.container.as_ref() == Some(&self.run.container)
                && span.attempt == Some(self.run.attempt)
        });
        span.map(|span| span.seconds)
    }

    /// From its first exec to ready, if it got there.
    pub(super) fn start_took(&self) -> Option<Span> {
        self.stage(Stage::Ready).and(self.stage(Stage::Starting))
    }

    /// From the request to stop to its end.
    pub(super) fn stop_took(&self) -> Option<Span> {
        Some((self.run.end? - self.run.stop.as_ref()?.requested).max(Span::ZERO))
    }

    /// A node's shutdown and a restart of all containers have periods of their own, whatever the pod's is.
    fn had_its_grace_period(&self) -> bool {
        !matches!(self.run.trigger, Trigger::NodeShutdown | Trigger::PodRestart)
            && self.run.stop.as_ref().is_some_and(|stop| stop.grace_seconds >= self.grace)
    }
}

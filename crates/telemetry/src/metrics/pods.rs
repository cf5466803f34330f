//! From timelines, and what has settled of them, to series.

use std::sync::LazyLock;

use podvitals_analysis::Settled;
use podvitals_model::observation::GapReason;
use podvitals_model::timeline::{Event, Finding, Run};
use podvitals_model::{Name, PodUid, Signal, Span, Stage, Timeline};

use super::catalog::{Kind, Metric};
use super::handle::{Metrics, Role, Share};
use super::registry::{Key, Subject};

/// Adds `amount` to a counter or a histogram.
struct Update<'a> {
    container: Option<&'a Name>,
    key: Key,
    amount: f64,
    /// If `amount` is a sum, how many of its values fell in each bucket.
    buckets: Option<Vec<u64>>,
}

impl Role {
    /// Whether it is this role's to count and log. Each finding is exactly one role's.
    pub fn owns(self, finding: &Finding) -> bool {
        finding.from_hub == (self == Self::Hub)
    }
}

impl Metrics {
    /// Counts what a ledger has just settled of the timeline, as far as it is this role's to count.
    pub fn count(&self, timeline: &Timeline, settled: &[Settled]) {
        let is_ours = |settled: &&Settled| match settled {
            Settled::Finding(finding) => self.0.role.owns(finding),
            _ => self.0.role == Role::Agent,
        };
        let (mut state, now) = self.lock();
        for Update { container, key, amount, buckets } in settled.iter().filter(is_ours).flat_map(updates) {
            let is_histogram = matches!(key.metric.definition().kind, Kind::Histogram(_));
            let is_per_node = is_histogram && !self.0.options.histogram_workload_labels;
            let subject = if is_per_node { Subject::default() } else { self.subject(timeline, container) };
            state.registry.add(&subject, key, amount, buckets.as_deref(), now);
        }
    }

    /// Makes the gauges show the pod as its timeline has it. A final timeline, or [`Self::forget`], takes it out.
    ///
    /// Call it every few minutes at least for a pod whose counters should not expire.
    pub fn show(&self, uid: &PodUid, timeline: &Timeline) {
        let stage = timeline.pod.stage.filter(|stage| (*stage == Stage::Scheduling) == (self.0.role == Role::Hub));
        let stage = stage.map(|stage| (self.subject(timeline, None), Key::new(Metric::Pods, &[stage.into()])));
        let active = timeline.findings.iter().filter(|finding| finding.active && self.0.role.owns(finding));
        let active = active.map(|finding| {
            let key = Key::new(Metric::FindingsActive, &labels(finding));
            (self.subject(timeline, finding.container.as_ref()), key)
        });
        let unwatched = (self.0.role == Role::Hub && is_unwatched(timeline))
            .then(|| (self.subject(timeline, None), Key::new(Metric::UnwatchedPods, &[])));
        self.set_shares(uid, stage.into_iter().chain(unwatched).chain(active).collect());

        let (mut state, now) = self.lock();
        for container in timeline.containers.iter().map(|container| Some(&container.name)).chain([None]) {
            state.registry.touch(&self.subject(timeline, container), now);
        }
    }

    /// Takes the pod out of the gauges.
    pub fn forget(&self, uid: &PodUid) {
        self.set_shares(uid, Vec::new());
    }

    fn set_shares(&self, uid: &PodUid, wanted: Vec<(Subject, Key)>) {
        let (mut state, now) = self.lock();
        if state.shares.get(uid).into_iter().flatten().map(|share| &share.wanted).eq(&wanted) {
            return;
        }
        for share in state.shares.remove(uid).into_iter().flatten() {
            let (subject, key) = share.folded.as_deref().unwrap_or(&share.wanted);
            state.registry.decrement(subject, *key);
        }
        let add = |wanted: (Subject, Key)| {
            let placed = state.registry.place(&wanted.0, wanted.1);
            state.registry.series_mut(placed.0.clone(), placed.1, now).value += 1.0;
            Share { folded: (placed != wanted).then(|| placed.into()), wanted }
        };
        let shares: Box<[_]> = wanted.into_iter().map(add).collect();
        if !shares.is_empty() {
            state.shares.insert(uid.clone(), shares);
        }
    }

    fn subject(&self, Timeline { pod, .. }: &Timeline, container: Option<&Name>) -> Subject {
        Subject {
            namespace: pod.namespace.clone(),
            workload_kind: pod.workload.kind.clone(),
            workload: pod.workload.name.clone(),
            pod: if self.0.options.pod_label { pod.name.clone() } else { Name::default() },
            container: container.cloned().unwrap_or_default(),
        }
    }
}

/// A pod on a lost node is in no stage.
fn is_unwatched(timeline: &Timeline) -> bool {
    timeline.pod.stage.is_some_and(|stage| !matches!(stage, Stage::Scheduling | Stage::Terminating))
        && timeline.gaps.iter().any(|gap| gap.end.is_none() && gap.reason == GapReason::AgentDown)
}

impl<'a> Update<'a> {
    fn new(container: Option<&'a Name>, metric: Metric, labels: &[&'static str], amount: f64) -> Self {
        Self { container, key: Key::new(metric, labels), amount, buckets: None }
    }
}

fn updates<'a>(settled: &Settled<'a>) -> Vec<Update<'a>> {
    match *settled {
        Settled::Stage(span) => {
            let seconds = span.seconds.as_secs();
            let amounts = [(Metric::Stages, 1.0), (Metric::StageSeconds, seconds), (Metric::StageDuration, seconds)];
            let update = |(metric, amount)| Update::new(span.container.as_ref(), metric, &[span.stage.into()], amount);
            amounts.map(update).into()
        }
        Settled::Run(run) => ending(run).into_iter().chain(grace_used(run)).collect(),
        Settled::Finding(finding) => {
            vec![Update::new(finding.container.as_ref(), Metric::Findings, &labels(finding), 1.0)]
        }
        Settled::Event(event) => kernel_event(event).into_iter().collect(),
        Settled::Execs { container, stage, kind, count } => {
            vec![Update::new(Some(container), Metric::Execs, &[kind.into(), stage.into()], count as f64)]
        }
        Settled::ProbeRuns { container, probe, ref buckets, took } => {
            let sum = Update::new(Some(container), Metric::ExecProbeDuration, &[probe.into()], took.as_secs());
            vec![Update { buckets: Some(buckets.clone()), ..sum }]
        }
        Settled::Throttled { container, stage, throttled } => {
            vec![Update::new(Some(container), Metric::CpuThrottled, &[stage.into()], throttled.as_secs())]
        }
    }
}

/// An empty label is left out, so a finding with no cause has none.
fn labels(finding: &Finding) -> [&'static str; 3] {
    [finding.code.into(), finding.severity.into(), finding.cause_code().map_or("", Into::into)]
}

fn ending(run: &Run) -> Option<Update<'_>> {
    Some(Update::new(Some(&run.container), Metric::ContainerEnds, &[run.trigger.into(), run.ending?.into()], 1.0))
}

fn grace_used(run: &Run) -> Option<Update<'_>> {
    let stop = run.stop.as_ref().filter(|stop| stop.grace_seconds > Span::ZERO)?;
    let share = (run.end? - stop.requested).share_of(stop.grace_seconds);
    Some(Update::new(Some(&run.container), Metric::GraceUsed, &[], share))
}

fn kernel_event(event: &Event) -> Option<Update<'_>> {
    /// A label's values must be a closed set.
    static SIGNALS: LazyLock<Vec<String>> = LazyLock::new(|| (1..=64).map(|n| Signal(n).to_string()).collect());

    let (container, stage) = (event.container.as_ref(), event.stage?.into());
    if let Some(scope) = event.scope {
        return Some(Update::new(container, Metric::OomKills, &[scope.into(), stage], 1.0));
    }
    let signal = SIGNALS.iter().find(|name| event.signal.as_deref() == Some(name))?;
    Some(Update::new(container, Metric::Signals, &[signal, event.result?.into(), stage], 1.0))
}

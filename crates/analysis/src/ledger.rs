//! Decides what is counted, logged and exported, and makes sure that each thing is only once.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use podvitals_model::observation::{Collector, Gap};
use podvitals_model::timeline::{Event, Finding, Run, Source, StageSpan, Usage};
use podvitals_model::{ExecKind, Name, ProbeKind, Severity, Span, Stage, Time, Timeline};

use crate::clock::Steps;

/// How long a stage's end or a kernel event waits for the status that may still move it to another stage.
const STATUS_DELAY: Span = Span::secs(5);

/// What was over this long before it came to light is history, as on a node whose agent was just installed.
const HISTORY: Span = Span::secs(15 * 60);

/// What ended this shortly before an outage may not have settled by then.
const SETTLING: Span = Span::secs(60);

/// Something that is now certain enough to count.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "the fields are the labels and amounts of the metrics")]
pub enum Settled<'a> {
    /// A stage is over.
    Stage(&'a StageSpan),
    /// A run has its verdict.
    Run(&'a Run),
    /// A finding stands. One whose severity rises is settled once more, at the new severity.
    Finding(&'a Finding),
    /// The kernel saw a signal or an OOM kill. A group kill is one event.
    Event(&'a Event),
    /// More programs were started.
    Execs { container: &'a Name, stage: Stage, kind: ExecKind, count: u64 },
    /// An exec probe ran this many more times in each bucket of durations. `took` is the time of all of those runs.
    ProbeRuns { container: &'a Name, probe: ProbeKind, buckets: Vec<u64>, took: Span },
    /// The container was throttled for this much more.
    Throttled { container: &'a Name, stage: Stage, throttled: Span },
}

/// Remembers what has been counted of one pod. It is never larger than the pod's timeline.
///
/// To take over a history without counting it again, call [`Ledger::advance`] once and drop the result.
#[derive(Clone, Debug, Default)]
pub struct Ledger {
    /// By the hash of what was counted, the amount so far.
    counted: HashMap<u64, u64>,
    /// Something is waiting out [`STATUS_DELAY`].
    pending: bool,
}

impl Ledger {
    /// A ledger that has counted these findings, by id, at these severities, and nothing else.
    pub fn with_findings<'a>(counted: impl IntoIterator<Item = (&'a String, &'a Severity)>) -> Self {
        let counted = counted.into_iter().map(|(id, severity)| (hash(id), *severity as u64 + 1)).collect();
        Self { counted, ..Self::default() }
    }

    /// What has settled since the last call.
    pub fn advance<'a>(&mut self, timeline: &'a Timeline) -> Vec<Settled<'a>> {
        let (before, steps) = (std::mem::take(&mut self.counted), Steps::among(&timeline.gaps));
        let mut pass = Pass { before, ledger: self, settled: Vec::new(), timeline, steps };
        pass.ledger.pending = false;
        pass.stages();
        pass.events();
        for run in &timeline.runs {
            let due = run.settled && run.end.is_some_and(|end| pass.is_recent(end));
            pass.once(("run", &run.container, run.attempt), due, Settled::Run(run));
            if let Some(usage) = &run.usage {
                pass.usage(run, usage);
            }
        }
        // A finding that comes back has a new id, and those that a count stands for were counted one by one.
        for finding in timeline.findings.iter().filter(|finding| finding.count == 1) {
            let due = finding.settled && pass.is_recent(finding.happened_until());
            if pass.growth(&finding.id, if due { finding.severity as u64 + 1 } else { 0 }) > 0 {
                pass.settled.push(Settled::Finding(finding));
            }
        }
        pass.settled
    }

    /// Whether the last timeline had nothing left that time alone will make countable.
    pub fn is_up_to_date(&self) -> bool {
        !self.pending
    }
}

fn hash(key: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    hasher.finish()
}

/// One comparison of a timeline with what had been counted before.
struct Pass<'l, 'a> {
    before: HashMap<u64, u64>,
    ledger: &'l mut Ledger,
    settled: Vec<Settled<'a>>,
    timeline: &'a Timeline,
    /// A step moves the timeline's times, so a key holds a time as it is stored.
    steps: Steps,
}

impl<'a> Pass<'_, 'a> {
    /// By how much `total` exceeds what has been counted of `key`.
    fn growth(&mut self, key: impl Hash, total: u64) -> u64 {
        let key = hash(key);
        let counted = self.ledger.counted.entry(key).or_insert_with(|| self.before.get(&key).copied().unwrap_or(0));
        let growth = total.saturating_sub(*counted);
        *counted += growth;
        growth
    }

    fn once(&mut self, key: impl Hash, due: bool, settled: Settled<'a>) {
        if self.growth(key, due.into()) > 0 {
            self.settled.push(settled);
        }
    }

    fn is_due(&mut self, time: Time) -> bool {
        let due = self.timeline.as_of - time >= STATUS_DELAY;
        self.ledger.pending |= !due;
        due && self.is_recent(time)
    }

    /// What happened while the agent or its watch was down comes to light when that ends.
    fn is_recent(&self, time: Time) -> bool {
        let is_fresh = |time: Time| self.timeline.as_of - time < HISTORY;
        let has_just_shown_it = |gap: &Gap| {
            gap.hides(Collector::PodWatch) && gap.end.is_some_and(is_fresh) && gap.overlaps(time, time + SETTLING)
        };
        is_fresh(time) || self.timeline.gaps.iter().any(has_just_shown_it)
    }

    fn stages(&mut self) {
        for span in &self.timeline.stages {
            let due = span.end.is_some_and(|end| self.is_due(end));
            // Only these repeat within a run. The edges of the others can move as facts arrive.
            let repeats = matches!(span.stage, Stage::Ready | Stage::NotReady | Stage::ImagePull);
            let key = (span.stage, &span.container, span.attempt, repeats.then(|| self.steps.as_stored(span.start)));
            self.once(key, due, Settled::Stage(span));
        }
    }

    fn events(&mut self) {
        for event in self.timeline.events.iter().filter(|event| event.source == Source::Kernel) {
            let (Some(container), Some(stage)) = (&event.container, event.stage) else { continue };
            let due = self.is_due(event.time);
            if event.signal.is_some() || event.scope.is_some() {
                self.once((self.steps.as_stored(event.time), event.kind, container), due, Settled::Event(event));
            } else if event.exec == Some(ExecKind::Main) {
                let kind = ExecKind::Main;
                let exec = Settled::Execs { container, stage, kind, count: 1 };
                self.once((kind, container, event.attempt), due, exec);
            }
        }
    }

    fn usage(&mut self, run: &'a Run, usage: &Usage) {
        let (timeline, container) = (self.timeline, &run.container);
        let stage_at = |time: Time| {
            timeline.stage_at(container, time.min(run.end.unwrap_or(Time::MAX))).unwrap_or(Stage::Starting)
        };
        let nanos = |span: Span| span.as_nanos().max(0).unsigned_abs();
        let span = |nanos: u64| Span::nanos(nanos.cast_signed());

        let throttled = span(self.growth(("throttled", container, run.attempt), nanos(usage.throttled_seconds)));
        if throttled > Span::ZERO {
            self.settled.push(Settled::Throttled { container, stage: stage_at(usage.sampled), throttled });
        }
        let children = (ExecKind::Child, None, usage.child_execs, usage.sampled);
        let commands = usage.commands.iter().map(|c| (c.kind, c.probe, c.runs.into(), c.latest));
        for (kind, probe, runs, latest) in commands.chain([children]) {
            let count = self.growth(("execs", container, run.attempt, kind, probe), runs);
            if count > 0 {
                self.settled.push(Settled::Execs { container, stage: stage_at(latest), kind, count });
            }
        }
        for command in &usage.commands {
            let Some(probe) = command.probe else { continue };
            let took = span(self.growth(("took", container, run.attempt, probe), nanos(command.seconds)));
            let Some(durations) = usage.probe_durations.iter().find(|it| it.probe == probe) else { continue };
            let more =
                |(bucket, runs): (usize, u64)| self.growth(("runs", container, run.attempt, probe, bucket), runs);
            let buckets: Vec<_> = durations.buckets.into_iter().enumerate().map(more).collect();
            if buckets.iter().any(|runs| *runs > 0) {
                self.settled.push(Settled::ProbeRuns { container, probe, buckets, took });
            }
        }
    }
}

//! Timelines as spans and findings as log records.

use std::hash::{DefaultHasher, Hash, Hasher};

use podvitals_model::observation::ContainerKind;
use podvitals_model::timeline::{Event, Finding, Pod, Run, Source, StageSpan};
use podvitals_model::{Name, Severity, Span, Stage, Time, Timeline};

use super::protobuf::{Message, integer, list, text, word};

const MAX_SPANS: usize = 64;
const MAX_EVENTS_PER_SPAN: usize = 32;
/// How long a start waits for the statuses that may still move its edges.
const SETTLING: Span = Span::secs(5);
/// How much comes before the end in the trace of a run that nobody asked to stop.
const LAST_MOMENTS: Span = Span::secs(1);

const SPAN_KIND_INTERNAL: u64 = 1;
const STATUS_CODE_ERROR: u64 = 2;

/// When the pod's start ended, if that is settled: it became ready, or it ended or was deleted first.
pub fn start_ended(timeline: &Timeline) -> Option<Time> {
    let last_edge = || timeline.stages.iter().filter_map(|span| span.end).max().filter(|_| timeline.is_final());
    let end = timeline.pod.ready.or(timeline.pod.deleted).or_else(last_edge)?;
    (timeline.is_final() || timeline.as_of - end >= SETTLING).then_some(end)
}

/// The spans of the pod's start, which ended at `end`.
pub(super) fn start(timeline: &Timeline, end: Time) -> Vec<Message> {
    use Stage::*;
    let is_of_start = |span: &&StageSpan| {
        span.start <= end && !matches!(span.stage, Ready | NotReady | Terminating | PreStop | Stopping)
    };
    let trace = Trace {
        id: trace_id(&timeline.pod, None),
        name: "pod start",
        start: timeline.pod.created.min(end),
        end,
        stages: timeline.stages.iter().filter(is_of_start).collect(),
        events: timeline.events.iter().filter(|event| event.time <= end).collect(),
        findings: timeline.findings.iter().filter(|finding| finding.time <= end).collect(),
    };
    trace.spans(Vec::new())
}

/// The spans of a run's end, or none if that was only a step of the pod's start.
pub(super) fn stop(timeline: &Timeline, run: &Run) -> Vec<Message> {
    let Some(end) = run.end.filter(|_| has_trace(timeline, run)) else { return Vec::new() };
    let start = run.stop.as_ref().map_or((end - LAST_MOMENTS).max(run.start), |stop| stop.requested).min(end);
    let is_ours = |container: &Option<Name>, attempt| is_of(run, container, attempt);
    let stages = timeline.stages.iter().filter(|span| matches!(span.stage, Stage::PreStop | Stage::Stopping));
    let trace = Trace {
        id: trace_id(&timeline.pod, Some(run)),
        name: "container stop",
        start,
        end,
        stages: stages.filter(|span| is_ours(&span.container, span.attempt)).collect(),
        events: timeline.events.iter().filter(|e| e.time >= start && is_ours(&e.container, e.attempt)).collect(),
        findings: timeline.findings.iter().filter(|finding| is_ours(&finding.container, finding.attempt)).collect(),
    };
    let outcome = [
        ("podvitals.trigger", Some(word(run.trigger))),
        ("podvitals.ending", run.ending.map(word)),
        ("process.exit.code", run.exit_code.map(integer)),
    ];
    trace.spans(container(Some(&run.container), Some(run.attempt)).into_iter().chain(outcome).collect())
}

/// A `LogRecord`, linked to the trace of the stop that it is about.
pub(super) fn finding(timeline: &Timeline, finding: &Finding) -> Message {
    let severity_number = match finding.severity {
        Severity::Info => 9,
        Severity::Warning => 13,
        Severity::Critical => 17,
    };
    let details = [
        ("podvitals.finding.id", text(&finding.id)),
        ("podvitals.finding.code", word(finding.code)),
        ("podvitals.finding.confidence", word(finding.confidence)),
        ("podvitals.finding.evidence", list(finding.evidence.iter().map(text))),
        ("podvitals.finding.fix", text(&finding.fix)),
    ];
    let record = Message::default()
        .time(1, finding.time)
        .number(2, severity_number)
        .bytes(3, finding.severity.to_string())
        .bytes(5, text(&finding.summary))
        .attributes(6, container(finding.container.as_ref(), finding.attempt))
        .attributes(6, details.map(|(key, value)| (key, Some(value))))
        .attributes(6, [("podvitals.finding.cause", finding.cause_code().map(word))])
        .time(11, timeline.as_of)
        .bytes(12, "podvitals.finding");
    let run = timeline.runs.iter().find(|run| is_of(run, &finding.container, finding.attempt));
    match run.filter(|run| has_trace(timeline, run)).map(|run| trace_id(&timeline.pod, Some(run))) {
        Some(id) => record.bytes(9, id).bytes(10, span_id(id, None)),
        None => record,
    }
}

/// An export request, of spans or of log records: the two have one shape, and requests joined end to end are one.
pub(super) fn request(pod: &Pod, configured: &[(String, String)], records: Vec<Message>) -> Message {
    let workload = format!("k8s.{}.name", pod.workload.kind.to_lowercase());
    let is_standard = ["Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job", "CronJob"]
        .contains(&pod.workload.kind.as_str());
    // A finding of a workload has no pod.
    let is_pod = !pod.name.is_empty();
    let own = [
        ("k8s.namespace.name", Some(text(&pod.namespace))),
        ("k8s.pod.name", is_pod.then(|| text(&pod.name))),
        ("k8s.pod.uid", is_pod.then(|| text(pod.uid.as_str()))),
        ("k8s.node.name", pod.node.as_ref().map(text)),
        (workload.as_str(), is_standard.then(|| text(&pod.workload.name))),
        ("podvitals.workload.kind", Some(text(&pod.workload.kind))),
        ("podvitals.workload.name", Some(text(&pod.workload.name))),
    ];
    // An injected `k8s.pod.name` would be the agent's.
    let configured = configured.iter().filter(|(key, _)| own.iter().all(|(own, _)| own != key));
    let resource = Message::default().attributes(1, configured.map(|(key, value)| (key.as_str(), Some(text(value)))));
    let scope = Message::default().bytes(1, "podvitals").bytes(2, env!("CARGO_PKG_VERSION"));
    let scoped = Message::default().bytes(1, scope).repeated(2, records);
    Message::default().bytes(1, Message::default().bytes(1, resource.attributes(1, own)).bytes(2, scoped))
}

type Attribute = (&'static str, Option<Message>);

struct Trace<'a> {
    id: [u8; 16],
    name: &'static str,
    start: Time,
    end: Time,
    stages: Vec<&'a StageSpan>,
    events: Vec<&'a Event>,
    findings: Vec<&'a Finding>,
}

impl Trace<'_> {
    /// The root and a child for each stage. A kernel event goes to the stage that it fell in, else to the root.
    fn spans(mut self, attributes: Vec<Attribute>) -> Vec<Message> {
        self.stages.truncate(MAX_SPANS);
        let parent_of = |event: &Event| {
            self.stages.iter().rposition(|span| {
                let is_in_container = span.container.is_none() || span.container == event.container;
                Some(span.stage) == event.stage && is_in_container && span.start <= event.time
            })
        };
        let span = |index: Option<usize>, name: &str, start: Time, end: Time| {
            let events = self.events.iter().filter(|event| event.source == Source::Kernel && parent_of(event) == index);
            let events: Vec<_> = events.collect();
            // The last events say the most about how it ended.
            let dropped = events.len().saturating_sub(MAX_EVENTS_PER_SPAN);
            Message::default()
                .bytes(1, self.id)
                .bytes(2, span_id(self.id, index))
                .bytes(5, name)
                .number(6, SPAN_KIND_INTERNAL)
                .time(7, start)
                .time(8, end.max(start))
                .repeated(11, events.into_iter().skip(dropped).map(|event| span_event(event)))
                .number(12, dropped as u64)
        };
        let mut root = span(None, self.name, self.start, self.end).attributes(9, attributes);
        if let Some(finding) = self.findings.iter().find(|finding| finding.severity > Severity::Info) {
            root = root.bytes(15, Message::default().bytes(2, &finding.summary).number(3, STATUS_CODE_ERROR));
        }
        let children = self.stages.iter().enumerate().map(|(index, stage)| {
            span(Some(index), stage.stage.into(), stage.start, stage.end.unwrap_or(self.end))
                .bytes(4, span_id(self.id, None))
                .attributes(9, container(stage.container.as_ref(), stage.attempt))
        });
        [root].into_iter().chain(children).collect()
    }
}

fn span_event(event: &Event) -> Message {
    let attributes = [
        ("k8s.container.name", event.container.as_ref().map(text)),
        ("podvitals.message", Some(text(&event.message))),
        ("podvitals.signal", event.signal.as_ref().map(text)),
        ("podvitals.signal.result", event.result.map(word)),
        ("podvitals.oom.scope", event.scope.map(word)),
        ("podvitals.exec.kind", event.exec.map(word)),
    ];
    Message::default().time(1, event.time).bytes(2, event.kind.to_string()).attributes(3, attributes)
}

fn container(name: Option<&Name>, attempt: Option<u32>) -> [Attribute; 2] {
    [("k8s.container.name", name.map(text)), ("k8s.container.restart_count", attempt.map(integer))]
}

fn is_of(run: &Run, container: &Option<Name>, attempt: Option<u32>) -> bool {
    container.as_ref() == Some(&run.container) && attempt == Some(run.attempt)
}

fn has_trace(timeline: &Timeline, run: &Run) -> bool {
    let is_init = timeline.containers.iter().any(|c| c.name == run.container && c.kind == ContainerKind::Init);
    run.end.is_some() && !(is_init && run.exit_code == Some(0))
}

/// Derived, not random, so that a finding can name the trace of its run.
fn trace_id(pod: &Pod, run: Option<&Run>) -> [u8; 16] {
    let half = |half: u8| u128::from(hash((half, &pod.uid, run.map(|run| (&run.container, run.attempt)))));
    (half(0) << 64 | half(1)).to_be_bytes()
}

fn span_id(trace: [u8; 16], index: Option<usize>) -> [u8; 8] {
    hash((trace, index)).to_be_bytes()
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

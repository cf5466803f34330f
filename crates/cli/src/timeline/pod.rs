//! A pod's life as a waterfall, then its events.

use anstyle::Style;
use podvitals_model::timeline::{Event, EventKind, Run, StageSpan};
use podvitals_model::{Name, Signal, Span, Time, Timeline};

use crate::options::Output;
use crate::recency;
use crate::screen::chart::Axis;
use crate::screen::{BOLD, DIM, Line, PLAIN, RED, Screen, YELLOW, words};
use crate::verdict::{self, caveats, outcome};

/// How many of each container's attempts are drawn, and how many events are listed.
const LATEST_ATTEMPTS: usize = 3;
const LATEST_EVENTS: usize = 20;
/// The columns of a stage's name, and of its length.
const LABEL: usize = 14;
const LENGTH: usize = 9;

/// What is drawn below a run's bars, the most important last so that it stays on top.
const MARKS: [(Style, char, &str); 5] = [
    (YELLOW, '░', "throttled"),
    (YELLOW, '!', "probe failed"),
    (PLAIN, '▲', "signal"),
    (RED, '✗', "SIGKILL"),
    (RED, '◆', "OOM kill"),
];

pub(super) fn draw(screen: &mut Screen, timeline: &Timeline, since: Option<Time>, output: Output) {
    let now = timeline.as_of;
    screen.indented(0, words::pod_heading(&timeline.pod, now));
    let (current, over) = recency::split(timeline, since);
    let [first, first_over] = [&current, &over].map(|all| all.first().filter(|finding| recency::is_trouble(finding)));
    if first.is_none() {
        verdict::untroubled(screen, timeline, &over, since);
    }
    if let Some(finding) = current.first() {
        screen.hanging(words::mark(finding.severity), words::verdict(finding));
    }
    if let Some(finding) = first_over
        .filter(|over| first.is_none_or(|first| (first.code, first.cause_code()) != (over.code, over.cause_code())))
    {
        let when = Line::of(DIM, format!("Over, {}: ", words::when(finding, now)));
        screen.hanging(words::mark(finding.severity), when.join(words::verdict(finding)));
    }
    screen.gap();

    let is_early = |run: &&Run| {
        let later =
            timeline.runs.iter().filter(|other| other.container == run.container && other.attempt > run.attempt);
        later.count() >= output.most(LATEST_ATTEMPTS)
    };
    let hidden: Vec<&Run> = timeline.runs.iter().filter(is_early).collect();
    let is_hidden = |container: &Option<Name>, attempt: Option<u32>| {
        hidden.iter().any(|run| Some(&run.container) == container.as_ref() && Some(run.attempt) == attempt)
    };
    let is_drawn =
        |span: &&StageSpan| Some(span.end.unwrap_or(now)) >= since && !is_hidden(&span.container, span.attempt);
    let stages: Vec<_> = timeline.stages.iter().filter(is_drawn).collect();
    let is_listed = |event: &&Event| Some(event.time) >= since && !is_hidden(&event.container, event.attempt);
    let events: Vec<_> = timeline.events.iter().filter(is_listed).collect();

    let edges = stages.iter().flat_map(|span| [span.start, span.end.unwrap_or(now)]);
    let mut edges: Vec<_> = edges.map(|edge| since.map_or(edge, |since| edge.max(since))).collect();
    let origin = edges.iter().copied().min().unwrap_or(timeline.pod.created);
    // Two hours of throttling change no stage, and would be lost in the cut of a month of `ready`.
    let drawn = origin..edges.iter().copied().max().unwrap_or(origin);
    let troubles = current.iter().chain(&over).filter(|finding| recency::is_trouble(finding));
    edges.extend(
        troubles.flat_map(|finding| [finding.time, finding.lasted_until()]).filter(|time| drawn.contains(time)),
    );
    if !stages.is_empty() {
        let axis = Axis::new(edges, screen.chart_width() - LABEL - LENGTH - 1);
        screen.line(Line::of(DIM, words::dated_clock(origin, origin, now)).pad(LABEL + LENGTH).join(axis.ruler()));
        waterfall(screen, timeline, &axis, &stages, &events, origin);
    }
    screen.gap();
    list_events(screen, &events[events.len().saturating_sub(output.most(LATEST_EVENTS))..], origin, now);
    screen.gap();
    let earlier =
        [(hidden.len(), "earlier attempt"), (events.len().saturating_sub(output.most(LATEST_EVENTS)), "earlier event")];
    let earlier: Vec<_> =
        earlier.iter().filter(|(count, _)| *count > 0).map(|(count, thing)| words::count(*count, thing)).collect();
    if !earlier.is_empty() {
        screen.indented(0, Line::of(DIM, format!("-o wide shows {} too.", earlier.join(" and "))));
    }
    caveats(timeline, output).into_iter().for_each(|caveat| screen.indented(0, caveat));
}

fn waterfall(
    screen: &mut Screen,
    timeline: &Timeline,
    axis: &Axis,
    stages: &[&StageSpan],
    events: &[&Event],
    origin: Time,
) {
    let mut lanes = vec![(&None, None)];
    for span in stages {
        if !lanes.contains(&(&span.container, span.attempt)) {
            lanes.push((&span.container, span.attempt));
        }
    }
    let mut used = [false; MARKS.len()];
    for lane in lanes {
        let spans: Vec<_> = stages.iter().copied().filter(|span| (&span.container, span.attempt) == lane).collect();
        if spans.is_empty() {
            continue;
        }
        screen.clipped(lane_heading(timeline, lane.0.as_ref(), lane.1));
        bars(screen, axis, &spans, timeline.as_of);
        let own = events.iter().filter(|event| event.container.is_some() && (&event.container, event.attempt) == lane);
        // What the kernel clears away after PID 1 has ended would mark a clean stop as a killed one.
        let end =
            timeline.runs.iter().find(|run| (Some(&run.container), Some(run.attempt)) == (lane.0.as_ref(), lane.1));
        let end = end.and_then(|run| run.end).unwrap_or(Time::MAX);
        let own = own.filter(|event| event.kind != EventKind::Signal || event.time <= end);
        let mut marks: Vec<_> = own.filter_map(|event| Some((mark_of(event)?, event.time, event.end))).collect();
        marks.sort();
        let mut row = axis.row();
        for &(mark, time, end) in &marks {
            row.bar(time, end.unwrap_or(time), MARKS[mark].0, MARKS[mark].1);
            used[mark] = true;
        }
        if !marks.is_empty() {
            screen.line(Line::default().pad(LABEL + LENGTH).join(row.finish()));
        }
    }
    let gaps: Vec<_> = timeline.gaps.iter().filter(|gap| recency::gap_lasted(gap, Some(origin))).collect();
    if !gaps.is_empty() {
        let mut row = axis.row();
        gaps.iter().for_each(|gap| row.bar(gap.start, gap.end.unwrap_or(timeline.as_of), YELLOW, '?'));
        screen.line(Line::of(BOLD, "not seen").pad(LABEL + LENGTH).join(row.finish()));
    }
    let keys = MARKS.iter().zip(used).filter(|(_, used)| *used).map(|(key, _)| *key);
    let keys = keys.chain(axis.has_cuts().then_some((DIM, '┊', "not to scale")));
    let legend =
        keys.fold(Line::default(), |line, (style, mark, name)| line.add(style, mark).add(DIM, format!(" {name}   ")));
    if legend.width() > 0 {
        screen.indented(LABEL + LENGTH, legend);
    }
}

fn lane_heading(timeline: &Timeline, container: Option<&Name>, attempt: Option<u32>) -> Line {
    let Some(container) = container else { return Line::of(BOLD, "pod") };
    let mut runs = timeline.runs.iter().filter(|run| run.container == *container);
    let was_restarted = runs.clone().any(|run| run.attempt > 0);
    let number = attempt.filter(|_| was_restarted).map(|attempt| format!(" #{attempt}")).unwrap_or_default();
    let outcome = runs.find(|run| Some(run.attempt) == attempt).map(outcome).unwrap_or_default();
    Line::of(BOLD, format!("{container}{number} ")).add(DIM, outcome)
}

/// One row for each stage, so that a container that keeps losing readiness takes two rows and not two hundred.
fn bars(screen: &mut Screen, axis: &Axis, spans: &[&StageSpan], now: Time) {
    let mut drawn = Vec::new();
    for stage in spans.iter().map(|span| span.stage) {
        if drawn.contains(&stage) {
            continue;
        }
        drawn.push(stage);
        let same = || spans.iter().filter(|span| span.stage == stage);
        let mut row = axis.row();
        same().for_each(|span| row.bar(span.start, span.end.unwrap_or(now), words::stage_style(stage), '█'));
        let length = same().map(|span| span.seconds).sum::<Span>().to_string();
        let open = if same().any(|span| span.end.is_none()) { "›" } else { "" };
        let label = Line::plain(format!("  {stage}")).pad(LABEL).text(format!("{length:>0$}  ", LENGTH - 2));
        screen.line(label.join(row.finish()).add(DIM, open));
    }
}

/// The event's place in [`MARKS`].
fn mark_of(event: &Event) -> Option<usize> {
    match event.kind {
        EventKind::Throttled => Some(0),
        EventKind::ProbeFailed => Some(1),
        EventKind::Signal => Some(if event.signal.as_deref() == Some(&Signal::KILL.to_string()) { 3 } else { 2 }),
        EventKind::OomKill => Some(4),
        _ => None,
    }
}

fn list_events(screen: &mut Screen, events: &[&Event], origin: Time, now: Time) {
    let offset = |event: &Event| match event.time - origin {
        offset if offset.abs() < Span::secs(1000) => format!("{:+.3}s", offset.as_secs()),
        _ => words::dated_clock(event.time, origin, now),
    };
    let place = |event: &Event| {
        let stage = event.stage.map(|stage| stage.to_string()).unwrap_or_default();
        Line::plain(event.container.as_deref().unwrap_or("pod")).add(DIM, format!(" {stage}"))
    };
    let offsets = events.iter().map(|event| offset(event).len()).max().unwrap_or(0);
    let places = events.iter().map(|event| place(event).width()).max().unwrap_or(0);
    for event in events {
        let lead = Line::of(DIM, format!("{:>offsets$}  ", offset(event))).join(place(event).pad(places + 2));
        screen.hanging(lead, Line::of(mark_of(event).map_or(PLAIN, |mark| MARKS[mark].0), &event.message));
    }
}

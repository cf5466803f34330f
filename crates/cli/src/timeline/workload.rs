//! A workload's ready count, its changes and its pods on one axis, then what happened when.

use std::cmp::Reverse;

use anstyle::Style;
use podvitals_model::rollout::{Rollout, RolloutState};
use podvitals_model::timeline::Finding;
use podvitals_model::workload_timeline::{LaneSpan, LaneState, PodLane, ReadyCount, WorkloadTimeline};
use podvitals_model::{Span, Time};
use strum::IntoEnumIterator;

use crate::options::Output;
use crate::screen::chart::Axis;
use crate::screen::{BOLD, CYAN, DIM, GREEN, Line, MAGENTA, PLAIN, RED, Screen, YELLOW, words};

/// How many pods are drawn, how many events beside rollouts are listed, and how many changes of each rollout.
const PODS: usize = 16;
const EVENTS: usize = 20;
const CHANGES: usize = 4;
const HEIGHTS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const DEATH: (Style, char) = (RED, '✗');
const ROLLOUT: (Style, char) = (BOLD, '▼');

pub(super) fn draw(screen: &mut Screen, timeline: &WorkloadTimeline, output: Output) {
    let WorkloadTimeline { namespace, workload, start, as_of, pods, .. } = timeline;
    let about = format!("  {namespace}  {} since {}", words::count(pods.len(), "pod"), words::date(*start));
    screen.indented(0, Line::of(BOLD, words::workload(workload)).text(about));
    screen.gap();
    let drawn = most_telling(pods, output.most(PODS));
    chart(screen, timeline, &drawn);
    screen.gap();

    let mut events = events(timeline);
    events.sort_by_key(|(time, _)| *time);
    let earlier = events.drain(..events.len().saturating_sub(output.most(EVENTS))).count();
    events.extend(timeline.rollouts.iter().rev().flat_map(|rollout| of_rollout(rollout, output)));
    events.sort_by_key(|(time, _)| *time);
    let first = events.first().map_or(*start, |(time, _)| *time);
    for (time, line) in events {
        screen.hanging(Line::of(DIM, format!("{}  ", words::dated_clock(time, first, *as_of))), line);
    }
    screen.gap();
    let hidden = [(pods.len() - drawn.len(), "more pod"), (earlier, "earlier event")];
    let hidden: Vec<_> = hidden.iter().filter(|(count, _)| *count > 0).map(|(n, it)| words::count(*n, it)).collect();
    if !hidden.is_empty() {
        screen.indented(0, Line::of(DIM, format!("-o wide shows {} too.", hidden.join(" and "))));
    }
}

/// Those with a finding and then the latest, in their own order.
fn most_telling(pods: &[PodLane], most: usize) -> Vec<&PodLane> {
    let mut places: Vec<_> = (0..pods.len()).collect();
    places.sort_by_key(|place| Reverse((!pods[*place].findings.is_empty(), *place)));
    places.truncate(most);
    places.sort_unstable();
    places.into_iter().map(|place| &pods[place]).collect()
}

fn fill(state: LaneState) -> (Style, char) {
    match state {
        LaneState::Starting => (CYAN, '▒'),
        LaneState::Ready => (GREEN, '█'),
        LaneState::NotReady => (RED, '×'),
        LaneState::Flapping => (YELLOW, '~'),
        LaneState::Stopping => (MAGENTA, '━'),
    }
}

fn chart(screen: &mut Screen, timeline: &WorkloadTimeline, pods: &[&PodLane]) {
    let WorkloadTimeline { workload, start, as_of, ready, rollouts, .. } = timeline;
    // The end of the name is what tells siblings apart.
    let name = |pod: &PodLane| match pod.name.strip_prefix(workload.name.as_str()).filter(|end| !end.is_empty()) {
        Some(end) => Line::plain(format!("…{end}")),
        None => Line::plain(&pod.name),
    };
    let most = ready.iter().map(|count| count.ready).max().unwrap_or(0);
    let ready_label = Line::of(BOLD, "ready").add(DIM, if most > 9 { format!(" of {most}") } else { String::new() });
    let clock = Line::of(DIM, words::dated_clock(*start, *start, *as_of));
    let widths = pods.iter().map(|pod| name(pod).width()).chain([clock.width(), ready_label.width()]);
    let width = widths.max().unwrap_or(0) + 2;
    let spans = || pods.iter().flat_map(|pod| &pod.spans);
    let edges = spans().flat_map(|span| [span.start, span.end]).chain(ready.iter().map(|count| count.time));
    let axis = Axis::new(edges.chain([*start, *as_of]), screen.chart_width().saturating_sub(width));

    screen.line(clock.pad(width).join(axis.ruler()));
    let changes: Vec<_> = rollouts.iter().filter(|rollout| rollout.previous.is_some()).collect();
    if !changes.is_empty() {
        let mut row = axis.row();
        changes.iter().for_each(|rollout| row.bar(rollout.start, rollout.end.unwrap_or(*as_of), DIM, '·'));
        changes.iter().for_each(|rollout| row.bar(rollout.start, rollout.start, ROLLOUT.0, ROLLOUT.1));
        screen.line(Line::of(BOLD, "changes").pad(width).join(row.finish()));
    }
    if !ready.is_empty() {
        screen.line(ready_label.pad(width).join(ready_row(&axis, ready, most, *as_of)));
    }
    for pod in pods {
        let mut row = axis.row();
        // A brief outage stays on top of the days around it.
        let (well, unwell): (Vec<&LaneSpan>, Vec<_>) =
            pod.spans.iter().partition(|span| span.state == LaneState::Ready);
        for span in well.into_iter().chain(unwell) {
            row.bar(span.start, span.end, fill(span.state).0, fill(span.state).1);
        }
        pod.deaths.iter().for_each(|death| row.bar(*death, *death, DEATH.0, DEATH.1));
        screen.line(name(pod).pad(width).join(row.finish()));
    }
    let states = LaneState::iter().filter(|state| spans().any(|span| span.state == *state));
    let marks = [
        (DEATH, "death", pods.iter().any(|pod| !pod.deaths.is_empty())),
        (ROLLOUT, "rollout", !changes.is_empty()),
        ((DIM, '┊'), "not to scale", axis.has_cuts()),
    ];
    let marks = marks.into_iter().filter(|(.., is_used)| *is_used).map(|(mark, name, _)| (mark, name.to_owned()));
    let keys = states.map(|state| (fill(state), state.to_string().replace('_', " "))).chain(marks);
    let key = |line: Line, ((style, mark), name)| line.add(style, mark).add(DIM, format!(" {name}   "));
    screen.indented(width, keys.fold(Line::default(), key));
}

/// In each column the fewest that were ready: as a digit, or of ten or more as a height.
fn ready_row(axis: &Axis, counts: &[ReadyCount], most: u32, end: Time) -> Line {
    let ends = counts.iter().skip(1).map(|next| next.time).chain([end]);
    let mut spans: Vec<_> = counts.iter().zip(ends).collect();
    spans.sort_by_key(|(count, _)| Reverse(count.ready));
    let mut row = axis.row();
    for (&ReadyCount { time, ready }, end) in spans {
        let digit = char::from_digit(ready, 10).filter(|_| most <= 9 || ready == 0);
        let height = || HEIGHTS[ready as usize * (HEIGHTS.len() - 1) / most.max(1) as usize];
        row.bar(time, end, if ready == 0 { RED.bold() } else { PLAIN }, digit.unwrap_or_else(height));
    }
    row.finish()
}

/// Each finding, and each time that the last ready pod went or the first came back.
fn events(timeline: &WorkloadTimeline) -> Vec<(Time, Line)> {
    let said = |who: String, finding: &Finding| {
        (finding.time, words::mark(finding.severity).text(who).join(words::verdict(finding)))
    };
    let mut events: Vec<_> = timeline.findings.iter().map(|finding| said(String::new(), finding)).collect();
    for pod in &timeline.pods {
        events.extend(pod.findings.iter().map(|finding| said(format!("{}: ", pod.name), finding)));
    }
    // Between two runs of a Job no pod is meant to be ready.
    if matches!(timeline.workload.kind.as_str(), "Job" | "CronJob") {
        return events;
    }
    for (place, count) in timeline.ready.iter().enumerate().skip(1).filter(|(_, count)| count.ready == 0) {
        let lasted =
            timeline.ready.get(place + 1).map(|next| format!("No pod was ready for {}", next.time - count.time));
        events.push((count.time, Line::of(RED, lasted.as_deref().unwrap_or("No pod has been ready since"))));
    }
    events
}

fn of_rollout(rollout: &Rollout, output: Output) -> Vec<(Time, Line)> {
    let Rollout { revision, previous, number, change_cause, changes, state, start, end, seconds, .. } = rollout;
    let Some(previous) = previous else { return Vec::new() };
    let number = number.map(|number| format!(" (number {number})")).unwrap_or_default();
    let mut began =
        Line::of(ROLLOUT.0, format!("{} Rollout", ROLLOUT.1)).text(format!(" of {revision}{number}, from {previous}"));
    if !changes.is_empty() {
        began = began.text(format!(": {}", words::some(changes.iter().map(|it| &it.summary), output.most(CHANGES))));
    }
    let began = began.add(DIM, change_cause.as_ref().map(|cause| format!("   {cause}")).unwrap_or_default());
    let ended = if *state == RolloutState::Complete { "was complete" } else { "was given up" };
    let ended = end.map(|end| (end, Line::plain(format!("{revision} {ended} after {}", (*seconds).max(Span::ZERO)))));
    [(*start, began)].into_iter().chain(ended).collect()
}

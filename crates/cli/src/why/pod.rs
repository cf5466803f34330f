//! The answer about one pod.

use podvitals_model::incident::Incident;
use podvitals_model::timeline::{Finding, Pod, Run};
use podvitals_model::workload::{Deletion, WorkloadReport};
use podvitals_model::{Span, Stage, Time, Timeline};

use super::logs::Logs;
use super::patch;
use super::peers::Peers;
use crate::options::Output;
use crate::screen::{BOLD, DIM, Line, Screen, YELLOW, words};
use crate::{changes, recency, verdict};

/// What is known beside the timeline.
#[derive(Default)]
pub(super) struct Context {
    pub(super) earlier: Vec<Pod>,
    pub(super) deletion: Option<Deletion>,
    pub(super) incident: Option<Incident>,
    pub(super) peers: Peers,
    pub(super) logs: Logs,
    /// If the pod fails, for what changed.
    pub(super) workload: Option<WorkloadReport>,
}

/// How many findings are shown with their evidence and fix.
const IN_FULL: usize = 2;

pub(super) fn draw(screen: &mut Screen, timeline: &Timeline, context: &Context, since: Option<Time>, output: Output) {
    let now = timeline.as_of;
    screen.indented(0, words::pod_heading(&timeline.pod, now));
    screen.gap();
    let (current, over) = recency::split(timeline, since);
    let is_troubled = current.iter().any(|finding| recency::is_trouble(finding));
    if !is_troubled {
        verdict::untroubled(screen, timeline, &over, since);
        last_runs(screen, timeline, over.is_empty());
    }
    let was_ever_troubled = is_troubled || over.iter().any(|finding| recency::is_trouble(finding));
    let folded = fold(current.iter().chain(&over).copied());
    let (current, over) = folded.split_at(folded.partition_point(|repeats| timeline.is_current(repeats[0])));
    let (mut explained, mut room) = (Vec::new(), IN_FULL);
    for (part, is_over) in [(current, false), (over, true)] {
        if is_over && !part.is_empty() {
            words::over_heading(screen);
        }
        for (index, repeats) in part.iter().enumerate() {
            let finding = repeats[0];
            let is_minor = was_ever_troubled && !recency::is_trouble(finding);
            if output == Output::Wide || (room > 0 && !is_minor) {
                if index > 0 || !is_over {
                    screen.gap();
                }
                explained.extend(in_full(screen, timeline, repeats, context, output, &explained));
                screen.gap();
                room = room.saturating_sub(1);
            } else {
                let when = if is_over { format!("   {}", when(repeats, now)) } else { String::new() };
                screen.hanging(words::mark(finding.severity), words::verdict(finding).text(when));
            }
        }
        if let Some(wait) = timeline.waiting.as_ref().filter(|_| is_troubled && !is_over) {
            screen.hanging(Line::of(YELLOW.bold(), "… "), words::wait_beside(wait, &timeline.findings));
        }
        if let Some(report) = context.workload.as_ref().filter(|_| !is_over) {
            changes::draw_regression(screen, report, output);
        }
    }
    screen.gap();
    context.peers.draw(screen);
    for remark in remarks(timeline, context, &explained, output) {
        screen.indented(0, remark);
    }
}

/// The findings of each code, container and cause, with the one to show first.
fn fold<'a>(findings: impl Iterator<Item = &'a Finding>) -> Vec<Vec<&'a Finding>> {
    let mut folded: Vec<Vec<&Finding>> = Vec::new();
    for finding in findings {
        match folded.iter_mut().find(|same| same[0].kind() == finding.kind()) {
            Some(same) => same.push(finding),
            None => folded.push(vec![finding]),
        }
    }
    folded
}

fn when(repeats: &[&Finding], now: Time) -> String {
    let count = repeats.iter().map(|finding| finding.count).fold(0, u32::saturating_add);
    let first = repeats.iter().map(|finding| finding.time).min();
    let latest = repeats.iter().max_by_key(|finding| (finding.lasted_until(), finding.time));
    match first.zip(latest).filter(|_| count > 1) {
        Some((first, latest)) => {
            format!("{count} times, first {} and {}", words::ago(first, now), words::latest(latest, now))
        }
        None => words::when(repeats[0], now),
    }
}

/// Draws a finding, and gives the run whose disagreement with Kubernetes that covered.
fn in_full<'a>(
    screen: &mut Screen,
    timeline: &'a Timeline,
    repeats: &[&Finding],
    context: &Context,
    output: Output,
    explained: &[&Run],
) -> Option<&'a Run> {
    let finding = repeats[0];
    screen.hanging(words::mark(finding.severity), words::verdict(finding));
    words::evidence(screen, &finding.evidence, output.most(8));
    // The heading has said when it was deleted.
    if repeats.len() > 1 || timeline.pod.deleted.is_none_or(|deleted| finding.time < deleted) {
        words::remark(screen, "When", &when(repeats, timeline.as_of));
    }
    let is_its =
        |run: &&Run| Some(&run.container) == finding.container.as_ref() && Some(run.attempt) == finding.attempt;
    let run = timeline.runs.iter().find(is_its).filter(|run| !explained.contains(run));
    if let Some(text) = run.and_then(disagreement) {
        words::remark(screen, "Note", text);
    }
    context.logs.draw(screen, &timeline.pod.uid, finding);
    words::remark(screen, "Fix", &finding.fix);
    if finding.patch.is_some() && timeline.is_current(finding) {
        patch::draw_hint(screen, "");
    }
    run.filter(|run| disagreement(run).is_some())
}

fn disagreement(run: &Run) -> Option<&str> {
    run.reported.as_ref()?.disagreement.as_deref()
}

/// How a pod with no current trouble started, and how its containers last ended.
fn last_runs(screen: &mut Screen, timeline: &Timeline, is_all: bool) {
    let pod = &timeline.pod;
    // The findings that follow say more of a pod that lives on.
    if timeline.waiting.is_some() || (pod.stage.is_some() && !is_all) {
        return;
    }
    if let Some(ready) = pod.ready.filter(|_| pod.stage == Some(Stage::Ready)) {
        screen
            .indented(4, Line::plain(format!("ready {} after it was created", (ready - pod.created).max(Span::ZERO))));
    }
    for container in &timeline.containers {
        if let Some(run) = timeline.runs.iter().rfind(|run| run.container == container.name && run.end.is_some()) {
            screen.indented(4, Line::plain(format!("{} {}", run.container, verdict::outcome(run))));
        }
    }
}

/// What else the reader should know, the least often needed last.
fn remarks(timeline: &Timeline, context: &Context, explained: &[&Run], output: Output) -> Vec<Line> {
    let now = timeline.as_of;
    let mut remarks = Vec::new();
    if let Some(incident) = &context.incident {
        remarks.push(Line::of(BOLD, "Other pods too: ").text(format!(
            "{}, {}.",
            words::ago(incident.start, now),
            incident.summary
        )));
    }
    if let Some(deletion) = &context.deletion {
        remarks.push(Line::plain(format!("Deleted {}.", deletion.summary)));
    }
    for container in timeline.containers.iter().filter(|c| explained.iter().all(|run| run.container != c.name)) {
        let runs = timeline.runs.iter().rev().filter(|run| run.container == container.name);
        if let Some((attempt, text)) = runs.filter_map(|run| Some((run.attempt, disagreement(run)?))).next() {
            remarks.push(Line::plain(format!("{}, attempt {attempt}: {text}", container.name)));
        }
    }
    remarks.extend(verdict::caveats(timeline, output));
    if let Some(previous) = context.earlier.first() {
        let others = words::count(context.earlier.len(), "earlier pod");
        let created = words::ago(previous.created, now);
        remarks.push(Line::of(
            DIM,
            format!("{others} had this name. The last, created {created}, is uid/{}", previous.uid),
        ));
    }
    remarks
}

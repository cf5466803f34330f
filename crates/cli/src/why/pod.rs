//! The answer about one pod.

use podvitals_model::incident::Incident;
use podvitals_model::timeline::{Finding, Pod, Run};
use podvitals_model::workload::Deletion;
use podvitals_model::{Ending, Severity, Span, Stage, Timeline, Trigger};

use super::logs::Logs;
use crate::options::Output;
use crate::screen::{BOLD, DIM, GREEN, Line, Screen, YELLOW, words};

/// What is known beside the timeline.
#[derive(Default)]
pub(super) struct Context {
    pub(super) earlier: Vec<Pod>,
    pub(super) deletion: Option<Deletion>,
    pub(super) incident: Option<Incident>,
    pub(super) logs: Option<Logs>,
}

pub(super) fn draw(screen: &mut Screen, timeline: &Timeline, context: &Context, output: Output) {
    screen.indented(0, words::pod_heading(&timeline.pod, timeline.as_of));
    screen.gap();
    let folded = fold(&timeline.findings);
    let is_troubled = timeline.findings.iter().any(|finding| finding.severity > Severity::Info);
    match &timeline.waiting {
        _ if is_troubled => {}
        Some(wait) => screen.hanging(Line::of(YELLOW.bold(), "… "), words::wait(wait)),
        None => all_clear(screen, timeline),
    }
    let mut explained = Vec::new();
    for (index, repeats) in folded.iter().enumerate() {
        let is_minor = is_troubled && repeats[0].severity == Severity::Info;
        if output == Output::Wide || (index < 2 && !is_minor) {
            screen.gap();
            explained.extend(in_full(screen, timeline, repeats, context, output, &explained));
            screen.gap();
        } else {
            screen.hanging(words::mark(repeats[0].severity), words::verdict(repeats[0]));
        }
    }
    if let Some(wait) = timeline.waiting.as_ref().filter(|_| is_troubled) {
        screen.hanging(Line::of(YELLOW.bold(), "… "), words::wait_beside(wait, &timeline.findings));
    }
    screen.gap();
    for remark in remarks(timeline, context, &explained, output) {
        screen.indented(0, remark);
    }
}

/// The findings of each code and container, with the one to show first.
fn fold(findings: &[Finding]) -> Vec<Vec<&Finding>> {
    let mut folded: Vec<Vec<&Finding>> = Vec::new();
    for finding in findings {
        match folded.iter_mut().find(|same| (same[0].code, &same[0].container) == (finding.code, &finding.container)) {
            Some(same) => same.push(finding),
            None => folded.push(vec![finding]),
        }
    }
    folded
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
    let times = || repeats.iter().map(|finding| finding.time);
    let [first, latest] =
        [times().min(), times().max()].map(|time| words::ago(time.unwrap_or(finding.time), timeline.as_of));
    if repeats.len() > 1 {
        words::remark(screen, "When", &format!("{} times, first {first} and last {latest}", repeats.len()));
    } else if !finding.active && timeline.pod.deleted.is_none_or(|deleted| finding.time < deleted) {
        words::remark(screen, "When", &latest);
    }
    let is_its =
        |run: &&Run| Some(&run.container) == finding.container.as_ref() && Some(run.attempt) == finding.attempt;
    let run = timeline.runs.iter().find(is_its).filter(|run| !explained.contains(run));
    if let Some(text) = run.and_then(disagreement) {
        words::remark(screen, "Note", text);
    }
    if let Some(logs) = &context.logs {
        logs.draw(screen, finding);
    }
    words::remark(screen, "Fix", &finding.fix);
    run.filter(|run| disagreement(run).is_some())
}

fn disagreement(run: &Run) -> Option<&str> {
    run.reported.as_ref()?.disagreement.as_deref()
}

fn all_clear(screen: &mut Screen, timeline: &Timeline) {
    let pod = &timeline.pod;
    let is_unexplained = |run: &Run| run.trigger == Trigger::Unknown || run.ending == Some(Ending::Lost);
    let (mark, verdict) = if timeline.runs.iter().any(is_unexplained) {
        (Line::of(YELLOW.bold(), "? "), "The evidence does not say why a run ended")
    } else if timeline.gaps.is_empty() {
        (Line::of(GREEN.bold(), "✓ "), if pod.stage.is_some() { "Nothing is wrong" } else { "Nothing went wrong" })
    } else {
        (Line::of(GREEN.bold(), "✓ "), "Nothing wrong was seen")
    };
    screen.hanging(mark, Line::of(BOLD, verdict));
    if let Some(ready) = pod.ready.filter(|_| pod.stage == Some(Stage::Ready)) {
        screen
            .indented(4, Line::plain(format!("ready {} after it was created", (ready - pod.created).max(Span::ZERO))));
    }
    for container in &timeline.containers {
        if let Some(run) = timeline.runs.iter().rfind(|run| run.container == container.name && run.end.is_some()) {
            screen.indented(4, Line::plain(format!("{} {}", run.container, crate::timeline::outcome(run))));
        }
    }
}

/// What else the reader should know, the least often needed last.
fn remarks(timeline: &Timeline, context: &Context, explained: &[&Run], output: Output) -> Vec<Line> {
    let now = timeline.as_of;
    let mut remarks = Vec::new();
    if let Some(incident) = &context.incident {
        remarks.push(Line::of(BOLD, "Not alone: ").text(format!(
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
    remarks.extend(crate::timeline::caveats(timeline, output));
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

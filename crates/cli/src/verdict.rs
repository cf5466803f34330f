//! What `why` and `timeline` both say of a pod.

use podvitals_model::timeline::{Finding, Run};
use podvitals_model::{Ending, Span, Time, Timeline, Trigger};

use super::options::Output;
use super::recency;
use super::screen::{DIM, Line, Screen, YELLOW, words};

/// The first line about a pod that has no current trouble: what it waits for, or how sure it is that all is well.
pub(super) fn untroubled(screen: &mut Screen, timeline: &Timeline, over: &[&Finding], since: Option<Time>) {
    if let Some(wait) = &timeline.waiting {
        return screen.hanging(Line::of(YELLOW.bold(), "… "), words::wait(wait));
    }
    let is_live = timeline.pod.stage.is_some();
    // A pod that is over is answered by how it ended, however long ago that was.
    let since = since.filter(|_| is_live);
    let gap = timeline.assessment.gaps.iter().find(|gap| recency::gap_lasted(gap, since));
    let unexplained = timeline.assessment.unexplained_end.filter(|end| Some(*end) >= since);
    let had_trouble = over.iter().any(|finding| recency::is_trouble(finding));
    let (well, seen) = match (had_trouble, is_live) {
        (true, true) => ("Nothing is wrong now", "No trouble is seen now"),
        (true, false) => ("Nothing went wrong at its end", "No trouble was seen at its end"),
        (false, true) => ("Nothing is wrong", "No trouble was seen"),
        (false, false) => ("Nothing went wrong", "No trouble was seen"),
    };
    let text = match (unexplained, gap) {
        (Some(end), _) => format!("{seen}, but {}", words::unexplained_end(end, timeline.as_of)),
        (None, Some(gap)) => format!("{seen}, but {}", words::gap(gap, timeline.as_of)),
        (None, None) => well.to_owned(),
    };
    words::no_finding(screen, unexplained.is_none() && gap.is_none(), &text);
}

/// How a run ended, as the words that follow its container's name.
pub(super) fn outcome(run: &Run) -> String {
    let code = run.exit_code.map(|code| format!(" {code}")).unwrap_or_default();
    let ending = match run.ending {
        None => return "is running".to_owned(),
        Some(Ending::Exited) => format!("exited{code}"),
        Some(Ending::Signaled) => format!("was ended by {}", run.signal.as_deref().unwrap_or("a signal")),
        Some(Ending::GraceExpired) => "was killed at the end of its grace period".to_owned(),
        Some(Ending::OomKilled) => "was OOM-killed".to_owned(),
        Some(Ending::StartFailed) => return "could not be started".to_owned(),
        Some(Ending::Lost) => return "is gone, and its exit was not recorded".to_owned(),
    };
    let end = run.end.unwrap_or(run.start);
    match (run.trigger, &run.stop) {
        (Trigger::None, _) | (_, None) => format!("{ending} after running for {}", end - run.start),
        (trigger, Some(stop)) => {
            format!("{ending}, {} after it was told to stop ({trigger})", (end - stop.requested).max(Span::ZERO))
        }
    }
}

/// What limits the trust that the timeline deserves.
pub(super) fn caveats(timeline: &Timeline, output: Output) -> Vec<Line> {
    let mut caveats = Vec::new();
    let shown = output.most(2);
    for gap in timeline.gaps.iter().rev().take(shown) {
        caveats.push(Line::of(YELLOW, "Gap: ").text(format!("{}.", words::gap(gap, timeline.as_of))));
    }
    if timeline.gaps.len() > shown {
        caveats.push(Line::of(DIM, format!("-o wide shows all {} gaps.", timeline.gaps.len())));
    }
    for elided in &timeline.elided {
        let endings: Vec<_> = elided.endings.iter().map(|(ending, count)| format!("{count} {ending}")).collect();
        caveats.push(Line::of(
            DIM,
            format!("Older runs of {} are kept only as counts: {}.", elided.container, endings.join(", ")),
        ));
    }
    if timeline.reduced {
        caveats.push(Line::of(DIM, "It ended with no finding, so its minor events are no longer kept."));
    }
    if let Some(offset) = timeline.pod.clock_offset_seconds {
        let side = if offset > Span::ZERO { "ahead of" } else { "behind" };
        let text = format!("the node's clock is {} {side} the hub's. Times here are the node's.", offset.abs());
        caveats.push(Line::of(YELLOW, "Clock: ").text(text));
    }
    caveats
}

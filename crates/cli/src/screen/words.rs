//! How every command says the same things.

use anstyle::Style;
use podvitals_model::observation::{Collector, Gap, GapReason, Workload};
use podvitals_model::timeline::{Finding, Pod, Wait};
use podvitals_model::{Confidence, Severity, Span, Stage, Time};

use super::{BLUE, BOLD, CYAN, DIM, GREEN, Line, MAGENTA, RED, Screen, YELLOW};

const DAY: Span = Span::secs(86_400);
/// What was over within this time is not said to have lasted.
const MOMENT: Span = Span::secs(30);

/// An age in its largest unit, as in `4m`.
pub(crate) fn age(span: Span) -> String {
    match span.as_secs().max(0.0) as u64 {
        seconds @ 0..120 => format!("{seconds}s"),
        seconds @ 120..7200 => format!("{}m", seconds / 60),
        seconds @ 7200..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

pub(crate) fn ago(time: Time, now: Time) -> String {
    format!("{} ago", age(now - time))
}

/// The time of day in UTC.
pub(crate) fn clock(time: Time) -> String {
    jiff::Timestamp::from(time).strftime("%H:%M:%SZ").to_string()
}

/// The date and the time, in UTC.
pub(crate) fn date(time: Time) -> String {
    jiff::Timestamp::from(time).strftime("%Y-%m-%d %H:%M:%SZ").to_string()
}

/// The time of day, with the date if `earliest`, the first time of the same answer, is a day or more ago.
pub(crate) fn dated_clock(time: Time, earliest: Time, now: Time) -> String {
    let date = (now - earliest >= DAY).then(|| jiff::Timestamp::from(time).strftime("%b %d ").to_string());
    date.unwrap_or_default() + &clock(time)
}

/// When a finding was so: `now, for 20m`, `3d ago, for 2h`, or for a moment or the last of several, `3d ago`.
pub(crate) fn when(finding: &Finding, now: Time) -> String {
    let (is_moment, end) = (finding.code.traits().ends_run, finding.lasted_until());
    match finding.active {
        true if is_moment => ago(finding.time, now),
        true => format!("now, for {}", age(now - finding.time)),
        false if finding.count > 1 => ago(end, now),
        false if is_moment => ago(finding.time, now),
        false if end - finding.time < MOMENT => ago(end, now),
        false => format!("{}, for {}", ago(end, now), age(end - finding.time)),
    }
}

/// The same for the latest of `count` findings, as the words that follow "3 times,".
pub(crate) fn latest(finding: &Finding, now: Time) -> String {
    if finding.active && !finding.code.traits().ends_run {
        return format!("this time for {}", age(now - finding.time));
    }
    format!("last {}", when(finding, now))
}

/// The same for any number of them.
pub(crate) fn how_often(count: u32, finding: &Finding, now: Time) -> String {
    if count > 1 { format!("{count} times, {}", latest(finding, now)) } else { when(finding, now) }
}

/// What was blind, and when.
pub(crate) fn gap(gap: &Gap, now: Time) -> String {
    let start = ago(gap.start, now);
    let when = gap.end.map_or(format!("since {start}"), |end| format!("for {}, {start}", end - gap.start));
    match gap.collector.map(evidence_of) {
        None => format!("{} {when}", gap.reason),
        // Lost records leave a gap that has an end.
        Some(what) if gap.end.is_none() || gap.reason == GapReason::NoProbe => {
            format!("{what} were not recorded {when}, as their eBPF hook is not attached")
        }
        Some(what) => format!("{what} were not recorded {when}"),
    }
}

fn evidence_of(collector: Collector) -> &'static str {
    match collector {
        Collector::PodWatch => "changes to the pod",
        Collector::Cluster => "Events and changes to the node",
        Collector::Exec => "program starts",
        Collector::Exit => "process exits",
        Collector::Signal => "signals",
        Collector::Oom => "OOM kills",
        Collector::Throttle => "episodes of CPU throttling",
        Collector::Usage => "memory and CPU samples",
        Collector::Listen => "listening sockets",
        Collector::Calls => "failed system calls",
        Collector::Connect => "failed connections",
        Collector::Dns => "failed DNS lookups",
        Collector::Capability => "denied capabilities",
        Collector::Activity => "the states of threads and sockets",
    }
}

pub(crate) fn unexplained_end(end: Time, now: Time) -> String {
    format!("the evidence does not say why a run ended {}", ago(end, now))
}

/// The line between what is so now and what is over.
pub(crate) fn over_heading(screen: &mut Screen) {
    screen.gap();
    screen.line(Line::of(DIM, "Earlier, and over:"));
}

/// The verdict where no finding gives one. `is_sure` unless trouble may have gone unseen.
pub(crate) fn no_finding(screen: &mut Screen, is_sure: bool, text: &str) {
    let mark = if is_sure { Line::of(GREEN.bold(), "✓ ") } else { Line::of(YELLOW.bold(), "? ") };
    screen.hanging(mark, Line::of(BOLD, text));
}

/// That an answer is of fewer pods than there are.
pub(crate) fn cut_short(pods: usize) -> String {
    format!("this covers only {pods} pods: the live ones, and then the most recently changed")
}

pub(crate) fn count(number: usize, thing: &str) -> String {
    format!("{number} {thing}{}", if number == 1 { "" } else { "s" })
}

/// The first `most` of some names, and how many more there are.
pub(crate) fn some(names: impl IntoIterator<Item = impl ToString>, most: usize) -> String {
    let names: Vec<_> = names.into_iter().map(|name| name.to_string()).collect();
    match names.split_at_checked(most) {
        Some((shown, rest)) if !rest.is_empty() => format!("{} and {} more", shown.join(", "), rest.len()),
        _ => names.join(", "),
    }
}

pub(crate) fn workload(workload: &Workload) -> String {
    format!("{}/{}", workload.kind, workload.name)
}

pub(crate) fn severity_style(severity: Severity) -> Style {
    match severity {
        Severity::Info => CYAN,
        Severity::Warning => YELLOW,
        Severity::Critical => RED,
    }
}

/// A mark that tells trouble from a remark without colour.
pub(crate) fn mark(severity: Severity) -> Line {
    Line::of(severity_style(severity).bold(), if severity == Severity::Info { "· " } else { "✗ " })
}

pub(crate) fn stage_style(stage: Stage) -> Style {
    match stage {
        Stage::Scheduling | Stage::Sandbox | Stage::ImagePull | Stage::Init => BLUE,
        Stage::PostStart | Stage::Starting => CYAN,
        Stage::Ready => GREEN,
        Stage::NotReady => YELLOW,
        Stage::BackOff => RED,
        Stage::Terminating | Stage::PreStop | Stage::Stopping => MAGENTA,
    }
}

/// One word for where a pod is.
pub(crate) fn state(pod: &Pod) -> Line {
    match pod.stage {
        Some(stage) => Line::of(stage_style(stage), stage),
        None if pod.name.is_empty() => Line::of(DIM, "-"),
        None if pod.removed.or(pod.deleted).is_some() => Line::of(DIM, "deleted"),
        None => Line::of(DIM, pod.phase.to_string().to_lowercase()),
    }
}

/// The first line of an answer about a pod.
pub(crate) fn pod_heading(pod: &Pod, now: Time) -> Line {
    let name = if pod.name.is_empty() { pod.uid.as_str() } else { &pod.name };
    let mut line = Line::of(BOLD, format!("{}/{name}", pod.namespace));
    if pod.workload.kind != "Pod" {
        line = line.text(format!("  {}", workload(&pod.workload)));
    }
    line = line.text(format!("  {}  ", pod.node.as_deref().unwrap_or("no node")));
    match (pod.deleted.or(pod.removed), pod.stage) {
        (Some(deleted), None) => line.text(format!("deleted {}", ago(deleted, now))),
        (Some(deleted), Some(_)) => line.join(state(pod)).text(format!(", deleted {}", ago(deleted, now))),
        (None, _) => line.join(state(pod)).text(format!(", {} old", age(now - pod.created))),
    }
}

/// The one line of a pod that is not ready.
pub(crate) fn wait(wait: &Wait) -> Line {
    let container = wait.container.as_ref().map(|name| format!(" of {name}")).unwrap_or_default();
    Line::plain(format!("Waiting {} for {}", age(wait.seconds), wait.on))
        .add(DIM, format!("   {}{container}", wait.stage))
}

/// The same, without the error that an active finding has already quoted.
pub(crate) fn wait_beside(whole: &Wait, findings: &[Finding]) -> Line {
    match whole.on.split_once(": ").filter(|_| explains_wait(findings)) {
        Some((what, _)) => wait(&Wait { on: what.to_owned(), ..whole.clone() }),
        None => wait(whole),
    }
}

pub(crate) fn explains_wait(findings: &[Finding]) -> bool {
    findings.iter().any(|finding| finding.active && finding.severity > Severity::Info)
}

/// A finding's code, and after a slash its cause's.
pub(crate) fn codes(finding: &Finding) -> String {
    finding.cause_code().map_or_else(|| finding.code.to_string(), |cause| format!("{}/{cause}", finding.code))
}

/// A finding's sentence, and its codes.
pub(crate) fn verdict(finding: &Finding) -> Line {
    let style = if finding.severity == Severity::Info { Style::new() } else { BOLD };
    let confidences = [Some(finding.confidence), finding.cause.as_ref().map(|cause| cause.confidence)];
    let inferred = if confidences.contains(&Some(Confidence::Inferred)) { ", inferred" } else { "" };
    Line::of(style, finding.summary.trim_end_matches('.')).add(DIM, format!("   {}{inferred}", codes(finding)))
}

/// At most `most` lines of evidence, the first and the last of them, with their times lined up.
pub(crate) fn evidence(screen: &mut Screen, lines: &[String], most: usize) {
    fn timed(line: &str) -> Option<(&str, &str)> {
        line.trim_start().split_once("  ").filter(|(time, _)| time.starts_with(['+', '-']) && !time.contains(' '))
    }
    let width = lines.iter().filter_map(|line| timed(line)).map(|(time, _)| time.len()).max().unwrap_or(0);
    let left_out = if lines.len() > most { most / 2..lines.len() - most / 2 } else { 0..0 };
    for (index, line) in lines.iter().enumerate() {
        match timed(line) {
            _ if index == left_out.start && !left_out.is_empty() => {
                screen.indented(4, Line::of(DIM, format!("… {} with -o wide", count(left_out.len(), "more line"))));
            }
            _ if left_out.contains(&index) => {}
            Some((time, text)) => screen.hanging(Line::of(DIM, format!("    {time:>width$}  ")), Line::plain(text)),
            None => screen.indented(4, Line::plain(line)),
        }
    }
}

/// A labelled remark below a finding, such as its fix.
pub(crate) fn remark(screen: &mut Screen, label: &str, text: &str) {
    if !text.is_empty() {
        screen.hanging(
            Line::of(if label == "Fix" { GREEN.bold() } else { BOLD }, format!("  {label}: ")),
            Line::plain(text),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_of_one_collector_says_what_was_missing() {
        let (start, now) = (Time::default(), Time::default() + Span::secs(60));
        let said = |end, collector| gap(&Gap { collector, ..Gap::new(start, end, GapReason::RecordsLost) }, now);
        let unattached = "failed DNS lookups were not recorded since 60s ago, as their eBPF hook is not attached";
        assert_eq!(said(None, Some(Collector::Dns)), unattached);
        assert!(said(Some(now), Some(Collector::Exit)).starts_with("process exits were not recorded for"));
        assert!(said(Some(now), None).starts_with("kernel records were lost"));
    }
}

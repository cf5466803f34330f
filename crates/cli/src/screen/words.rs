//! How every command says the same things.

use anstyle::Style;
use podvitals_model::observation::Workload;
use podvitals_model::timeline::{Finding, Pod, Wait};
use podvitals_model::{Confidence, Severity, Span, Stage, Time};

use super::{BLUE, BOLD, CYAN, DIM, GREEN, Line, MAGENTA, RED, Screen, YELLOW};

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

/// A finding's sentence, and its code.
pub(crate) fn verdict(finding: &Finding) -> Line {
    let style = if finding.severity == Severity::Info { Style::new() } else { BOLD };
    let inferred = if finding.confidence == Confidence::Inferred { ", inferred" } else { "" };
    Line::of(style, finding.summary.trim_end_matches('.')).add(DIM, format!("   {}{inferred}", finding.code))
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
                screen.indented(4, Line::of(DIM, format!("… {} more lines with -o wide", left_out.len())));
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

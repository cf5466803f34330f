//! The answer about many pods: one entry for each cause.

use podvitals_model::incident::{Cause, Incident};
use podvitals_model::rollout::RolloutState;
use podvitals_model::timeline::PodSummary;
use podvitals_model::workload::WorkloadReport;
use podvitals_model::{Severity, Stage, Time};

use super::Group;
use super::logs::Logs;
use crate::options::Output;
use crate::screen::{BOLD, DIM, GREEN, Line, RED, Screen, YELLOW, words};

/// How many causes are shown with their evidence and fix.
pub(super) const IN_FULL: usize = 2;

/// What both kinds of answer are drawn from.
struct Trouble<'a> {
    pods: &'a [PodSummary],
    causes: &'a [Cause],
    incidents: &'a [Incident],
    now: Time,
    output: Output,
    /// The pods are of several workloads, so each cause names its own.
    is_mixed: bool,
}

pub(super) fn draw_workload(screen: &mut Screen, report: &WorkloadReport, logs: Option<&Logs>, output: Output) {
    let WorkloadReport { pods, causes, incidents, as_of: now, .. } = report;
    let live = pods.iter().filter(|summary| summary.pod.stage.is_some()).count();
    let ready = pods.iter().filter(|summary| summary.pod.stage == Some(Stage::Ready)).count();
    let past = if pods.len() > live { format!(", {} over", pods.len() - live) } else { String::new() };
    let heading = Line::of(BOLD, words::workload(&report.workload)).text(format!("  {}  ", report.namespace));
    let present =
        if live > 0 { format!("{ready} of {} ready", words::count(live, "pod")) } else { "no live pod".into() };
    screen.indented(0, heading.text(present + &past));
    screen.gap();
    for finding in report.findings.iter().take(output.most(1)) {
        screen.hanging(words::mark(finding.severity), words::verdict(finding));
        words::evidence(screen, &finding.evidence, output.most(6));
        words::remark(screen, "Fix", &finding.fix);
        screen.gap();
    }
    let trouble = Trouble { pods, causes, incidents, now: *now, output, is_mixed: false };
    if report.findings.is_empty() {
        trouble.draw_all_clear(screen);
    }
    trouble.draw(screen, logs);
    if report.partial {
        screen.line(Line::of(DIM, "It has more pods: these are the most recently changed."));
    }
    if let Some(rollout) =
        report.rollouts.first().filter(|r| r.state == RolloutState::InProgress && r.previous.is_some())
    {
        screen.gap();
        let text = format!(
            "Revision {} has been rolling out for {}: see `rollout`.",
            rollout.revision,
            words::age(rollout.seconds)
        );
        screen.indented(0, Line::plain(text));
    }
}

pub(super) fn draw_group(screen: &mut Screen, group: &Group, logs: Option<&Logs>, now: Time, output: Output) {
    let trouble =
        Trouble { pods: &group.pods, causes: &group.causes, incidents: &group.incidents, now, output, is_mixed: true };
    trouble.draw_all_clear(screen);
    trouble.draw(screen, logs);
}

impl Trouble<'_> {
    fn draw_all_clear(&self, screen: &mut Screen) {
        let is_well = self.causes.iter().all(|cause| cause.finding.severity == Severity::Info);
        if is_well && self.pods.iter().all(|summary| summary.waiting.is_none()) {
            screen.hanging(Line::of(GREEN.bold(), "✓ "), Line::of(BOLD, "Nothing is wrong"));
        }
    }

    fn draw(&self, screen: &mut Screen, logs: Option<&Logs>) {
        self.draw_incidents(screen);
        screen.gap();
        let shown = self.output.most(8);
        for (index, cause) in self.causes.iter().enumerate().take(shown) {
            let in_full = self.output == Output::Wide || (index < IN_FULL && cause.finding.severity > Severity::Info);
            self.draw_cause(screen, cause, in_full, logs.filter(|_| index == 0));
        }
        if self.causes.len() > shown {
            screen.line(Line::of(DIM, format!("  and {} more with -o wide", self.causes.len() - shown)));
        }
        screen.gap();
        self.draw_waits(screen);
    }

    /// The latest incident of each kind.
    fn draw_incidents(&self, screen: &mut Screen) {
        let mut kinds = Vec::new();
        for incident in self.incidents {
            let kind = (incident.code, &incident.workload);
            if self.output == Output::Wide || (kinds.len() < 3 && !kinds.contains(&kind)) {
                let when = format!("One incident, {}: ", words::ago(incident.start, self.now));
                screen.hanging(Line::of(RED.bold(), "! "), Line::of(BOLD, when).text(&incident.summary));
                kinds.push(kind);
            }
        }
    }

    fn draw_cause(&self, screen: &mut Screen, cause: &Cause, in_full: bool, logs: Option<&Logs>) {
        let finding = &cause.finding;
        let mut who = words::count(cause.pods.len(), "pod");
        if self.is_mixed {
            who = match &cause.pods[..] {
                [only] if !only.name.is_empty() => format!("{}/{}", only.namespace, only.name),
                [_] => format!("{} in {}", words::workload(&cause.workload), cause.namespace),
                _ => format!("{who} of {} in {}", words::workload(&cause.workload), cause.namespace),
            };
        }
        screen.hanging(words::mark(finding.severity), Line::plain(format!("{who}: ")).join(words::verdict(finding)));
        if in_full {
            words::evidence(screen, &finding.evidence, self.output.most(6));
            let latest = words::ago(finding.time, self.now);
            let when = if cause.count > 1 { format!("{} times, last {latest}", cause.count) } else { latest };
            if !self.is_mixed || cause.pods.len() > 1 {
                words::remark(
                    screen,
                    "Pods",
                    &words::some(cause.pods.iter().map(|pod| &pod.name), self.output.most(3)),
                );
            }
            words::remark(screen, "When", &when);
            if let Some(logs) = logs {
                logs.draw(screen, finding);
            }
            words::remark(screen, "Fix", &finding.fix);
            screen.gap();
        }
    }

    /// One line for all the pods that wait for the same thing with no finding to say why, with the longest wait.
    fn draw_waits(&self, screen: &mut Screen) {
        let unexplained = self.pods.iter().filter(|summary| !words::explains_wait(&summary.findings));
        let mut waits: Vec<_> =
            unexplained.filter_map(|summary| Some((summary.waiting.as_ref()?, &summary.pod.name))).collect();
        waits.sort_by_key(|(wait, name)| (wait.stage, &wait.on, wait.since, *name));
        let groups: Vec<_> = waits.chunk_by(|(a, _), (b, _)| (a.stage, &a.on) == (b.stage, &b.on)).collect();
        let shown = self.output.most(4);
        for group in groups.iter().take(shown) {
            let names = words::some(group.iter().map(|(_, name)| name), self.output.most(1));
            screen.hanging(
                Line::of(YELLOW.bold(), "… "),
                Line::plain(format!("{names}: ")).join(words::wait(group[0].0)),
            );
        }
        if groups.len() > shown {
            screen.line(Line::of(DIM, format!("  and {} more waits with -o wide", groups.len() - shown)));
        }
    }
}

//! The answer about many pods: one entry for each cause.

use std::collections::{BTreeMap, BTreeSet};

use podvitals_model::incident::{Cause, Incident};
use podvitals_model::rollout::RolloutState;
use podvitals_model::timeline::{Assessment, Finding, PodSummary};
use podvitals_model::workload::WorkloadReport;
use podvitals_model::{PodUid, Stage, Time};
use serde::Serialize;

use super::logs::Logs;
use super::patch;
use crate::changes;
use crate::options::Output;
use crate::recency::{self, Standing};
use crate::screen::{BOLD, DIM, Line, RED, Screen, YELLOW, words};

/// How many causes are shown with their evidence and fix.
const IN_FULL: usize = 2;

/// The answer about a node, a namespace or a selector.
#[derive(Serialize)]
pub(super) struct Group {
    pub(super) pods: Vec<PodSummary>,
    pub(super) causes: Vec<Cause>,
    pub(super) incidents: Vec<Incident>,
}

/// What both kinds of answer are drawn from.
struct Trouble<'a> {
    pods: &'a [PodSummary],
    /// Those of the workload itself, which belong to no pod.
    findings: &'a [Finding],
    /// As [`sort`] leaves them.
    causes: &'a [Cause],
    incidents: &'a [Incident],
    now: Time,
    output: Output,
    /// The pods are of several workloads, so each cause names its own.
    is_mixed: bool,
}

/// How many more causes fit the screen.
struct ScreenSpace {
    in_full: usize,
    lines: usize,
}

/// Those of the sorted causes that are shown in full.
pub(super) fn in_full(causes: &mut [Cause], output: Output) -> impl Iterator<Item = &mut Cause> {
    let shown = causes.iter_mut().filter(move |cause| output == Output::Wide || recency::is_trouble(&cause.finding));
    shown.take(output.most(IN_FULL))
}

/// Puts what is current first, and then what is over, the latest first. In each, what took other pods down leads.
pub(super) fn sort(causes: &mut [Cause], pods: &[PodSummary]) {
    let now = current_findings(pods);
    let origins = pods.iter().flat_map(|summary| &summary.findings).filter_map(|finding| finding.origin.as_ref());
    let origins: BTreeSet<_> =
        origins.filter_map(|origin| Some((&origin.namespace, origin.workload.as_ref()?, origin.code?))).collect();
    causes.sort_by_cached_key(|cause| {
        let follows = cause.finding.origin.is_some()
            || !origins.contains(&(&cause.namespace, &cause.workload, cause.finding.code));
        match is_now(cause, &now) {
            true => (false, follows, None, !recency::is_trouble(&cause.finding)),
            false => (true, follows, Some(recency::order_of_past(&cause.finding)), false),
        }
    });
}

/// The current findings, by their pods' UIDs and their IDs.
type CurrentFindings<'a> = BTreeMap<(&'a PodUid, &'a str), &'a Finding>;

fn current_findings(pods: &[PodSummary]) -> CurrentFindings<'_> {
    let all = pods.iter().flat_map(|summary| summary.findings.iter().map(move |finding| (summary, finding)));
    let now = all.filter(|(summary, finding)| recency::is_now(summary, finding));
    now.map(|(summary, finding)| ((&summary.pod.uid, finding.id.as_str()), finding)).collect()
}

fn is_now(cause: &Cause, now: &CurrentFindings) -> bool {
    cause.finding.active || cause.pods.first().is_some_and(|pod| now.contains_key(&(&pod.uid, &cause.finding.id)))
}

pub(super) fn draw_workload(screen: &mut Screen, report: &WorkloadReport, logs: &Logs, output: Output) {
    let WorkloadReport { pods, causes, incidents, as_of: now, .. } = report;
    let live = pods.iter().filter(|summary| summary.pod.stage.is_some()).count();
    let ready = pods.iter().filter(|summary| summary.pod.stage == Some(Stage::Ready)).count();
    let past = if pods.len() > live { format!(", {} over", pods.len() - live) } else { String::new() };
    let heading = Line::of(BOLD, words::workload(&report.workload)).text(format!("  {}  ", report.namespace));
    let present =
        if live > 0 { format!("{ready} of {} ready", words::count(live, "pod")) } else { "no live pod".into() };
    screen.indented(0, heading.text(present + &past));
    screen.gap();
    Trouble { pods, findings: &report.findings, causes, incidents, now: *now, output, is_mixed: false }
        .draw(screen, logs);
    changes::draw_regression(screen, report, output);
    if report.partial {
        screen.gap();
        screen.indented(0, Line::of(DIM, format!("Cut short: {}.", words::cut_short(pods.len()))));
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

pub(super) fn draw_group(screen: &mut Screen, group: &Group, logs: &Logs, now: Time, output: Output) {
    let Group { pods, causes, incidents } = group;
    Trouble { pods, findings: &[], causes, incidents, now, output, is_mixed: true }.draw(screen, logs);
}

impl Trouble<'_> {
    fn draw(&self, screen: &mut Screen, logs: &Logs) {
        let current_findings = current_findings(self.pods);
        let (causes_now, causes_over) =
            self.causes.split_at(self.causes.partition_point(|cause| is_now(cause, &current_findings)));
        let (own_now, own_over): (Vec<_>, Vec<_>) = self.findings.iter().partition(|finding| finding.active);
        let (incidents_now, incidents_over): (Vec<_>, Vec<_>) = self.incidents.iter().partition(|incident| {
            let is_its = |finding: &Finding| {
                let is_client = finding.origin.is_some() && incident.origin.is_some();
                (finding.code == incident.code || is_client) && finding.time <= incident.end
            };
            incident.pods.iter().any(|pod| {
                let of_pod = current_findings.range((&pod.uid, "")..).take_while(|((uid, _), _)| **uid == pod.uid);
                of_pod.map(|(_, finding)| *finding).any(is_its)
            })
        });
        let has_trouble = |own: &[&Finding], causes: &[Cause]| {
            own.iter().copied().chain(causes.iter().map(|cause| &cause.finding)).any(recency::is_trouble)
        };
        let had_trouble = has_trouble(&own_over, causes_over);
        let is_well = !has_trouble(&own_now, causes_now) && self.pods.iter().all(|summary| summary.waiting.is_none());
        // A workload that is gone or finished is answered by how it ended.
        let has_ended = is_well && !self.is_mixed && self.pods.iter().all(|summary| summary.pod.stage.is_none());
        if is_well && !(has_ended && had_trouble) {
            self.draw_all_clear(screen, had_trouble);
            screen.gap();
        }
        let mut room = ScreenSpace { in_full: IN_FULL, lines: self.output.most(8) };
        self.draw_part(screen, &own_now, &incidents_now, causes_now, &mut room, logs);
        screen.gap();
        self.draw_waits(screen);
        if !has_ended && (!own_over.is_empty() || !causes_over.is_empty()) {
            words::over_heading(screen);
        }
        self.draw_part(screen, &own_over, &incidents_over, causes_over, &mut room, logs);
        screen.gap();
        self.draw_doubts(screen);
    }

    fn draw_all_clear(&self, screen: &mut Screen, had_trouble: bool) {
        let in_doubt = self.pods.iter().filter(|summary| recency::is_in_doubt(summary)).count();
        let text = match (in_doubt, had_trouble) {
            (0, false) => "Nothing is wrong".to_owned(),
            (0, true) if self.is_mixed => "No live pod is in trouble now".to_owned(),
            (0, true) => "Nothing is wrong now".to_owned(),
            (_, false) => {
                format!("No trouble was seen, but some may have been missed in {}", words::count(in_doubt, "pod"))
            }
            (_, true) => {
                format!("No trouble is seen now, but some may have been missed in {}", words::count(in_doubt, "pod"))
            }
        };
        words::no_finding(screen, in_doubt == 0, &text);
    }

    /// What is so now, or what is over.
    fn draw_part(
        &self,
        screen: &mut Screen,
        own: &[&Finding],
        incidents: &[&Incident],
        causes: &[Cause],
        room: &mut ScreenSpace,
        logs: &Logs,
    ) {
        for finding in own.iter().take(self.output.most(IN_FULL)) {
            screen.hanging(words::mark(finding.severity), words::verdict(finding));
            words::evidence(screen, &finding.evidence, self.output.most(6));
            words::remark(screen, "When", &words::how_often(finding.count, finding, self.now));
            words::remark(screen, "Fix", &finding.fix);
            screen.gap();
        }
        self.draw_incidents(screen, incidents);
        let (shown, rest) = causes.split_at(causes.len().min(room.lines));
        for cause in shown {
            let in_full = self.output == Output::Wide || (room.in_full > 0 && recency::is_trouble(&cause.finding));
            self.draw_cause(screen, cause, in_full, logs);
            room.in_full = room.in_full.saturating_sub(in_full.into());
        }
        room.lines -= shown.len();
        if !rest.is_empty() {
            screen.line(Line::of(DIM, format!("  {} more with -o wide", rest.len())));
        }
    }

    /// The latest incident of each kind.
    fn draw_incidents(&self, screen: &mut Screen, incidents: &[&Incident]) {
        let mut kinds = Vec::new();
        for incident in incidents {
            let kind = (incident.code, &incident.workload, &incident.origin);
            if self.output == Output::Wide || (kinds.len() < 3 && !kinds.contains(&kind)) {
                let when = format!("One incident, {}: ", words::ago(incident.start, self.now));
                screen.hanging(Line::of(RED.bold(), "! "), Line::of(BOLD, when).text(&incident.summary));
                kinds.push(kind);
            }
        }
        if !kinds.is_empty() {
            screen.gap();
        }
    }

    /// One line for all the pods that had the same gap, or an end that nothing explains, the latest first.
    fn draw_doubts(&self, screen: &mut Screen) {
        let mut doubts = BTreeMap::<_, Vec<_>>::new();
        for PodSummary { pod, assessment: Assessment { gaps, unexplained_end, .. }, .. } in self.pods {
            let gaps = gaps.iter().map(|gap| (gap.end.unwrap_or(Time::MAX), words::gap(gap, self.now)));
            let end = unexplained_end.map(|end| (end, words::unexplained_end(end, self.now)));
            gaps.chain(end).for_each(|doubt| doubts.entry(doubt).or_default().push(&pod.name));
        }
        let shown = self.output.most(3);
        for ((_, text), names) in doubts.iter().rev().take(shown) {
            let names = words::some(names, self.output.most(1));
            screen.hanging(Line::of(YELLOW.bold(), "? "), Line::plain(format!("{names}: {text}")));
        }
        if doubts.len() > shown {
            screen.line(Line::of(DIM, format!("  {} more gaps with -o wide", doubts.len() - shown)));
        }
    }

    fn draw_cause(&self, screen: &mut Screen, cause: &Cause, in_full: bool, logs: &Logs) {
        let finding = &cause.finding;
        let mut who = words::count(cause.pods.len(), "pod");
        if self.is_mixed {
            who = match &cause.pods[..] {
                [only] if !only.name.is_empty() => format!("{}/{}", only.namespace, only.name),
                [_] => format!("{} in {}", words::workload(&cause.workload), cause.namespace),
                _ => format!("{who} of {} in {}", words::workload(&cause.workload), cause.namespace),
            };
        }
        let when = words::how_often(cause.count, finding, self.now);
        let line = Line::plain(format!("{who}: ")).join(words::verdict(finding));
        let line = if in_full || finding.active { line } else { line.text(format!("   {when}")) };
        screen.hanging(words::mark(finding.severity), line);
        if in_full {
            words::evidence(screen, &finding.evidence, self.output.most(6));
            if !self.is_mixed || cause.pods.len() > 1 {
                words::remark(
                    screen,
                    "Pods",
                    &words::some(cause.pods.iter().map(|pod| &pod.name), self.output.most(3)),
                );
            }
            words::remark(screen, "When", &when);
            if let Some(pod) = cause.pods.first() {
                logs.draw(screen, &pod.uid, finding);
            }
            words::remark(screen, "Fix", &finding.fix);
            self.draw_patch_hint(screen, cause);
            screen.gap();
        }
    }

    fn draw_patch_hint(&self, screen: &mut Screen, cause: &Cause) {
        let is_its = |summary: &&PodSummary| {
            (&summary.pod.namespace, &summary.pod.workload) == (&cause.namespace, &cause.workload)
        };
        let fixed = || patch::fixed(self.pods.iter().filter(is_its));
        if cause.finding.patch.is_some() && fixed().iter().any(|fixed| fixed.kind() == cause.finding.kind()) {
            let target =
                self.is_mixed.then(|| format!("why -n {} {} ", cause.namespace, words::workload(&cause.workload)));
            patch::draw_hint(screen, &target.unwrap_or_default());
        }
    }

    /// One line for all the pods that wait for the same thing with no finding to say why, with the longest wait.
    fn draw_waits(&self, screen: &mut Screen) {
        let unexplained = self.pods.iter().filter(|summary| recency::standing(summary).0 == Standing::Waiting);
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

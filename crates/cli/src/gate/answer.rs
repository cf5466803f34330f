//! The gate's verdict, with the finding and the change behind it.

use anyhow::Result;
use podvitals_analysis::rollout::predecessor;
use podvitals_model::change::Regression;
use podvitals_model::observation::{Revision, Workload};
use podvitals_model::rollout::Rollout;
use podvitals_model::timeline::Finding;
use podvitals_model::workload::WorkloadReport;
use podvitals_model::{Name, Timeline};
use serde::Serialize;

use super::release::Release;
use crate::exit::Exit;
use crate::options::Output;
use crate::screen::{BOLD, DIM, GREEN, Line, RED, Screen, YELLOW, words};
use crate::source::Source;
use crate::{changes, comparison};

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Verdict {
    Passed,
    Failed,
    TimedOut,
    Superseded,
    /// It could not be seen, or without `--wait`, it is not over.
    Unknown,
}

impl Verdict {
    fn is_bad(self) -> bool {
        self.exit() == Exit::Unhealthy
    }

    fn exit(self) -> Exit {
        match self {
            Self::Passed => Exit::Answered,
            Self::Failed | Self::TimedOut => Exit::Unhealthy,
            Self::Superseded | Self::Unknown => Exit::Failed,
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Answer<'a> {
    verdict: Verdict,
    summary: &'a str,
    namespace: &'a str,
    workload: &'a Workload,
    revision: Option<&'a Revision>,
    /// The one that has the finding.
    pod: Option<&'a Name>,
    finding: Option<&'a Finding>,
    regression: Option<&'a Regression>,
    rollout: Option<&'a Rollout>,
    compared: Option<&'a Rollout>,
}

pub(super) async fn print(
    source: &Source,
    mut release: Release,
    (verdict, summary): (Verdict, String),
    output: Output,
) -> Result<Exit> {
    let is_bad = verdict.is_bad();
    let (uid, mut finding) = release.suspect.take().filter(|_| is_bad).unzip();
    let timeline = match uid.flatten() {
        Some(uid) => source.timeline(&uid).await.ok().flatten(),
        None => None,
    };
    // Only the answer about one pod has the evidence. A pipeline's log has more readers than the pod's, so it gets no
    // last words.
    if let Some((Timeline { findings, .. }, finding)) = timeline.as_ref().zip(finding.as_mut())
        && let Some(whole) = findings.iter().find(|whole| whole.id == finding.id)
    {
        *finding = Finding { last_words: Vec::new(), ..whole.clone() };
    }
    changes::add_nearest(source, finding.iter_mut().map(|it| (release.namespace.as_str(), it))).await;
    let hash = release.revision.as_ref().map(|revision| &revision.hash);
    if let Some(report) = &mut release.report {
        report.regression.take_if(|it| !is_bad || it.revision.as_ref().map(|revision| &revision.hash) != hash);
        changes::complete(source, report).await;
    }
    let report = release.report.as_ref();
    let rollouts = report.and_then(|report| report.rollouts.split_first());
    let rollouts = rollouts.filter(|(latest, _)| Some(&latest.revision) == hash);
    let answer = Answer {
        verdict,
        summary: &summary,
        namespace: &release.namespace,
        workload: &release.workload,
        revision: release.revision.as_ref(),
        pod: timeline.as_ref().map(|timeline| &timeline.pod.name),
        finding: finding.as_ref(),
        regression: report.and_then(|report| report.regression.as_ref()),
        rollout: rollouts.map(|(latest, _)| latest),
        compared: rollouts.and_then(|(latest, earlier)| predecessor(latest, earlier)),
    };
    let printed = output.print(&answer, |screen| draw(screen, &answer, report, output));
    // A closed pipe must not turn a failure into exit 0.
    if verdict == Verdict::Passed { printed.map(|()| Exit::Answered) } else { Ok(verdict.exit()) }
}

fn draw(screen: &mut Screen, answer: &Answer, report: Option<&WorkloadReport>, output: Output) {
    let revision = answer.revision.map(|new| match new.number {
        Some(number) => format!("  revision {number} ({})", new.hash),
        None => format!("  revision {}", new.hash),
    });
    let place = format!("  {}{}", answer.namespace, revision.unwrap_or_default());
    screen.indented(0, Line::of(BOLD, words::workload(answer.workload)).text(place));
    screen.gap();
    let mark = match answer.verdict {
        Verdict::Passed => Line::of(GREEN.bold(), "✓ "),
        Verdict::Failed | Verdict::TimedOut => Line::of(RED.bold(), "✗ "),
        Verdict::Superseded | Verdict::Unknown => Line::of(YELLOW.bold(), "? "),
    };
    screen.hanging(mark, Line::of(BOLD, answer.summary));
    if let Some(finding) = answer.finding {
        screen.gap();
        screen.hanging(words::mark(finding.severity), words::verdict(finding));
        words::evidence(screen, &finding.evidence, output.most(8));
        words::remark(screen, "Fix", &finding.fix);
        if let Some(pod) = answer.pod.filter(|_| finding.code.traits().wants_logs) {
            screen.indented(2, Line::of(DIM, format!("`why -n {} {pod}` says more.", answer.namespace)));
        }
    }
    match (report.filter(|_| answer.regression.is_some()), answer.rollout) {
        (Some(report), _) => changes::draw_regression(screen, report, output),
        (None, Some(rollout)) => changes::draw_rollout(screen, rollout, output),
        (None, None) => {}
    }
    if let Some((rollout, compared)) = answer.rollout.zip(answer.compared).filter(|_| !answer.verdict.is_bad()) {
        comparison::draw(screen, rollout, compared);
    }
}

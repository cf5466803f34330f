//! Changes on the screen.

use podvitals_model::change::{Regression, Rollback};
use podvitals_model::rollout::Rollout;
use podvitals_model::workload::WorkloadReport;

use crate::options::Output;
use crate::screen::{BOLD, DIM, GREEN, Line, RED, Screen, YELLOW, words};

/// What changed since it last worked, and whether a rollback will help.
pub(crate) fn regression(screen: &mut Screen, report: &WorkloadReport, output: Output) {
    let Some(regression) = report.regression.as_ref().filter(|it| !it.summary.is_empty()) else { return };
    screen.gap();
    screen.hanging(Line::of(BOLD, "Changed: "), Line::plain(format!("{}.", regression.summary)));
    words::evidence(screen, &regression.evidence, output.most(10));
    if !regression.rollback_summary.is_empty() {
        let style = match regression.rollback {
            Rollback::Helps => GREEN,
            Rollback::WillNotHelp => RED,
            Rollback::Unknown => YELLOW,
        };
        screen.indented(0, Line::of(style.bold(), &regression.rollback_summary));
    }
    if let Some(command) = undo(report, regression) {
        screen.line(Line::plain(format!("    {command}")));
        if report.workload.kind == "StatefulSet" {
            screen.indented(4, Line::of(DIM, "Then delete the failing pods: a StatefulSet may wait for them forever."));
        }
    }
    screen.gap();
}

fn undo(report: &WorkloadReport, regression: &Regression) -> Option<String> {
    let number = regression.baseline.as_ref().filter(|_| regression.rollback == Rollback::Helps)?.revision.number?;
    let target = format!("{}/{}", report.workload.kind.to_lowercase(), report.workload.name);
    let (target, namespace) = (shlex::try_quote(&target).ok()?, shlex::try_quote(&report.namespace).ok()?);
    Some(format!("kubectl rollout undo {target} -n {namespace} --to-revision={number}"))
}

/// What one rollout changed.
pub(crate) fn rollout(screen: &mut Screen, rollout: &Rollout, output: Output) {
    let mut lines: Vec<_> = rollout.changes.iter().map(|change| change.summary.clone()).collect();
    lines.extend(rollout.change_cause.iter().map(|cause| format!("Change cause: {cause}")));
    if lines.is_empty() {
        return;
    }
    screen.gap();
    let doubt = if rollout.changes_complete { "" } else { " (more may have: not every field could be compared)" };
    screen.indented(0, Line::of(BOLD, "Changed:").add(DIM, doubt));
    words::evidence(screen, &lines, output.most(10));
    screen.gap();
}

//! Adds to a report what the plugin has read with the caller's own rights.

use podvitals_model::change::{ConfigChange, ConfigKind, ConfigState, Regression};
use podvitals_model::template::History;
use podvitals_model::workload::WorkloadReport;
use podvitals_model::{Name, Span, Time};

use super::regression::unseen_baseline;
use super::rollback;
use crate::render;

/// With no pod on record that worked, a change this long before the failure is told.
const RECENT: Span = Span::secs(24 * 3600);
/// Between the API server's clock and a node's.
const SLACK: Span = Span::secs(2);

/// A ConfigMap or a Secret of the failing pods.
pub struct ConfigRead {
    /// Which of the two.
    pub kind: ConfigKind,
    /// Its name.
    pub name: Name,
    /// The baseline names it too, or may.
    pub is_shared: bool,
    /// When it was created and when its data was last written, or why that is not known.
    pub times: Result<(Time, Time), ConfigState>,
    /// Its last write that may have been of its data, or only of a label that names the release.
    pub touched: Option<Time>,
}

/// Compares whole templates wherever the cluster still has both, and gives revisions the numbers that they have now.
pub fn add_history(report: &mut WorkloadReport, history: &History) {
    let revision = |hash: &Name| history.compare(Some(hash)).map(|revisions| revisions.own);
    let changes = |from: &Name, to: &Name| {
        Some(render::change::changes(history.get(to)?.template.since(&history.get(from)?.template)))
    };
    for rollout in &mut report.rollouts {
        if let Some(known) = revision(&rollout.revision) {
            (rollout.number, rollout.change_cause) = (known.number, known.change_cause);
        }
        if let Some(whole) = rollout.previous.as_ref().and_then(|previous| changes(previous, &rollout.revision)) {
            (rollout.changes, rollout.changes_complete) = whole;
        }
    }
    // A refusal stays active for a while after its revision was rolled back.
    let latest = history.all().next().map(|known| &known.revision.hash);
    report.regression.take_if(|it| it.pod.is_none() && it.revision.as_ref().map(|own| &own.hash) != latest);

    let Some(regression) = &mut report.regression else { return };
    let Some(answer) = regression.revision.as_ref().and_then(|own| history.compare(Some(&own.hash))) else { return };
    let has_pods = |hash: &Name| report.pods.iter().any(|summary| summary.pod.revision.as_ref() == Some(hash));
    regression.baseline = regression.baseline.take().or_else(|| unseen_baseline(&answer, has_pods));
    if let Some(baseline) = &mut regression.baseline {
        // With no number, no command is offered for a revision that the cluster has dropped.
        baseline.revision.number = history.get(&baseline.revision.hash).and_then(|known| known.revision.number);
        if let Some(whole) = changes(&baseline.revision.hash, &answer.own.hash) {
            (regression.changes, regression.changes_complete) = whole;
        }
    }
    regression.revision = Some(answer.own);
    rollback::conclude(regression, report.as_of);
}

/// Keeps those that changed since a pod last started and worked.
pub fn add_config(regression: &mut Regression, reads: Vec<ConfigRead>, now: Time) {
    let (last_good, since) = (regression.last_good_start, regression.since);
    let has_worked = regression.worked_seconds.is_some();
    let change = |ConfigRead { kind, name, is_shared, times, touched }| {
        // One that only the new template names is a change of that template.
        if !is_shared && !has_worked {
            return None;
        }
        let (state, time) = match times {
            Err(ConfigState::Missing) if last_good.is_none() => return None,
            Err(state) => (state, None),
            Ok((created, written)) => {
                let is_change =
                    |time: Time| last_good.map_or(time > created && since - time < RECENT, |good| time > good);
                match is_change(written) {
                    true if written > since + SLACK => (ConfigState::ChangedLater, Some(written)),
                    true => (ConfigState::Changed, Some(written)),
                    false => (ConfigState::Touched, Some(touched.filter(|time| is_change(*time))?)),
                }
            }
        };
        Some(ConfigChange { kind, name, state, time })
    };
    regression.config = Some(reads.into_iter().filter_map(change).collect());
    rollback::conclude(regression, now);
}

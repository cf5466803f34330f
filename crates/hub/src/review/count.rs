//! Which findings the hub counts, each once.

use std::collections::BTreeMap;

use podvitals_analysis::{Ledger, Settled};
use podvitals_model::{Severity, Time, Timeline};
use podvitals_telemetry::metrics::Role;

/// The ids of the hub's findings that the ledger has just settled. `counted` is that ledger as it is stored.
///
/// One from before `since` may have been counted by a hub whose store was lost, so it is not counted again.
pub(super) fn settle(counted: &mut BTreeMap<String, Severity>, timeline: &Timeline, since: Time) -> Vec<String> {
    const REMEMBERED: usize = 256;

    let mut ids = Vec::new();
    for settled in Ledger::with_findings(&*counted).advance(timeline) {
        if let Settled::Finding(finding) = settled
            && Role::Hub.owns(finding)
            && finding.time >= since
        {
            counted.insert(finding.id.clone(), finding.severity);
            ids.push(finding.id.clone());
        }
    }
    if counted.len() > REMEMBERED {
        counted.retain(|id, _| timeline.findings.iter().any(|finding| finding.id == *id));
    }
    ids
}

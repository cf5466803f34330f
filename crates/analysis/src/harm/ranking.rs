//! The most harmed workloads, and the sums of their groups.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use podvitals_model::fleet::{FleetReport, GroupHarm, Harm, WorkloadHarm};
use podvitals_model::{Name, Span};

use super::tally::scored;

/// Less than this is the noise of statuses that come a moment apart.
const LEAST_HARM: Span = Span::secs(1);
/// Further values of a label are summed up with the workloads that lack it.
const MOST_GROUPS: usize = 10_000;

/// Keeps the worst of any number of workloads, each with an `Extra` of the caller's.
pub struct Ranking<Extra> {
    limit: usize,
    worst: Vec<(WorkloadHarm, Extra)>,
    groups: BTreeMap<Option<Name>, (u32, Harm)>,
}

impl<Extra> Ranking<Extra> {
    /// For the `limit` worst.
    pub fn new(limit: usize) -> Self {
        Self { limit, worst: Vec::new(), groups: BTreeMap::new() }
    }

    /// Whether this much is worth a place.
    pub fn admits(&self, harm: &Harm) -> bool {
        harm.score_seconds >= LEAST_HARM
    }

    /// Adds a workload that it admits.
    pub fn add(&mut self, item: WorkloadHarm, extra: Extra) {
        let has_room = self.groups.len() < MOST_GROUPS || self.groups.contains_key(&item.group);
        let (workloads, harm) = self.groups.entry(item.group.clone().filter(|_| has_room)).or_default();
        (*workloads, *harm) = (workloads.saturating_add(1), *harm + item.harm);
        self.worst.push((item, extra));
        if self.worst.len() > 2 * self.limit {
            self.cut();
        }
    }

    /// The report, without what only the caller knows, and the extras of its items.
    pub fn finish(mut self) -> (FleetReport, Vec<Extra>) {
        self.cut();
        let groups = self.groups.into_iter();
        let mut groups: Vec<_> =
            groups.map(|(name, (harmed_workloads, harm))| GroupHarm { name, harmed_workloads, harm }).collect();
        groups.sort_by_key(|group| Reverse(group.harm.score_seconds));
        let harmed_workloads = groups.iter().map(|group| group.harmed_workloads).fold(0, u32::saturating_add);
        let total = groups.iter().fold(Harm::default(), |sum, group| sum + group.harm);
        let (items, extras) = self.worst.into_iter().unzip();
        (FleetReport { harmed_workloads, total, groups, items, ..FleetReport::default() }, extras)
    }

    fn cut(&mut self) {
        self.worst.sort_by_key(|(item, _)| Reverse(item.harm.score_seconds));
        self.worst.truncate(self.limit);
    }
}

/// One report from those of several agents. None of them knows how many pods were ready on the other nodes.
pub fn merge(reports: Vec<FleetReport>, limit: usize) -> FleetReport {
    let (mut whole, mut parts) = (FleetReport::default(), BTreeMap::<_, Vec<WorkloadHarm>>::new());
    for report in reports {
        (whole.since, whole.as_of, whole.group_by) = (report.since, whole.as_of.max(report.as_of), report.group_by);
        whole.workloads = whole.workloads.max(report.workloads);
        whole.uncounted_pods = whole.uncounted_pods.saturating_add(report.uncounted_pods);
        for item in report.items {
            parts.entry((item.namespace.clone(), item.workload.clone())).or_default().push(item);
        }
    }
    let mut ranking = Ranking::new(limit);
    for mut parts in parts.into_values() {
        parts.sort_by_key(|part| (part.finding.is_some(), part.harm.score_seconds));
        let Some(mut item) = parts.pop() else { continue };
        for part in parts {
            let too_few_ready_seconds = item.harm.too_few_ready_seconds.max(part.harm.too_few_ready_seconds);
            item.harm = Harm { too_few_ready_seconds, ..item.harm + part.harm };
            item.pods = item.pods.saturating_add(part.pods);
            if let Some((main, other)) = item.finding.as_mut().zip(part.finding).filter(|(a, b)| a.kind() == b.kind()) {
                main.count = main.count.saturating_add(other.count);
            }
        }
        item.harm = scored(Harm { none_ready_seconds: Span::ZERO, estimated: true, ..item.harm });
        ranking.add(item, ());
    }
    let (FleetReport { harmed_workloads, total, groups, items, .. }, _) = ranking.finish();
    FleetReport { workloads: whole.workloads.max(harmed_workloads), harmed_workloads, total, groups, items, ..whole }
}

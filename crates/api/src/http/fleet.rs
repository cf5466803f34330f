//! The report on many workloads. It reads the index, and derives only the pods whose findings it shows.

use std::iter::successors;
use std::time::{Duration, Instant};

use podvitals_analysis::Analyze;
use podvitals_analysis::harm::{Blame, Ranking, Tally, Totals};
use podvitals_model::figures::Figures;
use podvitals_model::fleet::{FleetReport, WorkloadHarm};
use podvitals_model::incident::PodName;
use podvitals_model::observation::Workload;
use podvitals_model::{Name, PodUid, Time};
use podvitals_store::{PodId, Query, Result};

use super::answers::Answers;

/// How long one request spends on pods that have no figures yet, and how many of them one transaction takes.
const CATCH_UP: Duration = Duration::from_secs(5);
const BATCH: usize = 100;

/// Which report is wanted.
pub(super) struct Scope {
    /// Its `workload`, `since` and `labels` count.
    pub(super) query: Query,
    pub(super) group_by: Option<Name>,
    pub(super) limit: usize,
}

impl Answers {
    /// The report on the window that ends at `until`. `now` is the present.
    pub(super) fn fleet(&self, namespaces: &[String], scope: &Scope, until: Time, now: Time) -> Result<FleetReport> {
        let Scope { query, group_by, limit } = scope;
        let deadline = Instant::now() + CATCH_UP;
        let (mut ranking, mut workloads, mut uncounted_pods) = (Ranking::new(*limit), 0_u32, 0_u32);
        for namespace in namespaces {
            uncounted_pods = uncounted_pods.saturating_add(self.catch_up(namespace, query.since, now, deadline)?);
            for totals in self.totals(namespace, query, until) {
                let (workload, Totals { harm, pods, newest, blame }) = totals?;
                workloads = workloads.saturating_add(1);
                if ranking.admits(&harm) {
                    let group = match group_by {
                        Some(label) => {
                            self.store.identity(namespace, newest)?.and_then(|(_, mut labels)| labels.remove(label))
                        }
                        None => Some(namespace.into()),
                    };
                    let namespace = namespace.into();
                    ranking
                        .add(WorkloadHarm { namespace, workload, group, pods, harm, finding: None, pod: None }, blame);
                }
            }
        }
        let (mut report, blames) = ranking.finish();
        for (item, blame) in report.items.iter_mut().zip(blames) {
            blame.map(|blame| self.explain(item, &blame, until, now)).transpose()?;
        }
        Ok(FleetReport {
            since: query.since,
            as_of: until,
            group_by: group_by.clone(),
            workloads,
            uncounted_pods,
            ..report
        })
    }

    /// Those of the namespace's workloads that the query asks for, one at a time.
    fn totals(
        &self,
        namespace: &str,
        query: &Query,
        until: Time,
    ) -> impl Iterator<Item = Result<(Workload, Totals<PodId>)>> {
        let next = move |after: &str| self.store.next_workload(namespace, after).transpose();
        let first = query.workload.clone().map(Ok).or_else(|| next(""));
        let names = successors(first, move |last| {
            last.as_ref().ok().filter(|_| query.workload.is_none()).and_then(|last| next(last))
        });
        let new = move || Tally::new(query.since.unwrap_or_default(), until);
        names.flat_map(move |name| {
            match name.and_then(|name| self.store.fold_figures((namespace, &name), query, new, Tally::add)) {
                Ok(kinds) => {
                    kinds.into_iter().filter_map(|(workload, tally)| Some(Ok((workload, tally.finish()?)))).collect()
                }
                Err(error) => vec![Err(error)],
            }
        })
    }

    fn explain(&self, item: &mut WorkloadHarm, blame: &Blame<PodId>, until: Time, now: Time) -> Result<()> {
        let Some((uid, _)) = self.store.identity(&item.namespace, blame.pod)? else { return Ok(()) };
        let Some(history) = self.history(&uid)? else { return Ok(()) };
        let Some(timeline) = self.timeline(&history, now) else { return Ok(()) };
        let pod = &timeline.pod;
        let name = PodName { namespace: pod.namespace.clone(), name: pod.name.clone(), uid: pod.uid.clone() };
        item.finding = blame.finding(timeline, until);
        item.pod = item.finding.is_some().then_some(name);
        Ok(())
    }

    /// Derives the figures of pods that format 1 indexed, until the deadline. Returns how many are left.
    fn catch_up(&self, namespace: &str, since: Option<Time>, now: Time, deadline: Instant) -> Result<u32> {
        while Instant::now() < deadline {
            let uids = self.store.without_figures(namespace, since, BATCH)?;
            if uids.is_empty() {
                return Ok(0);
            }
            let figures = uids.into_iter().map(|uid| self.figures(&uid, now).map(|figures| (uid, figures)));
            self.store.add_figures(&figures.collect::<Result<Vec<_>>>()?)?;
        }
        self.store.count_without_figures(namespace, since)
    }

    /// Empty ones for a pod that cannot be derived, so that it is not tried for ever.
    fn figures(&self, uid: &PodUid, now: Time) -> Result<Figures> {
        let Some(pod) = self.store.load_pod(uid)? else { return Ok(Figures::default()) };
        // One that was given up on is not made to last until now.
        let last = pod.history.last_heard().unwrap_or(now);
        let derive = || {
            let outline = pod.history.outline(now);
            let is_abandoned = pod.is_finished && !outline.is_final();
            Figures::of(&if is_abandoned { pod.history.outline(last) } else { outline }, pod.is_finished)
        };
        Ok(self.contained(uid, derive).unwrap_or_default())
    }
}

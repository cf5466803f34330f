//! From the store to answers. A rule that panics over one pod costs that pod alone.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use podvitals_analysis::Analyze;
use podvitals_analysis::workload::{self, Member};
use podvitals_model::service::ServiceSummary;
use podvitals_model::status::HubStatus;
use podvitals_model::timeline::PodPage;
use podvitals_model::workload::WorkloadReport;
use podvitals_model::{PodHistory, PodUid, Time, Timeline};
use podvitals_store::{Query, Result, Store, StoredPod};

use super::filters::ServiceFilters;

/// With this many pods passed over, a page is cut short, so that a request's cost has a bound.
const MAX_PASSED_OVER: usize = 1000;

/// The process that serves the API.
pub trait Host: Send + Sync {
    /// The pod's history, with whatever the process knows of it besides.
    fn history(&self, pod: StoredPod) -> PodHistory {
        pod.history
    }

    /// What it lacks, if it is a hub.
    fn status(&self) -> Result<Option<HubStatus>> {
        Ok(None)
    }

    /// When its store was new, if it is a hub.
    fn store_since(&self) -> Option<Time> {
        None
    }

    /// The Services that match, if the process watches Services.
    fn services(&self, _: &ServiceFilters) -> Option<Vec<ServiceSummary>> {
        None
    }

    /// Counts a pod that was left out of an answer after a panic.
    fn count_panic(&self);
}

#[derive(Clone)]
pub(super) struct Answers {
    pub(super) store: Store,
    host: Option<Arc<dyn Host>>,
    /// What was seen after this is left out of every history.
    pub(super) until: Option<Time>,
    pub(super) derive: fn(&PodHistory, Time) -> Timeline,
    pub(super) sum_up: fn(Vec<Member>, Time) -> WorkloadReport,
}

impl Answers {
    pub(super) fn new(store: Store) -> Self {
        Self { store, host: None, until: None, derive: PodHistory::timeline, sum_up: workload::sum_up }
    }

    pub(super) fn with_host(self, host: Arc<dyn Host>) -> Self {
        Self { host: Some(host), ..self }
    }

    pub(super) fn status(&self) -> Result<Option<HubStatus>> {
        self.host.as_ref().map_or(Ok(None), |host| host.status())
    }

    pub(super) fn store_since(&self) -> Option<Time> {
        self.host.as_ref()?.store_since()
    }

    pub(super) fn history(&self, uid: &PodUid) -> Result<Option<PodHistory>> {
        let whole = self.store.load_pod(uid)?.map(|pod| match &self.host {
            Some(host) => host.history(pod),
            None => pod.history,
        });
        Ok(match self.until {
            Some(until) => whole.and_then(|history| history.as_of(until)),
            None => whole,
        })
    }

    pub(super) fn services(&self, filters: &ServiceFilters) -> Option<Vec<ServiceSummary>> {
        self.host.as_ref()?.services(filters)
    }

    pub(super) fn timeline(&self, history: &PodHistory, now: Time) -> Option<Timeline> {
        self.contained(history.uid(), || (self.derive)(history, now))
    }

    pub(super) fn timeline_with_last_words(&self, history: &PodHistory, now: Time) -> Option<Timeline> {
        self.contained(history.uid(), || history.timeline_with_last_words(now))
    }

    pub(super) fn contained<T>(&self, uid: &PodUid, work: impl FnOnce() -> T) -> Option<T> {
        let report = |_: &_| {
            tracing::error!(%uid, "left a pod out of an answer after an internal error; please report that");
            self.host.iter().for_each(|host| host.count_panic());
        };
        catch_unwind(AssertUnwindSafe(work)).inspect_err(report).ok()
    }

    /// Time alone can end a finding, so each pod that the index offers is checked against its timeline.
    pub(super) fn page(&self, mut query: Query, limit: usize, now: Time) -> Result<PodPage> {
        if let Some(rule) = &mut query.service {
            let known = self.services(&ServiceFilters { name: Some(rule.name.clone()), ..ServiceFilters::default() });
            rule.selectors = known.into_iter().flatten().map(|service| (service.namespace, service.selector)).collect();
        }
        let (mut items, mut passed_over) = (Vec::new(), 0);
        loop {
            let found = self.store.find(&query, limit + 1)?;
            let is_last = found.len() <= limit;
            for (uid, cursor) in found {
                if items.len() == limit || passed_over == MAX_PASSED_OVER {
                    return Ok(PodPage { items, as_of: now, next: query.after.map(|after| after.to_string()) });
                }
                query.after = Some(cursor);
                let timeline = self.history(&uid)?.and_then(|history| self.timeline(&history, now));
                match timeline.filter(|timeline| query.matches(timeline)) {
                    Some(mut timeline) => {
                        query.since.into_iter().for_each(|since| timeline.count_since(since));
                        items.push(timeline.summary());
                    }
                    None => passed_over += 1,
                }
            }
            if is_last {
                return Ok(PodPage { items, as_of: now, next: None });
            }
        }
    }
}

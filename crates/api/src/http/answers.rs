//! From the store to answers. A rule that panics over one pod costs that pod alone.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use podvitals_analysis::{Analyze, workload};
use podvitals_model::service::ServiceSummary;
use podvitals_model::status::HubStatus;
use podvitals_model::timeline::PodPage;
use podvitals_model::workload::WorkloadReport;
use podvitals_model::{PodHistory, PodUid, Time, Timeline};
use podvitals_store::{PodState, Query, Result, Store, StoredPod};

use super::filters::ServiceFilters;

/// With this many pods passed over, a page is cut short, so that a request's cost has a bound.
const MAX_PASSED_OVER: usize = 1000;
/// In a report, a pod weighs at least as much as this many observations, for its timeline.
const LEAST_WEIGHT: usize = 30;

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
    derive: fn(&PodHistory, Time) -> Timeline,
    sum_up: fn(&[PodHistory], Time) -> WorkloadReport,
}

impl Answers {
    pub(super) fn new(store: Store) -> Self {
        Self { store, host: None, until: None, derive: PodHistory::timeline, sum_up: workload::report }
    }

    pub(super) fn with_host(self, host: Arc<dyn Host>) -> Self {
        Self { host: Some(host), ..self }
    }

    pub(super) fn status(&self) -> Result<Option<HubStatus>> {
        self.host.as_ref().map_or(Ok(None), |host| host.status())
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

    /// The report on the pods of one workload, from about `size` observations at most.
    pub(super) fn report(&self, query: &Query, size: usize, now: Time) -> Result<Option<WorkloadReport>> {
        let mut found = self.by_importance(query, size / LEAST_WEIGHT + 1)?.into_iter();
        let (mut histories, mut weight) = (Vec::new(), 0);
        while weight < size
            && let Some(uid) = found.next()
        {
            let history = self.history(&uid)?;
            weight += history.as_ref().map_or(0, |history| history.observations().len()).max(LEAST_WEIGHT);
            histories.extend(history);
        }
        if histories.is_empty() {
            return Ok(None);
        }
        if let Ok(report) = catch_unwind(AssertUnwindSafe(|| (self.sum_up)(&histories, now))) {
            return Ok(Some(report.with_partial(found.next().is_some())));
        }
        histories.retain(|one| self.contained(one.uid(), || (self.sum_up)(std::slice::from_ref(one), now)).is_some());
        Ok(Some((self.sum_up)(&histories, now).with_partial(true)))
    }

    /// Live pods, then finished ones, the latest first. Those that served, which rollouts are told by, take turns with
    /// those that never did, so that neither a flood of rejections nor one of successes hides the other.
    fn by_importance(&self, query: &Query, limit: usize) -> Result<Vec<PodUid>> {
        let find = |state| self.store.find(&Query { state: Some(state), ..query.clone() }, limit);
        let live = find(PodState::Live)?;
        let (served, never_ready) = (find(PodState::Served)?, find(PodState::NeverReady)?);
        let mut finished: Vec<_> = served.into_iter().enumerate().chain(never_ready.into_iter().enumerate()).collect();
        finished.sort_by_key(|(place, _)| *place);
        let all = live.into_iter().chain(finished.into_iter().map(|(_, pod)| pod)).map(|(uid, _)| uid);
        // A pod may have finished between the queries.
        let mut seen = std::collections::HashSet::new();
        Ok(all.filter(|uid| seen.insert(uid.clone())).collect())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use podvitals_model::observation::{Condition, Delivery, PodSpec, PodStatus, Workload};
    use podvitals_model::{Fact, Observation, Span};

    use super::*;

    const NOW: Time = Time::from_nanos(1_800_000_000_000_000_000);

    fn add(store: &Store, name: &str, state: PodState, minutes_ago: i64) {
        let (uid, time) = (PodUid::new(name), NOW - Span::secs(60 * minutes_ago));
        let workload = Workload { kind: "Deployment".into(), name: "web".into() };
        let spec =
            PodSpec { namespace: "shop".into(), name: name.into(), created: time, workload, ..PodSpec::default() };
        let ready = Condition { kind: "Ready".into(), holds: state == PodState::Served, ..Condition::default() };
        let status = PodStatus { conditions: vec![ready], ..PodStatus::default() };
        let removed = (state != PodState::Live).then_some(Fact::Removed(Delivery::Watched));
        let mut history = PodHistory::new(uid.clone());
        let facts = [Fact::Spec(spec.into()), Fact::Status(status.into())].into_iter().chain(removed);
        history.extend(facts.map(|fact| Observation::of_pod(time, uid.clone(), fact)));
        store.save(&history, &history.outline(NOW)).unwrap();
    }

    fn reported(answers: &Answers, room: usize) -> (Vec<String>, bool) {
        let query = Query { workload: Some("web".into()), ..Query::default() };
        let report = answers.report(&query, room * LEAST_WEIGHT, NOW).unwrap().unwrap();
        let mut names: Vec<_> = report.pods.iter().map(|summary| summary.pod.name.to_string()).collect();
        names.sort();
        (names, report.partial)
    }

    #[test]
    fn a_report_that_is_cut_keeps_the_live_pods_and_those_that_served() {
        let answers = Answers::new(Store::in_memory().unwrap());
        add(&answers.store, "live", PodState::Live, 900);
        add(&answers.store, "served", PodState::Served, 800);
        add(&answers.store, "served-long-ago", PodState::Served, 850);
        (10..20).for_each(|n| add(&answers.store, &format!("rejected-{n}"), PodState::NeverReady, n));
        assert_eq!(reported(&answers, 3), (["live", "rejected-10", "served"].map(String::from).into(), true));
        let (all, is_partial) = reported(&answers, 13);
        assert_eq!((all.len(), is_partial), (13, false));
    }

    impl Host for AtomicUsize {
        fn count_panic(&self) {
            self.fetch_add(1, Relaxed);
        }
    }

    #[test]
    fn a_panic_over_one_pod_is_counted_and_the_others_are_answered() {
        fn faulty_rule(history: &PodHistory) {
            assert_ne!(history.uid().as_str(), "odd");
        }
        let panics = Arc::new(AtomicUsize::new(0));
        let answers = Answers {
            derive: |history, now| (faulty_rule(history), history.timeline(now)).1,
            sum_up: |histories, now| (histories.iter().for_each(faulty_rule), workload::report(histories, now)).1,
            ..Answers::new(Store::in_memory().unwrap()).with_host(panics.clone())
        };
        ["a", "odd", "z"].into_iter().for_each(|name| add(&answers.store, name, PodState::Live, 1));
        assert_eq!((answers.page(Query::default(), 9, NOW).unwrap().items.len(), panics.load(Relaxed)), (2, 1));
        assert_eq!((reported(&answers, 9), panics.load(Relaxed)), ((vec!["a".into(), "z".into()], true), 2));
    }
}

//! The report on one workload. It reads one history at a time, and keeps only what the report needs of each.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

use podvitals_analysis::workload::Member;
use podvitals_model::workload::WorkloadReport;
use podvitals_model::{PodHistory, PodUid, Time};
use podvitals_store::{PodState, Query, Result};

use super::answers::Answers;
use super::parallel;

/// No pod takes less memory in a report.
const LEAST_BYTES: usize = 2 << 10;

/// Fewer pods than this are not worth a thread.
const PODS_PER_THREAD: usize = 200;

/// What one report may take.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    /// About the most memory.
    pub(super) bytes: usize,
    /// The most threads that read its pods.
    pub(super) threads: usize,
}

/// The pods that fit in one report.
#[derive(Default)]
struct Reading {
    members: Vec<Member>,
    is_partial: bool,
    /// A pod that was left out may have been ready until then.
    incomplete_until: Time,
}

impl Reading {
    fn leave_out(&mut self, ready_until: Time) {
        (self.is_partial, self.incomplete_until) = (true, self.incomplete_until.max(ready_until));
    }
}

impl Answers {
    /// The report as of `as_of`, on as many pods as fit in the budget. `now` is the present.
    pub(super) fn report(
        &self,
        query: &Query,
        budget: Budget,
        as_of: Time,
        now: Time,
    ) -> Result<Option<WorkloadReport>> {
        // Of the time before its store was new, a hub has only the pods that agents still held.
        let complete_since = self.store.complete_since(now)?.max(self.store_since().unwrap_or_default());
        let sum_up = |Reading { members, is_partial, incomplete_until }| {
            let report = (!members.is_empty()).then(|| (self.sum_up)(members, as_of))?;
            Some(report.with_partial(is_partial).with_ready_since(incomplete_until.max(complete_since)))
        };
        let reading = self.read(query, budget, |history| Member::of(history, as_of))?;
        if let Ok(report) = catch_unwind(AssertUnwindSafe(|| sum_up(reading))) {
            return Ok(report);
        }
        // Summing up each pod alone finds those that are at fault.
        let tried = self.read(query, budget, |history| {
            let member = Member::of(history, as_of);
            (self.sum_up)(vec![member.clone()], as_of);
            member
        })?;
        Ok(sum_up(tried))
    }

    fn read(&self, query: &Query, budget: Budget, derive: impl Fn(&PodHistory) -> Member + Sync) -> Result<Reading> {
        let pods = self.by_importance(query, budget.bytes / LEAST_BYTES + 1)?;
        let read_one = |(uid, _): &(PodUid, PodState)| -> Result<_> {
            Ok(self.history(uid)?.map(|history| {
                // As of an earlier time, its last change does not tell when those that are listed after it ended.
                let last = history.last_heard().filter(|_| self.until.is_none());
                (self.contained(uid, || derive(&history)), last.unwrap_or(Time::MAX))
            }))
        };
        // A Job's pod counts while it runs, ready or not.
        let is_batch =
            query.workload_kind.as_ref().is_some_and(|kind| matches!(&*kind.to_lowercase(), "job" | "cronjob"));
        parallel::map(&pods, budget.threads.min(pods.len() / PODS_PER_THREAD), read_one, |results| {
            let (mut reading, mut room) = (Reading::default(), budget.bytes);
            let (mut last_served, mut last_never_ready) = (Time::MAX, Time::MAX);
            for (_, state) in &pods {
                if room == 0 {
                    reading.leave_out(match state {
                        PodState::Live => Time::MAX,
                        PodState::Served => last_served,
                        PodState::NeverReady if is_batch => last_never_ready,
                        PodState::NeverReady => Time::default(),
                    });
                    continue;
                }
                let mut bytes = LEAST_BYTES;
                match results.next().transpose()?.flatten() {
                    Some((Some(member), last_change)) => {
                        match state {
                            PodState::Live => {}
                            PodState::Served => last_served = last_change,
                            PodState::NeverReady => last_never_ready = last_change,
                        }
                        bytes = bytes.max(member.bytes());
                        reading.members.push(member);
                    }
                    Some((None, _)) => reading.leave_out(Time::MAX),
                    None => {}
                }
                room = room.saturating_sub(bytes);
            }
            Ok(reading)
        })
    }

    /// Live pods, then finished ones, the latest first. Those that served, which rollouts are told by, take turns with
    /// those that never did, so that neither a flood of rejections nor one of successes hides the other.
    fn by_importance(&self, query: &Query, limit: usize) -> Result<Vec<(PodUid, PodState)>> {
        let find = |state| -> Result<_> {
            let found = self.store.find(&Query { state: Some(state), ..query.clone() }, limit)?;
            Ok(found.into_iter().map(move |(uid, _)| (uid, state)))
        };
        let live = find(PodState::Live)?;
        let (served, never_ready) = (find(PodState::Served)?, find(PodState::NeverReady)?);
        let mut finished: Vec<_> = served.enumerate().chain(never_ready.enumerate()).collect();
        finished.sort_by_key(|(place, _)| *place);
        // A pod may have finished between the queries.
        let mut seen = HashSet::new();
        Ok(live.chain(finished.into_iter().map(|(_, pod)| pod)).filter(|(uid, _)| seen.insert(uid.clone())).collect())
    }
}

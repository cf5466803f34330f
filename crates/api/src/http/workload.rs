//! The report on one workload. It reads one history at a time, and keeps only what the report needs of each.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

use podvitals_analysis::workload::Member;
use podvitals_model::workload::WorkloadReport;
use podvitals_model::{PodHistory, PodUid, Time};
use podvitals_store::{PodState, Query, Result};

use super::answers::Answers;

/// No pod takes less memory in a report.
const LEAST_BYTES: usize = 2 << 10;

/// The pods that fit in one report.
#[derive(Default)]
struct Reading {
    members: Vec<Member>,
    is_partial: bool,
    /// A pod that was left out may have been ready until then.
    incomplete_until: Time,
}

impl Answers {
    /// The report as of `as_of`, on as many pods as fit in about `bytes` of memory. `now` is the present.
    pub(super) fn report(&self, query: &Query, bytes: usize, as_of: Time, now: Time) -> Result<Option<WorkloadReport>> {
        let complete_since = self.store.complete_since(now)?;
        let sum_up = |Reading { members, is_partial, incomplete_until }| {
            let report = (!members.is_empty()).then(|| (self.sum_up)(members, as_of))?;
            Some(report.with_partial(is_partial).with_ready_since(incomplete_until.max(complete_since)))
        };
        let reading = self.read(query, bytes, |history| Member::of(history, as_of))?;
        if let Ok(report) = catch_unwind(AssertUnwindSafe(|| sum_up(reading))) {
            return Ok(report);
        }
        // Summing up each pod alone finds those that are at fault.
        let tried = self.read(query, bytes, |history| {
            let member = Member::of(history, as_of);
            (self.sum_up)(vec![member.clone()], as_of);
            member
        })?;
        Ok(sum_up(tried))
    }

    fn read(&self, query: &Query, mut room: usize, derive: impl Fn(&PodHistory) -> Member) -> Result<Reading> {
        let (mut reading, mut last_served) = (Reading::default(), Time::MAX);
        for (uid, state) in self.by_importance(query, room / LEAST_BYTES + 1)? {
            let mut leave_out = |ready_until: Time| {
                (reading.is_partial, reading.incomplete_until) = (true, reading.incomplete_until.max(ready_until));
            };
            if room == 0 {
                leave_out(match state {
                    PodState::Live => Time::MAX,
                    PodState::Served => last_served,
                    PodState::NeverReady => Time::default(),
                });
                continue;
            }
            let Some(history) = self.history(&uid)? else {
                room = room.saturating_sub(LEAST_BYTES);
                continue;
            };
            let Some(member) = self.contained(&uid, || derive(&history)) else {
                leave_out(Time::MAX);
                continue;
            };
            room = room.saturating_sub(member.bytes().max(LEAST_BYTES));
            // As of an earlier time, its last change does not tell when those that are listed after it ended.
            if state == PodState::Served {
                last_served =
                    history.observations().last().filter(|_| self.until.is_none()).map_or(Time::MAX, |it| it.time);
            }
            reading.members.push(member);
        }
        Ok(reading)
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

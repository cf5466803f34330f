//! The times when the hub did not watch the cluster. Each is kept once, whatever the number of pods.

use std::sync::{Mutex, MutexGuard, PoisonError};

use podvitals_model::observation::{Gap, GapReason};
use podvitals_model::{Fact, Observation, PodHistory, Span, Time};
use podvitals_store::{Result, Store};

/// A shorter break hides nothing that lasts: its Events are still there, and no pod is evicted from a lost node.
const TOLERANCE: Span = Span::secs(300);

pub(crate) struct Outages(Mutex<State>);

struct State {
    past: Vec<(Time, Time)>,
    /// When the watches were last known to work.
    watched: Option<Time>,
}

impl Outages {
    pub(crate) fn load(store: &Store) -> Result<Self> {
        Ok(Self(Mutex::new(State { past: store.outages()?, watched: store.last_heartbeat()? })))
    }

    /// Notes that the watches work, which ends any outage.
    pub(crate) fn heartbeat(&self, store: &Store, now: Time) -> Result<()> {
        let start = self.state().open(now);
        if let Some(start) = start {
            store.add_outage(start, now)?;
            let past = store.outages()?;
            self.state().past = past;
        }
        self.state().watched = Some(now);
        store.heartbeat(now)
    }

    /// A gap for each outage that the pod lived through.
    pub(crate) fn of(&self, history: &PodHistory, is_finished: bool, now: Time) -> Vec<Observation> {
        let (state, observations) = (self.state(), history.observations());
        let (Some(first), Some(last)) = (observations.first(), observations.last()) else { return Vec::new() };
        let offset = |seen: &Observation| if let Fact::ClockOffset(offset) = seen.fact { Some(offset) } else { None };
        let all =
            state.past.iter().map(|(start, end)| (*start, Some(*end))).chain(state.open(now).map(|at| (at, None)));
        let lived_through = all.filter_map(|(start, end)| {
            let offset = observations.iter().rev().find_map(offset).unwrap_or_default();
            let began = history.spec().map_or(first.time, |spec| spec.created + offset);
            let gap = Gap::new((start + offset).max(began), end.map(|end| end + offset), GapReason::HubDown);
            let is_within = gap.end.is_none_or(|end| gap.start < end) && (!is_finished || gap.start <= last.time);
            is_within.then(|| Observation::of_pod(gap.start, history.uid().clone(), Fact::Gap(gap)))
        });
        lived_through.collect()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    /// When the outage began that has not ended yet.
    fn open(&self, now: Time) -> Option<Time> {
        self.watched.filter(|watched| now - *watched > TOLERANCE)
    }
}

//! The agent's state: which pods are in memory, and what of them is stored and counted. Time is an input.

use std::collections::{HashMap, HashSet};
use std::panic::{AssertUnwindSafe, catch_unwind};

use podvitals_analysis::{Analyze, shift};
use podvitals_cluster::{PodUpdate, Redelivery};
use podvitals_model::observation::{Delivery, Gap, GapReason};
use podvitals_model::{Fact, Observation, PodHistory, PodUid, Span, Time};
use podvitals_store::Store;

use super::input::Input;
use super::pending::PendingPods;
use super::pod::LivePod;
use super::recorder::Recorder;
use super::report::Reporter;
use podvitals_telemetry::logging::logged;
use podvitals_telemetry::metrics::{INTERNAL_ERROR, Metric};

/// After a crash, the gap starts up to this long before it.
const HEARTBEAT: Span = Span::secs(5);
/// The same while nothing is stored and every pod is at rest, so that the gap's start covers no event.
const RESTING_HEARTBEAT: Span = Span::secs(30);
const MAINTENANCE: Span = Span::secs(60);
/// How long a pod is remembered after its API object has gone, if nothing more is heard of it.
const KEEP_REMOVED: Span = Span::secs(900);
/// Several times what any kubelet runs.
pub(super) const MAX_PODS: usize = 2048;
/// With more than this in memory, finished pods wait in the store, even those with something still to settle.
const CROWDED: usize = MAX_PODS / 2;
/// A pod that a list brings, and that had ended this long before and in no outage, may have been counted and then dropped.
const LISTED_HISTORY: Span = Span::secs(900);
/// The least time between two lists that are only for the sake of missed pods.
const RELIST: Span = Span::secs(60);

/// Reasons for `events_dropped_total`.
const UNKNOWN_POD: &str = "unknown_pod";
const TOO_MANY_PODS: &str = "too_many_pods";

pub(super) struct Tracker {
    store: Store,
    reporter: Reporter,
    recorder: Recorder,
    pods: HashMap<PodUid, LivePod>,
    pending: PendingPods,
    /// Pods of this node whose API object found no room, or had left the store, and since when.
    missed: HashMap<PodUid, Time>,
    redelivery: Redelivery,
    relisted: Time,
    excluded_namespaces: Vec<String>,
    /// Pods of those namespaces and pods that were given up, with the time of their removal.
    excluded: HashMap<PodUid, Option<Time>>,
    /// Observations on their way to the store.
    writes: Vec<Observation>,
    /// The store has lost something that memory still has.
    must_save_all: bool,
    store_condition: (bool, u64),
    /// From the last heartbeat of the previous process to the start of this one.
    downtime: Option<Gap>,
    outage: Option<Gap>,
    /// How far the clock has been stepped back since the kernel source began, and the latest such step.
    behind: Span,
    last_step: Option<Gap>,
    has_listed: bool,
    started: Time,
    advanced: Time,
    heartbeat: Time,
    /// Whether anything has been stored since the heartbeat.
    has_written: bool,
    maintained: Time,
}

impl Tracker {
    /// Takes up the pods that the previous process left unfinished.
    pub(super) fn new(
        store: Store,
        reporter: Reporter,
        excluded_namespaces: Vec<String>,
        now: Time,
        recorder: Recorder,
    ) -> Self {
        let last_heartbeat = logged(store.last_heartbeat()).flatten();
        for reason in [UNKNOWN_POD, TOO_MANY_PODS, INTERNAL_ERROR] {
            reporter.metrics.add(Metric::EventsDropped, &[reason], 0);
        }
        reporter.metrics.set(Metric::WatchUp, &["pods"], 0.0);
        let health = reporter.metrics.maintain(&store);
        let mut tracker = Self {
            store,
            reporter,
            recorder,
            pods: HashMap::new(),
            pending: PendingPods::default(),
            missed: HashMap::new(),
            redelivery: Redelivery::default(),
            relisted: Time::default(),
            excluded_namespaces,
            excluded: HashMap::new(),
            writes: Vec::new(),
            must_save_all: false,
            store_condition: (health.durable, health.faults),
            downtime: last_heartbeat.map(|at| Gap::new(at.min(now), Some(now), GapReason::AgentDown)),
            outage: None,
            behind: Span::ZERO,
            last_step: None,
            has_listed: false,
            started: now,
            advanced: now,
            heartbeat: Time::default(),
            has_written: false,
            maintained: Time::default(),
        };
        for uid in logged(tracker.store.unfinished()).unwrap_or_default() {
            if let Some(history) = logged(tracker.store.load(&uid)).flatten() {
                tracker.contained(&uid, now, |tracker| tracker.restore(history, last_heartbeat.unwrap_or(now), now));
            }
        }
        tracker
    }

    /// Whether the node's pods have been listed, without which there are no answers.
    pub(super) fn is_ready(&self) -> bool {
        self.has_listed
    }

    /// How it asks the watch for the pods that it had no room for.
    pub(super) fn redelivery(&self) -> Redelivery {
        self.redelivery.clone()
    }

    #[cfg(test)]
    pub(super) fn pods_in_memory(&self) -> usize {
        self.pods.len()
    }

    pub(super) fn receive(&mut self, input: Input, now: Time) {
        match input {
            Input::Kernel(mut observation) => {
                shift(&mut observation, Span::ZERO - self.behind);
                self.reporter.metrics.add(Metric::Observations, &["kernel"], 1);
                self.observe_kernel(observation, now);
            }
            Input::Watch(update) => self.receive_from_watch(update, now),
        }
    }

    /// Takes the readings that the clock has just gone back over, before any input that came since.
    pub(super) fn step_back(&mut self, step: Gap) {
        let by = step.end.map_or(Span::ZERO, |end| end - step.start);
        self.pods.values_mut().for_each(|pod| pod.step_back(step, &mut self.writes));
        self.pending.add_to_all(Gap { back: false, ..step }, step.start);
        let gaps = self.downtime.iter_mut().chain(&mut self.outage);
        let times = gaps.flat_map(|gap| gap.end.iter_mut().chain([&mut gap.start])).chain(self.missed.values_mut());
        times.chain([&mut self.started, &mut self.recorder.started]).for_each(|time| *time = *time - by);
        (self.behind, self.last_step) = (self.behind + by, Some(step));
        self.write();
        self.beat(self.heartbeat - by);
    }

    fn receive_from_watch(&mut self, update: PodUpdate, now: Time) {
        match update {
            PodUpdate::Observed(mut observations) => {
                // A step back can come between the stamp and this.
                if self.last_step.is_some() {
                    observations.iter_mut().for_each(|observation| observation.time = observation.time.min(now));
                }
                self.reporter.metrics.add(Metric::Observations, &["api"], observations.len());
                self.observe_object(observations, now);
            }
            PodUpdate::Listed(listed) => {
                self.has_listed = true;
                self.remove_all_but(&listed, now);
            }
            PodUpdate::Outage(mut gap) => {
                // The watch gives the start as the clock read it then.
                if self.last_step.is_some() {
                    gap.start = self.outage.map_or(gap.start.min(now), |open| open.start);
                }
                let is_affected = |pod: &LivePod| !pod.is_removed() && !pod.is_history;
                self.outage = gap.end.is_none().then_some(gap);
                for (uid, pod) in
                    self.pods.iter_mut().filter(|(_, pod)| pod.open_gaps().any(|_| true) || is_affected(pod))
                {
                    pod.observe(Observation::of_pod(gap.start, uid.clone(), Fact::Gap(gap)), now, &mut self.writes);
                }
            }
        }
        self.reporter.metrics.set(Metric::WatchUp, &["pods"], self.is_watching().into());
    }

    /// Stores what has been received and does what is due. Returns when to call again.
    pub(super) fn advance(&mut self, now: Time) -> Time {
        self.write();
        // After the clock is stepped back, every due time is too far off.
        let was_stepped = now < std::mem::replace(&mut self.advanced, now);
        let due = self.pods.iter().filter(|(_, pod)| was_stepped || pod.due <= now);
        let due: Vec<_> = due.map(|(uid, _)| uid.clone()).collect();
        let has_counted =
            due.iter().filter(|uid| self.contained(uid, now, |tracker| tracker.derive(uid, now))).count() > 0;
        self.write();
        // The next process takes everything that had settled by the heartbeat as counted.
        if has_counted || now >= self.next_heartbeat() || was_stepped {
            self.beat(now);
        }
        let has_room = self.pods.len() < MAX_PODS && self.is_watching();
        if has_room && !self.missed.is_empty() && (now - self.relisted).abs() >= RELIST {
            self.relisted = now;
            self.redelivery.request(self.missed.keys().cloned().collect());
        }
        if (now - self.maintained).abs() >= MAINTENANCE {
            self.maintain(now);
        }
        self.pods.values().map(|pod| pod.due).fold(self.next_heartbeat(), Time::min)
    }

    /// Leaves nothing in memory alone.
    pub(super) fn stop(mut self, now: Time) {
        for pod in self.pods.values_mut() {
            pod.save_sums(&mut self.writes);
            pod.due = now;
        }
        self.advance(now);
        self.beat(now);
    }

    fn is_watching(&self) -> bool {
        self.has_listed && self.outage.is_none()
    }

    /// A slow first list does not count, or all the finished pods in it would be held in memory until it ends.
    fn open_outage(&self) -> Option<Gap> {
        self.outage.filter(|_| self.has_listed)
    }

    fn is_excluded(&self, namespace: &str) -> bool {
        self.excluded_namespaces.iter().any(|excluded| excluded == namespace)
    }

    /// A panic over one pod gives up that pod. Its history is stored, so it would otherwise end every later agent too.
    fn contained<T: Default>(&mut self, uid: &PodUid, now: Time, work: impl FnOnce(&mut Self) -> T) -> T {
        catch_unwind(AssertUnwindSafe(|| work(self))).unwrap_or_else(|_| {
            tracing::error!(uid = uid.as_str(), "stopped tracking a pod after an internal error; please report that");
            let was_removed = self.pods.remove(uid).is_some_and(|pod| pod.is_removed());
            self.excluded.insert(uid.clone(), was_removed.then_some(now));
            self.reporter.metrics.forget(uid);
            self.reporter.metrics.add(Metric::EventsDropped, &[INTERNAL_ERROR], 1);
            T::default()
        })
    }

    fn restore(&mut self, history: PodHistory, counted_until: Time, now: Time) {
        let uid = history.uid().clone();
        if self.pods.len() >= MAX_PODS || history.spec().is_none_or(|spec| self.is_excluded(&spec.namespace)) {
            // Its end will never be seen, and retention takes only finished pods.
            logged(self.store.index_as(&uid, &history.outline(now), true));
            return;
        }
        let mut pod = LivePod::resume(history, counted_until, now);
        let left_open = pod.open_gaps().map(|gap| Gap { end: Some(counted_until.max(gap.start)), ..gap });
        // The clock was stepped back while no agent ran, and nothing says how far.
        let step =
            (counted_until - now >= Span::secs(1)).then(|| Gap::new(now, Some(counted_until), GapReason::ClockStepped));
        for gap in left_open.chain(self.downtime).chain(step).collect::<Vec<_>>() {
            pod.observe(Observation::of_pod(gap.start, uid.clone(), Fact::Gap(gap)), now, &mut self.writes);
        }
        self.pods.insert(uid, pod);
    }

    /// Takes what changed of one pod's API object.
    fn observe_object(&mut self, observations: Vec<Observation>, now: Time) {
        let Some(last) = observations.last() else { return };
        let (uid, is_removed) = (last.pod.clone(), matches!(last.fact, Fact::Removed(_)));
        let is_listed = |fact: &Fact| matches!(fact, Fact::Status(status) if status.delivery == Delivery::Listed);
        let was_listed = observations.iter().any(|observation| is_listed(&observation.fact));
        let is_new = self.contained(&uid, now, |tracker| {
            let mut is_new = false;
            for observation in observations {
                if let Some(first) = tracker.route(observation, now) {
                    is_new |= tracker.admit(first, now);
                }
            }
            is_new
        });
        if is_new {
            self.add_usual_start(&uid, now);
        }
        // Nobody has counted what ended while the agent or its watch was down, however long ago that was.
        let blind_since = if self.has_listed { self.outage.map_or(now, |gap| gap.start) } else { Time::default() };
        let horizon = self.unseen_since().max(blind_since.min(now - LISTED_HISTORY));
        if let Some(pod) = self.pods.get_mut(&uid).filter(|_| is_new && was_listed)
            && pod.finished_by().is_some_and(|end| end < horizon)
        {
            // A rejection or an eviction carries no time, and so is dated by this list.
            (pod.is_history, pod.horizon) = (true, now + Span::nanos(1));
        }
        if is_removed || self.pods.contains_key(&uid) || self.excluded.contains_key(&uid) {
            self.missed.remove(&uid);
        } else {
            self.missed.entry(uid).or_insert(now);
        }
    }

    fn observe_kernel(&mut self, observation: Observation, now: Time) {
        if let Some(early) = self.contained(&observation.pod.clone(), now, |tracker| tracker.route(observation, now))
            && !self.pending.add(early, now)
        {
            self.reporter.metrics.add(Metric::EventsDropped, &[UNKNOWN_POD], 1);
        }
    }

    /// Gives the observation back if its pod is unknown and there is room for it.
    fn route(&mut self, observation: Observation, now: Time) -> Option<Observation> {
        let uid = &observation.pod;
        if let Some(pod) = self.pods.get_mut(uid) {
            pod.observe(observation, now, &mut self.writes);
            return None;
        }
        let spec = observation.fact.as_spec();
        if let Some(removed) = self.excluded.get_mut(uid) {
            let is_removed = matches!(observation.fact, Fact::Removed(_)) || (removed.is_some() && spec.is_none());
            *removed = is_removed.then_some(now);
            return None;
        }
        if spec.is_some_and(|spec| self.is_excluded(&spec.namespace)) {
            self.pending.take(uid);
            self.excluded.insert(uid.clone(), None);
            return None;
        }
        if self.pods.len() >= MAX_PODS {
            self.reporter.metrics.add(Metric::EventsDropped, &[TOO_MANY_PODS], 1);
            return None;
        }
        // A pending pod was looked for when it came.
        let stored = if self.pending.holds(uid) { None } else { logged(self.store.load(uid)).flatten() };
        let is_ours = |history: &PodHistory| {
            history.uid() == uid && history.spec().is_some_and(|spec| !self.is_excluded(&spec.namespace))
        };
        let Some(history) = stored.filter(is_ours) else { return Some(observation) };
        // A pod that was last heard of in the future had left memory before the step.
        let step = self.last_step.filter(|_| history.last_heard() > Some(now + Span::secs(1)));
        let counted_until = step.and_then(|step| step.end).unwrap_or(now);
        let pod = self.pods.entry(uid.clone()).or_insert(LivePod::resume(history, counted_until, now));
        step.into_iter().for_each(|step| pod.step_back(step, &mut self.writes));
        pod.observe(observation, now, &mut self.writes);
        None
    }

    /// Starts to follow a pod if this is its spec, and says whether it was.
    fn admit(&mut self, first: Observation, now: Time) -> bool {
        let (uid, Fact::Spec(spec)) = (first.pod.clone(), &first.fact) else { return false };
        let pending = self.pending.take(&uid);
        let lost = self.missed.get(&uid).map(|since| (*since, now)).or(pending.as_ref().and_then(|pod| pod.lost));
        let lost = lost.map(|(start, end)| Gap::new(start, Some(end), GapReason::RecordsLost));
        let downtime = self.downtime.filter(|_| spec.created < self.started);
        let gaps = [downtime, self.open_outage(), lost].into_iter().flatten();
        let gaps = gaps.map(|gap| Observation::of_pod(gap.start, uid.clone(), Fact::Gap(gap)));
        let waited = pending.iter().flat_map(|pending| pending.history.observations()).cloned();

        // A pod that is delivered live counts whatever its times say, since clocks differ and get stepped.
        let horizon = if self.has_listed { Time::default() } else { self.unseen_since() };
        let mut pod = LivePod::new(PodHistory::new(uid.clone()), horizon, now);
        for observation in [first].into_iter().chain(gaps).chain(waited) {
            pod.observe(observation, now, &mut self.writes);
        }
        self.pods.insert(uid, pod);
        true
    }

    /// Since when no earlier agent has counted.
    fn unseen_since(&self) -> Time {
        self.downtime.map_or(self.started, |gap| gap.start)
    }

    /// Tells a pod that has just been admitted, and may still start, how long its workload usually takes to.
    fn add_usual_start(&mut self, uid: &PodUid, now: Time) {
        if let Some(pod) = self.pods.get_mut(uid).filter(|pod| pod.finished_by().is_none())
            && let Some(spec) = pod.history.spec()
            && let Some(usual) = logged(self.store.usual_start(&spec.namespace, &spec.workload)).flatten()
        {
            pod.observe(Observation::of_pod(now, uid.clone(), Fact::UsualStart(usual)), now, &mut self.writes);
        }
    }

    /// The watch knows nothing of the pods that went away while no agent ran.
    fn remove_all_but(&mut self, listed: &HashSet<PodUid>, now: Time) {
        for (uid, pod) in self.pods.iter_mut().filter(|(uid, pod)| !listed.contains(uid) && !pod.is_removed()) {
            pod.observe(Observation::of_pod(now, uid.clone(), Fact::Removed(Delivery::Listed)), now, &mut self.writes);
        }
    }

    /// Says whether anything was counted.
    fn derive(&mut self, uid: &PodUid, now: Time) -> bool {
        let (is_cut_off, is_crowded) = (self.open_outage().is_some(), self.pods.len() > CROWDED);
        let Some(pod) = self.pods.get_mut(uid) else { return false };
        let mut timeline = pod.history.outline(now);
        // Before anything is counted, so that a finding is counted with its cause.
        let kept = self.recorder.review(&pod.history, &timeline, &mut pod.held);
        if pod.keep(kept, &mut self.writes) {
            timeline = pod.history.outline(now);
        }
        let settled = pod.ledger.advance(&timeline);
        let started = pod.newly_started(&timeline);
        let has_counted = !settled.is_empty() || started.is_some();
        self.reporter.report(&pod.history, &timeline, settled, started, pod.horizon);
        self.reporter.metrics.show(uid, &timeline);
        pod.derived(&timeline, &mut self.writes);

        // An open gap still has to be closed.
        let is_owed_an_end = is_cut_off && pod.open_gaps().next().is_some() && !pod.is_history;
        let is_counted = (pod.ledger.is_up_to_date() || pod.is_history) && !is_owed_an_end;
        let is_final = timeline.is_final() && is_counted;
        let last_heard = pod.history.last_heard().unwrap_or(now);
        // Until the API has told of the end too, the watch may have died in silence, and then the pod is owed a gap.
        let is_confirmed = timeline.pod.removed.is_some() || timeline.pod.phase.is_final();
        let is_over = (is_final && is_confirmed) || (now - last_heard > KEEP_REMOVED && (is_final || pod.is_removed()));
        if pod.history.compact() {
            self.must_save_all |= logged(self.store.rewrite(&pod.history)).is_none();
        }
        // Until all of it has been counted it is unfinished, so that the next process would take it up.
        if std::mem::take(&mut pod.needs_indexing) || is_over {
            let was_indexed = logged(self.store.index_as(uid, &timeline, is_over));
            let was_dropped = std::mem::replace(&mut pod.was_indexed, true) && was_indexed == Some(false);
            let is_whole = !was_dropped || logged(self.store.save(&pod.history, &timeline)).is_some();
            self.must_save_all |= was_indexed.is_none() || !is_whole;
        }
        if is_over || (is_crowded && is_counted && timeline.pod.phase.is_final()) {
            pod.save_sums(&mut self.writes);
            self.pods.remove(uid);
            self.reporter.metrics.forget(uid);
        }
        has_counted
    }

    fn write(&mut self) {
        self.has_written |= !self.writes.is_empty();
        self.must_save_all |= logged(self.store.append(&std::mem::take(&mut self.writes))).is_none();
    }

    fn next_heartbeat(&self) -> Time {
        let is_at_rest = !self.has_written && self.pods.values().all(|pod| pod.is_at_rest);
        self.heartbeat + if is_at_rest { RESTING_HEARTBEAT } else { HEARTBEAT }
    }

    fn beat(&mut self, now: Time) {
        (self.heartbeat, self.has_written) = (now, false);
        logged(self.store.heartbeat(now));
        let health = self.reporter.metrics.maintain(&self.store);
        let condition = (health.durable, health.faults);
        if std::mem::replace(&mut self.store_condition, condition) != condition {
            self.save_all(now);
        }
    }

    fn maintain(&mut self, now: Time) {
        self.maintained = now;
        logged(self.store.maintain(now));
        self.excluded.retain(|_, removed| removed.is_none_or(|removed| (now - removed).abs() < KEEP_REMOVED));
        if self.is_watching() {
            self.reporter.metrics.add(Metric::EventsDropped, &[UNKNOWN_POD], self.pending.expire(now));
        }
        if self.must_save_all {
            self.save_all(now);
        }
    }

    /// Gives the store the live pods again, after it has been replaced or has failed.
    fn save_all(&mut self, now: Time) {
        let fails = |tracker: &Self, uid: &PodUid| {
            let save = |pod: &LivePod| logged(tracker.store.save(&pod.history, &pod.history.outline(now)));
            tracker.pods.get(uid).is_some_and(|pod| save(pod).is_none())
        };
        let uids: Vec<_> = self.pods.keys().cloned().collect();
        self.must_save_all = uids.iter().any(|uid| self.contained(uid, now, |tracker| fails(tracker, uid)));
    }
}

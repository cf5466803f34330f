//! The agent's state: which pods are in memory, and what of them is stored and counted. Time is an input.

use std::collections::{HashMap, HashSet};
use std::panic::{AssertUnwindSafe, catch_unwind};

use podvitals_analysis::Analyze;
use podvitals_cluster::PodUpdate;
use podvitals_model::observation::{Delivery, Gap, GapReason};
use podvitals_model::{Fact, Observation, PodHistory, PodUid, Span, Time};
use podvitals_store::Store;

use super::Input;
use super::lobby::Lobby;
use super::pod::LivePod;
use super::report::Reporter;
use podvitals_telemetry::metrics::Metric;

/// After a crash, the gap starts up to this long before it.
const HEARTBEAT: Span = Span::secs(5);
const MAINTENANCE: Span = Span::secs(60);
/// How long a pod is remembered after its API object has gone, if nothing more is heard of it.
const AFTERLIFE: Span = Span::secs(900);
/// Several times what any kubelet runs.
const MAX_PODS: usize = 2048;

/// Reasons for `events_dropped_total`.
const UNKNOWN_POD: &str = "unknown_pod";
const TOO_MANY_PODS: &str = "too_many_pods";
const INTERNAL_ERROR: &str = "internal_error";

pub(super) struct Tracker {
    store: Store,
    reporter: Reporter,
    pods: HashMap<PodUid, LivePod>,
    lobby: Lobby,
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
    has_listed: bool,
    started: Time,
    heartbeat: Time,
    maintained: Time,
}

impl Tracker {
    /// Takes up the pods that the previous process left unfinished.
    pub(super) fn new(store: Store, reporter: Reporter, excluded_namespaces: Vec<String>, now: Time) -> Self {
        let last_heartbeat = logged(store.last_heartbeat()).flatten();
        for reason in [UNKNOWN_POD, TOO_MANY_PODS, INTERNAL_ERROR] {
            reporter.metrics.add(Metric::EventsDropped, &[reason], 0);
        }
        reporter.metrics.set(Metric::WatchUp, &["pods"], 0.0);
        let health = reporter.metrics.maintain(&store);
        let mut tracker = Self {
            store,
            reporter,
            pods: HashMap::new(),
            lobby: Lobby::default(),
            excluded_namespaces,
            excluded: HashMap::new(),
            writes: Vec::new(),
            must_save_all: false,
            store_condition: (health.durable, health.faults),
            downtime: last_heartbeat.map(|at| Gap {
                start: at.min(now),
                end: Some(now),
                reason: GapReason::AgentDown,
                collector: None,
            }),
            outage: None,
            has_listed: false,
            started: now,
            heartbeat: Time::default(),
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

    #[cfg(test)]
    pub(super) fn pods_in_memory(&self) -> usize {
        self.pods.len()
    }

    pub(super) fn receive(&mut self, input: Input, now: Time) {
        match input {
            Input::Kernel(observation) => {
                self.reporter.metrics.add(Metric::Observations, &["kernel"], 1);
                self.observe(observation, now);
            }
            Input::Watch(update) => self.receive_from_watch(update, now),
        }
    }

    fn receive_from_watch(&mut self, update: PodUpdate, now: Time) {
        match update {
            PodUpdate::Observed(observations) => {
                self.reporter.metrics.add(Metric::Observations, &["api"], observations.len());
                observations.into_iter().for_each(|observation| self.observe(observation, now));
            }
            PodUpdate::Listed(listed) => {
                self.has_listed = true;
                self.remove_all_but(&listed, now);
            }
            PodUpdate::Outage(gap) => {
                self.outage = gap.end.is_none().then_some(gap);
                for (uid, pod) in
                    self.pods.iter_mut().filter(|(_, pod)| pod.open_gaps().any(|_| true) || !pod.is_removed())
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
        let was_stepped = now < self.heartbeat;
        let due = self.pods.iter().filter(|(_, pod)| was_stepped || pod.due <= now);
        let due: Vec<_> = due.map(|(uid, _)| uid.clone()).collect();
        let has_counted =
            due.iter().filter(|uid| self.contained(uid, now, |tracker| tracker.derive(uid, now))).count() > 0;
        self.write();
        // The next process takes everything that had settled by the heartbeat as counted.
        if has_counted || (now - self.heartbeat).abs() >= HEARTBEAT || was_stepped {
            self.beat(now);
        }
        if (now - self.maintained).abs() >= MAINTENANCE {
            self.maintain(now);
        }
        self.pods.values().map(|pod| pod.due).fold(self.heartbeat + HEARTBEAT, Time::min)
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
            tracing::error!(uid = uid.as_str(), "gave up a pod after an internal error; please report that");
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
            logged(self.store.index_as(&uid, &history.timeline(now), true));
            return;
        }
        let mut pod = LivePod::resume(history, counted_until, now);
        let left_open = pod.open_gaps().map(|gap| Gap { end: Some(counted_until.max(gap.start)), ..gap });
        for gap in left_open.chain(self.downtime).collect::<Vec<_>>() {
            pod.observe(Observation::of_pod(gap.start, uid.clone(), Fact::Gap(gap)), now, &mut self.writes);
        }
        self.pods.insert(uid, pod);
    }

    fn observe(&mut self, observation: Observation, now: Time) {
        self.contained(&observation.pod.clone(), now, |tracker| tracker.route(observation, now));
    }

    fn route(&mut self, observation: Observation, now: Time) {
        let uid = &observation.pod;
        if let Some(pod) = self.pods.get_mut(uid) {
            return pod.observe(observation, now, &mut self.writes);
        }
        if let Some(removed) = self.excluded.get_mut(uid) {
            *removed = match observation.fact {
                Fact::Removed(_) => Some(now),
                Fact::Spec(_) => None,
                _ => removed.map(|_| now),
            };
            return;
        }
        let spec = if let Fact::Spec(spec) = &observation.fact { Some(spec) } else { None };
        if spec.is_some_and(|spec| self.is_excluded(&spec.namespace)) {
            self.lobby.take(uid);
            self.excluded.insert(uid.clone(), None);
            return;
        }
        if self.pods.len() >= MAX_PODS {
            return self.reporter.metrics.add(Metric::EventsDropped, &[TOO_MANY_PODS], 1);
        }
        // A pod in the lobby was looked for when it got there.
        let stored = if self.lobby.holds(uid) { None } else { logged(self.store.load(uid)).flatten() };
        let is_ours = |history: &PodHistory| {
            history.uid() == uid && history.spec().is_some_and(|spec| !self.is_excluded(&spec.namespace))
        };
        if let Some(history) = stored.filter(is_ours) {
            let pod = self.pods.entry(uid.clone()).or_insert(LivePod::resume(history, now, now));
            pod.observe(observation, now, &mut self.writes);
        } else if spec.is_some() {
            self.admit(observation, now);
        } else if !self.lobby.add(observation, now) {
            self.reporter.metrics.add(Metric::EventsDropped, &[UNKNOWN_POD], 1);
        }
    }

    /// Starts to follow a pod, from its first spec.
    fn admit(&mut self, first: Observation, now: Time) {
        let (uid, Fact::Spec(spec)) = (first.pod.clone(), &first.fact) else { return };
        let guest = self.lobby.take(&uid);
        let lost = guest.as_ref().and_then(|guest| guest.lost);
        let lost =
            lost.map(|(start, end)| Gap { start, end: Some(end), reason: GapReason::RecordsLost, collector: None });
        let downtime = self.downtime.filter(|_| spec.created < self.started);
        let gaps = [downtime, self.open_outage(), lost].into_iter().flatten().map(|gap| (gap.start, Fact::Gap(gap)));
        let usual = logged(self.store.usual_start(&spec.namespace, &spec.workload)).flatten();
        let context = gaps.chain(usual.map(|usual| (now, Fact::UsualStart(usual))));
        let context = context.map(|(time, fact)| Observation::of_pod(time, uid.clone(), fact));
        let waited = guest.iter().flat_map(|guest| guest.history.observations()).cloned();

        // A pod that is delivered live is news whatever its times say, since clocks differ and get stepped.
        let unseen_since = self.downtime.map_or(self.started, |gap| gap.start);
        let horizon = if self.has_listed { Time::default() } else { unseen_since };
        let mut pod = LivePod::new(PodHistory::new(uid.clone()), horizon, now);
        for observation in [first].into_iter().chain(context).chain(waited) {
            pod.observe(observation, now, &mut self.writes);
        }
        self.pods.insert(uid, pod);
    }

    /// The watch knows nothing of the pods that went away while no agent ran.
    fn remove_all_but(&mut self, listed: &HashSet<PodUid>, now: Time) {
        for (uid, pod) in self.pods.iter_mut().filter(|(uid, pod)| !listed.contains(uid) && !pod.is_removed()) {
            pod.observe(Observation::of_pod(now, uid.clone(), Fact::Removed(Delivery::Listed)), now, &mut self.writes);
        }
    }

    /// Says whether anything was counted.
    fn derive(&mut self, uid: &PodUid, now: Time) -> bool {
        let is_cut_off = self.open_outage().is_some();
        let Some(pod) = self.pods.get_mut(uid) else { return false };
        let timeline = pod.history.timeline(now);
        let settled = pod.ledger.advance(&timeline);
        let started = pod.newly_started(&timeline);
        let has_counted = !settled.is_empty() || started.is_some();
        self.reporter.report(&timeline, settled, started, pod.horizon);
        self.reporter.metrics.show(uid, &timeline);
        pod.derived(&timeline, &mut self.writes);

        // An open gap still has to be closed.
        let is_final = timeline.is_final() && pod.ledger.is_up_to_date() && !is_cut_off;
        let last_heard = pod.history.observations().last().map_or(now, |last| last.time);
        // Until the API has told of the end too, the watch may have died in silence, and then the pod is owed a gap.
        let is_confirmed = timeline.pod.removed.is_some() || timeline.pod.phase.is_final();
        let is_over = (is_final && is_confirmed) || (now - last_heard > AFTERLIFE && (is_final || pod.is_removed()));
        if pod.history.compact() {
            self.must_save_all |= logged(self.store.rewrite(&pod.history)).is_none();
        }
        // Until all of it has been counted it is unfinished, so that the next process would take it up.
        if std::mem::take(&mut pod.has_news) || is_over {
            self.must_save_all |= logged(self.store.index_as(uid, &timeline, is_over)).is_none();
        }
        if is_over {
            pod.save_sums(&mut self.writes);
            self.pods.remove(uid);
            self.reporter.metrics.forget(uid);
        }
        has_counted
    }

    fn write(&mut self) {
        self.must_save_all |= logged(self.store.append(&std::mem::take(&mut self.writes))).is_none();
    }

    fn beat(&mut self, now: Time) {
        self.heartbeat = now;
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
        self.excluded.retain(|_, removed| removed.is_none_or(|removed| (now - removed).abs() < AFTERLIFE));
        if self.is_watching() {
            self.reporter.metrics.add(Metric::EventsDropped, &[UNKNOWN_POD], self.lobby.expire(now));
        }
        if self.must_save_all {
            self.save_all(now);
        }
    }

    /// Gives the store the live pods again, after it has been replaced or has failed.
    fn save_all(&mut self, now: Time) {
        let save = |pod: &LivePod| logged(self.store.save(&pod.history, &pod.history.timeline(now))).is_some();
        self.must_save_all = !self.pods.values().all(save);
    }
}

/// The store recovers by itself, and metrics go on without it, so its errors are only for the log.
fn logged<T>(result: podvitals_store::Result<T>) -> Option<T> {
    result.inspect_err(|error| tracing::error!("{error}")).ok()
}

//! Pods that have run for a week, as the agent's own sampler and compaction leave them.

use std::f64::consts::TAU;
use std::sync::LazyLock;

use fastrand::Rng;
use podvitals_analysis::{Analyze, Sampler};
use podvitals_model::observation::{Pressure, Totals};
use podvitals_model::{Fact, Observation, PodHistory, Span, Time};

use super::pod::Pod;
use super::script::{Play, Script, recorded};

const DAY: Span = Span::secs(86_400);
const WEEK: Span = Span::secs(7 * 86_400);
/// The sampler judges no shorter stretch.
const SAMPLE_PERIOD: Span = Span::secs(30);
/// How often an agent stores the sums of a container that has run for long.
pub(super) const SUMS_PERIOD: Span = Span::secs(600);

/// From a pod whose load never changes to one that idles at night. Two of the seven were not ready now and then.
static KINDS: LazyLock<[Week; 7]> = LazyLock::new(|| {
    [(0.0, 0), (0.0, 0), (0.1, 1), (0.3, 0), (0.5, 0), (0.7, 3), (0.9, 0)]
        .map(|(swing, lapses)| Week::new(swing, lapses))
});

pub(super) struct Week {
    script: Script,
    /// How many points its series gains from one renewal of its sums to the next.
    points_per_renewal: f64,
}

impl Week {
    pub(super) fn of(pod: &Pod) -> &'static Self {
        &KINDS[(pod.workload_number + pod.number / 7) % KINDS.len()]
    }

    /// Its load rises and falls each day by `swing` of the mean, and it loses its readiness `lapses` times.
    fn new(swing: f64, lapses: u32) -> Self {
        let mut history = recorded("go-starts-and-stops");
        let is_deleted = |seen: &&Observation| matches!(&seen.fact, Fact::Status(status) if status.deletion.is_some());
        let deleted = history.observations().iter().find(is_deleted).unwrap().time;
        history.retain(|seen| seen.time < deleted && !matches!(seen.fact, Fact::Totals(_)));
        let created = history.observations().iter().filter(|seen| seen.fact == Fact::Created).cloned();
        let [sandbox, app] = <[_; 2]>::try_from(created.collect::<Vec<_>>()).unwrap();
        for lapse in 1..=lapses {
            let start = deleted + WEEK * (f64::from(lapse) / f64::from(lapses + 1));
            set_ready(&mut history, start, false);
            set_ready(&mut history, start + Span::secs(20), true);
        }
        let points = run(&mut history, &sandbox, (0.0, 200e3), 0.0) + run(&mut history, &app, (0.3, 300e6), swing);
        Self { script: Script::new(&history), points_per_renewal: points as f64 * SUMS_PERIOD.share_of(WEEK) }
    }

    /// A week that ended within one period of the sums before `end`.
    pub(super) fn play<'a>(&'a self, pod: &'a Pod, end: Time) -> Play<'a> {
        let stale = Span::secs(5) + SUMS_PERIOD * Rng::with_seed(pod.number as u64).f64();
        self.script.play(pod, end - stale - self.script.length())
    }

    /// What its agent stores next: each container's sums, and now and then a point of the series.
    pub(super) fn renewal(&self, play: &Play, now: Time) -> Vec<Observation> {
        let mut renewal = Vec::new();
        for last in self.script.steps.iter().filter(|step| step.is_sums).map(|step| play.observation(step)) {
            let Fact::Totals(mut totals) = last.fact.clone() else { unreachable!() };
            totals.cpu = totals.cpu * (now - totals.since).share_of(last.time - totals.since);
            if totals.cpu > Span::secs(60) && fastrand::f64() < self.points_per_renewal {
                renewal.push(Observation { time: now, fact: Fact::Sample(totals.clone()), ..last.clone() });
            }
            renewal.push(Observation { time: now, fact: Fact::Totals(totals), ..last });
        }
        renewal
    }
}

/// Adds a week of the container's sums, around these cores and bytes. Returns how many points the sampler picked.
fn run(history: &mut PodHistory, created: &Observation, (cores, bytes): (f64, f64), swing: f64) -> usize {
    let (mut sampler, mut random, mut picked) = (Sampler::default(), Rng::with_seed(swing.to_bits()), 0);
    let (mut totals, mut sums) = (Totals { since: created.time, ..Totals::default() }, created.clone());
    while sums.time - created.time < WEEK {
        sums.time = sums.time + SAMPLE_PERIOD + Span::nanos(random.i64(0..1_000_000));
        let wave = swing * ((sums.time - created.time).share_of(DAY) * TAU).sin();
        let used = cores * (1.0 + wave) * (0.85 + 0.3 * random.f64());
        totals.cpu = totals.cpu + SAMPLE_PERIOD * used;
        totals.cpu_peak = totals.cpu_peak.max((used * 1000.0) as u32);
        totals.memory = (bytes * (1.0 + wave / 3.0) * (0.98 + 0.04 * random.f64())) as u64;
        totals.memory_peak = totals.memory_peak.max(totals.memory);
        totals.pressure = Some(Pressure { cpu: totals.cpu * 0.02, memory: Span::ZERO, io: totals.cpu * 0.001 });
        sums.fact = Fact::Totals(totals.clone().into());
        let points = sampler.observe(&sums, history.spec());
        if !points.is_empty() {
            picked += points.len();
            history.extend(points.into_iter().chain([sums.clone()]));
            history.compact();
        }
    }
    history.insert(sums);
    picked
}

/// Adds kubelet's statuses for a change of readiness.
fn set_ready(history: &mut PodHistory, time: Time, is_ready: bool) {
    let latest = || history.observations().iter().rev().map(|seen| seen.fact.clone());
    let mut pod = latest().find_map(|fact| if let Fact::Status(it) = fact { Some(it) } else { None }).unwrap();
    let mut app = latest().find_map(|fact| if let Fact::Container(it) = fact { Some(it) } else { None }).unwrap();
    let second = Time::from_nanos(time.as_nanos() / 1_000_000_000 * 1_000_000_000);
    for condition in pod.conditions.iter_mut().filter(|it| matches!(&*it.kind, "Ready" | "ContainersReady")) {
        (condition.holds, condition.since) = (is_ready, Some(second));
    }
    app.ready = is_ready;
    let uid = history.uid().clone();
    history.extend([Fact::Status(pod), Fact::Container(app)].map(|fact| Observation::of_pod(time, uid.clone(), fact)));
}

#[test]
fn a_week_old_pod_is_ready_and_its_renewal_replaces_its_sums() {
    let (pod, now) = (Pod::new(0), Time::from_nanos(1_800_000_000_000_000_000));
    for (week, points) in [(Week::new(0.0, 0), 0..=2), (Week::new(0.7, 3), 32..=41)] {
        let play = week.play(&pod, now);
        let mut history = play.history();
        history.extend(week.renewal(&play, now));
        let count = |is: fn(&Fact) -> bool| history.observations().iter().filter(|seen| is(&seen.fact)).count();
        assert_eq!(count(|fact| matches!(fact, Fact::Totals(_))), 2);
        let samples = count(|fact| matches!(fact, Fact::Sample(_)));
        assert!(points.contains(&samples), "{samples}");
        let timeline = history.timeline(now);
        assert_eq!(timeline.pod.stage, Some(podvitals_model::Stage::Ready));
        assert!(now - timeline.pod.created > WEEK && !timeline.findings.iter().any(|it| it.active), "{timeline:?}");
    }
}
